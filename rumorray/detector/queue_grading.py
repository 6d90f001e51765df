"""Scoring a queue, which holds only the top of a ranking, by how many of its posts were worth their place."""

import numpy as np
import pyarrow as pa

from rumorray.data.arrays import Ints, Mask
from rumorray.detector.scorecard import TOP, Row, scorecard
from rumorray.errors import UserError


def queue_scores(gold: pa.Table, places: Ints, relevant: Mask, asked: list[str]) -> list[Row]:
    """`places` numbers the queued ones among the gold posts from 0, and is -1 for the rest."""
    size = int(places.max()) + 1
    usual = [
        *[f"precision_at_{TOP}"] * (size > TOP),
        f"precision_at_{size}",
        *[f"recall_at_{size}"] * (size < len(gold)),
    ]
    for name in asked:
        if not name.startswith("precision_at_") or _top(name) > size:
            raise UserError(f"A queue of {size:,} labelled posts cannot give {name}. Score all of the predictions.")

    def measure(name: str, posts: Mask) -> tuple[float, float]:
        """The baseline is a queue drawn at random."""
        queued = posts & (places >= 0) & (places < _top(name))
        if name.startswith("recall"):
            return _share(queued, relevant & posts), _share(queued, posts)
        return _share(relevant, queued), _share(relevant, posts)

    return scorecard(list(dict.fromkeys(usual + asked)), measure, gold)


def _top(name: str) -> int:
    return int(name.rpartition("_")[2])


def _share(wanted: Mask, among: Mask) -> float:
    return float(wanted[among].mean()) if among.any() else np.nan
