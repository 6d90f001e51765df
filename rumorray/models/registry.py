"""Models by name. A name with a colon is the user's own: `my_package.models:MyModel`."""

import importlib
from dataclasses import replace
from typing import Any

from rumorray.errors import UserError, unknown
from rumorray.models.contract import Model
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
    "glan": "rumorray.models.glan.spec:GLAN",
    "sman": "rumorray.models.sman.spec:SMAN",
    "bert": "rumorray.models.encoder.spec:BERT",
    "xlnet": "rumorray.models.encoder.spec:XLNET",
    "roberta": "rumorray.models.encoder.spec:ROBERTA",
    "distilbert": "rumorray.models.encoder.spec:DISTILBERT",
    "bert-tabular": "rumorray.models.tabular.spec:BERT_TABULAR",
    "forest-count": "rumorray.models.forest.spec:FOREST_COUNT",
    "forest-range": "rumorray.models.forest.spec:FOREST_RANGE",
    "forest-both": "rumorray.models.forest.spec:FOREST_BOTH",
}


def find_spec(name: str) -> ModelSpec:
    """The model's spec, with its `implementation` filled in."""
    if name not in MODELS and ":" not in name:
        raise unknown("model", name, MODELS)
    reference = MODELS.get(name, name)
    found = _import(reference)
    if isinstance(found, ModelSpec):
        return found
    return replace(model_class(reference).spec, implementation=reference)


def model_class(implementation: str) -> type[Model[Any]]:
    found = _import(implementation)
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise UserError(f"{implementation} is not a model. It should be a subclass of rumorray.Model.")
    return found


def _import(reference: str) -> object:
    module_name, _, attribute = reference.rpartition(":")
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        raise UserError(f"Could not import the model {reference}: {error}.") from error
    if not hasattr(module, attribute):
        raise unknown(f"class in {module_name}", attribute, (name for name in vars(module) if name[0].isupper()))
    return getattr(module, attribute)
