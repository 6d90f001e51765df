"""A label's probability is the likelihood of its answer after the prompt, as a share of all the answers'."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy.special import softmax

from rumorray.data.arrays import Floats
from rumorray.data.cache import Cache
from rumorray.data.corpus import Corpus
from rumorray.models.contract import Model
from rumorray.models.encoder.loading import save_encoder
from rumorray.models.encoder.precision import Precision, resolved
from rumorray.models.encoder.pretrained import locate
from rumorray.models.llm.likelihoods import LanguageModel
from rumorray.models.llm.prompts import Prompt, draw_examples
from rumorray.models.llm.spec import LLM, LlmSettings
from rumorray.models.state import load_state, save_state
from rumorray.models.text_cache import ROWS, cached_rows, digest
from rumorray.training.context import Context

_FOLDER = "language_model"


@dataclass(frozen=True)
class _Learned:
    opening: str  # the instruction and the examples


class Llm(Model[LlmSettings]):
    learned: _Learned
    open: Callable[[], LanguageModel]  # which takes seconds, and is spared where the cache has every answer
    cache: Cache | None
    device = "cpu"

    @property
    def precision(self) -> Precision:
        return resolved(self.settings.precision, self.device)

    @property
    def prompt(self) -> Prompt:
        return Prompt(self.settings, self.settings.answers_for(self.task.labels))

    def fit(self, train: Corpus, dev: Corpus, context: Context) -> None:
        self.learned = _Learned(self.prompt.opening(draw_examples(train, self.settings.shots, context.seed)))
        self.device, version = context.device, context.inputs["language_model"]
        place = locate(version, context.home), self.settings.language_model
        self.open = cache(partial(LanguageModel.open, *place, self.precision, self.device))
        name = digest(repr((version, self.precision, LLM.revision, self.learned.opening, self.prompt.answers)))
        self.cache = Cache(context.home / "cache" / "answers" / name, ROWS)

    def predict_proba(self, unlabelled: Corpus) -> Floats:
        if not len(unlabelled):
            return np.empty((0, len(self.task.labels)))
        questions = self.prompt.questions(unlabelled)
        distinct = sorted(dict.fromkeys(questions), key=len)  # so that the cache's chunks make full batches
        scores = cached_rows(self.cache, distinct, self._ask, "Asking about") if self.cache else self._ask(distinct)
        row_of = {question: row for row, question in enumerate(distinct)}
        probabilities: Floats = softmax(scores[[row_of[question] for question in questions]], axis=1)
        return probabilities

    def save(self, folder: Path) -> None:
        save_state(self.learned, folder)
        save_encoder(self.open().transformer, self.open().tokenizer, folder / _FOLDER)

    def load(self, folder: Path, device: str = "cpu") -> None:
        """What a saved model scores is not cached: a feed is seldom scored twice, and its posts are the user's."""
        self.learned, self.device, self.cache = load_state(_Learned, folder), device, None
        opened = LanguageModel.open(folder / _FOLDER, str(folder / _FOLDER), self.precision, device)
        self.open = lambda: opened

    def _ask(self, questions: list[str]) -> Floats:
        return self.open().log_likelihoods(self.learned.opening, questions, self.prompt.answers)
