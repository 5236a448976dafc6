"""What differs between the systems. The macOS parts are tested by injection."""

import configparser
import plistlib
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QAction, QKeySequence, QNativeGestureEvent, QPointingDevice
from PySide6.QtWidgets import QApplication

from tests.systems import needs_installation
from tubelab.annotator.commands import sections_for
from tubelab.annotator.desktop import launcher

MACOS_KEYS = (
    *("Ctrl+H", "Ctrl+Alt+H", "Ctrl+Alt+M", "Ctrl+Alt+W", "Ctrl+Alt+D", "Ctrl+Shift+Q", "Ctrl+Space", "Meta+Space"),
    *("Ctrl+Tab", "Ctrl+`", "Ctrl+,", "Ctrl+Shift+3", "Ctrl+Shift+4", "Ctrl+Shift+5", "Ctrl+Meta+F", "Ctrl+Meta+Q"),
    *("Meta+Up", "Meta+Down", "Meta+Left", "Meta+Right", "F11"),
)


def owners_of_keys(system):
    owners = {}
    for section in sections_for(system):
        for name, fields in section.items():
            for key in fields.get("keys", ()) if isinstance(fields, dict) else ():
                assert owners.setdefault(QKeySequence(key).toString(), name) == name, key
    return owners


def test_on_macos_the_systems_keys_keep_their_meaning():
    owners = owners_of_keys("darwin")
    assert [key for key in MACOS_KEYS if QKeySequence(key).toString() in owners] == []
    assert [owners[key] for key in ("Ctrl+M", "Ctrl+W", "Ctrl+Q")] == ["minimise", "close-window", "quit"]
    assert set(owners_of_keys("linux").values()) <= set(owners.values())


@pytest.mark.parametrize("system", ["linux", "win32"])
def test_elsewhere_merge_and_swap_keep_their_keys(system):
    owners = owners_of_keys(system)
    assert [owners[key] for key in ("Ctrl+M", "Ctrl+W")] == ["merge", "swap"]


def test_only_quit_moves_to_the_application_menu(user):
    roles = {name: action.menuRole() for name, action in user.window.commands.actions.items()}
    assert {name: role for name, role in roles.items() if role != QAction.MenuRole.NoRole} == {
        "quit": QAction.MenuRole.QuitRole
    }


def gesture(widget, kind, value=0.0):
    point = QPointF(widget.rect().center())
    device = QPointingDevice.primaryPointingDevice()
    QApplication.sendEvent(widget, QNativeGestureEvent(kind, device, 2, point, point, point, value, QPointF()))


def test_a_pinch_and_a_double_tap_zoom_the_picture(user):
    canvas = user.window.canvas
    fitted = canvas.viewport.zoom
    gesture(canvas, Qt.NativeGestureType.ZoomNativeGesture, 0.5)
    assert canvas.viewport.zoom == pytest.approx(1.5 * fitted)
    gesture(canvas, Qt.NativeGestureType.SmartZoomNativeGesture)
    assert canvas.viewport.zoom == pytest.approx(fitted)
    gesture(canvas, Qt.NativeGestureType.SmartZoomNativeGesture)
    assert canvas.viewport.zoom > fitted


def test_the_tiny_steps_of_a_slow_pinch_add_up_on_the_timeline(user, monkeypatch):
    monkeypatch.setattr("tubelab.viewer.timeline.timeline._FEWEST_SHOWN", 2)
    timeline = user.window.timeline
    before = timeline.horizontalScrollBar().pageStep()
    for _ in range(200):
        gesture(timeline.viewport(), Qt.NativeGestureType.ZoomNativeGesture, 0.005)
    assert timeline.horizontalScrollBar().pageStep() == pytest.approx(before / 2, abs=0.51)


def test_a_file_from_the_finder_opens(demo):
    script = """
import os, sys
os.environ["QT_QPA_PLATFORM"] = "offscreen"  # Wine does not pass Qt's variables on
from PySide6.QtCore import QTimer
from PySide6.QtGui import QFileOpenEvent
from tubelab.annotator import app

app.sys = type("macOS", (), {"platform": "darwin"})
application, window = app.start(app.OpenRequest(None))
window.context.preferences.has_given_name = True
window.session.opened.connect(lambda: (print(window.session.project.root), QTimer.singleShot(0, window.close)))
application.sendEvent(application, QFileOpenEvent(sys.argv[1]))
application.exec()
"""
    opened = subprocess.run([sys.executable, "-c", script, demo], capture_output=True, text=True, timeout=100)
    assert opened.stdout.splitlines()[:1] == [str(demo)], opened.stderr


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr(launcher.platformdirs, "user_applications_path", lambda: tmp_path / "menu")
    return tmp_path


def test_the_launcher_comes_and_goes(home, cli):
    cli("install-launcher")
    path = Path(cli("install-launcher").out.strip())
    assert path.exists()
    assert path.is_relative_to(home)
    assert "Removed" in cli("install-launcher", "--remove").err
    assert not path.exists()
    assert "no launcher" in cli("install-launcher", "--remove").err


def test_a_desktop_entry_quotes_its_program(home, monkeypatch):
    monkeypatch.setattr(sys, "executable", "José's $5 100% python")
    entry = configparser.ConfigParser(interpolation=None)
    entry.read(launcher.install_launcher("linux"), encoding="utf-8")
    fields = entry["Desktop Entry"]
    assert fields["Exec"] == r""""José's \\$5 100%% python" -P -m tubelab.annotator.from_desktop %f"""
    assert fields["Terminal"] == "false"
    icon = Image.open(fields["Icon"].replace("\\\\", "\\"))
    assert icon.getpixel((0, 0))[3] == 0
    assert icon.getpixel((512, 512))[3] == 255


@needs_installation
def test_the_bundle_names_its_own_files_and_does_not_take_over_videos(home, monkeypatch):
    monkeypatch.setattr(sys, "executable", "José's python")
    contents = launcher.install_launcher("darwin") / "Contents"
    properties = plistlib.loads((contents / "Info.plist").read_bytes())
    script = (contents / "MacOS" / properties["CFBundleExecutable"]).read_text(encoding="utf-8")
    assert shlex.split(script.splitlines()[1])[:2] == ["exec", "José's python"]
    assert Image.open(contents / "Resources" / properties["CFBundleIconFile"]).format == "ICNS"
    assert {each["LSHandlerRank"] for each in properties["CFBundleDocumentTypes"]} == {"Alternate"}


@pytest.mark.skipif(sys.platform != "win32", reason="only Windows writes shortcuts")
def test_the_shortcut_starts_python_without_a_console(home):
    from PySide6.QtCore import QFile

    shortcut = launcher.install_launcher()
    assert Path(QFile.symLinkTarget(str(shortcut))).name == "pythonw.exe"
    assert "tubelab.annotator.from_desktop".encode("utf-16-le") in shortcut.read_bytes()
