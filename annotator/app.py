"""Starting the window."""

import ctypes
import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from ..core.errors import InputError
from .loading import Request, load_project
from .preferences import Preferences
from .screen import check_screen

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

    from .window import MainWindow

__all__ = ["Request", "run", "start"]

# A background thread may keep the interpreter this long while the brush waits; Python's default is 5 ms.
_SWITCH_SECONDS = 0.0005
_MALLOC_OPTIONS = {-1: 24 << 20, -3: 6_000_000, -8: 1}
"""M_TRIM_THRESHOLD, M_MMAP_THRESHOLD (just under a 1080p picture) and M_ARENA_MAX."""


def start(request: Request) -> "tuple[QApplication, MainWindow]":
    for path in filter(None, (request.path, *request.results)):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    check_screen()
    if platform.libc_ver()[0] == "glibc":  # which otherwise keeps the memory of every thread's freed pictures
        for option, value in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)
    preferences = Preferences.load()
    with ThreadPoolExecutor(1) as pool:  # the video opens while Qt loads
        loading = pool.submit(load_project, request, preferences.annotator) if request.path else None

        from PySide6.QtWidgets import QApplication

        from ..viewer.theme import apply_theme
        from .crashes import report_crashes
        from .window import MainWindow

        application = QApplication(["tubelab"])
        application.setApplicationName("Tubelab")
        apply_theme(application)
        window = MainWindow(preferences)
        loaded = loading.result() if loading else None
    report_crashes(window)
    sys.setswitchinterval(_SWITCH_SECONDS)
    if loaded:
        window.session.adopt(loaded)
        window.session.begin(request)
    window.show()
    return application, window


def run(request: Request) -> int:
    application, _window = start(request)
    return application.exec()
