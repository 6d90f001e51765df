"""Word vectors as word2vec and GloVe write them in text: a word and its numbers on each line."""

from pathlib import Path

import numpy as np

from rumorray.data.arrays import Floats
from rumorray.data.readers.archives import numbered_lines
from rumorray.errors import UserError


def read_word_vectors(path: Path) -> tuple[list[str], Floats]:
    words: list[str] = []
    vectors: list[Floats] = []
    size = 0
    for number, line in numbered_lines(path.read_bytes(), path):
        cells = [cell for cell in line.replace("\t", " ").split(" ") if cell]
        if not size and len(cells) == 2 and all(cell.isdecimal() for cell in cells):
            size = int(cells[1])  # word2vec's header
            continue
        size = size or len(cells) - 1
        try:
            vector = np.array(cells[-size:], dtype=np.float32)
        except ValueError:
            vector = np.full(1, np.nan, dtype=np.float32)
        if not 0 < size < len(cells) or not np.isfinite(vector).all():
            raise UserError(f"{path}, line {number}: expected a word and {size or 'its'} numbers, with blanks between.")
        # A few of GloVe's words hold blanks.
        words.append(" ".join(cells[:-size]))
        vectors.append(vector)
    if not words:
        raise UserError(f"{path} holds no word vectors.")
    return words, np.stack(vectors)
