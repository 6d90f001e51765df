"""The settings of fine-tuning, from the ranges that the encoders' authors recommend."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from rumorray.data.dataset import DatasetInfo
from rumorray.models.encoder.precision import Precision
from rumorray.models.encoder.pretrained import obtain
from rumorray.models.spec import ModelSpec, Range, Resources, Settings, Share
from rumorray.storage import Location


class EncoderSettings(Settings):
    # A name on the Hugging Face Hub, NAME@REVISION, or a folder.
    encoder: Annotated[str, Field(min_length=1)] = "google-bert/bert-base-uncased"
    epochs: PositiveInt = 4
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 5e-5
    weight_decay: NonNegativeFloat = 0.0
    dropout: Share = 0.1  # of the head; the encoder's is in its configuration
    max_tokens: Annotated[int, Field(ge=4)] = 128
    clean_text: bool = False
    precision: Precision = "auto"

    def inputs(self, dataset: DatasetInfo, home: Location) -> dict[str, str]:
        return {"encoder": obtain(self.encoder, home)}


SEARCH: dict[str, Range | tuple[int, ...]] = {
    "epochs": Range(2, 6),
    "batch_size": (8, 16, 32),
    "learning_rate": Range(1e-5, 1e-4, log=True),
}


def _fine_tuned(settings: EncoderSettings, seconds: float, citation: str) -> ModelSpec:
    return ModelSpec(
        settings,
        search=SEARCH,
        ignores=frozenset({"history", "deadline"}),
        resources=Resources(gpus=1.0, seconds=seconds),
        citation=citation,
        implementation="rumorray.models.encoder.model:FineTuned",
    )


BERT = _fine_tuned(
    EncoderSettings(),
    seconds=450,
    citation="Devlin et al., BERT: Pre-training of Deep Bidirectional Transformers for Language Understanding, 2019",
)
ROBERTA = _fine_tuned(
    EncoderSettings(encoder="FacebookAI/roberta-base", learning_rate=3e-5),
    seconds=450,
    citation="Liu et al., RoBERTa: A Robustly Optimized BERT Pretraining Approach, 2019",
)
DISTILBERT = _fine_tuned(
    EncoderSettings(encoder="distilbert/distilbert-base-uncased"),
    seconds=210,
    citation="Sanh et al., DistilBERT, a Distilled Version of BERT: Smaller, Faster, Cheaper and Lighter, 2019",
)
XLNET = _fine_tuned(
    EncoderSettings(encoder="xlnet/xlnet-base-cased", learning_rate=3e-5),
    seconds=1000,
    citation="Yang et al., XLNet: Generalized Autoregressive Pretraining for Language Understanding, 2019",
)
