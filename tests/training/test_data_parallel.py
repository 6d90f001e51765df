"""Several real processes over gloo. tests/cluster/test_distributed.py has them on Ray Train."""

import json
import shutil
import socket
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
import pytest
import torch
from torch import distributed, nn

from rumorray import Context, Recipe, Task
from rumorray.data.dataset import describe
from rumorray.models.registry import find_spec, model_class
from rumorray.training.loop import Objective, train
from tests.tiny_encoders import tiny_encoder

INPUTS = torch.randn(10, 3, generator=torch.Generator().manual_seed(0))


@pytest.fixture
def on_workers(tmp_path, monkeypatch):
    """Gives what a function of the context returns on each of some workers."""
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))

    def work(function, rank, workers):
        distributed.init_process_group("gloo", f"file://{tmp_path}/meeting", rank=rank, world_size=workers)
        torch.save(function(Context(workers=workers, rank=rank)), tmp_path / str(rank))

    def run(function, workers):
        fork = get_context("fork")
        processes = [fork.Process(target=work, args=(function, rank, workers), daemon=True) for rank in range(workers)]
        for process in processes:
            process.start()
        for process in processes:
            process.join()
        return [torch.load(tmp_path / str(rank)) for rank in range(workers)]

    return run


def awkward_fit(context):
    """Shares that are uneven or empty, a layer that only row 0 uses, and one that nothing does."""
    torch.manual_seed(0)
    network = nn.ModuleDict({name: nn.Linear(3, 2) for name in ("common", "rare", "unused")})

    def loss(rows):
        return torch.stack([network["rare" if row == 0 else "common"](INPUTS[row]) for row in rows]).square().mean()

    batches, epochs = [np.arange(7), np.arange(7, 9), np.array([9])], []
    scores = iter([] if context.rank else [0.1, 0.2, 0.3, 0.0])  # only the leader is asked
    recipe = Recipe(9, 7, 0.05, weight_decay=0.1, clip_norm=0.5, keep="dev_loss", stop_after=1)
    train(
        network, Objective(lambda rng: batches, loss, scores.__next__), recipe, replace(context, progress=epochs.append)
    )
    return network.state_dict() | {"losses": torch.tensor([epoch.loss for epoch in epochs])}


def test_three_workers_take_the_steps_that_one_does(on_workers):
    torch.testing.assert_close(on_workers(awkward_fit, 3), [awkward_fit(Context())] * 3)


def test_an_encoder_on_two_workers_predicts_as_on_one_without_dropout(on_workers, tmp_path, demo, home):
    folder = shutil.copytree(tiny_encoder("bert"), tmp_path / "encoder")
    config = json.loads((folder / "config.json").read_text())
    steady = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    (folder / "config.json").write_text(json.dumps(config | steady))
    spec, threads = find_spec("bert"), demo.take(np.arange(0, len(demo), 10))
    settings = spec.resolve("", {"encoder": str(folder), "dropout": 0, "batch_size": 7, "learning_rate": 0.005}, "bert")
    inputs = settings.inputs(describe(threads, "demo"), home)

    def probabilities(context):
        model = model_class(spec.implementation)(settings, Task(threads.labels))
        model.fit(threads, threads, replace(context, inputs=inputs))
        return torch.from_numpy(model.predict_proba(threads))

    alone = probabilities(Context())
    torch.testing.assert_close(on_workers(probabilities, 2), [alone] * 2, rtol=0, atol=1e-4)
