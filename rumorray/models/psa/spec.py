"""The settings of section 6.1 of the paper, and where that is silent, of the authors' code."""

from typing import Any, Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from rumorray.models.spec import Axis, ModelSpec, Range, Resources, Settings, Share
from rumorray.models.word_vectors import RELEASED_VECTORS, WordVectorSettings

Text = Literal["root", "mean"]
Aggregate = Literal["sum", "mean"]


class TextSettings(Settings):
    epochs: PositiveInt = 30
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 1e-5
    dropout: Share = 0.5
    vocabulary_size: PositiveInt = 5000
    hidden_size: PositiveInt = 128
    output_size: PositiveInt = 64


class PsaSettings(TextSettings, WordVectorSettings):
    filters: PositiveInt = 100
    record_words: PositiveInt = 50


_AUTHORS: dict[str, dict[str, Any]] = {
    "twitter15": {"epochs": 16, "learning_rate": 1e-4},
    "twitter16": {"epochs": 30, "learning_rate": 1e-4},
    "pheme": {"epochs": 30, "learning_rate": 5e-4, "weight_decay": 1e-4},  # the paper prints 0.005
}
_SEARCH = {
    "epochs": Range(5, 40),
    "learning_rate": Range(3e-5, 5e-3, log=True),
    "weight_decay": Range(1e-6, 1e-3, log=True),
    "dropout": Range(0.1, 0.7),
}
_CITATION = "Wu and Hooi, Probing Spurious Correlations in Popular Event-Based Rumor Detection Benchmarks, 2022"


def _text(implementation: str, *ignores: Axis) -> ModelSpec:
    return ModelSpec(
        TextSettings(),
        family_settings=_AUTHORS,
        search=_SEARCH,
        ignores=frozenset({"dev", "history", *ignores}),
        resources=Resources(gpus=0.125, seconds=0.8),
        citation=_CITATION,
        implementation=f"rumorray.models.psa.model:{implementation}",
    )


def _psa(implementation: str, *ignores: Axis) -> ModelSpec:
    return ModelSpec(
        PsaSettings(),
        family_settings={family: chosen | RELEASED_VECTORS[family] for family, chosen in _AUTHORS.items()},
        search=_SEARCH,
        needs=frozenset({"publishers"}),
        ignores=frozenset({"dev", *ignores}),
        resources=Resources(gpus=0.125, seconds=3.0),
        citation=_CITATION,
        implementation=f"rumorray.models.psa.model:{implementation}",
    )


ROOTTEXT = _text("RootText", "deadline")
MEANTEXT = _text("MeanText")
ROOTTEXT_PSA_SUM = _psa("RootTextPsaSum", "deadline")
ROOTTEXT_PSA_MEAN = _psa("RootTextPsaMean", "deadline")
MEANTEXT_PSA_SUM = _psa("MeanTextPsaSum")
MEANTEXT_PSA_MEAN = _psa("MeanTextPsaMean")
