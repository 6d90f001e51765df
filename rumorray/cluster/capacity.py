"""Obtaining CPUs and GPUs. Ray does not tell how far a cluster may grow, so this asks for them and waits."""

import ipaddress
import logging
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

import ray

from rumorray.cluster import ray_internals
from rumorray.errors import UserError
from rumorray.experiment.packs import Shape
from rumorray.training.device import gpu_obstacle
from rumorray.wording import counted

log = logging.getLogger(__name__)

MOST_PENDING = 256  # requests that wait for nodes at once


@dataclass(frozen=True)
class Cluster:
    may_grow: bool

    def at_once(self, shape: Shape, most: int) -> int:
        """How many such workers to start. Those that have to wait are what makes a cluster grow."""
        return max(min(most, MOST_PENDING if self.may_grow else room_for(shape)), 1)

    @contextmanager
    def expecting(self, demand: Mapping[Shape, int]) -> Iterator[None]:
        """Have nodes for so many workers of each shape start together, while the block waits for the first."""
        tasks = [
            _nothing.options(num_cpus=shape.cpus, num_gpus=shape.gpus).remote()
            for shape, count in demand.items()
            if self.may_grow and room_for(shape) < count
            for _ in range(self.at_once(shape, count))
        ]
        try:
            yield
        finally:
            for task in tasks:
                ray.cancel(task)

    def grant(self, wanted: Shape, workers: int = 1, *, needs_gpu: bool = False) -> Shape:
        """A shape that the nodes hold so many of: with fewer CPUs if need be, and with no GPU if none can be used."""
        if workers < 1:
            raise UserError(f"It takes at least 1 worker, not {workers}.")
        deadline = time.monotonic() + wait_seconds()
        if self.may_grow and not _grow_to(wanted, workers, deadline) and wanted.cpus > 1:
            _grow_to(Shape(1, wanted.gpus), workers, deadline)
        is_late = time.monotonic() > deadline
        if wanted.gpus and (obstacle := _gpu_obstacle(is_late)):
            if needs_gpu:
                raise UserError(f"A GPU was asked for, but {obstacle}. Use `device: auto` or leave out `--gpu`.")
            if self.may_grow or size().gpus:
                log.warning("Using CPUs, since %s.", obstacle)
            return self.grant(Shape(wanted.cpus), workers)
        shapes = [Shape(cpus, wanted.gpus) for cpus in range(int(wanted.cpus), 0, -1)]
        if shape := next((each for each in shapes if room_for(each) >= workers), None):
            return shape
        if is_late:
            raise late(workers, shapes[-1])
        raise UserError(
            f"{_described(workers, shapes[-1])} cannot run here: Ray has {size().cpus:g} CPUs and {size().gpus:g} "
            "GPUs, and cannot grow to hold them. Ask for fewer, or point RAY_ADDRESS at a larger cluster."
        )


def size() -> Shape:
    return _shape_with(ray.cluster_resources())


def room_for(shape: Shape) -> int:
    """How many such workers the nodes hold. A worker cannot span two."""
    return sum(_shape_with(node["Resources"]).holds(shape) for node in ray.nodes() if node["Alive"])


def is_loopback() -> bool:
    """Whether this node's Ray is closed to other machines."""
    return ipaddress.ip_address(ray.util.get_node_ip_address()).is_loopback


def wait_seconds() -> int:
    if not (given := os.environ.get("RUMORRAY_WAIT_SECONDS") or "600").isdecimal():
        raise UserError(f"RUMORRAY_WAIT_SECONDS is a whole number of seconds, not '{given}'.")
    return int(given)


def late(workers: int, shape: Shape) -> UserError:
    return UserError(
        f"{_described(workers, shape)} did not start within {wait_seconds()} s: the cluster is busy, or did not grow. "
        "`ray status` says why. Try again, or raise RUMORRAY_WAIT_SECONDS."
    )


def _grow_to(shape: Shape, workers: int, deadline: float) -> bool:
    """Wait until the nodes hold them, the autoscaler says that they never will, or time is up."""
    if room_for(shape) < workers:
        log.info("%s: waiting up to %.0f s for nodes.", _described(workers, shape), deadline - time.monotonic())
        request = ray.util.placement_group([shape.resources] * workers)
        try:
            while room_for(shape) < workers:
                if ray_internals.is_infeasible(request) or time.monotonic() > deadline:
                    return False
                time.sleep(0.2)
        finally:
            ray.util.remove_placement_group(request)
    return True


def _gpu_obstacle(is_late: bool) -> str | None:
    if not size().gpus:
        return f"no node with a GPU started within {wait_seconds()} s" if is_late else "Ray has no GPU to give"
    return _ask_torch(frozenset(node["NodeID"] for node in ray.nodes() if node["Resources"].get("GPU")))


@cache
def _ask_torch(nodes: frozenset[str]) -> str | None:
    """On one of those nodes. Ray counts the GPUs that the driver lists, which torch may not be able to use."""
    obstacle: str | None = ray.get(_try_gpu.remote())
    return obstacle and f"on the node with the GPU, {obstacle}"


@ray.remote(num_cpus=0, num_gpus=0.01)
def _try_gpu() -> str | None:
    return gpu_obstacle()


@ray.remote(max_calls=0)
def _nothing() -> None:
    pass


def _shape_with(resources: Mapping[str, float]) -> Shape:
    return Shape(resources.get("CPU", 0), resources.get("GPU", 0))


def _described(workers: int, shape: Shape) -> str:
    each = counted(int(shape.cpus), "CPU") + (" and a GPU" if shape.gpus else "")
    return f"{workers} workers of {each} each" if workers > 1 else f"A worker of {each}"
