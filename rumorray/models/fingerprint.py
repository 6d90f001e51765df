"""A hash of the code that a model computes with, which changes with its meaning and not with its comments."""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache, lru_cache

from rumorray.models import own_code
from rumorray.models.own_code import Source

# These carry data without changing it. Datasets and vectors are known by their own digests.
_PLUMBING = (
    "rumorray.errors",
    "rumorray.progress",
    "rumorray.storage",
    "rumorray.data.cache",
    "rumorray.data.dataset",
    "rumorray.data.readers",
    "rumorray.data.rumor_datasets",
    "rumorray.models.importer",
    "rumorray.models.own_code",
    "rumorray.models.registry",
)
# It imports all that `from rumorray import ...` offers a model, where no import statement shows it.
_OFFERED = "rumorray.models.network"


def fingerprint(*places: str) -> str:
    """Of those modules or files, and all that they import from rumorray or from beside them. None is run."""
    hashes: set[tuple[str, str]] = set()
    waiting = [place for place in places if not own_code.is_own(place)]
    for place in filter(own_code.is_own, places):
        for module, source in own_code.read(place).modules.items():
            hashes.add((module, _hash(source)))
            waiting += [*own_code.imports(module, source), _OFFERED]
    seen = {"rumorray"}
    while waiting:
        module = waiting.pop()
        if module not in seen and module.startswith("rumorray.") and not module.startswith(_PLUMBING):
            seen.add(module)
            if built_in := _built_in(module):
                hashes.add((module, _hash(built_in)))
                waiting += own_code.imports(module, built_in)
    return hashlib.sha256(repr(sorted(hashes)).encode()).hexdigest()[:16]


@cache
def _built_in(module: str) -> Source | None:
    """Read once, as it is imported once. A user's code is read, and imported, anew."""
    file = own_code.installed_file(module)
    return Source(file, file.read_bytes()) if file else None


@lru_cache(maxsize=1024)
def _hash(source: Source) -> str:
    return hashlib.sha256("\0".join(_tokens(own_code.parse(source))).encode()).hexdigest()


def _tokens(node: object) -> Iterator[str]:
    """Like `ast.dump`, less docstrings and empty fields, which differ between versions of Python."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.AST):
        yield type(node).__name__
        for name, value in ast.iter_fields(node):
            if inner := [] if value is None else list(_tokens(value)):
                yield from (name, *inner)
        yield "end"
    elif isinstance(node, list):
        for item in node:
            yield from _tokens(item)
    else:
        yield repr(node)
