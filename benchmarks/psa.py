"""20 seeds of `meantext-psa-sum` on Twitter15: the whole command beside a dense PSA with its data in memory.

python -m benchmarks.psa [SEEDS]
"""

import json
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import mean

import psutil
import torch
from torch.nn import functional as F

import rumorray
from benchmarks.measuring import RUMORRAY, measure, scratch_home
from rumorray.data.splits import split
from rumorray.data.text import source_words
from rumorray.models.psa.features import thread_counts
from rumorray.models.psa.model import MeanTextPsaSum
from rumorray.models.registry import find_spec
from rumorray.storage import home
from tests.oracles.psa import DensePsa, batch_records, dense_batch, padded_posts

MODEL, DATASET = "meantext-psa-sum", "twitter15"


def baseline(seeds):
    """The seconds that the seeds take once the data is in memory, and their accuracies."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    info = rumorray.fetch_dataset(DATASET)
    [fold] = split(rumorray.load_corpus(DATASET), "published")
    settings = find_spec(MODEL).resolve(DATASET, {}, MODEL)
    context = rumorray.Context(inputs=settings.inputs(info, home()))
    # The same vocabularies and starting vectors as the fast path.
    model = MeanTextPsaSum(settings, rumorray.Task(info.labels, history="batch"))
    model.features = features = model.learn_features(fold.train, context)
    model.network = model.build_network()
    model.load_pretrained(context)
    words, test = features.archive.vocabulary.words, fold.tests["test"]
    train_data, test_data = (
        (
            torch.from_numpy(thread_counts(part, features.terms, "mean").toarray()),
            padded_posts(source_words(part).to_pylist(), words),
            batch_records(part.source_column("publisher").to_pylist(), "sum"),
        )
        for part in (fold.train, test)
    )
    targets, accuracies = torch.tensor(fold.train.targets), []
    torch.optim.Adam(model.network.parameters())  # its imports are not timed

    started = time.perf_counter()
    for seed in seeds:
        torch.manual_seed(seed)
        network = DensePsa(len(features.terms), len(words), len(info.labels))
        network.embedding.weight.data[1:] = model.network.words.vectors
        optimiser = torch.optim.Adam(
            network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )
        for _ in range(settings.epochs):
            for rows in torch.randperm(len(targets)).split(settings.batch_size):
                optimiser.zero_grad()
                F.cross_entropy(network(*dense_batch(*train_data, rows)), targets[rows]).backward()
                optimiser.step()
        with torch.no_grad():
            accuracies.append((network.eval()(*test_data).argmax(dim=1).numpy() == test.targets).mean())
    return time.perf_counter() - started, accuracies


def main(seeds=20):
    cores = len(psutil.Process().cpu_affinity())
    with scratch_home():
        rumorray.fetch_dataset(DATASET)
        choice = ("--datasets", DATASET, "--models", MODEL, "--seeds", seeds)
        ours = measure(*RUMORRAY, "run", "psa", *choice, "--format", "json")
        # A process a core is the baseline's faster way to use the machine.
        with ProcessPoolExecutor(cores, get_context("spawn")) as pool:
            shares = [range(first, seeds, cores) for first in range(cores)]
            times, accuracies = zip(*pool.map(baseline, shares), strict=True)
    [cell] = json.loads(ours.output)
    dense_accuracy = mean(accuracy for share in accuracies for accuracy in share)
    print(f"{cell['seeds']} seeds on {cores} cores, float32")
    print(f"rumorray run: {ours.seconds:.1f} s, accuracy {cell['accuracy']:.1%}, {ours.peak_gb:.2f} GB")
    print(f"dense:        {max(times):.1f} s, accuracy {dense_accuracy:.1%}")
    print(f"ratio:        {max(times) / ours.seconds:.1f}x")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
