"""A review queue: the posts most worth a person's time, each claim once, and why they are there."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import offsets_of
from rumorray.data.corpus import Corpus
from rumorray.data.importing.rows import KEPT_PREFIX, WRITTEN_ID
from rumorray.data.importing.values import trimmed, wording_of
from rumorray.data.schema import SOURCE, STRING, with_columns
from rumorray.detector.feed import LINK_COLUMNS, Feed, Labeller
from rumorray.detector.seen import Seen
from rumorray.detector.selection import select

_WEB_ADDRESS = r"(?i)^https?://[^\s<>\"\pC]+$"
_TWEET = "https://x.com/i/status/"
_REMEMBERED_COPIES = 20


@dataclass(frozen=True)
class Queue:
    """Where a cell of `posts` holds several texts, each is a line."""

    posts: pa.Table  # scored sources in their order, with `rank`, `priority`, `link` and what the review adds
    copies: pa.Table  # the groups' other posts, with the `rank` of their group
    replies: pa.Table  # the other posts of the queued threads, for a review that shows or explains them

    @property
    def texts(self) -> pa.Array:
        """To remember. A few of a group's other posts stand for all, of which there may be thousands."""
        ranks = self.copies["rank"].to_numpy()
        is_early = np.arange(len(ranks)) - np.searchsorted(ranks, ranks) < _REMEMBERED_COPIES
        return pa.concat_arrays([wording_of(self.posts), wording_of(self.copies).filter(is_early)])


def make_queue(feed: Feed, labelled: Iterable[pa.Table], labeller: Labeller, seen: Seen | None) -> Queue | None:
    """None if it would be empty."""
    review, earlier = feed.review, seen.before(feed.digest) if seen else pa.array([], STRING)
    if not (found := select(labelled, review, feed.manifest, earlier, feed.scratch)):
        return None
    feed.tally.written, feed.tally.grouped, feed.tally.seen = len(found.posts), len(found.copies), found.seen
    if not len(found.posts):
        return None
    posts = with_columns(found.posts, rank=np.arange(len(found.posts)) + 1, link=_links(found.posts))
    copies = with_columns(found.copies, rank=pc.add(found.copies["leader"], 1), link=_links(found.copies))
    threads = feed.threads_of(posts) if review.shows_threads else Corpus(posts[:0], ())
    if review.group_duplicates:
        posts = _with_groups(posts, copies)
    if review.explain:
        posts = _with_reasons(posts, threads, labeller, feed)
    if review.story_encoder:
        from rumorray.detector.stories import same_stories  # importing torch takes seconds

        stories = same_stories(wording_of(posts), review.story_encoder)
        ranks = [" ".join(str(place + 1) for place in places) for places in stories]
        posts = with_columns(posts, same_story=pa.array(ranks, STRING))
    return Queue(posts, copies, threads.posts.filter(pc.field("kind") != SOURCE))


def _links(posts: pa.Table) -> pa.Array:
    """The feed's own if it leads to a web page, and else a tweet's."""
    tweets = pc.utf8_replace_slice(posts["post_id"], 0, 0, _TWEET)
    given = [
        trimmed(posts[KEPT_PREFIX + name].combine_chunks())
        for name in LINK_COLUMNS
        if KEPT_PREFIX + name in posts.column_names
    ]
    links = [pc.if_else(pc.match_substring_regex(each, _WEB_ADDRESS), each, None) for each in given]
    return pc.coalesce(*links, pc.if_else(pc.ascii_is_decimal(posts["post_id"]), tweets, None))


def _with_groups(posts: pa.Table, copies: pa.Table) -> pa.Table:
    counts = np.bincount(copies["leader"].to_numpy(), minlength=len(posts))
    ids, texts = (
        pa.LargeListArray.from_arrays(offsets_of(counts), column)
        for column in (copies[WRITTEN_ID].combine_chunks(), wording_of(copies))
    )
    return with_columns(
        posts,
        duplicates=counts,
        duplicate_ids=pc.binary_join(ids, pa.scalar(" ", STRING)),
        duplicate_texts=_lines(texts.to_pylist()),
    )


def _with_reasons(posts: pa.Table, threads: Corpus, labeller: Labeller, feed: Feed) -> pa.Table:
    from rumorray.detector.occlusion import reasons  # their imports would slow every other start
    from rumorray.detector.precedents import precedents

    found = reasons(threads, lambda pieces: map(feed.review.priority, labeller(pieces)))
    texts, all_texts = posts["text"].to_pylist(), wording_of(threads.posts)
    return with_columns(
        posts,
        phrases=_lines(
            [text[start:end] for start, end in each.phrases] for text, each in zip(texts, found, strict=True)
        ),
        replies=_lines([all_texts[row].as_py() for row in each.replies] for each in found),
        similar=_lines(precedents(wording_of(posts), feed.manifest)),
    )


def _lines(lists: Iterable[list[str]]) -> pa.Array:
    """Each distinct text on a line."""
    return pa.array(["\n".join(dict.fromkeys(" ".join(text.split()) for text in texts)) for texts in lists], STRING)
