"""A queue as a workbook to fill in, which `data import --append` reads back. Every text is written as text."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter

from rumorray.data.importing.export import ExportNote
from rumorray.data.importing.layout import GUESS, QUEUE_COLUMN, REPLIES_SHEET, VERDICT
from rumorray.data.importing.rows import WRITTEN_ID
from rumorray.data.schema import FEATURE_PREFIX, STRING
from rumorray.detector.direction import is_right_to_left
from rumorray.detector.feed import Feed
from rumorray.detector.outputs import kept_names
from rumorray.detector.queue import Queue
from rumorray.errors import UserError

MOST_ROWS = 1_048_575  # of a sheet, below its header
_MOST_LINKS, _LONGEST_LINK = 65_530, 2_079  # Excel's limits
_LINE_POINTS, _LINES_OF_LISTS, _MOST_LINES = 15, 8, 27

_ALWAYS = ["rank", "text", VERDICT, "link", "time", "priority", "duplicates"]
_WHERE_FILLED = ["phrases", "replies", "similar", "same_story", GUESS, "lang", "publisher"]
_HIDDEN = ["event", "collection", "post_id", "bag"]  # for the dataset that the verdicts go into
_WIDTHS = {"rank": 7, "text": 70, "phrases": 28, "replies": 50, "similar": 70, "time": 18, "id": 21, "lang": 7}
_PROSE = {"text", "phrases", "replies", "similar"}


def write_workbook(file: Path, queue: Queue | None, feed: Feed) -> None:
    manifest, sheets = feed.manifest, _sheets(queue, feed)
    if (longest := max(map(len, sheets.values()))) > MOST_ROWS:
        raise UserError(f"A sheet holds {MOST_ROWS:,} rows, and this queue needs {longest:,}. Shorten it with --top.")
    with xlsxwriter.Workbook(str(file), {"tmpdir": str(feed.scratch)}) as book:
        front, *_ = [_Sheet(book, name, table).sheet for name, table in sheets.items()]
        labels = book.add_worksheet("labels")  # a list within the rule itself could hold no comma
        labels.hide()
        for row, label in enumerate(manifest.labels):
            labels.write_string(row, 0, label)
        rule = {"validate": "list", "source": f"=labels!$A$1:$A${len(manifest.labels)}"}
        hint = {"input_message": f"The model looks for: {manifest.positive}"[:255]} if manifest.positive else {}
        column = _ALWAYS.index(VERDICT)
        front.data_validation(1, column, max(len(sheets["queue"]), 1), column, rule | hint)


def _sheets(queue: Queue | None, feed: Feed) -> dict[str, pa.Table]:
    if not queue:
        return {"queue": pa.table({name: pa.nulls(0, STRING) for name in (*_ALWAYS, "id", QUEUE_COLUMN)})}
    count, manifest = len(queue.posts), feed.manifest
    note = ExportNote(
        labels=manifest.labels, positive=manifest.positive, metric=manifest.dataset.metric, features=manifest.features
    )
    features = [FEATURE_PREFIX + name for name in manifest.features]
    kept = kept_names(feed, [*_ALWAYS, *_WHERE_FILLED, *queue.posts.column_names, QUEUE_COLUMN])
    posts = queue.posts.drop_columns("id").rename_columns({WRITTEN_ID: "id", "label": GUESS} | kept)
    posts = posts.append_column(VERDICT, pa.nulls(count, STRING))
    if "duplicates" not in posts.column_names:
        posts = posts.append_column("duplicates", pa.nulls(count, pa.int64()))
    # In every row, since any may be deleted.
    posts = posts.append_column(QUEUE_COLUMN, pa.repeat(pa.scalar(note.model_dump_json(), STRING), count))
    shown = [*_ALWAYS, *_filled(posts, _WHERE_FILLED), *kept.values(), "id"]
    copies = queue.copies.select(["rank", "text", "link", "time", WRITTEN_ID]).rename_columns({WRITTEN_ID: "id"})
    details = _filled(queue.replies, ["time", "lang", "publisher", *_HIDDEN, *features])
    further = {"duplicates": copies, REPLIES_SHEET: queue.replies.select(["id", "parent_id", "kind", "text", *details])}
    front = posts.select([*shown, *_filled(posts, [*_HIDDEN, *features]), QUEUE_COLUMN])
    return {"queue": front} | {name: table for name, table in further.items() if len(table)}


def _filled(table: pa.Table, names: Sequence[str]) -> list[str]:
    def is_filled(column: pa.ChunkedArray) -> bool:
        return bool(pc.any(pc.not_equal(column.cast(STRING), "")).as_py())

    return [name for name in names if name in table.column_names and is_filled(table[name])]


class _Sheet:
    def __init__(self, book: Any, name: str, table: pa.Table) -> None:
        self.sheet = book.add_worksheet(name)
        top = {"valign": "top", "border": 1, "border_color": "#D9DDE2"}
        prose = top | {"text_wrap": True, "quote_prefix": True}  # with which a cell stays text when someone edits it
        styles = {
            "header": {"bold": True, "bg_color": "#E8EBEF", "num_format": "@"},
            "plain": top | {"num_format": "@"},
            "number": top | {"align": "center"},
            "priority": top | {"align": "center", "num_format": "0.000"},
            VERDICT: top | {"num_format": "@", "bg_color": "#FFF6D6"},
            "link": top | {"font_color": "#0065A0", "underline": 1},
            "left": prose | {"reading_order": 1},
            "right": prose | {"reading_order": 2, "align": "right"},
        }
        self._styles = {name: book.add_format(style) for name, style in styles.items()}
        for column, title in enumerate(table.column_names):
            is_hidden = title in (*_HIDDEN, QUEUE_COLUMN) or title.startswith(FEATURE_PREFIX)
            self.sheet.set_column(column, column, _WIDTHS.get(title, 13), None, {"hidden": is_hidden})
            self._text(0, column, title, "header")
        for row, post in enumerate(table.to_pylist(), start=1):
            for column, (title, value) in enumerate(post.items()):
                self._cell(row, column, title, value)
            self.sheet.set_row(row, _LINE_POINTS * _lines_in(post))
        self.sheet.freeze_panes(1, 0)
        self.sheet.autofilter(0, 0, len(table), table.num_columns - 1)

    def _cell(self, row: int, column: int, title: str, value: Any) -> None:
        if value in (None, ""):
            self.sheet.write_blank(row, column, None, self._styles[VERDICT if title == VERDICT else "plain"])
        elif isinstance(value, int | float):
            self.sheet.write_number(row, column, value, self._styles["priority" if title == "priority" else "number"])
        elif title == "time":
            self._text(row, column, f"{value:%Y-%m-%d %H:%M:%S}", "plain")
        elif title == "link" and row <= _MOST_LINKS and len(value) <= _LONGEST_LINK:
            self.sheet.write_url(row, column, value, self._styles["link"])
        elif title in _PROSE:
            self._text(row, column, value, "right" if is_right_to_left(value) else "left")
        else:
            self._text(row, column, value, "plain")

    def _text(self, row: int, column: int, text: str, style: str) -> None:
        is_like_markup = text.startswith("<r>") and text.endswith("</r>")  # which older xlsxwriters copy as XML
        self.sheet.write_string(row, column, text + " " * is_like_markup, self._styles[style])


def _lines_in(post: dict[str, Any]) -> int:
    """Enough for the post, and up to a point for the lists beside it."""
    lines = {
        name: sum(len(line) // _WIDTHS[name] + 1 for line in (post.get(name) or "").split("\n")) for name in _PROSE
    }
    return min(max(lines["text"] + 1, min(max(lines.values()), _LINES_OF_LISTS)), _MOST_LINES)
