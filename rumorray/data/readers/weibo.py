"""The Weibo rumors of Song, Tu, Yang, Liu and Sun (2018): a file for each source post, and one for its reposts."""

import json
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.readers.archives import read_members
from rumorray.data.schema import REPLY, REPOST, SOURCE, STRING, posts_table
from rumorray.errors import UserError

_SOURCES = "original-microblog"
_FOLDER_LABELS = {"rumor-repost": "rumor", "non-rumor-repost": "non-rumor"}
# What Weibo's clients write for a user who adds nothing. Whether the crawl kept it depends on the crawl's date.
_NO_COMMENT = {"", "转发微博", "轉發微博", "Repost"}
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError)


def read_weibo(path: Path) -> pa.Table:
    """A repost with a comment is a reply. Profiles and final counts are left out: only rumors lack them."""
    sources, reactions, labels = {}, {}, {}
    for name, content in read_members(path, is_wanted):
        try:
            _, source, user = name.stem.split("_")
            if name.parent.name == _SOURCES:
                sources[source] = _source(source, user, json.loads(content))
            else:
                reactions[source] = _reactions(source, json.loads(content))
                labels[source] = _FOLDER_LABELS[name.parent.name]
        except _MALFORMED as error:
            raise UserError(f"{name} in {path} is not a whole Weibo post or list of reposts.") from error
    if not sources or sources.keys() != labels.keys():
        raise UserError(f"{path} should hold each thread in {_SOURCES}/, and in one of {' and '.join(_FOLDER_LABELS)}.")
    ids = sorted(sources)
    rows = [sources[source] | {"label": labels[source]} for source in ids]
    first = posts_table({name: [row[name] for row in rows] for name in rows[0]})
    return pa.concat_tables([first, *(reactions[source] for source in ids)]).combine_chunks()


def is_wanted(name: PurePosixPath) -> bool:
    return name.suffix == ".json" and name.parent.name in (_SOURCES, *_FOLDER_LABELS)


def _source(source: str, user: str, post: dict[str, Any]) -> dict[str, Any]:
    time = post["time"]
    seconds = datetime.strptime(time, "%a %b %d %H:%M:%S %z %Y").timestamp() if isinstance(time, str) else time
    about = {"text": post["text"].strip(), "publisher": user, "time": round(seconds * 1000)}
    return {"id": source, "kind": SOURCE, "post_id": source} | about


def _reactions(source: str, listed: list[dict[str, str]]) -> pa.Table:
    """A post that is listed twice is read once. A date without a year is no date."""
    posts = list({post["mid"]: post for post in reversed(listed)}.values())[::-1]
    ids = {post["mid"]: f"{source}:{number}" for number, post in enumerate(posts, start=1)}
    texts = [None if post["text"].strip(" 。") in _NO_COMMENT else post["text"].strip() for post in posts]
    dates = pa.array([f"{post['date']}+0800" for post in posts], STRING)
    return posts_table(
        {
            "id": list(ids.values()),
            "parent_id": [ids.get(post["parent"], source) for post in posts],
            "kind": [REPLY if text else REPOST for text in texts],
            "text": texts,
            "publisher": [post["uid"] or None for post in posts],
            "time": pc.strptime(dates, "%Y-%m-%d %H:%M:%S%z", "ms", error_is_null=True),
            "post_id": list(ids),
        }
    )
