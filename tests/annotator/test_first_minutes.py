import subprocess
import sys

import pytest
from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QTextDocument
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QDialogButtonBox

import tubelab
from tests.samples import moving_boxes, read_masks, write_frames
from tubelab.annotator.dialogs.name import NameQuestion
from tubelab.annotator.panels.toolbar import TOOL_GROUPS
from tubelab.annotator.preferences import Preferences
from tubelab.annotator.tools.toolbox import TOOLS
from tubelab.core.labels.annotation import Key, RegionMask
from tubelab.core.labels.editing.edits import Edit
from tubelab.core.project.editor import Editor
from tubelab.core.project.project import Project


def has_dialog(user):
    user.qtbot.wait(10)
    return any(each.isVisible() for each in user.window.findChildren(QDialog))


@pytest.fixture
def propagated(user):
    user.drag((10, 10), (30, 10))
    found = RegionMask(user.state.annotation.entry(0, 1).packed, "propagated")
    edit = Edit("Propagate", {Key("mask", frame, 1): found for frame in range(1, 8)})
    user.context.editing.run(Editor.apply, lambda _: edit)
    user.until(lambda: user.window.status.saved.text() == "Saved")
    user.run("export")
    return user


def test_the_export_dialog_says_what_it_writes_and_accepts_the_rest(propagated, tmp_path):
    user, dialog = propagated, propagated.dialog()
    assert dialog.summary.headline.text() == "1 of 8 frames will be written."
    assert dialog.summary.unreviewed.text.text() == "7 frames are left out until reviewed."
    assert dialog.buttons.button(QDialogButtonBox.StandardButton.Ok).text() == "Export 1 frame"
    user.click(dialog.summary.unreviewed.buttons["Accept them"])
    user.until(lambda: dialog.summary.headline.text() == "All 8 frames will be written.", 30)
    assert not dialog.taken.isVisible()
    user.accept()
    assert len(read_masks(tmp_path / "clip-masks")) == 8
    assert list(user.steps()) == ["Show the folder"]
    user.keys("Right")
    user.take_step("Export")
    assert user.dialog().taken.isVisible()


def test_the_export_dialog_leads_to_the_review(propagated):
    propagated.click(propagated.dialog().summary.unreviewed.buttons["Review them"])
    assert not has_dialog(propagated)
    assert propagated.state.annotation.unreviewed_regions(propagated.state.frame)


def test_nothing_can_be_exported_before_anything_is_labelled(user):
    user.run("export")
    assert user.dialog().summary.headline.text() == "There is nothing to write yet."
    assert not user.dialog().buttons.button(QDialogButtonBox.StandardButton.Ok).isEnabled()


@pytest.fixture
def newcomer(open_window, monkeypatch, tmp_path):
    monkeypatch.setenv("TUBELAB_HOME", str(tmp_path / "home"))
    user = open_window()
    NameQuestion(user.context)
    return user


def test_the_name_is_asked_for_once(newcomer, clip, tmp_path):
    newcomer.open(clip)
    assert has_dialog(newcomer)
    newcomer.dialog().name.setEditText("  ")
    newcomer.accept()
    newcomer.dialog().name.setEditText("Zoë")
    newcomer.accept()
    assert newcomer.state.annotator == Preferences.load().annotator == "Zoë"
    newcomer.open(write_frames(tmp_path / "other", moving_boxes(2)))
    assert not has_dialog(newcomer)
    assert newcomer.state.annotator == "Zoë"


def test_assigned_names_are_offered_on_the_first_visit(newcomer, clip, tmp_path, cli):
    cli("import", clip, root := tmp_path / "p.tubelab")
    project = Project(root)
    project.change_settings(assignments={"clip": ["bob", "ann"]})
    project.save()
    newcomer.context.preferences.has_given_name = True
    newcomer.open(root)
    assert has_dialog(newcomer)
    names = newcomer.dialog().name
    assert [names.itemText(n) for n in range(names.count())] == ["ann", "bob"]
    newcomer.dialog().reject()
    newcomer.open(root)
    assert not has_dialog(newcomer)


def test_zoom_is_reset_for_another_project(user, tmp_path):
    fitted = user.canvas.viewport.zoom
    user.keys("+", "+")
    assert user.canvas.viewport.zoom > fitted
    user.open(write_frames(tmp_path / "other", moving_boxes(2)), "ann")
    assert user.canvas.viewport.zoom == fitted


def test_the_window_fits_a_small_screen_with_every_tool_in_reach(user):
    assert sorted(name for group in TOOL_GROUPS for name in group) == sorted(TOOLS)
    toolbar = user.window.toolbar
    assert toolbar.buttons["export"].toolButtonStyle() == Qt.ToolButtonStyle.ToolButtonTextBesideIcon
    user.window.resize(910, 480)  # 1366 × 768 at 150 %, less the title bar
    user.idle()
    assert user.window.size().toTuple() == (910, 480)
    assert all(toolbar.buttons[name].isVisible() for name in (*TOOLS, "export"))
    assert toolbar.annotator.isVisible()
    user.keys("Q")
    assert toolbar.buttons["polygon"].defaultAction() is user.window.commands["lasso"]


def test_the_tour_visits_both_videos_and_ends_at_an_empty_one(newcomer, demo):
    newcomer.window.help_actions.tour.is_wanted = True
    newcomer.open(demo, "synthetic-a")
    videos = set()
    while "Next" in newcomer.steps():
        newcomer.take_step("Next")
        videos.add(newcomer.state.video.name)
        if newcomer.state.video.name == "shore":
            newcomer.until(lambda: newcomer.window.findings.findings, 60)
    newcomer.take_step("Start labelling")
    newcomer.dialog().name.setEditText("Noor")
    newcomer.accept()
    assert newcomer.state.user == Preferences.load().annotator == "Noor"
    assert videos == {"gallop", "shore"}
    assert next(iter(newcomer.steps())).startswith("Click an object")
    assert Preferences.load().has_seen_tour
    assert newcomer.problems == ""


def test_the_second_demo_video_is_wholly_labelled_by_two(demo):
    for annotator, regions in (("synthetic-a", 7), ("synthetic-b", 5)):
        with tubelab.edit(demo, annotator=annotator, video="shore") as work:
            assert len(work.regions) == regions
            assert [work.labels(frame).all() for frame in work.finished_frames] == [True] * 7


def test_help_opens_the_guide_and_follows_its_links(user):
    user.keys("F1")
    user.until(user.dialog().isActiveWindow, 5)
    pages = user.dialog().pages
    assert pages.toPlainText().startswith("User guide")
    pages.anchorClicked.emit(QUrl("labelling.md#export"))
    assert pages.textCursor().block().text() == "Export"
    QTest.keyClicks(user.dialog().search, "propagat")
    QTest.keyClick(user.dialog().search, Qt.Key.Key_Return)
    assert pages.textCursor().selectedText().lower() == "propagat"


def test_qts_bindings_have_started_before_another_thread_imports_anything(clip):
    code = (
        "import sys, pathlib; from tubelab.annotator import app\n"
        "app.ThreadPoolExecutor = lambda _: sys.exit(print('shiboken6' in sys.modules))\n"
        "app.start(app.OpenRequest(pathlib.Path(sys.argv[1])))"
    )
    assert subprocess.run([sys.executable, "-c", code, clip], capture_output=True, text=True).stdout == "True\n"


def test_panels_from_a_larger_screen_are_sized_anew(user, open_window):
    def width(window):
        return window.tabs.width()

    user.window.resizeDocks(user.window._side_docks[:1], [700], Qt.Orientation.Horizontal)
    user.idle()
    wide = width(user.window)
    user.close()
    preferences = Preferences.load()
    preferences.layout_screen = 2 * preferences.layout_screen[0], 2 * preferences.layout_screen[1]
    preferences.save()
    later = open_window()
    later.qtbot.wait(10)
    assert width(later.window) < 500 < wide


def test_the_guides_pictures_are_scaled_to_its_page(user):
    user.keys("F1")
    user.until(user.dialog().isActiveWindow, 5)
    pages = user.dialog().pages
    pages.anchorClicked.emit(QUrl("dividing.md"))
    picture = pages.document().resource(QTextDocument.ResourceType.ImageResource, QUrl("pictures/divided-frame.png"))
    assert pages.viewport().width() - 60 < picture.deviceIndependentSize().width() < pages.viewport().width()
