"""A fitted model with all that it needs to label threads, and how it is written to a folder and read back."""

import json
import logging
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import TypeAdapter, ValidationError

from rumorray.data.corpus import Corpus
from rumorray.data.importing.values import respelt
from rumorray.data.schema import SOURCE, STRING, only_posts, with_columns
from rumorray.detector.familiarity import Familiarity
from rumorray.detector.features import zero_filled
from rumorray.detector.folder import LEARNED, check_folder, damaged
from rumorray.detector.manifest import Manifest
from rumorray.detector.reference import Reference
from rumorray.errors import UserError, memory_shortage
from rumorray.evaluation.predictions import checked_probabilities
from rumorray.evaluation.threshold import decide
from rumorray.models import own_code
from rumorray.models.contract import Model
from rumorray.models.registry import find_spec, model_class
from rumorray.models.spec import ModelSpec
from rumorray.training.device import device_of

log = logging.getLogger(__name__)

_MANIFEST, _FAMILIARITY, _CODE = "model.json", "familiarity.json", "code"
_REFERENCE, _SPELLINGS = "reference.json", "spellings.json"  # which format 1 lacks
_CHECKED_THREADS = 16


@dataclass(frozen=True)
class SavedModel:
    manifest: Manifest
    model: Model[Any]
    familiarity: Familiarity
    spellings: dict[str, pa.Array] = field(default_factory=dict)  # the training data's events and publishers

    def write(self, folder: Path, train: Corpus, device: str) -> None:
        """Then read it back: a folder that does not give the model again must not replace one that does."""
        (folder / _MANIFEST).write_text(self.manifest.model_dump_json(indent=2), encoding="utf-8")
        (folder / _FAMILIARITY).write_bytes(TypeAdapter(Familiarity).dump_json(self.familiarity))
        if "publisher" in self.manifest.needed_columns or ":" in self.manifest.model:  # else no name is shared
            (folder / _SPELLINGS).write_text(json.dumps(_capitalised(train)), encoding="utf-8")
        (folder / LEARNED).mkdir()
        self.model.save(folder / LEARNED)
        sample = train.take(np.linspace(0, len(train) - 1, min(_CHECKED_THREADS, len(train)), dtype=int))
        sample = replace(sample, posts=zero_filled(sample.posts)).unlabelled()  # so few may all lack a feature
        before, after = self.model, self.read(folder, self.manifest, device).model
        if not np.allclose(checked_probabilities(before, sample), checked_probabilities(after, sample), atol=1e-2):
            raise UserError(f"{type(before).__name__} predicts otherwise after `save` and `load`, so it is not saved.")
        try:
            reference = Reference.of(after, self.manifest, self.familiarity.vocabulary.words)
        except Exception as error:  # a user's model may need more of a post, and its training is not to be lost
            log.warning("%s fails on invented posts, so loading cannot check it: %r", type(after).__name__, error)
        else:
            (folder / _REFERENCE).write_bytes(TypeAdapter(Reference).dump_json(reference))

    @classmethod
    def load(cls, folder: Path, manifest: Manifest, gpu: bool | None) -> Self:
        """With None, on a GPU if there is one and the model gains from it."""
        return cls.read(folder, manifest, device_of(gpu, spec_of(folder, manifest).resources.gpus))

    @classmethod
    def read(cls, folder: Path, manifest: Manifest, device: str = "cpu") -> Self:
        """This runs the code that the manifest names, so it must be one that `trusted_manifest` gave."""
        spec = spec_of(folder, manifest)
        if manifest.revision > spec.revision:
            newer = f"revision {manifest.revision} of {manifest.model}"
            raise UserError(f"{folder} holds {newer}, and this rumorray has revision {spec.revision}. Upgrade it.")
        model = model_class(spec.implementation)(spec.resolve("", manifest.settings, manifest.model), manifest.task)
        changed = f"The code of {manifest.model} or its libraries is not what saved {folder}"
        remedy = f"Use the versions in its {_MANIFEST}, or train it again."
        try:
            model.load(folder / LEARNED, device)
        except (RuntimeError, ValueError, LookupError) as error:
            raise UserError(memory_shortage(error) or f"{changed}: {' '.join(str(error).split())} {remedy}") from error
        file = folder / _REFERENCE
        if file.exists() and not TypeAdapter(Reference).validate_json(file.read_bytes()).holds_for(model, manifest):
            raise UserError(f"{changed}: it predicts otherwise than it did. {remedy}")
        familiarity = TypeAdapter(Familiarity).validate_json((folder / _FAMILIARITY).read_bytes())
        spellings = json.loads((folder / _SPELLINGS).read_bytes()) if (folder / _SPELLINGS).exists() else {}
        return cls(manifest, model, familiarity, {name: pa.array(each, STRING) for name, each in spellings.items()})

    def label(self, piece: pa.Table) -> pa.Table:
        """The sources of some whole threads, with `label`, each `p_LABEL`, `thread_rows` and `unfamiliar`."""
        task = self.model.task
        # As in an import, names that differ only in case are one.
        names = {name: respelt(piece[name], usual) for name, usual in self.spellings.items()}
        threads = Corpus(with_columns(only_posts(piece), **names), task.labels).unlabelled()
        probabilities = checked_probabilities(self.model, threads)
        labels = pa.array(task.labels, STRING).take(decide(probabilities, task, self.manifest.threshold))
        sources = piece.filter(pc.field("kind") == SOURCE)
        return pa.table(
            dict(zip(sources.column_names, sources.columns, strict=True))
            | {"label": labels, "thread_rows": threads.sizes, "unfamiliar": self.familiarity.unfamiliar(threads)}
            | dict(zip(self.manifest.probability_columns, probabilities.T, strict=True))
        )


def spec_of(folder: Path, manifest: Manifest) -> ModelSpec:
    within = manifest.model.startswith(f"{_CODE}/")
    return find_spec(f"{folder.resolve()}/{manifest.model}" if within else manifest.model)


def _capitalised(train: Corpus) -> dict[str, list[str]]:
    """The names that `respelt` would not find by their lower case."""
    names = {name: train.posts[name].unique() for name in ("event", "publisher")}
    return {name: each.filter(pc.not_equal(each, pc.utf8_lower(each))).to_pylist() for name, each in names.items()}


def trusted_manifest(folder: Path, *, trust_code: bool) -> Manifest:
    """The manifest of an undamaged folder whose model is built in, or whose code the caller trusts."""
    check_folder(folder)
    try:
        manifest = Manifest.model_validate_json((folder / _MANIFEST).read_bytes())
    except (ValidationError, FileNotFoundError) as error:
        raise damaged(folder, f"{_MANIFEST} cannot be read") from error
    if ":" in manifest.model and not trust_code:
        raise UserError(
            f"Loading {folder} would run the Python code {manifest.model!r}, which is no part of rumorray. "
            "If you trust whoever made it, pass --trust-code (in Python, trust_code=True)."
        )
    return manifest


def pack_code(name: str, folder: Path) -> str:
    """Copy a user's model, and the modules beside it that it imports, into the folder. Give its name there."""
    located = own_code.locate(name)
    place, _, attribute = located.rpartition(":")
    if not Path(place).is_absolute():  # built in, or installed
        return name
    for each, code in own_code.snapshot(located, find_spec(name).implementation).items():
        for module, source in code.modules.items() if Path(each).is_absolute() else ():
            packages = module.split(".") if source.is_package else module.split(".")[:-1]
            file = folder.joinpath(_CODE, *packages, source.file.name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(source.text)
    main = own_code.read(place).main
    is_lone_file = place.endswith(".py") and not (Path(place).parent / "__init__.py").is_file()
    return f"{_CODE}/{Path(place).name if is_lone_file else main}:{attribute}"
