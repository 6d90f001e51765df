"""Writing a report: one page that needs nothing else, and beside it each figure and table in a paper's formats."""

import base64
import re
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jinja2

from rumorray.errors import UserError
from rumorray.output import Output, own_files
from rumorray.report import charts
from rumorray.report.content import Chart, Section, Table
from rumorray.report.formats import column_kinds, latex_float, render, text_rows

_COMMAND, _PAGE, _FOLDERS = "report", "index.html", ("figures", "tables")
_LONGEST_NAME = 120
_HEADING_WIDTH = 13


def check_folder(folder: Path, overwrite: bool) -> None:
    """As far as can be told before the work, which decides the other files' names."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file. Give --out a folder.")
    Output(folder / _PAGE, _COMMAND, overwrite)


def exhibits_of(sections: Sequence[Section]) -> list[Table | Chart]:
    return [exhibit for section in sections for block in section.blocks for exhibit in (*block.exhibits, *block.more)]


def write_page(
    folder: Path, sections: Sequence[Section], advance: Callable[[int], None], overwrite: bool, **heading: Any
) -> Path:
    """Unedited files of an earlier report that this one lacks go, so that no old figure passes for a new one."""
    files, views = dict[str, bytes](), {}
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
    files[_PAGE] = page.encode()
    outputs = {Output(folder / path, _COMMAND, overwrite): content for path, content in files.items()}  # all or none
    for output, content in outputs.items():
        output.write(content)
    for earlier in (earlier for name in _FOLDERS for earlier in own_files(folder / name, _COMMAND)):
        if earlier.path.relative_to(folder).as_posix() not in files:
            earlier.remove()
    return folder / _PAGE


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
