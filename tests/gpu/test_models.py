"""Every model that takes a GPU gives there what it gives on the CPU. No Ray, no download and no dataset."""

import shutil
from functools import cache

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModel

from rumorray import Context, Task
from rumorray.data.dataset import describe
from rumorray.data.demo import build_demo
from rumorray.data.splits import split
from rumorray.models.registry import MODELS, find_spec, model_class
from rumorray.storage import Location
from rumorray.training.stand_in import DEVICE, stand_in
from tests.models.test_tabular import with_claim_features
from tests.tiny_encoders import tiny_encoder
from tests.tiny_language_models import tiny_language_model

NAMES = [name for name in MODELS if find_spec(name).resources.gpus]
# Few steps, so that rounding does not grow, and large ones, so that they show. A GPU would draw other dropout.
SETTINGS = {"epochs": 2, "learning_rate": 0.003, "batch_size": 32, "dropout": 0, "precision": "float32"}
SETTINGS |= {"vector_size": 16, "filters": 8}

OWN_SETTINGS = {"claim-best": {"reads": "tuned,features"}}  # `rumor-best` stands for the frozen encoder

# For what the stand-in cannot do. The CPU then checks the test itself.
on_cpu_or_gpu = pytest.mark.parametrize(
    "device", [pytest.param("cpu", marks=pytest.mark.slow), pytest.param("cuda", marks=pytest.mark.gpu)]
)


@cache
def fold():
    demo = build_demo()
    return split(with_claim_features(demo.where(demo.events < 16)), "mixed")[0]


def steady_encoder(architecture, folder):
    """Without dropout, and with weights large enough for texts to get unlike vectors from the start."""
    config = AutoConfig.from_pretrained(shutil.copytree(tiny_encoder(architecture), folder), initializer_range=0.2)
    config.update({key: 0.0 for key in config.to_dict() if "dropout" in key})
    torch.manual_seed(0)
    AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)


def fitted(name, device, folder, **others):
    """Each fit has its own home, or it would find another's vectors in the cache."""
    spec, home = find_spec(name), Location(str(folder))
    chosen = {key: value for key, value in (SETTINGS | others).items() if hasattr(spec.settings, key)}
    if hasattr(spec.settings, "encoder"):
        architecture = name if name in ("roberta", "distilbert", "xlnet") else "bert"
        chosen["encoder"] = steady_encoder(architecture, folder / "encoder")
    if hasattr(spec.settings, "language_model"):
        chosen["language_model"] = tiny_language_model("t5")
    settings = spec.resolve("", chosen | OWN_SETTINGS.get(name, {}), name)
    model = model_class(spec.implementation)(settings, Task(fold().train.labels))
    inputs = settings.inputs(describe(fold().train, "demo"), home)
    model.fit(fold().train, fold().dev, Context(device=device, home=home, inputs=inputs))
    return model


def assert_alike(model, other, share):
    """To within that share of how much the threads' probabilities differ, which a short training leaves small."""
    actual, expected = (each.predict_proba(fold().tests["test"].unlabelled()) for each in (model, other))
    assert np.abs(actual - expected).mean() < share * expected.std(axis=0).mean()


@pytest.mark.parametrize("name", NAMES)
def test_training_and_scoring_give_the_cpus_result(name, device, tmp_path):
    assert_alike(fitted(name, device, tmp_path / "device"), fitted(name, "cpu", tmp_path / "cpu"), 0.01)


@on_cpu_or_gpu
@pytest.mark.parametrize("name", NAMES)
def test_a_model_trained_with_dropout_is_saved_and_scores_the_same_on_the_cpu(name, device, tmp_path):
    """An encoder trains and scores there in bfloat16."""
    model = fitted(name, device, tmp_path / "device", dropout=0.1, precision="bfloat16")
    model.save(tmp_path)
    is_rough = hasattr(model.settings, "precision")
    loaded = type(model)(model.settings.model_copy(update={"precision": "float32"} if is_rough else {}), model.task)
    loaded.load(tmp_path, "cpu")
    # A language model's score sums over an answer's tokens, and so does its rounding.
    assert_alike(model, loaded, 0.25 if name == "llm" else 0.1 if is_rough else 0.01)


@pytest.mark.parametrize(
    "name", sorted({name for name in NAMES if hasattr(find_spec(name).settings, "epochs")} - {"rumor-best"})
)
def test_a_step_takes_at_most_two_uploads_and_no_download(name, tmp_path):
    with stand_in() as device:
        fitted(name, DEVICE, tmp_path, epochs=1, dropout=0.1)
    assert device.transfers_a_step in [(1, 0), (2, 0)]
