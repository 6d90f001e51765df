"""Training one model and saving it."""

import logging
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from rumorray.choices import MIXED_SPLITS, SplitKind, check_choice, check_seed
from rumorray.data.catalog import obtain
from rumorray.data.corpus import Corpus
from rumorray.data.dataset import read_corpus
from rumorray.data.schema import feature_types
from rumorray.data.splits import Fold, default_split
from rumorray.detector import preflight
from rumorray.detector.exposure import Exposure
from rumorray.detector.familiarity import Familiarity
from rumorray.detector.features import usual_features
from rumorray.detector.folder import replacing_folder, restore_previous
from rumorray.detector.held_out import HeldOut, held_out_parts, held_out_scores
from rumorray.detector.manifest import Manifest
from rumorray.detector.retraining import Incumbent, check_replacement
from rumorray.detector.saved import SavedModel, pack_code, trusted_manifest
from rumorray.errors import UserError
from rumorray.evaluation.fitting import Fitter
from rumorray.experiment.fits import Setup
from rumorray.experiment.folds import extended, folds_of
from rumorray.experiment.grid import requests_of
from rumorray.experiment.job import Grid, Job
from rumorray.experiment.provenance import provenance
from rumorray.models.registry import find_spec, model_class, recommended
from rumorray.models.spec import ModelSpec
from rumorray.progress import progress
from rumorray.storage import home
from rumorray.training.context import Context
from rumorray.training.device import device_of, gpu_wish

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
    gpu: bool | None = None,
    overwrite: bool = False,
    force: bool = False,
) -> pd.DataFrame:
    """Train a model, save it in the folder `out`, and give its held-out scores with their 95% intervals.

    The model is by default `rumor-best` for a dataset with replies, and else `claim-best`.
    With `refit`, and always after a cross-validation, the model that is saved is trained again on all labelled threads.
    With `workers`, Ray Train shares each batch among that many processes.
    A large model takes a usable GPU, or one for each worker, unless `gpu` is false.
    A model in `out` stays, and NotReplacedError is raised, if the new one is clearly worse on the same held-out posts,
    cannot be compared with it, or has not been shown to beat guessing. `force` replaces it all the same.
    """
    check_choice("split", split, SplitKind)
    check_seed("seed", seed)
    check_seed("split seed", split_seed)
    if model is None:
        log.info("Training %s. --model chooses another.", model := recommended(obtain(dataset, home())))
    spec, own_settings = find_spec(model), {key: value for key, value in (settings or {}).items() if key != "decide"}
    spec.resolve("", own_settings, model)  # a misspelt setting is reported before anything is downloaded
    device = device_of(gpu, spec.resources.gpus) if workers is None else "cpu"
    with replacing_folder(folder := Path(out).expanduser(), overwrite) as draft:
        saved_name, info = pack_code(model, draft), obtain(dataset, home())
        split = split or default_split(info)
        preflight.check_applies(model, spec, info, split)
        setup = _setup(dataset, {**(settings or {}), "name": model}, split, split_seed)
        chosen, incumbent = spec.settings.model_validate(setup.settings), Incumbent.find(folder)
        folds, sources = _folds(setup, incumbent)
        preflight.check_labels(folds[0].train)
        refit = refit or len(folds) > 1
        trainings = len(folds) + refit
        preflight.suggest_quicker(spec, chosen, info)
        with progress("Training (%)", 100) as advance, ExitStack() as cluster:
            context = Context(seed, device, home(), setup.inputs, lambda epoch: advance(100 / trainings / epoch.of))
            fitting = setup.fitting(context)
            if workers is not None:
                fitting = replace(fitting, fitter=cluster.enter_context(_on_workers(spec, workers, gpu)))
            fits = [fitting.fit(fold.train, fold.dev) for fold in folds]
            parts, final = held_out_parts(fits, folds), fits[0]
            scores, held_out = held_out_scores(parts, setup.task, info.metric), HeldOut.pooled(list(parts.values()))
            table = pd.DataFrame(
                {"dataset": info.name, "split": split, "model": model, **dict(each)} for each in scores
            )
            check_replacement(folder, held_out, setup.task, info.metric, gpu, force=force, scores=table)
            if refit:
                final = fitting.refit(read_corpus(home(), info), fits, reads_dev="dev" not in spec.ignores)
        reads_features = spec.reads_features(chosen)
        manifest = Manifest(
            model=saved_name,
            revision=spec.revision,
            settings=dict(setup.settings),
            labels=info.labels,
            positive=info.positive,
            threshold=final.threshold,
            features=feature_types(final.train.posts) if reads_features else {},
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
            | {"fingerprint": setup.fingerprint, "inputs": setup.inputs}
            | {"precision": final.model.precision, "workers": workers, "gpu": gpu, "finished": datetime.now(UTC)},
        )
        SavedModel(manifest, final.model, Familiarity.learn(final.train)).write(draft, final.train, device)
        Exposure.of(sources, folds[0], refit, held_out).write(draft)
    _report(manifest, out)
    if incumbent:
        log.info("`rumorray restore %s` brings the previous model back.", out)
    return table


def restore_model(path: str | Path) -> Manifest:
    """Bring back the model that `train` last replaced there. The two change places, so doing it again undoes it."""
    restore_previous(folder := Path(path).expanduser().resolve())
    return trusted_manifest(folder, trust_code=True)  # which runs no code


def _folds(setup: Setup, incumbent: Incumbent | None) -> tuple[Sequence[Fold], Corpus]:
    """Those that the saved model had, grown with the dataset, or else new ones. And the dataset's source posts."""
    corpus = read_corpus(home(), setup.data.train)
    kept = incumbent.continued(corpus, setup.data.train, setup.data.split, setup.data.split_seed) if incumbent else None
    corpus = Corpus(corpus.posts.take(corpus.starts), corpus.labels)  # the replies would double the memory
    return [extended(kept, setup.data, home())] if kept else folds_of(setup.data, home()), corpus


def _cpu_threads() -> int:
    """Torch's, if the model has imported it."""
    return sys.modules["torch"].get_num_threads() if "torch" in sys.modules else 1


def _needed_columns(spec: ModelSpec, train: Corpus, reads_features: bool) -> list[str]:
    needed = {column for field, column in _COLUMN_OF_FIELD.items() if field in spec.needs}
    if reads_features and "features" not in spec.takes:
        needed |= usual_features(train)
    return sorted(needed)


def _setup(dataset: str, entry: dict[str, Any], split: SplitKind, split_seed: int) -> Setup:
    """The one that a job of this model alone would fit."""
    grid = Grid.parse({"datasets": dataset, "models": entry, "splits": split, "split_seed": split_seed}, "train")
    request = requests_of(Job("train", [grid]), home())[0]
    if request.unavailable:
        raise UserError(request.unavailable)
    return request.setup


@contextmanager
def _on_workers(spec: ModelSpec, workers: int, gpu: bool | None) -> Iterator[Fitter]:
    from rumorray.cluster import distributed  # importing Ray takes seconds

    distributed.require_network(model_class(spec.implementation))
    with distributed.training_cluster():  # one for all the fits
        gpu = gpu_wish(gpu, spec.resources.gpus)
        yield partial(distributed.fit_distributed, workers=workers, gpu=gpu, cpus=spec.resources.cpus)


def _report(manifest: Manifest, out: str | Path) -> None:
    if manifest.threshold is not None:
        log.info("A post is labelled '%s' from a probability of %.3f.", manifest.positive, manifest.threshold)
    if manifest.split in MIXED_SPLITS:
        log.warning(
            "The `%s` split tests on stories that training has seen, so new ones may score far lower.", manifest.split
        )
    sequel = (
        "The scores are of the fit before the refit."
        if manifest.refitted
        else "--refit also learns from the held-out ones."
    )
    counts = f"{manifest.trained_threads:,} of {manifest.dataset.labelled:,}"
    log.info("Saved %s, trained on %s labelled threads. %s", out, counts, sequel)
