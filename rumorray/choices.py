"""The fixed choices of the interface. This imports nothing heavy, so that the command line can offer them."""

from typing import Any, Literal, get_args

from rumorray.errors import UserError, unknown

SplitKind = Literal["published", "event", "mixed", "event-cv", "event-loo", "mixed-cv", "time"]
Decide = Literal["threshold", "likeliest"]
TransferRule = Literal["stories", "events"]  # what is kept out of training, if the test part has it
Format = Literal["table", "csv", "json", "markdown", "latex"]
OutputFormat = Literal["csv", "tsv", "jsonl", "parquet", "checkthat"]
ReadingFormat = Literal["xlsx", "html"]  # queues for people
PredictFormat = Literal[OutputFormat, ReadingFormat]
Order = Literal["priority", "uncertain"]
DateOrder = Literal["dmy", "mdy"]
Decimal = Literal["point", "comma"]
Wanted = Literal["all", "text", "features"]
Engine = Literal["google", "local"]

MOST_SEED = 2**32 - 1
STORY_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CROSS_VALIDATIONS = ("event-cv", "event-loo", "mixed-cv")  # each thread is tested once, in one of several folds
MIXED_SPLITS = ("mixed", "mixed-cv")  # drawn by post, so that test events are in training too


def check_choice(name: str, value: object, choices: Any) -> None:
    """For callers in Python, whom no type checker need have stopped. None stands for the default."""
    if value not in (None, *get_args(choices)):
        raise unknown(name, str(value), get_args(choices))


def check_seed(name: str, seed: int) -> None:
    if not 0 <= seed <= MOST_SEED:
        raise UserError(f"The {name} is {seed}. Give one from 0 to {MOST_SEED}.")
