"""Labelling a feed on several Ray actors, a few pieces at a time."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import pyarrow as pa
import ray
from ray.exceptions import RayTaskError

from rumorray.cluster.folders import packed, unpacked
from rumorray.cluster.runtime import connected
from rumorray.detector.feed import Labeller
from rumorray.detector.folder import model_files
from rumorray.detector.manifest import Manifest
from rumorray.detector.saved import SavedModel
from rumorray.errors import UserError
from rumorray.experiment.packs import Shape

_PIECES_AHEAD = 2  # for each worker, so that none waits while the next piece is read
_RESTARTS = 3


@contextmanager
def labelling_workers(folder: Path, manifest: Manifest, workers: int, gpu: bool | None) -> Iterator[Labeller]:
    """The workers are sent the model and the threads, so they need share no disk with this machine.

    With `gpu=None` each has a GPU where the cluster can give it.
    """
    with connected() as cluster:
        shape = cluster.grant(Shape(1, float(gpu is not False)), workers, needs_gpu=bool(gpu))
        files = ray.put(packed(folder, model_files(folder)))
        kind: Any = ray.remote(_Worker).options(
            num_cpus=shape.cpus, num_gpus=shape.gpus, max_restarts=_RESTARTS, max_task_retries=_RESTARTS
        )
        actors = [kind.remote() for _ in range(workers)]
        try:
            yield partial(_labelled, actors, (files, manifest, shape.device))
        except RayTaskError as error:
            raise error.cause if isinstance(error.cause, UserError) else error from None
        finally:
            for actor in actors:
                ray.kill(actor)


def _labelled(actors: list[Any], model: tuple[Any, Manifest, str], pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """In order. A piece is read only when a worker is nearly ready for it."""
    sent: deque[Any] = deque()
    for actor, piece in zip(cycle(actors), pieces):
        sent.append(actor.label.remote(piece, model))
        if len(sent) >= _PIECES_AHEAD * len(actors):
            yield ray.get(sent.popleft())
    while sent:
        yield ray.get(sent.popleft())


class _Worker:
    """It loads the model with its first piece, since an error in a constructor would count as a crash."""

    saved: SavedModel | None = None

    def label(self, piece: pa.Table, model: tuple[Any, Manifest, str]) -> pa.Table:
        if not self.saved:
            files, manifest, device = model
            with unpacked(ray.get(files)) as folder:
                self.saved = SavedModel.read(folder, manifest, device)
        return self.saved.label(piece)
