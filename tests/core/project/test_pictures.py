"""Labels belong to pictures: what happens when those are trimmed, encoded again, renamed or replaced."""

import json
import os
import shutil

import av
import numpy as np
import pytest
from PIL import Image

import tubelab.core as tubelab
from tests.core.project.test_recovery import FORMAT_1
from tests.core.project.test_storage import start
from tests.core.video.test_orientation import write_oriented
from tests.samples import moving_boxes, pictures_of, read_masks, write_frames, write_masks, write_video
from tests.systems import symbolic_link
from tubelab.core.labels.annotation import Comment, Key
from tubelab.core.labels.boxes import Box
from tubelab.core.labels.editing import edits, presence
from tubelab.core.labels.tubes import Tube
from tubelab.core.project.pictures import fingerprinter
from tubelab.core.project.project import Project
from tubelab.core.project.sources import open_project
from tubelab.core.video.file import file_fingerprint
from tubelab.core.video.source import PictureSource

pytestmark = pytest.mark.filterwarnings("ignore:clip.*(has changed|no picture now)")  # `read_labels` remarks on it

LABELS = moving_boxes(20)
PICTURES = pictures_of(LABELS)


@pytest.fixture
def label(tmp_path, cli):
    def make(pictures, labels=LABELS[:12], names=None):
        cli("import", pictures, tmp_path / "p.tubelab")
        cli("import", write_masks(tmp_path / "masks", labels, names), tmp_path / "p.tubelab", "--annotator", "ann")
        return tmp_path / "p.tubelab"

    return make


def originals(project, **options):
    """Which of `LABELS` each frame has, by name."""
    found = tubelab.read_labels(project, **options)
    return {name: next(n for n, each in enumerate(LABELS) if (each == mask).all()) for name, mask in found.items()}


def numbered(frames):
    return {f"{number:05d}": original for number, original in enumerate(frames)}


@pytest.mark.parametrize(
    ("kept", "options", "expected"),
    [
        (range(8, 20), {}, numbered(range(8, 12))),
        (range(20), {"crf": "28"}, numbered(range(12))),
        (range(0, 20, 2), {}, numbered(range(0, 12, 2))),
        ([*range(4), *range(9, 20)], {}, numbered([0, 1, 2, 3, 9, 10, 11])),
    ],
    ids=["trimmed", "encoded again", "every other frame", "cut in the middle"],
)
def test_labels_follow_a_changed_video_and_come_back_with_the_original(label, tmp_path, cli, kept, options, expected):
    project = label(video := write_video(tmp_path / "clip.mp4", PICTURES))
    original = video.read_bytes()
    write_video(video, PICTURES[list(kept)], options=options)
    assert "clip.mp4 has changed" in cli("export", project, tmp_path / "out", "--frames").err
    assert originals(tmp_path / "out") == expected
    start(project)[0].close()
    assert originals(project) == expected
    video.write_bytes(original)
    assert originals(project) == numbered(range(12))


def test_a_still_scene_is_followed_only_if_its_pictures_are_the_very_same(label, tmp_path, cli):
    still = np.repeat(PICTURES[:1], 20, 0) + np.random.default_rng(0).integers(0, 2, PICTURES.shape, np.uint8)
    project = label(video := write_video(tmp_path / "clip.mp4", still))
    with av.open(str(video)) as source, av.open(str(tmp_path / "clip.mkv"), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in (each for each in source.demux() if each.size):
            packet.stream = stream
            target.mux(packet)
    cli("relink", project, tmp_path / "clip.mkv")
    assert originals(project) == numbered(range(12))
    write_video(tmp_path / "clip.mkv", still[3:])
    assert "for certain" in cli.refusal("export", project, tmp_path / "out")
    assert "--frame-offset" in cli.refusal("relink", project)
    cli("relink", project, "--frame-offset", -3)
    assert originals(project) == numbered(range(3, 12))
    cli("relink", project, "--frame-offset", 1)
    assert originals(project) == numbered(range(2, 12))
    cli("relink", project, "--frame-offset", -5)
    cli("relink", project, "--frame-offset", 7)
    assert originals(project) == numbered(range(12))


@pytest.mark.parametrize("other", [PICTURES[::-1], PICTURES[:, ::-1], pictures_of(np.roll(LABELS, 4, 1))])
def test_every_command_stops_at_a_replaced_video_but_not_at_an_absent_one(label, tmp_path, cli, other):
    project, masks = label(video := write_video(tmp_path / "clip.mp4", PICTURES)), tmp_path / "masks"
    write_video(video, np.ascontiguousarray(other))
    for words in (
        ["export", project, tmp_path / "out"],
        ["evaluate", project, masks, "--jobs", 1],
        ["failures", project, masks, "--jobs", 1],
        ["agreement", project, "--jobs", 1],
        ["import", masks, project, "--annotator", "bob"],
    ):
        assert "tubelab relink" in cli.refusal(*words)
    video.unlink()
    cli("export", project, tmp_path / "out")
    assert originals(tmp_path / "out") == numbered(range(12))
    assert cli.scores(project, masks, "--metrics", "vpr")["vpr"]["ods"] == 1


def test_renamed_frames_are_followed_without_decoding_them(label, tmp_path, monkeypatch):
    names = [f"frame_{n + 1:03d}" for n in range(20)]
    project = label(clip := write_frames(tmp_path / "clip", LABELS, names), LABELS[2:6], names[2:6])
    for number, name in enumerate(names):
        (clip / f"{name}.jpg").rename(clip / f"{number:05d}.jpg")
    monkeypatch.delattr(PictureSource, "sketch")
    assert originals(project) == {f"{n:05d}": n for n in range(2, 6)}
    assert "frame_001 is now 00000" in open_project(project)[0].open("clip").problems[0]


def test_frames_extracted_again_at_another_quality_start_and_step(label, tmp_path, cli):
    project = label(clip := write_frames(tmp_path / "clip", LABELS[4::2]), LABELS[4:12:2])
    shutil.rmtree(clip)
    clip.mkdir()
    for number, picture in enumerate(PICTURES):
        Image.fromarray(picture).save(clip / f"{number:05d}.jpg", quality=70)
    assert originals(project) == {f"{n:05d}": n for n in range(4, 12, 2)}
    write_frames(clip, np.concatenate([LABELS[1::2]] * 2))
    assert "for certain" in cli.refusal("export", project, tmp_path / "out")


def test_single_frames_that_are_deleted_added_or_replaced(label, tmp_path, cli):
    project = label(clip := write_frames(tmp_path / "clip", LABELS[:16]))
    (clip / "00003.jpg").unlink()
    write_frames(clip, LABELS[16:18, ::-1], ["00014", "00016"])
    assert "no picture now for 1 labelled frame" in cli("export", project, tmp_path / "out").err
    assert originals(tmp_path / "out") == numbered(range(12))
    write_frames(clip, LABELS[19:], ["00005"])
    assert "00005" in cli.refusal("export", project, tmp_path / "again")


def test_history_tubes_comments_attributes_and_results_move_together(label, tmp_path, cli):
    project = label(video := write_video(tmp_path / "clip.mp4", PICTURES))
    datasets = open_project(project)[0]
    datasets.add_result(write_masks(tmp_path / "result", LABELS), "clip")
    datasets.project.save()
    workspace, document = start(project)
    tube = Tube(1, {n: Box(n, 0, 5, 5) for n in (2, 9)})
    document.apply(edits.Edit("", {Key("tube", 0, 1): tube, Key("comment", 0, 1): Comment(9, 0, 0, "?", "")}))
    document.apply(edits.set_attribute(document.annotation, 1, "lit", True, range(6, 10)))
    document.apply(presence.mark_absent(document.annotation, 1, [10]))
    workspace.close()
    original = video.read_bytes()
    write_video(video, PICTURES[8:])
    workspace, document = start(project)
    annotation = document.annotation
    assert (list(annotation.tubes[1].boxes), annotation.comments[1].frame) == ([1], 1)
    assert [annotation.regions[1].value("lit", n) for n in range(3)] == [True, True, None]
    assert document.undo().frames == {2}
    document.apply(edits.Edit("", {Key("tube", 0, 1): Tube(1, {1: Box(7, 7, 7, 7)})}))
    workspace.close()
    shown = open_project(project)[0].open("clip").results["result"]
    assert np.array_equal(shown.labels(0).to_array(int), LABELS[8])
    for result in (project / "results/result", write_masks(tmp_path / "new", LABELS[8:])):
        assert cli.scores(project, result, "--metrics", "vpr")["vpr"]["ods"] == 1
    assert "Left out 8 labelled frames" in cli("export", project, tmp_path / "out").err
    video.write_bytes(original)
    workspace, document = start(project)
    workspace.close()
    assert document.annotation.tubes[1].boxes == {2: Box(2, 0, 5, 5), 9: Box(7, 7, 7, 7)}
    assert originals(project) == numbered(range(12))


def test_new_pictures_can_be_labelled_beside_moved_ones(label, tmp_path, cli):
    project = label(video := write_video(tmp_path / "clip.mp4", PICTURES[5:]), LABELS[5:8])
    copy = shutil.copytree(project, tmp_path / "copy.tubelab")
    write_video(video, PICTURES)
    cli("import", write_masks(tmp_path / "early", LABELS[:2]), copy, "--annotator", "bob", "--frame-offset", 0)
    cli("import", copy, project)
    assert originals(project, annotator="ann") == {f"{n:05d}": n for n in range(5, 8)}
    assert originals(project, annotator="bob") == numbered(range(2))


def test_the_first_edit_does_not_wait_for_fingerprints_and_a_change_is_noticed_without_them(tmp_path, monkeypatch, cli):
    def cut_short(known, source, progress):
        while True:
            progress(0, 1)

    video = write_video(tmp_path / "clip.mp4", PICTURES)
    with monkeypatch.context() as patch:
        patch.setattr(fingerprinter, "with_sketches", cut_short)
        patch.setattr(fingerprinter, "_PATIENCE_SECONDS", 0.3)
        workspace, document = start(video)
        document.apply(edits.mark_done(9, True))
        assert workspace.flush() == (0, "")
        workspace.close()
    original = video.read_bytes()
    write_video(video, PICTURES[8:])
    assert "for certain" in cli.refusal("export", tmp_path / "clip.tubelab", tmp_path / "out")
    video.write_bytes(original)
    start(video)[0].close()
    write_video(video, PICTURES[8:])
    assert list(tubelab.read_labels(tmp_path / "clip.tubelab")) == ["00001"]


@pytest.mark.parametrize("second", ["b/clip.mp4", "a/clip.avi"])
@pytest.mark.parametrize("first_is_missing", [False, True])
def test_two_videos_with_one_name_are_two(label, tmp_path, cli, second, first_is_missing):
    (tmp_path / "a").mkdir(), (tmp_path / "b").mkdir()
    project = label(first := write_video(tmp_path / "a/clip.mp4", PICTURES))
    if first_is_missing:
        first.unlink()
    cli("import", write_video(tmp_path / second, PICTURES[::-1], codec="mpeg4"), project)
    assert {name: video.pictures for name, video in Project(project).videos.items()} == {
        "clip": "../a/clip.mp4",
        "clip 2": f"../{second}",
    }


def test_a_moved_and_renamed_video_is_known_by_its_content(label, tmp_path, cli):
    project = label(video := write_video(tmp_path / "clip.mp4", PICTURES))
    cli("import", video.rename(tmp_path / "dog.mp4"), project)
    assert [(video.name, video.pictures) for video in Project(project).videos.values()] == [("clip", "../dog.mp4")]


@pytest.mark.parametrize("kind", ["video", "frames", "dataset"])
def test_a_symbolic_link_keeps_its_name_and_place(tmp_path, kind):
    store, link = tmp_path / "store", tmp_path / "data" / ("clip.mp4" if kind == "video" else "clip")
    write_frames(store / "set/JPEGImages/480p/clip", LABELS[:2]), write_frames(store / "9e", LABELS[:2])
    write_masks(store / "set/Annotations/480p/clip", LABELS[:2])
    write_video(store / "0f.mp4", PICTURES[:2]).rename(store / "0f")
    link.parent.mkdir()
    symbolic_link(link, store / {"video": "0f", "frames": "9e", "dataset": "set"}[kind])
    datasets, names = open_project(link)
    assert (datasets.project.root, names) == (tmp_path / "data/clip.tubelab", ["clip"])
    assert datasets.project.videos["clip"].pictures.startswith(f"../{link.name}")
    assert datasets.open("clip").problems == []


@pytest.mark.parametrize("opening", ["window", "command"])
def test_format_1_gets_its_fingerprints_at_first_opening(tmp_path, opening):
    old = shutil.copytree(FORMAT_1, tmp_path / "old")
    if opening == "window":
        start(old / "p.tubelab", "synthetic")[0].close()
    else:
        tubelab.read_labels(old / "p.tubelab")
    for number in (2, 1, 0):
        (old / f"clip/{number:05d}.jpg").rename(old / f"clip/{number + 1:05d}.jpg")
    found = tubelab.read_labels(old / "p.tubelab")
    assert list(found) == ["00001", "00002"]
    assert np.array_equal(list(found.values()), moving_boxes(2, ids=(1, 300)))


def test_a_read_only_project_of_format_1_opens_and_exports(tmp_path, cli):
    root = shutil.copytree(FORMAT_1, tmp_path / "old") / "p.tubelab"
    paths = [root, *root.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    try:
        if os.access(root, os.W_OK):
            pytest.skip("this user can write anywhere")
        cli("export", root, tmp_path / "out")
        workspace, document = start(root, "synthetic")
        workspace.close()
    finally:
        for path in paths:
            path.chmod(0o755)
    assert len(read_masks(tmp_path / "out")) == 2
    assert list(document.annotation.regions) == [1, 300]


def as_format_1(project, **fields):
    """Without fingerprints, and with the record that Tubelab 0.1.0 would have written."""
    shutil.rmtree(project / "fingerprints")
    record = project / "videos/clip.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | fields))


def test_labels_begun_on_the_wrong_view_of_a_mirrored_video_are_mirrored_with_it(label, tmp_path):
    video = write_oriented(tmp_path / "clip.mp4", PICTURES, (-1, 0, 0, 1))
    project, axis = label(video), tubelab.open_video(video).unmirrored_axis
    as_format_1(project, fingerprint=file_fingerprint(video))
    workspace, document = start(project)
    document.apply(edits.Edit("", {Key("tube", 0, 1): Tube(1, {0: Box(1, 2, 3, 4)})}))
    document.apply(edits.Edit("", {Key("mask", 1, 1): document.annotation.entry(0, 1)}))
    assert workspace.close() == (0, "")
    found = tubelab.read_labels(project)
    assert np.array_equal(found["00000"], np.flip(LABELS[0], axis))
    assert np.array_equal(found["00001"] == 1, np.flip(LABELS[0], axis) == 1)
    workspace, document = start(project)
    assert document.annotation.tubes[1].boxes == {0: Box(1, 2, 3, 4)}
    assert workspace.close() == (0, "")


def test_labels_stay_with_their_files_if_an_earlier_version_numbered_those_otherwise(label, tmp_path):
    names = [f"{n:05d}" for n in range(12)]
    project = label(write_frames(tmp_path / "clip", LABELS[:12]))
    as_format_1(project, frames=dict(enumerate(reversed(names))))
    assert originals(project) == numbered(reversed(range(12)))
