"""Starting the window."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from ..core.errors import InputError
from ..core.project.opening import OpenRequest, load_project
from . import tuning
from .preferences import Preferences
from .screen import check_screen

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

    from .window import MainWindow

__all__ = ["OpenRequest", "run", "start", "wait_for_close"]

_PATIENCE_SECONDS = 2
"""If the video takes longer to open, the window comes first."""
_REHEARSAL_MILLISECONDS = 1500
"""So do the first frame and the worker for jobs."""


def start(request: OpenRequest) -> "tuple[QApplication, MainWindow]":
    for path in filter(None, (request.path, *request.results)):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    check_screen()
    tuning.before_starting()
    preferences = Preferences.load()
    # The video opens while Qt loads. Its bindings come first: they abort if another thread imports while they start.
    import_module("PySide6")
    load = partial(load_project, request, preferences.annotator, at_once=True, places=preferences.places)
    loading = ThreadPoolExecutor(1).submit(load) if request.path else None

    from PySide6.QtWidgets import QApplication

    from ..viewer.widgets.theme import apply_theme
    from .crashes import report_crashes
    from .desktop.file_events import FileOpeningApplication
    from .dialogs.name import NameQuestion
    from .window import MainWindow

    # Only macOS sends such events, and elsewhere the application's other events need not pass through Python.
    application = (FileOpeningApplication if sys.platform == "darwin" else QApplication)(["tubelab"])
    application.setApplicationName("Tubelab")
    application.setDesktopFileName("tubelab")
    apply_theme(application)
    window = MainWindow(preferences)
    if isinstance(application, FileOpeningApplication):
        application.file_asked.connect(lambda path: window.file_actions.drop([path]))
    opening = window.context.opening
    NameQuestion(window.context)
    window.help_actions.tour.is_wanted = not preferences.has_seen_tour
    if loading and wait([loading], _PATIENCE_SECONDS).done:
        window.context.session.show(loading.result())
        opening.begin(request)
    elif loading:
        opening.load("Opening", loading.result, lambda: opening.begin(request))
    report_crashes(window)
    tuning.once_started()
    for collect, milliseconds in tuning.IDLE_COLLECTIONS:
        window.when_idle(collect, milliseconds)
    for arrival in (window.state.layers_changed, window.state.colleague_changed):
        arrival.connect(tuning.set_aside)
    window.show()
    return application, window


def run(request: OpenRequest) -> int:
    return wait_for_close(*start(request))


def wait_for_close(application: "QApplication", window: "MainWindow") -> int:
    from PySide6.QtCore import QTimer

    from .crashes import closing_on
    from .rehearsal import rehearse_in_background

    QTimer.singleShot(_REHEARSAL_MILLISECONDS, window, rehearse_in_background)
    with closing_on([signal.SIGINT, signal.SIGTERM], window):
        return application.exec()
