"""Which language model is asked, and what."""

import re
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from rumorray.data.dataset import DatasetInfo
from rumorray.errors import UnavailableError, unknown
from rumorray.models.encoder.precision import Precision
from rumorray.models.encoder.pretrained import obtain
from rumorray.models.spec import ModelSpec, Resources, Settings
from rumorray.storage import Location

PLACEHOLDER = re.compile(r"\{(\w+)\}")
_PLACEHOLDERS = ("text", "replies", "answers")
_PROMPT = "Which of these best describes the social media post: {answers}?\n\nPost: {text}\nAnswer:"


class LlmSettings(Settings):
    # A name on the Hugging Face Hub, NAME@REVISION, or a folder.
    language_model: Annotated[str, Field(min_length=1)] = "google/flan-t5-base"
    prompt: str = _PROMPT
    answers: dict[str, str] = Field(default_factory=dict)  # for each label whose own name is not its answer
    shots: NonNegativeInt = 0  # training examples of each label in the prompt
    most_replies: PositiveInt = 5  # the earliest, if the prompt has {replies}
    most_characters: PositiveInt = 600  # of a post or a reply
    precision: Precision = "auto"

    @field_validator("answers", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        """YAML reads the labels true, false, 0 and 1 as other things than text. It reads yes as true, too."""
        if not isinstance(given, dict):
            return given
        if not all(isinstance(answer, str) and answer.strip() for answer in given.values()):
            raise ValueError('each answer must be some text. Write it in quotes, as "yes"')
        return {str(label).lower() if isinstance(label, bool) else str(label): given[label] for label in given}

    @model_validator(mode="after")
    def _check_placeholders(self) -> Self:
        named = PLACEHOLDER.findall(self.prompt)
        if strays := [name for name in named if name not in _PLACEHOLDERS]:
            raise ValueError(f"the prompt has {{{strays[0]}}}, and may have {{text}}, {{replies}} and {{answers}}")
        if "text" not in named:
            raise ValueError("the prompt needs {text}, where the post goes")
        return self

    @property
    def pace(self) -> float:
        return 1.0 + 2 * self.shots

    def inputs(self, dataset: DatasetInfo, home: Location) -> dict[str, str]:
        for label in self.answers.keys() - set(dataset.labels):
            remedy = "In YAML, write the label in quotes."
            raise UnavailableError(f"In answers for {dataset.name}: {unknown('label', label, dataset.labels)} {remedy}")
        bare = [each for each in self.answers_for(dataset.labels) if not any(map(str.isalpha, each))]
        if bare and self.prompt == _PROMPT:
            raise UnavailableError(
                f"A language model cannot know what {dataset.name}'s label '{bare[0]}' means. "
                "Say it in the settings `prompt` and `answers`."
            )
        return {"language_model": obtain(self.language_model, home)}

    def answers_for(self, labels: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(self.answers.get(label, label).strip() for label in labels)


LLM = ModelSpec(
    LlmSettings(),
    search={"shots": (0, 1, 2)},
    ignores=frozenset({"history", "dev"}),
    resources=Resources(gpus=1.0, seconds=30),
    citation="Chung and others, Scaling Instruction-Finetuned Language Models, 2022",
    implementation="rumorray.models.llm.model:Llm",
)
