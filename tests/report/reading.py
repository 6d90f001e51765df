"""Reading a written report."""

import html
import re

import pandas as pd


def table(out, name):
    [file] = out.glob(f"tables/{name}*.csv")
    return pd.read_csv(file)


def shown(out, name):
    """The cells of a Markdown table, with the header first."""
    [file] = out.glob(f"tables/{name}*.md")
    header, _, *rows = (line[2:-2].split(" | ") for line in file.read_text().splitlines() if line.startswith("| "))
    return [header, *rows]


def latex(out, name):
    [file] = out.glob(f"{name}*.tex")
    return file.read_text()


def words(page):
    return html.unescape(re.sub(r"<style>.*</style>|<[^>]*>", "", page.read_text(), flags=re.DOTALL))


def legend(axes):
    return [text.get_text() for text in axes.figure.legends[0].texts]
