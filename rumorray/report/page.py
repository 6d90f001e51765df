"""Writing a report: one page that needs nothing else, and beside it each figure and table in a paper's formats."""

import base64
import re
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jinja2

from rumorray.errors import UserError
from rumorray.report import charts
from rumorray.report.content import Chart, Section, Table
from rumorray.report.formats import column_kinds, latex_float, render, text_rows
from rumorray.storage import replacing

_SIGNATURE = b'<meta name="generator" content="rumorray">'
_OWN_FILE = re.compile(rb'href="((?:figures|tables)/[a-z0-9-]+\.[a-z]+)"')
_LONGEST_NAME = 120
_HEADING_WIDTH = 13


def earlier_files(folder: Path) -> set[str]:
    """Those of the report that is in the folder. Any other page there is the user's, and is never replaced."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give --out a folder.")
    page = folder / "index.html"
    content = page.read_bytes() if page.exists() else _SIGNATURE
    if _SIGNATURE not in content:
        raise UserError(f"{page} is not a rumorray report. Move it, or give --out another folder.")
    return {path.decode() for path in _OWN_FILE.findall(content)}


def exhibits_of(sections: Sequence[Section]) -> list[Table | Chart]:
    return [exhibit for section in sections for block in section.blocks for exhibit in (*block.exhibits, *block.more)]


def write_page(folder: Path, sections: Sequence[Section], advance: Callable[[int], None], **heading: Any) -> Path:
    """Files of an earlier report that this one lacks are removed, so that no old figure passes for a new one."""
    outdated, files, views = earlier_files(folder), dict[str, bytes](), {}
    for exhibit, path in _paths(exhibits_of(sections)).items():
        own, view = _chart(exhibit) if isinstance(exhibit, Chart) else _table(exhibit, path)
        files |= {f"{path}.{suffix}": content for suffix, content in own.items()}
        views[exhibit] = view | {"path": path, "suffixes": list(own)}
        advance(1)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("rumorray.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["slug"] = _slug
    shown = [section for section in sections if section.blocks]
    page = templates.get_template("page.html").render(sections=shown, views=views, **heading)
    for path, content in (files | {"index.html": page.encode()}).items():
        with replacing(folder / path) as draft:
            draft.write_bytes(content)
    for path in outdated - files.keys():
        (folder / path).unlink(missing_ok=True)
    return folder / "index.html"


def _chart(chart: Chart) -> tuple[dict[str, bytes], dict[str, Any]]:
    images = charts.images(chart)
    return images, {"image": base64.b64encode(images["png"]).decode()}


def _table(table: Table, path: str) -> tuple[dict[str, bytes], dict[str, Any]]:
    rows = text_rows(table.shown)
    texts = {
        "tex": latex_float(rows, table.caption, f"tab:{Path(path).name}", table.bold),
        "md": render(table.shown, "markdown"),
        "csv": render(table.data, "csv"),
    }
    # A long heading would widen a narrow column of figures.
    header = [textwrap.fill(title, _HEADING_WIDTH, break_long_words=False, break_on_hyphens=False) for title in rows[0]]
    view = {"header": header, "rows": rows[1:], "kinds": column_kinds(rows)}
    return {suffix: text.encode() for suffix, text in texts.items()}, view


def _paths(exhibits: Sequence[Table | Chart]) -> dict[Table | Chart, str]:
    """Without suffixes. Names that differ only in case or punctuation get numbers."""
    taken: dict[str, Table | Chart] = {}
    for exhibit in exhibits:
        path = plain = f"{'figures' if isinstance(exhibit, Chart) else 'tables'}/{_slug(exhibit.name)}"
        number = 1
        while path in taken:
            number += 1
            path = f"{plain}-{number}"
        taken[path] = exhibit
    return {exhibit: path for path, exhibit in taken.items()}


def _slug(name: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", name.lower()))[:_LONGEST_NAME]
