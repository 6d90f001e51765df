"""Train and honestly benchmark rumor and claim detectors on Ray."""

import lazy_loader

# The public names stand in __init__.pyi. Each is imported on first use, so that `--help` is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
