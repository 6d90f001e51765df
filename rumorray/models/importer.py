"""Importing a user's model from the very text that was fingerprinted and sent to the workers.

Python's own import would keep a module after its file is edited, take one user's `helpers` for another's,
and find nothing on a worker that lacks the files.
"""

import importlib.util
import linecache
import sys
import traceback
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

import psutil

from rumorray.errors import UserError
from rumorray.models.own_code import OwnCode, Source


class _Importer:
    serves_own_code = True

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        # A target is being reloaded by the user, who expects the file as it is now.
        if target or (source := self.sources.get(name)) is None:
            return None
        spec = ModuleSpec(name, self, origin=str(source.file), loader_state=source)  # type: ignore[arg-type]
        spec.has_location = True
        spec.submodule_search_locations = [str(source.file.parent)] if source.is_package else None
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        source = self.sources[module.__name__]
        lines = importlib.util.decode_source(source.text).splitlines(keepends=True)
        linecache.cache[str(source.file)] = (len(source.text), None, lines, str(source.file))  # for tracebacks
        exec(compile(source.text, source.file, "exec"), vars(module))


_IMPORTER = _Importer()


def import_own(code: OwnCode) -> ModuleType:
    serve(code.modules)
    try:
        return importlib.import_module(code.main)
    except Exception as error:
        files = {str(source.file) for source in code.modules.values()}
        *_, last = [None, *(frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files)]
        where = f"{last.filename}, line {last.lineno}" if last else code.main
        raise UserError(f"Could not import the model: {where}: {type(error).__name__}: {error}") from error


def serve(modules: Mapping[str, Source]) -> None:
    """From now on, importing these names gives this code."""
    if _IMPORTER not in sys.meta_path:
        sys.meta_path.insert(0, _IMPORTER)
    if not all(_is_current(sys.modules[name], source) for name, source in modules.items() if name in sys.modules):
        # Whatever imported an outdated module is outdated too, and it may belong to another model.
        for name in {*modules, *_IMPORTER.sources}:
            sys.modules.pop(name, None)
    _IMPORTER.sources |= modules


def served() -> dict[str, Source]:
    """What another process must `serve` to import the models that this one has."""
    return dict(_IMPORTER.sources)


def _is_current(module: ModuleType, source: Source) -> bool:
    if isinstance(state := getattr(module.__spec__, "loader_state", None), Source):
        return state == source
    # Python imported it, from we know not which text, unless the file is older than this process.
    if not (file := getattr(module, "__file__", None)):
        return str(source.file.parent) in getattr(module, "__path__", ())
    path = Path(file)
    return path.is_file() and path.stat().st_mtime < psutil.Process().create_time() and path.read_bytes() == source.text
