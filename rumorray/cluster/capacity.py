"""Obtaining CPUs and GPUs. Ray does not tell how far a cluster may grow, so this asks for them and waits."""

import ipaddress
import logging
import math
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import ray

from rumorray.cluster.ray_internals import are_infeasible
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

    def grant(self, wanted: Shape, workers: int = 1, *, needs_gpu: bool = False, groups: int = 1) -> Shape:
        """A shape that the nodes hold so many of: with fewer CPUs if need be, and with no GPU if none can be used.

        If it has to wait for nodes, it has them started for that many `groups` of workers at once.
        """
        if workers < 1:
            raise UserError(f"It takes at least 1 worker, not {workers}.")
        deadline = time.monotonic() + wait_seconds()
        if self.may_grow and room_for(wanted) < workers:
            # GPUs exchange gradients fastest within one node. A worker can make do with one CPU.
            together = [(wanted * workers, 1)] if wanted.gpus else []
            for shape, count in dict.fromkeys([*together, (wanted, workers), (Shape(1, wanted.gpus), workers)]):
                if _grow_to(shape, count, min(groups, MOST_PENDING), deadline):
                    break
        is_late = time.monotonic() > deadline
        if wanted.gpus and (obstacle := _gpu_obstacle(is_late)):
            if needs_gpu:
                raise UserError(f"A GPU was asked for, but {obstacle}. See docs/gpu.md, or use `auto`.")
            if self.may_grow or size().gpus:
                log.warning("Using CPUs, since %s.", obstacle)
            return self.grant(Shape(wanted.cpus), workers, groups=groups)
        shapes = [Shape(cpus, wanted.gpus) for cpus in range(int(wanted.cpus), 0, -1)]
        if fitting := [each for each in shapes if room_for(each) >= workers]:
            return fitting[0]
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


def _grow_to(shape: Shape, workers: int, groups: int, deadline: float) -> bool:
    """Wait until the nodes hold them, the autoscaler says that they never will, or time is up."""
    if room_for(shape) < workers and time.monotonic() < deadline:
        log.info("%s: waiting up to %.0f s for nodes.", _described(workers, shape), deadline - time.monotonic())
        requests = [ray.util.placement_group([shape.resources] * workers) for _ in range(groups)]
        try:
            while room_for(shape) < workers and time.monotonic() < deadline and not are_infeasible(requests):
                time.sleep(0.2)
        finally:
            for request in requests:
                ray.util.remove_placement_group(request)
    return room_for(shape) >= workers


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


def _shape_with(resources: Mapping[str, float]) -> Shape:
    return Shape(resources.get("CPU", 0), resources.get("GPU", 0))


def _described(workers: int, shape: Shape) -> str:
    each = counted(int(shape.cpus), "CPU") + (f" and {counted(math.ceil(shape.gpus), 'GPU')}" if shape.gpus else "")
    return f"{workers} workers of {each} each" if workers > 1 else f"A worker of {each}"
