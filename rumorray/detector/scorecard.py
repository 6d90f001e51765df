"""Scores as `train` and `score` show them: beside the majority baseline, and for each language apart."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rumorray.analysis.diagnostics import calibration_error
from rumorray.data.arrays import Floats, Ints, Mask
from rumorray.data.corpus import Corpus
from rumorray.data.languages import UNKNOWN, languages_of
from rumorray.evaluation import metrics

CALIBRATION, TOP = "calibration_error", 50
_LEAST_POSTS, _LEAST_SHARE, _SAMPLE = 20, 0.02, 1_000  # of a language that is scored apart; and to look for several

Row = dict[str, str | float]


@dataclass(frozen=True, eq=False)
class Answers:
    """A model's, beside the true classes."""

    targets: Ints
    predicted: Ints
    probabilities: Floats
    positive: int | None

    def measure(self, name: str, posts: Mask) -> tuple[float, float]:
        """The score on those posts, and that of always giving their commonest label."""
        targets, probabilities = self.targets[posts], self.probabilities[posts]
        if name == CALIBRATION:
            return calibration_error(targets, probabilities[None]), np.nan
        metric, commonest = metrics.find(name), np.full_like(targets, np.bincount(targets).argmax())
        score = metric(targets, self.predicted[posts], probabilities, self.positive)
        return score, metric(targets, commonest, np.zeros_like(probabilities), self.positive)


def ranking_metrics(posts: int) -> list[str]:
    return ["average_precision", *[f"precision_at_{TOP}"] * (posts > TOP)]


def scorecard(names: list[str], measure: Callable[[str, Mask], tuple[float, float]], sources: pa.Table) -> list[Row]:
    """A row for each metric, with `score`, `majority`, and for a language L `posts_L`, `score_L` and `majority_L`."""
    rows, languages = list[Row](), _languages(Corpus(sources, ()))
    for name in names:
        score, majority = measure(name, np.ones(len(sources), bool))
        rows.append({"metric": name, "score": score, "majority": majority})
        for language, posts in languages.items():
            own = zip(("posts", "score", "majority"), (int(posts.sum()), *measure(name, posts)), strict=True)
            rows[-1] |= {f"{title}_{language}": value for title, value in own}
    return rows


def _languages(posts: Corpus) -> dict[str, Mask]:
    """The main ones, if there are several. Detection is slow, so a sample tells that first."""
    if len(posts) < 2 * _LEAST_POSTS:
        return {}
    if len(posts) > 4 * _SAMPLE and not _languages(
        posts.take(np.random.default_rng(0).permutation(len(posts))[:_SAMPLE])
    ):
        return {}
    codes = languages_of(posts).to_numpy(zero_copy_only=False)
    counts = dict(zip(*np.unique(codes[codes != UNKNOWN], return_counts=True), strict=True))
    main = [code for code, count in counts.items() if count >= max(_LEAST_POSTS, _LEAST_SHARE * len(posts))]
    return {code: codes == code for code in main} if len(main) > 1 else {}
