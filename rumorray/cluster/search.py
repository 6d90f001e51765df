"""Running a study: Optuna's TPE proposes settings, and each is a Ray Tune trial that trains seed after seed."""

import time
from collections.abc import Callable
from statistics import fmean
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search.optuna import OptunaSearch

from rumorray.cluster.capacity import Cluster
from rumorray.cluster.shared_home import require_shared
from rumorray.cluster.trials import Listener, crash_message, run_trials
from rumorray.data.corpus import Corpus
from rumorray.errors import UserError
from rumorray.experiment.folds import folds_of
from rumorray.experiment.job import Bounds
from rumorray.experiment.packs import Shape, shape_of
from rumorray.experiment.studies import Study, whole_points
from rumorray.experiment.trials import Trial, is_poor
from rumorray.storage import Location

_MOST_RANDOM_TRIALS = 10  # before TPE has something to go by


def search(study: Study, cluster: Cluster, advance: Callable[[int], None]) -> None:
    """Add the trials that the study lacks to its store, each as it ends."""
    stored, wanted = study.store.read(), shape_of(study.request)
    # Trials that run side by side cannot learn from each other.
    most = min(max(study.grid.trials // 4, 2), study.remaining(stored))
    shape = cluster.grant(wanted, needs_gpu=study.request.device == "gpu", groups=most)
    require_shared(study.home)
    fold = folds_of(study.setup.data, study.home)[study.fold]
    # The split is made here, and the test parts stay here.
    trial = tune.with_parameters(
        _trial, train=fold.train, dev=fold.dev, seeds=study.seeds, shape=shape, home=study.home
    )
    at_once = cluster.at_once(shape, most)
    config = tune.TuneConfig(
        search_alg=_Proposer(study, stored),
        scheduler=_MedianRule(study.seeds, stored),
        num_samples=study.remaining(stored),
        max_concurrent_trials=at_once,
        reuse_actors=True,
        trial_dirname_creator=lambda trial: trial.trial_id,
    )
    sized = tune.with_resources(trial, shape.resources)
    run_trials(sized, config, _Recorder(study, advance), study.home, pending=at_once)


def _trial(config: dict[str, Any], train: Corpus, dev: Corpus, seeds: int, shape: Shape, home: Location) -> None:
    from rumorray.experiment.worker import dev_score, reported  # the driver does without torch

    scores: list[float] = []
    started, error = time.perf_counter(), config["error"]
    while True:
        if not error:
            try:
                scores = [*scores, dev_score(config["setup"], len(scores), train, dev, shape, home)]
            except Exception as failure:
                error = reported(failure, f"A trial of {config['setup'].model_name}")
        seconds = time.perf_counter() - started
        tune.report({"score": 0.0 if error else fmean(scores), "scores": scores, "seconds": seconds, "error": error})
        if error or len(scores) == seeds:
            return


class _Proposer(OptunaSearch):
    """Goes on from the stored trials, and obtains each proposal's inputs here, where the user's files are."""

    def __init__(self, study: Study, stored: list[Trial]) -> None:
        random_trials = min(max(study.grid.trials // 3, 2), _MOST_RANDOM_TRIALS)
        super().__init__(
            {name: _distribution(values) for name, values in study.space.items()},
            metric="score",
            mode="max",
            points_to_evaluate=study.first_points(stored),
            # With the first run's seed, a resumed search would draw the first run's points again.
            sampler=optuna.samplers.TPESampler(n_startup_trials=random_trials, constant_liar=True, seed=len(stored)),
        )
        self.study = study
        for trial in stored:
            self.add_evaluated_point(trial.point, trial.score)

    def suggest(self, trial_id: str) -> dict[str, Any]:
        point = super().suggest(trial_id) or {}
        try:
            return {"point": point, "setup": self.study.setup_at(point), "error": None}
        except UserError as error:  # settings that are valid apart may not be so together
            return {"point": point, "setup": None, "error": str(error)}


class _MedianRule(FIFOScheduler):
    """Seeds, unlike epochs, are comparable between any two settings of any model."""

    def __init__(self, seeds: int, stored: list[Trial]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.seeds = seeds
        self.scores = {str(number): trial.scores for number, trial in enumerate(stored)}

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        rivals = [scores for other, scores in self.scores.items() if other != trial.trial_id]
        scores = self.scores[trial.trial_id] = result["scores"]
        return self.STOP if 0 < len(scores) < self.seeds and is_poor(scores, rivals) else self.CONTINUE


class _Recorder(Listener):
    def __init__(self, study: Study, advance: Callable[[int], None]) -> None:
        self.study, self.advance = study, advance

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._record(trial, trial.last_result["error"])

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._record(trial, crash_message(trial.get_pickled_error()))

    def _record(self, trial: Any, error: str | None) -> None:
        point, scores = trial.config["point"], trial.last_result.get("scores", [])
        self.study.store.append(
            Trial(
                point=point,
                settings=self.study.settings_at(point),
                status="failed" if error else "complete" if len(scores) == self.study.seeds else "stopped",
                scores=scores,
                seconds=trial.last_result.get("seconds", 0.0),
                error=error,
            )
        )
        self.advance(1)


def _distribution(values: Bounds | list[Any]) -> BaseDistribution:
    if not isinstance(values, Bounds):
        return CategoricalDistribution(whole_points(values))  # by position, since a choice may be any value
    if points := whole_points(values):
        return IntDistribution(points[0], points[-1], log=values.log)
    return FloatDistribution(values.low, values.high, log=values.log)
