"""The job file that `tune` ends with."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from rumorray.errors import UserError
from rumorray.experiment.studies import Study
from rumorray.experiment.trials import Trial
from rumorray.storage import replacing, writing_to

_HEADING = "# Written by `rumorray tune`: the settings with the best mean dev score. The next tuning overwrites it.\n"


def check_replaceable(file: Path) -> None:
    """Before hours are spent."""
    if file.exists() and not file.read_bytes().startswith(_HEADING.encode()):
        raise UserError(f"{file} exists and `tune` did not write it. Choose another file with --out.")
    with writing_to(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=file.parent).close()


def write_job(file: Path, winners: Sequence[tuple[Study, Trial]]) -> None:
    grids = [_grid(study, trial, file.resolve().parent) for study, trial in winners]
    content = yaml.safe_dump(grids[0] if len(grids) == 1 else {"grids": grids}, sort_keys=False, allow_unicode=True)
    with replacing(file) as draft:
        draft.write_text(_HEADING + content, encoding="utf-8")


def _grid(study: Study, trial: Trial, folder: Path) -> dict[str, Any]:
    [entry] = study.grid.models
    model = entry.model_dump(mode="json", exclude_unset=True, exclude={"search"}) | trial.settings
    model["label"] = f"{entry.label}-tuned"
    if Path(entry.name).is_relative_to(folder) and ".py:" in entry.name:
        model["name"] = str(Path(entry.name).relative_to(folder))  # so that the two can move together
    keys = study.grid.model_dump(mode="json", exclude_unset=True, exclude={"search", "trials", "reported"})
    return {key: value for key, value in keys.items() if value != []} | {"models": [model], "seeds": study.seeds}
