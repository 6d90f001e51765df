"""Fine-tuning bert-base-uncased on Twitter15's training texts, beside transformers' Trainer, on one core each.

python -m benchmarks.encoder [STEPS] [BATCH_SIZE]

All train every weight on the same texts for the same steps, with dropout, clipping and AdamW. Each runs in a new
process, and its first step, which also sets up the optimiser, is not counted. Times are CPU time.
"""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import torch
import transformers
from transformers.trainer_pt_utils import get_length_grouped_indices

import rumorray
from rumorray.data.splits import split
from rumorray.models.encoder.model import FineTuned
from rumorray.models.encoder.pretrained import locate, obtain
from rumorray.models.encoder.spec import EncoderSettings
from rumorray.storage import home
from rumorray.training.products import linear


class Timed(FineTuned):
    """Takes the threads in their order, and notes when each step starts."""

    def epoch_batches(self, train, rng):
        self.marks = []
        return np.split(np.arange(len(train)), len(train) // self.settings.batch_size)

    def loss(self, batch, targets):
        self.marks.append(time.process_time())
        return super().loss(batch, targets)


class OrderedTrainer(transformers.Trainer):
    def _get_train_sampler(self, *_):
        return torch.utils.data.SequentialSampler(self.train_dataset)


class Stopwatch(transformers.TrainerCallback):
    def __init__(self):
        self.marks = []

    def on_step_end(self, *_, **__):
        self.marks.append(time.process_time())


def ours(threads, batch_size, version, precision):
    model = Timed(EncoderSettings(epochs=1, batch_size=batch_size, precision=precision), rumorray.Task(threads.labels))
    context = rumorray.Context(inputs={"encoder": version}, progress=lambda _: model.marks.append(time.process_time()))
    model.fit(threads, threads, context)
    return np.diff(model.marks[1:]).mean()


def trainer(threads, batch_size, version, bf16=False):
    folder = locate(version, home())
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder, num_labels=len(threads.labels))
    rows = [
        {**tokenizer(text), "label": int(label)} for text, label in zip(texts(threads), threads.targets, strict=True)
    ]
    stopwatch = Stopwatch()
    with tempfile.TemporaryDirectory() as output:
        arguments = transformers.TrainingArguments(
            output,
            per_device_train_batch_size=batch_size,
            num_train_epochs=1,
            optim="adamw_torch_fused",
            bf16=bf16,
            use_cpu=True,
            save_strategy="no",
            disable_tqdm=True,
        )
        run = OrderedTrainer(model, arguments, train_dataset=rows, processing_class=tokenizer, callbacks=[stopwatch])
        run.remove_callback(transformers.PrinterCallback)
        run.train()
    return np.diff(stopwatch.marks).mean()


def texts(threads):
    return threads.source_column("text").to_pylist()


def grouped_batches(lengths, steps, batch_size):
    """Batches that Trainer's length grouping makes of the whole set, spread evenly from short to long."""
    order = get_length_grouped_indices(lengths.tolist(), batch_size, generator=torch.Generator().manual_seed(0))
    batches = np.reshape(order[: len(order) // batch_size * batch_size], (-1, batch_size))
    by_length = np.argsort(lengths[batches].max(axis=1), kind="stable")
    return batches[by_length[((np.arange(steps) + 0.5) * len(batches) / steps).astype(int)]]


def product_gflops(dtype):
    """The speed of a product of the size that BERT's layers make."""
    states, weights = torch.randn(416, 768, dtype=dtype), torch.randn(3072, 768, dtype=dtype)
    marks = []
    for _ in range(6):
        linear(states, weights)
        marks.append(time.process_time())
    return 2 * len(states) * weights.numel() / np.diff(marks).min() / 1e9


def prepare():
    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def main(steps=12, batch_size=16):
    prepare()
    version = obtain(EncoderSettings().encoder, home())
    train = split(rumorray.load_corpus("twitter15"), "published")[0].train
    tokenizer = transformers.AutoTokenizer.from_pretrained(locate(version, home()))
    lengths = np.array([len(tokens) for tokens in tokenizer(texts(train))["input_ids"]])
    grouped = grouped_batches(lengths, steps, batch_size)
    shuffled = np.random.default_rng(0).permutation(grouped.ravel()).reshape(grouped.shape)
    first = np.setdiff1d(np.arange(len(train)), grouped)[:batch_size]
    float32, bfloat16 = product_gflops(torch.float32), product_gflops(torch.bfloat16)
    tokens = lengths[grouped].sum() / steps
    print(f"{steps} steps of {batch_size} texts and {tokens:.0f} real tokens on one core")
    print(f"products: {float32:.0f} GFLOP/s in float32, {bfloat16:.0f} in bfloat16; Trainer's best takes the faster")

    def seconds(contender, batches, *options):
        with ProcessPoolExecutor(1, get_context("spawn"), prepare) as pool:
            return pool.submit(contender, train.take(np.append(first, batches)), batch_size, version, *options).result()

    for precision, speed in (("float32", float32), ("bfloat16", bfloat16))[: 1 + (bfloat16 > float32)]:
        step = seconds(ours, shuffled, precision)
        # Eleven layers of 12 x 768 x 768 weights, each in one product forward and two backward.
        floor = tokens * 11 * 12 * 768**2 * 6 / speed / 1e9
        print(f"rumorray, {precision + ':':10} {step:.2f} s a step; its products alone need {floor / step:.0%} of that")
    for name, batches, bf16 in (("at its best", grouped, bfloat16 > float32), ("by default", shuffled, False)):
        theirs = seconds(trainer, batches, bf16)
        padding = 1 - tokens / (lengths[batches].max(axis=1).mean() * batch_size)
        print(f"Trainer {name + ':':12} {theirs:.2f} s a step, {padding:.0%} padding, ratio {theirs / step:.2f}x")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
