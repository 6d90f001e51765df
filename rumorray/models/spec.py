"""What can be said of a model without importing it: its settings, its needs and its cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import pydantic
from pydantic import BaseModel, ConfigDict, ValidationError

from rumorray.data.dataset import DatasetInfo, Field
from rumorray.errors import invalid
from rumorray.models.own_code import is_own, place_of
from rumorray.storage import Location

# What a model can declare that it never looks at. It is then trained or scored once for all values.
Axis = Literal["history", "deadline", "dev"]


Share = Annotated[float, pydantic.Field(ge=0, lt=1)]


class Settings(BaseModel):
    """A model's typed settings, each with a default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @property
    def pace(self) -> float:
        """The time that these settings take, as a multiple of `Resources.seconds`."""
        return 1.0

    @property
    def quicker_setting(self) -> str | None:
        """A KEY=VALUE that `train` suggests when it expects a long wait."""
        return None

    @property
    def feature_use(self) -> Literal["never", "where present", "required"]:
        """Of a model that needs or takes features. If they are required, posts that mostly lack them are refused."""
        return "where present"

    @property
    def related_datasets(self) -> Sequence[str]:
        """Datasets with other labels to learn from too. The fit finds their training threads in `train.related`."""
        return ()

    def inputs(self, dataset: DatasetInfo, home: Location) -> dict[str, str]:
        """Obtain what the model takes from outside, such as pretrained weights, and name each exact version.

        It runs before any worker starts, and raises UserError for what cannot be had. A new version retires
        stored results. The fit finds the answer in `context.inputs`. An input that has a setting's name stands for
        that setting in a result's key, so that a path is no part of it.
        """
        return {}


@dataclass(frozen=True)
class Range:
    """Values to search between. Integer bounds give integers."""

    low: float
    high: float
    log: bool = False


@dataclass(frozen=True)
class Resources:
    """What one fit takes."""

    cpus: int = 1
    gpus: float = 0.0  # the share of a GPU, where there is one
    seconds: float = 5.0  # a guess for 1,000 threads on a core, until the store holds a measurement


@dataclass(frozen=True)
class ModelSpec:
    settings: Settings = field(default_factory=Settings)
    family_settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # the authors', by dataset family
    search: Mapping[str, Range | Sequence[Any]] = field(default_factory=dict)  # ranges, or values to choose from
    needs: frozenset[Field] = frozenset()
    takes: frozenset[Field] = frozenset()  # where a thread has them
    ignores: frozenset[Axis] = frozenset()
    sets_threshold: bool = False  # has no effect; the code in users' saved models may pass it
    resources: Resources = field(default_factory=Resources)
    citation: str = ""
    implementation: str = ""  # "module:Class", for a spec that is not an attribute of its class
    out_of_fold: bool = False  # whether the model offers such predictions, to choose a threshold by in place of dev
    revision: int = 1  # of a built-in model: raised when its numbers change, which retires its stored results

    def guess_seconds(self, settings: Settings, dataset: DatasetInfo) -> float:
        """For one fit on one core."""
        return self.resources.seconds * settings.pace * dataset.labelled / 1000

    def reads_features(self, settings: Settings) -> bool:
        """A user's own model may read them without saying so."""
        may = "features" in self.needs | self.takes or is_own(place_of(self.implementation))
        return may and settings.feature_use != "never"

    def resolve(self, family: str, chosen: Mapping[str, Any], model: str) -> Settings:
        """The defaults, under the settings for that family of datasets, under the user's choices."""
        kind = type(self.settings)
        try:
            return kind.model_validate({**dict(self.settings), **self.family_settings.get(family, {}), **chosen})
        except ValidationError as error:
            raise invalid(f"Settings of {model}", error, kind.model_fields) from error
