"""The examples of the README and of docs/: all parse, and those that need no network run, a page at a time."""

import configparser
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

import rumorray
from rumorray.cli import app
from rumorray.experiment.job import load_job
from rumorray.models.registry import find_spec
from tests.cluster.test_deployment import assert_parses
from tests.detector import desks
from tests.helpers import run_here, store_dataset, write_job
from tests.tiny_encoders import tiny_encoder

ROOT = Path(__file__).parents[1]
PAGES = {str(file.relative_to(ROOT)): file.read_text() for file in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]}
# What names a real dataset, a job on one, or an outside service. own-model.md and store.md have tests of their own.
ONLINE = re.compile(r"twitter1|pheme|ct22|checkthat|\b(psa|paper|best)\b(?!-)|hydrate|translate|RUMORRAY_HOME", re.I)


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)
    return [(language, body) for language, body in found if language in languages]


def commands(body):
    lines = (line.partition(" > ")[0] for line in body.replace("\\\n", "").splitlines())
    return [shlex.split(line, comments=True) for line in lines if line.startswith(("rumorray ", "ray "))]


@pytest.mark.parametrize("page", PAGES)
def test_commands_parse_and_links_lead_somewhere(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    for _, body in blocks(page, "sh"):
        for words in commands(body):
            assert_parses(words, own_jobs=("mine", "mine-tuned"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", PAGES[page]):
        target = (ROOT / page).parent / (file or Path(page).name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", PAGES)
def test_job_files_load(page, tmp_path):
    for name in ("mine.py", "words.py", "graph.py"):
        (tmp_path / name).touch()
    for _, body in blocks(page, "yaml"):
        # A line each, where the block shows several ways to write one key.
        for text in body.splitlines() if body.startswith("augment:") else [body]:
            for entry in load_job(write_job(tmp_path, **yaml.safe_load(text))).grids[0].models:
                if ":" not in entry.name:
                    find_spec(entry.name).resolve("", entry.settings, entry.label)


@pytest.fixture
def desk(demo, tmp_path, monkeypatch):
    """The files that the examples name, and a tiny stand-in where the Hub's cache would hold the default encoder."""
    monkeypatch.chdir(tmp_path)
    backbone = find_spec("rumor-best").settings.recipe("english").backbone
    cached = tmp_path / "hub" / f"models--{backbone.name.replace('/', '--')}"
    (cached / "refs").mkdir(parents=True)
    (cached / "refs" / "main").write_text("0" * 40)
    (cached / "snapshots").mkdir()
    (cached / "snapshots" / ("0" * 40)).symlink_to(tiny_encoder("roberta", backbone.layers))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))

    frame = demo.conversation.posts.select(["id", "parent_id", "text", "event", "label"]).to_pandas()
    is_false = frame["label"] == "false"
    frame["label"] = np.where(frame["parent_id"].isna(), np.where(is_false, "false", "true"), None)
    frame["verdict"] = frame["label"].map({"false": "rumor", "true": "fine"})
    frame = frame.assign(tweet_text=frame["text"], url="https://example.org", followers=frame.index)
    for name in ("labelled", "posts", "today"):
        frame.to_csv(f"{name}.csv", index=False)
    frame.assign(label=frame["verdict"]).to_csv("gold.csv", index=False)
    return frame


def follow(page, names):
    """Run the page's offline examples in order, and count them."""
    count = 0
    for language, body in blocks(page, "sh", "python"):
        if language == "python" and not ONLINE.search(body):
            exec(body, {"rumorray": rumorray} | names)
            count += 1
        for words in commands(body) if language == "sh" else ():
            if not ONLINE.search(shlex.join(words)):
                done = CliRunner().invoke(app, words[1:], catch_exceptions=False)
                assert done.exit_code == 0, (words, done.output)
                count += 1
    return count


def test_from_a_table_to_predictions(desk):
    assert follow("docs/own-data.md", {}) == 6
    assert 0 < len(pd.read_csv("queue.csv")) <= 50


def test_a_desks_two_days(tmp_path, monkeypatch):
    """Invented posts stand in for the built-in dataset, and the model reads their words."""
    monkeypatch.chdir(tmp_path)
    known, monday, tuesday = (desks.posts(300, day, f"day{day}-").replace({"yes": "1", "no": "0"}) for day in range(3))
    rumorray.import_dataset(known.assign(split=["train"] * 180 + ["dev_test"] * 120), "invented")
    store_dataset(rumorray.load_corpus("invented"), "ct22-1a-all", positive="1", metric="f1")
    monday.assign(lang=["en", "nl"] * 150).drop(columns="label").to_csv("monday.csv", index=False)
    pd.concat([monday, tuesday]).assign(lang="en").drop(columns="label").to_csv("tuesday.csv", index=False)
    printed = ""
    for words in (words for _, body in blocks("docs/desk.md", "sh") for words in commands(body)):
        if "--append" in words:
            desks.fill_in("queues/monday.xlsx", monday.set_index("id")["label"].to_dict())
        done = CliRunner().invoke(
            app, words[1:] + ["--set=reads=words"] * (words[1] == "train"), catch_exceptions=False
        )
        assert done.exit_code == 0, (words, done.output)
        printed += done.stdout
    first, second = (list(desks.sheet(f"queues/{day}.xlsx")["id"]) for day in ("monday", "tuesday"))
    assert (len(first), len({*first, *second})) == (50, 100)
    assert re.findall("<bdi>(day1-\\d+)<", Path("queues/monday.html").read_text()) == first
    assert "Added: 50 threads" in printed
    assert rumorray.load("models/desk").manifest.dataset.name == "ct22-1a-all"
    assert rumorray.load("models/desk/.rumorray/previous").manifest.trained_threads > 180

    unit = configparser.ConfigParser(interpolation=None)
    unit.read(sorted(ROOT.glob("infra/systemd/rumorray-queue.*")))
    line = unit["Service"]["ExecStart"].replace("/opt/rumorray/.venv/bin/", f"{sys.executable} -m ")
    Path("tuesday.csv").rename("feed.csv")
    subprocess.run(
        shlex.split(line.replace("$$", "$").replace("%%", "%")), check=True, env=os.environ | {"PYTHONPATH": str(ROOT)}
    )
    [today] = Path("queues").glob("????-??-??.xlsx")
    assert (len(desks.sheet(today)), "OnCalendar" in unit["Timer"]) == (100, True)


def test_importing(desk):
    assert follow("docs/import.md", {"frame": desk}) == 2


def test_auditing(desk):
    rumorray.import_dataset(desk, "mine")
    assert follow("docs/audit.md", {}) == 2


def test_statistics():
    targets, predicted, other = np.random.default_rng(0).integers(4, size=(3, 100))
    assert follow("docs/statistics.md", locals() | {"events": np.arange(100) // 5}) == 1


@pytest.mark.slow
def test_the_readme(desk, tmp_path):
    run_here(write_job(tmp_path))  # for its report, in place of the real datasets' results
    assert follow("README.md", {}) == 5
    assert len(pd.read_csv("predictions.csv")) == desk["parent_id"].isna().sum()


@pytest.mark.slow
def test_reporting(desk, tmp_path):
    run_here(write_job(tmp_path, models=[{"name": name, "epochs": 1} for name in ("meantext", "meantext-psa-sum")]))
    assert follow("docs/report.md", {}) == 6


@pytest.mark.slow
def test_tuning(desk):
    job = yaml.safe_load(blocks("docs/tuning.md", "yaml")[0][1])
    write_job(Path(), "mine", **job | {"datasets": ["demo"], "models": job["models"][1:2], "trials": 2, "seeds": 1})
    assert follow("docs/tuning.md", {}) == 2
