"""Every measure against the reference evaluators' answers, through the command line and the functions."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image
from pytest import approx

import tubelab.core as tubelab
from tests.samples import GOLDEN, write_vsb
from tubelab.core.metrics.counting.curves import Point, average_precision, best_point

VSB_CASES = [*sorted(path.name for path in (GOLDEN / "vsb").iterdir()), "real_hierarchy", "real_human"]
KEYS = ("cntP", "sumP", "cntR", "sumR")


def read(path):
    return json.loads(path.read_text())


def counts_of(expected):
    return [tubelab.Counts(*level) for level in zip(*(expected[key] for key in KEYS), strict=True)]


def assert_boundaries_agree(found, expected, tolerance=0.004):
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours.precision_total, ours.recall_total) == (theirs.precision_total, theirs.recall_total)
        assert (ours.precision or 0, ours.recall) == approx((theirs.precision or 0, theirs.recall), abs=tolerance)


def assert_summary(found, expected, tolerance):
    assert (found["ods"], found["oss"], found["ap"]) == approx(
        (expected["ods"]["F"], expected["oss"]["F"], expected["ap"]), abs=tolerance
    )


@pytest.fixture(params=VSB_CASES)
def case(request):
    folder = (
        (request.getfixturevalue("shared") / "golden" if "real" in request.param else GOLDEN) / "vsb" / request.param
    )
    expected = read(folder / "expected.json")
    return request.param, expected, {video: dict(np.load(folder / f"{video}.npz")) for video in expected["videos"]}


def test_boundary_maps():
    maps = np.load(GOLDEN / "boundary_maps.npz")
    names = [name.removeprefix("labels_") for name in maps if name.startswith("labels_")]
    assert names
    for name in names:
        assert np.array_equal(tubelab.boundary_map(maps[f"labels_{name}"], thinned=False), maps[f"raw_{name}"])
        assert np.array_equal(tubelab.boundary_map(maps[f"labels_{name}"]), maps[f"thin_{name}"])


def test_vsb_cases_on_the_command_line(case, cli, tmp_path):
    name, expected, videos = case
    for video, data in videos.items():
        write_vsb(
            tmp_path, video, data["gt"], data["gt_frames"], data["seg"], data["seg_frames"], data.get("gt_present")
        )
    found = cli.scores(tmp_path / "Groundtruth", tmp_path / "Ucm2", "--metrics", "bpr,vpr,length,covering,pri,vi")
    tolerance = 0.015 if name == "syn_degenerate" else 0.004
    for video, theirs in expected["videos"].items():
        ours = found["videos"][video]
        assert [tubelab.Counts(**level) for level in ours["vpr"]["counts"]] == counts_of(theirs["vpr_counts"])
        assert_boundaries_agree(
            [tubelab.Counts(**level) for level in ours["bpr"]["counts"]], counts_of(theirs["bpr_counts"]), tolerance
        )
        assert (ours["vpr"]["f"] or 0) == approx(theirs["vpr_best"]["F"])
        for measure in ("covering", "pri", "vi"):
            assert [level["value"] for level in ours[measure]["curve"]] == approx(theirs[measure], abs=1e-7)
    assert_summary(found["vpr"], expected["vpr"]["pooled"], 1e-9)
    assert_summary(found["bpr"], expected["bpr"]["pooled"], 0.015 if name == "syn_degenerate" else 0.002)
    for key, theirs in (("mean", "pooled_mean"), ("std", "pooled_std"), ("ncl", "ncl")):
        assert [level[key] for level in found["length"]["curve"]] == approx(expected["length"][theirs], abs=1e-7)


def test_vsb_cases_as_functions(case):
    name, expected, videos = case
    for measure in ("bpr", "vpr"):
        summary = tubelab.summarise([counts_of(video[f"{measure}_counts"]) for video in expected["videos"].values()])
        assert_summary(
            {"ods": summary.ods.f, "oss": summary.oss.f, "ap": summary.ap}, expected[measure]["pooled"], 1e-9
        )
    for video, data in videos.items():
        theirs = expected["videos"][video]
        assert tubelab.length(data["seg"][0], no_answer=0).ncl == theirs["length_counts"]["n"][0]
        if data.get("gt_present", np.ones(1)).all():
            levels = data["seg"][:, np.isin(data["seg_frames"], data["gt_frames"])]
            assert tubelab.vpr_levels(levels, data["gt"], no_answer=0) == counts_of(theirs["vpr_counts"])
            assert_boundaries_agree(
                tubelab.bpr_levels(levels, data["gt"]),
                counts_of(theirs["bpr_counts"]),
                0.015 if name == "syn_degenerate" else 0.004,
            )
            assert tubelab.clustering(levels[0], data["gt"], no_answer=0).covering == approx(theirs["covering"][0])


def test_ochs_and_brox_on_vsb100(shared, vsb100, cli):
    expected = read(shared / "golden/vsb100_ochsbrox.json")
    found = cli.scores(vsb100 / "Groundtruth", vsb100 / "Ucm2", "--metrics", "bpr,vpr")
    assert len(found["videos"]) == 36
    for measure, per_video, pooled in (("vpr", 1e-5, 1e-5), ("bpr", 0.004, 0.002)):
        for video, theirs in expected["videos"].items():
            ours, shipped = found["videos"][video][measure], theirs[f"shipped_{measure}"]
            assert (ours["precision"] or 0, ours["recall"], ours["f"]) == approx(
                (shipped["P"], shipped["R"], shipped["F"]), abs=per_video
            ), video
        theirs = expected["pooled_over_these_videos"][measure]
        assert (found[measure]["ods"], found[measure]["ap"]) == approx((theirs["F"], theirs["ap"]), abs=pooled)


def test_human_row_on_vsb100(shared, vsb100, cli):
    expected = read(shared / "golden/vsb100_ochsbrox.json")["videos"]
    found = cli.scores(vsb100, "--metrics", "vpr", command="agreement")["videos"]
    for video, theirs in expected.items():
        ours = [found[f"{video}/annotator{n}"]["vpr"]["f"] for n in range(1, 5)]
        assert ours == approx([item["F"] for item in theirs["shipped_human_vpr"]], abs=0.002), video


def test_shipped_curves(shared):
    for name, theirs in read(shared / "golden/vsb100_curves.json").items():
        if isinstance(theirs, dict):
            curve = list(map(Point, theirs["level"], theirs["P"], theirs["R"]))
            assert (best_point(curve).f, average_precision(curve)) == approx(
                (theirs["ods"]["F"], theirs["ap"]), abs=1e-5
            ), name


@pytest.mark.parametrize(
    ("folder", "key"), [("png", "png_5_thresholds"), ("segs", "segs"), ("ucm2", "ucm2_5_thresholds")]
)
def test_bsds(shared, cli, folder, key):
    root = shared / "golden/bsds"
    expected = read(root / "expected.json")["shipped"][key]
    only = ["--videos", "3063"] if folder == "ucm2" else []
    found = cli.scores(root / "groundTruth", root / folder, "--thresholds", 5, "--metrics", "bpr", *only)
    for image, ours in found["videos"].items():
        assert ours["bpr"]["f"] == approx(expected["best"][image]["F"], abs=0.004)
    if not only:
        assert (found["bpr"]["ods"], found["bpr"]["oss"]) == approx(
            (expected["ods"]["F"], expected["ois"]["F"]), abs=0.002
        )


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize(
    ("metric", "task", "folder"),
    [("jf", "semi-supervised", "pred_semi"), ("jf-unsupervised", "unsupervised", "pred_unsup")],
)
def test_davis(request, cli, real, metric, task, folder):
    root = (request.getfixturevalue("shared") / "golden" if real else GOLDEN) / "davis"
    expected, found = (
        read(root / "expected.json")[task],
        cli.scores(root / "gt", root / folder, "--metrics", metric)[metric],
    )
    late = found["objects"].pop("syn_late_3")  # the reference overlooks an object that enters late
    assert 0 <= late["j"] < 1
    assert found["objects"].keys() == expected["objects"].keys()
    # The reference lists a video's objects in the order of the result's ids, not of the truth's.
    order = sorted(
        found["objects"], key=lambda name: (name.rpartition("_")[0], found["objects"][name]["result_id"] or 99)
    )
    for ours, name in zip(order, sorted(expected["objects"]), strict=True):
        theirs = expected["objects"][name]
        assert {key: found["objects"][ours][key.lower().removesuffix("_mean")] for key in theirs} == approx(
            theirs, abs=1e-9
        ), name
    if real:
        count = len(expected["objects"])
        for key in ("j", "f"):
            assert found[key] == approx((count * expected[f"{key.upper()}_mean"] + late[key]) / (count + 1), abs=1e-9)
    result, truth = (
        [np.array(Image.open(path)).astype(np.int8) for path in sorted((root / side / "syn_void").glob("*.png"))]
        for side in (folder, "gt")
    )
    first = tubelab.jf(result, truth, unsupervised=metric != "jf")[0]
    assert first.f.mean == found["objects"]["syn_void_1"]["f"]


@pytest.mark.parametrize("name", read(GOLDEN / "fbms/expected.json")["sequences"])
def test_fbms(cli, name):
    folder, theirs = GOLDEN / "fbms" / name, read(GOLDEN / "fbms/expected.json")["sequences"][name]
    for result in (folder / "pred", *folder.glob("Tracks*.dat")):
        ours = cli.scores(folder, result)["fbms"]
        assert (ours["precision"], ours["recall"], ours["f"]) == approx(
            (theirs["P"], theirs["R"], theirs["F"]), abs=1e-5
        )
        assert (ours["objects"], ours["true_objects"]) == (theirs["extracted_objects"], theirs["visible_objects"])
        assert 100 * ours["density"] == approx(theirs["density_percent"], abs=1e-4)


def test_fbms_over_a_dataset(cli, tmp_path):
    expected = read(GOLDEN / "fbms/expected.json")
    for name in expected["sequences"]:
        shutil.copytree(GOLDEN / "fbms" / name / "pred", tmp_path / "result" / name)
    ours = cli.scores(GOLDEN / "fbms", tmp_path / "result")["fbms"]
    assert (ours["f"], ours["objects"]) == approx(
        (expected["overall"]["F"], expected["overall"]["extracted_objects"]), abs=1e-5
    )
