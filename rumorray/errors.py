"""Mistakes that a user can fix, which the command line reports without a traceback."""

import difflib
import re
from collections.abc import Iterable

from pydantic import ValidationError

# What torch says on a CPU, on a GPU, and of a size that no machine has. Each comes as a RuntimeError.
_TORCH_SHORTAGE = re.compile(r"can't allocate memory|CUDA.*out of memory|Storage size calculation overflowed")
_DISK_SHORTAGE = re.compile("No space left on device|Disk quota exceeded|File too large")


class UserError(Exception):
    """The message names the cause and the fix."""


class UnavailableError(UserError):
    """Something that one model needs cannot be had. Its cells fail, and the rest of the job goes on."""


def unknown(kind: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a name that is none of the known ones, suggesting the nearest."""
    choices = sorted(set(known) - {name})
    if nearest := difflib.get_close_matches(name.lower(), choices, n=1):
        return UserError(f"Unknown {kind} '{name}'. Did you mean '{nearest[0]}'?")
    return UserError(f"Unknown {kind} '{name}'. Choose from: {', '.join(choices) or '(there is none)'}.")


def invalid(subject: str, error: ValidationError, keys: Iterable[str]) -> UserError:
    """Restate the first of pydantic's findings about `subject`, whose valid keys are `keys`."""
    # A misspelt key also leaves the right one missing.
    finding = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    place = ".".join(str(step) for step in finding["loc"])
    if finding["type"] == "extra_forbidden":
        return UserError(f"{subject}: {unknown('key', str(finding['loc'][-1]), keys)}")
    if finding["type"] == "missing":
        return UserError(f"{subject}: '{place}' is missing.")
    reason = finding["msg"].removeprefix("Value error, ")
    return UserError(f"{subject}: {place} = {finding['input']!r}: {reason}." if place else f"{subject}: {reason}.")


def check_format(stored: object, kind: str, version: int, newest_known: int) -> None:
    """Refuse what a later release wrote."""
    if version > newest_known:
        raise UserError(f"{stored} has {kind} format {version}; this rumorray reads {newest_known}. Upgrade it.")


def disk_shortage(error: Exception) -> str | None:
    """What to tell the user, if the error means that a disk is full. Libraries wrap the system's words in their own."""
    if not isinstance(error, UserError) and (found := _DISK_SHORTAGE.search(str(error))):
        return f"{found[0]}. Make room for the output, in RUMORRAY_HOME and in TMPDIR, or point them at another disk."
    return None


def memory_shortage(error: Exception) -> str | None:
    """What to tell the user, if the error means that memory ran out."""
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}".strip()
    if isinstance(error, RuntimeError) and _TORCH_SHORTAGE.search(str(error)):
        return "Out of memory for the model. Lower its `batch_size` or its sizes, or give it more memory."
    return None
