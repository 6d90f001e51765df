"""Auditing a dataset."""

import logging

import pyarrow as pa
import pyarrow.compute as pc

from rumorray.analysis.audit.cache import cached_audit
from rumorray.analysis.audit.result import Audit
from rumorray.choices import SplitKind, TransferRule, check_choice, check_seed
from rumorray.data.catalog import obtain
from rumorray.data.dataset import DatasetInfo, dataset_file, read_corpus, read_info, stored_names
from rumorray.data.schema import SOURCE
from rumorray.data.splits import default_split
from rumorray.errors import UserError
from rumorray.experiment.folds import DataChoice, drawn, folds_of
from rumorray.storage import home

log = logging.getLogger(__name__)

# So that a huge dataset in the same home does not slow the audit of a small one.
_MOST_OTHER_THREADS = 200_000


def audit(
    dataset: str,
    *,
    split: SplitKind | None = None,
    split_seed: int = 0,
    test_dataset: str | None = None,
    transfer_removes: TransferRule = "stories",
) -> Audit:
    """Find a dataset's shortcuts, leaks and doubtful labels, under that split or else its published or default one.

    With `test_dataset`, the audit is of the transfer to it: of the threads that a job would train and test on.
    """
    check_choice("transfer rule", transfer_removes, TransferRule)
    check_choice("split", split, SplitKind)
    check_seed("split seed", split_seed)
    info = obtain(dataset, home())
    if test_dataset not in (None, dataset):
        test = obtain(str(test_dataset), home())
        return _of_transfer(DataChoice(info, test, split or default_split(info), split_seed, False, transfer_removes))
    if split is None and default_split(info) == "published":
        split = "published"  # one cached audit, whether or not the split is named
    others, notes = _neighbours(info)

    def compute() -> Audit:
        # Imported here, since it brings in scikit-learn, which a cached audit does not need.
        from rumorray.analysis.audit.examination import examine

        log.info("Auditing %s: %s posts", dataset, f"{info.posts:,}")
        texts = {other.name: _source_texts(other) for other in others}
        return examine(read_corpus(home(), info), info, split, split_seed, texts)

    file = home() / "audits" / f"{dataset}.{split or 'default'}.{split_seed}.parquet"
    inputs = [(each.name, each.digest) for each in (info, *others)]
    found = cached_audit(file, (inputs, info.positive) if info.positive else inputs, compute)
    return found.model_copy(update={"notes": (*found.notes, *notes)})


def _of_transfer(data: DataChoice) -> Audit:
    if data.obstacle:
        raise UserError(f"Cannot audit the transfer: {data.obstacle}.")
    data = drawn(data, home())

    def compute() -> Audit:
        from rumorray.analysis.audit.transfer import examine_transfer

        log.info("Auditing %s to %s", data.train.name, data.test.name)
        return examine_transfer(folds_of(data, home())[0], data)

    name = f"{data.train.name}+{data.test.name}.{data.split}.{data.split_seed}.{data.transfer_removes}.parquet"
    return cached_audit(home() / "audits" / name, (data.train.digest, data.test.digest, data.folds), compute)


def _neighbours(info: DatasetInfo) -> tuple[list[DatasetInfo], list[str]]:
    """The stored datasets to search for copies, less versions of this one, and a note on each that is passed over."""
    stored, notes = [], []
    for name in stored_names(home()):
        try:
            stored.append(read_info(home(), name))
        except UserError as error:
            notes.append(f"{name} was not searched for copies. {error}")
    searched, room = [], max(_MOST_OTHER_THREADS, info.threads // 2)
    for other in sorted(stored, key=lambda other: other.threads):
        if other.family == info.family or other.digest == info.digest:
            continue
        room -= other.threads
        if room >= 0:
            searched.append(other)
        else:
            notes.append(f"{other.name} was not searched for copies, being too large ({other.threads:,} threads).")
    return searched, notes


def _source_texts(info: DatasetInfo) -> pa.Array:
    with dataset_file(home(), info.name).open_parquet() as parquet:
        return parquet.read(["kind", "text"]).filter(pc.field("kind") == SOURCE)["text"].combine_chunks()
