"""Whether tonight's results are worse than a baseline's by an amount that is both large and significant."""

import json
import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from rumorray.data.arrays import Floats
from rumorray.store.schema import CELL

LEAST_DROP = 0.02
LEAST_SLOWDOWN = 1.5
LEAST_EXTRA_SECONDS = 0.25
# All seeds of a night share the machine's mood, so their spread cannot show this much of a slowdown to be real.
NIGHTLY_DRIFT = 1.25
FALSE_ALARMS_A_NIGHT = 0.002  # shared among all the night's tests

_MACHINE = ["hardware", "device", "cpu_threads"]
_CAUSES = {
    "code": ["fingerprint", "settings"],
    "data": ["data_digest", "test_digest", "inputs"],
    "hardware": _MACHINE,
}
_COLUMNS = [*CELL, "metric", "seeds", "baseline", "tonight", "slowdown", "score_p", "speed_p", "changed"]


def against_baseline(tonight: pd.DataFrame, baseline: pd.DataFrame) -> pd.DataFrame:
    """From rows a seed, a row for each of tonight's cells. Code, data and versions may all have changed."""
    finished = tonight[tonight["status"] == "ok"]
    paired = finished.merge(baseline[baseline["status"] == "ok"], "left", [*CELL, "seed"], suffixes=("", "_before"))
    rows = [dict(zip(CELL, cell, strict=True)) | _compare(seeds) for cell, seeds in paired.groupby(CELL, sort=False)]
    cells = pd.DataFrame(rows, columns=_COLUMNS)
    level = FALSE_ALARMS_A_NIGHT / max(cells["score_p"].count() + cells["speed_p"].count(), 1)
    return cells.assign(
        worse=(cells["score_p"] < level) & (cells["baseline"] - cells["tonight"] >= LEAST_DROP),
        slower=(cells["speed_p"] < level) & (cells["slowdown"] >= LEAST_SLOWDOWN),
    )


def _compare(seeds: pd.DataFrame) -> dict[str, Any]:
    metric = seeds["metric"].iloc[0]
    both = seeds[seeds[f"{metric}_before"].notna()]
    if both.empty:
        return {"metric": metric, "seeds": 0, "tonight": seeds[metric].mean(), "changed": ""}
    before, now = both[f"{metric}_before"], both[metric]
    found = {"metric": metric, "seeds": len(both), "baseline": before.mean(), "tonight": now.mean()}
    found |= {"score_p": _chance_of_no_rise((before - now).to_numpy()), "changed": ", ".join(_changes(both))}
    alike = both[~_differs(both, _MACHINE)]
    if not alike.empty:
        ratios = np.log(alike["seconds"] / alike["seconds_before"]).to_numpy()
        noticeable = (alike["seconds"] - alike["seconds_before"]).mean() >= LEAST_EXTRA_SECONDS
        found["slowdown"] = math.exp(ratios.mean())
        found["speed_p"] = _chance_of_no_rise(ratios - math.log(NIGHTLY_DRIFT)) if noticeable else 1.0
    return found


def _chance_of_no_rise(differences: Floats) -> float:
    """The one-sided p-value of a paired t-test. One seed cannot give one."""
    if len(differences) < 2:
        return math.nan
    error = max(float(differences.std(ddof=1)), 1e-12) / math.sqrt(len(differences))
    return float(stats.t.sf(differences.mean() / error, len(differences) - 1))


def _differs(both: pd.DataFrame, columns: list[str]) -> "pd.Series[bool]":
    return pd.concat([both[name] != both[f"{name}_before"] for name in columns], axis=1).any(axis=1)


def _changes(both: pd.DataFrame) -> list[str]:
    before, now = (json.loads(both[name].iloc[-1]) for name in ("versions_before", "versions"))
    moved = [
        f"{name} {before.get(name)} to {now.get(name)}" for name in before | now if before.get(name) != now.get(name)
    ]
    causes = [cause for cause, columns in _CAUSES.items() if _differs(both, columns).any()]
    return [*causes, f"versions ({'; '.join(moved)})"] if moved else causes
