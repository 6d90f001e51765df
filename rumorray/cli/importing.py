"""`data import` and `data export`."""

import typer

commands = typer.Typer()
