"""A saved model's folder: written whole or not at all, and checked against its checksums when read."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from rumorray.errors import UserError, check_format
from rumorray.output import RECORDS, checksum
from rumorray.storage import SCRATCH_PREFIX, lock, scratch_folder, writing_to

FORMAT_VERSION = 2
SEAL, LEARNED = "rumorray.json", "learned"
PREVIOUS = Path(RECORDS, "previous")  # within a model's folder

_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__", "lost+found", RECORDS}


class _Version(BaseModel):
    format: int


class _Seal(_Version):
    sha256: dict[str, str]  # by path within the folder


@contextmanager
def replacing_folder(folder: Path, overwrite: bool = False) -> Iterator[Path]:
    """Give a draft to fill, whose files take the place of the model in `folder` only if the block succeeds.

    A folder that exists stays, since it may be a mount point.
    """
    folder = folder.resolve()
    _check_replaceable(folder, overwrite)
    with ExitStack() as stack:
        with writing_to(folder):
            folder.parent.mkdir(parents=True, exist_ok=True)
            scratch = stack.enter_context(scratch_folder(folder if folder.is_dir() else folder.parent))
            (draft := scratch / "new").mkdir()
        yield draft
        _seal(draft)
        if not folder.exists():
            draft.rename(folder)
            return
        with _locked(folder, shared=False):
            _check_replaceable(folder, overwrite)  # again, since the block may have taken hours
            _install(draft, folder, scratch)


def restore_previous(folder: Path) -> None:
    """The model and the one that it replaced change places."""
    if not (folder / PREVIOUS / SEAL).is_file():
        raise UserError(f"{folder} has no previous model. `train` keeps one when it replaces a model.")
    with scratch_folder(folder) as scratch, _locked(folder, shared=False):
        check_folder(folder / PREVIOUS)
        _install(folder / PREVIOUS, folder, scratch)


def _install(model: Path, folder: Path, scratch: Path) -> None:
    """Move a model's files into the folder. The model that is there becomes the previous one."""
    new, old = {path.name for path in model.iterdir()}, {name.split("/")[0] for name in _sealed(folder)}
    (retired := scratch / "retired").mkdir()
    moves = [(folder / name, retired / name) for name in new | old if os.path.lexists(folder / name)]
    moves += [(model / name, folder / name) for name in new]
    if old:
        (folder / PREVIOUS).mkdir(parents=True, exist_ok=True)
        moves += [(folder / PREVIOUS, scratch / "dropped"), (retired, folder / PREVIOUS)]
    _move_all(moves)


@contextmanager
def unchanging(folder: Path) -> Iterator[None]:
    """What is read of the folder within the block belongs to one model. `train` waits for it to end."""

    def seal() -> bytes | None:
        return (folder / SEAL).read_bytes() if (folder / SEAL).is_file() else None

    with _locked(folder, shared=True):
        before = seal()
        yield
        if seal() != before:  # on a disk without locks
            raise UserError(f"The model in {folder} was replaced while it was read. Run the command again.")


def check_folder(folder: Path) -> None:
    """Raise unless it holds a saved model, with each file as it was written."""
    if not (folder / SEAL).is_file():
        cause = f"it has no {SEAL}" if folder.is_dir() else "there is no folder of that name"
        raise UserError(f"{folder} is not a saved model: {cause}. `rumorray train --out` makes one.")
    checksums, present = _read_seal(folder).sha256, _files(folder)
    for name, expected in checksums.items():
        if name not in present:
            raise damaged(folder, f"{name} is missing")
        if checksum(folder / name) != expected:
            raise damaged(folder, f"{name} has changed since it was saved")


def model_files(folder: Path) -> list[Path]:
    """Of a folder that has been checked. Others may have been put beside them."""
    return [folder / name for name in (SEAL, *_read_seal(folder).sha256)]


def damaged(folder: Path, cause: str) -> UserError:
    return UserError(f"The saved model {folder} is damaged: {cause}. Copy it again, or train it again.")


def _check_replaceable(folder: Path, overwrite: bool) -> None:
    if folder == Path.cwd():
        raise UserError("A model needs a folder of its own, not the current one. Name one within it.")
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} exists and is not a saved model, so it is left alone. Name another folder.")
    if overwrite:
        return
    sealed, advice = (
        _sealed(folder),
        "Name another folder, or pass --overwrite, which replaces a model's own files alone.",
    )
    ours = {SEAL, *sealed, *(parent.as_posix() for name in sealed for parent in Path(name).parents)}
    if (present := _entries(folder)) and not sealed:
        raise UserError(f"{folder} exists and is not a saved model, so it is left alone. {advice}")
    for name in sorted(present):
        if name in sealed and checksum(folder / name) != sealed[name]:
            raise UserError(f"{folder / name} has been edited since the model was saved. {advice}")
        # A model that has nothing to save leaves an empty folder.
        if name not in ours and name != LEARNED:
            raise UserError(f"{folder} holds {name}, which is no part of its model. {advice}")


def _sealed(folder: Path) -> dict[str, str]:
    """The checksums of the model's files that are there, if there is a model."""
    with suppress(OSError, UserError):
        present = _files(folder)
        return {name: each for name, each in _read_seal(folder).sha256.items() if name in present}
    return {}


@contextmanager
def _locked(folder: Path, *, shared: bool) -> Iterator[None]:
    with ExitStack() as stack:
        with suppress(OSError):  # there is no such folder, or its disk has no locks
            stack.callback(
                os.close, handle := os.open(f"{folder}/", os.O_RDONLY)
            )  # the slash, since a pipe would block
            lock(handle, shared=shared)
        yield


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Or none of them."""
    with ExitStack() as undo:
        for origin, target in moves:
            undo.callback(origin.rename(target).rename, origin)
        undo.pop_all()


def _seal(draft: Path) -> None:
    seal = _Seal(format=FORMAT_VERSION, sha256={name: checksum(draft / name) for name in sorted(_files(draft))})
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
    return {name for name in _entries(folder) if not (folder / name).is_dir()}


def _entries(folder: Path) -> set[str]:
    """All files and folders within it, but for litter and drafts."""
    tops = [top for top in folder.glob("*") if not top.name.startswith(SCRATCH_PREFIX)]
    paths = (path.relative_to(folder) for top in tops for path in (top, *top.rglob("*")))
    return {path.as_posix() for path in paths if _LITTER.isdisjoint(path.parts)}
