"""`nightly`."""

import sys
from datetime import datetime
from typing import Annotated

import typer

import rumorray
from rumorray.cli import options

commands = typer.Typer()


@commands.command()
def nightly(
    job: options.JobArgument = "nightly",
    accept: Annotated[bool, typer.Option("--accept", help="Make the latest run the baseline, and stop.")] = False,
    day: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Start or resume that day's run.")] = None,
    report: Annotated[str | None, typer.Option(metavar="DIR", help="Instead of RUMORRAY_HOME/report.")] = None,
    overwrite: options.OverwriteOption = False,
    style: options.FormatOption = "table",
) -> None:
    """Compute a job afresh and compare it with its baseline. Exits 3 on a regression, or an unchecked cell."""
    from rumorray.report.formats import render
    from rumorray.report.night import night_table

    if accept:
        print(f"The baseline is now {rumorray.accept_baseline(job)}.")
        return
    night = rumorray.nightly(job, day=day.date() if day else None, report=report, overwrite=overwrite)
    sys.stdout.write(render(night.cells if style in ("csv", "json") else night_table(night.cells), style))
    print(night.summary, file=sys.stderr)
    raise typer.Exit(3 if night.regressed else 1 if night.failures else 0)
