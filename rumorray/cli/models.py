"""`train`, `restore`, `predict` and `score`."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import rumorray
from rumorray.choices import STORY_ENCODER, Format, Order, PredictFormat, SplitKind
from rumorray.cli import options

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

commands = typer.Typer()

_QUEUE = "Review queue"

GpuOption = Annotated[
    bool | None, typer.Option("--gpu/--no-gpu", help="Use a GPU, or one for each worker.", show_default="where it pays")
]


@commands.command()
def train(
    dataset: Annotated[str, typer.Option(help="A name from `data list`.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to save it in.")],
    model: Annotated[
        str | None,
        typer.Option(
            help="A built-in model, or file.py:Class.", show_default="rumor-best, or claim-best if no replies"
        ),
    ] = None,
    split: Annotated[
        SplitKind | None,
        typer.Option(help="What to hold out.", show_default="published if there is one, else event"),
    ] = None,
    refit: Annotated[bool, typer.Option("--refit", help="Then train on all labelled rows, and save that.")] = False,
    seed: Annotated[int, typer.Option(help="For training.")] = 0,
    split_seed: Annotated[int, typer.Option(help="For drawing the split.")] = 0,
    workers: Annotated[int | None, typer.Option(min=1, help="Share each batch among Ray Train workers.")] = None,
    gpu: GpuOption = None,
    assignments: options.SetOption = None,
    overwrite: options.OverwriteOption = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace a model although the new one is worse, or no better than guessing.")
    ] = False,
    style: options.FormatOption = "table",
) -> None:
    """Train one model, print its held-out scores, and save it for `predict`. Exits 3 if a saved model stays."""
    from rumorray.detector.retraining import NotReplacedError

    try:
        scores = rumorray.train(
            dataset,
            model,
            out=out,
            seed=seed,
            split=split,
            split_seed=split_seed,
            refit=refit,
            settings=options.settings(assignments),
            workers=workers,
            gpu=gpu,
            overwrite=overwrite,
            force=force,
        )
    except NotReplacedError as refusal:
        _print_scores(refusal.scores, style)
        log.error("%s", refusal)
        raise typer.Exit(3) from None
    _print_scores(scores, style)


@commands.command()
def restore(model: Annotated[Path, typer.Argument(metavar="MODEL_DIR", help="A folder that `train` saved.")]) -> None:
    """Bring back the model that `train` last replaced. Doing it again undoes it."""
    manifest = rumorray.restore_model(model)
    log.info(
        "%s now holds %s, trained on %s threads of %s.",
        model,
        manifest.model,
        f"{manifest.trained_threads:,}",
        manifest.dataset.name,
    )


@commands.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL_DIR", help="A folder that `train` saved.")],
    posts: Annotated[Path, typer.Argument(metavar="INPUT", help="A table of posts, or tweets as JSON.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="For the predictions, or an .xlsx or .html queue.")],
    style: Annotated[
        PredictFormat | None,
        typer.Option("--format", help="How to write them.", show_default="by the suffix of --out"),
    ] = None,
    run_id: Annotated[str, typer.Option(help="For a CheckThat! submission.")] = "rumorray",
    workers: Annotated[int | None, typer.Option(min=1, help="Spread the work over Ray workers.")] = None,
    gpu: GpuOption = None,
    trust_code: Annotated[bool, typer.Option("--trust-code", help="Run the Python code of a user's model.")] = False,
    overwrite: options.OverwriteOption = False,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="Copy these input columns.", rich_help_panel=_QUEUE)
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="K", help="Only the K highest, highest first.", rich_help_panel=_QUEUE)
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="P", help="Only posts from this probability up.", rich_help_panel=_QUEUE)
    ] = None,
    rank_by: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="The labels that need review.", show_default="positive", rich_help_panel=_QUEUE
        ),
    ] = None,
    group_duplicates: Annotated[
        bool, typer.Option("--group-duplicates", help="One row for near-duplicate posts.", rich_help_panel=_QUEUE)
    ] = False,
    per: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Fill the top evenly, as by lang.", rich_help_panel=_QUEUE)
    ] = None,
    order: Annotated[
        Order, typer.Option(help="`uncertain` picks varied posts that the model is unsure of.", rich_help_panel=_QUEUE)
    ] = "priority",
    explain: Annotated[
        bool, typer.Option("--explain", help="Give reasons, and similar labelled posts.", rich_help_panel=_QUEUE)
    ] = False,
    seen: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="Note the queue there, and skip earlier ones' posts.", rich_help_panel=_QUEUE
        ),
    ] = None,
    stories: Annotated[
        bool, typer.Option("--stories", help="Mark one story told in several languages.", rich_help_panel=_QUEUE)
    ] = False,
    story_encoder: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For --stories.", show_default=STORY_ENCODER, rich_help_panel=_QUEUE),
    ] = None,
    columns: options.ColumnOption = None,
    sheet: options.SheetOption = None,
    header: options.HeaderOption = True,
    encoding: options.EncodingOption = "utf-8",
    date_order: options.DateOrderOption = None,
    decimal: options.DecimalOption = None,
    zero_fill: Annotated[
        bool,
        typer.Option("--zero-fill", help="Count missing features as 0, however many.", rich_help_panel=options.INPUT),
    ] = False,
) -> None:
    """Label each source post of a file, with a probability for each label."""
    rumorray.predict(
        model,
        posts,
        out,
        format=style,
        columns=options.pairs(columns, "--column"),
        keep=options.names(",".join(keep or ())) or (),
        top=top,
        threshold=threshold,
        rank_by=options.names(rank_by) or (),
        group_duplicates=group_duplicates,
        per=per,
        order=order,
        explain=explain,
        seen=seen,
        stories=stories,
        story_encoder=story_encoder,
        sheet=sheet,
        header=header,
        encoding=encoding,
        date_order=date_order,
        decimal=decimal,
        zero_fill=zero_fill,
        run_id=run_id,
        workers=workers,
        gpu=gpu,
        trust_code=trust_code,
        overwrite=overwrite,
    )


@commands.command()
def score(
    gold: Annotated[Path, typer.Argument(help="A table with the true labels, or a CheckThat! gold file.")],
    predictions: Annotated[
        Path, typer.Argument(help="What `predict` wrote, even a queue, or a CheckThat! submission.")
    ],
    positive: Annotated[
        str | None, typer.Option(help="The label to give F1 for.", show_default="1, of 0 and 1")
    ] = None,
    metric: Annotated[list[str] | None, typer.Option(help=f"This score too: {options.METRIC_NAMES}.")] = None,
    columns: options.ColumnOption = None,
    sheet: options.SheetOption = None,
    header: options.HeaderOption = True,
    encoding: options.EncodingOption = "utf-8",
    style: options.FormatOption = "table",
) -> None:
    """Score predictions against gold labels, joined on id."""
    scores = rumorray.score(
        gold,
        predictions,
        positive=positive,
        metrics=metric or (),
        columns=options.pairs(columns, "--column"),
        sheet=sheet,
        header=header,
        encoding=encoding,
    )
    _print_scores(scores, style)


def _print_scores(scores: "pd.DataFrame", style: Format) -> None:
    from rumorray.detector.score_tables import for_reading
    from rumorray.report.formats import render

    tables = [scores] if style in ("csv", "json") else for_reading(scores)
    sys.stdout.write("\n".join(render(table, style) for table in tables))
