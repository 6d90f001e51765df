"""Running a job's fits: each pack is one Ray Tune trial, and Optuna enumerates the packs."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import optuna
import ray
from ray import tune
from ray.tune.search.optuna import OptunaSearch

from rumorray.append_only import stamp
from rumorray.cluster.capacity import Cluster, size
from rumorray.cluster.ray_internals import put_note, take_note
from rumorray.cluster.runtime import connected
from rumorray.cluster.shared_home import require_shared
from rumorray.cluster.trials import Listener, crash_message, run_trials
from rumorray.experiment.fits import Fit
from rumorray.experiment.packs import Pack, Shape, pack, shape_of
from rumorray.store.results import Store


@dataclass(frozen=True)
class Sweep:
    store: Store
    job: str
    run_id: str
    advance: Callable[[int], None]  # hears how many fits have just finished

    def run(self, fits: list[Fit]) -> None:
        """Leave a row in the store for every score."""
        are_small = all(fit.setup.workers == 1 and shape_of(fit) == Shape(1) for fit in fits)
        with connected(warm_workers=len(fits) if are_small else 0) as cluster:
            if shared := [fit for fit in fits if fit.setup.workers > 1]:
                from rumorray.cluster.distributed import run_distributed  # otherwise the driver does without torch

                # First, so that a cluster too small for them is found out at once.
                run_distributed(shared, self.store, self.job, self.run_id, self.advance)
            if single := [fit for fit in fits if fit.setup.workers == 1]:
                self._run_in_packs(single, cluster)

    def _run_in_packs(self, fits: list[Fit], cluster: Cluster) -> None:
        """A fit that was running when its worker died is tried once more, by itself. Its pack's others start afresh."""
        on_gpu = {shape_of(fit) for fit in fits if fit.device == "gpu"}
        # Packs for a single worker are the fewest that the job can have.
        demand = Counter(each.shape for each in pack(fits, Shape(1), {shape: shape for shape in map(shape_of, fits)}))
        granted = {shape: cluster.grant(shape, needs_gpu=shape in on_gpu, groups=demand[shape]) for shape in demand}
        require_shared(self.store.home)
        packs, suspects = pack(fits, size(), granted), list[Fit]()
        while crashes := self._tune(packs, cluster) if packs else []:
            lost = self._unrecorded([fit for each in packs for fit in each.fits])
            retried = []
            for fit, error in crashes:
                if fit not in lost:
                    continue
                lost.remove(fit)
                if fit in suspects:
                    self.store.append(fit.failure_rows(self.job, self.run_id, error))
                    self.advance(1)
                else:
                    retried.append(fit)
            suspects += retried
            packs = [Pack([fit], granted[shape_of(fit)]) for fit in retried] + pack(lost, size(), granted)

    def _unrecorded(self, fits: list[Fit]) -> list[Fit]:
        recorded = set(self.store.read(["result_key"], run_id=[self.run_id])["result_key"].to_pylist())
        return [fit for fit in fits if any(score.result_key not in recorded for score in fit.scores)]

    def _tune(self, packs: list[Pack], cluster: Cluster) -> list[tuple[Fit, str]]:
        """Run each pack once. For each that crashed, give the fit that it had reached and the error."""
        markers = [f"rumorray-{stamp()}" for _ in packs]
        shapes = [each.shape.resources for each in packs]
        trial = tune.with_parameters(
            _trial,
            packs=[ray.put(each) for each in packs],
            markers=markers,
            store=self.store,
            job=self.job,
            run_id=self.run_id,
        )
        # Listed, not sampled: Optuna's samplers may repeat one point and miss another.
        search = OptunaSearch(
            {"pack": optuna.distributions.IntDistribution(0, len(packs) - 1)},
            metric="fits",
            mode="max",
            points_to_evaluate=[{"pack": number} for number in range(len(packs))],
            sampler=optuna.samplers.RandomSampler(),
        )
        results = run_trials(
            tune.with_resources(trial, lambda config: tune.PlacementGroupFactory([shapes[config["pack"]]])),
            tune.TuneConfig(search_alg=search, num_samples=len(packs), reuse_actors=True),
            _Progress(self.advance),
            self.store.home,
            pending=cluster.at_once(Shape(1), len(packs)),
        )
        reached = [each.fits[take_note(marker)] for each, marker in zip(packs, markers, strict=True)]
        return [
            (reached[each.config["pack"]], crash_message(each.error)) for each in results if each.error and each.config
        ]


def _trial(config: dict[str, int], packs: list[Any], markers: list[str], store: Store, job: str, run_id: str) -> None:
    from rumorray.experiment.worker import run_pack  # the driver does without torch

    number = config["pack"]
    note_place = partial(put_note, markers[number])
    run_pack(ray.get(packs[number]), store, job, run_id, lambda fits: tune.report({"fits": fits}), note_place)


class _Progress(Listener):
    def __init__(self, advance: Callable[[int], None]) -> None:
        self.advance = advance

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any) -> None:
        self.advance(result["fits"])
