"""Labelling a feed on several workers, with Ray Data."""

import logging
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import ray
import ray.data

from rumorray.cluster import capacity
from rumorray.cluster.runtime import connected
from rumorray.detector.feed import Labeller
from rumorray.detector.folder import model_files
from rumorray.detector.manifest import Manifest
from rumorray.detector.saved import SavedModel
from rumorray.errors import UserError
from rumorray.experiment.packs import Shape


@contextmanager
def labelling_workers(folder: Path, manifest: Manifest, workers: int, gpu: bool) -> Iterator[Labeller]:
    """The workers are sent the model and the threads, so they need share no disk with this machine."""
    with connected():
        shape = capacity.worker_shape(workers, 1, gpu)
        files = ray.put({file.relative_to(folder).as_posix(): file.read_bytes() for file in model_files(folder)})
        yield partial(_labelled, files=files, manifest=manifest, workers=workers, shape=shape)


def _labelled(
    pieces: Iterable[pa.Table], files: Any, manifest: Manifest, workers: int, shape: Shape
) -> Iterator[pa.Table]:
    # A piece travels as one row, since Ray Data may cut a block anywhere and a thread must stay whole.
    blocks: list[Any] = [ray.put(_packed(piece)) for piece in pieces]
    if not blocks:
        return
    dataset = ray.data.from_arrow_refs(blocks)
    del blocks  # so that each is freed once it is labelled
    dataset.context.execution_options.preserve_order = True
    dataset.context.enable_progress_bars = False
    dataset.context.wait_for_min_actors_s = capacity.WAIT_SECONDS
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    labelled = dataset.map_batches(
        _Worker,
        fn_constructor_args=(files, manifest, "cuda" if shape.gpus else "cpu"),
        compute=ray.data.ActorPoolStrategy(size=workers),
        batch_size=1,
        batch_format="pyarrow",
        num_cpus=shape.cpus,
        num_gpus=shape.gpus,
    )
    for block in labelled.iter_batches(batch_size=1, batch_format="pyarrow"):
        if refusal := block["refusal"][0].as_py():
            raise UserError(refusal)
        yield _unpacked(block)


class _Worker:
    def __init__(self, files: Any, manifest: Manifest, device: str) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="rumorray-")
        for name, content in ray.get(files).items():
            file = Path(self.folder.name, name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        self.load = cache(partial(SavedModel.read, Path(self.folder.name), manifest, device))

    def __call__(self, block: pa.Table) -> pa.Table:
        # Returned, since Ray Data would log a user's mistake as a crash.
        try:
            return _packed(self.load().label(_unpacked(block)))
        except UserError as error:
            return _packed(pa.table({}), str(error))


def _packed(table: pa.Table, refusal: str = "") -> pa.Table:
    content = pa.BufferOutputStream()
    with pa.ipc.new_stream(content, table.schema) as writer:
        writer.write_table(table)
    return pa.table({"table": pa.array([content.getvalue().to_pybytes()], pa.large_binary()), "refusal": [refusal]})


def _unpacked(block: pa.Table) -> pa.Table:
    return pa.ipc.open_stream(block["table"][0].as_py()).read_all()
