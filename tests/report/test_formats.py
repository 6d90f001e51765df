import csv
import io
import json

import pandas as pd

from rumorray.report.formats import render

FRAME = pd.DataFrame({"model": ["=1+1", "a|b_<i>\\\n[red]\x1b%"], "score": [-0.5, None]})


def test_csv_text_is_no_formula_and_numbers_stay_numbers():
    assert list(csv.reader(io.StringIO(render(FRAME, "csv"))))[1] == ["'=1+1", "-0.5"]


def test_json_keeps_text_and_has_null_for_what_is_missing():
    assert json.loads(render(FRAME, "json"))[1] == {"model": FRAME["model"][1], "score": None}


def test_markdown_and_latex_escape_text():
    assert render(FRAME, "markdown").splitlines()[3] == r"| a\|b\_\<i\>\\ \[red\] % |  |"
    assert r"\textbackslash" in render(FRAME, "latex")
    assert r"\%" in render(FRAME, "latex")


def test_the_terminal_gets_no_markup_or_control_characters():
    assert render(FRAME, "table").splitlines()[3] == "a|b_<i>\\ [red] %"


def test_latex_prints_signs_as_themselves_and_sets_figures_flush_right():
    lines = render(pd.DataFrame({"name": ["[a] <b>|"], "score": ["1.0 ± 0.5"]}), "latex").splitlines()
    assert lines[0] == r"\begin{tabular}{lr}"
    assert lines[4] == r"{}[a] \textless{}b\textgreater{}\textbar{} & 1.0 $\pm$ 0.5 \\"
