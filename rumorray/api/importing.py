"""Importing a user's posts as a dataset, and exporting a dataset as a table."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import pandas as pd

from rumorray.choices import DateOrder, Decimal
from rumorray.data.catalog import CATALOG, obtain
from rumorray.data.dataset import DatasetInfo, dataset_file, read_corpus, save_dataset
from rumorray.data.importing.building import build_dataset
from rumorray.data.importing.cells import Reject
from rumorray.data.importing.export import export_table, write_table
from rumorray.data.importing.formats import Source, source_name
from rumorray.data.importing.layout import Layout
from rumorray.data.importing.releases import is_release, read_release
from rumorray.data.importing.summary import summarise
from rumorray.data.importing.tables import read_table
from rumorray.data.schema import FEATURE_PREFIX, FeatureType
from rumorray.errors import UserError
from rumorray.evaluation import metrics
from rumorray.storage import home


@dataclass(frozen=True, eq=False)
class Imported:
    """Print it to see what was found."""

    info: DatasetInfo
    left_out: pd.DataFrame  # row, reason, content
    summary: str

    def __repr__(self) -> str:
        return self.summary


def import_dataset(
    source: Source,
    name: str,
    *,
    columns: Mapping[str, str] | None = None,
    features: Sequence[str] = (),
    labels: str | os.PathLike[str] | None = None,
    positive: str | None = None,
    metric: str | None = None,
    sheet: str | None = None,
    folder: str | None = None,
    date_order: DateOrder | None = None,
    decimal: Decimal | None = None,
    infer_events: bool = True,
    skip_bad_rows: bool = False,
    replace: bool = False,
) -> Imported:
    """Store a table (a file or a frame), tweets, or a dataset's folder or archive under a name.

    `columns` maps our names to the table's, as in `{"text": "tweet_text"}`. Each of `features` is a column's
    name, or `NAME:number` or `NAME:category` to fix its type. `labels` is a second file that gives labels by id.
    """
    if metric is not None:
        metrics.find(metric)
    _check_name(name, replace)
    layout = Layout(dict(columns or {}), sheet=sheet, date_order=date_order, decimal=decimal)
    label_file = None if labels is None else Path(labels).expanduser()
    if isinstance(source, str | os.PathLike) and is_release(path := Path(source).expanduser()):
        if features or sheet:
            raise UserError(f"{path} has a fixed layout, so it takes no --feature or --sheet.")
        found = read_release(path, label_file, folder)
    elif folder is not None:
        raise UserError(f"{source_name(source)} is not a folder or an archive, so it takes no --folder.")
    else:
        found = read_table(source, layout, _feature_types(features), label_file, skip_bad_rows=skip_bad_rows)
    positive = None if positive is None else str(positive)  # a frame's labels may be numbers or booleans
    corpus, info = build_dataset(
        found, name, source_name(source), positive=positive, metric=metric, infer_events=infer_events
    )
    _check_name(name, replace)  # again, since reading takes a while
    save_dataset(home(), corpus, info)
    return Imported(info, pd.DataFrame(found.left_out, columns=Reject._fields), summarise(corpus, info, found))


def export_dataset(name: str, out: str | os.PathLike[str] | None = None) -> pd.DataFrame:
    """A dataset as a table with a row a post, written to `out` (.csv, .tsv, .jsonl or .parquet) if that is given."""
    info = obtain(name, home())
    table = export_table(read_corpus(home(), info), info)
    if out is not None:
        write_table(table, Path(out).expanduser())
    frame: pd.DataFrame = table.to_pandas()
    return frame


def _check_name(name: str, replace: bool) -> None:
    if name.lower() in CATALOG:  # some file systems ignore case
        raise UserError(f"'{name}' is the name of a built-in dataset. Choose another, such as 'my-{name}'.")
    if dataset_file(home(), name).exists() and not replace:
        raise UserError(f"A dataset named '{name}' is stored already. Choose another name, or pass --replace.")


def _feature_types(features: Sequence[str]) -> dict[str, FeatureType | None]:
    types: dict[str, FeatureType | None] = {}
    for feature in [features] if isinstance(features, str) else features:
        kind = next((each for each in get_args(FeatureType) if feature.endswith(f":{each}")), None)
        types[feature.removesuffix(f":{kind}").strip().removeprefix(FEATURE_PREFIX)] = kind
    return types
