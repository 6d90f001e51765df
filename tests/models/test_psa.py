import numpy as np
import pytest
import torch
from torch.nn import functional as F

from rumorray import Context, Task, UserError
from rumorray.data.dataset import describe
from rumorray.data.text import Vocabulary, source_words
from rumorray.models.psa.features import thread_counts
from rumorray.models.psa.model import MeanTextPsaMean, MeanTextPsaSum
from rumorray.models.psa.spec import PsaSettings
from rumorray.models.registry import find_spec
from rumorray.testing import ModelContract
from tests.helpers import corpus_of
from tests.oracles.psa import DensePsa, batch_records, dense_batch, padded_posts

QUICK = {"epochs": 12, "learning_rate": 0.01}
SMALL = QUICK | {"vector_size": 16, "filters": 4}


class TestRootText(ModelContract):
    model, settings = "roottext", QUICK


class TestMeanText(ModelContract):
    model, settings = "meantext", QUICK


class TestRootTextPsaSum(ModelContract):
    model, settings = "roottext-psa-sum", SMALL


class TestRootTextPsaMean(ModelContract):
    model, settings = "roottext-psa-mean", SMALL


class TestMeanTextPsaSum(ModelContract):
    model, settings = "meantext-psa-sum", SMALL


class TestMeanTextPsaMean(ModelContract):
    model, settings = "meantext-psa-mean", SMALL


def untrained(kind, corpus, context=None, **settings):
    model = kind(PsaSettings(dropout=0, **settings), Task(corpus.labels, history="batch"))
    model.features = model.learn_features(corpus, Context())
    torch.manual_seed(0)
    model.network = model.build_network()
    model.load_pretrained(context or Context())
    return model


def in_dense_layout(weights):
    """The fast network's weights, or their gradients, under the dense network's names."""
    dense = {
        "first.weight": weights["text.content.0.weight"].T,
        "first.bias": weights["text.content.0.bias"],
        "embedding.weight": F.pad(weights["words.vectors"], (0, 0, 1, 0)),
    }
    for ours, theirs in [("text.content.2", "second"), ("project", "project"), ("text.classify", "classify")]:
        dense |= {f"{theirs}.{part}": weights[f"{ours}.{part}"] for part in ("weight", "bias")}
    for number, taps in enumerate(weights["convolve.taps"].split([3, 4, 5])):
        dense[f"convolutions.{number}.weight"] = taps.permute(1, 2, 0)
        dense[f"convolutions.{number}.bias"] = weights["convolve.bias"].chunk(3)[number]
    return dense


@pytest.mark.parametrize("kind", [MeanTextPsaSum, MeanTextPsaMean])
def test_outputs_and_gradients_equal_the_textbook_network(demo, kind):
    model, rows = untrained(kind, demo), np.arange(0, len(demo), 17)
    words = model.features.archive.vocabulary.words
    dense = DensePsa(len(model.features.terms), len(words), len(demo.labels), dropout=0)
    dense.load_state_dict(in_dense_layout(model.network.state_dict()))
    counts = torch.from_numpy(thread_counts(demo, model.features.terms, "mean").toarray())
    posts = padded_posts(source_words(demo).to_pylist(), words)
    records = batch_records(demo.source_column("publisher").to_pylist(), kind.aggregate)

    fast, slow = model.network(model.encode(demo)(rows)), dense(*dense_batch(counts, posts, records, rows))
    torch.testing.assert_close(fast, slow, atol=1e-5, rtol=0)
    for logits in (fast, slow):
        F.cross_entropy(logits, torch.tensor(demo.targets[rows])).backward()
    gradients = [{name: weights.grad for name, weights in each.named_parameters()} for each in (model.network, dense)]
    torch.testing.assert_close(in_dense_layout(gradients[0]), gradients[1], atol=1e-6, rtol=1e-4)


def test_a_records_posts_are_cut_and_aligned_on_their_last_words():
    corpus = corpus_of(
        {"id": "1", "text": "a b c a", "publisher": "u", "label": "x"},
        {"id": "2", "text": "b once c", "publisher": "u", "label": "x"},
    )
    _, records = untrained(MeanTextPsaSum, corpus, record_words=3).encode(corpus)(np.array([1]))
    assert records.words.times(torch.eye(3)).tolist() == [[1, 0, 0], [0, 2, 0], [0, 0, 2]]


def test_meantext_averages_the_source_and_the_replies_that_have_text():
    thread = corpus_of(
        {"id": "s", "text": "a a"},
        {"id": "deleted", "parent_id": "s"},
        {"id": "repost", "parent_id": "s", "kind": "repost", "text": "a a"},
        {"id": "reply", "parent_id": "repost", "text": "b"},
    )
    assert thread_counts(thread, Vocabulary(["a", "b"]), "mean").toarray().tolist() == [[1, 0.5]]
    assert thread_counts(thread, Vocabulary(["a", "b"]), "root").toarray().tolist() == [[2, 0]]


def test_vectors_from_a_file_start_the_words_that_they_cover(demo, home, tmp_path):
    file = tmp_path / "vectors.txt"
    file.write_text("moon 1 2\nelsewhere 3 4\n")
    inputs = PsaSettings(vectors=str(file), vector_size=2).inputs(describe(demo, "demo"), home)
    model = untrained(MeanTextPsaSum, demo, Context(inputs=inputs), vector_size=2)
    vectors = model.network.words.vectors
    assert vectors[model.features.archive.vocabulary.words.index("moon")].tolist() == [1, 2]
    assert (vectors.abs() > 0.25).sum() == 2
    with pytest.raises(UserError, match="Set vector_size=2"):
        PsaSettings(vectors=str(file)).inputs(describe(demo, "demo"), home)


def test_the_authors_settings_follow_the_dataset_and_yield_to_the_users():
    spec = find_spec("meantext-psa-sum")
    assert (spec.resolve("twitter15", {}, "").epochs, spec.resolve("pheme", {}, "").learning_rate) == (16, 5e-4)
    assert spec.resolve("twitter15", {"epochs": 2}, "").epochs == 2
