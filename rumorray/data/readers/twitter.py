"""The Twitter15 and Twitter16 release of Ma, Gao and Wong (2017), and a later crawl of its replies' text."""

import html
import json
import re
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from rumorray.data.readers.archives import as_text, numbered_lines, read_members
from rumorray.data.readers.tweets import tweet_time
from rumorray.data.schema import REPLY, REPOST, SOURCE, posts_table
from rumorray.errors import UserError

_NODE = r"\[\s*'([^']*)',\s*'([^']*)',\s*'(-?[\d.]+(?:e[-+]?\d+)?)'\s*\]"
_EDGE = re.compile(rf"{_NODE}\s*->\s*{_NODE}")
_COLUMNS = ("id", "parent_id", "kind", "text", "publisher", "time", "post_id", "label")

# User, tweet and minutes after the source. A retweet has its source's tweet id, so it takes all three.
Node = tuple[str, str, str]


def read_reply_texts(path: Path) -> dict[str, str]:
    """Tweet id to text, from an archive that holds `pulled_tweets.json`."""
    for _, content in read_members(path, lambda name: name.name == "pulled_tweets.json"):
        try:
            return {tweet: html.unescape(text) for tweet, text in json.loads(content).items() if text}
        except (ValueError, AttributeError, TypeError, RecursionError) as error:
            raise UserError(f"pulled_tweets.json in {path} is not one whole JSON object of ids and texts.") from error
    raise UserError(f"{path} holds no pulled_tweets.json.")


def read_twitter(path: Path, reply_texts: Mapping[str, str], folder: str | None = None) -> pa.Table:
    """The posts under `label.txt`, `source_tweets.txt` and `tree/`, in the named folder if there are several."""
    files = dict(read_members(path, lambda name: name.suffix == ".txt" and (not folder or folder in name.parts)))
    roots = sorted(name.parent for name in files if name.name == "label.txt")
    if len(roots) != 1:
        found = ", ".join(root.name for root in roots) or "none"
        advice = " Pick one with --folder." if roots else ""
        raise UserError(
            f"{path} should hold one {folder or 'dataset'} folder with a label.txt. Found: {found}.{advice}"
        )

    def content_of(name: PurePosixPath) -> tuple[bytes, str]:
        if name not in files:
            raise UserError(f"{path} lacks {name}.")
        return files[name], f"{name} in {path}"

    texts = dict(_pairs(*content_of(roots[0] / "source_tweets.txt"), separator="\t"))
    rows, has_trees = [], any(name.parent == roots[0] / "tree" for name in files)
    for label, source in _pairs(*content_of(roots[0] / "label.txt"), separator=":"):
        if source not in texts:
            raise UserError(f"{path}: label.txt lists {source}, and source_tweets.txt has no line for it.")
        root, parents = _tree(*content_of(roots[0] / "tree" / f"{source}.txt")) if has_trees else (("", "", ""), {})
        rows.append((source, None, SOURCE, texts[source], root[0] or None, tweet_time(source), source, label))
        rows += _reactions(source, root, parents, reply_texts)
    return posts_table({name: [row[place] for row in rows] for place, name in enumerate(_COLUMNS)})


def _pairs(content: bytes, name: str, separator: str) -> list[tuple[str, str]]:
    pairs = []
    for number, line in numbered_lines(content, name):
        first, found, second = line.partition(separator)
        if not found:
            raise UserError(f"{name}, line {number}: expected two values with {separator!r} between them.")
        pairs.append((first.strip(), second.strip()))
    return pairs


def _tree(content: bytes, name: str) -> tuple[Node, dict[Node, Node]]:
    """The root, and each other node's earliest parent, with nodes in order of time."""
    text = as_text(content, name)
    edges = [(edge[:3], edge[3:]) for edge in _EDGE.findall(text)]
    root = next((child for parent, child in edges if parent[0] == "ROOT"), None)
    if root is None or len(edges) != sum(1 for line in text.splitlines() if line.strip()):
        raise UserError(f"{name} is not a tree: each line should be an edge, and one should start from ROOT.")
    minutes = {node: float(node[2]) for edge in edges for node in edge if node[0] != "ROOT"}
    parents: dict[Node, Node] = {}
    for parent, child in edges:
        if parent != child != root and (child not in parents or minutes[parent] < minutes[parents[child]]):
            parents[child] = parent
    ordered = {node: parents.get(node, root) for node in sorted(minutes, key=minutes.__getitem__) if node != root}
    _break_cycles(ordered, root)
    return root, ordered


def _break_cycles(parents: dict[Node, Node], root: Node) -> None:
    """Hang one node of each cycle from the root."""
    first_reached_from = {root: root}
    for start in parents:
        node = start
        while node not in first_reached_from:
            first_reached_from[node] = start
            node = parents[node]
        if node != root and first_reached_from[node] == start:
            parents[node] = root


def _reactions(source: str, root: Node, parents: dict[Node, Node], texts: Mapping[str, str]) -> list[tuple[Any, ...]]:
    """The first node with a new tweet id is a reply; any other is a repost."""
    ids = {node: f"{source}:{number}" for number, node in enumerate(parents, start=1)} | {root: source}
    start = tweet_time(source)
    # In a few trees the root is an earlier tweet that the labelled one continues.
    seen = {source, root[1]}
    rows = []
    for node, parent in parents.items():
        user, tweet, minutes = node
        kind, text = (REPOST, None) if tweet in seen else (REPLY, texts.get(tweet))
        seen.add(tweet)
        time = None if start is None else start + round(float(minutes) * 60_000)
        rows.append((ids[node], ids[parent], kind, text, user, time, tweet, None))
    return rows
