"""`data list` and `data fetch`."""

import sys
from typing import Annotated

import typer

import rumorray
from rumorray.cli import options

commands = typer.Typer(help="List, fetch, import and export datasets.", no_args_is_help=True)


@commands.command("list")
def list_datasets(style: options.FormatOption = "table") -> None:
    """List the built-in datasets and your own."""
    from rumorray.report.formats import render

    sys.stdout.write(render(rumorray.list_datasets(), style))


@commands.command()
def fetch(
    name: Annotated[str, typer.Argument(help="A name from `data list`.", show_default=False)],
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Build it again from its source files.")] = False,
) -> None:
    """Download, build and check a dataset now, and not on first use."""
    info = rumorray.fetch_dataset(name, rebuild=rebuild)
    print(f"{info.name}: {info.threads:,} threads, {info.posts:,} posts, labels {', '.join(info.labels)}")
