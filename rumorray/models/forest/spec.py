"""The paper gives no settings, so these are scikit-learn's defaults."""

from pydantic import PositiveInt

from rumorray.data.dataset import Field
from rumorray.models.spec import ModelSpec, Range, Resources, Settings


class ForestSettings(Settings):
    trees: PositiveInt = 100
    leaf_size: PositiveInt = 1  # the fewest training threads in a leaf


def _forest(implementation: str, needs: Field) -> ModelSpec:
    return ModelSpec(
        ForestSettings(),
        search={"leaf_size": Range(1, 64, log=True)},
        needs=frozenset({needs}),
        ignores=frozenset({"dev", "history"}),
        resources=Resources(seconds=0.2),
        citation="Wu and Hooi, Probing Spurious Correlations in Popular Event-Based Rumor Detection Benchmarks, 2022",
        implementation=f"rumorray.models.forest.model:{implementation}",
    )


FOREST_COUNT = _forest("CountForest", "replies")
FOREST_RANGE = _forest("RangeForest", "reply_times")
FOREST_BOTH = _forest("CountAndRangeForest", "reply_times")
