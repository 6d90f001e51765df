"""The settings of models that may start from pretrained word vectors."""

from typing import Any

from pydantic import PositiveInt

from rumorray.data.dataset import DatasetInfo
from rumorray.data.rumor_datasets import PSA_RELEASES
from rumorray.data.vectors import store_vectors
from rumorray.models.spec import Settings
from rumorray.storage import Location

# Family settings for the datasets that the PSA release has vectors for.
RELEASED_VECTORS: dict[str, dict[str, Any]] = {family: {"vectors": "release"} for family in PSA_RELEASES}


class WordVectorSettings(Settings):
    vectors: str = "random"  # or "release", or the path of a word2vec or GloVe text file
    vector_size: PositiveInt = 300

    def inputs(self, dataset: DatasetInfo, home: Location) -> dict[str, str]:
        if self.vectors == "random":
            return {}
        return {"vectors": store_vectors(self.vectors, self.vector_size, dataset, home)}
