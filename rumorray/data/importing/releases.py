"""Telling tables from the folders, archives and tree files in which this field's datasets are released."""

import re
import tarfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from rumorray.data.arrays import positions_in
from rumorray.data.corpus import Corpus
from rumorray.data.importing import values
from rumorray.data.importing.building import Findings
from rumorray.data.importing.formats import Source, path_of, source_name
from rumorray.data.importing.layout import Layout
from rumorray.data.importing.tables import add_labels, read_labels, read_tables
from rumorray.data.importing.workbooks import is_workbook
from rumorray.data.readers import pheme, psa, rvnn, twitter, weibo
from rumorray.data.readers.archives import member_names
from rumorray.data.readers.checkthat import is_checkthat
from rumorray.data.rumor_datasets import described_threads
from rumorray.data.schema import with_columns
from rumorray.errors import UserError
from rumorray.wording import counted, some

_TREE_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\w+\s+(None|\d+)(\s+\d+)+(\s+\d+:[\d.]|\s*\n\w+\s+(None|\d+)\s+\d+\s)")


def read_sources(tables: list[tuple[Source, Layout]], labels: Path | None, folder: str | None, skip: bool) -> Findings:
    """`skip` leaves bad rows out."""
    source, layout = tables[0]
    release = next(filter(is_release, filter(None, (path_of(source) for source, _ in tables))), None)
    if release and (layout.features or layout.sheet or layout.given or tables[1:]):
        raise UserError(f"{release} has a fixed layout, so it takes no --feature, --sheet, --each or further file.")
    if folder is not None and not release:
        raise UserError(f"{source_name(source)} is not a folder or an archive, so it takes no --folder.")
    if release and (trees := release if _is_trees(release) else min(release.glob("*TD_RvNN*.txt"), default=None)):
        return _trees(trees, labels or min(release.glob("*label*.txt"), default=None))
    listed = read_labels(labels, layout, skip) if labels else None
    found = _threads(release, folder) if release else read_tables(tables, skip, listed.columns if listed else ())
    if labels and listed:
        add_labels(found, listed, labels)
    return found


def is_release(path: Path) -> bool:
    if not path.exists() or is_workbook(path):
        return False
    return (path.is_dir() or _is_archive(path) or _is_trees(path)) and not is_checkthat(path)


def _threads(path: Path, folder: str | None) -> Findings:
    names = member_names(path)
    if any(name.name == "label.txt" for name in names):
        crawled = any(name.name == "pulled_tweets.json" for name in names)
        posts = twitter.read_twitter(path, twitter.read_reply_texts(path) if crawled else {}, folder)
        has_trees = any(name.parent.name == "tree" for name in names)
        return _findings(posts, [] if has_trees else ["There is no folder `tree`, so the posts have no replies"])
    if any(weibo.is_wanted(name) for name in names):
        return _findings(weibo.read_weibo(path), [])
    if any(pheme.is_wanted(name) for name in names):
        return _findings(pheme.read_pheme(path), [])
    raise UserError(
        f"{path} is not laid out like Twitter15/16, PHEME, Weibo, CheckThat! or RvNN's trees. If it holds tables, "
        f"give those files{'' if path.is_dir() else ', unpacked'}. "
        f"It has: {some([name.name for name in names]) or 'no files'}."
    )


def _is_archive(path: Path) -> bool:
    named = not {".zip", ".tar", ".tgz"}.isdisjoint(suffix.lower() for suffix in path.suffixes[-2:])
    with suppress(EOFError, zlib.error):  # a damaged gzip, of which a table's reader will say more
        return named or zipfile.is_zipfile(path) or tarfile.is_tarfile(path)
    return False


def _is_trees(path: Path) -> bool:
    if path.is_dir() or path.suffix.lower() not in ("", ".txt", ".tsv"):
        return False
    with path.open("rb") as file:
        return bool(_TREE_LINE.match(file.read(1_000)))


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
    return _findings(corpus.posts, notes)


def _findings(posts: pa.Table, notes: list[str]) -> Findings:
    posts = with_columns(posts, label=values.labels(posts["label"].combine_chunks()))
    return Findings(Corpus.from_posts(posts).posts, notes=notes)
