"""One worker's share of a run: many requests at once, each through the gate, with bounded retries."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

from rumorray.data.cache import Cache
from rumorray.enrich.gate import Limiter
from rumorray.enrich.services import Service

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Item_contra = TypeVar("Item_contra", contravariant=True)

THREADS = 16
ATTEMPTS = 4  # for one item
MOST_FAILURES_IN_A_ROW = 6  # of any items, after which the service counts as down
LONGEST_PAUSE = 16 * 60.0  # just over X's window
_PAUSE_WORTH_TELLING = 5.0


class CallError(Exception):
    """A request failed, and might not on another try. What no retry can mend is a UserError, which stops the run."""

    def __init__(self, reason: str, retry_after: float = 0.0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class UnsupportedError(Exception):
    """The item is one that this work does not do, such as a language with no model. The others go on."""


class Work(Protocol[Item_contra]):
    """What to do with each item. It travels to the workers, so it holds no connection and no secret."""

    @property
    def service(self) -> Service | None:
        """None for work that is computed on the worker."""

    @property
    def cache(self) -> Cache: ...

    def open(self) -> AbstractContextManager[Callable[[Item_contra], None]]:
        """Give a function that does one item, and has put the answer in the cache when it returns."""


class Finished(NamedTuple):
    item: Any
    error: str | None = None


class Skipped(Finished):
    """Of an item that raised UnsupportedError."""


# Spreads the items over workers, each of which calls `serve`. Items that a stop or a crash cuts off have no outcome.
Executor = Callable[[Work[Any], Sequence[Any]], Iterator[Finished]]


def serve(work: Work[Item], items: Sequence[Item], limiter: Limiter | None, run: str) -> Iterator[Finished]:
    """Do the items, and tell of each as it ends. The limiter is for work that has a service."""
    with work.open() as do:
        if work.service and limiter:
            yield from _Caller(do, work.service, limiter, run).outcomes(items)
            return
        for item in items:
            try:
                do(item)
                yield Finished(item)
            except CallError as error:
                yield Finished(item, str(error))
            except UnsupportedError as error:
                yield Skipped(item, str(error))


@dataclass
class _Caller:
    do: Callable[[Any], None]
    service: Service
    limiter: Limiter
    run: str
    _in_line: threading.Lock = field(default_factory=threading.Lock)  # one thread a worker waits at the gate
    _counting: threading.Lock = field(default_factory=threading.Lock)
    _stopped: bool = False
    _failures: int = 0
    _last_failure: float = 0.0

    def outcomes(self, items: Sequence[Any]) -> Iterator[Finished]:
        with ThreadPoolExecutor(THREADS) as pool:
            try:
                # The first goes alone: bad credentials then cost one request, and a cold client bunches none up.
                if items and (first := self._call(items[0])):
                    yield first
                if len(items) > 1:
                    # It may have arrived long after its turn, among other workers' requests. This makes room for it.
                    self._take_turn()
                calls = as_completed([pool.submit(self._call, item) for item in items[1:]])
                yield from (outcome for call in calls if (outcome := call.result()))
            except BaseException:
                self._stop()
                raise

    def _call(self, item: Any) -> Finished | None:
        outcome = None
        for _ in range(ATTEMPTS):
            self._take_turn()
            if self._stopped:
                break
            sent = time.monotonic()
            try:
                self.do(item)
            except CallError as error:
                outcome = Finished(item, str(error))
                self._back_off(error, sent)
            except BaseException:
                self._stop()
                raise
            else:
                self._failures = 0
                return Finished(item)
        return outcome

    def _take_turn(self) -> None:
        with self._in_line:
            self._stopped = self._stopped or not self.limiter.wait(self.run, self.service.rate)

    def _back_off(self, error: CallError, sent: float) -> None:
        """Pause every worker. Requests that were in flight together count as one failure."""
        with self._counting:
            if is_news := sent > self._last_failure:
                self._failures, self._last_failure = self._failures + 1, time.monotonic()
            failures = self._failures
        if failures >= MOST_FAILURES_IN_A_ROW:
            self._stop()
            return
        seconds = min(max(error.retry_after, self.service.first_pause * 3.0 ** (failures - 1)), LONGEST_PAUSE)
        self.limiter.pause(seconds)
        if is_news and seconds > _PAUSE_WORTH_TELLING:
            log.warning("%s. Waiting %.0f s.", error, seconds)

    def _stop(self) -> None:
        self.limiter.stop(self.run)
        self._stopped = True
