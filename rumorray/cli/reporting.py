"""`compare` and `report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import rumorray
from rumorray.cli import options

commands = typer.Typer()

_Model = Annotated[str, typer.Argument(help="A model's label, as `results` prints it.", show_default=False)]


@commands.command()
def compare(
    model_a: _Model,
    model_b: _Model,
    job: options.JobOption = None,
    metric: Annotated[
        str | None, typer.Option(help=f"{options.METRIC_NAMES}.", show_default="each dataset's own")
    ] = None,
    style: options.FormatOption = "table",
) -> None:
    """Test whether one model beats another, allowing for events, seeds and the number of comparisons."""
    from rumorray.report.formats import render
    from rumorray.report.scores import comparison_table

    rows = rumorray.compare(model_a, model_b, job, metric=metric)
    sys.stdout.write(render(rows if style in ("csv", "json") else comparison_table(rows), style))


@commands.command()
def report(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.", show_default=False)],
    job: options.JobOption = None,
    models: Annotated[str | None, typer.Option(metavar="A,B", help="Only these models.")] = None,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Write the stored results as one web page, with each figure and table ready for a paper."""
    print(rumorray.write_report(out, job, models=options.names(models), overwrite=overwrite))
