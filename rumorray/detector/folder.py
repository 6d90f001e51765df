"""A saved model's folder: written whole or not at all, and checked against its checksums when read."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import BaseModel, ValidationError

from rumorray.errors import UserError, check_format
from rumorray.storage import writing_to

FORMAT_VERSION = 2
SEAL = "rumorray.json"

_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__"}


class _Version(BaseModel):
    format: int


class _Seal(_Version):
    sha256: dict[str, str]  # by path within the folder


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Give a draft to fill, which takes the place of `folder` only if the block succeeds."""
    folder = folder.resolve()
    _check_replaceable(folder)
    draft, retired = (folder.with_name(f".{uuid.uuid4().hex}.{state}") for state in ("draft", "old"))
    with writing_to(folder):
        draft.mkdir(parents=True)
    try:
        yield draft
        _seal(draft)
        _check_replaceable(folder)  # again, since the block may have taken hours
        if folder.exists():
            folder.rename(retired)
        draft.rename(folder)
    finally:
        if retired.exists() and not folder.exists():
            retired.rename(folder)
        for leftover in (draft, retired):
            shutil.rmtree(leftover, ignore_errors=True)


def check_folder(folder: Path) -> None:
    """Raise unless it holds a saved model, with each file as it was written."""
    if not (folder / SEAL).is_file():
        cause = f"it has no {SEAL}" if folder.is_dir() else "there is no folder of that name"
        raise UserError(f"{folder} is not a saved model: {cause}. `rumorray train --out` makes one.")
    checksums, present = _read_seal(folder).sha256, _files(folder)
    for name, checksum in checksums.items():
        if name not in present:
            raise damaged(folder, f"{name} is missing")
        if _checksum(folder / name) != checksum:
            raise damaged(folder, f"{name} has changed since it was saved")


def model_files(folder: Path) -> list[Path]:
    """Of a folder that has been checked. Others may have been put beside them."""
    return [folder / name for name in (SEAL, *_read_seal(folder).sha256)]


def damaged(folder: Path, cause: str) -> UserError:
    return UserError(f"The saved model {folder} is damaged: {cause}. Copy it again, or train it again.")


def _check_replaceable(folder: Path) -> None:
    """Only what training wrote is ever deleted."""
    if not folder.exists():
        return
    if folder == Path.cwd():
        raise UserError("A model needs a folder of its own, not the current one. Name one within it.")
    present = _files(folder)
    if not folder.is_dir() or (present and SEAL not in present):
        raise UserError(f"{folder} exists and is not a saved model, so it is left alone. Name another folder.")
    if present and (others := sorted(present - {SEAL, *_read_seal(folder).sha256})):
        raise UserError(f"{folder} holds {others[0]}, which is no part of its model. Move it, or name another folder.")


def _seal(draft: Path) -> None:
    seal = _Seal(format=FORMAT_VERSION, sha256={name: _checksum(draft / name) for name in sorted(_files(draft))})
    (draft / SEAL).write_text(seal.model_dump_json(indent=2), encoding="utf-8")
    for name in _files(draft):
        shutil.copymode(draft / SEAL, draft / name)  # safetensors leaves its files unreadable to other users
        with (draft / name).open("rb+") as written:
            os.fsync(written.fileno())


def _read_seal(folder: Path) -> _Seal:
    content = (folder / SEAL).read_bytes()
    try:
        check_format(folder, "model", _Version.model_validate_json(content).format, FORMAT_VERSION)
        return _Seal.model_validate_json(content)
    except ValidationError as error:
        raise damaged(folder, f"{SEAL} cannot be read") from error


def _files(folder: Path) -> set[str]:
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file() or path.is_symlink())
    return {path.as_posix() for path in paths if _LITTER.isdisjoint(path.parts)}


def _checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
