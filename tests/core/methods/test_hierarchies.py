import numpy as np
import pytest
from PIL import Image
from skimage import data

import tubelab.core as tubelab
from tests.samples import moving_boxes, pictures_of
from tubelab.core.formats.registry import read_dataset
from tubelab.core.methods.hierarchies import volumes

WITHOUT_MODEL = ["supervoxels", "spectral", "swa"]
QUICK = {"everything": ["probes=8", "regions=30", "propose_every=4"]} | {name: ["window=4"] for name in WITHOUT_MODEL}


@pytest.fixture
def levels_of(cli, tmp_path):
    def run(pictures, method, *options):
        """By level, frame, row and column."""
        (clip := tmp_path / "clip").mkdir()
        for number, picture in enumerate(pictures):
            Image.fromarray(picture).save(clip / f"{number:05d}.png")
        settings = [word for each in QUICK[method] for word in ("--set", each)]
        cli("segment", clip, "--method", method, "--out", tmp_path / "out", *settings, *options)
        (result,) = (each.as_result() for each in read_dataset(tmp_path / "out").clips.values())
        levels = range(len(result.levels))
        return np.array([[result.labels(frame, level).to_array() for frame in result.frames] for level in levels])

    return run


def is_nested(fine, coarse):
    return len(np.unique(fine.astype(np.int64) << 32 | coarse)) == len(np.unique(fine))


@pytest.mark.parametrize("method", WITHOUT_MODEL)
def test_regions_keep_their_ids_across_windows_and_the_levels_are_nested(levels_of, method):
    truth = moving_boxes(11, (120, 160))
    levels = levels_of(pictures_of(truth), method)
    assert levels.all()
    assert max(each.f or 0 for each in tubelab.vpr_levels(levels, truth)) > 0.9
    counts = [len(np.unique(level[5])) for level in levels]
    assert counts == sorted(counts, reverse=True)
    assert counts[0] > 60
    assert counts[-1] <= 3
    assert all(is_nested(levels[n, frame], levels[n + 1, frame]) for n in range(len(levels) - 1) for frame in (0, 5))


def test_no_more_than_a_window_is_held_however_long_the_video(levels_of, monkeypatch):
    held, original = [], volumes._graph_of
    monkeypatch.setattr(
        volumes, "_graph_of", lambda frames, weight: held.append(len(frames)) or original(frames, weight)
    )
    levels_of(pictures_of(moving_boxes(14)), "supervoxels", "--jobs", "1")
    assert max(held) == 5


def test_only_motion_tells_a_patch_from_a_ground_of_the_same_texture():
    rng = np.random.default_rng(0)
    ground, patch = (rng.integers(60, 200, (n, n, 1), np.uint8).repeat(3, 0).repeat(3, 1) for n in (40, 16))
    pictures, truth = np.tile(ground, (10, 1, 1, 3)), np.zeros((10, 120, 120), int)
    for frame in range(10):
        part = np.s_[frame, 36:84, 10 + 3 * frame : 58 + 3 * frame]
        pictures[part], truth[part] = patch, 1
    runs = tubelab.sweep(pictures, "supervoxels", truth + 1, vary={"flow_weight": [0, 2]}, metrics="vpr")["runs"]
    assert runs[1]["vpr"]["ods"] > max(0.7, runs[0]["vpr"]["ods"] + 0.15)


@pytest.mark.parametrize("method", QUICK)
def test_no_id_runs_across_a_cut_and_a_shot_may_be_one_frame(levels_of, method):
    levels = levels_of(pictures_of(moving_boxes(4)), method, "--cuts", "3")
    assert levels.all()
    assert not any(np.intersect1d(level[:3], level[3]).size for level in levels)


@pytest.mark.parametrize("method", QUICK)
@pytest.mark.parametrize("shape", [(2, 3), (40, 50)])
def test_a_blank_or_tiny_video_is_covered(levels_of, method, shape):
    assert levels_of(np.zeros((2, *shape, 3), np.uint8), method).all()


def test_everything_gives_what_enters_a_region_from_its_first_frames_on(levels_of):
    pictures, truth = np.tile(data.coffee()[:240:2, :320:2], (9, 1, 1, 1)), np.zeros((9, 120, 160), bool)
    for frame in range(2, 9):
        part = np.s_[frame, 40:80, max(0, 8 * frame - 48) : 8 * frame - 8]
        pictures[part], truth[part] = (30, 70, 220), True
    levels = levels_of(pictures, "everything")
    assert levels.all()
    assert all(is_nested(levels[n], levels[n + 1]) for n in range(len(levels) - 1))

    def least_iou(level):
        found = level == np.bincount(level[truth]).argmax()
        return 0 if found[0].any() else ((found & truth).sum((1, 2))[2:] / (found | truth).sum((1, 2))[2:]).min()

    assert max(map(least_iou, levels)) > 0.8
