import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

import rumorray
from rumorray import UserError
from rumorray.data.schema import with_columns
from rumorray.data.splits import split
from rumorray.models.chance import Majority
from rumorray.models.psa.model import MeanText
from tests.helpers import ids, store_dataset

QUICK = {"epochs": 2}

CHOOSY = """
from dataclasses import replace
from pathlib import Path

from rumorray import ModelSpec
from rumorray.models.psa.model import RootText
from rumorray.models.psa.spec import TextSettings

from tuning import HALVE_AFTER

Path({mark!r}).touch()


class Choosy(RootText):
    spec = ModelSpec(TextSettings(epochs=5))

    def recipe(self):
        return replace(super().recipe(), keep="dev_loss", halve_after=HALVE_AFTER)

    def fit(self, train, dev, context):
        self.epochs = 0
        super().fit(train, dev, context)
        with open({mark!r}, "a") as fits:
            print(len(train), self.epochs, file=fits)

    def epoch_batches(self, train, rng):
        self.epochs += 1
        return super().epoch_batches(train, rng)

    def _dev_score(self, dev):
        return -abs(self.epochs - 2)


class Forgetful(Choosy):
    def load(self, folder, device="cpu"):
        super().load(folder, device)
        self.network.classify.bias.data[0] += 5
"""


def own_model(folder, halve_after=None):
    """A network whose dev score peaks at epoch 2. It notes each import and fit in a file."""
    (folder / "mine").mkdir()
    (folder / "mine/choosy.py").write_text(CHOOSY.format(mark=str(folder / "mark")))
    (folder / "mine/tuning.py").write_text(f"HALVE_AFTER = {halve_after}")
    return f"{folder}/mine/choosy.py:Choosy", folder / "mark"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_the_printed_scores_are_those_of_the_saved_model(tmp_path, binary_demo):
    store_dataset(binary_demo, "binary", positive="rumor", metric="f1")
    scores = rumorray.train("binary", "meantext-psa-sum", out=tmp_path / "m", split="mixed", settings=QUICK)
    posts, detector = split(binary_demo, "mixed")[0].tests["test"].posts.to_pandas(), rumorray.load(tmp_path / "m")
    again = rumorray.score(posts, detector.predict(posts), positive="rumor")
    assert detector.manifest.threshold != 0.5
    assert list(again["metric"]) == list(scores["metric"])
    assert list(scores["metric"])[:5] == ["accuracy", "macro_f1", "f1", "average_precision", "precision_at_50"]
    np.testing.assert_allclose(again[["score", "majority"]], scores[["score", "majority"]], atol=1e-6)
    scores = scores[scores["metric"] != "calibration_error"]
    assert ((scores["low"] < scores["score"]) & (scores["score"] < scores["high"])).all()


def test_test_labels_change_neither_the_weights_nor_the_threshold(tmp_path, binary_demo):
    parts = np.array(["train", "train", "dev", "test"])[binary_demo.events[binary_demo.thread_of] // 4 % 4]
    labels = np.array(binary_demo.column("label").to_pylist())
    flipped = np.where(parts == "test", np.where(labels == "rumor", "fine", "rumor"), labels)
    for name, given in (("a", labels), ("b", flipped)):
        corpus = replace(binary_demo, posts=with_columns(binary_demo.posts, split=parts, label=given))
        store_dataset(corpus, name, positive="rumor", metric="f1")
        rumorray.train(name, "roottext", out=tmp_path / name, settings=QUICK)
    first, second = (rumorray.load(tmp_path / name).manifest for name in "ab")
    assert first.threshold == second.threshold != 0.5
    assert first.scores != second.scores
    assert sorted(contents(tmp_path / "a/learned").values()) == sorted(contents(tmp_path / "b/learned").values())


def test_cross_validation_scores_every_thread_and_saves_a_refit(tmp_path, demo):
    scores = rumorray.train("demo", "majority", out=tmp_path / "m", split="event-cv")
    manifest = rumorray.load(tmp_path / "m").manifest
    assert set(scores["threads"]) == {len(demo)}
    assert (manifest.refitted, manifest.trained_threads) == (True, len(demo))


def test_a_refit_takes_all_threads_for_the_epochs_that_dev_chose(tmp_path, demo):
    model, mark = own_model(tmp_path)
    rumorray.train("demo", model, out=tmp_path / "m", refit=True)
    assert mark.read_text().splitlines() == [f"{len(split(demo, 'event')[0].train)} 5", f"{len(demo)} 2"]


def test_a_refit_keeps_dev_apart_where_dev_steers_the_rate(tmp_path, demo):
    model, mark = own_model(tmp_path, halve_after=1)
    rumorray.train("demo", model, out=tmp_path / "m", refit=True)
    assert mark.read_text().splitlines()[1] == f"{len(demo) - len(split(demo, 'event')[0].dev)} 5"


def test_own_code_travels_and_runs_only_when_trusted(tmp_path, demo, feed):
    model, mark = own_model(tmp_path)
    rumorray.train("demo", model, out=tmp_path / "m")
    moved = (tmp_path / "m").rename(tmp_path / "elsewhere")
    shutil.rmtree(tmp_path / "mine")
    mark.unlink()
    for attempt in (lambda: rumorray.load(moved), lambda: rumorray.predict(moved, feed, tmp_path / "out.csv")):
        with pytest.raises(UserError, match="--trust-code"):
            attempt()
    assert not mark.exists()
    assert list(rumorray.load(moved, trust_code=True).predict(feed)["id"]) == ids(demo)
    assert mark.exists()


@pytest.mark.parametrize("name", ["kit.nets.flat:Flat", "kit/nets/flat.py:Flat"])
def test_a_package_travels_too(tmp_path, monkeypatch, feed, name):
    (tmp_path / "kit/nets").mkdir(parents=True)
    for package in ("kit", "kit/nets"):
        (tmp_path / package / "__init__.py").touch()
    (tmp_path / "kit/base.py").write_text("from rumorray.models.chance import Majority")
    (tmp_path / "kit/nets/flat.py").write_text("from ..base import Majority\nclass Flat(Majority): ...")
    monkeypatch.chdir(tmp_path)
    rumorray.train("demo", name, out="m")
    shutil.rmtree("kit")
    assert len(rumorray.load("m", trust_code=True).predict(feed.head(1))) == 1


def test_a_failed_training_leaves_the_earlier_model_and_a_good_one_replaces_it(tmp_path):
    model, _ = own_model(tmp_path)
    out = tmp_path / "models/m"
    rumorray.train("demo", "roottext", out=out, settings=QUICK)
    before = contents(out.parent)
    with pytest.raises(UserError, match="after `save` and `load`"):
        rumorray.train("demo", model.replace(":Choosy", ":Forgetful"), out=out, force=True)
    assert contents(out.parent) == before
    rumorray.train("demo", "majority", out=out, force=True)
    assert rumorray.load(out).manifest.model == "majority"
    assert list(out.parent.iterdir()) == [out]
    assert not (out / "learned/weights.safetensors").exists()


def test_nothing_but_a_saved_model_is_overwritten(tmp_path, saved):
    shutil.copytree(saved, tmp_path / "model")
    (tmp_path / "papers").mkdir()
    for file in ("notes.txt", "papers/notes.txt", "model/notes.txt"):
        (tmp_path / file).write_text("mine")
    before = contents(tmp_path)
    for out, message in [("notes.txt", "not a saved model"), ("papers", "not a saved model"), ("model", "notes.txt")]:
        with pytest.raises(UserError, match=message):
            rumorray.train("demo", "majority", out=tmp_path / out)
    assert contents(tmp_path) == before


def test_each_damaged_or_missing_file_is_named(tmp_path, saved):
    folder = shutil.copytree(saved, tmp_path / "copy")
    for file, content in contents(folder).items():
        assert file.suffix in (".json", ".safetensors")
        for spoil in (lambda file=file, content=content: file.write_bytes(content[:-1]), file.unlink):
            spoil()
            with pytest.raises(UserError, match=file.name):
                rumorray.load(folder)
        file.write_bytes(content)
    assert rumorray.load(folder).manifest.model == "meantext"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda network: network.content.__setitem__(1, torch.nn.Sigmoid()), "predicts otherwise than it did"),
        (lambda network: network.add_module("head", network._modules.pop("classify")), "not what saved.*classify"),
    ],
    ids=["another activation", "a renamed layer"],
)
def test_a_saved_model_is_refused_by_code_that_has_changed(saved, monkeypatch, change, message):
    usual = MeanText.build_network
    monkeypatch.setattr(MeanText, "build_network", lambda self: change(network := usual(self)) or network)
    with pytest.raises(UserError, match=message):
        rumorray.load(saved)


def test_a_model_of_a_newer_revision_is_refused_by_name(tmp_path, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(Majority, "spec", replace(Majority.spec, revision=7))
        rumorray.train("demo", "majority", out=tmp_path / "m")
    with pytest.raises(UserError, match=r"revision 7 of majority.*Upgrade"):
        rumorray.load(tmp_path / "m")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    (tmp_path / "rumorray.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(UserError, match=r"format 3.*Upgrade"):
        rumorray.load(tmp_path)


def test_a_model_or_split_that_the_dataset_cannot_serve_is_refused(tmp_path, demo):
    store_dataset(replace(demo, posts=with_columns(demo.posts, publisher=[None] * len(demo.posts))), "bare")
    with pytest.raises(UserError, match="no publishers"):
        rumorray.train("bare", "meantext-psa-sum", out=tmp_path / "m")
    with pytest.raises(UserError, match="no published split"):
        rumorray.train("bare", "majority", out=tmp_path / "m", split="published")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_two_workers_refit_for_the_epochs_that_dev_chose(tmp_path, demo):
    model, mark = own_model(tmp_path)
    rumorray.train("demo", model, out=tmp_path / "m", refit=True, workers=2)
    assert mark.read_text().splitlines()[2:] == [f"{len(demo)} 2"] * 2
    assert rumorray.load(tmp_path / "m", trust_code=True).manifest.trained_threads == len(demo)


def test_more_folds_than_can_be_held_are_refused(tmp_path):
    with pytest.raises(UserError, match="up to 10 folds"):
        rumorray.train("demo", "majority", out=tmp_path / "model", split="event-loo")
