"""Importing a user's posts as a dataset, and exporting a dataset as a table."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from rumorray.choices import DateOrder, Decimal
from rumorray.data.catalog import CATALOG, obtain
from rumorray.data.dataset import DatasetInfo, current_version, dataset_file, read_corpus, save_dataset
from rumorray.data.importing.appending import appended, layout_for
from rumorray.data.importing.building import build_dataset
from rumorray.data.importing.cells import Reject
from rumorray.data.importing.export import export_table
from rumorray.data.importing.formats import Source, source_name
from rumorray.data.importing.layout import Layout
from rumorray.data.importing.releases import read_sources
from rumorray.data.importing.summary import replacement, summarise
from rumorray.data.schema import FEATURE_PREFIX, FeatureType
from rumorray.data.writing import format_of, write_table
from rumorray.errors import UserError
from rumorray.evaluation import metrics
from rumorray.output import Output
from rumorray.storage import home
from rumorray.wording import counted


@dataclass(frozen=True, eq=False)
class Imported:
    """Print it to see what was found."""

    info: DatasetInfo
    left_out: pd.DataFrame  # row, reason, content, and file if there are several
    summary: str

    def __repr__(self) -> str:
        return self.summary


def import_dataset(
    source: "Source | Sequence[Source]",
    name: str,
    *,
    columns: Mapping[str, str] | None = None,
    each: Mapping[str, Sequence[str]] | None = None,
    features: Sequence[str] = (),
    labels: str | os.PathLike[str] | None = None,
    positive: str | None = None,
    metric: str | None = None,
    sheet: str | None = None,
    folder: str | None = None,
    date_order: DateOrder | None = None,
    decimal: Decimal | None = None,
    header: bool = True,
    encoding: str = "utf-8",
    infer_events: bool = True,
    skip_bad_rows: bool = False,
    replace: bool = False,
    append: bool = False,
) -> Imported:
    """Store tables (files or frames), tweets, or a dataset's folder or archive under a name.

    `columns` maps our names to the table's, as in `{"text": "tweet_text"}`. Each of `features` is a column's
    name, or `NAME:number` or `NAME:category` to fix its type. `labels` is a second file that gives labels by id.
    `each` gives a column's value for each table, as in `{"split": ["train", "test"]}`.
    `append` adds to a stored dataset, where a known id takes the newer label. Of a queue it takes the verdicts.
    """
    if metric is not None:
        metrics.find(metric)
    if append and replace:
        raise UserError("Pass either --append or --replace.")
    _check_name(name, replace or append)
    stored = current_version(home(), name) if append else None
    sources: list[Any] = list(source) if isinstance(source, list | tuple) else [source]
    spelling: dict[str, Any] = {"date_order": date_order, "decimal": decimal, "header": header, "encoding": encoding}
    layout = Layout(dict(columns or {}), _feature_types(features), sheet=sheet, **spelling)
    tables = list(zip(sources, _layouts(layout, each or {}, len(sources)), strict=True))
    if append:
        tables = [(source, layout_for(source, asked, stored.info if stored else None)) for source, asked in tables]
    listed = None if labels is None else Path(labels).expanduser()
    read = partial(read_sources, labels=listed, folder=folder, skip=skip_bad_rows)
    if stored:
        batches = ((source_name(each[0][0]), read(each)) for each in ([tables] if listed else [[t] for t in tables]))
        found = appended(read_corpus(home(), stored.info), stored.info, batches)
        infer_events = infer_events and "events" in stored.info.fields
    else:
        found = read(tables)
    positive = None if positive is None else str(positive)  # a frame's labels may be numbers or booleans
    subject = ", ".join(map(source_name, sources))
    corpus, info = build_dataset(found, name, subject, positive=positive, metric=metric, infer_events=infer_events)
    _check_name(name, replace or append)  # again, since reading takes a while
    before = current_version(home(), name)
    if append and before != stored:
        raise UserError(f"Dataset '{name}' changed meanwhile, so nothing was added. Run the command again.")
    if replace and before and before.info != info:
        found.notes.append(replacement(before, corpus))
    save_dataset(home(), corpus, info)
    left_out = pd.DataFrame(found.left_out, columns=Reject._fields).drop(columns=[] if sources[1:] else ["file"])
    return Imported(info, left_out, summarise(corpus, info, found, name_files=len(sources) > 1, has_grown=bool(stored)))


def export_dataset(name: str, out: str | os.PathLike[str] | None = None, *, overwrite: bool = False) -> pd.DataFrame:
    """A dataset as a table with a row a post, written to `out` (.csv, .tsv, .jsonl or .parquet) if that is given."""
    output = None if out is None else Output(out, f"data export {name}", overwrite)
    info = obtain(name, home())
    table = export_table(read_corpus(home(), info), info)
    if output:
        style = format_of(output.path)
        with output.draft() as draft:
            write_table(draft, table.schema, [table], style)
    frame: pd.DataFrame = table.to_pandas()
    return frame


def _layouts(layout: Layout, each: Mapping[str, Sequence[str]], files: int) -> list[Layout]:
    if not files:
        raise UserError("Give at least one table.")
    for name, values in each.items():
        if len(values) != files:
            raise UserError(f"--each {name} has {counted(len(values), 'value')} for {counted(files, 'file')}.")
    return [dataclasses.replace(layout, given={name: str(each[name][file]) for name in each}) for file in range(files)]


def _check_name(name: str, replace: bool) -> None:
    if name.lower() in CATALOG:  # some file systems ignore case
        raise UserError(f"'{name}' is the name of a built-in dataset. Choose another, such as 'my-{name}'.")
    if dataset_file(home(), name).exists() and not replace:
        raise UserError(
            f"A dataset named '{name}' is stored already. Choose another name, or pass --append or --replace."
        )


def _feature_types(features: Sequence[str]) -> dict[str, FeatureType | None]:
    types: dict[str, FeatureType | None] = {}
    for feature in [features] if isinstance(features, str) else features:
        kind = next((each for each in get_args(FeatureType) if feature.endswith(f":{each}")), None)
        types[feature.removesuffix(f":{kind}").strip().removeprefix(FEATURE_PREFIX)] = kind
    return types
