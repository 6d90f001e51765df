"""`errors` and `models`."""

import sys
from typing import Annotated

import typer

import rumorray
from rumorray.cli import options

commands = typer.Typer()

_POSTS_SHOWN = 20


@commands.command()
def errors(
    model: options.ModelArgument,
    job: options.JobOption = None,
    datasets: options.DatasetsOption = None,
    models: options.ModelsOption = None,
    splits: options.SplitsOption = None,
    history: options.HistoryOption = None,
    deadlines: options.DeadlinesOption = None,
    metric: Annotated[
        str, typer.Option(help="Only the mistakes that this metric counts, such as f1 or precision_at_50.")
    ] = "accuracy",
    top: Annotated[
        int | None,
        typer.Option(
            min=1, help="How many posts for each setting.", show_default=f"{_POSTS_SHOWN}, or all in CSV and JSON"
        ),
    ] = None,
    style: options.FormatOption = "table",
) -> None:
    """List the test posts that a model gets wrong, with their text, surest mistakes first."""
    from rumorray.report.formats import render
    from rumorray.report.listings import error_table

    is_data = style in ("csv", "json")
    top = top or (None if is_data else _POSTS_SHOWN)
    posts = rumorray.list_errors(
        model, job, top=top, metric=metric, **options.filters(datasets, models, splits, history, deadlines)
    )
    if is_data or len(posts):
        sys.stdout.write(render(posts if is_data else error_table(posts), style))


@commands.command()
def models(
    name: Annotated[str | None, typer.Argument(help="A built-in model, or your own as file.py:Class.")] = None,
    style: options.FormatOption = "table",
) -> None:
    """List the built-in models, or one model's settings with their defaults and search ranges."""
    from rumorray.report.formats import render
    from rumorray.report.listings import settings_table

    if name is None:
        sys.stdout.write(render(rumorray.list_models(), style))
        hint = "`rumorray models NAME` lists a model's settings."
        print(f"The seconds are a guess for one fit on 1,000 threads and one core. {hint}", file=sys.stderr)
        return
    settings = rumorray.model_settings(name)
    if len(settings) or style in ("csv", "json"):
        sys.stdout.write(render(settings if style == "json" else settings_table(settings), style))
    else:
        print(f"{name} has no settings.", file=sys.stderr)
