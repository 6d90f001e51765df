"""Tables and figures for a paper. They need only the booktabs and graphicx packages."""

import re
from collections.abc import Collection, Sequence

from rumorray.report.cells import LONGEST_LINE, Rows, column_kinds, headings, one_line, spans

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "†": r"\dag{}"}
)
_COLUMNS = {"figure": "r", "word": "l", "prose": "p{6cm}"}
_BEYOND_PDFLATEX = re.compile(r"[^ -~À-ÏÑ-Ýß-ïñ-ýÿ\u2013\u2014\u2018\u2019“”…]+")
_MINUS = re.compile(r"(?<!\d)-(?=\d)")
_ONE_COLUMN = 64  # characters: a wider table would have to shrink too far in a paper of two columns


def table_float(
    rows: Rows, caption: str, label: str, notes: Sequence[str], bold: Collection[tuple[int, int]], groups: Sequence[str]
) -> str:
    """With its caption above and its notes below. It shrinks if it is wider than the line."""
    titles = headings(rows)
    widths = [
        max(map(len, [*lines, *cells])) for lines, (_, *cells) in zip(titles, zip(*rows, strict=True), strict=True)
    ]
    kind = "table*" if sum(min(width, LONGEST_LINE) + 2 for width in widths) > _ONE_COLUMN else "table"
    lines = [
        rf"\begin{{{kind}}}",
        r"\centering\small\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{escaped(caption)}}}",
        rf"\label{{{label}}}\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        tabular(rows, bold, groups, titles).rstrip() + "}",
    ]
    if notes:
        lines += [r"\par\smallskip{\footnotesize\raggedright", *(escaped(note) + r"\par" for note in notes), "}"]
    return "\n".join([*lines, rf"\end{{{kind}}}", ""])


def figure_float(file: str, caption: str, label: str, notes: Sequence[str]) -> str:
    """The file is named without its folder, which a paper gives to `\\graphicspath`."""
    lines = [
        r"\begin{figure}",
        r"\centering",
        rf"\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{\includegraphics{{{file}}}}}",
        rf"\caption{{{escaped(' '.join([caption, *notes]))}}}",
        rf"\label{{{label}}}",
    ]
    return "\n".join([*lines, r"\end{figure}", ""])


def tabular(
    rows: Rows, bold: Collection[tuple[int, int]] = (), groups: Sequence[str] = (), titles: Rows | None = None
) -> str:
    """`titles` has the lines of each column's title."""
    kinds = column_kinds(rows)
    cells = [
        [
            _MINUS.sub("$-$", escaped(cell)) if kind == "figure" else escaped(cell)
            for cell, kind in zip(row, kinds, strict=True)
        ]
        for row in rows[1:]
    ]
    for place, column in bold:
        cells[place][column] = rf"\textbf{{{cells[place][column]}}}"
    header = [_stacked(lines, kind) for lines, kind in zip(titles or [[each] for each in rows[0]], kinds, strict=True)]
    alignment = "".join(_COLUMNS[kind] for kind in kinds)
    head = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", *_group_lines(groups), _line(header), r"\midrule"]
    return "\n".join([*head, *map(_line, cells), r"\bottomrule", r"\end{tabular}", ""])


def escaped(text: str) -> str:
    text = one_line(text).translate(_ESCAPES)
    # One emoji would stop pdflatex. It gets question marks, and the Unicode engines get the text.
    text = _BEYOND_PDFLATEX.sub(lambda run: rf"\ifdefined\Umathchar {run[0]}\else {'?' * len(run[0])}\fi{{}}", text)
    # After a rule or a line break, these would be read as its options.
    return "{}" + text if text.lstrip().startswith(("[", "*")) else text


def _line(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _stacked(lines: list[str], kind: str) -> str:
    if len(lines) == 1:
        return escaped(lines[0])
    side = "r" if kind == "figure" else "l"
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}" + r"\\".join(map(escaped, lines)) + r"\end{tabular}"


def _group_lines(groups: Sequence[str]) -> list[str]:
    cells, rules, first = [], "", 1
    for heading, width in spans(groups):
        cells.append(rf"\multicolumn{{{width}}}{{c}}{{{escaped(heading)}}}")
        rules += rf"\cmidrule(lr){{{first}-{first + width - 1}}}" * bool(heading)
        first += width
    return [_line(cells), rules] if cells else []
