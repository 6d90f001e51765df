import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import f1_score, log_loss
from sklearn.metrics.pairwise import rbf_kernel

import rumorray
from rumorray import Context, Task, UserError
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import describe
from rumorray.data.schema import STRING, with_columns
from rumorray.data.splits import split
from rumorray.evaluation.threshold import choose_threshold, decide
from rumorray.models.best.landmarks import Landmarks
from rumorray.models.best.model import Blended
from rumorray.models.best.stacking import Stacker
from rumorray.models.best.terms import Terms, count_runs, count_words
from rumorray.models.best.texts import MOST_REPLIES, Texts
from rumorray.models.best.tokens import TokenVectors
from rumorray.models.encoder.backbone import Backbone
from rumorray.models.encoder.frozen import FrozenEncoder
from rumorray.models.encoder.pretrained import obtain
from rumorray.models.registry import find_spec
from rumorray.storage import home
from rumorray.testing import ModelContract
from tests.helpers import corpus_of, store_dataset
from tests.models.test_tabular import with_claim_features, with_features
from tests.tiny_encoders import TinySettings, tiny_encoder

WORDS_ALONE = {"reads": ["words", "features"]}


class TestRumorBest(ModelContract):
    model, settings = "rumor-best", TinySettings("roberta", {})


class TestRumorBestFast(ModelContract):
    model, settings = "rumor-best", {"preset": "fast"}


class TestClaimBest(ModelContract):
    model, settings = "claim-best", TinySettings("bert", {"layers": 1})

    @classmethod
    def corpus(cls):
        return with_claim_features(super().corpus(), failed=range(0, 200, 3))


class TestClaimBestFast(ModelContract):
    model, settings = "claim-best", TinySettings("bert", {"reads": "tokens,spelling"})


def fitted(train, task=None, name="rumor-best", **chosen):
    settings = find_spec(name).resolve("", {"preset": "fast"} | chosen, name)
    model = Blended(settings, task or Task(train.labels))
    model.fit(train, train.take(np.arange(0)), Context(inputs=settings.inputs(describe(train, "any"), home())))
    return model


@pytest.fixture(scope="module")
def fold(demo):
    return split(demo, "event")[0]


def test_it_learns_what_carries_over_to_new_events(fold):
    test = fold.tests["test"]
    assert (fitted(fold.train).predict_proba(test.unlabelled()).argmax(axis=1) == test.targets).mean() > 0.45


def test_how_a_dataset_was_collected_changes_nothing(fold):
    model, test = fitted(fold.train), fold.tests["test"].unlabelled()
    lost = corpus_of(*({"id": f"lost {n}", "text": None} for n in range(len(test)))).posts
    lost = with_columns(lost, parent_id=test.source_column("id"), kind=["reply"] * len(test))
    posts = pa.concat_tables([test.conversation.posts, lost])
    slower = pc.multiply(posts["time"].cast(pa.int64()), 2)
    changed = Corpus.from_posts(with_columns(posts, time=slower, publisher=["one"] * len(posts)), test.labels)
    np.testing.assert_allclose(model.predict_proba(changed), model.predict_proba(test), atol=1e-6)


def test_having_replies_or_features_is_no_evidence():
    posts = []
    for number in range(80):
        posts.append({"id": str(number), "text": "the same words", "label": "ab"[number % 2]})
        posts += [{"id": f"{number}:{n}", "parent_id": str(number), "text": "is it so?"} for n in range(number % 2 * 5)]
    threads = with_features(corpus_of(*posts), likes=[None, 3.0] * 40)
    np.testing.assert_allclose(fitted(threads).predict_proba(threads), 0.5, atol=0.01)


def test_features_count_where_a_post_has_them_and_elsewhere_the_model_is_the_text_only_one(fold):
    train, test = fold.train, fold.tests["test"]
    model = fitted(with_features(train, hint=train.targets.astype(str)), **WORDS_ALONE)
    has_one = np.arange(len(test)) % 2 == 0
    found = model.predict_proba(with_features(test, hint=np.where(has_one, test.targets.astype(str), None)))
    assert (found.argmax(axis=1) == test.targets)[has_one].mean() > 0.95
    text_only = fitted(train, **WORDS_ALONE).predict_proba(test)
    np.testing.assert_allclose(found[~has_one], text_only[~has_one], atol=1e-5)
    np.testing.assert_allclose(model.predict_proba(test), text_only, atol=1e-5)


def noisy_claims(count, seed):
    rng = np.random.default_rng(seed)
    alarms = rng.integers(0, 4, count)
    labels = rng.random(count) < np.array([0.02, 0.04, 0.1, 0.4])[alarms]
    return corpus_of(*({"id": str(n), "text": f"level{alarms[n]}", "label": str(int(labels[n]))} for n in range(count)))


def test_a_rare_label_is_found_if_the_metric_is_its_f1():
    train, test = noisy_claims(12_000, 0), noisy_claims(2000, 1)
    model = fitted(train, task := Task(train.labels, "1", metric="f1"), "claim-best", **WORDS_ALONE)
    probabilities, threshold = model.predict_proba(test), choose_threshold(*model.out_of_fold(), task)
    assert probabilities[:, 1].mean() == pytest.approx(test.targets.mean(), abs=0.02)
    assert f1_score(test.targets, decide(probabilities, task, threshold)) > 0.45


def test_the_stacker_is_calibrated_and_discounts_a_member_that_guesses():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 0.3, (20_000, 3, 2))
    truth = Stacker(np.array([5.0, 0.0]), np.array([1.0, 0.0, -1.0])).probabilities(scores)
    targets = (rng.random((len(scores), 1)) > truth.cumsum(axis=1)).sum(axis=1)
    stacker = Stacker.fit(scores, targets, np.ones(len(scores)), np.ones(2))
    assert stacker.shares[1] < 0.1 * stacker.shares[0]
    assert log_loss(targets, stacker.probabilities(scores)) == pytest.approx(log_loss(targets, truth), abs=0.005)


def test_with_every_vector_a_landmark_the_rows_give_the_kernel_itself():
    known, new = np.split(np.random.default_rng(0).normal(3, 2, (60, 8)).astype(np.float32), [50])
    landmarks = Landmarks.learn(known, most=50)
    expected = 3 * rbf_kernel(new * landmarks.scales, known * landmarks.scales, gamma=0.5)
    np.testing.assert_allclose(landmarks.rows(new) @ landmarks.rows(known).T, expected, atol=0.02)


@pytest.mark.parametrize(("threads", "event"), [(1, None), (2, None), (3, "one"), (7, None)])
def test_it_trains_on_very_few_threads_with_a_label_absent(threads, event):
    posts = ({"id": str(n), "text": f"word{n % 2}", "label": "ab"[n % 2], "event": event} for n in range(threads))
    train = corpus_of(*posts, labels="abc")
    np.testing.assert_allclose(fitted(train).predict_proba(train).sum(axis=1), 1)


def test_an_aspect_that_no_thread_has_is_refused():
    with pytest.raises(UserError, match="`reads`: stance"):
        fitted(noisy_claims(10, 0), reads="stance")


TEXTS = st.lists(st.text("abя ", max_size=12), min_size=1, max_size=6).filter(lambda texts: "".join(texts).strip())


@given(TEXTS, st.sampled_from(["word", "char"]))
def test_terms_are_counted_as_scikit_learn_counts_them(texts, kind):
    def runs(text):
        words = [f" {word} " for word in text.split()]
        return [word[at : at + size] for word in words for size in range(2, 6) for at in range(len(word) - size + 1)]

    oracle = CountVectorizer(
        analyzer=runs if kind == "char" else "word",
        token_pattern=r"\w+" if kind == "word" else None,
        ngram_range=(1, 1 + (kind == "word")),
    )
    expected = dict(
        zip(oracle.fit(texts).get_feature_names_out(), oracle.transform(texts).toarray().T.tolist(), strict=True)
    )
    count = count_runs if kind == "char" else count_words
    terms, counts = count(Texts(pa.array(texts, STRING), np.arange(len(texts)), len(texts)))
    assert dict(zip(terms.to_pylist(), counts.toarray().T.tolist(), strict=True)) == expected


def test_twice_the_replies_give_the_same_row(demo):
    replies = Texts.of_replies(demo)
    twice = replace(
        replies,
        posts=replies.posts.take(np.arange(len(replies.posts)).repeat(2)),
        thread_of=replies.thread_of.repeat(2),
    )
    terms = Terms.learn(replies, count_words)
    assert abs(terms.weigh(replies, count_words) - terms.weigh(twice, count_words)).max() < 1e-6


def test_texts_keep_hashtags_and_figures_and_only_the_earliest_replies():
    replies = ({"id": str(n), "parent_id": "s", "text": str(n), "time": -n} for n in range(MOST_REPLIES + 5))
    thread = corpus_of({"id": "s", "text": "@a @b 5% of #Jabs &amp;\n me@x.org https://t.co/1"}, *replies)
    assert Texts.of_sources(thread).posts.to_pylist() == ["@user 5% of #Jabs & me@x.org URL"]
    assert sorted(map(int, Texts.of_replies(thread).posts.to_pylist())) == list(range(5, MOST_REPLIES + 5))


@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta"])
def test_static_vectors_are_weighted_sums_of_the_tokenizers_own_tokens(architecture):
    folder, texts = Path(tiny_encoder(architecture)), ["river the river, giant!", "", "moon " * 40, "x"]
    vectors = TokenVectors.pretrained(folder, Backbone("tiny", None, 8))
    tokenizer, expected = transformers.AutoTokenizer.from_pretrained(folder), []
    for text in texts:
        counts = np.zeros(len(vectors.table))
        for place, token in enumerate(tokenizer(text and f" {text}", add_special_tokens=False)["input_ids"][:8]):
            counts[token] += 1 / (1 + place / 16)
        expected.append(np.sqrt(counts / max(counts.sum(), 1)) @ vectors.table)
    np.testing.assert_allclose(vectors.embed(pa.array(texts, STRING)), expected, atol=1e-5)


def test_replies_in_chinese_have_a_stance():
    posts = []
    for number in range(60):
        posts.append({"id": str(number), "text": "消息", "label": "ab"[number % 2]})
        posts.append({"id": f"{number}:1", "parent_id": str(number), "text": ["已经辟谣了", "转发"][number % 2]})
    threads = corpus_of(*posts)
    assert (fitted(threads, reads="stance").predict_proba(threads).argmax(axis=1) == threads.targets).all()


def test_on_a_large_dataset_the_encoder_reads_a_sample(monkeypatch):
    posts = ({"id": str(n), "text": f"{['river', 'moon'][n % 2]} {n}", "label": "ab"[n % 2]} for n in range(600))
    threads, read, compute = corpus_of(*posts), [], FrozenEncoder._computed
    monkeypatch.setattr(FrozenEncoder, "_computed", lambda self, texts: (read.extend(texts), compute(self, texts))[1])
    model = fitted(threads, name="claim-best", encoder=tiny_encoder("bert"), max_tokens=9, most_encoded=100)
    assert len(read) == 100
    assert (model.predict_proba(threads).argmax(axis=1) == threads.targets).all()


ENGLISH, SPANISH = "The council says that the bridge will close", "El ayuntamiento dice que el puente va a cerrar"


@pytest.mark.parametrize(
    ("texts", "lang", "chosen", "recipe", "encoder"),
    [
        ([ENGLISH] * 20, None, {}, "english", "FacebookAI/roberta-large"),
        ([ENGLISH] * 2000, "en-GB", {}, "tuned", "FacebookAI/roberta-large"),
        ([ENGLISH] * 20 + ["#tag https://t.co/1"] * 20, None, {}, "english", "FacebookAI/roberta-large"),
        ([SPANISH] * 20, None, {}, "multilingual", "FacebookAI/xlm-roberta-large"),
        ([ENGLISH] * 15 + [SPANISH] * 5, None, {}, "multilingual", "FacebookAI/xlm-roberta-large"),
        (["ok"] * 20, "TR", {"preset": "fast"}, "multilingual", "multilingual-MiniLM-L12-v2"),
    ],
)
def test_the_encoder_follows_the_languages_and_is_named(texts, lang, chosen, recipe, encoder, monkeypatch, caplog):
    posts = ({"id": str(n), "text": text, "lang": lang, "label": "ab"[n % 2]} for n, text in enumerate(texts))
    store_dataset(corpus_of(*posts), "mine")
    monkeypatch.setattr("rumorray.models.best.spec.obtain", lambda name, home: name)  # to spare the download
    with caplog.at_level(logging.INFO):
        inputs = find_spec("claim-best").resolve("", chosen, "").inputs(rumorray.fetch_dataset("mine"), home())
    assert (inputs["recipe"], inputs["encoder"].endswith(encoder), encoder in caplog.text) == (recipe, True, True)


def frozen(architecture, layers):
    folder = tiny_encoder(architecture)
    return FrozenEncoder.pretrained(
        Backbone(folder, layers, 32), "auto", Context(inputs={"encoder": obtain(folder, home())})
    )


@pytest.mark.parametrize("architecture", ["bert", "roberta", "distilbert", "xlnet"])
def test_a_vector_is_the_mean_state_of_the_chosen_layer(architecture):
    texts, folder = (
        ["the giant moon seen again today", "river", "the giant moon seen again today"],
        tiny_encoder(architecture),
    )
    whole, tokenizer = (
        transformers.AutoModel.from_pretrained(folder),
        transformers.AutoTokenizer.from_pretrained(folder),
    )
    with torch.no_grad():
        outputs = [
            whole(tokenizer(text, return_tensors="pt")["input_ids"], output_hidden_states=True) for text in texts
        ]
    expected = [output.hidden_states[1][0].mean(dim=0).numpy() for output in outputs]
    np.testing.assert_allclose(frozen(architecture, 1).embed(pa.array(texts)), expected, atol=1e-5)


def test_a_text_is_encoded_once_for_each_encoder():
    first = frozen("bert", 2).embed(pa.array(["river", "moon"]))
    np.testing.assert_array_equal(replace(frozen("bert", 2), open=None).embed(pa.array(["moon"])), first[1:])
    assert not np.allclose(frozen("bert", 1).embed(pa.array(["moon"])), first[1:], atol=1e-3)


def test_more_layers_than_there_are_is_refused():
    with pytest.raises(UserError, match="2 layers, not 3"):
        frozen("bert", 3).embed(pa.array(["river"]))


@pytest.mark.parametrize(("dataset", "model"), [("demo", "rumor-best"), ("claims", "claim-best")])
def test_train_chooses_by_replies_and_says_so(dataset, model, tmp_path, caplog):
    store_dataset(noisy_claims(300, 0), "claims", positive="1", metric="f1")
    with caplog.at_level(logging.INFO):
        rumorray.train(dataset, out=tmp_path / "model", settings={"encoder": tiny_encoder("bert")})
    assert f"Training {model}" in caplog.text
    manifest = rumorray.load(tmp_path / "model").manifest
    assert (manifest.model, manifest.threshold is None) == (model, dataset != "claims")
