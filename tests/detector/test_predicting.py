import csv
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import rumorray
from rumorray import UserError
from rumorray.data.schema import with_columns
from tests.helpers import command, ids, store_dataset
from tests.tiny_encoders import tiny_encoder

PROBABILITIES = ["p_non-rumor", "p_false", "p_true", "p_unverified"]
READERS = {
    "csv": pd.read_csv,
    "tsv": lambda file: pd.read_csv(file, sep="\t"),
    "jsonl": lambda file: pd.read_json(file, lines=True),
    "parquet": pd.read_parquet,
}


def rows_of(file):
    with file.open(newline="", encoding="utf-8") as lines:
        return list(csv.DictReader(lines))


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr("rumorray.detector.feed.PIECE_ROWS", 400)


def test_a_shuffled_feed_in_pieces_gives_what_the_model_gives_whole_threads(saved, demo, feed, small_pieces):
    detector, shuffled = rumorray.load(saved), feed.sample(frac=1, random_state=0)
    predictions = detector.predict(shuffled)
    assert list(predictions) == ["id", "label", *PROBABILITIES]
    assert list(predictions["id"]) == list(shuffled["id"][shuffled["kind"] == "source"])
    expected = detector._saved.model.predict_proba(demo.unlabelled())
    in_order = predictions.set_index("id").loc[ids(demo)]
    np.testing.assert_allclose(in_order[PROBABILITIES], expected, atol=1e-5)
    assert list(in_order["label"]) == [demo.labels[number] for number in expected.argmax(axis=1)]


@pytest.mark.parametrize("suffix", READERS)
def test_each_format_holds_the_same_table(tmp_path, saved, feed, suffix, small_pieces):
    rumorray.predict(saved, feed, tmp_path / f"out.{suffix}", keep=["text", "label"])
    expected = rumorray.load(saved).predict(feed, keep=["text", "label"])
    assert list(expected)[-2:] == ["text", "input_label"]
    pd.testing.assert_frame_equal(READERS[suffix](tmp_path / f"out.{suffix}"), expected, check_dtype=False, atol=1e-6)


def test_bad_rows_are_set_aside_and_orphans_are_scored(tmp_path, saved):
    lines = [
        "id,parent_id,text,time",
        "a,,the giant moon,",
        "b,gone,the tiny river,",
        "c,b,hoax,",
        "d,,,",
        "e,,a cloud,yesterday",
        "a,,a tower,",
        "f,g,one,",
        "g,f,other,",
        "h,,too,many,cells",
        "i,,NA,",
    ]
    (tmp_path / "in.csv").write_text("\n".join(lines))
    tally = rumorray.predict(saved, tmp_path / "in.csv", tmp_path / "out.csv")
    assert [row["id"] for row in rows_of(tmp_path / "out.csv")] == ["a", "b", "i"]
    assert (tally.rows, tally.scored, tally.orphans, tally.rejected) == (10, 3, 1, 6)
    reasons = {"5": "no text", "6": "yesterday", "7": "same id as row 2", "8": "circle", "9": "circle", "10": "5 cells"}
    rejects = rows_of(tmp_path / "out.rejects.csv")
    assert [reject["row"] for reject in rejects] == list(reasons)
    assert all(reasons[reject["row"]] in reject["reason"] for reject in rejects)
    assert len(rumorray.load(saved).predict(tmp_path / "in.csv").attrs["rejects"]) == 6

    (tmp_path / "in.csv").write_text(lines[0])
    rumorray.predict(saved, tmp_path / "in.csv", tmp_path / "out.csv")
    assert list(pd.read_csv(tmp_path / "out.csv")) == ["id", "label", *PROBABILITIES]
    assert not (tmp_path / "out.rejects.csv").exists()


def test_posts_that_share_a_rounded_id_are_named_and_not_merged(saved, caplog):
    posts = pd.DataFrame({"id": ["1.37041E+18"] * 2, "text": ["the moon", "a secret river"]})
    assert list(rumorray.load(saved).predict(posts)["id"]) == list(posts["id"])
    assert "rounded the id 1.37041E+18" in caplog.text


def test_text_stays_text_in_a_spreadsheet(tmp_path, saved):
    texts = ["=1+1", "@moon, a\nriver", '+"cloud"', "plain"]
    posts = pd.DataFrame({"id": ["-a", "2", "3", "4", "-a"], "text": [*texts, "again"], "=note": ""})
    rumorray.predict(saved, posts, tmp_path / "out.csv", keep=["text", "=note"])
    rows = rows_of(tmp_path / "out.csv")
    assert [row["text"] for row in rows] == [*(f"'{text}" for text in texts[:3]), "plain"]
    assert (rows[0]["id"], rows[0]["'=note"]) == ("'-a", "")
    assert rows_of(tmp_path / "out.rejects.csv")[0]["content"] == "'-a,again"


def test_nothing_is_lost_to_the_output(tmp_path, saved):
    model, posts = shutil.copytree(saved, tmp_path / "model"), tmp_path / "in.rejects.csv"
    posts.write_text("text\nthe moon\n")
    (tmp_path / "link.csv").symlink_to(posts)
    os.link(posts, tmp_path / "twin.csv")
    for name in ("earlier.csv", "other.rejects.csv"):
        (tmp_path / name).write_text("mine")
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.*")}
    for out in ("in.rejects.csv", "in.csv", "link.csv", "twin.csv", "model/model.json", "model", "other.csv"):
        with pytest.raises(UserError, match="Give --out"):
            rumorray.predict(model, posts, tmp_path / out, format="csv")
    with pytest.raises(UserError, match="row 1 has no text"):
        rumorray.predict(model, pd.DataFrame({"id": ["a"], "text": [""]}), tmp_path / "earlier.csv", overwrite=True)
    assert {file: file.read_bytes() for file in tmp_path.rglob("*.*")} == before


def test_top_and_threshold_pick_from_all_pieces(saved_binary, feed, small_pieces):
    detector = rumorray.load(saved_binary)
    everything = detector.predict(feed)
    assert list(everything["label"] == "rumor") == list(everything["p_rumor"] >= detector.manifest.threshold)
    assert list(detector.predict(feed, top=7)["id"]) == list(everything.nlargest(7, "p_rumor")["id"])
    assert list(detector.predict(feed, threshold=0.3)["id"]) == list(everything["id"][everything["p_rumor"] >= 0.3])
    calm = detector.predict(feed, top=3, rank_by=["FINE"])
    assert list(calm["p_fine"]) == list(everything["p_fine"].nlargest(3))


def test_a_group_of_duplicates_is_shown_by_its_highest_post(saved):
    story = "the giant moon seen near a tiny river tower today"
    texts = [story, "a cloud again", f"RT @someone: {story} shocking", story.upper()]
    posts, detector = pd.DataFrame({"id": list("abcd"), "text": texts}), rumorray.load(saved)
    leader = detector.predict(posts).set_index("id")["p_false"][["a", "c", "d"]].idxmax()
    queue = detector.predict(posts, group_duplicates=True).set_index("id")
    assert queue["duplicates"].to_dict() == {leader: 2, "b": 0}
    assert set(queue["duplicate_ids"][leader].split()) == set("acd") - {leader}
    assert detector.predict(posts, group_duplicates=True, threshold=1, top=2).shape == (0, 9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top": 0}, "--top"),
        ({"threshold": 50}, "from 0 to 1"),
        ({"rank_by": ["flase"]}, "Did you mean 'false'"),
        ({"keep": ["link"]}, "no column 'link'"),
        ({"format": "checkthat"}, "labels 0 and 1"),
    ],
)
def test_a_mistaken_option_is_named(tmp_path, saved, feed, options, message):
    with pytest.raises(UserError, match=message):
        rumorray.predict(saved, feed, tmp_path / "out.csv", **options)
    assert not list(tmp_path.iterdir())


def test_another_language_is_pointed_out(saved, feed, caplog):
    detector = rumorray.load(saved)
    detector.predict(feed)
    assert "unlike" not in caplog.text
    detector.predict(pd.DataFrame({"text": ["de maan is weer gezien http://a.example", "луна над реката", "the moon"]}))
    assert "67% of the posts are unlike the training data" in caplog.text


def test_a_submission_has_the_labs_layout_or_is_not_written(tmp_path, saved_binary, feed):
    texts = feed["text"][feed["kind"] == "source"].head(60)
    tweets = {str(1234567890123456781 - number): text for number, text in enumerate(texts)}
    test, out = tmp_path / "CT22_english_1A_checkworthy_test.tsv", tmp_path / "subtask1A_checkworthy_english.tsv"
    lines = ["topic\ttweet_id\ttweet_url\ttweet_text", *(f'Moon\t{n}\tx\t"{text}' for n, text in tweets.items())]
    test.write_text("\n".join(lines))
    rumorray.predict(saved_binary, test, out, format="checkthat", run_id="run-1")
    labels = [int(label == "rumor") for label in rumorray.load(saved_binary).predict(test)["label"]]
    assert set(labels) == {0, 1}
    rows = [f"Moon\t{tweet}\t{label}\trun-1" for tweet, label in zip(tweets, labels, strict=True)]
    assert out.read_text().splitlines() == ["topic\ttweet_id\tclass_label\trun_id", *rows]

    test.write_text("\n".join([*lines, "Moon\t7\tx\t"]))
    with pytest.raises(UserError, match=r"every tweet.*row 62 has no text"):
        rumorray.predict(saved_binary, test, tmp_path / "short.tsv", format="checkthat")
    assert not (tmp_path / "short.tsv").exists()


def test_the_commands_go_from_a_users_table_to_scores_without_ray(tmp_path, feed):
    posts, model, out = tmp_path / "posts.csv", tmp_path / "model", tmp_path / "out.csv"
    sources = feed[feed["kind"] == "source"].drop(columns=["id", "parent_id", "kind"])
    sources.rename(columns={"text": "body", "label": "verdict"}).to_csv(posts, index=False)
    rumorray.import_dataset(posts, "mine", columns={"text": "body", "label": "verdict"})
    trained = command("train", "--dataset", "mine", "--model", "majority", "--out", model)
    assert "95% interval" in trained.stdout, trained.stderr
    elsewhere = os.environ | {"RUMORRAY_HOME": str(tmp_path / "absent"), "PYTHONPROFILEIMPORTTIME": "1"}
    predicted = command("predict", model, posts, "--out", out, "--keep", "verdict", env=elsewhere)
    assert (predicted.returncode, predicted.stdout) == (0, ""), predicted.stderr
    assert "pyarrow" in predicted.stderr
    assert " ray\n" not in predicted.stderr
    assert not (tmp_path / "absent").exists()
    scored = command("score", posts, out, "--column", "label=verdict", "--column", "text=body", "--format", "json")
    labels = pd.read_csv(out)
    assert json.loads(scored.stdout)[0]["score"] == pytest.approx((labels["label"] == labels["verdict"]).mean())


@pytest.mark.slow
def test_two_workers_write_what_one_process_does(tmp_path, saved, feed):
    shuffled = feed.sample(frac=1, random_state=0)
    for name, workers in (("one", None), ("two", 2)):
        rumorray.predict(saved, shuffled, tmp_path / f"{name}.parquet", keep=["text"], workers=workers)
    pd.testing.assert_frame_equal(
        *(pd.read_parquet(tmp_path / f"{name}.parquet") for name in ("one", "two")), atol=1e-5
    )


def test_the_manuals_python_example_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/own-data.md").read_text()
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(page.split("```python")[1].split("```")[0], names)
    assert list(names["predictions"]["label"]) == list(pd.read_parquet("predictions.parquet")["label"])


def test_features_are_judged_over_the_whole_feed(tmp_path, demo, small_pieces):
    flags = pa.array(np.where(demo.targets == 1, "1", "0")[demo.thread_of])
    store_dataset(replace(demo, posts=with_columns(demo.posts, **{"feature.verified": flags})), "flagged")
    rumorray.train(
        "flagged",
        "bert-tabular",
        out=tmp_path / "m",
        settings={"encoder": tiny_encoder("bert"), "batch_size": 32, "learning_rate": 0.005},
    )
    detector = rumorray.load(tmp_path / "m")
    posts = pd.DataFrame({"text": "the moon", "verified": [True] * 600 + [None] * 599 + [False]})
    chances = detector.predict(posts)["p_false"].to_numpy()
    np.testing.assert_allclose(chances[600:], chances[-1], atol=1e-5)
    assert abs(chances[0] - chances[-1]) > 1e-4
    with pytest.raises(UserError, match=r"lack features.*verified.*--zero-fill"):
        detector.predict(posts[598:])
    assert detector.predict(posts[["text"]][:1], zero_fill=True)["p_false"][0] == pytest.approx(chances[-1], abs=1e-5)


def test_a_publisher_is_the_same_in_any_case_as_in_an_import(tmp_path, feed):
    rumorray.import_dataset(feed.assign(publisher=feed["publisher"].str.upper()), "mine")
    rumorray.train("mine", "meantext-psa-sum", out=tmp_path / "model", settings={"epochs": 2})
    name = feed["publisher"][feed["kind"] == "source"].mode()[0]
    posts = pd.DataFrame({"text": "the moon", "publisher": [name.upper(), name.lower(), name.title(), "stranger"]})
    *known, unknown = rumorray.load(tmp_path / "model").predict(posts)["p_false"]
    assert known == pytest.approx([known[0]] * 3, abs=1e-6)
    assert known[0] != pytest.approx(unknown, abs=1e-5)
