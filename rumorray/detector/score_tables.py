"""The scores of `train` and `score` as tables for people."""

import pandas as pd

from rumorray.report.scores import percent

_OF_A_LANGUAGE = ("posts", "score", "majority")


def for_reading(scores: pd.DataFrame) -> list[pd.DataFrame]:
    """That of all posts, and if there are several languages one with a row for each."""
    languages = [name.removeprefix("score_") for name in scores.columns if name.startswith("score_")]
    whole = scores.drop(columns=[f"{title}_{language}" for language in languages for title in _OF_A_LANGUAGE])
    whole["score"] = whole["score"].map(percent)
    whole.insert(list(whole).index("score") + 1, "majority", whole.pop("majority").map(percent))
    if "low" in whole:
        bounds = whole["low"].map(percent) + " to " + whole.pop("high").map(percent)
        whole["low"] = bounds.where(whole["low"].notna(), "")
    if "official" in whole:
        whole["note"] = whole.pop("official").map({True: "official", False: ""})
    whole = whole.loc[:, (whole != "").any()].rename(columns={"low": "95% interval"})
    if not languages:
        return [whole]
    parts = scores.groupby("part", sort=False) if "part" in scores else [(None, scores)]
    rows = [
        ({"part": part} if part else {})
        | {"language": language, "posts": int(each[f"posts_{language}"].iloc[0])}
        | dict(zip(each["metric"], map(_beside, each[f"score_{language}"], each[f"majority_{language}"]), strict=True))
        for part, each in parts
        for language in languages
        if each[f"posts_{language}"].notna().any()
    ]
    return [whole, pd.DataFrame(rows).rename(columns={scores["metric"][0]: f"{scores['metric'][0]} (majority)"})]


def _beside(score: float, majority: float) -> str:
    return percent(score) + ("" if pd.isna(majority) else f" ({percent(majority)})")
