"""`train`, `predict` and `score`."""

import typer

commands = typer.Typer()
