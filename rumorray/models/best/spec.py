"""The recipes of `rumor-best` and `claim-best`. docs/models/best.md says how they were chosen."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt

from rumorray.data.dataset import DatasetInfo
from rumorray.models.encoder.pretrained import obtain
from rumorray.models.spec import ModelSpec, Range, Resources, Settings
from rumorray.storage import Location

Aspect = Literal["meaning", "words", "spelling", "reply_words", "stance", "features"]
# `--set reads=words,stance` gives one string.
Aspects = Annotated[
    tuple[Aspect, ...],
    BeforeValidator(lambda given: given.replace(",", " ").split() if isinstance(given, str) else given),
    Field(min_length=1),
]


@dataclass(frozen=True)
class Backbone:
    """A pretrained encoder, of which only the first layers run. Its last ones serve its own training task."""

    name: str
    layers: int | None  # None for all
    max_tokens: int


@dataclass(frozen=True)
class Preset:
    backbone: Backbone | None
    pace: float  # its time, as a share of the full recipe's


class BlendSettings(Settings):
    presets: ClassVar[dict[str, Preset]]

    preset: Literal["full", "fast"] = "full"
    reads: Aspects
    # In place of the preset's: a name on the Hugging Face Hub, NAME@REVISION, or a folder.
    encoder: Annotated[str, Field(min_length=1)] | None = None
    layers: PositiveInt | None = None
    max_tokens: Annotated[int, Field(ge=4)] | None = None
    penalty: PositiveFloat = 3.0
    # A thread weighs the number of its event's threads with its label, to the power of minus this.
    event_discount: Annotated[float, Field(ge=0, le=1)] = 0.5
    balance_classes: bool = False

    @property
    def backbone(self) -> Backbone | None:
        chosen = Backbone(self.encoder, None, 128) if self.encoder else self.presets[self.preset].backbone
        if chosen is None or "meaning" not in self.reads:
            return None
        return replace(chosen, layers=self.layers or chosen.layers, max_tokens=self.max_tokens or chosen.max_tokens)

    @property
    def pace(self) -> float:
        return self.presets[self.preset].pace

    def inputs(self, dataset: DatasetInfo, home: Location) -> dict[str, str]:
        return {"encoder": obtain(self.backbone.name, home)} if self.backbone else {}


class RumorSettings(BlendSettings):
    presets: ClassVar = {"full": Preset(Backbone("FacebookAI/roberta-base", 10, 128), 1), "fast": Preset(None, 0.05)}

    reads: Aspects = ("meaning", "words", "reply_words", "stance", "features")
    balance_classes: bool = True  # a new event's labels owe nothing to the mix of the old ones


class ClaimSettings(BlendSettings):
    presets: ClassVar = {
        "full": Preset(Backbone("FacebookAI/roberta-large", 16, 128), 1),
        "fast": Preset(Backbone("sentence-transformers/all-MiniLM-L6-v2", 2, 64), 0.03),
    }

    reads: Aspects = ("meaning", "words", "spelling", "features")


RUMOR_BEST = ModelSpec(
    RumorSettings(),
    search={"penalty": Range(0.3, 30.0, log=True), "event_discount": Range(0.0, 1.0)},
    takes=frozenset({"features"}),
    ignores=frozenset({"history", "dev"}),
    sets_threshold=True,
    resources=Resources(cpus=2, gpus=0.5, seconds=45),
    implementation="rumorray.models.best.model:Blended",
)
CLAIM_BEST = replace(
    RUMOR_BEST,
    settings=ClaimSettings(),
    resources=Resources(cpus=2, gpus=0.5, seconds=250),
)
