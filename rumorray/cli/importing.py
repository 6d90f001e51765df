"""`data import` and `data export`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

import rumorray
from rumorray.choices import DateOrder, Decimal
from rumorray.cli import options

log = logging.getLogger(__name__)

commands = typer.Typer()


@commands.command("import")
def import_dataset(
    path: Annotated[
        Path,
        typer.Argument(
            help="A table (CSV, TSV, JSON Lines, Parquet, xlsx), tweets as JSON, or a dataset's folder or archive.",
            show_default=False,
        ),
    ],
    name: Annotated[str, typer.Option(help="What to call the dataset.", show_default=False)],
    column: Annotated[
        list[str] | None, typer.Option(metavar="OURS=YOURS", help="Map a column, as in text=tweet_text.")
    ] = None,
    feature: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Use a column as a feature. Add :number or :category to fix its type."),
    ] = None,
    labels: Annotated[Path | None, typer.Option(help="A table of id and label, or RvNN's label file.")] = None,
    positive: Annotated[str | None, typer.Option(help="The positive one of two labels.")] = None,
    metric: Annotated[str | None, typer.Option(help=f"The dataset's main score: {options.METRIC_NAMES}.")] = None,
    sheet: Annotated[str | None, typer.Option(help="Which sheet of a workbook.")] = None,
    folder: Annotated[str | None, typer.Option(help="Which dataset of an archive that holds several.")] = None,
    date_order: Annotated[DateOrder | None, typer.Option(help="How to read 01/02/2024.")] = None,
    decimal: Annotated[Decimal | None, typer.Option(help="The decimal mark of features.")] = None,
    infer_events: Annotated[bool, typer.Option(help="With no event column, group posts by story.")] = True,
    skip_bad_rows: Annotated[bool, typer.Option("--skip-bad-rows", help="Leave out rows that cannot be read.")] = False,
    replace: Annotated[bool, typer.Option("--replace", help="Replace a stored dataset of that name.")] = False,
) -> None:
    """Store your own posts as a dataset, and print what was found."""
    imported = rumorray.import_dataset(
        path,
        name,
        columns=options.pairs(column, "--column"),
        features=feature or (),
        labels=labels,
        positive=positive,
        metric=metric,
        sheet=sheet,
        folder=folder,
        date_order=date_order,
        decimal=decimal,
        infer_events=infer_events,
        skip_bad_rows=skip_bad_rows,
        replace=replace,
    )
    print(imported.summary)


@commands.command()
def export(
    name: Annotated[str, typer.Argument(help="A name from `data list`.", show_default=False)],
    out: Annotated[Path, typer.Option(help="A .csv, .tsv, .jsonl or .parquet file.", show_default=False)],
) -> None:
    """Write a dataset as a table with a row a post, which imports back unchanged."""
    log.info("Wrote %s posts to %s", f"{len(rumorray.export_dataset(name, out)):,}", out)
