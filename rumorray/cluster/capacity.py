"""Whether a cluster has, or may grow to have, room for several workers at once."""

import ipaddress
import logging

import ray

from rumorray.cluster.runtime import autoscaler_limit, shape_with
from rumorray.errors import UserError
from rumorray.experiment.packs import Shape
from rumorray.wording import counted

log = logging.getLogger(__name__)

WAIT_SECONDS = 600


def is_loopback() -> bool:
    """Whether this node's Ray is closed to other machines."""
    return ipaddress.ip_address(ray.util.get_node_ip_address()).is_loopback


def room_for(shape: Shape) -> int:
    """How many such workers the nodes hold. A worker cannot span two."""
    return sum(shape_with(node["Resources"]).holds(shape) for node in ray.nodes() if node["Alive"])


def worker_shape(workers: int, cpus: int, gpu: bool) -> Shape:
    """A GPU each if asked, and as many of the CPUs that one wants as leave room for all.

    Raises at once if the cluster can never hold them.
    """
    if workers < 1:
        raise UserError(f"Training takes at least 1 worker, not {workers}.")
    shapes = [Shape(count, float(gpu)) for count in range(cpus, 0, -1)]
    if fitting := [shape for shape in shapes if room_for(shape) >= workers]:
        return fitting[0]
    now, largest = shape_with(ray.cluster_resources()), autoscaler_limit()
    may_grow = not is_loopback() if largest is None else largest.holds(shapes[-1]) >= workers
    if not may_grow or largest == now:
        raise UserError(
            f"{described(workers, shapes[-1])} cannot run here: Ray has {now.cpus:g} CPUs and {now.gpus:g} GPUs, "
            "and cannot grow to hold them. Ask for fewer, or point RAY_ADDRESS at a larger cluster."
        )
    log.info("Waiting up to %d s for the cluster to grow to %s.", WAIT_SECONDS, described(workers, shapes[-1]))
    return shapes[-1]


def late(workers: int, shape: Shape) -> UserError:
    return UserError(
        f"{described(workers, shape)} did not start within {WAIT_SECONDS} s: "
        "the cluster is busy, or did not grow. Try again, or ask for fewer."
    )


def described(workers: int, shape: Shape) -> str:
    each = counted(int(shape.cpus), "CPU") + (" and a GPU" if shape.gpus else "")
    return f"{workers} workers of {each} each" if workers > 1 else f"A worker of {each}"
