"""Options that several commands share."""

from typing import Annotated, Any

import typer

from rumorray.choices import DateOrder, Decimal, Format
from rumorray.errors import UserError

FILTERS = "Choosing results"
JobArgument = Annotated[str, typer.Argument(help="A YAML file, or the name of a built-in job.", show_default=False)]
JobOption = Annotated[str | None, typer.Option(help="Only this job's cells.", rich_help_panel=FILTERS)]
FormatOption = Annotated[
    Format,
    typer.Option("--format", help="How to print the table."),
]
METRIC_NAMES = "accuracy, macro_f1, f1, weighted_f1, average_precision, or precision_at_50 with any number"
DatasetsOption = Annotated[
    str | None, typer.Option(metavar="A,B", help="Only these datasets.", rich_help_panel=FILTERS)
]
ModelsOption = Annotated[str | None, typer.Option(metavar="A,B", help="Only these models.", rich_help_panel=FILTERS)]
SplitsOption = Annotated[str | None, typer.Option(metavar="A,B", help="Only these splits.", rich_help_panel=FILTERS)]
HistoryOption = Annotated[
    str | None, typer.Option(metavar="A,B", help="Only prior, or only batch.", rich_help_panel=FILTERS)
]
DeadlinesOption = Annotated[
    str | None, typer.Option(metavar="A,B", help="Only these deadlines, such as 60min,all.", rich_help_panel=FILTERS)
]
MetricOption = Annotated[str | None, typer.Option(help=f"{METRIC_NAMES}.", show_default="each dataset's own")]
ModelArgument = Annotated[str, typer.Argument(help="A model's label, as `results` prints it.", show_default=False)]
SetOption = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")]
DatasetArgument = Annotated[str, typer.Argument(help="A name from `data list`.", show_default=False)]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Replace what is not this command's own, unedited output.")
]

INPUT = "Reading the input"
ColumnOption = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="OURS=YOURS",
        help="Such as text=tweet_text, or text=record.text in JSON.",
        rich_help_panel=INPUT,
    ),
]
SheetOption = Annotated[str | None, typer.Option(help="Which sheet of a workbook.", rich_help_panel=INPUT)]
DateOrderOption = Annotated[DateOrder | None, typer.Option(help="For dates such as 01/02/2024.", rich_help_panel=INPUT)]
DecimalOption = Annotated[Decimal | None, typer.Option(help="For numbers such as 1,234.", rich_help_panel=INPUT)]
HeaderOption = Annotated[bool, typer.Option(help="Without one, columns are numbered from 1.", rich_help_panel=INPUT)]
EncodingOption = Annotated[str, typer.Option(help="Such as cp1252, utf-16 or gbk.", rich_help_panel=INPUT)]


def names(listed: str | None) -> list[str] | None:
    """From `a,b`."""
    return None if listed is None else [name.strip() for name in listed.split(",") if name.strip()]


def filters(*lists: str | None) -> dict[str, Any]:
    """The API's keywords, from the options that choose results."""
    return dict(zip(("datasets", "models", "splits", "history", "deadlines"), map(names, lists), strict=True))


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
