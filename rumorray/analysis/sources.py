"""The source posts that results were scored on."""

import pandas as pd
import pyarrow.compute as pc

from rumorray.analysis.audit.threads import source_dates
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import versions
from rumorray.data.schema import SOURCE
from rumorray.storage import Location


def source_posts(home: Location, dataset: str, digest: str, columns: list[str]) -> Corpus | None:
    """From the version of the dataset with that digest, which may have been replaced since. None if it is not here."""
    for version in versions(home, dataset).values():
        if version.info.digest == digest:
            with version.file.open_parquet() as parquet:
                sources = parquet.read(["kind", *columns]).filter(pc.field("kind") == SOURCE)
            return Corpus(sources.combine_chunks(), version.info.labels)
    return None


def label_dates(home: Location, dataset: str, digest: str) -> pd.DataFrame:
    """The `label` and `date` of each thread that has both, with dates as the audit's probe sees them."""
    if (sources := source_posts(home, dataset, digest, ["id", "label", "time"])) is None:
        return pd.DataFrame(columns=["label", "date"])
    labels = pd.array(sources.column("label"), dtype="str")
    return pd.DataFrame({"label": labels, "date": pd.to_datetime(source_dates(sources), unit="ms")}).dropna()
