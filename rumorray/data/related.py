"""Related label sets: other datasets' training threads, which a model learns beside its own, under their own labels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from rumorray.data.arrays import Mask
from rumorray.data.corpus import Corpus
from rumorray.data.splits import Fold, found_in


def with_related(fold: Fold, others: Sequence[Corpus], *, is_published: bool) -> Fold:
    """No related thread shares a text, a post or an event with the fold's dev and test parts.

    Under the published split, a text that any of the datasets holds out leaves all their training parts. Subtasks
    on the same posts then train on the same examples, and can share one network.
    """
    held_out = [fold.dev, *fold.tests.values()]
    kept_apart = [each.where(~_in_training_part(each)) for each in others if is_published]
    related = []
    for other in others:
        is_seen = _shares(other, held_out, "text", "post_id", "event") | _shares(other, kept_apart, "text")
        related.append(other.where(_in_training_part(other) & (other.targets >= 0) & ~is_seen))
    train = fold.train.where(~_shares(fold.train, kept_apart, "text"))
    return replace(fold, train=replace(train, related=tuple(related)))


def _in_training_part(corpus: Corpus) -> Mask:
    """Without a published split, every thread is."""
    parts: Mask = np.isin(corpus.source_column("split").fill_null("train").to_numpy(zero_copy_only=False), "train")
    return parts


def _shares(threads: Corpus, parts: Iterable[Corpus], *columns: str) -> Mask:
    return found_in(parts, {name: threads.source_column(name) for name in columns})
