"""What is left to do for a job, given what the store holds."""

from collections import defaultdict
from dataclasses import dataclass, field
from statistics import median

import pyarrow as pa
import pyarrow.compute as pc

from rumorray.choices import CROSS_VALIDATIONS
from rumorray.data.splits import fold_count
from rumorray.experiment.fits import Fit, Score, as_json
from rumorray.experiment.grid import Request
from rumorray.experiment.upgrade import adopt
from rumorray.store.results import Store
from rumorray.store.schema import RESULTS

_COLUMNS = ["result_key", "score_key", "model_name", "data_digest", "settings", "seconds", "split"]


@dataclass
class Plan:
    stored: list[Score] = field(default_factory=list)
    shared: list[Score] = field(default_factory=list)  # computed already, for another cell
    fits: list[Fit] = field(default_factory=list)
    unavailable: list[tuple[Score, str]] = field(default_factory=list)


def plan(requests: list[Request], store: Store, *, fresh: bool = False) -> Plan:
    adopt(list({request.setup.version: request.setup for request in requests}.values()), store)
    done = store.read(_COLUMNS, status=["ok"])
    result_keys, score_keys = (set() if fresh else set(done[key].to_pylist()) for key in ("result_key", "score_key"))
    left = Plan()
    wanted: defaultdict[tuple[str, int], list[tuple[Request, Score]]] = defaultdict(list)
    for request in requests:
        for score in () if request.not_applicable else request.scores():
            if score.result_key in result_keys:
                left.stored.append(score)
            elif score.score_key in score_keys:
                left.shared.append(score)
            elif request.unavailable:
                left.unavailable.append((score, request.unavailable))
            else:
                wanted[score.setup.version, score.seed].append((request, score))
    seconds: dict[str, float] = {}
    for (version, seed), group in wanted.items():
        request, scores = group[0][0], tuple(score for _, score in group)
        if version not in seconds:
            seconds[version] = _expected_seconds(request, done)
        left.fits.append(Fit(request.setup, seed, scores, request.resources, request.device, seconds[version]))
    return left


def share(scores: list[Score], store: Store, job: str) -> None:
    """Copy stored results into the further cells that they answer."""
    if scores:
        rows = store.read(RESULTS.names, status=["ok"], score_key={score.score_key for score in scores}).to_pylist()
        newest = {row["score_key"]: row for row in reversed(rows)}
        store.append([newest[score.score_key] | score.placed() | {"job": job, "replaces": None} for score in scores])


def _expected_seconds(request: Request, done: pa.Table) -> float:
    """From like fits in the store, or else from the model's own guess."""
    setup = request.setup
    alike = done.filter(
        (pc.field("model_name") == request.cell.model_name)
        & (pc.field("data_digest") == setup.data.train.digest)
        & (pc.field("settings") == as_json(setup.settings))
        & ~pc.field("split").isin(CROSS_VALIDATIONS)
    )
    guess = request.spec.guess_seconds(request.spec.settings.model_validate(setup.settings), setup.data.train)
    one_fold: float = median(alike["seconds"].to_pylist() or [guess])
    return one_fold * fold_count(setup.data.train, setup.data.split)
