"""`hydrate` and `translate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import rumorray
from rumorray.choices import Engine, Wanted
from rumorray.cli import options
from rumorray.enrich.services import DEFAULT_MAX_READS, GOOGLE_RATE, X_RATE

commands = typer.Typer()

_Source = Annotated[
    str, typer.Argument(metavar="DATASET_OR_FILE", help="A name from `data list`, or a table.", show_default=False)
]
_Out = Annotated[Path | None, typer.Option(help="Write this .csv, .tsv, .jsonl or .parquet file.")]
_Name = Annotated[str | None, typer.Option(help="Store the result as a new dataset of this name.")]
_Rate = Annotated[float, typer.Option(help="The most requests a second, from the whole cluster.")]


@commands.command()
def hydrate(
    source: _Source,
    out: _Out = None,
    name: _Name = None,
    only: Annotated[Wanted, typer.Option(help="Which gaps to fill.")] = "all",
    max_reads: Annotated[int, typer.Option(help="The most posts to pay for.")] = DEFAULT_MAX_READS,
    rate: _Rate = X_RATE,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the cost and the gaps; change nothing.")] = False,
    column: options.ColumnOption = None,
    sheet: options.SheetOption = None,
    date_order: options.DateOrderOption = None,
    header: options.HeaderOption = True,
    encoding: options.EncodingOption = "utf-8",
    overwrite: options.OverwriteOption = False,
    style: options.FormatOption = "table",
) -> None:
    """Fill in missing text and features from X, and print the coverage. Needs X_BEARER_TOKEN, and X bills for it."""
    from rumorray.report.formats import render

    hydrated = rumorray.hydrate(
        source,
        out=out,
        name=name,
        only=only,
        max_reads=max_reads,
        rate=rate,
        dry_run=dry_run,
        columns=options.pairs(column, "--column"),
        sheet=sheet,
        date_order=date_order,
        header=header,
        encoding=encoding,
        overwrite=overwrite,
    )
    coverage = hydrated.coverage
    if style not in ("csv", "json"):
        coverage = coverage.assign(coverage=coverage["coverage"].map("{:.1%}".format))
    sys.stdout.write(render(coverage, style))
    if hydrated.failed:
        raise typer.Exit(1)


@commands.command()
def translate(
    source: _Source,
    to: Annotated[str, typer.Option(help="The code of the language to translate into.")] = "en",
    from_language: Annotated[
        str | None, typer.Option("--from", help="The posts' language, in place of `lang`.")
    ] = None,
    engine: Annotated[Engine, typer.Option(help="A model on the workers, or Google.")] = "local",
    model: Annotated[str | None, typer.Option(help="The local engine's model, in place of opus-mt.")] = None,
    split: Annotated[str | None, typer.Option(help="Only this part, such as train.")] = None,
    out: _Out = None,
    name: _Name = None,
    rate: _Rate = GOOGLE_RATE,
    column: options.ColumnOption = None,
    sheet: options.SheetOption = None,
    date_order: options.DateOrderOption = None,
    header: options.HeaderOption = True,
    encoding: options.EncodingOption = "utf-8",
    overwrite: options.OverwriteOption = False,
) -> None:
    """Translate posts into a new dataset or file, and for a job's `augment:`."""
    translated = rumorray.translate(
        source,
        to,
        from_language=from_language,
        engine=engine,
        model=model,
        split=split,
        out=out,
        name=name,
        rate=rate,
        columns=options.pairs(column, "--column"),
        sheet=sheet,
        date_order=date_order,
        header=header,
        encoding=encoding,
        overwrite=overwrite,
    )
    if translated.failed:
        raise typer.Exit(1)
