"""`run` and `results`."""

import sys
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

import rumorray
from rumorray.choices import Format
from rumorray.cli import options

if TYPE_CHECKING:
    import pandas as pd

commands = typer.Typer()

_ABOUT_THE_DEMO = """
The table scores each model on synthetic posts twice: under `mixed` it was trained on other posts about the test
events and can simply recognise them, and under `event` the test events are new to it, as they would be in use.
Next, `rumorray report --out report` draws the gap, and `rumorray audit twitter16` examines a real dataset."""


@commands.command()
def run(
    job: options.JobArgument,
    datasets: Annotated[str | None, typer.Option(metavar="A,B", help="Only these datasets.")] = None,
    models: Annotated[str | None, typer.Option(metavar="A,B", help="Only these models.")] = None,
    add_model: Annotated[list[str] | None, typer.Option(metavar="MODEL", help="This model as well.")] = None,
    seeds: Annotated[int | None, typer.Option(help="How many seeds to run.")] = None,
    assignments: options.SetOption = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Compute stored results again.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the cells and estimate the time.")] = False,
    prefetch: Annotated[bool, typer.Option("--prefetch", help="Only download its data and encoders.")] = False,
    style: options.FormatOption = "table",
) -> None:
    """Compute what the store lacks of a job, and print its scores."""
    changes: dict[str, Any] = {
        "datasets": options.names(datasets),
        "models": options.names(models),
        "add_models": add_model or (),
        "settings": options.settings(assignments),
    }
    if prefetch:
        missing = rumorray.prefetch(job, **changes)
        lines = [f"{model}: {reason}" for model, reason in missing.items()]
        print("\n".join(lines) or "All that the job needs is stored.", file=sys.stderr)
        raise typer.Exit(1 if missing else 0)
    cells = rumorray.run(job, seeds=seeds, fresh=fresh, dry_run=dry_run, **changes)
    if dry_run:
        _print_forecast(cells, style)
        return
    print_scores(cells, style)
    if set(cells["dataset"]) == {"demo"} and set(cells["split"]) == {"mixed", "event"}:
        print(_ABOUT_THE_DEMO, file=sys.stderr)
    if cells["failed"].any():
        raise typer.Exit(1)


@commands.command()
def results(
    job: options.JobOption = None,
    datasets: options.DatasetsOption = None,
    models: options.ModelsOption = None,
    splits: options.SplitsOption = None,
    history: options.HistoryOption = None,
    deadlines: options.DeadlinesOption = None,
    metric: options.MetricOption = None,
    per_seed: Annotated[bool, typer.Option("--per-seed", help="A row for each seed.")] = False,
    per_event: Annotated[bool, typer.Option("--per-event", help="A row for each test event.")] = False,
    all_versions: Annotated[bool, typer.Option("--all-versions", help="Superseded results too.")] = False,
    style: options.FormatOption = "table",
) -> None:
    """Print stored scores: mean ± standard deviation over seeds, beside the paper's."""
    rows = rumorray.results(
        job,
        per_seed=per_seed,
        per_event=per_event,
        all_versions=all_versions,
        metric=metric,
        **options.filters(datasets, models, splits, history, deadlines),
    )
    if rows.empty:
        print(f"No results are stored yet. Try: rumorray run {job or 'demo'}", file=sys.stderr)
    print_scores(rows, style)


def print_scores(rows: "pd.DataFrame", style: Format) -> None:
    from rumorray.report.formats import render
    from rumorray.report.scores import score_table

    if style in ("csv", "json"):
        sys.stdout.write(render(rows, style))
    elif not rows.empty:
        sys.stdout.write(render(score_table(rows), style))
        if "event" not in rows and (rows["split"] == "event-loo").any():
            print("`rumorray results --splits event-loo --per-event` gives each event's score.", file=sys.stderr)


def _print_forecast(cells: "pd.DataFrame", style: Format) -> None:
    from rumorray.report.formats import render
    from rumorray.report.scores import forecast_table

    sys.stdout.write(render(cells if style in ("csv", "json") else forecast_table(cells), style))
    total = timedelta(seconds=round(cells["estimated_seconds"].sum()))
    print(f"{len(cells)} cells. Estimated time for what is missing: {total} on one worker.", file=sys.stderr)
