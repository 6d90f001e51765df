"""`compare` and `report`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import rumorray
from rumorray.cli import options

commands = typer.Typer()


@commands.command()
def compare(
    model_a: options.ModelArgument,
    model_b: options.ModelArgument,
    job: options.JobOption = None,
    datasets: options.DatasetsOption = None,
    models: options.ModelsOption = None,
    splits: options.SplitsOption = None,
    history: options.HistoryOption = None,
    deadlines: options.DeadlinesOption = None,
    metric: options.MetricOption = None,
    style: options.FormatOption = "table",
) -> None:
    """Test whether one model beats another, allowing for events, seeds and the number of comparisons."""
    from rumorray.report.comparisons import comparison_table
    from rumorray.report.formats import render

    rows = rumorray.compare(
        model_a, model_b, job, metric=metric, **options.filters(datasets, models, splits, history, deadlines)
    )
    sys.stdout.write(render(rows if style in ("csv", "json") else comparison_table(rows), style))


@commands.command()
def report(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.", show_default=False)],
    job: options.JobOption = None,
    datasets: options.DatasetsOption = None,
    models: options.ModelsOption = None,
    splits: options.SplitsOption = None,
    history: options.HistoryOption = None,
    deadlines: options.DeadlinesOption = None,
    metric: options.MetricOption = None,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Write the stored results as one web page, with each figure and table ready for a paper."""
    print(
        rumorray.write_report(
            out,
            job,
            overwrite=overwrite,
            metric=metric,
            **options.filters(datasets, models, splits, history, deadlines),
        )
    )
