import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx
from scipy.io import loadmat, savemat

import tubelab.core as tubelab
from tests.samples import moving_boxes, write_frames, write_masks, write_vsb
from tests.systems import local_cluster
from tubelab.core.evaluation import datasets as scoring
from tubelab.core.labels.annotation import Key, RegionMask
from tubelab.core.labels.editing import edits
from tubelab.core.labels.runs import Mask
from tubelab.core.project.sources import open_project
from tubelab.core.project.workspace import Workspace

LABELS = moving_boxes()


@pytest.fixture
def davis(tmp_path):
    root = tmp_path / "DAVIS"
    for shift, name in enumerate(("a", "b", "c")):
        write_masks(root / "Annotations/480p" / name, LABELS)
        write_frames(root / "JPEGImages/480p" / name, LABELS)
        write_masks(tmp_path / "result" / name, np.roll(LABELS, shift + 1, axis=2))
    (root / "ImageSets/2017").mkdir(parents=True)
    (root / "ImageSets/2017/val.txt").write_text("a\nb\n")
    (root / "ImageSets/2017/train.txt").write_text("c\n")
    return root


def edit_project(project, annotator, changes_by_video):
    datasets, _ = open_project(project)
    with Workspace(datasets.project, annotator) as workspace:
        for video, makers in changes_by_video.items():
            document = workspace.document(datasets.open(video))
            for make in makers:
                document.apply(make(document.annotation))


def test_default_metrics_suit_the_truth_and_are_named(davis, tmp_path, cli):
    outcome = cli("evaluate", davis, tmp_path / "result", "--jobs", 1)
    assert "Scored jf" in outcome.err
    assert "J&F" in outcome.out


def test_everything_missing_is_listed(davis, tmp_path, cli):
    shutil.rmtree(tmp_path / "result/a")
    (tmp_path / "result/b/00002.png").unlink()
    write_masks(tmp_path / "result/c", LABELS[:, ::2, ::2])
    message = cli.refusal("evaluate", davis, tmp_path / "result", "--jobs", 1)
    assert all(part in message for part in ("lacks 1 video: a", "00002", "40×30", "80×60", "--resize"))


def test_splits_videos_and_resizing(davis, tmp_path, cli):
    assert list(cli.scores(davis, tmp_path / "result", "--split", "train")["videos"]) == ["c"]
    assert list(cli.scores(davis, tmp_path / "result", "--videos", "b,c")["videos"]) == ["b", "c"]
    shutil.rmtree(tmp_path / "result/c")
    assert "val split" in cli("evaluate", davis, tmp_path / "result", "--jobs", 1).err
    write_masks(tmp_path / "large/c", LABELS.repeat(2, axis=1).repeat(2, axis=2))
    assert cli.scores(davis, tmp_path / "large", "--resize")["jf"]["mean"] == 1


def test_scores_are_the_same_with_any_jobs_and_on_a_cluster(davis, tmp_path, cli):
    words = davis, tmp_path / "result", "--metrics", "bpr,vpr,length,jf,iou", "--no-cache"
    expected = cli.scores(*words)
    assert 0 < expected["vpr"]["ods"] < 1
    assert cli.scores(*words, "--jobs", 2) == expected
    with local_cluster(threads_per_worker=2) as cluster:
        assert cli.scores(*words, "--scheduler", cluster.scheduler_address) == expected


def test_a_rerun_scores_only_videos_whose_files_changed(davis, tmp_path, cli, monkeypatch):
    first = cli.scores(davis, tmp_path / "result")
    write_masks(tmp_path / "result/b", LABELS)
    scored, score = [], scoring.score_video
    monkeypatch.setattr(
        scoring, "score_video", lambda name, *rest, **named: scored.append(name) or score(name, *rest, **named)
    )
    second = cli.scores(davis, tmp_path / "result")
    assert scored == ["b"]
    assert second["videos"]["b"]["jf"]["mean"] == 1
    assert second["videos"]["a"] == first["videos"]["a"]


def test_a_perfect_result_scores_one_against_half_finished_work(davis, tmp_path, cli):
    project = tmp_path / "p.tubelab"
    cli("import", davis / "Annotations/480p/a", project, "--annotator", "ann")
    stray = RegionMask(Mask.from_array(LABELS[0] == 2).pack(), "propagated")
    changes = {Key("done", 2): None, Key("mask", 2, 1): None, Key("mask", 4, 1): stray}
    edit_project(project, "ann", {"a": [lambda _: edits.Edit("Spoil", changes)]})
    words = project, davis / "Annotations/480p/a"
    assert [cli.scores(*words)[measure]["ods"] for measure in ("bpr", "vpr")] == [1, 1]
    remarks = cli("evaluate", *words).err
    assert "1 partial frame" in remarks
    assert "1 unreviewed frame" in remarks
    assert cli.scores(*words, "--unreviewed")["vpr"]["ods"] < 1
    assert "1 mask that nobody has reviewed" in cli("export", project, tmp_path / "out", "--unreviewed").err
    notes = json.loads((tmp_path / "out/attributes.json").read_text())["videos"][0]
    assert notes["annotators"]["ann"]["unreviewed"] == {"4": [1]}
    assert "2" not in notes["frames"]


@pytest.fixture
def attributed(davis, tmp_path, cli):
    """Video a: 1 moves and bends, 2 stands. Video b: both stand. Video c: both move rigidly."""
    project = tmp_path / "p.tubelab"
    cli("import", davis, project, "--annotator", "ann")
    assert "motion of Region 2" in cli.refusal(
        "evaluate", project, tmp_path / "result", "--subset", "motion", "--jobs", 1
    )
    assert "camera of c" in cli.refusal(
        "evaluate", project, tmp_path / "result", "--subset", "static-camera", "--jobs", 1
    )

    def setting(camera, *regions):
        values = [
            (n, *pair) for n, each in enumerate(regions, 1) for pair in zip(("motion", "rigidity"), each, strict=False)
        ]
        return [
            lambda a: edits.change_video(a, "Camera", camera=camera),
            *(lambda a, v=v: edits.set_attribute(a, *v) for v in values),
        ]

    still, rigid = ["static"], ["moving", "rigid"]
    plan = {
        "a": setting("moving", ["moving", "non-rigid"], still),
        "b": setting("jitter", still, still),
        "c": setting("static", rigid, rigid),
    }
    edit_project(project, "ann", plan)
    return project


@pytest.mark.parametrize(("subset", "kept"), [
    ("motion", {"a": [1], "c": [1, 2]}), ("static", {"a": [2], "b": [1, 2]}), ("non-rigid", {"a": [1]}),
    ("rigid", {"c": [1, 2]}), ("moving-camera", {"a": [1, 2]}), ("static-camera", {"c": [1, 2]}),
])  # fmt: skip
def test_subsets_follow_the_attributes(attributed, tmp_path, cli, subset, kept):
    found = cli.scores(attributed, tmp_path / "result", "--subset", subset)
    assert list(found["videos"]) == list(kept)
    for video, ids in kept.items():
        expected = tubelab.vpr(
            np.roll(LABELS, "abc".index(video) + 1, axis=2), np.where(np.isin(LABELS, ids), LABELS, 0)
        )
        assert found["videos"][video]["vpr"]["counts"] == [expected._asdict()]
    cli("export", attributed, tmp_path / "task", "--format", "vsb100", "--subset", subset)
    exported = cli.scores(tmp_path / "task", tmp_path / "result", "--metrics", "bpr,vpr")
    assert exported["videos"] == found["videos"]


def test_agreement_scores_each_annotator_against_the_others(tmp_path, cli):
    truth = np.stack([LABELS + 1, np.roll(LABELS, 2, axis=2) + 1, np.minimum(LABELS, 1) + 1])
    found = cli.scores(write_vsb(tmp_path / "set", "v", truth), command="agreement")
    assert found["videos"]["v/annotator2"]["vpr"]["counts"] == [tubelab.vpr(truth[1], truth[[0, 2]])._asdict()]
    assert found["vpr"]["ods"] == found["vpr"]["oss"]
    assert "two annotators" in cli.refusal("agreement", write_masks(tmp_path / "one", LABELS))


@pytest.mark.parametrize("kind", ["mat", "bmp"])
def test_contour_maps_are_cut_at_thresholds(tmp_path, cli, kind):
    truth = np.repeat([[1, 1, 2, 2, 3, 3]], 6, axis=0).repeat(8, axis=0).repeat(8, axis=1)
    ucm2 = np.zeros((97, 97))
    ucm2[:, 32], ucm2[:, 64] = 0.9, 0.4
    write_vsb(tmp_path / "set", "v", [[truth]])
    (tmp_path / "soft/v").mkdir(parents=True)
    if kind == "mat":
        savemat(tmp_path / "soft/v/image000.mat", {"ucm2": ucm2})
    else:
        Image.fromarray((255 * ucm2).astype(np.uint8)).save(tmp_path / "soft/v/image000.bmp")
    found = cli.scores(
        tmp_path / "set",
        tmp_path / "soft",
        "--thresholds",
        3,
        "--metrics",
        "bpr,vpr",
        *(["--result-format", "boundaries"] * (kind == "bmp")),
    )
    assert [(point["level"], point["recall"]) for point in found["bpr"]["curve"]] == [
        (0.25, 1),
        (0.5, 0.5),
        (0.75, 0.5),
    ]
    assert [point["precision"] for point in found["vpr"]["curve"]] == [1, 0.5, 0.5]


def test_stored_boundaries_are_scored_as_they_are(tmp_path, cli):
    write_vsb(tmp_path, "v", [LABELS[:1] + 1], levels=[LABELS[:1] + 1])
    path = tmp_path / "Groundtruth/v/image000.mat"
    cell = loadmat(path)["groundTruth"]
    cell[0, 0] = {"Segmentation": cell[0, 0]["Segmentation"][0, 0], "Boundaries": tubelab.boundary_map(LABELS[0] == 1)}
    savemat(path, {"groundTruth": cell})
    assert cli.scores(tmp_path, tmp_path)["bpr"]["curve"][0] == {
        "level": 1,
        "precision": 0.5,
        "recall": 1,
        "f": approx(2 / 3),
    }


def test_iou_by_object_video_and_class_and_of_boxes(attributed, tmp_path, cli):
    edit_project(attributed, "ann", {"a": [lambda a: edits.change_region(a, 1, "Class", category="dog")]})
    found = cli.scores(attributed, tmp_path / "result", "--metrics", "iou,box-iou")
    expected = [(18 - shift) / (18 + shift) for shift in (1, 2, 3)]
    for metric in ("iou", "box-iou"):
        assert (found[metric]["by_object"], found[metric]["by_video"], found[metric]["by_class"]) == approx(
            (np.mean(expected), np.mean(expected), expected[0])
        )
    (tmp_path / "a.txt").write_text("".join(f"{n + 1},7,{5 + 2 * n},6,18,22,1,-1,-1,-1\n" for n in range(6)))
    boxes = cli.scores(attributed, tmp_path / "a.txt", "--videos", "a")["box-iou"]["objects"]
    assert (boxes["a_1"]["iou"], boxes["a_1"]["result_id"], boxes["a_2"]["iou"]) == (1, 7, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_for_a_large_hierarchy_stays_under_a_gigabyte(tmp_path):
    rows, columns = np.indices((1080, 1920))
    levels = [[(rows // side * 400 + columns // side + 1)] for side in np.linspace(6, 300, 50).astype(int)]
    write_vsb(tmp_path, "v", [[rows // 400 + 1]], levels=levels)
    code = (
        "import sys, tubelab.core as t; t.evaluate(sys.argv[1], sys.argv[1]); print(open('/proc/self/status').read())"
    )
    status = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True, check=True).stdout
    assert int(status.split("VmHWM:")[1].split()[0]) < 1_000_000


def test_a_split_that_the_truth_has_only_in_part_is_not_passed_off_as_whole(davis, tmp_path, cli):
    (davis / "ImageSets/2017/val.txt").write_text("a\nb\nd\ne\n")
    assert "lacks 2 videos of the val split: d, e" in cli.refusal(
        "evaluate", davis, tmp_path / "result", "--split", "val"
    )
    assert list(cli.scores(davis, tmp_path / "result", "--split", "val", "--videos", "a")["videos"]) == ["a"]
    (tmp_path / "result/c").rename(tmp_path / "result/d")
    assert cli.scores(davis, tmp_path / "result")["remarks"] == [
        "result covers the 2 videos that the truth has of the 4 in the val split, so that is what is scored.",
        "Left out 1 video of result that the truth lacks: d.",
    ]


@pytest.mark.parametrize("command", ["evaluate", "failures", "agreement"])
def test_a_misspelt_annotator_is_refused(tmp_path, cli, command):
    truth = write_vsb(tmp_path / "set", "v", np.stack([LABELS + 1] * 2))
    result = [] if command == "agreement" else [write_masks(tmp_path / "v", LABELS)]
    names = "--annotator", "annotator1", "--annotator", "annotator2", "--annotator", "anotator3"
    assert "no work by anotator3" in cli.refusal(command, truth, *result, *names, "--jobs", 1)


def test_a_readers_remarks_reach_standard_error_the_json_and_the_report(davis, tmp_path, cli, monkeypatch):
    from tubelab.core.formats.images.masks import MaskFolder

    monkeypatch.setattr(MaskFolder, "remarks", property(lambda self: [f"{Path(self.origin()).name}: a <remark>."]))
    for _ in ("computed", "from the cache"):
        assert cli.scores(davis, tmp_path / "result", "--report", tmp_path / "report")["remarks"] == [
            f"{name}: a <remark>." for name in "abc"
        ]
    assert "b: a &lt;remark&gt;." in (tmp_path / "report/index.html").read_text(encoding="utf-8")
    for words in (["evaluate", davis, davis, "--jobs", 1], ["failures", davis, davis, "--jobs", 1], ["info", davis]):
        assert cli(*words).err.count("b: a <remark>.") == 1


def test_info_says_what_was_understood(davis, cli):
    lines = [line.split() for line in cli("info", davis, "--videos", "b").out.splitlines()]
    assert lines[0] == ["Format:", "davis,", "1", "video"]
    assert ["b", "pictures", "6", "00000", "00005", "80×60", "–", "–"] in lines
    assert ["b", "labels", "by", "truth", "6", "00000", "00005", "80×60", "1", "2", "masks"] in lines
    assert tubelab.info(davis)["splits"]["val"] == {"listed": 2, "present": 2}
    assert "read as coco" in cli.refusal("info", davis, "--format", "coco")
    assert "read as coco" in cli.refusal("evaluate", davis, davis, "--truth-format", "coco")


def test_invented_boxes_lower_a_default_score(tmp_path, cli):
    write_masks(tmp_path / "truth", LABELS)
    cli("export", tmp_path / "truth", tmp_path / "boxes", "--format", "mot", "--as-result")
    (rows := next((tmp_path / "boxes").glob("*.txt"))).write_text(rows.read_text() + "1,99,1,1,3,3,1,1,-1,-1\n")
    scores = cli.scores(tmp_path / "truth", rows)
    assert scores["box-iou"]["by_object"] == 1
    assert scores["hota"]["hota"] < 1
