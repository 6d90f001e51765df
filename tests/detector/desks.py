"""Posts in which a few words make a claim, and a person's work on a queue."""

import numpy as np
import openpyxl
import pandas as pd
from python_calamine import CalamineWorkbook

CUES = ("poison", "hoaxed", "secretly")
QUICK = {"preset": "fast", "reads": "words,reply_words"}


def posts(count, seed=0, prefix="p"):
    """A third are claims, which alone have a cue. No two are near-duplicates."""
    rng = np.random.default_rng(seed)
    words = ["".join(letters) for letters in np.random.default_rng(0).choice(list("bcdfgklmprst"), (400, 6))]
    is_claim = rng.random(count) < 1 / 3
    texts = [list(rng.choice(words, 12)) for _ in range(count)]
    for text, claims in zip(texts, is_claim, strict=True):
        text[rng.integers(12)] = rng.choice(CUES) if claims else "weather"
    ids = [f"{prefix}{number}" for number in range(count)]
    columns = {"id": ids, "text": list(map(" ".join, texts)), "label": np.where(is_claim, "yes", "no")}
    return pd.DataFrame(columns | {"event": [f"{prefix}-event{number // 3}" for number in range(count)]})


def fill_in(file, verdicts):
    """By id."""
    book = openpyxl.load_workbook(file)
    header, *rows = book["queue"].rows
    places = {cell.value: place for place, cell in enumerate(header)}
    for row in rows:
        row[places["verdict"]].value = verdicts.get(row[places["id"]].value)
    book.save(file)


def sheet(file, name="queue"):
    header, *rows = CalamineWorkbook.from_path(file).get_sheet_by_name(name, load_merged_cells=False).to_python()
    return pd.DataFrame(rows, columns=header)
