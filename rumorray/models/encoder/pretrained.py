"""The files of a pretrained model, in a version that every worker can find again. Nothing here imports torch.

A version is NAME@COMMIT for a model of the Hugging Face Hub. A user's folder is copied into RUMORRAY_HOME, and
its version is the digest of its files.
"""

import hashlib
from functools import cache
from pathlib import Path

import platformdirs
import pyarrow.fs

from rumorray.errors import UnavailableError
from rumorray.offline import is_offline
from rumorray.storage import Location, replacing

_DESCRIPTIONS = ("*.json", "*.txt", "*.model", "*.codes", "*.jinja")  # the configuration and the tokenizer
_VOCABULARIES = ("tokenizer.json", "vocab.*", "*.model")
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # the second only where the first is not to be had
_CONFIG = "config.json"


def obtain(encoder: str, home: Location) -> str:
    """Make the encoder available to workers, and name its exact version."""
    folder = Path(encoder).expanduser()
    if folder.is_dir():
        return _store_folder(folder, home)
    if encoder.startswith(("/", ".", "~")):
        raise UnavailableError(f"There is no folder {folder}. Give a folder or a Hugging Face model's name.")
    name, _, revision = encoder.partition("@")
    return f"{name}@{_snapshot(name, revision or 'main').name}"


def locate(version: str, home: Location) -> Path:
    """A folder on this machine that holds that version."""
    name, _, commit = version.partition("@")
    if commit:
        return _snapshot(name, commit)
    stored = _stored(version, home)
    if not (stored / _CONFIG).exists():
        raise UnavailableError(f"The model's copy is not at {stored}. All workers must share one RUMORRAY_HOME.")
    if stored.is_local:
        return Path(stored.path)
    folder = platformdirs.user_cache_path("rumorray") / "encoders" / version
    _copy(stored, Location(str(folder)), [file.name for file in stored.files("")])
    return folder


def _snapshot(name: str, revision: str) -> Path:
    """From the Hub's cache if it is there, so that a version stays put and no request is made."""
    from huggingface_hub import is_offline_mode

    try:
        return _fetch(name, revision, cached_only=True)
    except (OSError, ValueError, UnavailableError):
        pass
    remedy = "Check the name, download it where the Hub can be reached, or name a folder that holds it."
    if is_offline_mode() or is_offline():
        switch = "HF_HUB_OFFLINE" if is_offline_mode() else "RUMORRAY_OFFLINE"
        raise UnavailableError(f"The model {name}@{revision} is not here, and {switch} forbids a download. {remedy}")
    try:
        return _fetch(name, revision, cached_only=False)
    except UnavailableError:
        raise
    except Exception as error:  # the Hub's client, its HTTP library and the disk share no narrower class
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise UnavailableError(f"Could not download the model {name} ({reason}). {remedy}") from error


def _fetch(name: str, revision: str, *, cached_only: bool) -> Path:
    from huggingface_hub import snapshot_download

    for weights in _WEIGHTS:
        wanted = [*_DESCRIPTIONS, weights]
        folder = Path(
            snapshot_download(
                name, revision=revision, allow_patterns=wanted, ignore_patterns="*/*", local_files_only=cached_only
            )
        )
        if any(folder.glob(weights)):
            break
    _files(folder, name)
    return folder


def _files(folder: Path, name: str) -> list[Path]:
    """Those that fine-tuning reads."""
    weights = next(filter(None, (_matching(folder, pattern) for pattern in _WEIGHTS)), [])
    parts = {_CONFIG: _matching(folder, _CONFIG), "weights": weights, "tokenizer": _matching(folder, *_VOCABULARIES)}
    if lacking := [part for part, files in parts.items() if not files]:
        raise UnavailableError(
            f"The model {name} has no {' and no '.join(lacking)}. "
            "It should hold what save_pretrained writes for a model and for its tokenizer."
        )
    return _matching(folder, *_DESCRIPTIONS) + weights


def _matching(folder: Path, *patterns: str) -> list[Path]:
    return sorted(file for pattern in patterns for file in folder.glob(pattern) if not file.name.startswith("."))


def _store_folder(folder: Path, home: Location) -> str:
    files = _files(folder, str(folder))
    listing = [(file.name, _digest(file.resolve(), file.stat().st_ctime_ns)) for file in files]
    version = hashlib.sha256(repr(listing).encode()).hexdigest()[:32]
    _copy(Location(str(folder.resolve())), _stored(version, home), [file.name for file in files])
    return version


@cache
def _digest(file: Path, changed: int) -> str:
    """A job asks once for each dataset, so a file is read again only when it has changed."""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _stored(version: str, home: Location) -> Location:
    return home / "cache" / "encoders" / version


def _copy(origin: Location, target: Location, names: list[str]) -> None:
    """The configuration goes last, so a copy that has it is complete."""
    if (target / _CONFIG).exists():
        return
    target.filesystem.create_dir(target.path)
    systems = {"source_filesystem": origin.filesystem, "destination_filesystem": target.filesystem}
    for name in sorted(names, key=lambda name: name == _CONFIG):
        if target.is_local:
            with replacing(Path(target.path, name)) as draft:
                pyarrow.fs.copy_files((origin / name).path, str(draft), **systems)
        else:
            pyarrow.fs.copy_files((origin / name).path, (target / name).path, **systems)
