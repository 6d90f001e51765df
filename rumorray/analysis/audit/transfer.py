"""The audit of a transfer: its training and test threads are examined as one dataset with a published split."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from rumorray.analysis.audit.examination import examine
from rumorray.analysis.audit.result import Audit, Finding
from rumorray.analysis.audit.wording import finding, first_few, quoted
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import describe
from rumorray.data.schema import SOURCE, with_columns
from rumorray.data.splits import Fold
from rumorray.data.stories import alike
from rumorray.experiment.folds import DataChoice
from rumorray.wording import counted


def examine_transfer(fold: Fold, data: DataChoice) -> Audit:
    corpus, name = _as_published(fold), f"{data.train.name} to {data.test.name}"
    info = describe(corpus, name, positive=data.test.positive, metric=data.test.metric)
    found = examine(corpus, info, "published", data.split_seed, {})
    findings = sorted([*found.findings, *_story_findings(fold)], key=lambda each: -each.weight)
    note = f"Shared ids and {data.transfer_removes} were taken out of training first (`transfer_removes`)."
    changes = {"digest": data.test.digest, "split": data.split, "findings": tuple(findings)}
    return found.model_copy(update=changes | {"notes": (note, *found.notes)})


def _as_published(fold: Fold) -> Corpus:
    parts = {"train": fold.train, "dev": fold.dev, **fold.tests}
    shared = [
        field.name for field in fold.train.posts.schema if all(field in each.posts.schema for each in parts.values())
    ]
    tables = [
        with_columns(
            part.posts.select(shared), split=pa.array(np.full(len(part.posts), name), mask=~part.is_kind(SOURCE))
        )
        for name, part in parts.items()
    ]
    return replace(fold.train, posts=pa.concat_tables(tables).combine_chunks())


def _story_findings(fold: Fold) -> Iterator[Finding]:
    part, test = next(iter(fold.tests.items()))
    in_train, in_test = alike(fold.train, test)
    if in_test.any():
        train, told = fold.train.where(in_train), test.where(in_test)
        names = [first_few(map(quoted, _commonest_events(each)), ", ") or "no event" for each in (told, train)]
        yield finding(
            "shared_stories",
            len(told) / len(test),
            f"Some {part} stories are in train under other event names",
            f"{len(told):,} of {len(test):,} {part} threads (most in {names[0]}) tell the same story as "
            f"{counted(len(train), 'training thread')} (most in {names[1]}).",
            "A model can recall these stories' labels. Leave `transfer_removes: events` out of the job, unless it is "
            "to repeat a paper.",
        )


def _commonest_events(corpus: Corpus) -> list[str]:
    return list(corpus.source_column("event").to_pandas().value_counts().index)
