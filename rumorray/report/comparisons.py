"""Paired tests between two models, as data and worded for people."""

from typing import Any

import pandas as pd

from rumorray.analysis.comparison import Comparison
from rumorray.analysis.outcomes import SETTING
from rumorray.report.scores import p_text, percent, percent_within, score_title, setting_columns

THESE_EVENTS = "on these events only"


def comparison_row(found: Comparison, over_posts: Comparison) -> dict[str, Any]:
    """A row of `rumorray.compare`, from the test over events and that over posts."""
    sides = {"a": found.first, "b": found.second}
    scope = f" {THESE_EVENTS}" * found.first.posts.have_events
    return {
        **{axis: found.first.cell[axis] for axis in SETTING},
        **{f"model_{side}": outcome.cell["title"] for side, outcome in sides.items()},
        "metric": found.metric,
        **{f"score_{side}": outcome.resampled(found.metric).estimate for side, outcome in sides.items()},
        "difference": found.gap.estimate,
        **_test_columns(found, ""),
        "events": found.gap.events,
        "effective_events": found.gap.effective_events,
        **{f"seeds_{side}": outcome.cell["seeds"] for side, outcome in sides.items()},
        "stale": any(outcome.cell["stale"] for outcome in sides.values()),
        **{f"posts_{name}": value for name, value in _test_columns(over_posts, scope).items()},
    }


def comparison_table(comparisons: pd.DataFrame) -> pd.DataFrame:
    """From `rumorray.compare`."""
    rows = comparisons.to_dict("records")
    table = setting_columns(comparisons).assign(score=comparisons["metric"].map(score_title))
    for side in "ab":
        names = comparisons[f"model_{side}"]
        if names.nunique() == 1 and names.iloc[0] not in table:
            table[names.iloc[0]] = comparisons[f"score_{side}"].map(percent)
        else:
            table[side.upper()] = names + " " + comparisons[f"score_{side}"].map(percent)
    table["difference [95%]"] = [percent_within(row["difference"], row["low"], row["high"], "+") for row in rows]
    table["adjusted p"] = comparisons["p_adjusted"].map(p_text)
    table["events (effective)"] = [f"{row['events']} ({row['effective_events']:.1f})" for row in rows]
    table["verdict"] = [row["verdict"] + ("; stale" if row["stale"] else "") for row in rows]
    if (comparisons["posts_low"] != comparisons["low"]).any():  # without events the two tests are one
        table[THESE_EVENTS] = comparisons["posts_verdict"].str.removesuffix(f" {THESE_EVENTS}")
    return table


def _test_columns(found: Comparison, scope: str) -> dict[str, Any]:
    winner = {"higher": found.first, "lower": found.second}.get(found.verdict)
    verdict = f"{winner.cell['model']} is better{scope}" if winner else found.verdict
    bounds = {name: getattr(found.gap, name) for name in ("low", "high", "p_value")}
    return bounds | {"p_adjusted": found.p_adjusted, "verdict": verdict}
