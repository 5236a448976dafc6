"""A dataset that takes long to read is shown from its files at once, and can be edited when it has been read."""

import gc
import random
import threading
import weakref

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

import tubelab
from tests.annotator.test_random_user import TEAM_WORK, act
from tests.samples import moving_boxes, read_masks, write_frames, write_masks
from tubelab.annotator.controllers import reading
from tubelab.core.models.catalogue import Model
from tubelab.core.project import opening
from tubelab.core.project.opening import OpenRequest

LABELS = {"a": moving_boxes(6), "b": moving_boxes(4, ids=(3, 7))}


@pytest.fixture
def dataset(tmp_path):
    for name, labels in LABELS.items():
        write_frames(tmp_path / "set/JPEGImages" / name, labels)
        write_masks(tmp_path / "set/Annotations" / name, labels)
    return tmp_path / "set"


@pytest.fixture
def may_read(monkeypatch):
    """The reading waits until this is set."""
    event, run = threading.Event(), reading.run_in_process

    def run_later(work, progress):
        while not event.wait(0.01):
            progress(0, 0)
        return run(work, progress)

    monkeypatch.setattr(opening, "_QUICK_PIXELS", 0)
    monkeypatch.setattr(reading, "run_in_process", run_later)
    return event


@pytest.fixture
def user(may_read, open_window, dataset):
    user = open_window()
    user.context.opening.open(OpenRequest(dataset, "truth"))
    wait_for_video(user, "a")
    user.window.toolbox.set_brush_size(5)
    return user


def wait_for_video(user, name):
    user.until(lambda: user.state.video and user.state.video.name == name and not user.session.loading)


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_labels_show_at_once_and_the_first_edit_keeps_them_all(user, may_read, dataset):
    own, loader = user.state.layer(("own", "truth")), user.context.frame_loader
    user.run("last-frame", wait=False)
    user.until(lambda: loader.labels(own))
    assert np.array_equal(loader.labels(own).to_array(), LABELS["a"][5])
    assert user.state.display.mode == "annotate"
    user.drag((70, 55))
    assert "still being read" in user.window.status.hint.text()
    may_read.set()
    user.idle()
    assert user.state.frame == 5
    assert user.session.document.next_undo is None
    user.drag((70, 55))
    user.close()
    saved = np.stack(list(tubelab.read_labels(dataset.with_suffix(".tubelab"), "a").values()))
    assert saved[5, 55, 70] == 2
    assert np.array_equal(saved[:, :, :60], LABELS["a"][:, :, :60])


def test_nothing_is_written_meanwhile_so_quitting_or_a_kill_loses_nothing(user, dataset, monkeypatch):
    monkeypatch.setattr(Model, "is_prepared", lambda _: False)
    before, rng = files(dataset), random.Random(0)
    for _ in range(300):
        act(user, rng, [*TEAM_WORK, "box", "inspect", "annotate", "superpixels", "lasso", "own-labels", "onion"])
    assert user.state.unread
    assert not dataset.with_suffix(".tubelab").exists()
    for job in user.context.jobs.running:
        job.cancelled = job.cancellable
    user.window.quit()  # It asks nothing, and does not wait for the reading.
    assert not user.window.isVisible()
    assert not dataset.with_suffix(".tubelab").exists()
    assert files(dataset) == before


def test_an_export_meanwhile_is_whole(user, tmp_path):
    user.run("export", wait=False)
    user.dialog().folder.setText(str(tmp_path / "out"))
    user.dialog().accept()
    user.until(lambda: "Exported" in user.window.status.hint.text())
    assert user.state.unread
    assert np.array_equal(list(read_masks(tmp_path / "out/a").values()), LABELS["a"])


def test_labels_that_arrive_late_never_go_to_another_video_or_annotator(user, may_read):
    user.run("next-video", wait=False)
    wait_for_video(user, "b")
    may_read.set()
    user.idle()
    assert list(user.state.annotation.regions) == [3, 7]
    may_read.clear()
    user.run("previous-video", wait=False)
    wait_for_video(user, "a")
    user.context.opening.switch_annotator("ann")
    may_read.set()
    user.idle()
    assert (user.state.user, user.state.unread, dict(user.state.annotation.items())) == ("ann", None, {})


def test_the_reading_goes_on_if_something_else_fails_to_open(user, may_read, tmp_path):
    user.context.opening.open(OpenRequest(tmp_path / "missing"))
    may_read.set()
    user.until(lambda: user.session.editor)
    assert np.array_equal(user.labels(), LABELS["a"][0])


def test_a_damaged_mask_is_named_and_nothing_can_be_edited(user, may_read, dataset):
    (dataset / "Annotations/a/00004.png").write_bytes(b"not a picture")
    may_read.set()
    user.idle()
    assert "00004.png" in user.problems
    user.drag((70, 55))
    QApplication.processEvents()
    assert "00004.png" in user.window.status.hint.text()
    assert not dataset.with_suffix(".tubelab").exists()


def test_saved_work_goes_before_the_dataset_and_reopens_where_the_user_stopped(user, may_read, open_window, dataset):
    may_read.set()
    user.run("next-video", "last-frame")
    user.drag((70, 55))
    user.close()
    may_read.clear()
    user = open_window(dataset, "truth")
    assert (user.state.video.name, user.state.frame, user.labels()[55, 70]) == ("b", 3, 7)
    assert open_window(dataset, "ann", video="a").state.video.name == "a"


def test_a_video_that_was_left_is_freed_without_a_garbage_collection(user, may_read):
    may_read.set()
    user.idle()
    user.run("new-region")
    left = weakref.ref(user.state.annotation)
    gc.disable()
    try:
        user.run("next-video")
        user.until(lambda: left() is None, 10)
    finally:
        gc.enable()
