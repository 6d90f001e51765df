"""Wu and Hooi's PSA release (2022): event-separated splits and word vectors."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rumorray.data.arrays import Floats
from rumorray.data.readers.archives import numbered_lines
from rumorray.data.schema import posts_table
from rumorray.errors import UserError

_ARRAY_MAKERS = {
    ("numpy.core.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0],
    ("numpy._core.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0],
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
}


def read_splits(files: Mapping[str, Path]) -> pa.Table:
    """A row a thread from each part's file, whose lines read: publisher, id, text, label."""
    rows = []
    for part, path in files.items():
        for number, line in numbered_lines(path.read_bytes(), path):
            cells = [cell.strip() for cell in line.strip().split("\t")]
            if len(cells) != 4:
                raise UserError(f"{path}, line {number}: expected publisher, id, text and label, with tabs between.")
            rows.append((*cells, part))
    names = ("publisher", "id", "text", "label", "split")
    return posts_table({name: [row[place] for row in rows] for place, name in enumerate(names)}).select(names)


def read_vectors(vocabulary: Path, matrix: Path) -> tuple[list[str], Floats]:
    """Words and their vectors. Row 0 is padding, so the word that shares it has no vector."""
    rows = {word: row for word, row in _unpickle(vocabulary).items() if row > 0}
    return list(rows), _unpickle(matrix)[list(rows.values())].astype(np.float32)


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ARRAY_MAKERS:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only numpy arrays are allowed")
        return _ARRAY_MAKERS[module, name]


def _unpickle(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return _ArraysOnly(file).load()
    except (pickle.UnpicklingError, EOFError) as error:
        raise UserError(f"{path} was not read: {error}.") from error
