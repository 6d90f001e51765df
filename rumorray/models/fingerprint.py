"""Which code a model is: a declared revision if it is built in, and a hash of its syntax trees if it is a user's."""

import ast
import hashlib
from collections.abc import Iterator
from functools import lru_cache

from rumorray.models import own_code
from rumorray.models.own_code import Snapshot, Source
from rumorray.models.registry import revisions


def own_fingerprint(code: Snapshot, implementation: str) -> str:
    """Wherever its files are. It follows the revisions of the built-in models that they import. Nothing is run."""
    hashes, imported = set(), [own_code.place_of(implementation)]
    for each in code.values():
        top = each.main.partition(".")[0]  # the name of its file or folder
        for module, source in each.modules.items():
            hashes.add((module.removeprefix(top) if module.partition(".")[0] == top else module, syntax_hash(source)))
            imported += own_code.imports(module, source)
    revision = 1 + sum(number - 1 for number in revisions(imported).values())
    return f"{revision}-{hashlib.sha256(repr(sorted(hashes)).encode()).hexdigest()[:16]}"


@lru_cache(maxsize=1024)
def syntax_hash(source: Source) -> str:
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
