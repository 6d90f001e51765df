"""Files shaped like this field's public ones, with invented text. Each gives the right posts, or names the cause."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pytest

import rumorray
from rumorray import UserError
from tests.helpers import command

CASES = Path(__file__).parent / "cases"
BRIDGE, LIBRARY = "The river bridge is closed until spring", "The town library opens a reading room"
TWEET = 1765012345678901234


def imported(source, **options):
    """The dataset's posts, with None for gaps and each parent's position, and the summary."""
    found = rumorray.import_dataset(
        CASES / source if isinstance(source, str) else source, "mine", replace=True, **options
    )
    corpus = rumorray.load_corpus("mine")
    return corpus.posts.to_pydict() | {"parent": corpus.parents.tolist(), "summary": found.summary}


def json_lines(file, *values):
    file.write_text("\n".join(map(json.dumps, values)))
    return file


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RUMORRAY_HOME", str(folder))
        rumorray.train("demo", "majority", out=folder / "model")
    return rumorray.load(folder / "model")


@pytest.mark.parametrize("year", [2017, 2019])
def test_rumoureval(tmp_path, year):
    key = json.loads((CASES / "rumoureval/subtaskB.json").read_text())
    nested = {"subtaskaenglish": dict.fromkeys(key, "support"), "subtaskbenglish": key}
    posts = imported(
        "rumoureval/rumoureval-data", labels=json_lines(tmp_path / "key.json", key if year == 2017 else nested)
    )
    assert posts["parent"] == [-1, 0, 1, -1, 3, -1]
    assert posts["event"] == ["bridge", None, None, "library", None, "library"]
    assert posts["label"] == ["false", None, None, "true", None, "unverified"]


def test_pheme_without_annotations():
    assert imported("pheme-rnr/pheme-rnr-dataset")["label"][::2] == ["non-rumor", "rumor", "rumor"]


def test_the_original_within_a_retweet_is_the_source(detector):
    posts = imported("retweets/tweets.jsonl")
    assert (posts["kind"], posts["publisher"]) == (["source", *["repost"] * 3, "source"], ["1", "11", "12", "13", "2"])
    assert posts["text"][0].endswith("Monday of next month")
    assert "Left out" not in posts["summary"]
    predictions = detector.predict(CASES / "retweets/tweets.jsonl")
    assert (list(predictions["id"]), predictions.attrs["rejects"]) == ([str(TWEET), str(TWEET + 9)], [])


def test_a_retweet_lends_its_label_and_the_tweet_itself_stands_before_its_copy(tmp_path):
    original = {"id_str": "1", "full_text": BRIDGE, "user": {"id_str": "7"}}
    retweet = {"id_str": "2", "text": "RT @a: The river…", "retweeted_status": original, "label": "fake"}
    posts = imported(json_lines(tmp_path / "a.jsonl", retweet))
    assert (posts["text"][0], posts["publisher"][0], posts["label"]) == (BRIDGE, "7", ["fake", None])
    posts = imported(json_lines(tmp_path / "b.jsonl", retweet, original | {"label": "real"}))
    assert (posts["id"], posts["label"]) == (["1", "2"], ["real", None])


def test_twarc_csv():
    posts = imported("twarc-csv/tweets.csv")
    assert (posts["kind"], posts["publisher"]) == (["source", "reply", "repost"], ["1", "2", "3"])
    assert posts["text"][0] == "The river bridge\nis closed until spring & more"
    assert [time.minute for time in posts["time"]] == [5, 6, 7]


def test_reddit():
    posts = imported("reddit-parents/posts.ndjson", columns={"text": "body", "publisher": "author"})
    assert (posts["parent"], posts["publisher"]) == ([-1, 0, 1], ["desk_1", None, "desk_2"])
    frame = pd.DataFrame({"id": ["t3_1ab2cd", "t1_kx01"], "parent_id": [None, "t3_1ab2cd"], "text": "a"})
    assert imported(frame)["parent"] == [-1, 0]


@pytest.mark.parametrize("name", ["result.json", "messages.json"])
def test_telegram(name):
    posts = imported(f"nested-json/{name}", columns={"parent_id": "reply_to_message_id"})
    assert (posts["parent"], posts["text"]) == ([-1, 0, -1], [BRIDGE, "Who says so", LIBRARY])


def test_a_dotted_name_reaches_into_json_parquet_and_frames(tmp_path):
    rows = [
        {"record": {"text": BRIDGE, "langs": ["en"]}, "user": {"name": "ann", "stats": {"fans": 3}}, "tags": [{"a": 1}]}
    ]
    pd.DataFrame(rows).to_parquet(tmp_path / "a.parquet")
    feed = json_lines(tmp_path / "a.json", {"cursor": "c", "feed": rows})
    for source in (json_lines(tmp_path / "a.jsonl", *rows), feed, tmp_path / "a.parquet", pd.DataFrame(rows)):
        posts = imported(
            source, columns={"text": "record.text", "publisher": "user.name"}, features=["user.stats.fans"]
        )
        assert (posts["text"], posts["publisher"], posts["feature.user.stats.fans"]) == ([BRIDGE], ["ann"], [3])
    with pytest.raises(UserError, match=r"no column 'record'. It has: 'record\.text'"):
        imported(tmp_path / "a.jsonl", columns={"text": "record"})


def test_other_platforms_ids_are_no_tweets():
    assert set(imported("foreign-ids/posts.csv")["post_id"]) == {None}
    assert "2010" not in command("audit", "mine").stdout
    mastodon, tiktok, tweet_of_2011 = "112043712345678901", "7342912345678901234", "112043712345678902"
    frame = pd.DataFrame(
        {"id": [mastodon, tiktok, tweet_of_2011], "time": ["2024-03-05", None, "2011-09-09"], "text": "a"}
    )
    assert imported(frame)["post_id"] == [None, None, tweet_of_2011]
    assert imported(frame, columns={"post_id": "id"})["post_id"] == imported(frame)["id"]


def test_no_header(detector):
    columns = {"text": "3", "label": "2"}
    assert imported("no-header/train.tsv", columns=columns, header=False)["label"] == ["true", "false", "half-true"]
    assert len(detector.predict(CASES / "no-header/train.tsv", columns=columns, header=False)) == 3
    for named in (columns, {}):
        with pytest.raises(UserError, match=r"header seems to be missing.*--no-header"):
            imported("no-header/train.tsv", columns=named)


def test_several_files_whose_ids_restart():
    files = [CASES / f"several-files/Town_{part}.csv" for part in ("Train", "Val", "Test")]
    run = command(
        "data", "import", *files, "--name", "mine", "--column", "text=tweet", "--each", "split=train,val,test"
    )
    assert "Split: train 2, dev 1, test 1" in run.stdout, run.stderr
    assert rumorray.load_corpus("mine").column("id").to_pylist() == ["1:1", "1:2", "2:1", "3:1"]
    assert imported([pd.read_csv(file) for file in files], columns={"text": "tweet"})["id"][-1] == "3:1"
    with pytest.raises(UserError, match="2 values for 3 files"):
        imported(files, columns={"text": "tweet"}, each={"split": ["train", "test"]})


def test_several_files_of_one_crawl_share_their_posts(tmp_path):
    first = json_lines(tmp_path / "a.jsonl", {"id": 1, "text": BRIDGE})
    second = json_lines(tmp_path / "b.jsonl", {"id": 1, "text": BRIDGE}, {"id": 2, "parent_id": 1, "text": "no"})
    posts = imported([first, second])
    assert (posts["id"], posts["parent"]) == (["1", "2"], [-1, 0])
    assert f"row 1 of {second}: repeats" in posts["summary"]
    with pytest.raises(UserError, match=r"b.jsonl, row 1 has the same id as row 1 of .*a.jsonl, and other values"):
        imported([first, second], each={"split": ["train", "test"]})


def test_checkthat_of_other_years(tmp_path):
    posts = imported("checkthat-years/CT24_checkworthy_english_dev.tsv")
    assert (posts["id"], posts["label"]) == (["26", "27", "28"], ["no", "yes", "no"])
    (tmp_path / "2021.tsv").write_text(
        "topic_id\ttweet_id\ttweet_url\ttweet_text\tclaim\tcheck_worthiness\nt\t5\tu\ta\t1\t0\n"
    )
    assert (
        imported(tmp_path / "2021.tsv")["label"],
        imported(tmp_path / "2021.tsv", columns={"label": "claim"})["label"],
    ) == (["0"], ["1"])


def test_a_named_column_may_be_in_the_file_of_labels(tmp_path):
    (tmp_path / "labels.csv").write_text("key,verdict\n26,fake\n")
    options = {"labels": tmp_path / "labels.csv", "columns": {"id": "key", "label": "verdict"}}
    assert imported(pd.DataFrame({"id": [25, 26], "text": "a"}), **options)["label"] == [None, "fake"]
    with pytest.raises(UserError, match="None of the ids"):
        imported(pd.DataFrame({"id": [25], "text": "a"}), **options)


def test_a_checkthat_file_is_the_same_however_it_was_saved(tmp_path):
    file = CASES / "checkthat-1d/data/CT22_english_1D_attentionworthy_dev.tsv"
    expected, table = rumorray.import_dataset(file, "first").info, pd.read_csv(file, sep="\t", dtype=str)
    table = table.rename(columns=lambda name: name.replace("_", " ").title()).assign(note="seen")
    (csv := tmp_path / f"{file.stem}.csv").write_text(f"Dev set\n\n{table.to_csv(index=False, sep=';')};;;;;\n")
    table.to_excel(book := tmp_path / f"{file.stem}.xlsx", index=False)
    for source in (csv, book):
        found = rumorray.import_dataset(source, "mine", replace=True).info
        assert (found.digest, found.metric) == (expected.digest, "weighted_f1")


def test_checkthat_1d(tmp_path):
    assert rumorray.import_dataset(CASES / "checkthat-1d/data", "mine").info.metric == "weighted_f1"
    rumorray.train("mine", "majority", out=tmp_path / "model")
    test, out = next(CASES.glob("checkthat-1d/test/*")), tmp_path / "subtask1D_attentionworthy_english.tsv"
    rumorray.predict(tmp_path / "model", test, out, format="checkthat")
    labels = pd.read_csv(out, sep="\t")["class_label"]
    assert len(labels) == 3
    assert set(labels) <= {"harmful", "yes_asks_question", "no_not_interesting"}
    gold = next(CASES.glob("checkthat-1d/data/*_dev.tsv"))
    rumorray.predict(tmp_path / "model", gold, out, format="checkthat")
    scores = rumorray.score(gold, out)
    assert scores[scores["official"]][["metric", "score"]].to_numpy().tolist() == [
        ["weighted_f1", pytest.approx(1 / 6)]
    ]


@pytest.mark.parametrize("name", ["tweets.js", "prefix-removed.json"])
def test_the_archive_of_an_account(name):
    assert imported(f"x-archive/{name}")["parent"] == [-1, 0, -1]


def test_twitter16_without_trees_and_trees_of_another_shape(tmp_path):
    posts = imported("twitter-other-shapes/twitter16")
    assert (posts["label"], "no folder `tree`" in posts["summary"]) == (["true", "false", "non-rumor"], True)
    (tmp_path / "label.txt").write_text("true\tE\t1\n")
    for fields in ("1\tNone\t1\t2\t3\t4\t5", "1\tNone\t1"):
        (tmp_path / "trees.txt").write_text(f"{fields}\t4:2 5:1 6:1\n")
        with pytest.raises(UserError, match=f"line 1 has {len(fields.split())} fields"):
            imported(tmp_path / "trees.txt", labels=tmp_path / "label.txt")


def test_encodings(tmp_path, detector):
    assert imported("encodings/tweets.jsonl", encoding="utf-16")["parent"] == [-1, 0, -1]
    with pytest.raises(UserError, match=r"--encoding.*utf-16"):
        imported("encodings/tweets.jsonl", skip_bad_rows=True)
    for encoding, text in (("cp1252", "café “open”"), ("gbk", "河上的桥")):
        (file := tmp_path / "posts.csv").write_text(f"text\nplain\n{text}\n", encoding=encoding)
        assert imported(file, encoding=encoding)["text"] == ["plain", text]
        assert list(detector.predict(file, encoding=encoding, keep=["text"])["text"]) == ["plain", text]
        with pytest.raises(UserError, match=r"line 3 is not UTF-8.*--encoding"):
            imported(file, skip_bad_rows=True)
    with pytest.raises(UserError, match="Unknown encoding"):
        imported(file, encoding="zip")


def test_zone_names():
    assert imported("zone-names/posts.csv")["time"] == [
        datetime(2024, 3, 5, 19, 5, tzinfo=UTC),
        datetime(2024, 7, 5, 7, tzinfo=UTC),
    ]


def test_compact_times():
    frame = pd.DataFrame({"text": "a", "time": ["202401311405", "2024013114", "20240131"]})
    assert [f"{time:%F %R}" for time in imported(frame)["time"]] == [
        "2024-01-31 14:05",
        "2024-01-31 14:00",
        "2024-01-31 00:00",
    ]


def test_parents_that_pandas_saved_as_floats(detector):
    for source in (CASES / "float-parents/posts.csv", pd.read_csv(CASES / "float-parents/posts.csv")):
        assert imported(source)["parent"] == [-1, 0, 1]
        assert len(detector.predict(source)) == 1


def test_zstd_with_a_long_window(tmp_path):
    with pytest.raises(UserError, match="zstd -d --long=31"):
        imported(Path(shutil.copy(CASES / "zst-long/RC_2024-03.zst", tmp_path)), columns={"text": "body"})
