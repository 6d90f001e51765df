"""Requests and translations as Ray tasks, with one gate to each service for the whole cluster."""

import logging
import math
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from rumorray.cluster.ray_internals import ON_HEAD_NODE
from rumorray.cluster.runtime import connected
from rumorray.cluster.shared_home import require_shared
from rumorray.enrich.calls import THREADS, Finished, Work, serve
from rumorray.enrich.gate import Gate
from rumorray.enrich.services import Service
from rumorray.errors import UserError
from rumorray.experiment.packs import Shape
from rumorray.storage import Location

log = logging.getLogger(__name__)

_MOST_CALLING_TASKS = 4  # each keeps THREADS requests in flight, and mostly waits
_CALLING_CPUS = 0.25
_BATCHES_WORTH_A_MODEL = 8  # each task loads its own
_GATE_THREADS = 64
_ITEMS_A_COMPACTION = 500


def fan_out(work: Work[Any], items: Sequence[Any]) -> Iterator[Finished]:
    """An `Executor`. If one task raises, the others finish the requests that they have sent, and send no more."""
    with connected() as cluster:
        run, gate = uuid.uuid4().hex, _SharedGate.to(work.service) if work.service else None
        if gate:
            wanted, most = Shape(1), min(math.ceil(len(items) / THREADS), _MOST_CALLING_TASKS)
        else:
            wanted, most = Shape(1, 1), math.ceil(len(items) / _BATCHES_WORTH_A_MODEL)
        shape = cluster.grant(wanted, groups=most)
        require_shared(Location(work.cache.folder.root))
        tasks = cluster.at_once(shape, most)
        needs = {"num_cpus": _CALLING_CPUS if gate else shape.cpus, "num_gpus": shape.gpus}
        # Ray would run a crashed task again from its start, and pay again for all that it had fetched.
        task: Any = ray.remote(serve).options(max_retries=0, **needs)
        streams = [task.remote(work, items[number::tasks], gate, run) for number in range(tasks)]
        try:
            for count, outcome in enumerate(_merged(streams), start=1):
                yield outcome
                # Each item leaves a file. Merged while the driver only waits, they do not hold up the end.
                if count % _ITEMS_A_COMPACTION == 0:
                    work.cache.compact()
        finally:
            if gate:
                with suppress(RayError):  # a gate that is gone lets nothing through
                    gate.stop(run)
            else:
                for stream in streams:
                    ray.cancel(stream)


def _merged(streams: list[Any]) -> Iterator[Finished]:
    running, errors = list(streams), []
    while running:
        stream: Any = ray.wait(running)[0][0]
        try:
            outcome: Any = ray.get(next(stream))
        except StopIteration:
            running.remove(stream)
        except RayTaskError as error:
            errors.append(error.cause if isinstance(error.cause, UserError | OSError) else error)
        except RayError as error:
            log.warning("A worker was lost (%s). What it had finished is in the cache.", type(error).__name__)
        else:
            yield outcome
    if errors:
        raise errors[0]


@dataclass(frozen=True)
class _SharedGate:
    """The `Limiter` that tasks hold."""

    actor: Any

    @classmethod
    def to(cls, service: Service) -> "_SharedGate":
        """It is found by name and outlives the command, so that commands that overlap share one allowance."""
        actor = ray.remote(Gate).options(
            name=f"gate to {service.address}",
            namespace="rumorray",
            get_if_exists=True,
            lifetime="detached",
            num_cpus=0,
            resources=ON_HEAD_NODE,
            max_concurrency=_GATE_THREADS,
        )
        return cls(actor.remote())

    def wait(self, run: str, rate: float) -> bool:
        return bool(ray.get(self.actor.wait.remote(run, rate)))

    def pause(self, seconds: float) -> None:
        ray.get(self.actor.pause.remote(seconds))

    def stop(self, run: str) -> None:
        ray.get(self.actor.stop.remote(run))
