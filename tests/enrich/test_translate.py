"""The real googletrans client, over HTTP, without Ray."""

from functools import partial

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rumorray
from rumorray.data.dataset import stored_names
from rumorray.enrich.calls import ATTEMPTS, THREADS
from rumorray.enrich.pieces import cut, sentences
from rumorray.errors import UserError
from tests.enrich.servers import HANG, HTML, OVERLOADED, Reply, throttled
from tests.helpers import corpus_of, store_dataset

pytestmark = pytest.mark.usefixtures("hurry")

translate = partial(rumorray.translate, engine="google")


def translated(*texts, lang="nl", **options):
    return translate(pd.DataFrame({"text": texts, "lang": lang}), **options)


def test_texts_are_translated_once_each_and_keep_their_originals(google):
    posts = translated("goede morgen", "a&b=c #d?", "goede morgen").posts
    assert posts["text"].tolist() == ["GOEDE MORGEN", "A&B=C #D?", "GOEDE MORGEN"]
    first = posts.loc[0, ["lang", "original_text", "original_lang", "translated_by"]]
    assert first.tolist() == ["en", "goede morgen", "nl", "127.0.0.1"]
    translated("goede morgen")
    assert len(google.requests) == 2


def test_the_cache_tells_languages_and_hosts_apart(google, monkeypatch):
    for options in ({}, {"to": "de"}, {"from_language": "af"}, {"lang": "NL-be"}):
        translated("dag", **options)
    assert [(query["sl"], query["tl"]) for _, query in google.requests] == [("nl", "en"), ("nl", "de"), ("af", "en")]
    monkeypatch.delenv("RUMORRAY_GOOGLE_URL")
    monkeypatch.setattr("rumorray.api.enriching._on_ray", pytest.fail)
    with pytest.raises(UserError, match="RUMORRAY_OFFLINE forbids requests to Google"):
        translated("dag")


@pytest.mark.parametrize(
    ("tag", "sent"), [("und", "auto"), ("in", "id"), ("zh", "zh-cn"), (None, "auto"), ("xx", "auto")]
)
def test_xs_language_tags_become_googles(google, tag, sent):
    translated("tekst", lang=tag)
    assert google.requests[0][1]["sl"] == sent


def test_what_needs_no_translation_is_not_sent(google):
    texts = ["already English", "@you https://t.co/a 12 😑"]
    posts = translated(*texts, lang=["en", "nl"]).posts
    assert (posts["text"].tolist(), posts["translated_by"].count(), google.requests) == (texts, 0, [])


@pytest.mark.parametrize("unit", ["Изречение номер {}. ", "كلمة{} ", "ред {}\n"])
def test_a_long_text_goes_in_pieces_and_comes_back_whole(google, unit):
    text = "".join(map(unit.format, range(1500))).strip()
    assert translated(text, lang="bg").posts["text"].item() == text.upper()
    assert len(google.requests) > 1


@given(st.text("ab .!\né。", max_size=60), st.integers(3, 20))
def test_pieces_fit_and_add_up_to_the_text(text, limit):
    pieces = cut(text, lambda part: len(part.encode()), limit)
    assert "".join(pieces) == "".join(sentences(text)) == text
    assert all(len(piece.encode()) <= limit for piece in pieces)


def test_pieces_part_between_sentences_if_they_can():
    assert cut("One two. Three 3.5 four. Five.", len, 22) == ["One two. ", "Three 3.5 four. Five."]


@pytest.mark.parametrize(
    "trouble",
    [OVERLOADED, HTML, HANG, throttled(), Reply(302), Reply(200, [None, None, "nl"]), Reply(200, [[["", "dag"]]])],
)
def test_a_failure_is_never_stored_or_passed_on_as_a_translation(google, hurry, trouble):
    hurry(timeout=0.1 if trouble is HANG else 20)
    google.always = trouble
    result = translated("dag")
    assert (result.failed, result.posts["text"].count(), result.posts["translated_by"].count()) == (1, 0, 0)
    hurry()
    google.always = None
    assert translated("dag").posts["text"].item() == "DAG"


def test_a_block_ends_the_run_and_names_the_way_out(google, caplog):
    google.script.append(None)
    google.always = throttled()
    assert translated(*(f"tekst {number}" for number in range(500))).failed == 499
    assert len(google.requests) <= 1 + 7 * THREADS
    assert "refused googletrans from any address" in caplog.text
    assert "--engine local" in caplog.text


def test_the_local_engine_is_the_default_and_tells_of_what_google_has_translated(google, caplog):
    translated("dag")
    with pytest.raises(UserError, match="opus-mt"):
        rumorray.translate(pd.DataFrame({"text": ["dag"], "lang": "nl"}))
    assert (len(google.requests), "`--engine google` uses them" in caplog.text) == (1, True)


def test_half_a_translation_is_none(google):
    google.script.append(None)
    google.always = OVERLOADED
    assert translated("я" * 1000 + " " + "ю" * 1000).posts["text"].isna().all()


def test_a_dataset_gives_a_new_one_only_when_all_is_translated(google, home):
    corpus = corpus_of(
        {"id": "a", "text": "een", "label": "x", "split": "train"},
        {"id": "b", "text": "twee", "parent_id": "a"},
        {"id": "c", "parent_id": "a", "kind": "repost"},
        {"id": "d", "text": "drie", "label": "y", "split": "test"},
    )
    store_dataset(corpus, "mine")
    google.script.extend([OVERLOADED] * ATTEMPTS)
    assert (translate("mine", split="train").failed, stored_names(home)) == (1, ["mine"])
    translate("mine", split="train")
    assert rumorray.load_corpus("mine-train-en-google").posts["text"].to_pylist() == ["EEN", "TWEE", None]
    assert rumorray.load_corpus("mine").posts == corpus.posts
    assert "drie" not in google.asked


def test_a_checkthat_file_is_translated_beside_itself(google, tmp_path):
    file = tmp_path / "CT22_dutch_1B_claim_test.tsv"
    file.write_text('topic\ttweet_id\ttweet_url\ttweet_text\nCOVID-19\t1256120472875524096\thttp://a\t@u zei "nee"\n')
    translate(file)
    again = translate(tmp_path / "CT22_dutch_1B_claim_test.en.tsv", out=tmp_path / "again.csv").posts
    assert again.loc[0, ["id", "text", "collection"]].tolist() == ["1256120472875524096", '@U ZEI "NEE"', "COVID-19"]
    assert [query["sl"] for _, query in google.requests] == ["nl"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"to": "English"}, "not a language's code"),
        ({"to": "xx"}, "Unknown language code"),
        ({"model": "m"}, "--engine local"),
        ({"engine": "local", "lang": None}, "--from"),
        ({"split": "train"}, "Unknown split"),
        ({"name": "new"}, "not a dataset"),
        ({"rate": 0}, "above 0"),
    ],
)
def test_a_mistake_is_named_before_any_request(google, options, cause):
    with pytest.raises(UserError, match=cause):
        translated("dag", **options)
    assert not google.requests
