"""The recipes of `rumor-best` and `claim-best`. docs/models/best.md says how they were chosen."""

import logging
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, model_validator

from rumorray.data.dataset import DatasetInfo
from rumorray.data.languages import language_shares
from rumorray.models.encoder.backbone import Backbone
from rumorray.models.encoder.precision import Precision
from rumorray.models.encoder.pretrained import obtain
from rumorray.models.spec import ModelSpec, Range, Resources, Settings
from rumorray.storage import Location

log = logging.getLogger(__name__)

Aspect = Literal["tuned", "meaning", "tokens", "words", "spelling", "reply_words", "stance", "features"]
OF_ENCODER: frozenset[Aspect] = frozenset({"tuned", "meaning", "tokens"})

_ENOUGH_ENGLISH = 0.9  # of the posts whose language is known
_ENOUGH_TO_TUNE = 2_000  # labelled threads
# `--set reads=words,stance` gives one string.
_LISTED = BeforeValidator(lambda given: given.replace(",", " ").split() if isinstance(given, str) else given)


@dataclass(frozen=True)
class Recipe:
    reads: tuple[Aspect, ...]  # a member for each
    backbone: Backbone
    landmarks: int
    minor: tuple[Aspect, ...] = ()  # members that count for little unless the data speaks for them
    shrunk: tuple[Aspect, ...] = ("stance", "features")  # members that overfit soon, and get three times the penalty


class StackSettings(Settings):
    # By preset, then by the data: `english`, `multilingual`, and perhaps `tuned` for English posts in number.
    recipes: ClassVar[dict[str, dict[str, Recipe]]]

    preset: Literal["full", "fast"] = "full"
    # Each of these four, where it is given, stands in for the recipe's.
    reads: Annotated[tuple[Aspect, ...], _LISTED, Field(min_length=1)] | None = None
    encoder: Annotated[str, Field(min_length=1)] | None = None  # a name on the Hugging Face Hub, or a folder
    layers: PositiveInt | None = None
    max_tokens: Annotated[int, Field(ge=4)] | None = None
    precision: Precision = "auto"  # of the encoder
    most_encoded: Annotated[int, Field(ge=100)] = 10_000  # training posts that go through the encoder's layers
    penalty: PositiveFloat = 3.0
    # A thread weighs the number of its event's threads with its label, to the power of minus this.
    event_discount: Annotated[float, Field(ge=0, le=1)] = 0.5
    balance_classes: bool = False
    # Of the `tuned` member.
    related: Annotated[tuple[str, ...], _LISTED] = ()
    tuned_layers: PositiveInt = 6
    epochs: PositiveInt = 3
    learning_rate: PositiveFloat = 4e-5

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({"tuned", "meaning"} & set(self.reads or ())) > 1:
            raise ValueError("`reads` takes `tuned` or `meaning`, not both")
        if self.related and "tuned" not in (self.reads or (["tuned"] if self.preset == "full" else [])):
            raise ValueError(
                "only the `tuned` member learns from `related`: use the full preset, or name it in `reads`"
            )
        return self

    def recipe(self, name: str) -> Recipe:
        """That of the preset, under the other settings."""
        usual = self.recipes[self.preset][name]
        reads = self.reads or usual.reads
        if not self.reads and (self.related or self.encoder):
            reads = ("tuned" if self.related else "meaning", *(each for each in reads if each not in OF_ENCODER))
        chosen = replace(usual.backbone, name=self.encoder, layers=None) if self.encoder else usual.backbone
        chosen = replace(chosen, layers=self.layers or chosen.layers, max_tokens=self.max_tokens or chosen.max_tokens)
        return replace(usual, reads=tuple(dict.fromkeys(reads)), backbone=chosen)

    @property
    def related_datasets(self) -> tuple[str, ...]:
        return self.related

    @property
    def pace(self) -> float:
        return 1.0 if self.preset == "full" else 0.03

    @property
    def quicker_setting(self) -> str | None:
        return "preset=fast" if self.preset == "full" else None

    def inputs(self, dataset: DatasetInfo, home: Location) -> dict[str, str]:
        if not OF_ENCODER.intersection(self.recipe("multilingual").reads):
            return {"recipe": "multilingual"}
        name = "multilingual" if self.encoder else self._recipe_for(dataset, home)
        return {"recipe": name, "encoder": obtain(self.recipe(name).backbone.name, home)}

    def _recipe_for(self, dataset: DatasetInfo, home: Location) -> str:
        shares = language_shares(dataset, home)
        name = "english" if not shares or shares.get("en", 0) >= _ENOUGH_ENGLISH else "multilingual"
        tunes = "tuned" in self.reads if self.reads else bool(self.related) or dataset.labelled >= _ENOUGH_TO_TUNE
        if name == "english" and tunes and "tuned" in self.recipes[self.preset]:
            name = "tuned"
        found = ", ".join(f"{share:.0%} {code}" for code, share in shares.items() if share >= 0.02) or "not known"
        log.info(
            "The languages of %s are %s, so the encoder is %s.", dataset.name, found, self.recipe(name).backbone.name
        )
        return name


_ROBERTA = Backbone("FacebookAI/roberta-large", layers=18, max_tokens=128)
_XLM_ROBERTA = Backbone("FacebookAI/xlm-roberta-large", layers=16, max_tokens=128)
_MINILM = Backbone("sentence-transformers/all-MiniLM-L6-v2", layers=2, max_tokens=128)
_MULTILINGUAL_MINILM = Backbone("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", layers=9, max_tokens=128)

_OF_THREAD: tuple[Aspect, ...] = ("reply_words", "stance", "features")
_OF_POST: tuple[Aspect, ...] = ("spelling", "features")


class RumorSettings(StackSettings):
    recipes: ClassVar = {
        "full": {
            "english": Recipe(("meaning", *_OF_THREAD), _ROBERTA, 2048, shrunk=("meaning", *_OF_THREAD)),
            "multilingual": Recipe(("meaning", *_OF_THREAD), _XLM_ROBERTA, 2048, shrunk=("meaning", *_OF_THREAD)),
        },
        "fast": {
            "english": Recipe(("words", *_OF_THREAD), _MINILM, 1024),
            "multilingual": Recipe(("words", *_OF_THREAD), _MULTILINGUAL_MINILM, 1024),
        },
    }

    balance_classes: bool = True  # a new event's labels owe nothing to the mix of the old ones


class ClaimSettings(StackSettings):
    recipes: ClassVar = {
        "full": {
            "english": Recipe(("meaning", *_OF_POST), _ROBERTA, 4096, minor=_OF_POST),
            "tuned": Recipe(("tuned", *_OF_POST), replace(_ROBERTA, layers=20), 4096, minor=_OF_POST),
            "multilingual": Recipe(("meaning", *_OF_POST), _XLM_ROBERTA, 4096, minor=_OF_POST),
        },
        "fast": {
            "english": Recipe(("tokens", *_OF_POST), _MINILM, 1024),
            "multilingual": Recipe(("meaning", *_OF_POST), _MULTILINGUAL_MINILM, 1024),
        },
    }


RUMOR_BEST = ModelSpec(
    RumorSettings(),
    search={"penalty": Range(0.3, 30.0, log=True), "event_discount": Range(0.0, 1.0)},
    takes=frozenset({"features"}),
    ignores=frozenset({"history", "dev"}),
    out_of_fold=True,
    resources=Resources(cpus=2, gpus=0.5, seconds=90),
    implementation="rumorray.models.best.model:Blended",
    revision=2,
)
CLAIM_BEST = replace(
    RUMOR_BEST,
    settings=ClaimSettings(),
    resources=Resources(cpus=2, gpus=0.5, seconds=400),
)
