"""Progress on stderr: a bar on a terminal, and now and then a line in a log."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[float], None]]:
    """Give a function to call with each amount of finished work."""
    console = _console()
    columns = (*Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeElapsedColumn())
    last_line = time.monotonic()
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal, refresh_per_second=2
    ) as bar:
        task = bar.add_task(description, total=total)

        def advance(amount: float) -> None:
            nonlocal last_line
            bar.advance(task, amount)
            if bar.disable and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
                log.info("%s: %d of %d", description, bar.tasks[0].completed, total)
                last_line = time.monotonic()

        yield advance


@cache
def _console() -> Console:
    """One for all bars, so that one within another is drawn below it."""
    return Console(stderr=True)
