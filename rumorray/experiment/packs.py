"""Packs: fits that one worker runs in a row, so that each does not pay for a trial and for reading its data."""

import heapq
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from rumorray.experiment.fits import Fit
from rumorray.experiment.grid import Request
from rumorray.training.device import LEAST_GPU_SHARE

PACK_SECONDS = 20


@dataclass(frozen=True)
class Shape:
    """An amount of CPUs and GPUs."""

    cpus: float
    gpus: float = 0.0

    @property
    def device(self) -> str:
        return "cuda" if self.gpus else "cpu"

    @property
    def resources(self) -> dict[str, float]:
        """As Ray spells them."""
        return {"CPU": self.cpus} | ({"GPU": self.gpus} if self.gpus else {})

    def __mul__(self, count: int) -> "Shape":
        return Shape(self.cpus * count, self.gpus * count)

    def holds(self, other: "Shape") -> int:
        """How many of the other fit into this at once."""
        return int(min(self.cpus / other.cpus, self.gpus / other.gpus if other.gpus else math.inf))


@dataclass(frozen=True)
class Pack:
    fits: list[Fit]
    shape: Shape

    @property
    def seconds(self) -> float:
        return sum(fit.seconds for fit in self.fits)


def shape_of(fit: Fit | Request) -> Shape:
    """What the fit asks for. It does not depend on the rest of the job, so neither does the result."""
    cpus, gpus = fit.resources.cpus, fit.resources.gpus
    return Shape(cpus, gpus if fit.device == "gpu" or (fit.device == "auto" and gpus >= LEAST_GPU_SHARE) else 0.0)


def pack(fits: list[Fit], cluster: Shape, granted: Mapping[Shape, Shape] | None = None) -> list[Pack]:
    """Even packs that share a dataset and a shape: first those that take most of a GPU, then the longest.

    `granted` gives the shape to use for each that is asked for. Without it, `cluster` is taken as one machine.
    """
    groups: defaultdict[tuple[str, Shape], list[Fit]] = defaultdict(list)
    for fit in fits:
        wanted = shape_of(fit)
        shape = granted[wanted] if granted else Shape(min(wanted.cpus, cluster.cpus), min(wanted.gpus, cluster.gpus))
        groups[fit.setup.data.train.name, shape].append(fit)
    packs = []
    for (_, shape), group in groups.items():
        workers = max(cluster.holds(shape), 1)
        rounds = max(round(sum(fit.seconds for fit in group) / (workers * PACK_SECONDS)), 1)
        packs += [Pack(share, shape) for share in _even_shares(group, min(rounds * workers, len(group)))]
    return sorted(packs, key=lambda pack: (-pack.shape.gpus, -pack.seconds))


def _even_shares(fits: list[Fit], count: int) -> list[list[Fit]]:
    """Each next-longest fit goes to the share with least work. Fits of one setup stay next to each other."""
    shares: list[list[Fit]] = [[] for _ in range(count)]
    loads = [(0.0, 0, number) for number in range(count)]
    for fit in sorted(fits, key=lambda fit: (-fit.seconds, fit.setup.version)):
        seconds, size, number = loads[0]
        shares[number].append(fit)
        heapq.heapreplace(loads, (seconds + fit.seconds, size + 1, number))
    return shares
