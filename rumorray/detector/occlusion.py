"""Why a thread has its priority, for any model: it is scored again without each phrase and each reply."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from rumorray.data.arrays import Floats, ranges
from rumorray.data.corpus import Corpus
from rumorray.data.schema import REPLY, SOURCE, STRING, with_columns
from rumorray.detector.feed import PIECE_ROWS

MOST_REASONS = 3  # phrases, and replies
_PHRASE_WORDS, _MOST_PHRASES, _MOST_REPLIES = 3, 32, 32  # which are tried
_LEAST_DROP, _LEAST_SHARE_OF_BEST = 0.01, 0.2  # in log-odds
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_WORD = regex.compile(rf"(?=[{_UNSPACED}])\X|[^\s{_UNSPACED}]+")

Span = tuple[int, int]
# From pieces of whole threads to each one's priorities.
Scorer = Callable[[Iterable[pa.Table]], Iterable[Floats]]


class Removal(NamedTuple):
    thread: int
    span: Span = (0, 0)  # of the source's text
    reply: int = -1  # a row of the corpus


@dataclass(frozen=True)
class Reasons:
    """What raised a thread's priority, the strongest first."""

    phrases: list[Span]
    replies: list[int]


def reasons(threads: Corpus, score: Scorer) -> list[Reasons]:
    texts = threads.source_column("text").fill_null("").to_pylist()
    rows = np.flatnonzero(threads.is_kind(REPLY) & (threads.has("text") | threads.has("bag")))
    replies = np.split(rows, np.searchsorted(rows, threads.starts[1:]))
    tried = [
        [
            Removal(thread),
            *(Removal(thread, span) for span in phrases(text)),
            *(Removal(thread, reply=row) for row in replies[thread][:_MOST_REPLIES].tolist()),
        ]
        for thread, text in enumerate(texts)
    ]
    pieces = _without(threads, texts, [removal for each in tried for removal in each])
    # Near 1, a probability hardly moves whatever is removed.
    chances = np.concatenate(list(score(pieces)), dtype=np.float64).clip(1e-7, 1 - 1e-7)
    odds = np.split(np.log(chances / (1 - chances)), np.cumsum([len(each) for each in tried])[:-1])
    return [_strongest(removals, each[0] - each) for removals, each in zip(tried, odds, strict=True)]


def phrases(text: str) -> list[Span]:
    """Runs of a few words, which overlap by all but one word unless the text is long."""
    words = [word.span() for word in _WORD.finditer(text)]
    step = -(-len(words) // _MOST_PHRASES) or 1
    width = max(min(_PHRASE_WORDS, len(words) // 4), step)
    firsts = range(0, len(words) - width + step, step)
    return [(words[first][0], words[min(first + width, len(words)) - 1][1]) for first in firsts]


def cut(text: str, spans: Iterable[Span]) -> str:
    for start, end in sorted(spans, reverse=True):
        text = text[:start] + text[end:].removeprefix(" ")
    return text


def _strongest(removals: list[Removal], drops: Floats) -> Reasons:
    spans, replies = list[Span](), list[int]()
    is_reply = np.array([removal.reply >= 0 for removal in removals])
    best = np.where(is_reply, drops[is_reply].max(initial=0), drops[~is_reply].max())
    for place in np.argsort(-drops, kind="stable"):
        _, (start, end), reply = removals[place]
        if drops[place] < max(_LEAST_DROP, _LEAST_SHARE_OF_BEST * best[place]):
            continue
        if reply >= 0:
            replies.append(reply)
        elif all(end <= other_start or other_end <= start for other_start, other_end in spans):
            spans.append((start, end))
    return Reasons(spans[:MOST_REASONS], replies[:MOST_REASONS])


def _without(threads: Corpus, texts: list[str], removals: list[Removal]) -> Iterator[pa.Table]:
    """Pieces with a copy of a thread for each removal."""
    of_thread, of_reply = (np.array([removal[field] for removal in removals]) for field in (0, 2))
    pieces = np.cumsum(threads.sizes[of_thread]) // PIECE_ROWS
    for places in np.split(np.arange(len(removals)), np.flatnonzero(np.diff(pieces)) + 1):
        chosen = of_thread[places]
        copies, rows = threads.take(chosen), ranges(threads.starts[chosen], threads.sizes[chosen])
        # The copies of a post need ids of their own.
        numbers, colon = pa.array(copies.thread_of).cast(STRING), pa.scalar(":", STRING)
        ids = {name: pc.binary_join_element_wise(numbers, copies.column(name), colon) for name in ("id", "parent_id")}
        shortened = pa.array([cut(texts[removals[each].thread], [removals[each].span]) for each in places], STRING)
        has_text = copies.has("text")
        text = pc.replace_with_mask(
            copies.column("text"), copies.is_kind(SOURCE) & has_text, shortened.filter(has_text[copies.starts])
        )
        copies = replace(copies, posts=with_columns(copies.posts, text=text, **ids))
        yield copies.keep(rows != of_reply[places][copies.thread_of]).posts
