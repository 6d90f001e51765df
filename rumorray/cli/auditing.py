"""`audit`."""

import shutil
import sys
from typing import Annotated, Literal

import typer

import rumorray
from rumorray.choices import SplitKind, TransferRule

commands = typer.Typer()


@commands.command()
def audit(
    dataset: Annotated[str, typer.Argument(help="A name from `data list`.", show_default=False)],
    split: Annotated[
        SplitKind | None,
        typer.Option(help="By default the published split, or else the one that a job would use."),
    ] = None,
    split_seed: Annotated[int, typer.Option(help="Which draw of the split.")] = 0,
    test_dataset: Annotated[str | None, typer.Option(help="Audit the transfer to this dataset.")] = None,
    transfer_removes: Annotated[
        TransferRule, typer.Option(help="As in a job. The PSA paper removes events.")
    ] = "stories",
    style: Annotated[Literal["table", "json"], typer.Option("--format", help="`json` has every table.")] = "table",
) -> None:
    """Find a dataset's shortcuts, leaks and doubtful labels, worst first."""
    from rumorray.report.audit_text import audit_text

    found = rumorray.audit(
        dataset, split=split, split_seed=split_seed, test_dataset=test_dataset, transfer_removes=transfer_removes
    )
    width = shutil.get_terminal_size((100, 24)).columns
    sys.stdout.write(found.model_dump_json(indent=2) + "\n" if style == "json" else audit_text(found, width))
