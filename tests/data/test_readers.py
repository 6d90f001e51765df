"""Small files of our own, with the quirks of the real releases."""

import json
import os
import pickle
import tarfile
import zipfile

import numpy as np
import pytest

import rumorray
from rumorray.data.corpus import Corpus
from rumorray.data.readers import archives, pheme, psa, rvnn, twitter, weibo
from rumorray.data.readers.word_vectors import read_word_vectors
from rumorray.errors import UserError

SOURCE = "500000000000000000"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def outline(posts):
    """Each post's kind, author and parent's author."""
    corpus = Corpus.from_posts(posts)
    users = [*corpus.column("publisher").to_pylist(), None]
    return [
        (kind, users[row], users[corpus.parents[row]]) for row, kind in enumerate(corpus.column("kind").to_pylist())
    ]


def twitter_files(*edges):
    return {
        "release/twitter15/label.txt": f"false:{SOURCE}\n",
        "release/twitter15/source_tweets.txt": f"\ufeff{SOURCE}\ta claim\r\n",
        f"release/twitter15/tree/{SOURCE}.txt": "".join(f"{list(parent)}->{list(child)}\n" for parent, child in edges),
        "__MACOSX/release/twitter15/._label.txt": "junk",
    }


ROOT, AUTHOR = ("ROOT", "ROOT", "0.0"), ("author", SOURCE, "0.0")


def test_a_twitter_tree_with_every_quirk(tmp_path):
    fan, critic, echo = ("fan", SOURCE, "5.0"), ("critic", "77", "2.0"), ("echo", "77", "9.0")
    edges = [(AUTHOR, fan), (ROOT, AUTHOR), (AUTHOR, fan), (fan, fan), (fan, critic), (fan, echo), (critic, echo)]
    posts = twitter.read_twitter(zipped(tmp_path / "t.zip", twitter_files(*edges)), {"77": "no way"}, "twitter15")
    assert outline(posts) == [
        ("source", "author", None),
        ("reply", "critic", "fan"),
        ("repost", "fan", "author"),
        ("repost", "echo", "critic"),
    ]
    assert posts["text"].to_pylist() == ["a claim", "no way", None, None]
    assert Corpus.from_posts(posts).minutes.tolist() == [0, 2, 5, 9]
    assert posts["time"][0].as_py().isoformat().startswith("2014-08-14")


def test_a_twitter_tree_rooted_in_an_earlier_tweet_with_a_cycle(tmp_path):
    root, one, two = ("author", "41", "-8.0"), ("one", "42", "-3.0"), ("two", "43", "1.0")
    files = twitter_files((ROOT, root), (root, ("fan", "41", "-7.0")), (one, two), (two, one))
    posts = twitter.read_twitter(write(tmp_path, files) / "release", {})
    assert posts["id"][0].as_py() == SOURCE
    assert outline(posts)[1:] == [("repost", "fan", "author"), ("reply", "one", "author"), ("reply", "two", "one")]


def test_a_truncated_twitter_tree_is_named(tmp_path):
    files = twitter_files((ROOT, AUTHOR))
    files[f"release/twitter15/tree/{SOURCE}.txt"] += "['author', '5"
    with pytest.raises(UserError, match=f"{SOURCE}.txt .* is not a tree"):
        twitter.read_twitter(write(tmp_path, files) / "release", {})


def test_reply_texts_skip_deleted_tweets(tmp_path):
    archive = zipped(tmp_path / "p.zip", {"pulled_tweets.json": json.dumps({"1": "a &amp; b", "2": None})})
    assert twitter.read_reply_texts(archive) == {"1": "a & b"}


def pheme_thread(folder, annotation):
    def tweet(user, parent):
        return json.dumps({"text": f"by {user}", "user": {"id": user}, "in_reply_to_status_id": parent})

    thread = f"all/storm-all-rnr-threads/{folder}/10"
    return {
        f"{thread}/annotation.json": json.dumps(annotation),
        f"{thread}/source-tweets/10.json": tweet("author", None),
        f"{thread}/reactions/10.json": tweet("author", None),
        f"{thread}/reactions/11.json": tweet("first", 10),
        f"{thread}/reactions/100.json": tweet("second", 11),
        f"{thread}/reactions/101.json": tweet("stray", 3),
        f"{thread}/reactions/._11.json": b"\0\5",
    }


@pytest.mark.parametrize(
    ("folder", "annotation", "label"),
    [
        ("non-rumours", {}, "non-rumor"),
        ("rumours", {"misinformation": "1"}, "false"),
        ("rumours", {"misinformation": 0, "true": "1"}, "true"),
        ("rumours", {"misinformation": "0", "true": 0}, "unverified"),
        ("rumours", {"misinformation": 1, "true": 1}, None),
    ],
)
def test_a_pheme_thread(tmp_path, folder, annotation, label):
    write(tmp_path, pheme_thread(folder, annotation))
    with tarfile.open(tmp_path / "gzip-despite.tar.bz2", "w:gz") as archive:
        archive.add(tmp_path / "all", "all")
    posts = pheme.read_pheme(tmp_path / "gzip-despite.tar.bz2")
    assert posts.equals(pheme.read_pheme(tmp_path / "all"))
    assert (posts["label"][0].as_py(), posts["event"][0].as_py()) == (label, "storm")
    assert outline(posts)[1:] == [
        ("reply", "first", "author"),
        ("reply", "second", "first"),
        ("reply", "stray", "author"),
    ]


def test_a_truncated_archive_is_named(tmp_path):
    whole = zipped(tmp_path / "whole.zip", pheme_thread("rumours", {})).read_bytes()
    with pytest.raises(UserError, match="not a whole zip or tar"):
        pheme.read_pheme(write(tmp_path, {"half.zip": whole[:300]}) / "half.zip")


def test_an_archive_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MOST_UNPACKED_BYTES", 100)
    with pytest.raises(UserError, match="more than the limit"):
        pheme.read_pheme(zipped(tmp_path / "big.zip", pheme_thread("rumours", {})))


def test_rvnn_trees_whose_root_is_not_node_one(tmp_path):
    write(tmp_path, {"trees": "7\t2\t1\t1\t2\t4:2 9:1 \r\n7\tNone\t2\t1\t2\t3:1\n\n7\t1\t3\t1\t2\t"})
    rows = rvnn.read_trees(tmp_path / "trees").select(["id", "parent_id", "bag"]).to_pylist()
    assert [tuple(row.values()) for row in rows] == [("7", None, "w3"), ("7:1", "7", "w4 w4 w9"), ("7:3", "7:1", "")]


@pytest.mark.parametrize(("text", "message"), [("7\tNone\t1\t1\t1\t3:x", "line 1"), ("7\t2\t1\t1\t1\t3:1", "no root")])
def test_bad_rvnn_trees_are_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        rvnn.read_trees(write(tmp_path, {"trees": text}) / "trees")


def test_rvnn_labels_with_and_without_a_collection(tmp_path):
    write(tmp_path, {"labels": "true\tstorm\t7\t1\t2\t3\t4\tarchive\t0.5\nfalse\tflood\t8"})
    assert rvnn.read_labels(tmp_path / "labels").to_pydict() == {
        "label": ["true", "false"],
        "event": ["storm", "flood"],
        "id": ["7", "8"],
        "collection": ["archive", None],
    }


def test_psa_splits_without_a_final_newline(tmp_path):
    write(tmp_path, {"train": 'u\t1\t"a\u2028b\ttrue\n', "test": "v\t2\tc\tfalse"})
    threads = psa.read_splits({part: tmp_path / part for part in ("train", "test")})
    assert threads.select(["text", "split"]).to_pydict() == {"text": ['"a\u2028b', "c"], "split": ["train", "test"]}


def test_psa_vectors_leave_out_the_word_that_shares_the_padding_row(tmp_path):
    write(tmp_path, {"words": pickle.dumps({"url": 0, "b": 2, "a": 1}, 3), "rows": pickle.dumps(np.eye(4), 3)})
    words, vectors = psa.read_vectors(tmp_path / "words", tmp_path / "rows")
    assert (words, vectors.argmax(axis=1).tolist()) == (["b", "a"], [2, 1])


def test_a_pickle_that_names_anything_else_is_not_run(tmp_path):
    write(tmp_path, {"words": pickle.dumps(os.getcwd)})
    with pytest.raises(UserError, match="only numpy arrays"):
        psa.read_vectors(tmp_path / "words", tmp_path / "words")


@pytest.mark.parametrize("text", ["a 1 2\n. . 3 4\n", "2 2\r\na 1 2 \r\n\r\n. . 3 4 ", "\ufeffa\t1\t2\n. . 3e0 4"])
def test_word2vec_and_glove_text(tmp_path, text):
    words, vectors = read_word_vectors(write(tmp_path, {"v": text}) / "v")
    assert (words, vectors.tolist()) == (["a", ". ."], [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("text", "message"), [("a 1 2\nb 3", "line 2"), ("a 1 nan", "line 1"), ("", "no word"), (b"\xff", "UTF-8")]
)
def test_bad_word_vectors_are_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        read_word_vectors(write(tmp_path, {"v": text}) / "v")


def weibo_files():
    def repost(mid, text, date="2013-06-29 13:00:00", parent=""):
        return {"mid": mid, "parent": parent, "uid": "reader", "text": text, "date": date, "kids": []}

    reposts = [
        repost("b", "真的吗", "2013-06-29 13:10:09", parent="a"),
        repost("a", ""),
        repost("b", "again"),
        repost("c", "转发微博。", "2013-06-29 14:00:00"),
        repost("d", "[吃惊]", "08月02日 05:10"),
    ]
    files = {
        "original-microblog/0_zA1_77.json": {
            "text": "月亮丢了",
            "time": "Sat Jun 29 12:40:09 +0800 2013",
            "user": "empty",
        },
        "rumor-repost/0_zA1_77.json": reposts,
        "original-microblog/1_zB2_78.json": {"text": "今天下雨", "time": 1372480809, "user": {"followers": 5}},
        "non-rumor-repost/1_zB2_78.json": [],
    }
    return {f"CED/{name}": json.dumps(each) for name, each in files.items()} | {"CED/rumor-repost/._0_zA1_77.json": "x"}


def test_a_weibo_release_can_be_imported(tmp_path):
    imported = rumorray.import_dataset(zipped(tmp_path / "ced.zip", weibo_files()), "mine")
    assert (imported.info.threads, imported.info.labels) == (2, ("non-rumor", "rumor"))


def test_weibo_has_both_forms_of_time_and_tells_replies_from_bare_reposts(tmp_path):
    corpus = Corpus.from_posts(weibo.read_weibo(zipped(tmp_path / "ced.zip", weibo_files())))
    assert corpus.posts.select(["post_id", "kind", "text", "publisher", "label"]).to_pandas().fillna(
        ""
    ).to_numpy().tolist() == [
        ["zA1", "source", "月亮丢了", "77", "rumor"],
        ["a", "repost", "", "reader", ""],
        ["b", "reply", "真的吗", "reader", ""],
        ["c", "repost", "", "reader", ""],
        ["d", "reply", "[吃惊]", "reader", ""],
        ["zB2", "source", "今天下雨", "78", "non-rumor"],
    ]
    assert corpus.parents.tolist() == [-1, 0, 1, 0, 0, -1]
    assert corpus.times[corpus.starts].tolist() == [1372480809_000] * 2
    np.testing.assert_allclose(corpus.minutes, [0, 19.85, 30, 79.85, np.nan, 0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"CED/rumor-repost/0_zA1_77.json": '[{"mid"'}, "0_zA1_77.json in .* is not a whole Weibo"),
        ({"CED/rumor-repost/2_zC3_79.json": "[]"}, "should hold each thread in original-microblog/"),
    ],
)
def test_a_broken_weibo_release_says_what_is_wrong(tmp_path, change, message):
    with pytest.raises(UserError, match=message):
        weibo.read_weibo(zipped(tmp_path / "ced.zip", weibo_files() | change))
