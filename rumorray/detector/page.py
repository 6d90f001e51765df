"""A queue as one page to read. It has no script and loads nothing."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import jinja2
import regex

from rumorray.detector.direction import is_right_to_left
from rumorray.detector.feed import Feed
from rumorray.detector.outputs import kept_names
from rumorray.detector.queue import Queue
from rumorray.wording import counted


def write_page(file: Path, queue: Queue | None, feed: Feed) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("rumorray.detector"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters["direction"] = lambda text: "rtl" if is_right_to_left(text) else "ltr"
    templates.globals |= {"marked": _marked, "counted": counted}
    copies: defaultdict[int, defaultdict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))  # by rank and text
    for copy in queue.copies.to_pylist() if queue else ():
        copies[copy["rank"]][copy["text"] or ""].append(copy)
    page = templates.get_template("queue.html").stream(
        posts=queue.posts.to_pylist() if queue else [],
        copies=copies,
        kept=kept_names(feed, ()),
        source=Path(feed.name).name,
        scored=feed.tally.scored,
        manifest=feed.manifest,
    )
    page.dump(str(file), encoding="utf-8")


def _marked(text: str, phrases: str) -> list[str]:
    """The text in parts, of which every second one is a phrase."""
    patterns = (r"\s+".join(map(regex.escape, phrase.split())) for phrase in phrases.splitlines())
    # A phrase starts and ends where a word does, unless its script has no blanks.
    edge = r"[^\s\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
    apart = rf"(?:(?<!{edge})|(?!{edge}))"
    return regex.split(f"{apart}({'|'.join(patterns)}){apart}", text) if phrases else [text]
