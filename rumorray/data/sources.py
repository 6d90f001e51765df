"""The files from which built-in datasets are made: found in RUMORRAY_SOURCES, or downloaded once."""

import hashlib
import os
import re
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from rumorray.errors import UserError
from rumorray.offline import is_offline
from rumorray.storage import Location, replacing

_TIMEOUT_SECONDS = 30
_WEB_PAGE = re.compile(rb"\s*<(!doctype )?html", re.IGNORECASE)


@dataclass(frozen=True)
class SourceFile:
    path: str  # below RUMORRAY_SOURCES
    url: str
    checksum: str | None = None  # "sha256:...", "md5:..." or "git:..." for a git blob's id

    def locate(self, home: Location) -> Path:
        """The file on this machine. One that the user supplies may be repacked, so no checksum applies to it."""
        if folder := os.environ.get("RUMORRAY_SOURCES"):
            supplied = Path(folder).expanduser()
            if not supplied.is_dir():
                raise UserError(f"RUMORRAY_SOURCES names {supplied}, which is not a folder.")
            if (supplied / self.path).is_file():
                return supplied / self.path
        downloads = Path(home.path) if home.is_local else platformdirs.user_cache_path("rumorray")
        target = downloads / "sources" / self.path
        if not (target.is_file() and self._is_of_its_kind(target)):
            self._download(target)
        return target

    def _download(self, target: Path) -> None:
        import pooch
        import requests

        remedy = (
            f"Get it from {self.url} and save it as {target}, "
            f"or as {self.path} in a folder that RUMORRAY_SOURCES names."
        )
        if is_offline():
            raise UserError(f"{target.name} is not here, and RUMORRAY_OFFLINE forbids a download. {remedy}")
        print(f"Downloading {self.url}", file=sys.stderr)
        with replacing(target) as draft:
            try:
                pooch.HTTPDownloader(progressbar=True, timeout=_TIMEOUT_SECONDS)(self.url, str(draft), None)
            except requests.RequestException as error:
                raise UserError(f"Could not download {target.name} ({type(error).__name__}). {remedy}") from error
            if self.checksum and self.checksum != _checksum(draft, self.checksum.partition(":")[0]):
                raise UserError(f"The download of {target.name} does not match its checksum. {remedy}")
            if not self._is_of_its_kind(draft):
                raise UserError(f"The host sent something else for {target.name}, such as a web page. {remedy}")

    def _is_of_its_kind(self, file: Path) -> bool:
        """Not every file has a checksum, and a host may answer with a login page and status 200."""
        with file.open("rb") as content:
            return zipfile.is_zipfile(content) if self.path.endswith(".zip") else not _WEB_PAGE.match(content.read(256))


def _checksum(file: Path, algorithm: str) -> str:
    start = hashlib.sha1(b"blob %d\0" % file.stat().st_size) if algorithm == "git" else hashlib.new(algorithm)
    with file.open("rb") as content:
        return f"{algorithm}:{hashlib.file_digest(content, lambda: start).hexdigest()}"
