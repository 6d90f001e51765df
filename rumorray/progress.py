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
_SECONDS_TO_ESTIMATE, _SECONDS_WORTH_TELLING = 5, 10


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


class Estimate:
    """Says once how long some work will take, from the pace of its first steps, if that is worth a line."""

    def __init__(self, work: str) -> None:
        self._work, self._has_spoken = work, False
        self._first: tuple[float, float] | None = None

    def reached(self, share: float) -> None:
        """The clock starts at the first call, since a first step also warms up."""
        started, before = self._first = self._first or (time.monotonic(), share)
        if not self._has_spoken and (elapsed := time.monotonic() - started) >= _SECONDS_TO_ESTIMATE and share > before:
            self._has_spoken, left = True, elapsed * (1 - share) / (share - before)
            if left >= _SECONDS_WORTH_TELLING:
                wait = f"{left / 60:,.0f} minutes" if left > 90 else f"{round(left, -1):.0f} seconds"
                log.info("%s: about %s more.", self._work, wait)


@cache
def _console() -> Console:
    """One for all bars, so that one within another is drawn below it."""
    return Console(stderr=True)
