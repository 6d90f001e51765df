"""The switch that keeps rumorray off the network."""

import os


def is_offline() -> bool:
    """Whether the user has forbidden downloads and calls to outside services."""
    return os.environ.get("RUMORRAY_OFFLINE", "0") not in ("", "0")
