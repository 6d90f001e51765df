"""From threads to prompts: the instruction, any examples with their answers, and then the post in question."""

import re
from dataclasses import dataclass

import numpy as np

from rumorray.data.arrays import Ragged
from rumorray.data.corpus import Corpus
from rumorray.data.schema import REPLY
from rumorray.models.llm.spec import PLACEHOLDER, LlmSettings

_PARAGRAPH = "\n\n"


@dataclass(frozen=True)
class Prompt:
    """A user's prompt in two parts. The question starts with the first paragraph that shows the post or its replies."""

    settings: LlmSettings
    answers: tuple[str, ...]

    def opening(self, examples: Corpus) -> str:
        """What comes before each question."""
        solved = zip(self.questions(examples), examples.targets, strict=True)
        shown = (f"{question} {self.answers[target]}{_PARAGRAPH}" for question, target in solved)
        return self._filled(self.settings.prompt[: self._question_start]) + "".join(shown)

    def questions(self, threads: Corpus) -> list[str]:
        template = self.settings.prompt[self._question_start :].rstrip()
        texts = map(self._one_line, threads.source_column("text").to_pylist())
        replies = self._replies(threads) if "{replies}" in template else [""] * len(threads)
        return [self._filled(template, text=text, replies=each) for text, each in zip(texts, replies, strict=True)]

    @property
    def _question_start(self) -> int:
        before_post = re.split(r"\{text\}|\{replies\}", self.settings.prompt)[0]
        return len("".join(before_post.rpartition(_PARAGRAPH)[:2]))

    def _filled(self, template: str, **values: str) -> str:
        """In one pass, so that braces in a post stay as they are."""
        values["answers"] = f"{', '.join(self.answers[:-1])} or {self.answers[-1]}"
        return PLACEHOLDER.sub(lambda found: values[found[1]], template)

    def _replies(self, threads: Corpus) -> list[str]:
        rows = np.flatnonzero(threads.is_kind(REPLY) & threads.has("text"))
        first = Ragged.from_rows(rows, threads.thread_of[rows], len(threads)).head(self.settings.most_replies)
        lines = [f"- {self._one_line(text)}" for text in threads.column("text").take(first.values).to_pylist()]
        return ["\n".join(lines[start:end]) for start, end in zip(first.offsets, first.offsets[1:], strict=False)]

    def _one_line(self, text: str | None) -> str:
        """So that a post cannot pass for several lines of the prompt."""
        return " ".join((text or "").split())[: self.settings.most_characters]


def draw_examples(train: Corpus, shots: int, seed: int) -> Corpus:
    """That many threads of each label, or all that it has, in random order."""
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(train.source_column("text").is_valid()))
    places = [np.flatnonzero(train.targets[shuffled] == target)[:shots] for target in range(len(train.labels))]
    return train.take(shuffled[np.sort(np.concatenate(places))])
