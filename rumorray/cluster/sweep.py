"""Running a job's fits: each pack is one Ray Tune trial, and Optuna enumerates the packs."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from typing import Any

import optuna
import ray
from ray import tune
from ray.tune.search.optuna import OptunaSearch

from rumorray.cluster.runtime import connected, environment
from rumorray.experiment.fits import Fit
from rumorray.experiment.packs import Pack, Shape, pack, shape_of
from rumorray.store.results import Store, stamp

_TUNE_SETTINGS = {
    "RAY_AIR_NEW_OUTPUT": "0",  # the new output prints a banner even when told to be silent
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # the store is the record
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Tune would take Ctrl-C as a normal end
    "TUNE_GLOBAL_CHECKPOINT_S": "86400",  # a rerun resumes from the store
}


@dataclass(frozen=True)
class Sweep:
    store: Store
    job: str
    run_id: str
    advance: Callable[[int], None]  # hears how many fits have just finished

    def run(self, fits: list[Fit]) -> None:
        """Leave a row in the store for every score. A fit lost with its worker is tried once more, by itself."""
        with connected() as cluster:
            if not self._tune(pack(fits, cluster), cluster):
                return
            alone = [Pack([fit], shape_of(fit, cluster)) for fit in self._unrecorded(fits)]
            crashes = self._tune(alone, cluster) if alone else {}
        for number, error in crashes.items():
            for fit in self._unrecorded(alone[number].fits):
                self.store.append(fit.failure_rows(self.job, self.run_id, f"The worker crashed: {error}"))
                self.advance(1)

    def _unrecorded(self, fits: list[Fit]) -> list[Fit]:
        recorded = set(self.store.read(["result_key"], run_id=[self.run_id])["result_key"].to_pylist())
        return [fit for fit in fits if any(score.result_key not in recorded for score in fit.scores)]

    def _tune(self, packs: list[Pack], cluster: Shape) -> dict[int, str]:
        """Run each pack once, and give the errors of those that crashed."""
        shapes = [{"CPU": each.shape.cpus, "GPU": each.shape.gpus} for each in packs]
        trial = tune.with_parameters(
            _trial,
            packs=[ray.put(each) for each in packs],
            store=self.store,
            job=self.job,
            run_id=self.run_id,
        )
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        # Listed, not sampled: Optuna's samplers may repeat one point and miss another.
        search = OptunaSearch(
            {"pack": optuna.distributions.IntDistribution(0, len(packs) - 1)},
            metric="fits",
            mode="max",
            points_to_evaluate=[{"pack": number} for number in range(len(packs))],
            sampler=optuna.samplers.RandomSampler(),
        )
        scratch = self.store.home / "scratch" / stamp()
        pending = {"TUNE_MAX_PENDING_TRIALS_PG": str(max(int(cluster.cpus), 1))}
        try:
            with environment(_TUNE_SETTINGS | pending), redirect_stdout(sys.stderr):
                results = tune.Tuner(
                    tune.with_resources(trial, lambda config: tune.PlacementGroupFactory([shapes[config["pack"]]])),
                    tune_config=tune.TuneConfig(search_alg=search, num_samples=len(packs), reuse_actors=True),
                    run_config=tune.RunConfig(
                        name=scratch.name,
                        storage_path=str(self.store.home / "scratch"),
                        verbose=0,
                        callbacks=[_Progress(self.advance)],
                    ),
                ).fit()
            trials = (results[number] for number in range(len(results)))
            return {each.config["pack"]: _cause(each.error) for each in trials if each.error and each.config}
        finally:
            with suppress(OSError):
                scratch.filesystem.delete_dir(scratch.path)


def _trial(config: dict[str, int], packs: list[Any], store: Store, job: str, run_id: str) -> None:
    from rumorray.experiment.worker import run_pack  # the driver does without torch

    run_pack(ray.get(packs[config["pack"]]), store, job, run_id, lambda fits: tune.report({"fits": fits}))


def _cause(error: Exception) -> str:
    return str(getattr(error, "cause", error)).strip().splitlines()[0]


class _Progress(tune.Callback):
    def __init__(self, advance: Callable[[int], None]) -> None:
        self.advance = advance

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: dict[str, Any], **info: Any) -> None:
        self.advance(result["fits"])

    def __reduce__(self) -> tuple[Any, ...]:
        return tune.Callback, ()  # Tune pickles its callbacks, and a progress bar cannot be
