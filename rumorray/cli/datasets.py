"""`data list`, `fetch`, `versions`, `restore` and `remove`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

import rumorray
from rumorray.cli import options
from rumorray.wording import printable

if TYPE_CHECKING:
    from rumorray.data.dataset import DatasetInfo

commands = typer.Typer(help="List, fetch, import, export and restore datasets.", no_args_is_help=True)


@commands.command("list")
def list_datasets(style: options.FormatOption = "table") -> None:
    """List the built-in datasets and your own."""
    from rumorray.report.formats import render

    sys.stdout.write(render(rumorray.list_datasets(), style))


@commands.command()
def fetch(
    name: options.DatasetArgument,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Build it again from its source files.")] = False,
) -> None:
    """Download, build and check a dataset now, and not on first use."""
    _print_sizes(rumorray.fetch_dataset(name, rebuild=rebuild))


@commands.command()
def versions(name: options.DatasetArgument, style: options.FormatOption = "table") -> None:
    """List the versions that a dataset has had."""
    from rumorray.report.formats import render

    sys.stdout.write(render(rumorray.dataset_versions(name), style))


@commands.command()
def restore(
    name: options.DatasetArgument,
    version: Annotated[int | None, typer.Option(help="From `data versions`.", show_default="the one before")] = None,
) -> None:
    """Go back to an earlier version of a dataset. The current one is kept too."""
    _print_sizes(rumorray.restore_dataset(name, version))


@commands.command()
def remove(
    name: options.DatasetArgument,
    purge: Annotated[bool, typer.Option("--purge", help="Delete all its versions for good.")] = False,
) -> None:
    """Take a dataset off the list. Its results stay."""
    rumorray.remove_dataset(name, purge=purge)
    print(f"Deleted {name} for good." if purge else f"Removed {name}. `rumorray data restore {name}` brings it back.")


def _print_sizes(info: "DatasetInfo") -> None:
    print(printable(f"{info.name}: {info.threads:,} threads, {info.posts:,} posts, labels {', '.join(info.labels)}"))
