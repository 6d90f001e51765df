"""The one gate through which every request to a service passes."""

import threading
import time
from typing import Protocol

# Requests set out evenly and arrive less so. What is held back keeps every second at the server within the limit.
SHARE_OF_RATE = 0.95
_CATCH_UP = 0.25  # of an interval: a turn taken that late does not delay the next


class Limiter(Protocol):
    """A `Gate`, or a stand-in for one that is in another process."""

    def wait(self, run: str, rate: float) -> bool: ...
    def pause(self, seconds: float) -> None: ...
    def stop(self, run: str) -> None: ...


class Gate:
    """Runs share its turns and its pauses, and each can be stopped by itself."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._next_turn = 0.0
        self._stopped: set[str] = set()

    def wait(self, run: str, rate: float) -> bool:
        """Return when one request may be sent, or with False as soon as the run is stopped."""
        interval = 1 / (rate * SHARE_OF_RATE)
        with self._changed:
            while run not in self._stopped:
                now = time.monotonic()
                if now >= self._next_turn:
                    self._next_turn = max(self._next_turn, now - _CATCH_UP * interval) + interval
                    return True
                self._changed.wait(self._next_turn - now)
            return False

    def pause(self, seconds: float) -> None:
        with self._changed:
            self._next_turn = max(self._next_turn, time.monotonic() + seconds)

    def stop(self, run: str) -> None:
        with self._changed:
            self._stopped.add(run)
            self._changed.notify_all()
