"""`tune`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import rumorray
from rumorray.cli import options

if TYPE_CHECKING:
    import pandas as pd

commands = typer.Typer()

_SEARCH = ["dataset", "test_dataset", "split", "split_seed", "fold", "history", "model"]


@commands.command()
def tune(
    job: options.JobArgument,
    out: Annotated[Path | None, typer.Option(help="The job file to write.", show_default="JOB-tuned.yaml")] = None,
    trials: Annotated[int | None, typer.Option(help="How many settings each search tries.")] = None,
    datasets: Annotated[str | None, typer.Option(metavar="A,B", help="Tune on only these datasets.")] = None,
    models: Annotated[str | None, typer.Option(metavar="A,B", help="Tune only these models.")] = None,
    seeds: Annotated[int | None, typer.Option(help="How many seeds a trial's score is the mean of.")] = None,
    assignments: options.SetOption = None,
    all_trials: Annotated[bool, typer.Option("--all-trials", help="Print every trial, not just the best.")] = False,
    overwrite: options.OverwriteOption = False,
    style: options.FormatOption = "table",
) -> None:
    """Search each model's settings by dev score, and write a job with the winners."""
    from rumorray.report.formats import render

    rows = rumorray.tune(
        job,
        out=out,
        trials=trials,
        datasets=options.names(datasets),
        models=options.names(models),
        seeds=seeds,
        settings=options.settings(assignments),
        overwrite=overwrite,
    )
    shown = rows if all_trials else rows[rows["best"]]
    sys.stdout.write(render(shown if style in ("csv", "json") else _table(shown), style))
    if not rows.groupby(_SEARCH)["best"].any().all():
        raise typer.Exit(1)


def _table(trials: "pd.DataFrame") -> "pd.DataFrame":
    from rumorray.report.scores import dataset_title, percent

    rows = trials.to_dict("records")
    several = [name for name in ("split_seed", "fold") if trials[name].nunique() > 1]
    return trials[["dataset", "split", *several, "history", "model", "trial", "status", "metric"]].assign(
        dataset=[dataset_title(row) for row in rows],
        status=trials["status"].mask(trials["best"], "best"),
        dev=[percent(row["dev_score"], row["dev_score_sd"]) for row in rows],
        seeds=trials["seeds"],
        settings=[_worded(row["settings"]) for row in rows],
    )


def _worded(settings: str) -> str:
    return ", ".join(
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in json.loads(settings).items()
    )
