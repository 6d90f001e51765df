"""Looking into a model: its settings and its mistakes. For built-in models this imports neither Ray nor torch."""

import logging
from pathlib import Path

import pandas as pd

from rumorray.analysis.descriptions import model_row, setting_rows
from rumorray.analysis.filters import Filters, Names, are_of_models
from rumorray.analysis.mistakes import mistake_rows
from rumorray.api.stored import job_named, outcomes_of, stored_rows
from rumorray.errors import UserError
from rumorray.models.registry import MODELS, find_spec
from rumorray.storage import home

log = logging.getLogger(__name__)


def list_errors(
    model: str,
    job: str | Path | None = None,
    *,
    datasets: Names = None,
    models: Names = None,
    splits: Names = None,
    history: Names = None,
    deadlines: Names = None,
    metric: str = "accuracy",
    top: int | None = None,
) -> pd.DataFrame:
    """The test posts that any seed of a model gets wrong, in each setting with results, surest mistakes first.

    Only mistakes that `metric` counts are listed, and at most `top` for a setting. The filters are those of `results`.
    """
    if top is not None and top < 1:
        raise UserError(f"top is {top}. Give 1 or more.")
    chosen = job_named(job)
    rows = stored_rows(chosen, Filters(datasets, models, splits, history, deadlines, metric))
    if not (outcomes := outcomes_of(rows[are_of_models(rows, [model])], chosen)):
        raise UserError(f"No result of '{model}' has finished. `rumorray results --format csv` has the reasons.")
    return mistake_rows(outcomes, home(), top)


def list_models() -> pd.DataFrame:
    """The built-in models: what each needs of a dataset, what it costs and where it was published."""
    return pd.DataFrame(model_row(name, find_spec(name)) for name in MODELS)


def model_settings(model: str) -> pd.DataFrame:
    """A row a setting: what it takes, its default, the authors' values for some datasets, and what `tune` searches."""
    return setting_rows(find_spec(model))
