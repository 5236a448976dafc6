"""Whether a window can open here, and if not, what to do about it. Importing this does not load Qt."""

import ctypes
import os
import sys
from importlib.resources import files

from ..core.errors import InputError


def has_screen() -> bool:
    """Qt's `offscreen` platform counts only for `check_screen`: nobody could close such a window."""
    if os.environ.get("QT_QPA_PLATFORM", "").startswith("offscreen"):
        return False
    return sys.platform != "linux" or any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY"))


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def check_screen() -> None:
    """Qt aborts when a system library is missing, and often blames the wrong one."""
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    if sys.platform != "linux":
        return
    if not platform and not has_screen():
        raise InputError("there is no screen to open a window on (DISPLAY is not set); the other commands need none")
    uses_x11 = platform.startswith("xcb") or (not platform and "WAYLAND_DISPLAY" not in os.environ)
    lines = files("tubelab.resources").joinpath("qt-libraries.txt").read_text().splitlines()
    needed = [line.split() for line in lines if not line.startswith("#") and (uses_x11 or "xcb" not in line)]
    if missing := [package for library, package in needed if not _loads(library)]:
        raise InputError(f"Qt needs system libraries; on Debian or Ubuntu: sudo apt-get install {' '.join(missing)}")
