"""The examples of docs/own-model.md, saved and run as the page says."""

import inspect
import re
import runpy
import shlex
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

import rumorray
from rumorray.data.dataset import describe
from rumorray.models.registry import find_spec, model_class
from rumorray.storage import home
from rumorray.testing import ModelContract
from rumorray.training.batches import ThreadBatcher, Vocabularies
from tests.helpers import command
from tests.tiny_encoders import tiny_encoder

PAGE = (Path(__file__).parents[1] / "docs" / "own-model.md").read_text()
FILES = dict(re.findall(r"as `(\w+\.py)`[^\n]*\n\n```python\n(.*?)```", PAGE, re.DOTALL))
CHECKS = [name for name in vars(ModelContract) if name.startswith("test_")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own-model")
    for name, code in FILES.items():
        (folder / name).write_text(code)
    (folder / "job.yaml").write_text(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    return folder


@pytest.fixture(scope="module")
def suites(folder):
    class TestAcross(ModelContract):
        model, settings = "across.py:Across", {"encoder": tiny_encoder("bert")}
        least_accuracy = 0.3  # from an encoder of random weights

    return runpy.run_path(folder / "test_mine.py") | {"TestAcross": TestAcross}


@pytest.mark.parametrize(("file", "limit"), [("words.py", 30), ("graph.py", 60), ("across.py", 50)])
def test_the_examples_are_short(file, limit):
    assert len(FILES[file].splitlines()) < limit


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("suite", ["TestWords", "TestGraph", "TestAcross"])
def test_the_examples_meet_the_contract(folder, suites, suite, check, request, monkeypatch):
    monkeypatch.chdir(folder)
    test = getattr(suites[suite](), check)
    test(*map(request.getfixturevalue, inspect.signature(test).parameters))


def test_a_fit_is_the_same_whether_or_not_the_cache_had_its_vectors(folder, demo):
    threads = demo.where(demo.events < 4)
    chosen = find_spec(name := f"{folder}/across.py:Across").resolve("", {"encoder": tiny_encoder("bert")}, name)
    context = rumorray.Context(inputs=chosen.inputs(describe(threads, "demo"), home()), epochs=1)
    cold, warm = (model_class(name)(chosen, rumorray.Task(threads.labels)) for _ in range(2))
    cold.fit(threads, threads, context)
    with patch("rumorray.models.encoder.network.Encoder.embed", side_effect=AssertionError("The encoder ran")):
        warm.fit(replace(threads), threads, context)
    np.testing.assert_array_equal(cold.predict_proba(threads), warm.predict_proba(threads))


def test_the_page_lists_every_attribute_of_a_batch(demo):
    batch = ThreadBatcher(demo, Vocabularies.learn(demo))([0])
    section = PAGE.partition("## Batches")[2].partition("\n## ")[0]
    assert set(re.findall(r"^\| `(\w+)`", section, re.MULTILINE)) == {name for name in dir(batch) if name[0] != "_"}


def test_the_job_finds_its_files_from_any_folder(folder):
    assert set(rumorray.run(folder / "job.yaml", dry_run=True)["model"]) == {"bigcn", "Words", "wide-graph"}


@pytest.mark.slow
def test_the_first_command_scores_the_text_model(folder):
    _, *arguments = shlex.split(re.search(r"```sh\n(.*)", PAGE)[1])
    done = command(*arguments, "--models", "majority", "--seeds", 1, cwd=folder)
    assert done.returncode == 0, done.stderr
    assert "Words" in done.stdout
