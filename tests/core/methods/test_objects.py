"""`moving-objects`, and what the tubes share with it, on synthetic video."""

import numpy as np
import pytest
from PIL import Image

import tubelab
from tests.core.methods.test_motion_methods import SIDE, scene, worst_iou
from tests.samples import read_masks
from tubelab.core.assist.from_boxes import track_tubes
from tubelab.core.assist.trackers.following import Seed, Track, follow
from tubelab.core.assist.trackers.protocol import Prediction
from tubelab.core.formats.registry import read_dataset
from tubelab.core.labels.boxes import Box
from tubelab.core.labels.runs import Mask
from tubelab.core.labels.tubes import Tube
from tubelab.core.methods.context import Detection, MethodContext
from tubelab.core.methods.motion.verdicts import MotionJudge
from tubelab.core.methods.objects.candidates import Candidate
from tubelab.core.methods.objects.tracks import find_objects
from tubelab.core.methods.tubes.linking import majority_class, merge_tubes
from tubelab.core.models.sam import Sam, load_sam
from tubelab.core.video.reader import Reader

WALKING, PARKED = (lambda t: (20 + 4 * t, 20)), (lambda t: (160, 90))


@pytest.fixture
def film(tmp_path):
    def write(pictures):
        (tmp_path / "clip").mkdir()
        for frame, picture in enumerate(pictures):
            Image.fromarray(picture).save(tmp_path / f"clip/{frame:05d}.png")
        return tmp_path / "clip"

    return write


@pytest.fixture
def segment(cli, film, tmp_path):
    """A detection is a frame, a corner and a class. Gives the labels, and each region's class and motion."""

    def run(pictures, method, detections, *settings):
        rows = [f"{t + 1},-1,{x + 1},{y + 1},{SIDE},{SIDE},0.9,{number}" for t, (x, y), number in detections]
        (tmp_path / "boxes.csv").write_text("\n".join(["frame,id,left,top,width,height,score,class", *rows]))
        options = ["--detections", tmp_path / "boxes.csv", *(word for each in settings for word in ("--set", each))]
        cli("segment", film(pictures), "--method", method, "--out", tmp_path / "out", *options)
        (clip,) = read_dataset(tmp_path / "out").clips.values()
        regions = clip.as_result().description.regions.values()
        kinds = sorted((each.class_number or 0, each.attributes["motion"]) for each in regions)
        return np.array(list(read_masks(tmp_path / "out").values())), kinds

    return run


def test_what_moves_is_found_without_a_detection_and_what_is_parked_is_left_out(segment):
    pictures, truth = scene([WALKING, PARKED], 8)
    found, kinds = segment(pictures, "moving-objects", [(t, PARKED(t), 3) for t in range(8)])
    assert kinds == [(0, "moving")]
    assert not found[truth == 2].any()
    assert worst_iou(found, truth == 1) > 0.85


def test_a_screen_whose_picture_moves_does_not_travel(film):
    pictures, truth = scene([WALKING, lambda t: (160 - 2 * t, 90)], 8, pan=2)
    for t, picture in enumerate(pictures):
        picture[truth[t] == 2] = np.roll(picture[truth[t] == 2].reshape(SIDE, SIDE, 3), 3 * t, axis=0).reshape(-1, 3)
    judge = MotionJudge(MethodContext(tubelab.open_video(film(pictures))))
    assert judge.moves(3, Mask.from_array(truth[3] == 2))
    assert [judge.travels(range(8), lambda t, n=n: Mask.from_array(truth[t] == n)) for n in (1, 2)] == [True, False]


@pytest.mark.parametrize(
    ("method", "setting"),
    [("moving-objects", "keep_static=true"), ("tubes", "variant=tube-cut"), ("tubes-sam2", "min_score=0.5")],
)
def test_regions_are_marked_as_moving_or_static(segment, method, setting):
    pictures, truth = scene([WALKING, PARKED], 6)
    detections = [(t, place(t), number) for t in range(6) for place, number in ((WALKING, 1), (PARKED, 3))]
    found, kinds = segment(pictures, method, detections, setting)
    assert kinds == [(1, "moving"), (3, "static")]
    assert worst_iou(found, truth) > 0.75


def test_a_tube_goes_on_when_its_class_flips_and_takes_the_majority(segment):
    pictures, truth = scene([WALKING], 7)
    detections = [(t, WALKING(t), number) for t, number in enumerate([6, 6, 3, 77, 3, 3, 7])]
    found, kinds = segment(pictures, "tubes", detections, "variant=tube-cut")
    assert kinds == [(3, "moving")]
    assert found.any(axis=(1, 2)).all()
    assert worst_iou(found, truth) > 0.75


def test_classes_that_are_seen_side_by_side_stay_two_tubes(segment):
    rider, horse = WALKING, lambda t: (20 + 4 * t, 38)
    detections = [*((t, rider(t), 1) for t in range(4)), *((t, horse(t), 19) for t in range(2, 8))]
    _, kinds = segment(scene([horse, rider], 8)[0], "tubes", detections, "variant=tube-cut")
    assert kinds == [(1, "moving"), (19, "moving")]


def test_merged_tubes_take_the_class_of_most_of_their_detections():
    box = Box(0, 0, 9, 9)
    detections = [Detection(t, box, name, 0.9) for t, name in enumerate(["bus", "bus", "car", "car", "car"])]
    tubes = [Tube(1, dict.fromkeys(range(3), box), "bus"), Tube(2, dict.fromkeys((3, 4), box), "car")]
    (merged,) = merge_tubes(tubes, {1: 1, 2: 1}, detections)
    assert (merged.id, merged.category, list(merged.boxes)) == (1, "car", [0, 1, 2, 3, 4])


@pytest.mark.parametrize(
    ("classes", "winner"),
    [
        ("remote remote remote car car bus boat", "car"),
        ("remote remote remote car bus", "remote"),
        ("bench bench bench dog dog horse cat", "dog"),
        ("", ""),
    ],
)
def test_classes_of_one_family_vote_together(classes, winner):
    assert majority_class(Detection(0, Box(0, 0, 9, 9), name, 0.9) for name in classes.split()) == winner


def test_many_tubes_cost_few_times_one_and_a_repeated_one_is_not_tracked(film, monkeypatch):
    places = [lambda t, x=x, y=y: (x + t, y) for x in (10, 60, 110, 160) for y in (4, 52, 100)]
    pictures, truth = scene(places, 3)
    tubes = [Tube(n, {t: Box(*place(t), SIDE, SIDE) for t in range(3)}) for n, place in enumerate(places, 1)]
    units, encode = [], Sam.encode_units
    monkeypatch.setattr(Sam, "encode_units", lambda *given: units.append(given[3].sum()) or encode(*given))
    sam, reader = load_sam(), Reader(tubelab.open_video(film(pictures)))
    track_tubes(sam, reader, range(3), tubes[3:4], 0)
    for_one = sum(units)
    tracks, owners = track_tubes(sam, reader, range(3), [*tubes, Tube(13, tubes[0].boxes)], 0)
    assert owners == {n: n for n in range(1, 13)} | {13: 1}
    assert sum(units) - for_one < 6 * for_one
    found = sum(n * np.stack([track.mask(t).to_array() for t in range(3)]) for n, track in tracks.items())
    assert worst_iou(found, truth) > 0.8


def test_two_tubes_of_one_object_with_a_long_gap_become_one_track(film):
    pictures, truth = scene([lambda t: (10 + 6 * t, 20)], 12)
    ends = ((1, (0, 1)), (2, (10, 11)))
    tubes = [Tube(n, {t: Box(10 + 6 * t, 20, SIDE, SIDE) for t in frames}) for n, frames in ends]
    tracks, owners = track_tubes(load_sam(), Reader(tubelab.open_video(film(pictures))), range(12), tubes, 20)
    assert owners == {1: 1, 2: 1}
    assert worst_iou(np.stack([tracks[1].mask(t).to_array() for t in range(12)]).astype(int), truth) > 0.85


SHAPE, SHOT, KEYS = (60, 200), range(60), range(5, 60, 10)


def square(left, side=20):
    return Mask.from_box(SHAPE, (left, 5, side, side))


class Scripted:
    """A tracker and its video, whose pictures are frame numbers. An object is known by its seed's left edge."""

    shape = SHAPE

    def __init__(self, script):
        self.source, self._script, self._lefts, self.asked = self, script, {}, 0

    def read(self, frame):
        return frame

    def reset(self):
        self._lefts = {}

    def advance(self, frame, regions, given):
        self._lefts |= {region: mask.box()[0] for region, mask in given.items()}
        self.asked += len(regions)
        return {region: Prediction(self._script[self._lefts[region]](frame), 0.9) for region in regions}

    def objects(self, masks_at, merit=0.9):
        candidates = {frame: [Candidate(frame, mask, merit, True) for mask in masks_at(frame)] for frame in KEYS}
        found = find_objects(SHOT, candidates, lambda _: None, lambda *given: follow(self, self, SHOT, *given))
        return [each.track for each in found]


def test_an_object_on_every_key_frame_is_tracked_once():
    tracker = Scripted({10: lambda _: square(10)})
    (track,) = tracker.objects(lambda _: [square(10)])
    assert track.visible() == list(SHOT)
    assert tracker.asked == len(SHOT) - 1


def test_a_track_that_no_other_key_frame_confirms_is_dropped():
    tracker = Scripted({10: lambda _: square(10), 100: lambda _: square(100)})
    (track,) = tracker.objects(lambda frame: [square(10), *[square(100)] * (frame == 25)])
    assert track.mask(25) == square(10)


def test_a_track_ends_when_its_object_is_gone_and_a_newcomer_gets_its_own():
    script = {10: lambda t: square(10, 20 * (t < 12)), 100: lambda t: square(100, 20 * (t > 40))}
    tracker = Scripted(script)
    tracks = tracker.objects(lambda frame: [mask for each in script.values() if (mask := each(frame))])
    assert sorted(track.visible() for track in tracks) == [list(range(12)), list(range(41, 60))]
    assert tracker.asked < 12 + 19 + 2 * 17


def test_a_doubtful_track_ends_where_it_swells():
    tracker = Scripted({10: lambda t: square(10, 10 if t < 30 else 50)})
    (track,) = tracker.objects(lambda frame: [square(10, 10)] * (frame < 30), merit=0.7)
    assert track.visible() == list(range(30))


@pytest.mark.parametrize(("gap", "is_closed"), [(2, True), (9, False)])
def test_joined_tracks_show_no_seam(gap, is_closed):
    tracks = [Track(SHAPE), Track(SHAPE)]
    for track, left in zip(tracks, (10, 30 + gap), strict=True):
        track.put(0, Prediction(square(left), 1))
    tracks[0].absorb(tracks[1])
    assert tracks[0].mask(0).to_array()[10:20, 10 : 50 + gap].all() == is_closed
    assert not tracks[0].mask(0) - Mask.from_box(SHAPE, (10, 5, 40 + gap, 20))


def test_a_seed_is_followed_both_ways_within_its_frames():
    tracker = Scripted({10: lambda _: square(10)})
    tracks = follow(tracker, tracker, SHOT, {7: Seed(20, Prediction(square(10), 1), range(17, 25))})
    assert tracks[7].visible() == list(range(17, 25))
