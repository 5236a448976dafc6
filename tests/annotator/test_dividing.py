"""Dividing a frame in the window."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.annotator.user import LEFT, RIGHT
from tests.samples import write_frames
from tubelab.annotator.actions.key_frames import KeyFrameActions
from tubelab.annotator.tools.toolbox import TOOLS
from tubelab.core.models.catalogue import Model
from tubelab.core.project.editor import Editor

THIRDS = np.tile(np.repeat([1, 2, 3], 30), (60, 1)).astype(np.uint8)
LEFT_PART, MIDDLE, RIGHT_PART = (15, 30), (45, 30), (75, 30)


@pytest.fixture
def user(open_window, tmp_path, monkeypatch):
    monkeypatch.setattr(Model, "is_prepared", lambda _: False)
    return open_window(write_frames(tmp_path / "clip", np.stack([THIRDS] * 22), suffix=".png"))


def propose(user, count):
    user.keys("Shift+D")
    tool = user.window.toolbox.tool
    user.until(lambda: tool.proposal or user.problems)
    tool.slider.setValue(0)
    user.keys(*["]"] * (count - 2))
    assert tool.proposal.values.max() == count
    return tool


def at(user, *pixels):
    return [user.labels()[y, x] for x, y in pixels]


def is_striped(user):
    return np.abs(np.subtract(user.colour((80, 30)), user.colour((80, 31)))).max() > 60


def test_a_proposal_is_kept_merged_split_and_named(user):
    tool = propose(user, 3)
    assert not user.state.annotation.regions
    user.drag(LEFT_PART, MIDDLE)
    first, second, third = at(user, LEFT_PART, MIDDLE, RIGHT_PART)
    assert first == second != third
    assert len(user.state.annotation.regions) == 2
    assert user.labels().all()
    tool.hover(None)  # where the drag ended, a part lights up after a moment
    user.until(lambda: tool._offered is None)
    unlit = user.colour(MIDDLE)
    QTest.mouseMove(user.canvas, user.point((45, 32)))
    user.until(lambda: user.colour(MIDDLE) != unlit, 10)
    user.drag(MIDDLE, button=RIGHT)
    assert len(set(at(user, LEFT_PART, MIDDLE, RIGHT_PART))) == 3
    user.drag((62, 20), (88, 20), button=RIGHT)
    assert at(user, (75, 5)) == [user.state.selection.region] != at(user, RIGHT_PART)
    QTest.mouseClick(user.canvas, LEFT, Qt.KeyboardModifier.ShiftModifier, user.point(LEFT_PART))
    assert at(user, (75, 5)) == at(user, LEFT_PART)
    QTest.mouseDClick(user.canvas, LEFT, pos=user.point(RIGHT_PART))
    QTest.mouseRelease(user.canvas, LEFT, pos=user.point(RIGHT_PART))
    QTest.keyClicks(user.window.focusWidget(), "road")
    QTest.keyClick(user.window.focusWidget(), Qt.Key.Key_Return)
    user.until(lambda: user.state.annotation.regions[third].name == "road", 5)
    user.drag(MIDDLE, RIGHT_PART)
    assert at(user, MIDDLE) == [third]  # the name outlives the merge
    user.run(*["undo"] * 7)
    assert not user.state.annotation.regions
    assert tool.proposal


@pytest.mark.parametrize("tool", sorted(TOOLS.keys() - {"segment", "comment"}))
@pytest.mark.parametrize("gone", [LEFT_PART, MIDDLE])
def test_a_region_that_a_background_edit_removes_during_a_drag_breaks_no_tool(user, tool, gone):
    propose(user, 3)
    user.keys("Return")
    selected, region, kept = map(int, at(user, LEFT_PART, gone, RIGHT_PART))
    user.state.selection.select_region(selected)
    user.window.toolbox.choose(tool)
    user.drag(LEFT_PART, (30, 10), MIDDLE, release=False)
    assert user.context.editing.run_beside_drawing(Editor.delete, region)
    user.canvas.grab()
    QTest.mouseRelease(user.canvas, LEFT, pos=user.point(MIDDLE))
    user.run("confirm")
    annotation = user.state.annotation
    assert kept in annotation.regions
    assert set(user.labels()[user.labels() > 0]) <= annotation.regions.keys()


def test_only_enter_or_a_correction_keeps_the_proposal(user):
    propose(user, 3)
    user.keys("B", "Right")
    assert not user.state.annotation.regions
    user.keys("Shift+D", "Return")  # before the answer has come
    user.until(lambda: user.state.annotation.regions)
    assert user.state.annotation.frame_states().finished == [1]


def test_a_proposal_follows_an_undo_that_came_while_it_was_made(user):
    user.drag((5, 5), (5, 55))
    user.keys("Shift+D", "Ctrl+Z")
    user.until(lambda: not user.context.assistant.busy)
    assert user.window.toolbox.tool.proposal.values.all()


def test_the_setting_shows_gaps_and_one_command_closes_them(user):
    user.drag((5, 5), (5, 55))
    user.run("settings")
    user.dialog().every_pixel.setChecked(True)
    user.dialog().accept()
    user.until(lambda: user.state.annotation.every_pixel and not user.session.loading)
    assert user.state.annotation.frame_states().partial == [0]
    assert is_striped(user)
    assert [mark.filled for mark in KeyFrameActions(user.context).marks()] == [False, False]
    user.run("fill-gaps")
    assert user.state.annotation.frame_states().finished == [0]
    assert not is_striped(user)
    assert [mark[::4] for mark in KeyFrameActions(user.context).marks()] == [(0, True), (20, False)]
    user.keys("Alt+Right")
    assert user.state.frame == 20


def test_after_one_divided_frame_the_advice_is_to_propagate(user):
    user.session.editor.annotation.every_pixel = True
    assert next(iter(user.steps())).startswith("Divide frame")
    propose(user, 3)
    user.keys("Return", "B", "Right")
    assert next(iter(user.steps())) == "Propagate"


def test_a_dropped_proposal_is_offered_again(user):
    tool = propose(user, 3)
    user.keys("Esc")
    assert not tool.proposal
    user.take_step("Propose regions")
    user.until(lambda: tool.proposal)
