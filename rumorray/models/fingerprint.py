"""A hash of the code that a model computes with, which changes with its meaning and not with its comments."""

import ast
import hashlib
import importlib.util
from collections.abc import Iterator
from functools import cache
from pathlib import Path

# These carry data without changing it. Datasets and vectors are known by their own digests.
_PLUMBING = (
    "rumorray.errors",
    "rumorray.storage",
    "rumorray.data.dataset",
    "rumorray.data.readers",
    "rumorray.data.rumor_datasets",
    "rumorray.models.registry",
)


@cache
def fingerprint(*modules: str) -> str:
    """Of those modules, and all that they import from rumorray or from their own packages. None is run."""
    packages = {"rumorray", *(module.partition(".")[0] for module in modules)}
    hashes: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module in hashes or module.partition(".")[0] not in packages or module.startswith(_PLUMBING):
            continue
        if module != "rumorray" and (file := source_file(module)):
            hashes[module], imported = _read(module, file)
            waiting += imported
    return hashlib.sha256(repr(sorted(hashes.items())).encode()).hexdigest()[:16]


def source_file(module: str) -> Path | None:
    """Found by path, since `find_spec` on a submodule would run its package."""
    top, *rest = module.split(".")
    spec = importlib.util.find_spec(top)
    if spec is None or not rest:
        return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None
    bases = [Path(folder, *rest) for folder in spec.submodule_search_locations or ()]
    candidates = (file for base in bases for file in (base / "__init__.py", base.with_suffix(".py")))
    return next((file for file in candidates if file.is_file()), None)


@cache
def _read(module: str, file: Path) -> tuple[str, list[str]]:
    """The hash of a module's syntax, and the names that it imports."""
    tree = ast.parse(file.read_bytes())
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
    imported = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            imported += [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
    return hashlib.sha256("\0".join(_tokens(tree)).encode()).hexdigest(), imported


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
