"""Whether tonight's results are worse than a baseline's by an amount that is both large and significant."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from rumorray.analysis.intervals import difference
from rumorray.analysis.outcomes import SETTING, Outcome
from rumorray.data.arrays import Floats
from rumorray.store.schema import CELL

LEAST_DROP = 0.02
UNEXPLAINED_DROP = 0.1  # so large a drop does not pass merely because the test is too weak to confirm it
ENOUGH_SEEDS = 10  # with fewer, the test posts are asked too
LEAST_SLOWDOWN = 1.5
LEAST_EXTRA_SECONDS = 0.25
# All seeds of a night share the machine's load, so their spread cannot show this much of a slowdown to be real.
NIGHTLY_DRIFT = 1.25
FALSE_ALARMS_A_NIGHT = 0.002  # shared among all the night's tests

_MACHINE = ["hardware", "device", "cpu_threads"]
_CAUSES = {"code": ["fingerprint"], "data": ["data_digest", "test_digest", "inputs"], "hardware": _MACHINE}
# Cells are paired by the first of these that they agree in. After the last, they were not put to the same test.
_MATCHES = ([*CELL, "fingerprint"], CELL, [*SETTING, "model"], ["dataset", "test_dataset", "model"])
_COLUMNS = [*CELL, "metric", "seeds", "baseline", "tonight", "slowdown", "score_p", "speed_p", "changed", "unchecked"]

Seeds = pd.DataFrame  # of one cell
Outcomes = Mapping[str, Outcome]  # by the key of any of their results


def against_baseline(
    tonight: pd.DataFrame, baseline: pd.DataFrame, now: Sequence[Outcome] = (), before: Sequence[Outcome] = ()
) -> pd.DataFrame:
    """From rows a seed, a row for each cell of either. `unchecked` says why a baseline's cell could not be held to."""
    outcomes = [{key: outcome for outcome in side for key in outcome.keys} for side in (now, before)]
    rows = [_compare(*pair, outcomes) for pair in _matched(tonight, baseline)]
    cells = pd.DataFrame([{"unchecked": "", "changed": "", "seeds": 0} | row for row in rows], columns=_COLUMNS)
    level = FALSE_ALARMS_A_NIGHT / max(cells["score_p"].count() + cells["speed_p"].count(), 1)
    drop = cells["baseline"] - cells["tonight"]
    worse = (cells["score_p"] < level) & (drop >= LEAST_DROP)
    unexplained = (drop >= UNEXPLAINED_DROP) & ~worse & (cells["unchecked"] == "")
    return cells.astype({"seeds": int}).assign(
        unchecked=cells["unchecked"].mask(unexplained, "far lower, on too few seeds and posts to tell"),
        worse=worse,
        slower=(cells["speed_p"] < level) & (cells["slowdown"] >= LEAST_SLOWDOWN),
    )


def has_regressed(cells: pd.DataFrame) -> "pd.Series[bool]":
    return cells["worse"] | cells["slower"] | (cells["unchecked"] != "")


def _matched(tonight: pd.DataFrame, baseline: pd.DataFrame) -> list[tuple[Seeds, Seeds]]:
    """A cell with no counterpart is paired with no rows."""
    new, old = ([seeds for _, seeds in rows.groupby(_MATCHES[0], sort=False)] for rows in (tonight, baseline))
    partners: dict[int, Seeds] = {}
    for columns in _MATCHES:
        keys = [tuple(seeds[columns].iloc[0]) for seeds in old]
        for place, seeds in enumerate(new):
            if place not in partners and (key := tuple(seeds[columns].iloc[0])) in keys:
                partners[place] = old.pop(keys.index(key))
                keys.remove(key)
    pairs = [(seeds, partners.get(place, baseline[:0])) for place, seeds in enumerate(new)]
    return pairs + [(tonight[:0], seeds) for seeds in old]


def _compare(now: Seeds, before: Seeds, outcomes: Sequence[Outcomes]) -> dict[Any, Any]:
    first = (now if len(now) else before).iloc[0]
    metric, finished = first["metric"], now[now["status"] == "ok"]
    found = first[[*CELL, "metric"]].to_dict() | {"baseline": before[metric].mean(), "tonight": finished[metric].mean()}
    if finished.empty or before.empty:  # a cell that failed is reported as that
        return found | {"unchecked": "gone from the job" if now.empty else ""}
    found["changed"] = ", ".join(_changes(finished.iloc[0], before.iloc[0]))
    both = finished.merge(before, on="seed", suffixes=("", "_before")).dropna(subset=[metric, f"{metric}_before"])
    if both.empty or _differs(both, SETTING).any():
        return found | {"unchecked": "not comparable"}
    p_values = [_chance_of_no_rise((both[f"{metric}_before"] - both[metric]).to_numpy())] if len(both) > 1 else []
    pair = outcomes[0].get(both["result_key"].iloc[0]), outcomes[1].get(both["result_key_before"].iloc[0])
    if len(both) < ENOUGH_SEEDS and pair[0] and pair[1]:
        p_values.append(_chance_of_no_drop(pair[0], pair[1], metric))
    if not p_values:
        return found | {"unchecked": "on one seed, and the baseline's predictions are gone"}
    found |= {"seeds": len(both), "baseline": both[f"{metric}_before"].mean(), "tonight": both[metric].mean()}
    return found | {"score_p": min(len(p_values) * min(p_values), 1.0)} | _speed(both[~_differs(both, _MACHINE)])


def _speed(alike: pd.DataFrame) -> dict[str, float]:
    if alike.empty:
        return {}
    ratios = np.log(alike["seconds"] / alike["seconds_before"]).to_numpy()
    noticeable = (alike["seconds"] - alike["seconds_before"]).mean() >= LEAST_EXTRA_SECONDS
    p_value = _chance_of_no_rise(ratios - math.log(NIGHTLY_DRIFT)) if noticeable else 1.0
    return {"slowdown": math.exp(ratios.mean()), "speed_p": p_value}


def _chance_of_no_rise(differences: Floats) -> float:
    """The one-sided p-value of a paired t-test. One seed cannot give one."""
    if len(differences) < 2:
        return math.nan
    error = max(float(differences.std(ddof=1)), 1e-12) / math.sqrt(len(differences))
    return float(stats.t.sf(differences.mean() / error, len(differences) - 1))


def _chance_of_no_drop(now: Outcome, before: Outcome, metric: str) -> float:
    """One-sided, over posts and not events: the question is whether this test set's score fell."""
    first, second = (each.resampled(metric, by_event=False) for each in (now, before))
    gap = difference(first, second, paired=now.posts.ids == before.posts.ids)
    return gap.p_value / 2 if gap.estimate < 0 else 1 - gap.p_value / 2


def _differs(both: pd.DataFrame, columns: Sequence[str]) -> "pd.Series[bool]":
    return pd.concat([both[name] != both[f"{name}_before"] for name in columns], axis=1).any(axis=1)


def _changes(now: "pd.Series[Any]", before: "pd.Series[Any]") -> Iterator[str]:
    def moved(old: Mapping[Any, Any], new: Mapping[Any, Any]) -> list[str]:
        values = ((name, old.get(name, "default"), new.get(name, "default")) for name in {**old, **new})
        return [f"{name} {was} to {is_now}" for name, was, is_now in values if was != is_now]

    axes = [*SETTING, "model_name"]
    yield from moved(before[axes].to_dict(), now[axes].to_dict())
    if now["model_name"] == before["model_name"]:
        yield from moved(*(json.loads(row["overrides"]) | json.loads(row["settings"]) for row in (before, now)))
    yield from (cause for cause, columns in _CAUSES.items() if not now[columns].equals(before[columns]))
    if pd.isna(before["threshold"]) and pd.notna(now["threshold"]):
        yield "a threshold in place of the likeliest label"
    if versions := moved(json.loads(before["versions"]), json.loads(now["versions"])):
        yield f"versions ({'; '.join(versions)})"
