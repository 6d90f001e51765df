"""Training one model and saving it."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from rumorray.api.progress import progress
from rumorray.data.catalog import obtain
from rumorray.data.dataset import DatasetInfo, read_corpus
from rumorray.data.splits import SplitKind, default_split, split_obstacle
from rumorray.data.splits import split as split_corpus
from rumorray.detector.familiarity import Familiarity
from rumorray.detector.features import feature_types, usual_features
from rumorray.detector.fitting import Fitter, Trainer
from rumorray.detector.folder import replacing_folder
from rumorray.detector.manifest import Manifest
from rumorray.detector.saved import SavedModel, device_of, pack_code
from rumorray.errors import UserError
from rumorray.experiment.fits import code_fingerprint
from rumorray.experiment.provenance import provenance
from rumorray.models.contract import Model, Task
from rumorray.models.registry import MODELS, find_spec, model_class
from rumorray.models.spec import ModelSpec
from rumorray.storage import home
from rumorray.training.context import Context

log = logging.getLogger(__name__)

_COLUMN_OF_FIELD = {"publishers": "publisher", "reply_users": "publisher", "replies": "parent_id", "times": "time"}


def train(
    dataset: str,
    model: str,
    out: str | Path,
    *,
    seed: int = 0,
    split: SplitKind | None = None,
    split_seed: int = 0,
    refit: bool = False,
    settings: Mapping[str, Any] | None = None,
    workers: int | None = None,
    gpu: bool = False,
) -> pd.DataFrame:
    """Train a model, save it in the folder `out`, and give its held-out scores with their 95% intervals.

    With `refit`, and always after `event-cv`, the model that is saved is trained again on all labelled threads.
    With `workers`, Ray Train shares each batch among that many processes.
    """
    spec = find_spec(model)
    spec.resolve("", settings or {}, model)  # a misspelt setting is reported before anything is downloaded
    device = device_of(gpu and workers is None)
    with replacing_folder(Path(out).expanduser()) as draft:
        saved_name, info = pack_code(model, draft), obtain(dataset, home())
        split = split or default_split(info)
        _check_applies(model, spec, info, split)
        chosen = spec.resolve(info.family, settings or {}, model)
        inputs = chosen.inputs(info, home())
        corpus, uses_dev = read_corpus(home(), info), "dev" not in spec.ignores
        folds = split_corpus(corpus, split, split_seed, needs_dev=uses_dev)
        refit = refit or len(folds) > 1
        kind, task = model_class(spec.implementation), Task(info.labels, info.positive)
        most_epochs = getattr(chosen, "epochs", 1) * (len(folds) + refit)
        with _fitter(kind, spec, workers, gpu) as fitter, progress("Epochs", most_epochs) as advance:
            context = Context(seed, device, home(), inputs, lambda epoch: advance(1))
            trainer = Trainer(kind, chosen, task, fitter, context, info.metric, uses_dev)
            fits, scores = trainer.held_out(folds)
            final = trainer.refit(corpus, fits) if refit else fits[0]
        # A user's own model may read features without saying so.
        reads_features = ("features" in spec.needs or model not in MODELS) and dict(chosen).get("features") != "none"
        needed = {column for field, column in _COLUMN_OF_FIELD.items() if field in spec.needs}
        manifest = Manifest(
            model=saved_name,
            settings=chosen.model_dump(mode="json"),
            labels=task.labels,
            positive=task.positive,
            threshold=final.threshold,
            features=feature_types(corpus) if reads_features else {},
            needed_columns=sorted(needed | usual_features(final.train) if reads_features else needed),
            dataset=info,
            split=split,
            split_seed=split_seed,
            seed=seed,
            refitted=refit,
            trained_threads=len(final.train),
            scores=scores,
            provenance=provenance(device, torch.get_num_threads())
            | {"fingerprint": code_fingerprint(spec.implementation), "inputs": inputs}
            | {"workers": workers, "gpu": gpu, "finished": datetime.now(UTC)},
        )
        SavedModel(manifest, final.model, Familiarity.learn(final.train)).write(draft, final.train, device)
    _report(manifest, out)
    rows = ({"dataset": info.name, "split": split, "model": model, **dict(score)} for score in scores)
    return pd.DataFrame(rows)


def _check_applies(model: str, spec: ModelSpec, info: DatasetInfo, split: SplitKind) -> None:
    if len(info.labels) < 2:
        raise UserError(f"Training takes at least two labels, and {info.name} has {len(info.labels)}.")
    if lacking := " or ".join(sorted(spec.needs - info.fields)).replace("_", " "):
        raise UserError(f"{model} needs what {info.name} lacks: it has no {lacking}. Import those, or try meantext.")
    if obstacle := split_obstacle(info, split):
        raise UserError(f"Cannot use the `{split}` split: {obstacle}.")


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
