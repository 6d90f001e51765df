"""The settings of the paper, and where that is silent, the defaults of transformers' Trainer, which it used."""

from typing import Literal

from pydantic import PositiveInt

from rumorray.models.encoder.spec import SEARCH, EncoderSettings
from rumorray.models.spec import ModelSpec, Resources

Groups = Literal["all", "numeric", "categorical", "none"]


class TabularSettings(EncoderSettings):
    epochs: PositiveInt = 1
    batch_size: PositiveInt = 8
    clean_text: bool = True
    features: Groups = "all"
    missing_features: Literal["stop", "zero"] = "stop"  # when most posts of a set lack them

    @property
    def feature_use(self) -> Literal["never", "where present", "required"]:
        return (
            "never" if self.features == "none" else "required" if self.missing_features == "stop" else "where present"
        )


BERT_TABULAR = ModelSpec(
    TabularSettings(),
    search=SEARCH,
    needs=frozenset({"features"}),
    ignores=frozenset({"history", "deadline"}),
    resources=Resources(gpus=1.0, seconds=190),
    citation="Team Asatya, CheckThat! Lab task 1 at CLEF 2022",
    implementation="rumorray.models.tabular.model:BertTabular",
)
