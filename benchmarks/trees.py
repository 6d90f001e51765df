"""`bigcn` and `td-rvnn` beside their textbook forms on a mixed split of Twitter15, and on very large threads.

python -m benchmarks.trees [EPOCHS] [THREADS]

Both sides start from the same weights and take the same batches and optimiser steps. Each has one core, as a
fit has in a sweep, and is timed by the CPU time that it uses. Rumorray's time is the whole fit once words are
counted; a baseline's leaves out building its network, preparing its batches and scoring dev.
"""

import sys
import time

import numpy as np
import torch
from torch.nn import functional as F

import rumorray
from rumorray.data.splits import split
from rumorray.models.bigcn.graphs import Noise
from rumorray.training.adam import Adam
from rumorray.training.batches import ThreadBatcher
from tests.models.reply_trees import new_model, one_thread
from tests.oracles.bigcn import DenseBigcn, dense_batch, in_dense_layout
from tests.oracles.rvnn import RecursiveRvnn, recursive_batch, squared_error


def dense_bigcn(model):
    """The network, how to prepare its batches, and its loss."""
    network = DenseBigcn(len(model.features.words), len(model.task.labels), dropout=model.settings.dropout)
    network.load_state_dict(in_dense_layout(model.network.state_dict()))

    def prepare(batch):
        dropout = model.settings.edge_dropout * network.training
        return *dense_batch(batch), *(torch.from_numpy(Noise().kept_edges(batch, dropout)) for _ in range(2))

    return network, prepare, F.cross_entropy


def recursive_rvnn(model):
    network = RecursiveRvnn(len(model.features.words), len(model.task.labels))
    network.load_state_dict(model.network.state_dict())
    return network, recursive_batch, squared_error


def fit(model, train, dev):
    """The seconds, the last epoch's loss and the probabilities on dev."""
    epochs, started = [], time.process_time()
    model.fit(train, dev, rumorray.Context(progress=epochs.append))
    return time.process_time() - started, epochs[-1].loss, model.predict_proba(dev.unlabelled())


def fit_baseline(model, baseline, train, dev):
    """As `fit`, from the start and the batches that seed 0 gives the model."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    model.network = model.build_network()
    network, prepare, loss_of = baseline(model)
    recipe, batcher, seconds = model.recipe(), ThreadBatcher(train.conversation, model.features), 0.0
    optimiser = Adam(network, recipe)
    for epoch in range(1, recipe.epochs + 1):
        losses = []
        for rows in model.epoch_batches(train, np.random.default_rng([0, epoch])):
            inputs, targets = prepare(batcher(rows)), torch.tensor(train.targets[rows])
            started = time.process_time()
            loss = loss_of(network(*inputs), targets)
            loss.backward()
            optimiser.step()
            seconds += time.process_time() - started
            losses.append(loss.item())
    with torch.no_grad():
        logits = network.eval()(*prepare(ThreadBatcher(dev.conversation, model.features)(np.arange(len(dev)))))
    return seconds, np.mean(losses), logits.softmax(dim=1).numpy()


def compare(title, model, baseline, train, dev):
    fit(model, train, dev)  # counts the words
    sides = {"rumorray": fit(model, train, dev), baseline.__name__: fit_baseline(model, baseline, train, dev)}
    print(title)
    for side, (seconds, loss, probabilities) in sides.items():
        accuracy = (probabilities.argmax(axis=1) == dev.targets).mean()
        print(f"  {side:15} {seconds:6.2f} s, loss {loss:.4f}, dev accuracy {accuracy:.1%}")
    (ours, *_), (theirs, *_) = sides.values()
    print(f"  ratio           {theirs / ours:6.1f}x")


def large_threads(name):
    print(f"{name}: one epoch on one thread, and scoring it")
    shapes = {f"{size:,} replies to the source": np.zeros(size, dtype=int) for size in (10_000, 100_000)}
    shapes |= {f"a chain of {size:,}": np.arange(size) for size in (1_000, 10_000)}
    for shape, parents in shapes.items():
        thread = one_thread(parents)
        print(f"  {shape:30} {fit(new_model(name, thread.labels, epochs=1), thread, thread)[0]:.2f} s")


def main(epochs=2, threads=None):
    torch.set_num_threads(1)
    [fold] = split(rumorray.load_corpus("twitter15"), "mixed")
    train = fold.train.take(np.arange(len(fold.train))[:threads])
    print(f"{epochs} epochs on {len(train):,} threads of {len(train.conversation.posts):,} posts")
    for title, name, baseline, settings in (
        ("bigcn", "bigcn", dense_bigcn, {}),
        ("bigcn without its two dropouts, whose draws differ", "bigcn", dense_bigcn, {"dropout": 0, "edge_dropout": 0}),
        ("td-rvnn", "td-rvnn", recursive_rvnn, {}),
    ):
        model = new_model(name, train.labels, epochs=epochs, min_epochs=epochs, **settings)
        compare(title, model, baseline, train, fold.dev)
    for name in ("bigcn", "td-rvnn"):
        large_threads(name)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
