"""Appending verdicts, and training again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score
from typer.testing import CliRunner

import rumorray
from rumorray import UserError
from rumorray.api.training import restore_model
from rumorray.cli import app
from rumorray.data.splits import default_split, split
from rumorray.detector.exposure import Exposure
from rumorray.detector.retraining import NotReplacedError
from tests.detector.desks import QUICK, fill_in, posts, sheet
from tests.helpers import ids

pytestmark = pytest.mark.usefixtures("here")


def append(source, name="desk", **options):
    return rumorray.import_dataset(source, name, append=True, **options)


def labels(name="desk"):
    return rumorray.export_dataset(name).set_index("id")["label"].fillna("").to_dict()


def parts(name="desk"):
    [fold] = split(rumorray.load_corpus(name), default_split(rumorray.fetch_dataset(name)), needs_dev=False)
    return {
        post: part for part, each in {"train": fold.train, "dev": fold.dev, **fold.tests}.items() for post in ids(each)
    }


def train(dataset="desk", model="rumor-best", **options):
    return rumorray.train(dataset, model, out="model", settings=QUICK if model == "rumor-best" else None, **options)


def seal():
    return Path("model/rumorray.json").read_bytes()


def test_only_verdicts_are_taken_and_a_known_id_takes_the_newer_one(claims_model):
    feed = posts(40, 1, "n")
    rumorray.predict(claims_model, feed, "q.xlsx", top=10, keep=["label"])
    first, second, third = sheet("q.xlsx")["id"][:3]
    with pytest.raises(UserError, match="no verdicts"):
        append("q.xlsx")
    with pytest.raises(UserError, match="model's own label"):
        append("q.xlsx", columns={"label": "guess"})
    fill_in("q.xlsx", {first: "no"})
    assert append(feed.drop(columns="label"), "by-labels", labels="q.xlsx").info.threads == 1
    info = append("q.xlsx").info
    assert (labels(), info.labels, info.positive) == ({first: "no"}, ("no", "yes"), "yes")
    fill_in("q.xlsx", {first: "YES ", second: "no"})
    assert f"Added: 1 thread (no 1)\nChanged: 1 label ({first}: no to yes)" in append("q.xlsx").summary
    fill_in("q.xlsx", {second: "no"})
    assert "Added: 0 threads\nChanged: 0 labels" in append("q.xlsx").summary
    fill_in("q.xlsx", {second: "yes", third: "ys"})
    with pytest.raises(UserError, match=f"'ys' for {third}"):
        append("q.xlsx")
    assert (labels(), len(rumorray.dataset_versions("desk"))) == ({first: "yes", second: "no"}, 2)
    rumorray.restore_dataset("desk")
    assert labels() == {first: "no"}


@pytest.mark.parametrize(
    "edit",
    [
        lambda table: table,
        lambda table: table.drop(columns=["p_no", "p_yes"]),
        lambda table: table.drop(columns="rank").rename(columns=lambda name: name.replace("_", " ").title()),
    ],
    ids=["as written", "without probabilities", "respelt"],
)
def test_a_csv_queues_verdicts_are_taken_and_its_guesses_refused(claims_model, edit):
    rumorray.import_dataset(posts(9), "desk", columns={"label": "label"})
    rumorray.predict(
        claims_model, pd.DataFrame({"id": ["-a", "b"], "text": ["@x poison", "weather"]}), "q.csv", seen="s"
    )
    edit(pd.read_csv("q.csv")).to_csv("q.csv", index=False)
    with pytest.raises(UserError, match="model's own prediction"):
        append("q.csv")
    pd.read_csv("q.csv").assign(Verdict=["no", None]).to_csv("filled.csv", index=False)
    append("filled.csv")
    assert rumorray.export_dataset("desk")[["id", "text", "label"]][9:].to_numpy().tolist() == [
        ["-a", "@x poison", "no"]
    ]


def test_a_table_is_read_as_the_first_was_and_the_last_file_wins():
    table = posts(6).rename(columns={"text": "body", "label": "class"}).assign(likes=3)
    rumorray.import_dataset(table[:4], "desk", columns={"text": "body", "label": "class"}, features=["likes"])
    append([table[3:].assign(**{"class": "no"}), posts(6)[4:].assign(label=["yes", None])])
    assert list(labels().values())[3:] == ["no", "yes", "no"]
    assert list(rumorray.export_dataset("desk")["feature.likes"]) == [3] * 6


def test_an_id_that_stands_for_another_post_is_refused_and_made_ids_go_by_text():
    rumorray.import_dataset(posts(5).assign(label=["yes"] + ["no"] * 4), "desk")
    with pytest.raises(UserError, match=r"'p0' has another post's text.*--column id="):
        append(posts(5, 1))
    append(pd.concat([posts(1, 1), posts(5)[2:3]]).assign(label="yes"), columns={"id": ""})
    assert list(labels().values()) == ["yes", "no", "yes", "no", "no", "yes"]


def test_a_late_reply_joins_its_thread():
    rumorray.import_dataset(posts(3), "desk")
    append(pd.DataFrame({"id": ["r", "s"], "parent_id": ["p1", "r"], "text": ["fake", "is it"]}))
    assert rumorray.load_corpus("desk").reply_counts.tolist() == [0, 2, 0]


@settings(max_examples=4)
@given(st.integers(30, 90), st.lists(st.integers(1, 40), min_size=1, max_size=3), st.booleans())
def test_threads_keep_their_part_and_events_stay_whole(size, days, has_events):
    every = posts(size + sum(days)).drop(columns=[] if has_events else ["event"])
    rumorray.import_dataset(every[:size], "desk", replace=True, infer_events=has_events)
    for end in size + np.cumsum(days):
        before = parts()
        append(every[:end].assign(label=np.random.default_rng(end).permutation(every["label"][:end])))
        assert (parts().items() >= before.items(), len(parts())) == (True, end)
    if has_events:
        assert every["id"].map(parts()).groupby(every["event"]).nunique().max() == 1


def test_new_events_are_held_out_in_the_usual_share_unless_the_split_is_the_tables_own():
    for name, table in (("desk", posts(30)), ("own", posts(30).assign(split=["train"] * 21 + ["test"] * 9))):
        rumorray.import_dataset(table, name)
        append(posts(900, 1, "n"), name)
    assert list(parts().values()).count("test") / 930 == pytest.approx(0.225, abs=0.05)
    assert list(parts("own").values()).count("test") == 9


@pytest.mark.parametrize("kind", ["event", "mixed"])
def test_a_replaced_dataset_keeps_the_models_parts_and_a_refit_is_compared_fairly(kind, caplog):
    caplog.set_level("INFO")
    rumorray.import_dataset(posts(300), "desk")
    train(split=kind, refit=True)
    before = Exposure.read(Path("model"))
    rumorray.import_dataset(pd.concat([posts(48, 1, "n"), posts(300)]), "desk", replace=True)
    tested = train(split=kind)["threads"][0]
    assert Exposure.read(Path("model")).parts[48:].tolist() == before.parts.tolist()
    assert f"On the {tested} held-out posts that neither" in caplog.text


def test_posts_that_the_saved_model_learned_from_are_not_compared(caplog):
    caplog.set_level("INFO")
    rumorray.import_dataset(posts(300), "desk")
    train(refit=True)
    rumorray.import_dataset(posts(300, prefix="renamed"), "other")
    with pytest.raises(NotReplacedError, match="only 0 held-out posts"):
        train("other")


def without_a_cue():
    """The training part calls one of the cues harmless."""
    table = posts(900, 1, "n").assign(split=["train"] * 600 + ["test"] * 300)
    table.loc[table["text"].str.contains("poison") & (table["split"] == "train"), "label"] = "no"
    return table


@pytest.mark.parametrize(
    ("table", "model", "cause"),
    [
        (posts(50, 1, "n"), "rumor-best", "takes 30 posts"),
        (posts(400, 1, "n"), "majority", "not been shown to beat guessing"),
        (without_a_cue(), "rumor-best", "^(?!.*guessing).*accuracy is clearly worse"),
        (posts(400, 1, "n").replace({"yes": "a", "no": "b"}), "rumor-best", "has the labels no, yes"),
    ],
)
def test_a_good_model_stays_unless_forced_and_can_be_had_back(claims_model, table, model, cause):
    shutil.copytree(claims_model, "model")
    good = seal()
    rumorray.import_dataset(table, "desk")
    with pytest.raises(NotReplacedError, match=cause):
        train(model=model, overwrite=True)
    assert seal() == good
    train(model=model, force=True)
    forced = seal()
    assert (restore_model("model").dataset.name, seal()) == ("claims", good)
    assert len(rumorray.load("model").predict(posts(3))) == 3
    assert (restore_model("model").dataset.name, seal()) == ("desk", forced)


def test_a_refusal_prints_the_scores_and_exits_3(claims_model):
    shutil.copytree(claims_model, "model")
    rumorray.import_dataset(posts(200, 1), "desk")
    done = CliRunner().invoke(app, "train --dataset desk --model majority --out model --format json")
    [accuracy, *_] = json.loads(done.stdout)
    assert (done.exit_code, accuracy["score"]) == (3, accuracy["majority"])
    with pytest.raises(UserError, match="no previous model"):
        restore_model("model")


def test_a_model_saved_without_its_exposure_is_compared_by_its_datasets_version(monkeypatch, caplog):
    caplog.set_level("INFO")
    rumorray.import_dataset(posts(300), "desk")
    with monkeypatch.context() as earlier:
        earlier.setattr(Exposure, "write", lambda self, folder: None)
        train()
    append(posts(30, 1, "n"))
    assert f"On the {train()['threads'][0]} held-out posts that neither" in caplog.text


def test_each_language_is_scored_beside_its_own_baseline():
    rng = np.random.default_rng(0)
    gold = pd.DataFrame(
        {"id": range(200), "lang": ["ar"] * 100 + ["en"] * 99 + ["nl"], "label": [0] * 62 + [1] * 128 + [0] * 10}
    )
    chances = rng.random(200).round(3)
    predicted = gold[["id"]].assign(label=(chances > 0.9) * 1, p_0=1 - chances, p_1=chances)
    scores = rumorray.score(gold, predicted).set_index("metric")
    assert scores.loc["accuracy", ["majority", "majority_ar", "posts_en"]].tolist() == [0.64, 0.62, 99]
    assert scores["score_ar"]["accuracy"] == (predicted["label"] == gold["label"])[:100].mean()
    assert scores["score_en"]["average_precision"] == pytest.approx(
        average_precision_score(gold["label"][100:199], chances[100:199])
    )
    assert "score_nl" not in scores
    sure = rumorray.score(gold, predicted.assign(label=1, p_0=0.05, p_1=0.95)).set_index("metric")["score"]
    assert sure["calibration_error"] == pytest.approx(0.95 - 0.64)
    for name, table in (("gold.csv", gold), ("predicted.csv", predicted)):
        table.to_csv(name, index=False)
    assert "(62.0)" in CliRunner().invoke(app, "score gold.csv predicted.csv").stdout
