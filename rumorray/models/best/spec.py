"""The recipes of `rumor-best` and `claim-best`. docs/models/best.md says how they were chosen."""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Literal

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt

from rumorray.data.dataset import DatasetInfo
from rumorray.models.encoder.backbone import Backbone
from rumorray.models.encoder.precision import Precision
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
class Preset:
    reads: tuple[Aspect, ...]
    backbone: Backbone
    landmarks: int
    minor: tuple[Aspect, ...] = ()  # which count for little unless the data speaks for them
    pace: float = 1.0  # its time, as a share of the full recipe's


class StackSettings(Settings):
    presets: ClassVar[dict[str, Preset]]

    preset: Literal["full", "fast"] = "full"
    # Each of these four, where it is given, stands in for the preset's.
    reads: Aspects | None = None
    encoder: Annotated[str, Field(min_length=1)] | None = None  # a name on the Hugging Face Hub, or a folder
    layers: PositiveInt | None = None
    max_tokens: Annotated[int, Field(ge=4)] | None = None
    precision: Precision = "auto"  # of the encoder
    penalty: PositiveFloat = 3.0
    # A thread weighs the number of its event's threads with its label, to the power of minus this.
    event_discount: Annotated[float, Field(ge=0, le=1)] = 0.5
    balance_classes: bool = False

    @property
    def usual(self) -> Preset:
        return self.presets[self.preset]

    @property
    def aspects(self) -> tuple[Aspect, ...]:
        named: tuple[Aspect, ...] = ("meaning",) if self.encoder else ()
        return tuple(dict.fromkeys(self.reads or named + self.usual.reads))

    @property
    def backbone(self) -> Backbone | None:
        if "meaning" not in self.aspects:
            return None
        chosen = self.usual.backbone
        chosen = replace(chosen, name=self.encoder, layers=None) if self.encoder else chosen
        return replace(chosen, layers=self.layers or chosen.layers, max_tokens=self.max_tokens or chosen.max_tokens)

    @property
    def pace(self) -> float:
        return self.usual.pace

    @property
    def quicker_setting(self) -> str | None:
        return "preset=fast" if self.preset == "full" else None

    def inputs(self, dataset: DatasetInfo, home: Location) -> dict[str, str]:
        return {"encoder": obtain(self.backbone.name, home)} if self.backbone else {}


_ROBERTA = Backbone("FacebookAI/roberta-base", layers=10, max_tokens=128)
_LARGE_ROBERTA = Backbone("FacebookAI/roberta-large", layers=18, max_tokens=128)
_MINILM = Backbone("sentence-transformers/all-MiniLM-L6-v2", layers=2, max_tokens=64)


class RumorSettings(StackSettings):
    presets: ClassVar = {
        "full": Preset(("meaning", "reply_words", "stance", "features"), _ROBERTA, landmarks=2048),
        "fast": Preset(("words", "reply_words", "stance", "features"), _MINILM, landmarks=1024, pace=0.05),
    }

    balance_classes: bool = True  # a new event's labels owe nothing to the mix of the old ones


class ClaimSettings(StackSettings):
    presets: ClassVar = {
        "full": Preset(
            ("meaning", "spelling", "features"), _LARGE_ROBERTA, landmarks=4096, minor=("spelling", "features")
        ),
        "fast": Preset(("meaning", "spelling", "features"), _MINILM, landmarks=1024, pace=0.03),
    }


RUMOR_BEST = ModelSpec(
    RumorSettings(),
    search={"penalty": Range(0.3, 30.0, log=True), "event_discount": Range(0.0, 1.0)},
    takes=frozenset({"features"}),
    ignores=frozenset({"history", "dev"}),
    out_of_fold=True,
    resources=Resources(cpus=2, gpus=0.5, seconds=45),
    implementation="rumorray.models.best.model:Blended",
)
CLAIM_BEST = replace(
    RUMOR_BEST,
    settings=ClaimSettings(),
    resources=Resources(cpus=2, gpus=0.5, seconds=250),
)
