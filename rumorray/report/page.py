"""Writing a report: one page that needs nothing else, and beside it each figure and table in a paper's formats."""

import base64
import re
from collections.abc import Callable, Collection, Sequence
from itertools import chain, count, zip_longest
from pathlib import Path
from typing import Any

import jinja2

from rumorray.errors import UserError
from rumorray.output import Output, own_files
from rumorray.report import charts, latex
from rumorray.report.cells import column_kinds, headings, one_line, spans, text_rows
from rumorray.report.content import Chart, Section, Table
from rumorray.report.formats import markdown_text, render

_COMMAND, _PAGE, _FOLDERS = "report", "index.html", ("figures", "tables")
_LONGEST_NAME = 120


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
        own, view = _chart(exhibit, Path(path).name) if isinstance(exhibit, Chart) else _table(exhibit, Path(path).name)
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
    shown = [section for section in sections if section.blocks]
    templates.filters |= {"anchor": _Anchors()}
    page = templates.get_template("page.html").render(sections=shown, views=views, **heading)
    files[_PAGE] = page.encode()
    outputs = {Output(folder / path, _COMMAND, overwrite): content for path, content in files.items()}  # all or none
    for output, content in outputs.items():
        output.write(content)
    for earlier in (earlier for name in _FOLDERS for earlier in own_files(folder / name, _COMMAND)):
        if earlier.path.relative_to(folder).as_posix() not in files:
            earlier.remove()
    return folder / _PAGE


def _chart(chart: Chart, name: str) -> tuple[dict[str, bytes], dict[str, Any]]:
    images = charts.images(chart)
    text = latex.figure_float(f"{name}.pdf", chart.caption, f"fig:{name}", [*map(str, chart.warnings)])
    return images | {"tex": text.encode()}, {"image": base64.b64encode(images["png"]).decode()}


def _table(table: Table, name: str) -> tuple[dict[str, bytes], dict[str, Any]]:
    rows, notes = text_rows(table.shown), [*map(one_line, table.warnings)]
    titles = [f"{group} {title}".strip() for group, title in zip_longest(table.groups, rows[0], fillvalue="")]
    below = "".join(f"\n{markdown_text(each)}\n" for each in (one_line(table.caption), *notes))
    texts = {
        "tex": latex.table_float(rows, table.caption, f"tab:{name}", notes, table.bold, table.groups),
        "md": render(table.shown.set_axis(titles, axis=1), "markdown") + below,
        "csv": render(table.data, "csv"),
    }
    header = ["\n".join(lines) for lines in headings(rows)]
    view = {"groups": spans(table.groups), "header": header, "rows": rows[1:], "kinds": column_kinds(rows)}
    return {suffix: text.encode() for suffix, text in texts.items()}, view


def _paths(exhibits: Sequence[Table | Chart]) -> dict[Table | Chart, str]:
    """Without suffixes. Names that differ only in case or punctuation get numbers."""
    taken: dict[str, Table | Chart] = {}
    for exhibit in exhibits:
        folder = "figures" if isinstance(exhibit, Chart) else "tables"
        taken[_unused(f"{folder}/{_slug(exhibit.name)}", taken)] = exhibit
    return {exhibit: path for path, exhibit in taken.items()}


class _Anchors:
    """An id on the page for each name. Names that differ only in case or punctuation get numbers."""

    def __init__(self) -> None:
        self._ids: dict[str, str] = {}

    def __call__(self, name: str) -> str:
        if name not in self._ids:
            self._ids[name] = _unused(_slug(name), self._ids.values())
        return self._ids[name]


def _unused(name: str, taken: Collection[str]) -> str:
    return next(each for each in chain([name], (f"{name}-{number}" for number in count(2))) if each not in taken)


def _slug(name: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", name.lower()))[:_LONGEST_NAME]
