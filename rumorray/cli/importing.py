"""`data import` and `data export`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

import rumorray
from rumorray.cli import options

log = logging.getLogger(__name__)

commands = typer.Typer()


@commands.command("import")
def import_dataset(
    paths: Annotated[
        list[Path],
        typer.Argument(
            help="Tables (CSV, TSV, JSON Lines, Parquet, xlsx), tweets as JSON, or a dataset's folder or archive.",
            show_default=False,
        ),
    ],
    name: Annotated[str, typer.Option(help="What to call the dataset.", show_default=False)],
    columns: options.ColumnOption = None,
    each: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=A,B", help="A column's value for each file, as in split=train,dev,test."),
    ] = None,
    feature: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Use a column as a feature. Add :number or :category to fix its type."),
    ] = None,
    labels: Annotated[Path | None, typer.Option(help="A table of id and label, or RvNN's label file.")] = None,
    positive: Annotated[str | None, typer.Option(help="The positive one of two labels.")] = None,
    metric: Annotated[str | None, typer.Option(help=f"The dataset's main score: {options.METRIC_NAMES}.")] = None,
    sheet: options.SheetOption = None,
    folder: Annotated[str | None, typer.Option(help="Which dataset of an archive that holds several.")] = None,
    date_order: options.DateOrderOption = None,
    decimal: options.DecimalOption = None,
    header: options.HeaderOption = True,
    encoding: options.EncodingOption = "utf-8",
    infer_events: Annotated[bool, typer.Option(help="Group posts that have no event by story.")] = True,
    skip_bad_rows: Annotated[bool, typer.Option("--skip-bad-rows", help="Leave out rows that cannot be read.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace a stored dataset, which stays as a version.")
    ] = False,
    append: Annotated[
        bool, typer.Option("--append", help="Add posts, or a queue's verdicts. A known id takes the newer label.")
    ] = False,
) -> None:
    """Store your own posts as a dataset, and print what was found."""
    imported = rumorray.import_dataset(
        paths,
        name,
        columns=options.pairs(columns, "--column"),
        each={column: values.split(",") for column, values in options.pairs(each, "--each").items()},
        features=feature or (),
        labels=labels,
        positive=positive,
        metric=metric,
        sheet=sheet,
        folder=folder,
        date_order=date_order,
        decimal=decimal,
        header=header,
        encoding=encoding,
        infer_events=infer_events,
        skip_bad_rows=skip_bad_rows,
        replace=replace,
        append=append,
    )
    print(imported.summary)


@commands.command()
def export(
    name: options.DatasetArgument,
    out: Annotated[Path, typer.Option(help="A .csv, .tsv, .jsonl or .parquet file.", show_default=False)],
    overwrite: options.OverwriteOption = False,
) -> None:
    """Write a dataset as a table with a row a post, which imports back unchanged."""
    log.info("Wrote %s posts to %s", f"{len(rumorray.export_dataset(name, out, overwrite=overwrite)):,}", out)
