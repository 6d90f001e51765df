"""Where the report's results came from, and which failed."""

import json
from collections.abc import Iterable

import pandas as pd

from rumorray.report.content import Block, Section, Table


def provenance_section(rows: pd.DataFrame) -> Section:
    """From a row a seed."""
    finished, failed = rows[rows["status"] == "ok"], rows[rows["status"] != "ok"]
    blocks = [Block("Failed results", [_failures(failed)])] if len(failed) else []
    if len(finished):
        more = [_models(finished), _data(finished)]
        blocks.append(Block("Machines and versions", [_machines(finished)], more_title="Code and data", more=more))
    return Section("Provenance", "What computed these results, from which code and data, and when.", blocks)


def _failures(rows: pd.DataFrame) -> Table:
    data = rows.groupby(["model", "error"], as_index=False).agg(datasets=("dataset", _listed), results=("seed", "size"))
    return Table("failures", "Seeds that failed. They have no part in any score.", data, data)


def _machines(rows: pd.DataFrame) -> Table:
    data = rows.groupby(["hardware", "versions"], as_index=False, dropna=False).agg(
        jobs=("job", _listed), results=("seed", "size"), first=("finished", "min"), last=("finished", "max")
    )
    packages = [", ".join(map(" ".join, json.loads(each).items())) for each in data["versions"].fillna("{}")]
    shown = data.assign(versions=packages, **{end: data[end].dt.strftime("%Y-%m-%d") for end in ("first", "last")})
    return Table("machines", "Hardware and software.", shown, data)


def _models(rows: pd.DataFrame) -> Table:
    data = rows.groupby(["model", "fingerprint", "precision", "stale", "settings"], as_index=False, sort=False).agg(
        datasets=("dataset", _listed), seconds=("seconds", "median")
    )
    shown = data.drop(columns="settings").assign(
        stale=data["stale"].map({True: "stale", False: ""}), seconds=data["seconds"].map("{:.1f}".format)
    )
    caption = "Each model's code fingerprint and median seconds a seed. The CSV file adds its settings."
    return Table("models", caption, shown.loc[:, shown.any()], data)


def _data(rows: pd.DataFrame) -> Table:
    used = [["dataset", "data_digest"], ["test_dataset", "test_digest"]]
    data = pd.concat(rows[columns].set_axis(["dataset", "digest"], axis=1) for columns in used).drop_duplicates()
    return Table("digests", "A hash of each dataset's content.", data, data)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(set(names)))
