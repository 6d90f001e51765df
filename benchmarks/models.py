"""How each model's time and memory grow: python -m benchmarks.models [INPUT,...] [MODEL,...]

A model prepares every thread, trains for one epoch or 50 steps, whichever is less, and scores 256 threads, on one core.
The encoders are tiny, since a real one's cost for each token is what `encoder` measures.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import torch

import rumorray
from benchmarks import corpora
from benchmarks.measuring import print_table, scratch_home
from rumorray.models.registry import MODELS, find_spec, model_class
from rumorray.storage import home
from rumorray.training import loop
from tests.tiny_encoders import tiny_encoder
from tests.tiny_language_models import tiny_language_model

STEPS, SCORED = 50, 256
# The others differ from one of these in a constant.
DISTINCT = (
    *("meantext", "meantext-psa-sum", "td-rvnn", "bigcn", "ebgcn", "ragcl", "glan", "sman", "forest-both"),
    *("bert-tabular", "rumor-best", "claim-best"),
)


def cost(name, dataset):
    torch.set_num_threads(1)
    whole_epoch = loop.shuffled_batches
    loop.shuffled_batches = lambda *arguments: whole_epoch(*arguments)[:STEPS]
    info, spec, started = rumorray.fetch_dataset(dataset), find_spec(name), time.process_time()
    if spec.needs - info.fields:
        return "n/a"
    small = {"epochs": 1, "encoder": tiny_encoder("bert"), "language_model": tiny_language_model("t5")}
    settings = spec.resolve("", {key: value for key, value in small.items() if hasattr(spec.settings, key)}, name)
    threads = rumorray.load_corpus(dataset)
    scored = threads.take(np.arange(SCORED))
    model = model_class(spec.implementation)(settings, rumorray.Task(threads.labels))
    model.fit(threads, scored, rumorray.Context(inputs=settings.inputs(info, home())))
    model.predict_proba(scored.unlabelled())
    return f"{time.process_time() - started:.1f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB"


def column(dataset, names):
    """Each in a fork, so that imports are paid for once and every peak is the model's own."""
    with scratch_home():
        corpora.store(dataset)
        for name in names:
            if name in DISTINCT or dataset == "1x" or len(names) < len(MODELS):
                with ProcessPoolExecutor(1, get_context("fork")) as child:
                    yield child.submit(cost, name, dataset).result()
            else:
                yield ""


def main(inputs=None, models=None):
    import sklearn.ensemble  # noqa: F401

    names = models.split(",") if models else list(MODELS)
    tiny_encoder("bert")
    tiny_language_model("t5")
    for name in names:
        model_class(find_spec(name).implementation)
    for datasets in [inputs.split(",")] if inputs else (corpora.SIZES, corpora.SHAPES):
        rows = zip(names, *(list(column(dataset, names)) for dataset in datasets), strict=True)
        print_table(["Model", *datasets], [[f"`{name}`", *costs] for name, *costs in rows if any(costs)])


if __name__ == "__main__":
    main(*sys.argv[1:])
