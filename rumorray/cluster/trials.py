"""Ray Tune, run quietly and leaving nothing behind: what trials find is kept in rumorray's own stores."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import optuna
from ray import tune

from rumorray.append_only import stamp
from rumorray.cluster.ray_internals import plain_trial_workers
from rumorray.cluster.runtime import environment
from rumorray.storage import Location

_TUNE_SETTINGS = {
    "RAY_AIR_NEW_OUTPUT": "0",  # the new output prints a banner even when told to be silent
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # the store is the record
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # Tune would take Ctrl-C as a normal end
    "TUNE_GLOBAL_CHECKPOINT_S": "86400",  # a rerun resumes from the store
}

optuna.logging.set_verbosity(optuna.logging.ERROR)


class Listener(tune.Callback):
    def __reduce__(self) -> tuple[Any, ...]:
        return tune.Callback, ()  # Tune pickles its callbacks, and a progress bar cannot be


def run_trials(
    trial: Callable[..., Any], config: tune.TuneConfig, listener: Listener, home: Location, *, pending: int
) -> list[tune.Result]:
    """`pending` trials may wait for resources at once, which is what makes a cluster grow."""
    scratch, name = home / "scratch", stamp()
    run = tune.RunConfig(name=name, storage_path=str(scratch), verbose=0, callbacks=[listener])
    try:
        with environment(_TUNE_SETTINGS | {"TUNE_MAX_PENDING_TRIALS_PG": str(pending)}), plain_trial_workers():
            results = tune.Tuner(trial, tune_config=config, run_config=run).fit()
        return [results[number] for number in range(len(results))]
    finally:
        with suppress(OSError):
            scratch.filesystem.delete_dir((scratch / name).path)


def crash_message(error: object) -> str:
    return f"The worker crashed: {str(getattr(error, 'cause', error)).strip().splitlines()[0]}"
