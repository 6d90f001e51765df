"""The examples of docs/own-model.md, saved and run as the page says."""

import inspect
import re
import runpy
import shlex
from pathlib import Path

import pytest

import rumorray
from rumorray.testing import ModelContract
from rumorray.training.batches import ThreadBatcher, Vocabularies
from tests.helpers import command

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
    return runpy.run_path(folder / "test_mine.py")


@pytest.mark.parametrize(("file", "limit"), [("words.py", 30), ("graph.py", 60)])
def test_the_examples_are_short(file, limit):
    assert len(FILES[file].splitlines()) < limit


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("suite", ["TestWords", "TestGraph"])
def test_the_examples_meet_the_contract(folder, suites, suite, check, request, monkeypatch):
    monkeypatch.chdir(folder)
    test = getattr(suites[suite](), check)
    test(*map(request.getfixturevalue, inspect.signature(test).parameters))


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
