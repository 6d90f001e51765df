"""PHEME (Kochkina, Liakata and Zubiaga 2018) and RumourEval: a folder of tweet objects a thread."""

import html
import json
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from rumorray.data.readers.archives import read_members
from rumorray.data.readers.tweets import tweet_time
from rumorray.data.schema import POSTS, REPLY, SOURCE
from rumorray.errors import UserError

_TWEET_FOLDERS = ("source-tweets", "source-tweet", "reactions", "replies")
_FOLDER_LABELS = {"rumours": "rumor", "non-rumours": "non-rumor"}  # the five-event release has no others

Row = dict[str, Any]


def read_pheme(path: Path) -> pa.Table:
    """The posts under `EVENT/rumours/ID/` and `EVENT/non-rumours/ID/`, or in RumourEval under `EVENT/ID/`."""
    threads: defaultdict[PurePosixPath, dict[str, Row]] = defaultdict(dict)
    annotations = {}
    for name, content in read_members(path, is_wanted):
        try:
            if name.name == "annotation.json":
                annotations[name.parent] = dict(json.loads(content))
            else:
                threads[name.parent.parent][name.stem] = _post(name.stem, json.loads(content))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise UserError(f"{name} in {path} is not a whole PHEME tweet or annotation.") from error
    if not (folders := sorted({*threads, *annotations})):
        raise UserError(f"{path} holds no PHEME threads (EVENT/rumours/ID/source-tweets/ID.json).")
    rows = [row for folder in folders for row in _rows(folder, threads[folder], annotations.get(folder))]
    return pa.Table.from_pylist(rows, schema=POSTS)


def is_wanted(name: PurePosixPath) -> bool:
    return name.name == "annotation.json" or (name.suffix == ".json" and name.parent.name in _TWEET_FOLDERS)


def _post(tweet_id: str, tweet: dict[str, Any]) -> Row:
    return {
        "post_id": tweet_id,
        "parent_id": str(tweet.get("in_reply_to_status_id")),
        "text": html.unescape(tweet["text"]),
        "publisher": str(tweet["user"]["id"]),
        "time": tweet_time(tweet_id),
        "lang": tweet.get("lang"),
    }


def _rows(folder: PurePosixPath, tweets: dict[str, Row], annotation: dict[str, Any] | None) -> list[Row]:
    """Parents come from the tweets themselves, since `structure.json` omits some reactions and invents others."""
    source = folder.name
    if source not in tweets:
        raise UserError(f"The PHEME thread {folder} lacks its source tweet.")
    label = _FOLDER_LABELS.get(folder.parent.name)
    event = (folder.parent.parent if label else folder.parent).name.removesuffix("-all-rnr-threads") or None
    if annotation is not None and label != "non-rumor":
        label = _veracity(annotation)
    about_thread = {"id": source, "parent_id": None, "kind": SOURCE, "label": label, "event": event}
    rows = [tweets[source] | about_thread]
    ids = {source: source}
    for tweet in sorted(tweets.keys() - {source}, key=lambda tweet: (len(tweet), tweet)):
        post = tweets[tweet]
        parent = ids.get(post["parent_id"], source)
        ids[tweet] = f"{source}:{len(ids)}"
        rows.append(post | {"id": ids[tweet], "parent_id": parent, "kind": REPLY})
    return rows


def _veracity(annotation: dict[str, Any]) -> str | None:
    if "misinformation" not in annotation:
        return None
    flags = str(annotation["misinformation"]), str(annotation.get("true", 0))
    return {("1", "0"): "false", ("0", "1"): "true", ("0", "0"): "unverified"}.get(flags)
