"""Every output refuses early, harms no input, replaces only what it writes, and is whole after any failure."""

import json
import os
import shutil
import signal
import subprocess
import sys
from itertools import count, product
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

import tubelab.core as tubelab
from tests.faults import FAULTS, failing, run_command, snapshot
from tests.samples import STRESS, moving_boxes, read_masks, write_frames, write_masks
from tests.systems import symbolic_link
from tubelab.core.evaluation import benchmark
from tubelab.core.evaluation import datasets as evaluation_datasets
from tubelab.core.formats.registry import FORMATS, read_dataset, writable_formats
from tubelab.core.formats.writing import staging
from tubelab.core.formats.writing.export import OpenExport
from tubelab.core.formats.writing.inputs import Inputs
from tubelab.core.formats.writing.output import FolderOutput
from tubelab.core.project.sources import open_project

SHAPE = 24, 40
OLD, NEW = moving_boxes(3, SHAPE), moving_boxes(2, SHAPE, (3,))
HERE = Path()


def dataset(root, labels):
    for video, each in labels.items():
        write_masks(root / "Annotations/480p" / video, each)
        write_frames(root / "JPEGImages/480p" / video, each)


def content(folder):
    clips = read_dataset(Path(folder)).clips
    return {video: np.array(list(tubelab.read_labels(folder, video).values())).tolist() for video in clips}


def tree(folder):
    return {path.relative_to(folder): data for path, data in snapshot(Path(folder), hidden=True).items()}


@pytest.fixture(autouse=True)
def working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset(Path("old"), {"a": OLD, "a_b": OLD, "c[1]": OLD})
    dataset(Path("new"), {"a": NEW, "a_b": NEW, "c[1]": NEW})
    write_frames(Path("frames"), OLD)
    write_masks(Path("masks"), OLD)
    Path("boxes.txt").write_text("".join(f"{n},-1,5,5,18,8,0.9,-1,-1,-1\n" for n in (1, 2, 3)))


@pytest.fixture
def refused(cli, monkeypatch):
    """Runs a command that must be refused before it loads a label, and must change nothing."""

    def run(*words):
        before = tree(HERE)
        with monkeypatch.context() as patch:
            for owner, work in ((OpenExport, "add"), (evaluation_datasets, "evaluate"), (benchmark, "evaluate")):
                patch.setattr(owner, work, lambda *_, **__: pytest.fail("computed before refusing"))
            message = cli.refusal(*words)
        assert tree(HERE) == before
        return message

    return run


@pytest.mark.parametrize(
    ("format", "options"),
    [*product(writable_formats(), [["--frames"]]), *product(["vsb100", "bsds", "mot"], [["--as-result"]])],
)
def test_replacing_one_video_gives_what_one_export_of_all_gives(cli, format, options):
    dataset(Path("mixed"), {"a": NEW, "a_b": OLD, "c[1]": OLD})
    options = ["--format", format, *options]
    cli("export", "mixed", "expected", *options)
    cli("export", "old", "out", "--videos", "a", *options)
    cli("export", "old", "out", "--videos", "a_b,c[1]", "--overwrite", *options)
    cli("export", "new", "out", "--videos", "a", "--overwrite", *options)
    found, expected = tree("out"), tree("expected")
    assert found.keys() == expected.keys()
    differing = {path.as_posix() for path in found if found[path] != expected[path]}
    if differing:  # rows get other ids, and MAT and ZIP files hold the time
        assert {Path(name).suffix for name in differing} <= {".mat", ".npz"} or differing == {"annotations.json"}
        assert content("out") == content("expected")


@pytest.mark.parametrize(("format", "is_result"), list(product(writable_formats(), [False, True])))
def test_a_format_writes_only_where_it_has_announced(cli, format, is_result):
    cli("export", "old", "out", "--format", format, *["--as-result"] * is_result)
    places, announced = FORMATS[format].places, ["attributes.json", *FORMATS[format].places.shared]
    for video in ("a", "a_b", "c[1]"):
        announced += places.of_labels(video, is_result=is_result, single=False)
        announced += places.of_pictures(video, is_result=is_result)
    assert {path for pattern in announced for path in Path("out").glob(pattern)} == snapshot(Path("out")).keys()


def test_a_merged_coco_file_suits_its_own_reader_and_keeps_the_ids_of_videos(cli):
    cli("export", "old", "out", "--format", "coco", "--frames")
    videos = COCO("out/annotations.json").dataset["videos"]
    cli("export", "new", "out", "--format", "coco", "--frames", "--videos", "a_b", "--overwrite")
    coco = COCO("out/annotations.json")
    assert coco.dataset["videos"] == videos
    assert (len(coco.imgs), len(coco.anns)) == (3 + 2 + 3, 6 + 2 + 6)
    assert all(Path("out/frames", image["file_name"]).is_file() for image in coco.imgs.values())


def test_yolo_keeps_the_class_numbers_of_the_videos_that_stay(cli):
    cli("export", "old", "out", "--format", "yolo")
    Path("out/data.yaml").write_text('train: images\nval: images\nnames:\n  0: "horse"\n')
    cli("export", "new", "out", "--format", "yolo", "--videos", "a", "--overwrite")
    assert Path("out/data.yaml").read_text().endswith('0: "horse"\n  1: "object"\n')
    assert Path("out/labels/a/00000.txt").read_text().startswith("1 ")


def test_another_format_replaces_an_export_only_if_it_has_all_of_its_videos(cli, refused):
    cli("export", "old", "out", "--format", "davis")
    assert "a_b, c[1] as davis" in refused("export", "new", "out", "--videos", "a", "--overwrite")
    cli("export", "new", "out", "--overwrite")
    cli("export", "new", "expected")
    assert tree("out") == tree("expected")
    assert not Path("out/Annotations").exists()


def test_a_result_does_not_take_the_place_of_some_of_the_truth(cli, refused):
    cli("export", "old", "out", "--format", "vsb100")
    words = "export", "new", "out", "--format", "vsb100", "--as-result", "--videos", "a", "--overwrite"
    assert "as ground truth" in refused(*words)


def test_a_video_that_has_nothing_to_export_stays_and_is_named(cli):
    for video in ("a", "a_b"):
        cli("import", f"old/JPEGImages/480p/{video}", "p.tubelab")
    cli("import", "new/Annotations/480p/a", "p.tubelab", "--annotator", "ann", "--video", "a")
    cli("export", "old", "out")
    assert "earlier export of a_b stays" in cli("export", "p.tubelab", "out", "--overwrite").err
    assert content("out") == {"a": NEW.tolist(), "a_b": OLD.tolist(), "c[1]": OLD.tolist()}


def test_other_tools_masks_are_replaced_by_video_and_only_when_asked(cli, refused):
    write_masks(Path("out/a"), OLD, ["frame1", "frame2", "frame3"])
    write_masks(Path("out/z"), OLD)
    assert "--overwrite" in refused("export", "new", "out", "--videos", "a_b")
    cli("export", "new", "out", "--videos", "a", "--overwrite")
    assert content("out") == {"a": NEW.tolist(), "z": OLD.tolist()}


def test_a_datasets_own_list_keeps_its_videos(cli):
    shutil.copytree("old", "out")
    Path("out/ImageSets/2017").mkdir(parents=True)
    Path("out/ImageSets/2017/val.txt").write_text("c[1]\na\n")
    cli("export", "new", "out", "--format", "davis", "--videos", "a,a_b", "--overwrite")
    assert Path("out/ImageSets/2017/val.txt").read_text() == "c[1]\na\na_b\n"
    assert content("out") == {"a": NEW.tolist(), "a_b": NEW.tolist(), "c[1]": OLD.tolist()}


def test_one_export_does_not_hide_a_video_of_another(cli, refused):
    cli("export", "old", "out")
    assert "one more video" in refused("export", "new", "out/again", "--videos", "a")
    cli("export", "new", "all/again", "--videos", "a")
    cli("export", "old", "all", "--videos", "a", "--overwrite")
    assert content("all") == {"a": OLD.tolist(), "again": NEW.tolist()}


def test_peoples_own_files_stay(cli, refused):
    cli("export", "old", "out")
    own = [Path("out", name) for name in ("notes.txt", "a/notes 2.txt", "a/.hidden", "a/sketch.png", "a/old/1.png")]
    for path in own:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    cli("export", "new", "out", "--overwrite")
    assert [path.read_text() for path in own] == ["mine"] * len(own)
    assert not Path("out/a/00002.png").exists()
    write_frames(Path("photos"), moving_boxes(), suffix=".png")
    assert "no mask" in refused("export", "masks", "photos", "--overwrite")


def test_an_export_cannot_be_made_to_delete_files_outside_it(cli, refused):
    cli("export", "masks", "out")
    sidecar = json.loads(Path("out/attributes.json").read_text())
    sidecar["files"] += ["../boxes.txt", str(Path("boxes.txt").absolute())]
    Path("out/attributes.json").write_text(json.dumps(sidecar))
    cli("export", "masks", "out", "--overwrite")
    assert Path("boxes.txt").exists()
    symbolic_link("out/elsewhere", "../new")
    Path("out/attributes.json").write_text(json.dumps(sidecar | {"files": ["elsewhere/JPEGImages/480p/a/00000.jpg"]}))
    assert "is a link" in refused("export", "masks", "out", "--overwrite")


@pytest.mark.parametrize("target", ["old", "old/more", "old/JPEGImages/480p/a", "new/../old/x", "link", "link/x"])
def test_nothing_is_written_onto_or_into_an_input(refused, target):
    if target.startswith("link"):
        symbolic_link("link", "old")
    for words in (
        ("export", "old", target),
        ("evaluate", "old", "new", "--report", target),
        ("evaluate", "new", "old", "--json", f"{target}/in/s.json"),
        ("agreement", "old", "--json", f"{target}/in/s.json"),
        ("failures", "new", "old", "--json", f"{target}/in/s.json"),
        ("segment", "old", "--method", "supervoxels", "--out", target),
        ("segment", "new", "--method", "oracle", "--truth", "old", "--out", target),
        ("segment", "old", "--method", "tubes", "--out", "fine", "--stages", target),
        ("propagate", "new", "--masks", "old", "--out", target),
    ):
        assert "this command" in refused(*words, "--overwrite")


def test_nothing_is_written_over_an_input(cli, refused):
    write_masks(Path("out/a"), OLD)
    assert "lies in" in refused("propagate", "old", "--masks", "out/a", "--out", "out", "--overwrite")
    cli("export", "old", "made")
    assert "this command" in refused("export", "made/a", "made", "--overwrite")
    assert "attributes.json" in refused("propagate", "frames", "--masks", "made/a", "--out", "made", "--overwrite")
    write_masks(Path("second"), OLD)
    assert "lies in" in refused("evaluate", "old/Annotations/480p/a", "masks", "second", "--report", ".")
    Path("model.safetensors").write_text("weights")
    Path("linked/00000.png").parent.mkdir()
    os.link("model.safetensors", "linked/00000.png")
    words = "propagate", "frames", "--masks", "masks", "--out", "linked", "--weights", ".", "--overwrite"
    assert "model.safetensors" in refused(*words)


def test_nothing_is_written_over_what_an_input_links_to(cli, refused):
    cli("export", "old", "made")
    Path("farm").mkdir()
    symbolic_link("farm/00000.png", "../made/a_b/00000.png")
    assert "this command" in refused("propagate", "old", "--masks", "farm", "--out", "made", "--overwrite")


def test_what_a_project_links_is_an_input_and_no_project_is_a_place_for_outputs(cli, refused):
    cli("export", "old", "labels")
    datasets = open_project(Path("labels"))[0]
    datasets.add_result(Path("new"), None)
    datasets.project.save()
    cli("export", "labels.tubelab", "first")
    for target in ("labels", "new"):
        assert "this command" in refused("export", "labels.tubelab", target, "--videos", "a", "--overwrite")
    assert "project" in refused("export", "old", "labels.tubelab/out")
    assert "project" in refused("evaluate", "old", "old", "--json", "labels.tubelab/project.json", "--overwrite")


def test_json_replaces_its_own_earlier_output_and_other_files_only_when_asked(cli, refused):
    score = "evaluate", "masks", "masks", "--metrics", "iou", "--jobs", 1, "--json"
    cli("evaluate", "masks", "masks", "masks", "--jobs", 1, "--json", "scores.json")
    cli(*score, "scores.json")
    cli(*score, "scores.json")
    for _ in range(2):
        cli("failures", "old", "old", "--jobs", 1, "--json", "failures.json")
    assert "--overwrite" in refused("failures", "old", "old", "--json", "scores.json")
    Path("mine.json").write_text('{"videos": {"a": {}}}')
    assert "--overwrite" in refused(*score, "mine.json")
    cli(*score, "mine.json", "--overwrite")
    assert Path("mine.json").read_text() == Path("scores.json").read_text()
    assert "folder" in refused(*score, "old", "--overwrite")
    assert "not a folder" in refused(*score, "boxes.txt/scores.json")


@pytest.mark.parametrize("name", ["truth.json", "soft.json", "hard.json", "old/../truth.json"])
def test_json_never_replaces_the_truth_under_any_name(cli, refused, name):
    cli("export", "masks", "coco", "--format", "coco")
    shutil.copy("coco/annotations.json", "truth.json")
    if name == "soft.json":
        symbolic_link(name, "truth.json")
    os.link("truth.json", "hard.json")
    assert "is read" in refused("evaluate", "truth.json", "masks", "--json", name, "--overwrite")
    assert "part of" in refused("evaluate", "masks", "masks", "--json", "coco/attributes.json", "--overwrite")


def test_the_outputs_of_one_command_may_nest_but_not_collide(cli, refused):
    score = "evaluate", "masks", "masks", "--metrics", "iou", "--jobs", 1
    for file, folder in (("r", "r"), ("r/index.html", "r"), ("r", "r/page")):
        refused(*score, "--json", file, "--report", folder)
    for _ in range(2):
        cli(*score, "--json", "r/scores.json", "--report", "r")
    assert {"scores.json", "index.html"} <= {path.name for path in Path("r").iterdir()}
    for out, stages in (("x", "x"), ("x/flow", "x")):
        assert "clashes" in refused("segment", "frames", "--method", "tubes", "--out", out, "--stages", stages)


def test_a_report_replaces_neither_an_export_nor_the_curves_that_it_draws(cli, refused):
    score = "evaluate", "masks", "masks", "--metrics", "vpr", "--jobs", 1
    cli("export", "masks", "out")
    assert "holds an export" in refused(*score, "--report", "out", "--overwrite")
    cli(*score, "--report", "report")
    assert "is read" in refused(*score, "--report", "report", "--curves", "report")
    Path("summary.csv").write_text("mine")
    assert "summary.csv" in refused(*score, "--report", ".")


def test_stages_replace_only_earlier_stages_and_only_when_asked(cli, refused):
    segment = "segment", "frames", "--method", "tubes", "--detections", "boxes.txt", "--stages"
    cli("export", "masks", "work")
    assert "holds an export" in refused(*segment, "work", "--out", "out", "--overwrite")
    cli(*segment, "out/stages", "--out", "out")
    assert Path("out/stages/GrabCut").is_dir()
    assert "--overwrite" in refused(*segment, "out/stages", "--out", "second")
    cli(*segment, "out/stages", "--out", "out", "--overwrite", "--set", "variant=motion")
    assert not Path("out/stages/GrabCut").exists()
    words = "segment", "frames", "--method", "tubes", "--detections", "out/stages/detections.txt"
    assert "is read" in refused(*words, "--stages", "out/stages", "--out", "third", "--overwrite")


def test_propagating_a_second_video_keeps_the_first(cli):
    for video in ("a", "a_b"):
        words = "propagate", f"old/JPEGImages/480p/{video}", "--masks", "masks", "--engine", "flow"
        cli(*words, "--out", "out", "--overwrite")
    assert content("out") == {"a": OLD.tolist(), "a_b": OLD.tolist()}


def test_outputs_may_lie_beside_the_inputs(cli):
    for picture in Path("frames").iterdir():  # so this folder is also the masks' pictures
        shutil.copy(picture, HERE)
    cli("evaluate", "masks", "masks", "--metrics", "iou", "--jobs", 1, "--json", "scores.json", "--report", "report")
    cli("export", "masks", "out", "--frames")
    assert len(read_masks(Path("out/frames"))) == len(OLD)


def test_scores_may_lie_at_the_top_of_a_dataset_but_not_among_its_labels(cli, refused):
    for _ in range(2):
        cli("evaluate", "old", "old", "--metrics", "iou", "--jobs", 1, "--json", "old/scores.json")
    for file in ("old/meta.json", "old/Annotations/scores.json", "masks/scores.json"):
        assert "lies in" in refused("evaluate", "old", "masks", "--json", file)


def test_the_current_directory_can_be_the_output(cli, tmp_path, monkeypatch):
    Path("out").mkdir()
    monkeypatch.chdir("out")
    cli("export", "../masks", ".")
    cli("export", write_masks(tmp_path / "shorter", NEW), ".", "--overwrite")
    assert sorted(path.name for path in HERE.iterdir()) == ["00000.png", "00001.png", "attributes.json"]


def test_a_second_writer_is_refused(cli):
    with FolderOutput(Path("out"), Inputs()):
        assert "another run" in cli.refusal("export", "masks", "out")
    cli("export", "masks", "out")


def test_videos_that_a_drive_cannot_tell_apart_are_refused(cli, refused, monkeypatch):
    cli("export", "old", "one file", "--format", "youtube-vis")  # such a drive could not hold the twins as folders
    text = Path("one file/annotations.json").read_text()
    Path("twins.json").write_text(text.replace('"name":"a"', '"name":"Clip"').replace('"name":"a_b"', '"name":"clip"'))
    monkeypatch.setattr(staging.Staging, "ignores_case", lambda self: True)
    assert "Clip and clip" in refused("export", "twins.json", "out")


@pytest.mark.stress
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("case", ["new folder", "all videos", "one video", "beside a note"])
def test_a_failure_at_any_step_leaves_the_old_output_or_the_new(cli, tmp_path, fault, case):
    write_masks(Path("shorter"), NEW)
    first, second = ("masks", "shorter") if case == "beside a note" else ("old", "new")
    options = {"one video": ["--videos", "a", "--format", "segtrack"], "all videos": ["--format", "coco", "--frames"]}
    options = options.get(case, ["--format", "masks"])
    if case != "new folder":
        cli("export", first, "before", *options[2 * (case == "one video") :])
    if case == "beside a note":
        Path("before/notes.txt").write_text("mine")

    def reset():
        shutil.rmtree("place", ignore_errors=True)
        Path("place").mkdir()
        if case != "new folder":
            shutil.copytree("before", "place/out")
        return snapshot(Path("place"))

    words = "export", second, "place/out", "--overwrite", *options
    old = reset()
    cli(*words)
    new = snapshot(Path("place"), hidden=True)
    for step in count(0, 1 if STRESS or case == "beside a note" else 7):
        reset()
        code = "killed"
        with failing(fault, step, tmp_path) as steps:
            code = run_command(*words)
        if not steps.struck:
            break
        assert code in (0, 2, 130, "killed")
        if fault == "kill" and Path("place/out").exists():
            read_dataset(Path("place/out"))
        assert snapshot(Path("place")) in ([new] if code == 0 else [old, new]), step
        cli(*words)
        assert snapshot(Path("place"), hidden=True) == new, step
    assert step > 8


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux swaps two folders in one step")
@pytest.mark.parametrize("stop", [signal.SIGINT, getattr(signal, "SIGKILL", None)])
def test_other_programs_see_no_mixture_after_a_real_signal(cli, stop):
    for name, labels in (("long", OLD), ("longer", NEW)):
        write_masks(Path(name), labels[:1].repeat(200, 0))
    cli("export", "long", "out")
    watched = Path("out/00005.png")
    inode = watched.stat().st_ino
    with subprocess.Popen([sys.executable, "-m", "tubelab.main", "export", "longer", "out", "--overwrite"]) as process:
        while process.poll() is None and watched.stat().st_ino == inode:
            pass
        process.send_signal(stop)
    assert np.array_equal([np.array(Image.open(path)) for path in Path("out").glob("*.png")], NEW[:1].repeat(200, 0))
