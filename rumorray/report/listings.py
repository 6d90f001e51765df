"""A model's settings and its mistakes, worded for people."""

import json

import pandas as pd

from rumorray.report.scores import percent, setting_columns


def error_table(posts: pd.DataFrame) -> pd.DataFrame:
    """From `rumorray.list_errors`. The setting and the model get columns only where the rows differ in them."""
    place = setting_columns(posts).assign(model=posts["model"])
    table = place.loc[:, place.nunique() > 1].join(posts[["id", "event", "label", "predicted"]])
    table["p(label)"] = posts["probability"].map(percent)
    table["wrong seeds"] = posts["wrong_seeds"].astype(str) + " of " + posts["seeds"].astype(str)
    table["note"] = posts["stale"].map({True: "stale"})
    return table.assign(text=posts["text"]).dropna(axis=1, how="all")


def settings_table(settings: pd.DataFrame) -> pd.DataFrame:
    """From `rumorray.model_settings`, with each value as a job file or `--set` takes it."""
    table = settings[["setting", "takes"]].assign(default=settings["default"].map(_as_written))
    table["default by dataset"] = [
        ", ".join(f"{family}: {_as_written(value)}" for family, value in each.items())
        for each in settings["by_dataset"]
    ]
    table["tune searches"] = settings["search"].map(_search_text)
    return table


def _as_written(value: object) -> str:
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value, ensure_ascii=False)


def _search_text(search: dict[str, float] | list[object] | None) -> str:
    if isinstance(search, dict):
        return f"{search['low']:g} to {search['high']:g}" + " (log scale)" * bool(search["log"])
    return ", ".join(map(_as_written, search or ()))
