"""The tests that every model passes. To run them on your own, with pytest:

class TestMine(ModelContract):
    model = "my_package.models:MyModel"
    settings = {"epochs": 3}
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar
from unittest import SkipTest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rumorray.data.arrays import Floats
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import describe
from rumorray.data.demo import build_demo
from rumorray.data.history import History
from rumorray.data.schema import SOURCE, STRING, with_columns
from rumorray.data.splits import Fold, split
from rumorray.evaluation.fitting import Fitting
from rumorray.evaluation.predictions import checked_probabilities
from rumorray.models.contract import Model, Task
from rumorray.models.registry import find_spec, model_class
from rumorray.storage import home
from rumorray.training.context import Context

_YEAR = 365 * 86_400_000


class ModelContract:
    model: ClassVar[str]
    settings: ClassVar[Mapping[str, Any]] = MappingProxyType({})  # small enough to train in a moment
    least_accuracy: ClassVar[float] = 0.5  # on a mixed split of the corpus; chance on the demo is 0.25
    tolerance: ClassVar[float] = 1e-4  # on probabilities that rounding alone may separate
    most_transfers: ClassVar[tuple[int, int] | None] = None  # uploads to a GPU and downloads, in a training step

    @classmethod
    def corpus(cls) -> Corpus:
        demo = build_demo()
        return demo.where(demo.events < 24)

    def test_learns_an_easy_task(self) -> None:
        predicted = _predict(self._usual(), self._test()).argmax(axis=1)
        assert (predicted == self._test().targets).mean() >= self.least_accuracy

    def test_a_seed_gives_one_result_whatever_ran_before(self) -> None:
        first = _predict(self._usual(), self._test())
        self._fit(seed=1)
        np.testing.assert_array_equal(_predict(self._fit(), self._test()), first)

    def test_under_prior_a_prediction_ignores_the_other_scored_threads(self) -> None:
        together = _predict(self._usual(), self._test())
        for threads in (np.arange(len(together))[::-2], np.array([0]), np.array([1])):
            self._assert_close(_predict(self._usual(), self._test().take(threads)), together[threads])

    def test_ids_are_not_features(self) -> None:
        test = self._test()
        renamed = {name: pc.utf8_reverse(test.column(name)) for name in ("id", "parent_id", "post_id")}
        self._assert_close(_predict(self._usual(), _changed(test, **renamed)), _predict(self._usual(), test))

    def test_the_date_is_not_a_feature(self) -> None:
        # New publishers have no earlier posts, which time would rightly select.
        test = _changed(self._test(), publisher=pc.utf8_reverse(self._test().column("publisher")))
        shifts = np.random.default_rng(0).integers(-_YEAR, _YEAR, len(test))[test.thread_of]
        moved = _changed(test, time=pc.add(test.column("time").cast(pa.int64()), shifts))
        self._assert_close(_predict(self._usual(), moved), _predict(self._usual(), test))

    def test_scores_threads_that_lack_nearly_everything(self) -> None:
        sources = _sources(self._test().take(np.arange(3)))
        missing = pa.nulls(3, STRING)
        texts = pa.array(["", "zzzunseen", None], STRING)
        bare = _changed(sources, text=texts, publisher=missing, event=missing, time=pa.nulls(3))
        assert len(_predict(self._usual(), bare)) == 3
        assert len(_predict(self._usual(), bare.take(np.arange(0)))) == 0

    def test_ignores_deadlines_if_it_says_so(self) -> None:
        early = _predict(self._usual(), _sources(self._test()))
        if "deadline" in find_spec(self.model).ignores:
            self._assert_close(early, _predict(self._usual(), self._test()))

    def test_trains_under_batch_history_and_ignores_it_if_it_says_so(self) -> None:
        batch = _predict(self._fit(history="batch"), self._test())
        if "history" in find_spec(self.model).ignores:
            self._assert_close(batch, _predict(self._usual(), self._test()))

    def test_ignores_dev_if_it_says_so(self) -> None:
        if "dev" in find_spec(self.model).ignores:
            without = self._fit(dev=self._fold().dev.take(np.arange(0)))
            self._assert_close(_predict(without, self._test()), _predict(self._usual(), self._test()))

    def test_saves_without_pickle_and_loads_the_same(self, tmp_path: Path) -> None:
        trained = self._usual()
        trained.save(tmp_path)
        files = [file for file in tmp_path.rglob("*") if file.is_file()]
        assert {file.suffix for file in files} <= {".json", ".safetensors", ".txt", ".model", ".jinja"}
        loaded = type(trained)(trained.settings, trained.task)
        loaded.load(tmp_path)
        self._assert_close(_predict(loaded, self._test()), _predict(trained, self._test()))

    def test_stays_on_its_device(self, tmp_path: Path) -> None:
        usual = self._usual()
        if not find_spec(self.model).resources.gpus and not hasattr(usual, "network"):
            raise SkipTest("The model takes no GPU.")
        from rumorray.training.stand_in import DEVICE, stand_in  # imports torch, which a model may do without

        usual.save(tmp_path)
        loaded = type(usual)(usual.settings, usual.task)
        with stand_in() as device:
            trained_there = _predict(self._fit(device=DEVICE), self._test())
            loaded.load(tmp_path, DEVICE)
            scored_there = _predict(loaded, self._test())
        self._assert_close(scored_there, _predict(usual, self._test()))
        assert (trained_there.argmax(axis=1) == self._test().targets).mean() >= self.least_accuracy
        transfers = device.transfers_a_step
        print(f"{self.model}, in a training step: {transfers}")
        assert np.less_equal(transfers, self.most_transfers or transfers).all(), transfers

    def test_learns_a_binary_task(self) -> None:
        train, dev, test = (_binary(part) for part in (self._fold().train, self._fold().dev, self._test()))
        fitted = self._fitting(task := Task(train.labels, "yes", metric="f1")).fit(train, dev)
        assert (fitted.model.out_of_fold() is not None) == find_spec(self.model).out_of_fold
        if self.least_accuracy >= 0.5:  # of a model that is meant to learn
            assert fitted.predict(test).score("average_precision", task) >= 1.3 * test.targets.mean()
        assert 0 < (fitted.threshold or 0) < 1

    def test_searches_only_settings_that_it_has(self) -> None:
        spec = find_spec(self.model)
        assert set(spec.search) <= set(type(spec.settings).model_fields)

    @classmethod
    @cache
    def _fold(cls) -> Fold:
        return split(cls.corpus(), "mixed")[0]

    @classmethod
    @cache
    def _usual(cls) -> Model[Any]:
        return cls._fit()

    @classmethod
    def _test(cls) -> Corpus:
        return cls._fold().tests["test"]

    @classmethod
    def _fit(
        cls, seed: int = 0, history: History = "prior", dev: Corpus | None = None, device: str = "cpu"
    ) -> Model[Any]:
        fold = cls._fold()
        fitting = cls._fitting(Task(fold.train.labels, history=history), seed, device)
        return fitting.fit(fold.train, fold.dev if dev is None else dev).model

    @classmethod
    def _fitting(cls, task: Task, seed: int = 0, device: str = "cpu") -> Fitting:
        spec = find_spec(cls.model)
        settings = spec.resolve("demo", cls.settings, cls.model)
        context = Context(seed, device, inputs=settings.inputs(describe(cls._fold().train, "demo"), home()))
        return Fitting(partial(model_class(spec.implementation), settings, task), "threshold", context)

    def _assert_close(self, actual: Floats, expected: Floats) -> None:
        np.testing.assert_allclose(actual, expected, rtol=0, atol=self.tolerance)


def _predict(model: Model[Any], threads: Corpus) -> Floats:
    return checked_probabilities(model, threads.unlabelled())


def _sources(corpus: Corpus) -> Corpus:
    return corpus.keep(corpus.is_kind(SOURCE))


def _binary(corpus: Corpus) -> Corpus:
    """Its last label against the rest."""
    is_last = pc.equal(corpus.column("label"), corpus.labels[-1])
    return replace(_changed(corpus, label=pc.if_else(is_last, "yes", "no")), labels=("no", "yes"))


def _changed(corpus: Corpus, **columns: Any) -> Corpus:
    return replace(corpus, posts=with_columns(corpus.posts, **columns))
