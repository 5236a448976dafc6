"""Settings of the interpreter and the allocator that keep the window quick and small."""

import ctypes
import gc
import platform
import sys

_SWITCH_SECONDS = 0.0005
"""A background thread may keep the interpreter this long while the brush waits; Python's default is 5 ms."""
_MALLOC_OPTIONS = {-1: 24 << 20, -3: 6_000_000, -8: 1}
"""M_TRIM_THRESHOLD, M_MMAP_THRESHOLD (just under a 1080p picture) and M_ARENA_MAX."""


def before_starting() -> None:
    if platform.libc_ver()[0] == "glibc":  # which otherwise keeps the memory of every thread's freed pictures
        for option, value in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)
    # A full collection stops every thread for a tenth of a second, so the window makes those when the user pauses.
    gc.set_threshold(2000, 10, 2**30)


def once_started() -> None:
    sys.setswitchinterval(_SWITCH_SECONDS)
    set_aside()


def set_aside() -> None:
    """Collections pass over all that exists now: the modules, and the labels of a video that has just opened.

    These objects are still freed when their last reference goes, unless they refer to each other in a circle.
    """
    gc.freeze()


def _collect_recent() -> None:
    gc.collect()
    set_aside()


def _collect_everything() -> None:
    gc.unfreeze()
    _collect_recent()


IDLE_COLLECTIONS = (_collect_recent, 10_000), (_collect_everything, 300_000)
"""Each with the milliseconds without input after which it is made. By the second, the user has left the desk."""
