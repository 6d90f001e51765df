"""Finding and reading the code of a user's own model, none of which is run here.

A place is what stands before the colon in a model's name. Once located it means the same from any folder:
`/code/mine.py` is a file, `/code/my_package.models` a module in /code, and `my_package.models` an installed one.
"""

import ast
import importlib.util
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from rumorray.errors import UserError

# Before a lone file's name, which may well be taken: random.py.
_FILE_PREFIX = "_rumorray_model_"


@dataclass(frozen=True)
class Source:
    """One module, as it was when it was read."""

    file: Path  # for a package without an __init__.py, where that would be
    text: bytes

    @property
    def is_package(self) -> bool:
        return self.file.name == "__init__.py"


@dataclass(frozen=True)
class OwnCode:
    """A model's module and the user's modules that it imports: all that a worker needs to be sent."""

    main: str
    modules: Mapping[str, Source]


Snapshot = Mapping[str, OwnCode]  # by place

_pinned: dict[str, OwnCode] = {}


def place_of(reference: str) -> str:
    return reference.rpartition(":")[0]


def is_own(place: str) -> bool:
    return bool(place) and (place.endswith(".py") or place.partition(".")[0] != "rumorray")


def locate(name: str, folder: Path = Path()) -> str:
    """A model's name as it holds anywhere. A file is relative to `folder`; a module is there, here or installed."""
    place, _, attribute = name.rpartition(":")
    if place in _pinned:
        return name
    if place.endswith(".py"):
        return f"{(folder / Path(place).expanduser()).resolve()}:{attribute}"
    if is_own(place) and place == Path(place).name:
        for root in (folder, Path()):
            if _file_under([root], place):
                return f"{root.resolve() / place}:{attribute}"
    return name


def read(place: str) -> OwnCode:
    """The code as it is now, unless it is pinned."""
    if place in _pinned:
        return _pinned[place]
    main, file, find = _entry(place)
    if file is None or not file.is_file():
        lacking = f"file {place}" if place.endswith(".py") else f"module {place} in this folder, nor is it installed"
        raise UserError(f"Could not find the model: there is no {lacking}.")
    modules: dict[str, Source] = {}
    waiting = [main]
    while waiting:
        module = waiting.pop()
        if module not in modules and (found := file if module == main else find(module)):
            modules[module] = Source(found, found.read_bytes() if found.exists() else b"")
            waiting += [*imports(module, modules[module]), *_packages_of(module)]
            for package in _packages_of(module):
                if not find(package):
                    depth = module.count(".") - package.count(".") + modules[module].is_package
                    modules[package] = Source(found.parents[depth - 1] / "__init__.py", b"")
    return OwnCode(main, modules)


def snapshot(*references: str) -> Snapshot:
    return {place: read(place) for place in map(place_of, references) if is_own(place)}


@contextmanager
def pinned(code: Snapshot) -> Iterator[None]:
    """Within the block this is the code of those places, whatever their files hold and wherever they are."""
    before = dict(_pinned)
    _pinned.update(code)
    try:
        yield
    finally:
        _pinned.clear()
        _pinned.update(before)


def parse(source: Source) -> ast.Module:
    try:
        return ast.parse(source.text, source.file)
    except SyntaxError as error:
        raise UserError(f"{source.file}, line {error.lineno}: {error.msg}.") from error


@lru_cache(maxsize=1024)
def imports(module: str, source: Source) -> tuple[str, ...]:
    """Each name that the module imports, of which some are modules."""
    package = module if source.is_package else module.rpartition(".")[0]
    names = []
    for node in ast.walk(parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level <= len(package and package.split(".")):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names += [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
    return tuple(names)


def installed_file(module: str) -> Path | None:
    """Found by path, since `find_spec` on a submodule would run its package."""
    top, _, rest = module.partition(".")
    # Asked directly, since `sys.modules` may hold a module of that name from some folder.
    finders = (finder for finder in sys.meta_path if not hasattr(finder, "serves_own_code"))
    spec = next(filter(None, (finder.find_spec(top, None) for finder in finders)), None)
    if spec is None or not rest:
        return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None
    return _file_under([*map(Path, spec.submodule_search_locations or ())], rest)


def _entry(place: str) -> tuple[str, Path | None, Callable[[str], Path | None]]:
    """The name and file of the model's module, and how to find the other modules that count as the user's."""
    path = Path(place)
    if place == "__main__":
        raise UserError("A model defined in a notebook or script cannot be named. Put it in a file: file.py:MyModel.")
    if place == path.name and not place.endswith(".py"):
        return place, installed_file(place), lambda name: installed_file(name) if _top(name) == _top(place) else None
    roots = [path.parent]
    while place.endswith(".py") and (roots[0] / "__init__.py").is_file():
        roots = [roots[0].parent, path.parent]

    def find(module: str) -> Path | None:
        return None if _top(module) in {"rumorray", *sys.stdlib_module_names} else _file_under(roots, module)

    if not place.endswith(".py"):
        return path.name, find(path.name), find
    if len(roots) == 1:
        return _FILE_PREFIX + path.stem.replace(".", "_"), path, find
    return ".".join(path.relative_to(roots[0]).with_suffix("").parts).removesuffix(".__init__"), path, find


def _file_under(roots: list[Path], module: str) -> Path | None:
    bases = [root.joinpath(*module.split(".")) for root in roots]
    candidates = (file for base in bases for file in (base / "__init__.py", base.parent / f"{base.name}.py"))
    return next((file for file in candidates if file.is_file()), None)


def _top(module: str) -> str:
    return module.partition(".")[0]


def _packages_of(module: str) -> list[str]:
    return [module[:position] for position, letter in enumerate(module) if letter == "."]
