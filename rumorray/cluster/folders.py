"""Sending a folder to another node, with which this one may share no disk."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rumorray.storage import scratch_folder


def packed(folder: Path, files: Iterable[Path]) -> dict[Path, bytes]:
    return {file.relative_to(folder): file.read_bytes() for file in files if file.is_file()}


@contextmanager
def unpacked(files: dict[Path, bytes]) -> Iterator[Path]:
    with scratch_folder() as folder:
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        yield folder
