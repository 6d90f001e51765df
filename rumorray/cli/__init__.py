"""The command line. Each command imports its part of the API when it runs, so that `--help` is instant."""

import logging
import signal
import sys
from types import FrameType

import typer

from rumorray.cli import auditing, datasets, enriching, importing, inspecting, models, nights, reporting, runs, tuning
from rumorray.errors import UserError, disk_shortage, memory_shortage
from rumorray.wording import printable

app = typer.Typer(
    help="Train and honestly benchmark rumor and claim detectors on Ray.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (runs, reporting, inspecting, auditing, tuning, nights, models, enriching):
    app.add_typer(group.commands)
datasets.commands.add_typer(importing.commands)
app.add_typer(datasets.commands, name="data")


def main() -> None:
    _log_to_stderr()
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # whatever the locale
    signal.signal(signal.SIGTERM, _terminate)
    try:
        app(prog_name="rumorray")
    except Exception as error:
        # The system's own message names the file and the cause.
        if not (
            message := memory_shortage(error)
            or disk_shortage(error)
            or (isinstance(error, UserError | OSError) and str(error))
        ):
            raise
        print(_inert(f"Error: {message}"), file=sys.stderr)
        sys.exit(2)


def _terminate(number: int, frame: FrameType | None) -> None:
    """Leave by an exception, so that drafts are removed and workers stopped. A second signal cannot cut it short."""
    signal.signal(number, lambda *_: None)
    sys.exit(128 + number)


def _inert(message: str) -> str:
    """Messages quote users' text, which must not steer the terminal."""
    return "\n".join(map(printable, message.split("\n")))


class _InertFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _inert(super().format(record))


def _log_to_stderr() -> None:
    log, handler = logging.getLogger("rumorray"), logging.StreamHandler()
    handler.setFormatter(_InertFormatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
