"""Keeping glibc from returning memory to the system between training steps."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_LARGEST_HEAP_BLOCK = 32 * 2**20  # glibc's limit, to which it also raises the threshold by itself


@contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """Each step frees a gigabyte, which glibc would return to the system and fault in again, page by page."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_HEAP_BLOCK)
    libc.mallopt(_M_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        libc.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_HEAP_BLOCK)
        libc.malloc_trim(0)
