"""The tree format of Ma, Gao and Wong's RvNN (2018), with word counts in place of text, and its label file."""

from itertools import takewhile
from pathlib import Path

import pyarrow as pa

from rumorray.data.readers.archives import numbered_lines
from rumorray.data.readers.tweets import tweet_time
from rumorray.data.schema import POSTS, REPLY, SOURCE, posts_table
from rumorray.errors import UserError

MOST_WORDS = 100_000_000  # each is written out
_COLLECTION_COLUMN = 7
_MOST_REPEATS = 10_000


def read_trees(path: Path) -> pa.Table:
    """The posts of lines that read: source id, parent number or None, node number, two counts, word:count pairs."""
    trees: dict[str, dict[str, tuple[str, str]]] = {}
    words = 0
    for number, line in numbered_lines(path.read_bytes(), path):
        cells = line.split()
        fields = list(takewhile(lambda cell: ":" not in cell, cells))
        try:
            source, parent, node, _, _ = fields
            counts = [_counted_word(pair) for pair in cells[len(fields) :]]
            if (words := words + sum(count for _, count in counts)) > MOST_WORDS:
                raise UserError(f"{path}, line {number}: the counts add up to over the limit of {MOST_WORDS:,} words.")
            trees.setdefault(source, {})[node] = parent, " ".join(" ".join([word] * count) for word, count in counts)
        except ValueError as error:
            raise UserError(
                f"{path}, line {number} has {len(fields)} fields before its words. Expected 5 (a source id, a parent, "
                "a node and two counts), then word:count pairs."
            ) from error
    rows = []
    for source, nodes in trees.items():
        root = next((node for node, (parent, _) in nodes.items() if parent == "None"), None)
        if root is None:
            raise UserError(f"{path}: tree {source} has no root (a line whose parent is None).")
        ids = {node: f"{source}:{node}" for node in nodes} | {root: source}
        rows.append(
            {"id": source, "kind": SOURCE, "bag": nodes[root][1], "post_id": source, "time": tweet_time(source)}
        )
        rows += [
            {"id": ids[node], "parent_id": ids.get(parent, source), "kind": REPLY, "bag": bag}
            for node, (parent, bag) in nodes.items()
            if node != root
        ]
    return pa.Table.from_pylist(rows, schema=POSTS)


def read_labels(path: Path) -> pa.Table:
    """A row a thread from lines that read: label, event, source id, and in some files the original collection."""
    rows = []
    labels: dict[str, str] = {}
    for number, line in numbered_lines(path.read_bytes(), path):
        cells = [cell.strip() for cell in line.split("\t")]
        if len(cells) < 3:
            raise UserError(f"{path}, line {number}: expected a label, an event and a source id, with tabs between.")
        if labels.setdefault(cells[2], cells[0].lower()) != cells[0].lower():
            raise UserError(f"{path}, line {number}: {cells[2]} has another label on an earlier line. Remove one.")
        rows.append((*cells[:3], cells[_COLLECTION_COLUMN] if len(cells) > _COLLECTION_COLUMN else None))
    names = ("label", "event", "id", "collection")
    return posts_table({name: [row[place] for row in rows] for place, name in enumerate(names)}).select(names)


def _counted_word(pair: str) -> tuple[str, int]:
    word, count = pair.split(":")
    if not 0 <= float(count) <= _MOST_REPEATS:
        raise ValueError(count)
    return f"w{int(word)}", round(float(count))
