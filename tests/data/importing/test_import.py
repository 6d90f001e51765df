import csv
import json
import shutil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rumorray
from benchmarks.events import b_cubed
from rumorray.data.corpus import Corpus
from rumorray.data.importing import building, threads
from rumorray.data.importing.layout import Layout
from rumorray.data.schema import STRING, with_columns
from rumorray.data.writing import SUFFIXES
from rumorray.errors import UserError
from tests.helpers import command, corpora, corpus_of, store_dataset

TWEET = "500000000000000001"


def table(*rows, header="id,text,label,parent_id"):
    return pd.DataFrame([row.split(",") for row in rows], columns=header.split(","))


def imported(source, **options):
    return rumorray.import_dataset(source, "mine", replace=True, **options)


def stored(column):
    return rumorray.load_corpus("mine").column(column).to_pylist()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content, encoding="utf-8")
    return folder


def test_the_summary_tells_what_was_found_and_left_out():
    rows = ["r,no way,,a", "a,mill fire,False,", "b,mayor resigns,false ,", "c,cat elected,TRUE,", "d,rain,,"]
    rows += ["a,mill fire,FALSE,", "e,,true,", "f,lost reply,,gone", "x,loop,,y", "y,loop,,x"]
    result = imported(table(*rows).assign(publisher="ann", url="u"), positive="False")
    assert result.summary.splitlines() == [
        "Imported mine: 5 threads, 1 reply",
        "Labels: false 2, true 1; 2 blank; positive: false",
        "Events: 5, inferred by grouping near-duplicate and same-story posts, the largest has 1 thread",
        "Publishers: 1",
        "Left out: 4 rows",
        "  row 6: repeats an earlier row",
        "  row 7: has no text",
        "  row 9, row 10: has a chain of parents that runs in a circle",
        "1 reply whose parent is not in the table, kept as source posts (row 8)",
        "Columns not used (see --column and --feature): 'url'",
    ]
    assert result.left_out["row"].tolist() == [6, 7, 9, 10]
    assert stored("id") == ["a", "r", "b", "c", "d", "f"]


def test_a_bad_row_stops_the_import_unless_it_is_to_be_skipped():
    rows = table("a,one,x,", "b,two,y,", "a,three,y,")
    with pytest.raises(UserError, match=r"row 3 has the same id as row 1.*--skip-bad-rows"):
        imported(rows)
    assert not rumorray.list_datasets()["stored"].any()
    assert imported(rows, skip_bad_rows=True).left_out["row"].tolist() == [3]
    assert stored("text") == ["one", "two"]


def test_posts_that_share_a_rounded_id_stay_apart():
    result = imported(table("1.37041E+18,one,x,", "1.37041E+18,two,y,"))
    assert "id 1.37041E+18 in row 1, id 1.37041E+18 in row 2" in result.summary
    assert (stored("id"), stored("post_id")) == (["1.37041E+18", "1.37041E+18#2"], [None, None])


def test_no_dataset_is_replaced_unasked():
    rumorray.import_dataset(table("a,one,x,"), "mine")
    for name, message in [("mine", "--replace"), ("Twitter15", "built-in"), ("../up", "cannot name")]:
        with pytest.raises(UserError, match=message):
            rumorray.import_dataset(table("a,two,x,"), name, replace=name != "mine")
    assert stored("text") == ["one"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"txt": "text"}}, "Did you mean 'text'"),
        ({"columns": {"text": "tweet"}}, "no column 'tweet'"),
        ({"features": ["likes"]}, "no column 'likes'"),
        ({"features": ["label"]}, "cannot be a feature"),
        ({"features": ["ID"]}, "cannot be a feature"),
        ({"features": ["shares"]}, "row 3 has the shares 'many', which is not a number"),
        ({"positive": "x"}, "two labels, and there are 3"),
        ({"positive": "w"}, "Unknown positive label"),
        ({"metric": "f1"}, "--positive"),
        ({"folder": "a"}, "no --folder"),
    ],
)
def test_mistaken_options_are_named(options, message):
    with pytest.raises(UserError, match=message):
        imported(table("a,one,x,1", "b,two,y,2", "c,three,z,many", header="id,text,label,shares"), **options)


def test_the_origin_records_how_to_read_new_files():
    frame = pd.DataFrame({"Tweet": ["a", "b"], "y": [0.0, 1.0], "likes": [3, None], "zip": [10, 20], "blue": True})
    columns = {"text": "tweet", "label": "y"}
    info = imported(frame, columns=columns, features=["likes", "zip:category", "blue"]).info
    assert Layout.from_origin(info.origin) == Layout(
        columns, {"likes": "number", "zip": "category", "blue": "category"}
    )
    assert (info.origin["events"], info.labels, info.positive) == ("inferred", ("0", "1"), "1")
    assert [stored(f"feature.{name}") for name in ("likes", "zip", "blue")] == [[3, None], ["10", "20"], ["1", "1"]]


def test_given_events_are_kept_and_case_does_not_split_them():
    info = imported(table("a,Fire", "b,fire ", "a,Vote", "d,", header="text,event")).info
    assert (info.origin["events"], stored("event")) == ("given", ["Fire", "Fire", "Vote", f"story-{stored('id')[3]}"])
    assert "events" not in imported(table("a", header="text"), infer_events=False).info.fields


def test_events_are_inferred_when_their_column_is_taken_away(demo):
    assert imported(rumorray.export_dataset("demo").drop(columns="event")).info.origin["events"] == "inferred"
    assert b_cubed(demo.events, rumorray.load_corpus("mine").events)[2] > 0.85


def test_limits(monkeypatch):
    monkeypatch.setattr(threads, "MOST_POSTS_IN_THREAD", 1)
    with pytest.raises(UserError, match="thread 'a' is over the limit"):
        imported(table("a,one,x,", "b,two,,a"))
    monkeypatch.setattr(building, "MOST_LABELS", 1)
    with pytest.raises(UserError, match="2 different labels"):
        imported(table("a,one,x,", "b,two,y,"))


def test_labels_from_a_second_file(tmp_path):
    tweets = "".join(json.dumps({"id_str": each, "text": f"tweet {each}"}) + "\n" for each in "12")
    write(tmp_path, {"tweets.jsonl": tweets, "labels.csv": "ID;Label;Event\n2;Fake;e\n3;Real;e\n"})
    result = imported(tmp_path / "tweets.jsonl", labels=tmp_path / "labels.csv")
    assert (stored("label"), stored("event")) == ([None, "fake"], ["story-1", "e"])
    assert "with no post: 3" in result.summary


def test_twitter_folders_and_archives(tmp_path):
    edges = f"['ROOT', 'ROOT', '0.0']->['u', '{TWEET}', '0.0']\n['u', '{TWEET}', '0.0']->['v', '7', '1.0']\n"
    files = {"label.txt": f"False:{TWEET}", "source_tweets.txt": f"{TWEET}\ta claim", f"tree/{TWEET}.txt": edges}
    write(tmp_path / "release", {f"{folder}/{name}": text for folder in "ab" for name, text in files.items()})
    digest = imported(tmp_path / "release/a").info.digest
    assert (stored("label"), stored("publisher")) == (["false", None], ["u", "v"])
    for kind in ("zip", "gztar"):
        archive = shutil.make_archive(tmp_path / "release", kind, tmp_path / "release")
        assert imported(archive, folder="b").info.digest == digest
    with pytest.raises(UserError, match=r"Found: a, b\. Pick one with --folder"):
        imported(archive)
    write(tmp_path, {"release/a/source_tweets.txt": "", "cut.zip": "PK", "other/posts.csv": "text"})
    for name, message in [("release/a", "no line for it"), ("cut.zip", "not a whole zip"), ("other", "posts.csv")]:
        with pytest.raises(UserError, match=message):
            imported(tmp_path / name)


def test_a_pheme_folder(tmp_path):
    tweet = json.dumps({"text": "a claim", "user": {"id": 1}})
    imported(write(tmp_path, {f"storm-all-rnr-threads/non-rumours/{TWEET}/source-tweets/{TWEET}.json": tweet}))
    assert (stored("label"), stored("event")) == (["non-rumor"], ["storm"])


def test_rvnn_trees_with_their_label_file(tmp_path):
    trees = "1\tNone\t1\t2\t3\t4:2\n1\t1\t2\t2\t3\t5:1\n2\tNone\t1\t2\t3\t6:1\n"
    labels = {"label.txt": "TRUE\tE1\t1\nfalse\tE2\t3\n", "other.txt": "true\tE\t9", "twice.txt": "a\tE\t1\nb\tE\t1"}
    write(tmp_path, {"data.TD_RvNN.vol_5000.txt": trees, **labels})
    result = imported(tmp_path)
    assert (stored("bag"), stored("label")) == (["w4 w4", "w5"], ["true", None])
    assert "1 tree that label.txt does not list" in result.summary
    assert "1 label with no tree (3)" in result.summary
    for name, message in [(None, "--labels"), ("other.txt", "none of the trees"), ("twice.txt", "line 2")]:
        with pytest.raises(UserError, match=message):
            imported(tmp_path / "data.TD_RvNN.vol_5000.txt", labels=name and tmp_path / name)


def test_a_checkthat_file(tmp_path):
    content = 'topic\ttweet_id\ttweet_url\ttweet_text\tclass_label\nt\t1\tu\t"a\t0\nt\t1.3E+18\tu\tb"\t1\n'
    name = "CT22_dutch_1C_harmful_train.tsv"
    result = imported(write(tmp_path, {name: content}) / name)
    assert (result.info.metric, result.info.positive, result.info.parts) == ("f1", "1", {"train": 2})
    assert (stored("text"), stored("event")) == (['"a', 'b"'], [None, None])
    assert "1.3E+18" in result.summary


def assert_round_trip(name, file):
    before = rumorray.fetch_dataset(name)
    frame = rumorray.export_dataset(name, file)
    after = imported(file or frame).info
    assert after.model_dump(exclude={"name", "origin"}) == before.model_dump(exclude={"name", "origin"})


@pytest.mark.parametrize("suffix", [*SUFFIXES, None])
def test_demo_imports_back_unchanged(tmp_path, suffix):
    assert_round_trip("demo", suffix and tmp_path / f"demo{suffix}")


@given(corpora(most_reactions=2), st.sampled_from(list(SUFFIXES)), st.data())
def test_any_texts_and_features_import_back_unchanged(tmp_path_factory, corpus, suffix, data):
    def some(values, kind):
        drawn = data.draw(st.lists(st.none() | values, min_size=5, max_size=5))
        return pa.array([drawn[row % 5] for row in range(len(corpus.posts))], kind)

    columns = {
        "text": some(st.text("'=@-+\t\r\n\", 1é\0", max_size=4) | st.text(max_size=4) | st.just("NA"), STRING),
        "feature.n": some(st.floats(allow_nan=False, allow_infinity=False).map(lambda n: n + 0.0), pa.float64()),
        "feature.c": some(st.sampled_from(["0", "1", "007", "NA", "=1", "-1"]), STRING),
    }
    store_dataset(Corpus(with_columns(corpus.posts, **columns), ("c", "a", "b")), "original", metric="macro_f1")
    assert_round_trip("original", tmp_path_factory.mktemp("export") / f"posts{suffix}")


def test_exported_text_is_no_formula_in_a_spreadsheet(tmp_path):
    texts = ["=1+1", "@SUM(A1)", "+1 café", "-x", "'=kept", "plain"]
    store_dataset(corpus_of(*({"id": f"p{row}", "text": text} for row, text in enumerate(texts))), "original")
    rumorray.export_dataset("original", tmp_path / "posts.csv")
    assert (tmp_path / "posts.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "posts.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["text"] for row in csv.DictReader(file)] == [f"'{text}" for text in texts[:5]] + ["plain"]


def test_an_edited_export():
    imported(table("a,one,fake,", "b,two,real,"), positive="fake")
    frame = rumorray.export_dataset("mine")
    info = imported(frame[::-1]).info
    assert (info.positive, info.origin["events"]) == ("fake", "inferred")
    info = imported(frame.assign(label=["x", "y"])).info
    assert (info.labels, info.positive) == (("x", "y"), None)
    for note, message in [('{"format": 2}', "export format 2"), ("{", "damaged")]:
        with pytest.raises(UserError, match=message):
            imported(frame.assign(rumorray_export=note))


def test_an_export_to_an_unknown_format_writes_nothing(tmp_path):
    with pytest.raises(UserError, match=r"\.csv, \.tsv"):
        rumorray.export_dataset("demo", tmp_path / "demo.xlsx")
    assert not list(tmp_path.iterdir())


def test_the_commands(tmp_path):
    source = write(tmp_path, {"in.csv": "Tweet;label;likes\nmill fire;Fake;1\nrain;real;2\n"}) / "in.csv"
    options = "--name", "mine", "--column", "text=tweet", "--feature", "likes", "--positive", "fake"
    first = command("data", "import", source, *options)
    assert (first.returncode, first.stdout.splitlines()[1]) == (0, "Labels: fake 1, real 1; positive: fake")
    assert command("data", "export", "mine", "--out", tmp_path / "out.csv").returncode == 0
    assert pd.read_csv(tmp_path / "out.csv")["feature.likes"].tolist() == [1, 2]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["twitter16", "pheme-bow", "ct22-1a-en"])
def test_real_datasets_import_back_unchanged(real_data, tmp_path, name):
    assert_round_trip(name, tmp_path / "posts.csv")


def test_threads_with_no_event_join_that_of_their_copy_or_story(demo):
    frame = demo.posts.filter(demo.is_kind("source")).select(["id", "text", "label", "event"]).to_pandas()
    frame = frame.drop_duplicates("text").head(200)
    retweets = frame.assign(id="rt" + frame["id"], text="RT @someone: " + frame["text"], event=None)
    new = pd.DataFrame({"id": ["x", "y"], "text": "zebras escaped from the quarry"})
    assert "Events were inferred for 202 threads" in imported(pd.concat([frame, retweets, new])).summary
    events = stored("event")
    assert events[:200] == list(frame["event"])
    assert sum(copy == own for copy, own in zip(events[200:400], events[:200], strict=True)) >= 195
    assert (set(events[200:400]) <= set(events[:200]), events[400:]) == (True, ["story-x"] * 2)


def test_rows_with_no_split_are_for_training_unless_their_event_is_held_out():
    rows = ["one,x,a,test", "two,y,a,", "three,x,b,", "four,,b,"]
    summary = imported(table(*rows, header="text,label,event,split")).summary
    assert stored("split") == ["test", None, "train", None]
    assert "2 threads with no split went to train, but for 1 left unused" in summary


def test_rows_added_to_an_export_get_an_event_and_a_part():
    imported(table("one,x,a,train", "two,y,b,test", header="text,label,event,split"))
    imported(pd.concat([rumorray.export_dataset("mine"), pd.DataFrame({"id": ["n"], "text": "new", "label": "x"})]))
    assert (stored("event"), stored("split")) == (["a", "b", "story-n"], ["train", "test", "train"])


def test_a_models_own_labels_are_not_taken_for_true_ones(tmp_path):
    queue = table("a,one,fake,0.9,0.1,real", "b,two,real,0.2,0.8,real", header="id,text,label,p_fake,p_real,verdict")
    queue.to_csv(tmp_path / "queue.csv", index=False)
    for call in (
        lambda: imported(queue),
        lambda: imported(queue[["id", "text"]], labels=tmp_path / "queue.csv"),
        lambda: rumorray.score(queue, queue),
        lambda: rumorray.score(queue, queue, columns={"label": "verdcit"}),
    ):
        with pytest.raises(UserError, match="--column label=NAME"):
            call()
    assert imported(queue, columns={"label": "verdict"}).info.labels == ("real",)
    assert imported(queue, columns={"label": "label"}).info.labels == ("fake", "real")
    assert rumorray.score(queue, queue, columns={"label": "verdict"})["score"][0] == 0.5


@pytest.mark.parametrize(("yes", "no"), [("Sí", "No"), ("ja", "Nee"), ("Y", "N")])
def test_the_positive_one_of_two_answers_is_asked_for(yes, no):
    rows = table(f"a,one,{yes},", f"b,two,{no},")
    with pytest.raises(UserError, match=f"--positive {yes.lower()}"):
        imported(rows)
    assert imported(rows, positive=yes).info.positive == yes.lower()


def test_escape_codes_reach_no_terminal(tmp_path):
    source = write(tmp_path, {"in.csv": "text,label,\x1b[2Jx\none,\x1b[31mfake,\ntwo,real,\n"}) / "in.csv"
    good = command("data", "import", source, "--name", "mine")
    bad = command("data", "import", source, "--name", "other", "--positive", "\x1b[2J")
    assert (good.returncode, bad.returncode) == (0, 2)
    assert "\x1b" not in good.stdout + bad.stderr + "".join(stored("label"))


def test_a_replaced_dataset_can_be_had_back():
    first = imported(table("a,one,x,", "b,two,y,", "c,three,y,")).info
    second = imported(table("a,one,y,"))
    assert "Replaced version 1: of its 3 posts, 2 are dropped and 1 lose or change their label" in second.summary
    assert "Replaced" not in imported(table("a,one,y,")).summary
    assert rumorray.restore_dataset("mine") == rumorray.fetch_dataset("mine") == first
    assert stored("id") == list("abc")
    imported(table("d,four,x,"))
    versions = rumorray.dataset_versions("mine")
    assert versions[["version", "current", "threads"]].to_numpy().tolist() == [
        [1, False, 3],
        [2, False, 1],
        [3, True, 1],
    ]
    assert rumorray.restore_dataset("mine") == first  # which version 3 replaced
    for number, message in [(None, "no version before"), (0, "no version 0. It has: 1, 2, 3")]:
        with pytest.raises(UserError, match=message):
            rumorray.restore_dataset("mine", number)
    assert rumorray.restore_dataset("mine", 2) == second.info


def test_a_removed_dataset_stays_until_it_is_purged(home):
    imported(table("a,one,x,"))
    imported(table("b,two,x,"))
    rumorray.restore_dataset("mine")
    assert "restore mine" in command("data", "remove", "mine").stdout
    assert "mine" not in list(rumorray.list_datasets()["name"])
    assert command("data", "versions", "mine", "--format", "csv").stdout.count("False") == 2
    assert command("data", "restore", "mine").stdout.startswith("mine: 1 thread")
    assert stored("id") == ["a"]
    rumorray.remove_dataset("mine", purge=True)
    assert not list(Path(home.path).rglob("*.parquet"))
    with pytest.raises(UserError, match="Unknown stored dataset"):
        rumorray.restore_dataset("mine")
