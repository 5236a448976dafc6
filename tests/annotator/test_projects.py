import json

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QInputDialog

import tubelab.core as tubelab
from tests.annotator.user import LEFT, NONE
from tests.samples import moving_boxes, pictures_of, write_masks, write_video, write_vsb
from tests.systems import is_open
from tubelab.core.project.storage import store

FIGURES = ("precision", "recall", "f")


def drop(user, path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    user.window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, data, LEFT, NONE))
    user.idle()


def shown(scores, scope, measure):
    return [scores[scope, measure, figure] for figure in FIGURES]


def texts(counts):
    return [f"{getattr(counts, figure):.3f}" for figure in FIGURES]


def test_scores_follow_strokes_and_undo(open_window, clip, tmp_path):
    result = moving_boxes(8)
    user = open_window(clip, results=[write_masks(tmp_path / "result", result)])
    assert set(user.scores().values()) == {"–"}
    assert "no finished frame" in user.window.scores.note.text()
    user.window.toolbox.set_brush_size(21)
    user.drag((12, 15))
    first = user.scores()
    assert shown(first, "frame", "vpr") == texts(tubelab.vpr(result[0], user.labels()))
    user.keys("Right")
    user.drag((14, 15), (30, 45))
    both = np.stack([user.labels(0), user.labels(1)])
    assert shown(user.scores(), "video", "bpr") == texts(tubelab.bpr(result[:2], both))
    assert shown(user.scores(), "video", "vpr") == texts(tubelab.vpr(result[:2], both))
    assert "2 finished frames" in user.window.scores.note.text()
    user.keys("Ctrl+Z", "Left")
    assert user.scores() == first
    user.keys("F")
    user.drag((70, 50))
    assert user.scores()["frame", "vpr", "precision"] == "–"
    assert "one true region" in user.window.scores.cells["frame", "vpr", "precision"].toolTip()
    assert "undefined" in user.window.scores.note.text()


def test_the_demo_fills_every_panel_and_levels_change_the_scores(open_window, demo):
    user = open_window(demo, "synthetic-a")
    user.window.scores.colleagues.click()
    before, panel = user.scores(), user.window.scores
    user.until(lambda: panel.plot and [len(curve) for curve in panel.plot.points] == [6, 6])
    assert "synthetic" in user.window.windowTitle()
    assert {layer.kind for layer in user.state.layers} == {
        "own",
        "annotator",
        "result",
    }
    user.layer_row("synthetic result").level.setValue(0)
    assert user.scores()["video", "vpr", "recall"] < before["video", "vpr", "recall"]
    user.choose(panel.subset, "Motion")
    result = demo / "results/synthetic result"
    assert list(tubelab.evaluate(demo, result, ["vpr"])["videos"]) == ["gallop", "shore"]
    expected = tubelab.evaluate(demo, result, ["vpr"], subset="motion", videos=["gallop"])["vpr"]["curve"][0]
    assert shown(user.scores(), "video", "vpr") == [f"{expected[figure]:.3f}" for figure in FIGURES]
    user.choose(panel.subset, "All")
    user.choose(panel.subject, "synthetic-b")
    expected = tubelab.agreement(demo)["videos"]["gallop/synthetic-b"]["bpr"]
    assert shown(user.scores(), "video", "bpr") == [f"{expected[figure]:.3f}" for figure in FIGURES]


def test_an_unfinished_frame_counts_only_while_it_is_being_painted(open_window, demo):
    user = open_window(demo, "synthetic-a")
    before = shown(user.scores(), "video", "vpr")
    user.keys("Right")
    user.drag((100, 100), (300, 100))
    assert shown(user.scores(), "video", "vpr") != before
    assert "Provisional" in user.window.scores.note.text()
    user.keys("Right")
    assert shown(user.scores(), "video", "vpr") == before
    assert "1 unfinished left out" in user.window.scores.note.text()


def test_the_window_shows_the_benchmarks_figures(open_window, vsb100, shared, tmp_path):
    user = open_window(vsb100, None, project=tmp_path / "p.tubelab")
    expected = json.loads((shared / "golden/vsb100_ochsbrox.json").read_text())["videos"]["airplane"]
    assert shown(user.scores(), "video", "vpr") == [f"{expected['shipped_vpr'][key]:.3f}" for key in "PRF"]
    boundary = tubelab.evaluate(vsb100, vsb100, ["bpr"], videos=["airplane"])["videos"]["airplane"]["bpr"]
    assert shown(user.scores(), "video", "bpr") == [f"{boundary[figure]:.3f}" for figure in FIGURES]
    assert len(user.state.frames) == 121
    assert "4 annotators" in user.window.scores.note.text()


def test_colleagues_work_is_hidden_until_asked_for(user, open_window, clip):
    plain = user.colour((25, 10))
    user.drag((10, 10), (40, 10))
    user.context.opening.switch_annotator("bo")
    user.idle()
    assert not user.labels().any()
    assert user.colour((25, 10)) == plain
    row = user.layer_row("ann")
    user.click(row.eye)
    user.click(row.styles.buttons["fill"])
    filled = user.colour((25, 10))
    row.opacity.setValue(90)
    assert len({plain, filled, user.colour((25, 10))}) == 3
    user.click(row.styles.buttons["outline"])
    assert user.colour((25, 10)) == plain
    second = open_window(clip, "bo")
    second.drag((10, 40))
    assert "bo is open in another window" in second.problems
    assert not second.labels().any()
    assert second.window.status.saved.text() == "Read-only"


def test_a_datasets_annotator_can_be_edited_without_touching_the_dataset(open_window, tmp_path):
    labels = moving_boxes(2) + 1
    root = write_vsb(tmp_path / "set", "v", [labels, labels + 3], [63, 83])
    files = {path: path.read_bytes() for path in root.rglob("*.mat")}
    user = open_window(root, "annotator2")
    user.drag((70, 55))
    user.close()
    assert {path: path.read_bytes() for path in root.rglob("*") if path.is_file()} == files
    found = tubelab.read_labels(tmp_path / "set.tubelab", annotator="annotator2")
    assert found["image063"][55, 70] == 6
    assert np.array_equal(found["image083"], labels[1] + 3)
    assert np.array_equal(tubelab.read_labels(tmp_path / "set.tubelab", annotator="annotator1")["image063"], labels[0])


def test_drop_and_recent_list(open_window, tmp_path):
    user, labels = open_window(), moving_boxes()
    drop(user, write_video(tmp_path / "clip.mp4", pictures_of(labels)))
    plain = user.colour((30, 50))
    (tmp_path / "boxes.txt").write_text("1,3,31,41,20,15,0.9,-1,-1,-1\n")
    for path in (write_masks(tmp_path / "masks", labels), tmp_path / "boxes.txt"):
        drop(user, path)
    assert user.problems == ""
    assert [(layer.kind, layer.name) for layer in user.state.layers[1:]] == [("result", "masks"), ("result", "boxes")]
    user.click(user.layer_row("boxes").styles.buttons["fill"])
    assert user.colour((40, 53)) != plain
    user.close()
    user = open_window()
    recent = user.window.commands.menu("&File/Open recent")
    recent.aboutToShow.emit()
    recent.actions()[0].trigger()
    user.idle()
    assert user.state.video.name == "clip"


def test_bad_files_are_named_and_the_rest_opens(open_window, tmp_path):
    (tmp_path / "videos").mkdir()
    for name in "ab":
        path = write_video(tmp_path / f"videos/{name}.mp4", pictures_of(moving_boxes()))
    path.write_bytes(path.read_bytes()[:900])
    user = open_window(tmp_path / "videos")
    user.drag((10, 10))
    drop(user, write_masks(tmp_path / "small", moving_boxes()[:, :30]))
    assert "80×30" in user.problems
    assert len(user.state.layers) == 1
    user.keys("PgDown")
    user.idle()
    assert "b.mp4" in user.problems
    assert "truncated" in user.problems
    user.open(tmp_path / "nothing.mp4")
    assert "nothing.mp4: no such file" in user.problems
    user.context.opening.open_video("a")
    user.idle()
    user.drag((50, 40))
    assert user.labels()[10, 10] == user.labels()[40, 50] == 1


def test_pictures_are_read_when_needed_and_not_kept_for_ever(open_window, clip, monkeypatch):
    from tubelab.viewer.model import frame_loader as frame_loader

    monkeypatch.setattr(frame_loader, "_PICTURE_BYTES", 1)
    user = open_window(clip)
    assert not user.context.frame_loader.ready(7)
    for _ in range(7):
        user.keys("Right")
        user.idle()
    assert not user.context.frame_loader.ready(0)


def test_playing_a_video_backward_shows_every_frame(open_window, tmp_path):
    pictures = [np.full((64, 64, 3), 20 + 3 * frame, np.uint8) for frame in range(70)]
    user = open_window(write_video(tmp_path / "ramp.mp4", pictures, options={"g": "250", "crf": "0"}))
    user.keys("End")
    user.idle()
    shown, frame_loader = {}, user.context.frame_loader

    def look():
        if frame_loader.ready(user.state.frame):
            shown[user.state.frame] = frame_loader.picture().pixelColor(9, 9).green()

    user.state.frame_changed.connect(look)
    frame_loader.arrived.connect(look)
    user.keys("Shift+Space")
    user.until(lambda: 0 in shown)
    assert all(abs(shown[frame] - (20 + 3 * frame)) <= 1 for frame in range(69))


@pytest.mark.parametrize("name", ["clip.mp4", "clip.tif"])
@pytest.mark.parametrize("leave", ["close", "open another"])
def test_a_video_is_let_go_when_the_user_leaves_it(open_window, tmp_path, clip, name, leave):
    """Windows cannot move or delete a file that is open."""
    pictures, video = pictures_of(moving_boxes(12)), tmp_path / "film" / name
    video.parent.mkdir()
    (write_video if name.endswith("mp4") else tifffile.imwrite)(video, np.array(pictures))
    user = open_window(video)
    user.keys("Right", "G")
    user.drag((10, 10), (12, 20))
    user.keys("Return")
    user.until(lambda: user.labels().any())
    assert is_open(video)
    user.close() if leave == "close" else user.open(clip, "ann")
    user.until(lambda: not is_open(video), 10)


def test_a_video_that_is_trimmed_while_open_takes_its_labels_along(open_window, tmp_path):
    pictures = pictures_of(moving_boxes(12))
    user = open_window(video := write_video(tmp_path / "clip.mp4", pictures))
    user.state.playhead.go_to(7)
    user.drag((10, 10))
    user.close()
    user = open_window(video)
    write_video(video, pictures[5:])
    user.until(lambda: "00005 is now 00000" in user.problems, 30)
    user.idle()
    assert user.state.annotation.labelled_frames() == [2]
    user.keys("Ctrl+Z")
    assert not user.state.annotation.labelled_frames()


def test_a_replaced_video_allows_no_edit_until_it_is_found_or_accepted(open_window, tmp_path, monkeypatch):
    pictures = pictures_of(moving_boxes(12))
    user = open_window(video := write_video(tmp_path / "clip.mp4", pictures))
    user.state.playhead.go_to(7)
    user.drag((10, 10))
    user.close()
    original = video.rename(tmp_path / "original.mp4")
    write_video(video, pictures[::-1])
    user = open_window(video)
    user.drag((50, 40))
    assert "Accept the changed pictures" in user.problems
    assert (user.state.video.pictures, user.state.annotation.labelled_frames()) == (None, [7])
    user.window.rescue_actions.relink(original)
    user.idle()
    assert user.state.video.pictures.path == original
    user.window.rescue_actions.relink(video)
    user.idle()
    assert "for certain" in user.problems
    monkeypatch.setattr(QInputDialog, "getInt", lambda *question: (-3, True))
    user.run("accept-pictures")
    assert (user.state.video.pictures.path, user.state.annotation.labelled_frames()) == (video, [4])


def test_the_window_says_when_the_colleagues_copy_cannot_be_written(user, tmp_path, monkeypatch):
    def refuse(path, data):
        raise PermissionError(13, "Access is denied")

    with monkeypatch.context() as patch:
        patch.setattr(store, "write_whole", refuse)
        user.drag((10, 10))
        user.until(lambda: "Access is denied" in user.problems, 30)
        assert tubelab.read_labels(tmp_path / "clip.tubelab")["00000"][10, 10] == 1
    user.until(lambda: "up to date again" in user.window.status.hint.text(), 30)
