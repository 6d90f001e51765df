"""Models by name. A name with a colon is the user's own: `file.py:MyModel` or `my_package.models:MyModel`."""

import importlib
import inspect
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from rumorray.data.dataset import DatasetInfo
from rumorray.errors import UserError, unknown
from rumorray.models import own_code
from rumorray.models.contract import Model
from rumorray.models.importer import import_own
from rumorray.models.spec import ModelSpec

# Each names a model class, or a spec that names one, so that planning imports no torch.
MODELS = {
    "majority": "rumorray.models.chance:Majority",
    "random": "rumorray.models.chance:Random",
    "roottext": "rumorray.models.psa.spec:ROOTTEXT",
    "meantext": "rumorray.models.psa.spec:MEANTEXT",
    "roottext-psa-sum": "rumorray.models.psa.spec:ROOTTEXT_PSA_SUM",
    "roottext-psa-mean": "rumorray.models.psa.spec:ROOTTEXT_PSA_MEAN",
    "meantext-psa-sum": "rumorray.models.psa.spec:MEANTEXT_PSA_SUM",
    "meantext-psa-mean": "rumorray.models.psa.spec:MEANTEXT_PSA_MEAN",
    "td-rvnn": "rumorray.models.rvnn.spec:TD_RVNN",
    "bigcn": "rumorray.models.bigcn.spec:BIGCN",
    "ebgcn": "rumorray.models.ebgcn.spec:EBGCN",
    "ragcl": "rumorray.models.ragcl.spec:RAGCL",
    "glan": "rumorray.models.glan.spec:GLAN",
    "sman": "rumorray.models.sman.spec:SMAN",
    "bert": "rumorray.models.encoder.spec:BERT",
    "xlnet": "rumorray.models.encoder.spec:XLNET",
    "roberta": "rumorray.models.encoder.spec:ROBERTA",
    "distilbert": "rumorray.models.encoder.spec:DISTILBERT",
    "bert-tabular": "rumorray.models.tabular.spec:BERT_TABULAR",
    "llm": "rumorray.models.llm.spec:LLM",
    "rumor-best": "rumorray.models.best.spec:RUMOR_BEST",
    "claim-best": "rumorray.models.best.spec:CLAIM_BEST",
    "forest-count": "rumorray.models.forest.spec:FOREST_COUNT",
    "forest-range": "rumorray.models.forest.spec:FOREST_RANGE",
    "forest-both": "rumorray.models.forest.spec:FOREST_BOTH",
}


def find_spec(name: str) -> ModelSpec:
    """The model's spec, with an `implementation` that names its class from any folder."""
    if name.endswith(".py"):
        raise UserError(f"Name the model's class as well as its file: {name}:MyModel.")
    if name not in MODELS and not own_code.place_of(name):
        raise unknown("model", name, MODELS)
    reference = own_code.locate(MODELS.get(name, name))
    found = _import(reference)
    if isinstance(found, ModelSpec):
        beside = Path(own_code.place_of(reference)).parent
        return replace(found, implementation=own_code.locate(found.implementation, beside))
    return replace(model_class(reference).spec, implementation=reference)


def recommended(dataset: DatasetInfo) -> str:
    return "rumor-best" if "replies" in dataset.fields else "claim-best"


def revisions(modules: Iterable[str]) -> dict[str, int]:
    """Of the built-in models that these modules are part of."""
    packages = {tuple(module.split(".")[:3]) for module in modules}
    return {
        name: find_spec(name).revision
        for name, reference in MODELS.items()
        if tuple(own_code.place_of(reference).split(".")[:3]) in packages
    }


def model_class(implementation: str) -> type[Model[Any]]:
    found = _import(own_code.locate(implementation))
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise UserError(f"{implementation} is not a model. It should be a subclass of rumorray.Model.")
    if inspect.isabstract(found):
        raise UserError(f"{implementation} has yet to define {', '.join(sorted(found.__abstractmethods__))}.")
    return found


def _import(reference: str) -> object:
    place, _, attribute = reference.rpartition(":")
    try:
        module = import_own(own_code.read(place)) if own_code.is_own(place) else importlib.import_module(place)
    except ModuleNotFoundError as error:
        raise UserError(f"Could not import the model {reference}: {error}.") from error
    if not hasattr(module, attribute):
        raise unknown(f"class in {place}", attribute, (name for name in vars(module) if name[0].isupper()))
    return getattr(module, attribute)
