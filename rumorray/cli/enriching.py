"""`hydrate` and `translate`."""

import typer

commands = typer.Typer()
