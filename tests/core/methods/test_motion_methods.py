"""The methods that go by motion alone, on synthetic video."""

import json
import warnings

import numpy as np
import pytest
from PIL import Image
from scipy import sparse
from skimage import data

import tubelab
from tests.samples import read_masks
from tubelab.core.graphcut.multicut import multicut
from tubelab.core.labels.runs import Mask
from tubelab.core.methods.motion.background import IndependentMotion
from tubelab.core.methods.motion.parallax import is_parallax, stands_out

METHODS = ["motion", "multicut", "trajectories"]
SIDE = 36
APART = [lambda t: (20 + 3 * t, 20), lambda t: (150 - 5 * t, 80)]


def scene(tracks, frames, pan=0, backdrop=data.grass):
    """Textured squares before a photograph that slides by `pan` pixels a frame: the pictures, and their labels."""
    ground = (backdrop()[..., None] * np.array([0.5, 0.8, 0.4])).astype(np.uint8)
    skin = np.random.default_rng(0).integers(0, 110, (SIDE // 3, SIDE // 3, 1)).repeat(3, 0).repeat(3, 1)
    pictures = np.stack([ground[:140, pan * t : pan * t + 220] for t in range(frames)])
    labels = np.zeros(pictures.shape[:3], np.uint8)
    for frame in range(frames):
        for region, track in enumerate(tracks, 1):
            x, y = track(frame)
            part = np.s_[frame, y : y + SIDE, x : x + SIDE]
            pictures[part], labels[part] = skin + np.array([140, 10, 60]), region
    return pictures, labels


def segment(pictures, method, **options):
    return np.array(list(tubelab.segment(pictures, method, **options).values()))


def worst_iou(found, truth):
    return min(each.iou for each in tubelab.iou(found, truth))


@pytest.mark.parametrize("method", METHODS)
def test_two_look_alikes_before_a_panning_camera_are_two_regions(method):
    pictures, truth = scene(APART, 12, pan=2)
    found = segment(pictures, method)
    assert np.unique(found).tolist() == [0, 1, 2]
    assert worst_iou(found, truth) > 0.8


@pytest.mark.parametrize("method", METHODS)
def test_a_panning_camera_alone_is_no_object(method):
    with pytest.warns(UserWarning, match="Nothing was found that moves"):
        assert not segment(scene([], 6, pan=3)[0], method).any()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(1, 40, 60), (2, 40, 60), (4, 1, 1), (3, 3, 200)])
@pytest.mark.parametrize("brightest", [0, 255])
def test_blank_noisy_and_tiny_videos_give_a_label_for_every_pixel(method, shape, brightest):
    pictures = np.random.default_rng(0).integers(0, brightest + 1, (*shape, 3), np.uint8)
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("ignore", UserWarning)
        found = segment(pictures, method)
    assert found.shape == shape
    assert brightest or not found.any()


@pytest.mark.parametrize("method", METHODS[1:])
def test_an_object_is_known_before_it_starts_to_move(method):
    pictures, truth = scene([lambda t: (30 + 3 * max(0, t - 12), 50)], 22)
    assert worst_iou(segment(pictures, method)[:6], truth[:6]) > 0.7


@pytest.mark.parametrize("method", METHODS[1:])
def test_ids_last_from_window_to_window(method):
    pictures, truth = scene(APART, 24)
    found = segment(pictures, method, parameters={"window": 10})
    assert np.unique(found).tolist() == [0, 1, 2]
    assert worst_iou(found, truth) > 0.8


@pytest.mark.parametrize("method", METHODS)
def test_no_id_runs_across_a_cut(method):
    pictures = np.concatenate([scene(APART[:1], 8)[0], scene(APART[:1], 8, backdrop=data.gravel)[0]])
    with pytest.warns(UserWarning, match="cut before frame 8"):
        found = segment(pictures, method, cuts=[8])
    before, after = (set(np.unique(part).tolist()) - {0} for part in (found[:8], found[8:]))
    assert len(before) == len(after) == 1
    assert before != after


def test_the_command_marks_regions_as_moving_and_writes_the_trajectories(cli, tmp_path):
    pictures, truth = scene(APART[:1], 8)
    (tmp_path / "clip").mkdir()
    for frame, picture in enumerate(pictures):
        Image.fromarray(picture).save(tmp_path / f"clip/{frame:05d}.png")
    cli(
        "segment", tmp_path / "clip", "--method", "multicut", "--out", tmp_path / "out", "--stages", tmp_path / "stages"
    )
    (video,) = json.loads((tmp_path / "out/attributes.json").read_text())["videos"]
    assert '"motion": "moving"' in json.dumps(video)
    drawn, inside = read_masks(tmp_path / "stages/trajectories")["00005"], truth[5] > 0
    assert 0.15 < (drawn[inside] == 1).mean() < 0.9
    assert 0.15 < (drawn[~inside] == 2).mean() < 0.5


def test_what_stands_on_the_ground_is_static_although_the_travelling_camera_shifts_it():
    flow = np.zeros((120, 200, 2), np.float32)
    flow[70:, :, 0] = np.linspace(0, 4, 50)[:, None]  # the ground, ever nearer; above it, the far background
    post, car = np.zeros((2, 120, 200), bool)
    post[30:110, 40:56], car[80:110, 120:170] = True, True
    flow[post], flow[car] = flow[110, 0], (-2, 0)
    motion = IndependentMotion.of(flow)
    assert motion.moves(car)
    assert motion.moves(car.repeat(2, 0).repeat(2, 1))
    assert not motion.moves(post)
    assert not motion.moves(np.zeros((120, 200), bool))


@pytest.mark.parametrize(
    ("pan", "nearest_ground", "foot", "speed", "is_static"),
    [
        pytest.param(0, 4, 110, 3.2, True, id="a post on the ground"),
        pytest.param(0, 4, 110, -2, False, id="a car on the ground"),
        pytest.param(0, 4, 90, 4, False, id="a car that is faster than its ground"),
        pytest.param(0, 4, 120, 9, True, id="a trunk that stands below the picture"),
        pytest.param(0, 4, 120, -3, False, id="a passer-by there"),
        pytest.param(0, 0, 120, 9, False, id="a passer-by before a camera at rest"),
        pytest.param(-9, 0, 120, -9, False, id="a passer-by against a pan"),
    ],
)
def test_parallax_is_told_from_motion(pan, nearest_ground, foot, speed, is_static):
    flow, thing = np.zeros((120, 200, 2), np.float32), Mask.from_box((120, 200), (40, 30, 24, foot - 30))
    flow[70:, :, 0] = np.linspace(0, nearest_ground, 50)[:, None]
    flow[thing.to_array(), 0] = speed
    motion = IndependentMotion.of(flow + np.float32([pan, 0]))
    assert stands_out(motion, thing)
    assert is_parallax(motion, thing) == is_static


@pytest.mark.parametrize("shift", [-0.7, -0.3])
@pytest.mark.parametrize(("pan", "is_static"), [(-10, True), (-2, False), (0, False)])
def test_a_slight_shift_is_parallax_only_during_a_fast_pan(shift, pan, is_static):
    thing = Mask.from_box((120, 200), (120, 30, 40, 70))
    flow, speeds = np.zeros((120, 200, 2), np.float32), np.zeros((120, 200), np.float32)
    flow[thing.to_array(), 0] = shift
    camera = np.broadcast_to(np.float32([pan, 0]), flow.shape)
    motion = IndependentMotion(flow, camera, speeds, abs(flow[..., 0]), noise=0.25)
    assert is_parallax(motion, thing) == is_static


def test_the_multicut_finds_planted_clusters_despite_wrong_edges():
    rng = np.random.default_rng(0)
    planted = rng.integers(0, 4, 120)
    weights = np.triu(np.where(planted[:, None] == planted, 1, -1) + rng.normal(0, 1.2, (120, 120)), 1)
    found = multicut(sparse.csr_array((weights + weights.T).astype(np.float32)))
    assert np.array_equal(found[:, None] == found, planted[:, None] == planted)


def test_two_that_start_side_by_side_get_an_id_each_when_they_part():
    pictures, truth = scene([lambda t: (60 - 3 * t, 50), lambda t: (96 + 3 * t, 50)], 16)
    assert worst_iou(segment(pictures, "motion")[-5:], truth[-5:]) > 0.7
