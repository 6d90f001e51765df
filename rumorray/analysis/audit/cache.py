"""Finished audits in RUMORRAY_HOME: a file for each dataset and split, replaced when what it depends on changes."""

import logging
from collections.abc import Callable
from contextlib import suppress

import pyarrow as pa

from rumorray.analysis.audit.result import FORMAT_VERSION, Audit
from rumorray.storage import Location

log = logging.getLogger(__name__)

REVISION = "8c11be51387ed675"  # any new value retires the stored audits, as a change to their findings must


def cached_audit(file: Location, inputs: object, compute: Callable[[], Audit]) -> Audit:
    """The audit in `file` if this code made it from these inputs, else a new one, which is kept there."""
    key = repr((FORMAT_VERSION, REVISION, inputs))
    with suppress(OSError, pa.ArrowException, KeyError, ValueError), file.open_parquet() as parquet:
        [kept] = parquet.read().to_pylist()
        if kept["key"] == key:
            return Audit.model_validate_json(kept["audit"])
    document = compute().model_dump_json()
    try:
        file.write_parquet(pa.table({"key": [key], "audit": [document]}))
    except OSError as error:
        log.warning("The audit could not be kept for next time: %s", error)
    # As it will be read back, so that the first answer and later ones agree to the last digit.
    return Audit.model_validate_json(document)
