"""A user's posts on their way through a model: read, gathered into threads, labelled and counted."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import positions_in
from rumorray.data.corpus import Corpus
from rumorray.data.importing.cells import Reject
from rumorray.data.importing.formats import Source
from rumorray.data.importing.layout import EMBEDDED, Layout
from rumorray.data.importing.rows import Rows
from rumorray.data.importing.spill import Spill
from rumorray.data.importing.threads import Threads
from rumorray.data.importing.values import wording_of
from rumorray.data.schema import FEATURE_PREFIX, STRING, only_posts, with_columns
from rumorray.detector.features import Coverage, zero_filled
from rumorray.detector.manifest import Manifest
from rumorray.detector.review import Review
from rumorray.errors import UserError
from rumorray.wording import some

log = logging.getLogger(__name__)

# From pieces of whole threads to what `SavedModel.label` gives for each, in their order.
Labeller = Callable[[Iterable[pa.Table]], Iterable[pa.Table]]

REJECTS = pa.schema({"row": pa.int64(), "reason": STRING, "content": STRING})
PIECE_ROWS = 16_384
LINK_COLUMNS = ("link", "url", "tweet_url", "permalink")
_MUCH = 0.25  # of the posts


@dataclass
class Tally:
    """What became of a feed."""

    rows: int = 0  # read, empty ones aside
    scored: int = 0  # source posts
    orphans: int = 0  # of those, replies whose parent is not in the feed
    unfamiliar: int = 0  # of those, posts unlike the training data
    rejected: int = 0
    written: int = 0  # rows
    grouped: int = 0  # posts that one of those rows stands for
    seen: int = 0  # posts that gave up their place, since an earlier queue had them


class Feed:
    """Reads all of the source into `scratch` at once, so that a fault in the file shows before any scoring."""

    def __init__(self, source: Source, layout: Layout, manifest: Manifest, review: Review, scratch: Path) -> None:
        links = LINK_COLUMNS if review.for_people else ()
        layout = replace(layout, keep=list(dict.fromkeys((*layout.keep, *review.kept))), keep_if_found=links)
        self.layout, self.manifest, self.review, self.scratch, self.tally = layout, manifest, review, scratch, Tally()
        self._rejects, self._scored, self._coverage = Spill(scratch), Spill(scratch), Coverage()
        self._hash = hashlib.sha256()
        self._rows = Rows(source, layout, self._reject)
        self.name, self.threads = self._rows.name, Threads(map(self._counted, self._rows), scratch, self._reject)
        self.tally.rows += self.tally.rejected
        self._report_columns()

    def labelled(self, labeller: Labeller, zero_fill: bool, least_pieces: int = 1) -> Iterator[pa.Table]:
        pieces = self.threads.pieces(PIECE_ROWS, least_pieces)
        pieces = map(zero_filled, pieces) if self._fills_features(zero_fill) else pieces
        for sources in labeller(map(self._shelved, pieces) if self.review.shows_threads else pieces):
            self.tally.scored += len(sources)
            self.tally.unfamiliar += pc.sum(sources["unfamiliar"]).as_py()
            self.tally.orphans += pc.sum(sources["orphan"]).as_py()
            yield sources
        if self.tally.rejected and not self.tally.scored:
            raise UserError(f"{self.name} has no row that can be scored: {self.first_reject()}.")
        self._report_posts()

    @property
    def digest(self) -> str:
        """Of the posts' texts, if the review remembers queues."""
        return self._hash.hexdigest()

    def threads_of(self, sources: pa.Table) -> Corpus:
        """As the model was given them, in that order, if the review shows threads."""
        pieces = (Corpus(piece, ()) for piece in self._scored.read())
        chosen = (each.where(positions_in(each.source_column("id"), sources["id"]) >= 0) for each in pieces)
        threads = Corpus(only_posts(pa.concat_tables(each.posts for each in chosen)), ())
        return threads.take(positions_in(sources["id"], threads.source_column("id")))

    def rejects(self) -> Iterator[pa.Table]:
        """By row. They can be read once, after the last labelled piece."""
        return (piece.sort_by("key").rename_columns(REJECTS.names) for piece in self._rejects.pieces(PIECE_ROWS))

    def first_reject(self) -> str:
        return "row {row} {reason}".format_map(next(self.rejects()).slice(0, 1).to_pylist()[0])

    def _fills_features(self, asked: bool) -> bool:
        """A model that stops when most posts lack its features would judge each piece, so the whole is judged here."""
        needed = [name for name in self.manifest.needed_columns if name.startswith(FEATURE_PREFIX)]
        if asked or not needed or not self.manifest.requires_features:
            return asked
        if lacking := [name.removeprefix(FEATURE_PREFIX) for name in needed if name not in self._coverage.usual]:
            raise UserError(
                f"{self.name}: most posts lack features that the model was trained with ({', '.join(lacking)}). "
                "Fetch them with `rumorray hydrate`, use a text-only model, or count them as 0 with --zero-fill."
            )
        return True

    def _counted(self, posts: pa.Table) -> pa.Table:
        self.tally.rows += len(posts) - pc.sum(posts[EMBEDDED], min_count=0).as_py()
        self._coverage.add(posts)
        if self.review.remembers:
            texts = pa.LargeListArray.from_arrays([0, len(posts)], pc.utf8_replace_slice(wording_of(posts), 0, 0, "\0"))
            self._hash.update(pc.binary_join(texts, pa.scalar("", STRING))[0].as_buffer())
        return posts

    def _shelved(self, piece: pa.Table) -> pa.Table:
        self._scored.add(with_columns(only_posts(piece), key=np.zeros(len(piece), np.int8)))
        return piece

    def _reject(self, rejects: list[Reject]) -> None:
        self.tally.rejected += len(rejects)
        self._rejects.add(
            pa.table([[each[at] for each in rejects] for at in range(3)], REJECTS).rename_columns({"row": "key"})
        )

    def _report_columns(self) -> None:
        if (per := self.review.per) not in (None, "lang", *self.review.kept, *self._rows.found):
            raise UserError(f"{self.name} has no column '{per}' for --per. Name it with --column {per}=NAME.")
        if rounded := self._rows.rounded:
            log.warning("%s: a spreadsheet has rounded the %s. Save id columns as text.", self.name, some(rounded))
        used = self.manifest.needed_columns
        if lacking := [name.removeprefix(FEATURE_PREFIX) for name in used if name not in self._rows.found]:
            log.warning("%s has no column for %s, which the model was trained with.", self.name, ", ".join(lacking))

    def _report_posts(self) -> None:
        tally = self.tally
        if tally.orphans:
            log.info("Replies scored as posts, since their parent is not in the input: %s.", f"{tally.orphans:,}")
        if tally.unfamiliar > _MUCH * tally.scored:
            log.warning(
                "%.0f%% of the posts are unlike the training data: few of their words occur in %s. "
                "If they are in another language or on other subjects, do not rely on their labels.",
                *(100 * tally.unfamiliar / tally.scored, self.manifest.dataset.name),
            )
