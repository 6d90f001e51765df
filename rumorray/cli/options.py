"""Options that several commands share."""

from typing import Annotated, Any

import typer

from rumorray.choices import Format
from rumorray.errors import UserError

JobArgument = Annotated[str, typer.Argument(help="A YAML file, or the name of a built-in job.", show_default=False)]
JobOption = Annotated[str | None, typer.Option(help="Only this job's cells.")]
FormatOption = Annotated[
    Format,
    typer.Option("--format", help="How to print the table."),
]
METRIC_NAMES = "accuracy, macro_f1, f1, weighted_f1, average_precision, or precision_at_50 with any number"
SetOption = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")]


def names(listed: str | None) -> list[str] | None:
    """From `a,b`."""
    return None if listed is None else [name.strip() for name in listed.split(",") if name.strip()]


def pairs(assignments: list[str] | None, option: str) -> dict[str, str]:
    """From `KEY=VALUE` options."""
    for assignment in assignments or ():
        if "=" not in assignment:
            raise UserError(f"{option} takes KEY=VALUE, and '{assignment}' has no '='.")
    return {key.strip(): value for key, _, value in (assignment.partition("=") for assignment in assignments or ())}


def settings(assignments: list[str] | None) -> dict[str, Any]:
    """From `--set`, with each value read as it would be in a job file."""
    from rumorray.experiment.yaml_text import read_yaml

    return {key: read_yaml(value, f"The value of --set {key}") for key, value in pairs(assignments, "--set").items()}
