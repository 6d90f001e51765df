"""Where the report's results came from, and which failed."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence

import pandas as pd

from rumorray.analysis.outcomes import SETTING, Outcome
from rumorray.analysis.summary import records
from rumorray.report.content import Block, Link, Note, Section, Table
from rumorray.report.titles import model_titles
from rumorray.report.wording import listed, setting_title

_ANCHOR = "machines and versions"


class Machines:
    """Numbers each pair of hardware and library versions that computed a result."""

    def __init__(self, rows: pd.DataFrame) -> None:
        finished = rows[rows["status"] == "ok"]
        self.rows = finished.assign(machine=finished.groupby(["hardware", "versions"], dropna=False).ngroup() + 1)
        self._by_key = dict(zip(self.rows["result_key"], self.rows["machine"], strict=True))

    def note(self, outcomes: Sequence[Outcome]) -> Note:
        models = defaultdict[int, dict[str, None]](dict)
        for outcome in outcomes:
            for key in outcome.keys:
                models[self._by_key[key]][outcome.cell["title"]] = None
        places = [
            f"machine {number}" + f" ({', '.join(its)})" * (len(models) > 1) for number, its in sorted(models.items())
        ]
        return Note(f"Computed on {listed(places)}.", link=Link("See the machines", _ANCHOR))


def provenance_section(rows: pd.DataFrame, machines: Machines) -> Section:
    """From a row a seed."""
    finished, failed = machines.rows, rows[rows["status"] != "ok"]
    blocks = [Block("Failed results", [_failures(failed)])] if len(failed) else []
    if len(finished):
        more = [_origins(finished), _models(finished), _data(finished)]
        title = "Each score's machine, code and data"
        blocks.append(
            Block("Machines and versions", [_machines(finished)], more_title=title, more=more, anchor=_ANCHOR)
        )
    return Section("Provenance", "What computed these results, from which code and data, and when.", blocks)


def _failures(rows: pd.DataFrame) -> Table:
    data = rows.groupby(["model", "error"], as_index=False).agg(datasets=("dataset", _listed), results=("seed", "size"))
    return Table("failures", "Seeds that failed. They have no part in any score.", data, data)


def _machines(rows: pd.DataFrame) -> Table:
    data = rows.groupby(["machine", "hardware", "versions"], as_index=False, dropna=False).agg(
        jobs=("job", _listed), results=("seed", "size"), first=("finished", "min"), last=("finished", "max")
    )
    packages = [", ".join(map(" ".join, json.loads(each).items())) for each in data["versions"].fillna("{}")]
    shown = data.assign(versions=packages, **{end: data[end].dt.strftime("%Y-%m-%d") for end in ("first", "last")})
    return Table("machines", "Hardware and software.", shown, data)


def _origins(rows: pd.DataFrame) -> Table:
    rows = rows.assign(title=model_titles(rows))
    keys = [*SETTING, "title", "settings", "machine", "hardware", "device", "precision", "job", "run_id", "fingerprint"]
    data = rows.groupby(keys, as_index=False, dropna=False, sort=False).agg(
        seeds=("seed", "size"), finished=("finished", "max")
    )
    data = data.rename(columns={"title": "model"})
    shown = data[["model", "machine", "job"]].assign(date=data["finished"].dt.strftime("%Y-%m-%d"))
    shown.insert(0, "setting", [setting_title(row, across=["deadline"]) for row in records(data)])
    caption = "Where and when each score was computed. The CSV file adds the deadline, seeds, run, device and settings."
    return Table("origins", caption, shown.drop_duplicates(), data)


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
