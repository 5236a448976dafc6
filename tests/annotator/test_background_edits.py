"""Edits that are computed in the background, and a user who does not wait for them."""

import numpy as np
import pytest

import tubelab
from tests.samples import write_frames
from tubelab.core.labels.runs import LabelMap
from tubelab.core.project import long_edits
from tubelab.core.project.editor import Editor

THIRDS = np.tile(np.repeat([1, 2, 3], 30), (60, 1)).astype(np.uint8)


@pytest.fixture
def user(open_window, tmp_path, monkeypatch):
    monkeypatch.setattr(long_edits, "_QUICK_PIXELS", 0)
    clip, root = write_frames(tmp_path / "clip", np.stack([THIRDS] * 4)), tmp_path / "p.tubelab"
    for annotator in ("ann", "bob"):
        with tubelab.edit(clip, annotator=annotator, project=root) as work:
            work.require_every_pixel()
            for frame in range(4):
                work.set_labels(frame, THIRDS * (np.arange(60) > 0)[:, None] if frame == 0 else THIRDS)
    user = open_window(root)
    user.keys("2")
    return user


def remove(user):
    user.run("ends-here", wait=False)


def close_gaps(user):
    user.run("fill-gaps", wait=False)


def clean_up(user):
    user.run("clean-up")
    controls = user.window.toolbox.tool.controls
    user.choose(controls.operations, "Grow")
    user.choose(controls.scopes, controls.scopes.itemText(controls.scopes.count() - 1))
    user.run("confirm", wait=False)


def test_a_removal_from_many_frames_does_not_hold_up_the_window(user):
    remove(user)
    assert np.array_equal(user.labels(3), THIRDS)
    user.idle()
    assert [np.unique(user.labels(frame)).tolist() for frame in (1, 2, 3)] == [[1, 3]] * 3
    assert "ends here" in user.window.status.hint.text()
    user.run("undo")
    assert all(np.array_equal(user.labels(frame), THIRDS) for frame in (1, 2, 3))


@pytest.mark.parametrize("begin", [remove, close_gaps, clean_up])
def test_undo_stops_the_edit_under_way_and_spares_the_one_before(user, begin):
    before = dict(user.state.annotation.items())
    begin(user)
    user.run("undo")
    assert dict(user.state.annotation.items()) == before


@pytest.mark.parametrize("begin", [remove, close_gaps, clean_up])
def test_an_edit_under_way_waits_for_the_end_of_a_review(user, begin):
    own, before = user.state.annotation, dict(user.state.annotation.items())
    begin(user)
    user.context.reviewing.review("bob")
    user.idle()
    assert np.array_equal(user.labels(3), THIRDS)
    assert dict(own.items()) == before
    user.run("stop-reviewing")
    assert dict(own.items()) != before


def test_a_slow_merge_takes_in_what_was_painted_meanwhile(user, monkeypatch):
    monkeypatch.setattr(long_edits, "_QUICK_MASKS", 0)
    user.run("merge")
    user.dialog().partner.show_value(1)
    user.dialog().accept()
    user.context.editing.run(Editor.replace_masks, 3, LabelMap.from_array(THIRDS[:, ::-1]).masks())
    assert 2 in user.state.annotation.regions
    user.idle()
    merged = np.where(THIRDS == 2, 1, THIRDS)
    assert np.array_equal(user.labels(2), merged)
    assert np.array_equal(user.labels(3), merged[:, ::-1])
    assert 2 not in user.state.annotation.regions
