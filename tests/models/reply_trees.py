"""What the tests of the tree and graph models share."""

import copy

import numpy as np
import pyarrow as pa
import torch
from hypothesis import strategies as st

from rumorray import Context, Task
from rumorray.data.corpus import Corpus
from rumorray.data.deadlines import Deadline
from rumorray.data.schema import STRING, posts_table, with_columns
from rumorray.models.registry import find_spec, model_class
from rumorray.testing import ModelContract
from tests.helpers import corpora, corpus_of

_TEXTS = st.none() | st.lists(st.sampled_from("abcdef"), max_size=6).map(" ".join)


@st.composite
def worded_corpora(draw):
    """With repeated words, deleted replies, threads of one post, and children before their parents."""
    corpus = draw(corpora(most_reactions=9))
    texts = ["a b", *(draw(_TEXTS) for _ in range(len(corpus.posts) - 1))]
    return Corpus(with_columns(corpus.posts, text=texts), corpus.labels)


def one_thread(parents):
    """A source and replies to those posts, which are numbered from the source's 0."""
    numbers = np.arange(len(parents) + 1)
    columns = {
        "id": pa.array(numbers),
        "parent_id": pa.array([None, *parents.tolist()]),
        "kind": ["source"] + ["reply"] * len(parents),
        "text": pa.array(["hoax near the river", "confirmed again", None]).take(numbers % 3),
        "label": ["false"] + [None] * len(parents),
    }
    return Corpus(posts_table(columns), ("false", "true"))


def new_model(name, labels, **settings):
    spec = find_spec(name)
    return model_class(spec.implementation)(spec.resolve("", settings, name), Task(labels))


def untrained(name, corpus, **settings):
    """With no weight at zero, so that a misplaced bias shows."""
    model = new_model(name, corpus.labels, **settings)
    model.features = model.learn_features(corpus, Context())
    torch.manual_seed(0)
    model.network = model.build_network().double()
    for weights in model.network.parameters():
        torch.nn.init.normal_(weights, std=0.7)
    return model


def gradients(network):
    return {name: weights.grad for name, weights in network.named_parameters()}


def assert_equals_dense_network(name, dense_class, corpus, training, **settings):
    """On whole threads, and on sources alone. In training both networks draw the same dropout."""
    model, rows = untrained(name, corpus, **settings), np.arange(0, len(corpus), 23)
    fast, dense = model.network, copy.deepcopy(model.network)
    dense.__class__ = dense_class

    def logits_and_gradients(network, batch):
        torch.manual_seed(0)
        model.network = network.train(training)
        loss = model.loss(batch, torch.tensor(corpus.targets[rows]))
        slopes = torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)
        return network(batch), [each.to_dense() for each in slopes]

    for threads in (corpus, Deadline.parse("0%").cut(corpus)):
        batch = model.encode(threads)(rows)
        torch.testing.assert_close(*(logits_and_gradients(each, batch) for each in (fast, dense)), rtol=1e-4, atol=1e-5)


def assert_same_step(fast, dense, threads):
    """Two models give the same loss and gradients from the same draws, and their batch norms learn the same."""

    def step(model):
        torch.manual_seed(0)
        loss = model.loss(model.encode(threads)(np.arange(len(threads))), torch.tensor(threads.targets))
        slopes = torch.autograd.grad(loss, list(model.network.parameters()), materialize_grads=True)
        return loss, slopes, dict(model.network.named_buffers())

    torch.testing.assert_close(step(fast), step(dense), rtol=1e-3, atol=1e-4)


class TreeContract(ModelContract):
    def trained_on(self, corpus):
        model = new_model(self.model, corpus.labels, **self.settings | {"epochs": 1})
        model.fit(corpus, corpus, Context())
        return model.predict_proba(corpus.unlabelled())

    def test_trains_on_a_chain_of_10_000_replies(self):
        assert np.isfinite(self.trained_on(one_thread(np.arange(10_000)))).all()

    def test_trains_on_a_thread_of_100_000_replies(self):
        assert np.isfinite(self.trained_on(one_thread(np.arange(100_000) // 300))).all()

    def test_trains_without_any_reply_or_word(self):
        silent = corpus_of({"id": "1", "label": "a"}, {"id": "2", "label": "b", "text": ""})
        assert np.isfinite(self.trained_on(silent)).all()

    def test_reads_bags_of_words_as_it_reads_text(self):
        corpus = self.corpus()
        nothing = dict.fromkeys(("text", "publisher"), pa.nulls(len(corpus.posts), STRING))
        bags = Corpus(with_columns(corpus.posts, bag=corpus.column("text"), **nothing), corpus.labels)
        np.testing.assert_array_equal(self.trained_on(bags), self.trained_on(corpus))

    def test_leaves_reposts_out(self):
        np.testing.assert_array_equal(self.trained_on(self.corpus().conversation), self.trained_on(self.corpus()))
