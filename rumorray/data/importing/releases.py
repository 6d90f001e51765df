"""Importing the folders, archives and tree files in which this field's datasets are released."""

import re
import tarfile
import zipfile
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rumorray.data.arrays import positions_in
from rumorray.data.claim_datasets import SUBTASKS
from rumorray.data.importing import values
from rumorray.data.importing.delimited import read_lines
from rumorray.data.importing.findings import Findings
from rumorray.data.importing.formats import is_checkthat
from rumorray.data.importing.workbooks import is_workbook
from rumorray.data.readers import pheme, psa, rvnn, twitter
from rumorray.data.readers.archives import member_names
from rumorray.data.readers.checkthat import read_checkthat
from rumorray.data.rumor_datasets import described_threads
from rumorray.data.schema import with_columns
from rumorray.errors import UserError
from rumorray.wording import counted, some

_TREE_LINE = re.compile(r"\w+\s+(None|\d+)\s+\d+\s+\d+\s+\d+(\s+\d+:[\d.]+)*\s*")


def is_release(path: Path) -> bool:
    if not path.is_file():
        return path.is_dir()
    return not is_workbook(path) and (_is_archive(path) or is_checkthat(path) or _is_trees(path))


def read_release(path: Path, labels: Path | None, folder: str | None) -> Findings:
    if path.is_file() and not _is_archive(path) and _is_trees(path):
        return _trees(path, labels)
    if path.is_dir() and (trees := sorted(path.glob("*TD_RvNN*.txt"))):
        return _trees(trees[0], labels or next(iter(sorted(path.glob("*label*.txt"))), None))
    if labels is not None:
        raise UserError(f"{path} is not a table or a file of RvNN trees, so it takes no --labels.")
    if is_checkthat(path):
        return _checkthat(path)
    names = member_names(path)
    if any(name.name == "label.txt" for name in names):
        crawled = any(name.name == "pulled_tweets.json" for name in names)
        return _folded(Findings(twitter.read_twitter(path, twitter.read_reply_texts(path) if crawled else {}, folder)))
    if any(pheme.is_wanted(name) for name in names):
        return Findings(pheme.read_pheme(path))
    raise UserError(
        f"{path} is not laid out like Twitter15/16, PHEME, CheckThat! or RvNN's trees. If it holds a table, give that "
        f"file{'' if path.is_dir() else ', unpacked'}. It has: {some([name.name for name in names]) or 'no files'}."
    )


def _is_archive(path: Path) -> bool:
    named = not {".zip", ".tar", ".tgz"}.isdisjoint(suffix.lower() for suffix in path.suffixes[-2:])
    with suppress(EOFError, zlib.error):  # a damaged gzip, of which a table's reader will say more
        return named or zipfile.is_zipfile(path) or tarfile.is_tarfile(path)
    return False


def _is_trees(path: Path) -> bool:
    if path.suffix.lower() not in ("", ".txt", ".tsv"):
        return False
    return bool(_TREE_LINE.fullmatch(next((line.strip() for line in read_lines(path) if line.strip()), "")))


def _checkthat(path: Path) -> Findings:
    """As in the built-in datasets, there are no events, and the metric is the subtask's official one."""
    posts = read_checkthat(path)
    tweets = posts["post_id"].combine_chunks()
    rounded = tweets.filter(values.are_rounded(tweets)).to_pylist()
    notes = [f"Ids rounded by a spreadsheet, so never merged or looked up: {some(rounded)}"] if rounded else []
    tasks = [task for task in SUBTASKS.values() if task.stem.lower() in path.name.lower()]
    metric: str = tasks[0].metric if tasks else "accuracy"
    return _folded(Findings(posts, notes=notes, may_infer_events=False, metric=metric))


def _trees(path: Path, labels: Path | None) -> Findings:
    """The threads of the label file: one tree file serves both Twitter15 and Twitter16."""
    if labels is None:
        raise UserError(f"{path} holds RvNN trees, which have no labels. Give their label file with --labels.")
    posts, threads = rvnn.read_trees(path), rvnn.read_labels(labels)
    parts = {part: file for part in ("train", "dev", "test") for file in labels.parent.glob(f"*_eventsep.{part}")}
    notes = []
    if parts and set((splits := psa.read_splits(parts))["id"].to_pylist()) <= set(threads["id"].to_pylist()):
        threads = threads.join(splits.drop_columns("label"), "id")
        notes.append(f"Texts, publishers and the split are from {some([file.name for file in parts.values()])}")
    corpus = described_threads(posts, threads)
    if not len(corpus):
        raise UserError(f"The third column of {labels} names none of the trees in {path}. Give their own label file.")
    if unlisted := posts["parent_id"].null_count - len(corpus):
        notes.append(f"Left out: {counted(unlisted, 'tree')} that {labels.name} does not list")
    if treeless := threads["id"].filter(positions_in(threads["id"], posts["id"]) < 0).to_pylist():
        notes.append(f"Left out: {counted(len(treeless), 'label')} with no tree ({some(treeless)})")
    return _folded(Findings(corpus.posts, notes=notes))


def _folded(found: Findings) -> Findings:
    return replace(found, posts=with_columns(found.posts, label=values.labels(found.posts["label"].combine_chunks())))
