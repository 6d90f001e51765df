"""Choosing a queue from scored posts. They wait on disk, and only those near the top are read again."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import Floats, Ints, Mask, group_codes, offsets_of
from rumorray.data.corpus import Corpus
from rumorray.data.importing.cells import mask_of
from rumorray.data.importing.spill import Spill
from rumorray.data.importing.values import wording_of
from rumorray.data.languages import UNKNOWN, languages_of
from rumorray.data.schema import STRING, with_columns
from rumorray.detector.manifest import Manifest
from rumorray.detector.review import Review

NEAR_THE_TOP = 20_000  # posts, at the least, among which copies are sought
_POOL = 10  # times the queue's size: the uncertain posts from which varied ones are picked
_LEAST_DETECTED_SHARE = 0.02


@dataclass(frozen=True)
class Selection:
    posts: pa.Table  # in the order of the queue, with their `priority`
    copies: pa.Table  # the groups' other posts, in the order of `leader`, which is a row of `posts`
    seen: int  # posts that would have come before the last one, but were in an earlier queue


def select(
    pieces: Iterable[pa.Table], review: Review, manifest: Manifest, earlier: pa.Array, scratch: Path
) -> Selection | None:
    """None if no post passes the threshold. `earlier` holds the texts of earlier queues."""
    shelf, urgencies, values, detected = Spill(scratch), [], [], []
    for piece in filter(len, map(review.passing, pieces)):
        if review.per:
            detected.append(mask_of(piece[review.per_column].is_null()) & (review.per == "lang"))
            piece = with_columns(piece, lang=languages_of(Corpus(piece, ()))) if review.per == "lang" else piece
            values += pc.utf8_lower(pc.utf8_trim_whitespace(piece[review.per_column])).fill_null("").chunks
        urgencies.append(_doubt(piece, manifest) if review.order == "uncertain" else review.priority(piece))
        shelf.add(with_columns(piece, priority=review.priority(piece), key=shelf.rows + np.arange(len(piece))))
    if not shelf.rows:
        return None
    shares = _shares(pa.concat_arrays(values), np.concatenate(detected)) if values else np.zeros(shelf.rows, np.int8)
    return _Ranking(shelf, np.concatenate(urgencies), shares, review, earlier).selection()


@dataclass(frozen=True)
class _Ranking:
    """A post's key is its place on the shelf, and in the arrays."""

    shelf: Spill
    urgency: Floats
    shares: Ints  # among which the queue is divided evenly
    review: Review
    earlier: pa.Array

    def selection(self) -> Selection:
        review, order = self.review, _in_turns(self.urgency, self.shares)
        wanted = (review.top or len(order)) * (_POOL if review.order == "uncertain" else 1)
        size = max(NEAR_THE_TOP, 4 * wanted) if review.group_duplicates or len(self.earlier) else wanted
        while True:
            keys = np.sort(order[:size])
            posts = self._read(keys)
            groups, is_seen = self._groups(posts)
            by_group = np.lexsort((-self.urgency[keys], groups))
            leaders = np.sort(by_group[offsets_of(np.bincount(groups))[:-1]])
            leaders = leaders[~is_seen[leaders]]
            chosen = leaders[_in_turns(self.urgency[keys[leaders]], self.shares[keys[leaders]])[:wanted]]
            if size >= len(order) or (
                len(chosen) == wanted and self._is_even(keys[chosen], keys[leaders], order[size:])
            ):
                break
            size *= 4
        if review.order == "uncertain":
            chosen = chosen[_varied(wording_of(posts.take(chosen)), self.shares[keys[chosen]], wanted // _POOL)]
        chosen = chosen if review.is_ranked else np.sort(chosen)
        leader_of = np.full(groups.max() + 1, -1)
        leader_of[groups[chosen]] = np.arange(len(chosen))
        others = by_group[(leader_of[groups[by_group]] >= 0) & ~np.isin(by_group, chosen)]
        copies = with_columns(posts.take(others), leader=leader_of[groups[others]]).sort_by("leader")
        is_full = len(chosen) == review.top
        is_ahead = self.urgency[keys] >= (self.urgency[keys[chosen]].min() if is_full else -np.inf)
        return Selection(posts.take(chosen), copies, int((is_seen & is_ahead).sum()))

    def _read(self, keys: Ints) -> pa.Table:
        is_wanted = np.zeros(len(self.urgency), bool)
        is_wanted[keys] = True
        return pa.concat_tables(each.filter(is_wanted[each["key"].to_numpy()]) for each in self.shelf.read())

    def _groups(self, posts: pa.Table) -> tuple[Ints, Mask]:
        """Each post's group, and whether an earlier queue had it."""
        if not (self.review.group_duplicates or len(self.earlier)):
            return np.arange(len(posts)), np.zeros(len(posts), bool)
        from rumorray.data.same_claim import same_claim_groups  # its imports would slow every other start

        groups, before = np.split(same_claim_groups(pa.concat_arrays([wording_of(posts), self.earlier])), [len(posts)])
        return groups if self.review.group_duplicates else np.arange(len(posts)), np.isin(groups, before)

    def _is_even(self, chosen: Ints, candidates: Ints, unread: Ints) -> bool:
        """Whether each share that has unread posts had a candidate for every turn."""
        offered = np.bincount(self.shares[candidates], minlength=int(self.shares.max()) + 1)
        return bool(offered[self.shares[unread]].min() >= np.bincount(self.shares[chosen]).max())


def _in_turns(urgency: Floats, shares: Ints) -> Ints:
    """Each share's most urgent post, then each one's second, and so on. Ties keep their order."""
    order = np.argsort(-urgency, kind="stable")
    if not shares.any():
        return order
    turns, by_share = np.empty(len(order), np.int64), np.argsort(shares[order], kind="stable")
    turns[by_share] = np.arange(len(order)) - offsets_of(np.bincount(shares))[shares[order][by_share]]
    return order[np.argsort(turns, kind="stable")]


def _shares(values: pa.Array, is_detected: Mask) -> Ints:
    """A language that is detected in only a few posts is mostly a mistake, so those count with the commonest."""
    codes = group_codes(values.cast(STRING))
    counts = np.bincount(codes)
    is_doubtful = (counts[codes] < _LEAST_DETECTED_SHARE * len(codes)) | mask_of(pc.equal(values, UNKNOWN))
    return np.where(is_detected & is_doubtful, counts.argmax(), codes)


def _doubt(posts: pa.Table, manifest: Manifest) -> Floats:
    """Highest where the model is nearest to giving another label."""
    if manifest.threshold is not None:
        return np.asarray(-np.abs(posts[f"p_{manifest.positive}"].to_numpy() - manifest.threshold))
    ordered = np.sort([posts[name].to_numpy() for name in manifest.probability_columns], axis=0)
    return np.asarray(ordered[-2] - ordered[-1])


def _varied(texts: pa.Array, shares: Ints, count: int) -> Ints:
    """Maximal marginal relevance: each pick is early among the texts, and unlike the picks before it."""
    from rumorray.data.nearest import word_vectors

    vectors, likeness, picks = word_vectors(texts), np.zeros(len(texts)), list[int]()
    lateness, turns = np.arange(len(texts)) / max(len(texts), 1), np.zeros(len(texts))
    for _ in range(min(count, len(texts))):
        picks.append(pick := int(np.argmin(np.where(turns == turns.min(), lateness + likeness, np.inf))))
        likeness = np.maximum(likeness, vectors @ vectors[[pick]].toarray()[0])
        turns += shares == shares[pick]
        turns[pick] = np.inf
    return np.array(picks, np.int64)
