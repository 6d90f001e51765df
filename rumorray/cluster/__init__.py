"""Everything that imports Ray."""

import os

# Ray reads these as it is imported. They keep a local Ray on loopback, with no usage reports.
if not os.environ.get("RAY_ADDRESS"):
    os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
os.environ.setdefault("RAY_SCHEDULER_EVENTS", "0")  # they warn of each request beyond a cluster's largest size
os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
