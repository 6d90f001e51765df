import numpy as np
import pytest
import torch

import rumorray
from rumorray import UserError
from rumorray.data.related import with_related
from rumorray.data.splits import split
from rumorray.models.best.tuned import set_aside
from rumorray.models.encoder.packed import open_encoder
from rumorray.models.encoder.top_layers import TopLayers
from rumorray.models.registry import find_spec
from rumorray.testing import ModelContract
from tests.helpers import corpus_of, run_here, store_dataset, write_job
from tests.tiny_encoders import TinySettings, tiny_encoder

QUICK = {"epochs": 4, "learning_rate": 0.005}


@pytest.mark.slow
class TestTuned(ModelContract):
    model, settings = "claim-best", TinySettings("bert", QUICK | {"reads": "tuned,spelling", "epochs": 12})


def subtask(words, count=300, parts=("train",) * 7 + ("dev", "test", "test"), **columns):
    """The same posts for every call, labelled by whether they hold one of the words."""
    picks = np.random.default_rng(0).choice(["river", "moon", "giant", "today"], count)
    posts = (
        {"id": str(n), "text": f"the {word} {n}", "label": str(int(word in words)), "split": parts[n % len(parts)]}
        for n, word in enumerate(picks)
    )
    return corpus_of(*(post | columns for post in posts))


def texts(threads):
    return set(threads.source_column("text").to_pylist())


@pytest.mark.parametrize("kind", ["published", "mixed", "mixed-cv"])
def test_no_held_out_post_is_among_the_related_ones(kind):
    other = subtask({"moon"}, 400, parts=("test", "train", "train"))
    for plain in split(subtask({"river"}), kind):
        train = with_related(plain, [other], is_published=kind == "published").train
        [related], others_test = train.related, texts(other.take(np.arange(0, 400, 3)))
        assert texts(related) == texts(other) - others_test - texts(plain.dev) - texts(plain.tests["test"])
        assert texts(train) == texts(plain.train) - (others_test if kind == "published" else set())


@pytest.mark.parametrize("seed", range(5))
def test_whole_events_are_set_aside_and_some_always_train(demo, seed):
    threads = demo.where(demo.events < 2 + seed)
    aside = set_aside(threads, seed, 10_000)(threads)
    assert 0 < aside.sum() < len(threads)
    assert not set(threads.events[aside]) & set(threads.events[~aside])


def test_going_on_from_a_layers_states_gives_the_whole_encoders_vectors():
    encoder = open_encoder(tiny_encoder("roberta"), "tiny", "float32").eval()
    tokens = encoder.tokenize(["the giant moon", "river"], 16)
    found = encoder.mean_states_from(encoder.token_states(tokens, 1), 1, tokens)
    torch.testing.assert_close(found, encoder.mean_states(tokens))


def test_related_subtasks_train_one_network_and_each_reads_its_own_head(tmp_path, monkeypatch):
    store_dataset(subtask({"river"}), "rivers", positive="1")
    store_dataset(subtask({"moon", "giant"}), "moons", positive="1")
    trainings, fit = [], TopLayers.fit
    monkeypatch.setattr(TopLayers, "fit", lambda *given: trainings.append(fit(*given)))
    model = {"name": "claim-best", "encoder": tiny_encoder("bert"), "reads": "tuned", "related": ["rivers", "moons"]}
    job = write_job(tmp_path, datasets=["rivers", "moons"], models=[model | QUICK], seeds=1, splits="published")
    run_here(job)
    assert (len(trainings), rumorray.results(job)["accuracy"].min()) == (1, 1)
    store_dataset(subtask({"moon"}), "moons", positive="1")
    assert rumorray.results()["stale"].all()


def test_related_labels_reach_a_refit_and_a_retraining_and_the_saved_model_needs_none(tmp_path, monkeypatch):
    store_dataset(subtask({"river"}), "rivers", positive="1")
    store_dataset(subtask({"moon"}), "moons", positive="1")
    heads, fit = [], TopLayers.fit
    monkeypatch.setattr(TopLayers, "fit", lambda top, *given: (heads.append(len(top.heads)), fit(top, *given)))
    settings = QUICK | {"encoder": tiny_encoder("bert"), "related": "moons"}
    rumorray.train("rivers", "claim-best", out=tmp_path / "model", settings=settings, refit=True, split="mixed")
    rumorray.train("rivers", "claim-best", out=tmp_path / "model", settings=settings, split="mixed", seed=1)
    rumorray.remove_dataset("moons")
    (feed := tmp_path / "feed.csv").write_text("text\nthe river 1000\nthe moon 1001\n")
    assert (heads, rumorray.load(tmp_path / "model").predict(feed)["label"].tolist()) == ([2, 2, 2], ["1", "0"])


@pytest.mark.parametrize(
    ("chosen", "cause"),
    [({"related": "a", "preset": "fast"}, "learns from `related`"), ({"reads": "tuned,meaning"}, "not both")],
)
def test_settings_that_would_be_ignored_are_refused(chosen, cause):
    with pytest.raises(UserError, match=cause):
        find_spec("claim-best").resolve("", chosen, "claim-best")
