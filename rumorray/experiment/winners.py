"""The job file that `tune` ends with."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from rumorray.experiment.studies import Study
from rumorray.experiment.trials import Trial

_HEADING = "# Written by `rumorray tune`: the settings with the best mean dev score.\n"


def job_text(winners: Sequence[tuple[Study, Trial]], folder: Path) -> str:
    """For a file in that folder."""
    grids = [_grid(study, trial, folder) for study, trial in winners]
    content = grids[0] if len(grids) == 1 else {"grids": grids}
    return _HEADING + yaml.safe_dump(content, sort_keys=False, allow_unicode=True)


def _grid(study: Study, trial: Trial, folder: Path) -> dict[str, Any]:
    [entry] = study.grid.models
    model = entry.model_dump(mode="json", exclude_unset=True, exclude={"search"}) | trial.settings
    model["label"] = f"{entry.label}-tuned"
    if Path(entry.name).is_relative_to(folder) and ".py:" in entry.name:
        model["name"] = str(Path(entry.name).relative_to(folder))  # so that the two can move together
    keys = study.grid.model_dump(mode="json", exclude_unset=True, exclude={"search", "trials", "reported"})
    return {key: value for key, value in keys.items() if value != []} | {"models": [model], "seeds": study.seeds}
