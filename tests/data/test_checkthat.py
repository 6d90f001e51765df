import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rumorray.data.claim_datasets import build_claims
from rumorray.data.readers.checkthat import FEATURES, read_checkthat
from rumorray.errors import UserError

HEADER = "topic\ttweet_id\ttweet_url\ttweet_text\tclass_label"
A, B, C = "1251257941510041604", "1359350943356174337", "1430633888766992387"


def tsv(*rows):
    """From id, text and perhaps label."""
    header = HEADER if len(rows[0]) == 3 else HEADER.rpartition("\t")[0]
    return "\n".join([header, *("\t".join(["COVID-19", row[0], "http://a", *row[1:]]) for row in rows)]) + "\n"


def zipped(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def read(tmp_path, content, name="CT22_turkish_1B_claim_dev_test.tsv"):
    (tmp_path / name).write_bytes(content.encode())
    return read_checkthat(tmp_path / name).to_pydict()


def test_quotation_marks_are_text_and_only_xs_escapes_are_undone(tmp_path):
    posts = read(tmp_path, tsv((B, '"Open quote &amp; a?x=1&copy=2', "1"), (A, '"all quoted"', "0")))
    assert posts["text"] == ['"Open quote & a?x=1&copy=2', '"all quoted"']
    assert [posts[name][0] for name in ("id", "label", "split", "lang", "collection")] == [
        *(B, "1", "dev_test", "tr", "COVID-19")
    ]
    assert f"{posts['time'][0]:%F %R}" == "2021-02-10 03:58"


def test_a_file_that_a_spreadsheet_has_saved_reads_the_same(tmp_path):
    saved = "\ufeff" + tsv((A, '"say ""no"", twice"', "1")).replace("\n", "\t\r\n") + "\t\t\t\t\r\n"
    assert read(tmp_path, saved) == read(tmp_path, tsv((A, 'say "no", twice', "1")))


@given(ids=st.lists(st.sampled_from([A, B, "1.37041E+18"]), min_size=1))
def test_repeated_and_rounded_ids_keep_their_rows_and_get_names_of_their_own(tmp_path, ids):
    posts = read(tmp_path, tsv(*((tweet, "text") for tweet in ids)), "posts.tsv")
    assert (posts["post_id"], len(set(posts["id"])), set(posts["split"])) == (ids, len(ids), {None})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "header"),
        ("id,text\n1,a\n", "header"),
        (HEADER, "no tweets"),
        (tsv((A, "a", "1"), (B, "one\ttwo", "1")), "line 3: 6 values under 5"),
        (tsv((A, "one\ntwo", "1")), "line 2: 4 values"),
        (tsv(("", "a", "1")), "line 2: the tweet_id is missing"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, content, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, content)


def test_two_subtasks_in_one_archive_are_refused(tmp_path):
    members = {f"CT22_english_{subtask}_train.tsv": tsv((A, "a", "1")) for subtask in ("1A", "1B")}
    with pytest.raises(UserError, match="2 train files"):
        read_checkthat(zipped(tmp_path / "all.zip", members))


@pytest.fixture
def sources(tmp_path, monkeypatch):
    monkeypatch.setenv("RUMORRAY_SOURCES", str(tmp_path))
    (folder := tmp_path / "checkthat").mkdir()
    stem = "CT22_dutch_1B_claim"
    parts = {f"{stem}_dev.tsv": tsv((B, "b", "0")), f"{stem}_train.tsv": tsv((A, "a", "1"), (C, "c", "0"))}
    zipped(folder / f"{stem}.zip", {**parts, f"__MACOSX/._{stem}_dev.tsv": "\0"})
    zipped(folder / f"{stem}_test.zip", {f"/{stem}_test.tsv": tsv((C, "c"), ("7", "d"))})
    user = {"id": 9, "followers_count": 1, "friends_count": 2, "statuses_count": 3, "verified": False}
    tweet = {"id": int(A), "id_str": round(int(A), -2), "user": user, "favorite_count": 4, "retweet_count": 5}
    tweet |= {"entities": {"urls": []}, "extended_tweet": {"entities": {"urls": [], "media": [{"type": "photo"}]}}}
    zipped(folder / "CT22_dutch_json_objects.jsonl.zip", {"objects.jsonl": json.dumps(tweet)})
    return folder


def test_a_dataset_joins_features_on_the_whole_id_and_leaves_test_its_plain_ids(sources, home):
    posts = build_claims("1b", "nl", home).posts
    assert posts.select(["id", "split", "label"]).to_pydict() == {
        "id": [A, f"{C}#2", B, C, "7"],
        "split": ["train", "train", "dev", "test", "test"],
        "label": ["1", "0", "0", None, None],
    }
    found, missing = (list(row.values()) for row in posts.select(FEATURES.names).to_pylist()[:2])
    assert (found, missing) == ([1, 2, 3, 4, 5, "0", "1"], [None] * 7)


def test_gold_labels_are_joined_by_id_and_must_cover_the_test_file(sources, home):
    name = "CT22_dutch_1B_claim_test_gold"
    zipped(sources / f"{name}.zip", {f"{name}.tsv": tsv(("7", "d", "1"), (C, "c", "0"))})
    assert build_claims("1b", "nl", home).targets.tolist()[3:] == [0, 1]
    (sources / f"{name}.tsv").write_text(tsv(("8", "d", "1"), (C, "c", "0")))
    with pytest.raises(UserError, match="each of the 2 test tweets"):
        build_claims("1b", "nl", home)
