"""The real tweepy client, over HTTP, without Ray."""

import logging
import time
from pathlib import Path

import pandas as pd
import pytest

import rumorray
from rumorray.data.dataset import stored_names
from rumorray.data.readers.checkthat import FEATURES
from rumorray.enrich.calls import ATTEMPTS, THREADS
from rumorray.errors import UserError
from tests.enrich.servers import CAPPED, HANG, HTML, NO_CREDIT, OVERLOADED, TOKEN, Reply, throttled, tweet_id
from tests.helpers import corpus_of, store_dataset

pytestmark = pytest.mark.usefixtures("hurry")


def posts(count, **columns):
    return pd.DataFrame({"id": [tweet_id(number) for number in range(count)], **columns})


def column(name, of):
    return rumorray.load_corpus(of).posts[name].to_pylist()


@pytest.mark.parametrize("new_spelling", [False, True])
def test_features_and_text_are_read_in_both_spellings(x, new_spelling):
    x.new_spelling, x.fates = new_spelling, {tweet_id(3): "long"}
    found = rumorray.hydrate(posts(4)).posts
    assert found[FEATURES.names].to_numpy().tolist() == [
        [10, 20, 30, 2, 3, "0", "1"],
        [20, 40, 60, 3, 4, "0", "0"],
        [30, 60, 90, 4, 5, "1", "1"],
        [40, 80, 120, 5, 6, "0", "1"],
    ]
    assert found["text"].tolist() == ["post 1 & more", "post 2 & more", "post 3 & more", "the whole text"]
    assert found["x_verified_type"].tolist() == ["none", "none", "blue", "none"]
    assert (pd.Timestamp.now("UTC") - found["x_fetched_at"]).max() < pd.Timedelta(minutes=5)


def test_each_id_keeps_its_status_and_coverage_is_by_label_and_split(x):
    x.fates = dict(zip(map(tweet_id, range(3)), ["deleted", "protected", "suspended_author"], strict=True))
    frame = posts(5, label=[*"aabbb"], split=["train"] * 4 + ["test"])
    frame.loc[4, "id"] = "1.37041E+18"
    hydrated = rumorray.hydrate(frame)
    assert hydrated.posts["x_status"].tolist() == ["deleted", "restricted", "found", "found", "no_id"]
    assert hydrated.posts["feature.likes"].notna().tolist() == [False, False, True, True, False]
    assert hydrated.posts["feature.followers"].notna().tolist() == [False, False, False, True, False]
    assert hydrated.coverage[["split", "label", "posts", "deleted", "coverage"]].to_numpy().tolist() == [
        ["test", "b", 1, 0, 0.0],
        ["train", "a", 2, 1, 0.0],
        ["train", "b", 2, 0, 1.0],
    ]


def test_a_batch_of_only_missing_posts_is_an_answer(x):
    x.fates = {tweet_id(0): "deleted"}
    assert [rumorray.hydrate(posts(1)).posts["x_status"].item() for _ in range(2)] == ["deleted"] * 2
    assert len(x.requests) == 1


def test_ids_go_once_each_a_hundred_a_request_and_never_again(x):
    rumorray.hydrate(pd.concat([posts(250), posts(50)]))
    assert sorted(query["ids"].count(",") + 1 for _, query in x.requests) == [50, 100, 100]
    assert (rumorray.hydrate(posts(260)).posts["x_status"] == "found").all()
    assert sorted(x.asked) == posts(260)["id"].tolist()


def test_the_cost_is_shown_and_max_reads_is_kept(x, caplog):
    caplog.set_level(logging.INFO)
    hydrated = rumorray.hydrate(posts(500), max_reads=120)
    assert "$0.60, or $1.80" in caplog.text
    assert "--max-reads 500" in caplog.text
    assert hydrated.posts["x_status"].value_counts().to_dict() == {"not_requested": 380, "found": 120}
    assert (len(x.asked), hydrated.failed) == (120, 0)


def test_spending_is_limited_by_default_and_a_dry_run_spends_nothing(x):
    rumorray.hydrate(posts(2100), dry_run=True)
    assert not x.requests
    rumorray.hydrate(posts(2100))
    assert len(x.asked) == 2000


@pytest.mark.parametrize(
    "trouble",
    [OVERLOADED, HTML, throttled(), Reply(200, {}), Reply(200, []), Reply(500, {"errors": "x"}), Reply(502, [])],
)
def test_a_passing_failure_is_retried(x, trouble):
    x.script.extend([trouble, trouble])
    assert rumorray.hydrate(posts(3)).posts["x_status"].tolist() == ["found"] * 3
    assert len(x.requests) == 3


def test_a_hang_times_out(x, hurry):
    hurry(timeout=0.1)
    x.always = HANG
    assert rumorray.hydrate(posts(1)).failed == 1


def test_nothing_is_sent_until_the_limit_resets(x):
    reset = int(time.time()) + 1
    x.script.append(throttled(reset))
    rumorray.hydrate(posts(300))
    assert min(x.times[1:]) > reset - 0.01


def test_retries_are_bounded_and_a_failure_is_not_cached(x, caplog):
    x.always = OVERLOADED
    assert rumorray.hydrate(posts(3)).posts["x_status"].tolist() == ["failed"] * 3
    assert (len(x.requests), "HTTP 503" in caplog.text) == (ATTEMPTS, True)
    x.always = None
    assert rumorray.hydrate(posts(3)).failed == 0


def test_a_service_that_is_down_is_not_asked_for_every_batch(x):
    x.always = OVERLOADED
    assert rumorray.hydrate(posts(20_000), max_reads=20_000).failed == 20_000
    assert len(x.requests) <= ATTEMPTS + 3 * THREADS


def test_an_id_that_an_answer_leaves_out_is_asked_for_again_alone(x):
    x.fates = {tweet_id(1): "ignored"}
    assert rumorray.hydrate(posts(3)).posts["x_status"].tolist() == ["found", "failed", "found"]
    assert set(x.asked[3:]) == {tweet_id(1)}


@pytest.mark.parametrize(
    ("refusal", "cause"), [(NO_CREDIT, "no credit"), (CAPPED, "monthly cap"), (Reply(403, {}), "does not let")]
)
def test_a_refusal_stops_the_run_and_keeps_what_was_fetched(x, refusal, cause):
    x.script.append(None)
    x.always = refusal
    with pytest.raises(UserError, match=cause):
        rumorray.hydrate(posts(5000), max_reads=5000)
    assert len(x.requests) <= 1 + THREADS
    assert (rumorray.hydrate(posts(5000), dry_run=True).posts["x_status"] == "found").sum() == 100


@pytest.mark.parametrize(("token", "requests"), [("wrong-secret", 1), ("two\nsecrets", 0), ("", 0)])
def test_a_bad_token_costs_one_request_at_most_and_is_not_repeated(x, monkeypatch, token, requests):
    monkeypatch.setenv("X_BEARER_TOKEN", token)
    with pytest.raises(UserError, match="X_BEARER_TOKEN") as refused:
        rumorray.hydrate(posts(500))
    assert ("secret" in str(refused.value), len(x.requests)) == (False, requests)


def test_the_token_reaches_no_log(x, caplog):
    caplog.set_level(logging.DEBUG)
    rumorray.hydrate(posts(1))
    assert "Making API request" in caplog.text
    assert TOKEN not in caplog.text


def test_offline_refuses_the_real_service_before_any_work(monkeypatch):
    monkeypatch.setattr("rumorray.api.enriching._on_ray", pytest.fail)
    with pytest.raises(UserError, match=r"RUMORRAY_OFFLINE forbids requests to X at api\.x\.com"):
        rumorray.hydrate(posts(1))


def test_what_another_host_answered_is_not_taken_for_x(x, monkeypatch):
    rumorray.hydrate(posts(1))
    monkeypatch.delenv("RUMORRAY_X_URL")
    assert rumorray.hydrate(posts(1), dry_run=True).posts["x_status"].item() == "not_requested"


def test_row_numbers_are_not_taken_for_tweet_ids(x):
    with pytest.raises(UserError, match="no tweet ids"):
        rumorray.hydrate(pd.DataFrame({"id": [20, 21], "text": ["a", "b"]}))


@pytest.fixture
def threads():
    corpus = corpus_of(
        {"id": "a", "post_id": tweet_id(0), "text": "as it was", "label": "true"},
        {"id": "b", "post_id": tweet_id(1), "parent_id": "a"},
        {"id": "c", "post_id": tweet_id(2), "parent_id": "a", "text": "kept"},
        {"id": "d", "post_id": tweet_id(0), "parent_id": "a", "kind": "repost"},
    )
    store_dataset(corpus, "mine", metric="macro_f1")


def test_a_dataset_gains_what_it_lacked_and_loses_nothing(x, threads):
    coverage = rumorray.hydrate("mine").coverage
    assert x.asked == [tweet_id(0), tweet_id(1)]
    assert column("text", of="mine") == ["as it was", "post 2 & more", "kept", None]
    assert column("feature.likes", of="mine") == [2, None, None, None]
    assert rumorray.fetch_dataset("mine").metric == "macro_f1"
    assert coverage[["kind", "label", "posts"]].to_numpy().tolist() == [["reply", "true", 2], ["source", "true", 1]]


def test_only_text_asks_for_no_source_that_has_its_own(x, threads):
    rumorray.hydrate("mine", only="text")
    assert (x.asked, rumorray.load_corpus("mine").feature_columns) == ([tweet_id(1)], [])


def test_a_dataset_stays_as_it_is_when_the_result_goes_elsewhere(x, threads, tmp_path, home):
    before = rumorray.fetch_dataset("mine")
    for options in ({"dry_run": True}, {"out": tmp_path / "out.parquet"}, {"name": "copy"}, {"name": "copy"}):
        rumorray.hydrate("mine", **options)
    assert (rumorray.fetch_dataset("mine"), stored_names(home)) == (before, ["copy", "mine"])
    assert column("text", of="copy")[1] == pd.read_parquet(tmp_path / "out.parquet")["text"][1] == "post 2 & more"
    for taken in ("mine", "demo"):
        with pytest.raises(UserError, match="already"):
            rumorray.hydrate("copy", name=taken)


def test_a_users_own_features_are_kept(x):
    frame = posts(2, text=["a", "b"], likes=["7", None], verified=["gold", None])
    rumorray.import_dataset(frame, "mine", features=["likes", "verified"])
    rumorray.hydrate("mine")
    assert (column("feature.likes", of="mine"), column("feature.verified", of="mine")) == ([7, 3], ["gold", None])
    assert '"followers": "number"' in rumorray.fetch_dataset("mine").origin["features"]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_a_file_is_written_again_with_its_own_columns_and_imports_with_its_features(x, tmp_path, suffix):
    file = tmp_path / "feed.csv"
    file.write_text(content := f"tweet,text,label,note\n{tweet_id(0)},@you =1,a,=mine\n{tweet_id(1)},,b,\n")
    hydrated = rumorray.hydrate(file, columns={"id": "tweet"}, out=tmp_path / f"out{suffix}")
    assert (file.read_text(), hydrated.posts["note"][0]) == (content, "=mine")
    rumorray.import_dataset(tmp_path / f"out{suffix}", "mine")
    assert column("text", of="mine") == ["@you =1", "post 2 & more"]
    assert (column("feature.likes", of="mine"), column("feature.has_url", of="mine")) == ([2, 3], ["1", "0"])


def test_a_deleted_post_is_left_out_when_its_file_is_imported(x, tmp_path):
    x.fates = {tweet_id(1): "deleted"}
    rumorray.hydrate(posts(3, label=[*"abb"]), out=tmp_path / "out.csv")
    assert rumorray.import_dataset(tmp_path / "out.csv", "mine").left_out["reason"].tolist() == ["has no text"]
    assert column("id", of="mine") == [tweet_id(0), tweet_id(2)]


def test_no_file_is_overwritten_unasked(x, tmp_path):
    file = tmp_path / "ids.csv"
    posts(1).to_csv(file, index=False)
    rumorray.hydrate(str(file))
    rumorray.hydrate(str(file))
    with Path(tmp_path, "ids.hydrated.csv").open("a") as hydrated:
        hydrated.write("a note")
    for options, cause in (({}, "has been edited"), ({"out": file}, "is an input"), ({"out": "a.doc"}, "format")):
        with pytest.raises(UserError, match=cause):
            rumorray.hydrate(file, **options)
