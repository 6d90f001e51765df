"""A user's posts on their way through a model: read, gathered into threads, labelled and counted."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.importing.stream import Batch, Layout, Source, read_batches, source_name
from rumorray.data.schema import FEATURE_PREFIX, STRING, with_columns
from rumorray.detector.features import Coverage, zero_filled
from rumorray.detector.manifest import Manifest
from rumorray.detector.piles import KeyedPile
from rumorray.detector.threads import PIECE_ROWS, Threads
from rumorray.errors import UserError

log = logging.getLogger(__name__)

# From pieces of whole threads to what `SavedModel.label` gives for each, in their order.
Labeller = Callable[[Iterable[pa.Table]], Iterable[pa.Table]]

REJECTS = pa.schema({"row": pa.int64(), "reason": STRING, "content": STRING})
WRITTEN_ID = "written_id"  # as the feed has it, which `id` is unless it was rounded
KEPT_PREFIX = "kept."
_MUCH = 0.25  # of the posts


@dataclass
class Tally:
    """What became of a feed."""

    rows: int = 0  # read, empty ones aside
    scored: int = 0  # source posts
    orphans: int = 0  # of those, replies whose parent is not in the feed
    unfamiliar: int = 0  # of those, posts unlike the training data
    rejected: int = 0


class Feed:
    """Reads all of the source into `scratch` at once, so that a fault in the file shows before any scoring."""

    def __init__(self, source: Source, layout: Layout, manifest: Manifest, scratch: Path) -> None:
        self.name, self.layout, self.manifest = source_name(source), layout, manifest
        self.tally = Tally()
        self._rejects = KeyedPile(scratch)
        self._found: set[str] = set()
        self._coverage = Coverage()
        self._rounded: list[tuple[int, str, str]] = []
        self.threads = Threads(map(self._posts, read_batches(source, layout)), scratch, self._reject_posts)
        self._report_columns()

    def labelled(self, labeller: Labeller, zero_fill: bool, least_pieces: int = 1) -> Iterator[pa.Table]:
        pieces = self.threads.pieces(least_pieces)
        for sources in labeller(map(zero_filled, pieces) if self._fills_features(zero_fill) else pieces):
            self.tally.scored += len(sources)
            self.tally.unfamiliar += pc.sum(sources["unfamiliar"]).as_py()
            yield sources
        self.tally.orphans = self.threads.orphans
        if self.tally.rejected and not self.tally.scored:
            raise UserError(f"{self.name} has no row that can be scored: {self.first_reject()}.")
        self._report_posts()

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

    def _posts(self, batch: Batch) -> pa.Table:
        self.tally.rows += len(batch.posts) + len(batch.rejects)
        self._found |= batch.found
        self._coverage.add(batch.posts)
        self._rounded = self._rounded or batch.rounded
        if batch.rejects:
            self._reject(*zip(*batch.rejects, strict=True))
        ids = batch.posts["id"]
        # Posts that a spreadsheet has given one rounded id are still several posts.
        rounded = np.isin(batch.rows, [row for row, column, _ in batch.rounded if column == "id"])
        numbered = pc.binary_join_element_wise(ids, pa.array(batch.rows).cast(STRING), pa.scalar("#", STRING))
        posts = with_columns(batch.posts, id=pc.if_else(rounded, numbered, ids))
        passing = {KEPT_PREFIX + name: batch.kept[name] for name in batch.kept.column_names}
        for name, column in {"row": pa.array(batch.rows), WRITTEN_ID: ids, **passing}.items():
            posts = posts.append_column(name, column)
        return posts

    def _reject_posts(self, posts: pa.Table, reason: str) -> None:
        contents = pc.binary_join_element_wise(posts[WRITTEN_ID], posts["text"].fill_null(""), pa.scalar(",", STRING))
        self._reject(posts["row"].to_pylist(), [reason] * len(posts), contents.to_pylist())

    def _reject(self, rows: Sequence[int], reasons: Sequence[str], contents: Sequence[str]) -> None:
        self.tally.rejected += len(rows)
        self._rejects.add(pa.table([rows, reasons, contents], REJECTS).rename_columns({"row": "key"}))

    def _report_columns(self) -> None:
        if self._rounded:
            log.warning(
                "%s, row %d: a spreadsheet has rounded the %s %s, and perhaps more. Save id columns as text.",
                *(self.name, *self._rounded[0]),
            )
        used = self.manifest.needed_columns
        if lacking := [name.removeprefix(FEATURE_PREFIX) for name in used if name not in self._found]:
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
