"""The one rule for files that a user names: a command replaces its own unedited output, and else needs --overwrite.

Beside each output, `.rumorray/NAME` records which command wrote it and its checksum, so that the rule holds from
another machine or container too.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from rumorray.errors import UserError
from rumorray.storage import check_writable, replacing

FORMAT_VERSION = 1
RECORDS = ".rumorray"


class _Record(BaseModel):
    format: int = FORMAT_VERSION
    command: str
    sha256: list[str]  # of the output, and of the one before it, which stays if the run is killed between the two


class Output:
    """Making one checks that the file may be written, so make it before the work. Inputs are never replaced."""

    def __init__(
        self, path: str | os.PathLike[str], command: str, overwrite: bool, inputs: Iterable[Path | None] = ()
    ) -> None:
        self.path, self._command, self._overwrite = Path(path).expanduser(), command, overwrite
        self._file = self.path.resolve() if self.path.is_symlink() else self.path
        self._record = self._file.parent / RECORDS / self._file.name
        if self.path.exists() and any(each and each.exists() and each.samefile(self.path) for each in inputs):
            raise UserError(f"{self.path} is an input, which is never overwritten. Give --out another name.")
        self._check()
        check_writable(self.path)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """To be written. It takes the file's place only if the block succeeds."""
        with replacing(self._file) as draft:
            yield draft
            before = self._check()  # again, since the work may have taken hours
            content = _Record(command=self._command, sha256=[checksum(draft), *before]).model_dump_json()
            # The records may be another user's. Without one, the next run only asks for --overwrite.
            with suppress(PermissionError), replacing(self._record) as record:
                record.write_text(content, encoding="utf-8")
            if self._file.exists():
                draft.chmod(self._file.stat().st_mode)  # a private file stays private

    def write(self, content: bytes) -> None:
        with self.draft() as draft:
            draft.write_bytes(content)

    def remove(self) -> None:
        """If it is this command's and unedited."""
        with suppress(UserError):
            if self._check():
                self._file.unlink()
                self._record.unlink()

    def _check(self) -> list[str]:
        """Give the file's checksum, if it is this command's."""
        if self.path.exists() and not self.path.is_file():
            what = "a folder" if self.path.is_dir() else "not a plain file"
            raise UserError(f"Cannot write {self.path}. It is {what}. Give --out another name.")
        if not self.path.exists() or not self.path.stat().st_size:  # an empty one, as from mktemp, has nothing to lose
            return []
        cause = f"exists, and `rumorray {self._command}` did not write it"
        with suppress(OSError, ValidationError):
            record = _Record.model_validate_json(self._record.read_bytes())
            if record.command == self._command and record.format <= FORMAT_VERSION:
                if (found := checksum(self._file)) in record.sha256:
                    return [found]
                cause = "has been edited since it was written"
        if self._overwrite:
            return []
        raise UserError(f"{self.path} {cause}. Give --out another name, or pass --overwrite to replace it.")


def own_files(folder: Path, command: str) -> Iterator[Output]:
    """What the command wrote into the folder, as far as nobody has edited it."""
    for record in (folder / RECORDS).glob("[!.]*"):
        with suppress(UserError):
            yield Output(folder / record.name, command, overwrite=False)


def checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
