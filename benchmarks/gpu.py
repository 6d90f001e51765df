"""Each model that takes a GPU, there and on the CPU: python -m benchmarks.gpu [DEVICE] [MODEL,...]

It needs no Ray, no download and no dataset: the threads are synthetic, and the encoders have the real ones' sizes and
random weights. The CPU has the cores that a fit has in a job. Training is timed over the second epoch, and scoring
after a first call. With `cpu` as the device, both sides are the same, which shows the noise.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import transformers

import rumorray
from benchmarks import corpora
from benchmarks.measuring import print_table, scratch_home
from rumorray.data.dataset import describe
from rumorray.data.demo import build_demo
from rumorray.data.schema import with_columns
from rumorray.models.registry import MODELS, find_spec, model_class
from rumorray.storage import home
from rumorray.training.device import gpu_obstacle
from tests.tiny_encoders import tiny_encoder

THREADS, ENCODED_THREADS, WORDS = 1024, 64, 30
BASE_SIZES = {"xlnet": {"d_model": 768, "n_layer": 12, "n_head": 12, "d_inner": 3072}}  # the others' defaults


def base_encoder(name, parent):
    architecture = name if name in ("roberta", "distilbert", "xlnet") else "bert"
    folder = Path(parent, architecture)
    if not folder.exists():
        config = transformers.AutoConfig.for_model(architecture, **BASE_SIZES.get(architecture, {}))
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        transformers.AutoTokenizer.from_pretrained(tiny_encoder(architecture)).save_pretrained(folder)
    return str(folder)


def in_known_words(threads):
    """So that each of the encoders' tokenizers makes one token of a word."""
    words = " ".join(build_demo().source_column("text").to_pylist()).split()
    texts = map(" ".join, np.random.default_rng(0).choice(words, (len(threads.posts), WORDS)))
    return replace(threads, posts=with_columns(threads.posts, text=list(texts)))


def rates(name, chosen, threads, device):
    """Threads a second, in training and in scoring. A model without epochs has no rate of training."""
    spec, ends = find_spec(name), []
    settings = spec.resolve("", {key: value for key, value in chosen.items() if hasattr(spec.settings, key)}, name)
    train, scored = (threads.take(half) for half in np.split(np.arange(len(threads)), 2))
    model = model_class(spec.implementation)(settings, rumorray.Task(threads.labels))
    torch.set_num_threads(spec.resources.cpus)
    with scratch_home():  # so that no vector is found in a cache
        inputs = settings.inputs(describe(train, "synthetic"), home())
        context = rumorray.Context(0, device, inputs=inputs, progress=lambda _: ends.append(time.perf_counter()))
        model.fit(train, train.take(np.arange(4)), context)
        model.predict_proba(train.take(np.arange(4)).unlabelled())
        started = time.perf_counter()
        model.predict_proba(scored.unlabelled())
        scoring = len(scored) / (time.perf_counter() - started)
    return len(train) / (ends[1] - ends[0]) if "epochs" in type(settings).model_fields else None, scoring


def main(device="cuda", models=None):
    if device != "cpu" and gpu_obstacle():
        sys.exit(f"This needs a GPU, but {gpu_obstacle()}. See docs/gpu.md.")
    transformers.logging.disable_progress_bar()
    names = models.split(",") if models else [name for name in MODELS if find_spec(name).resources.gpus]
    usual, encoded = corpora.generate(2 * THREADS), in_known_words(corpora.generate(2 * ENCODED_THREADS))
    rows = []
    with scratch_home() as encoders:
        for name in names:
            print(f"Timing {name}", file=sys.stderr)
            chosen, threads = {"epochs": 2}, usual
            if hasattr(find_spec(name).settings, "encoder"):
                chosen, threads = chosen | {"encoder": base_encoder(name, encoders)}, encoded
            pairs = zip(*(rates(name, chosen, threads, each) for each in ("cpu", device)), strict=True)
            rows.append([f"`{name}`", *(f"{a:,.0f} and {b:,.0f}: {b / a:.1f}x" if a else "" for a, b in pairs)])
    where = device if device == "cpu" else torch.cuda.get_device_name(device)
    print_table([f"Threads a second, on the CPU and on {where}", "Training", "Scoring"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
