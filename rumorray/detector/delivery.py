"""From a labelled feed to the rows and the file that the user asked for."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import get_args

import pyarrow as pa

from rumorray.choices import PredictFormat, ReadingFormat
from rumorray.data.writing import format_of, write_table
from rumorray.detector.feed import Feed, Labeller, Tally
from rumorray.detector.outputs import shown
from rumorray.detector.queue import Queue, make_queue
from rumorray.detector.seen import Seen
from rumorray.errors import UserError
from rumorray.wording import counted

_READING_SUFFIXES: dict[str, ReadingFormat] = {".xlsx": "xlsx", ".html": "html", ".htm": "html"}


def format_for(file: Path) -> PredictFormat:
    return _READING_SUFFIXES.get(file.suffix.lower()) or format_of(file, _READING_SUFFIXES)


def is_for_people(style: PredictFormat) -> bool:
    return style in get_args(ReadingFormat)


def check_has_posts(feed: Feed, file: Path) -> None:
    """An empty feed is mostly a download that failed."""
    if not (feed.tally.rows or feed.review.keeps_all) and file.exists() and file.stat().st_size:
        raise UserError(f"{feed.name} has no posts, so the queue in {file} is left as it is.")


def reviewed(
    feed: Feed, labelled: Iterable[pa.Table], labeller: Labeller, seen: Seen | None
) -> tuple[Iterable[pa.Table], Queue | None]:
    """The rows to show, and their queue unless they stream or there are none."""
    if feed.review.streams:
        return _passing(feed, labelled), None
    queue = make_queue(feed, labelled, labeller, seen)
    return [queue.posts] if queue else [], queue


def _passing(feed: Feed, labelled: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for piece in map(feed.review.passing, labelled):
        feed.tally.written += len(piece)
        yield piece


def write(file: Path, style: PredictFormat, feed: Feed, rows: Iterable[pa.Table], queue: Queue | None) -> None:
    if style == "xlsx":
        from rumorray.detector.workbook import write_workbook  # these imports would slow every other start

        write_workbook(file, queue, feed)
    elif style == "html":
        from rumorray.detector.page import write_page

        write_page(file, queue, feed)
    elif style != "checkthat":
        write_table(file, *shown(feed, rows), style, exact=False)


def closing_line(tally: Tally, file: Path) -> str:
    remarks = [f"Scored {counted(tally.scored, 'post')} from {counted(tally.rows, 'row')}"]
    remarks += [f"grouped {counted(tally.grouped, 'duplicate')}"] * bool(tally.grouped)
    remarks += [f"passed over {tally.seen:,} that earlier queues had"] * bool(tally.seen)
    return f"{', '.join(remarks)}, and wrote {counted(tally.written, 'row')} to {file}."
