"""Ending a command as a power cut would."""

import time
from contextlib import suppress

import psutil


def kill_when(is_time, command):
    """Kill a `Popen`, and all that it has started, with no chance to tidy up."""
    try:
        while not is_time():
            assert command.poll() is None, "the command ended before it could be killed"
            time.sleep(0.01)
    finally:
        if command.poll() is None:
            family = [*psutil.Process(command.pid).children(recursive=True), command]
            for process in reversed(family):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            command.wait()
