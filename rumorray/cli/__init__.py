"""The command line. Each command imports its part of the API when it runs, so that `--help` is instant."""

import logging
import sys

import typer

from rumorray.cli import auditing, datasets, enriching, importing, models, nights, reporting, runs, tuning
from rumorray.errors import UserError, memory_shortage

app = typer.Typer(
    help="Train and honestly benchmark rumor and claim detectors on Ray.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (runs, reporting, auditing, tuning, nights, models, enriching):
    app.add_typer(group.commands)
datasets.commands.add_typer(importing.commands)
app.add_typer(datasets.commands, name="data")


def main() -> None:
    _log_to_stderr()
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # whatever the locale
    try:
        app(prog_name="rumorray")
    except (UserError, OSError) as error:
        # The system's own message names the file and the cause, such as a full disk.
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception as error:
        if not (shortage := memory_shortage(error)):
            raise
        print(f"Error: {shortage}", file=sys.stderr)
        sys.exit(2)


def _log_to_stderr() -> None:
    log = logging.getLogger("rumorray")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
