"""The job file that `tune` ends with."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from rumorray.experiment.job import TUNED, SweepLabel
from rumorray.experiment.studies import Study
from rumorray.experiment.trials import Trial

_HEADING = "# Written by `rumorray tune`: the settings with the best mean dev score.\n"


def job_text(winners: Sequence[tuple[Study, Trial]], folder: Path) -> str | None:
    """For a file in that folder. A cell is left out unless each of its folds and draws has a winner."""
    cells: defaultdict[str, list[tuple[Study, Trial]]] = defaultdict(list)
    for study, trial in winners:
        cells[study.grid.model_dump_json()].append((study, trial))
    whole = [each for each in cells.values() if len(each) >= each[0][0].folds * len(each[0][0].grid.split_seed)]
    if not (grids := [_grid(each, folder) for each in whole]):
        return None
    content = grids[0] if len(grids) == 1 else {"grids": grids}
    return _HEADING + yaml.safe_dump(content, sort_keys=False, allow_unicode=True)


def _grid(winners: Sequence[tuple[Study, Trial]], folder: Path) -> dict[str, Any]:
    study, trial = winners[0]
    [entry] = study.grid.models
    is_one = study.folds == len(study.grid.split_seed) == 1
    chosen = trial.settings if is_one else {"per_fold": {each.fold_name: best.settings for each, best in winners}}
    model = entry.model_dump(mode="json", exclude_unset=True, exclude={"search"}) | chosen
    label = SweepLabel.parse(entry.label)
    model["label"] = str(label._replace(model=label.model + TUNED))
    if Path(entry.name).is_relative_to(folder) and ".py:" in entry.name:
        model["name"] = str(Path(entry.name).relative_to(folder))  # so that the two can move together
    keys = study.grid.model_dump(mode="json", exclude_unset=True, exclude={"search", "trials", "reported"})
    return {key: value for key, value in keys.items() if value != []} | {"models": [model], "seeds": study.seeds}
