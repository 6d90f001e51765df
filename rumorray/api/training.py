"""Training one model and saving it."""

import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from rumorray.choices import SplitKind, check_choice, check_seed
from rumorray.data.catalog import obtain
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import read_corpus
from rumorray.data.schema import feature_types
from rumorray.data.splits import default_split
from rumorray.data.splits import split as split_corpus
from rumorray.detector import preflight
from rumorray.detector.familiarity import Familiarity
from rumorray.detector.features import usual_features
from rumorray.detector.fitting import Fitter, Trainer
from rumorray.detector.folder import replacing_folder
from rumorray.detector.manifest import Manifest
from rumorray.detector.saved import SavedModel, device_of, pack_code
from rumorray.experiment.fits import code_fingerprint
from rumorray.experiment.provenance import provenance
from rumorray.models.contract import Model, Task
from rumorray.models.registry import MODELS, find_spec, model_class
from rumorray.models.spec import ModelSpec
from rumorray.progress import progress
from rumorray.storage import home
from rumorray.training.context import Context

log = logging.getLogger(__name__)

_COLUMN_OF_FIELD = {"publishers": "publisher", "reply_users": "publisher", "replies": "parent_id", "times": "time"}


def train(
    dataset: str,
    model: str | None = None,
    *,
    out: str | Path,
    seed: int = 0,
    split: SplitKind | None = None,
    split_seed: int = 0,
    refit: bool = False,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    gpu: bool = False,
) -> pd.DataFrame:
    """Train a model, save it in the folder `out`, and give its held-out scores with their 95% intervals.

    The model is by default `rumor-best` for a dataset with replies, and else `claim-best`.
    With `refit`, and always after `event-cv`, the model that is saved is trained again on all labelled threads.
    With `workers`, Ray Train shares each batch among that many processes.
    """
    check_choice("split", split, SplitKind)
    check_seed("seed", seed)
    check_seed("split seed", split_seed)
    model = preflight.recommended(obtain(dataset, home())) if model is None else model
    spec = find_spec(model)
    spec.resolve("", settings or {}, model)  # a misspelt setting is reported before anything is downloaded
    device = device_of(gpu and workers is None)
    with replacing_folder(Path(out).expanduser()) as draft:
        saved_name, info = pack_code(model, draft), obtain(dataset, home())
        split = split or default_split(info)
        preflight.check_applies(model, spec, info, split)
        chosen = spec.resolve(info.family, settings or {}, model)
        inputs = chosen.inputs(info, home())
        corpus = read_corpus(home(), info)
        folds = split_corpus(corpus, split, split_seed, needs_dev="dev" not in spec.ignores)
        preflight.check_labels(folds[0].train)
        refit = refit or len(folds) > 1
        kind, task = model_class(spec.implementation), Task(info.labels, info.positive, metric=info.metric)
        preflight.tell_time(spec, chosen, info, len(folds) + refit, gpu)
        most_epochs = getattr(chosen, "epochs", 1) * (len(folds) + refit)
        with _fitter(kind, spec, workers, gpu) as fitter, progress("Epochs", most_epochs) as advance:
            context = Context(seed, device, home(), inputs, lambda epoch: advance(1))
            trainer = Trainer(kind, chosen, task, fitter, context, spec)
            fits, scores = trainer.held_out(folds)
            final = trainer.refit(corpus, fits) if refit else fits[0]
        # A user's own model may read features without saying so.
        reads_features = "features" in spec.needs | spec.takes or model not in MODELS
        reads_features &= dict(chosen).get("features") != "none"
        manifest = Manifest(
            model=saved_name,
            settings=chosen.model_dump(mode="json"),
            labels=task.labels,
            positive=task.positive,
            threshold=final.threshold,
            features=feature_types(corpus.posts) if reads_features else {},
            requires_features=chosen.feature_use == "required",
            needed_columns=_needed_columns(spec, final.train, reads_features),
            dataset=info,
            split=split,
            split_seed=split_seed,
            seed=seed,
            refitted=refit,
            trained_threads=len(final.train),
            scores=scores,
            provenance=provenance(device, _cpu_threads())
            | {"fingerprint": code_fingerprint(spec.implementation), "inputs": inputs}
            | {"workers": workers, "gpu": gpu, "finished": datetime.now(UTC)},
        )
        SavedModel(manifest, final.model, Familiarity.learn(final.train)).write(draft, final.train, device)
    _report(manifest, out)
    rows = ({"dataset": info.name, "split": split, "model": model, **dict(score)} for score in scores)
    return pd.DataFrame(rows)


def _cpu_threads() -> int:
    """Torch's, if the model has imported it."""
    return sys.modules["torch"].get_num_threads() if "torch" in sys.modules else 1


def _needed_columns(spec: ModelSpec, train: Corpus, reads_features: bool) -> list[str]:
    needed = {column for field, column in _COLUMN_OF_FIELD.items() if field in spec.needs}
    if reads_features and "features" not in spec.takes:
        needed |= usual_features(train)
    return sorted(needed)


@contextmanager
def _fitter(kind: type[Model[Any]], spec: ModelSpec, workers: int | None, gpu: bool) -> Iterator[Fitter]:
    if workers is None:
        yield lambda model, train, dev, context: model.fit(train, dev, context)
        return
    from rumorray.cluster import distributed  # importing Ray takes seconds

    distributed.require_network(kind)
    with distributed.training_cluster():  # one for all the fits
        yield partial(distributed.fit_distributed, workers=workers, gpu=gpu, cpus=spec.resources.cpus)


def _report(manifest: Manifest, out: str | Path) -> None:
    if manifest.threshold is not None:
        log.info("A post is labelled '%s' from a probability of %.3f.", manifest.positive, manifest.threshold)
    if manifest.split == "mixed":
        log.warning("The `mixed` split tests on stories that training has seen, so new ones may score far lower.")
    sequel = (
        "The scores are of the fit before the refit."
        if manifest.refitted
        else "--refit also learns from the held-out ones."
    )
    counts = f"{manifest.trained_threads:,} of {manifest.dataset.labelled:,}"
    log.info("Saved %s, trained on %s labelled threads. %s", out, counts, sequel)
