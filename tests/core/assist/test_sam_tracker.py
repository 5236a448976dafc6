import cv2
import numpy as np
import pytest
from skimage import data

from tubelab.core.assist.trackers.protocol import Upcoming, mask_iou
from tubelab.core.assist.trackers.sam.finder import Finder, Sought
from tubelab.core.assist.trackers.sam.gaps import open_gaps
from tubelab.core.assist.trackers.sam.in_between import Side, blend, if_unchanged
from tubelab.core.assist.trackers.sam.layout import Budget, Search, Sketch, all_units, plan_looks
from tubelab.core.assist.trackers.sam.soft_masks import SoftMask, settle_disputes
from tubelab.core.assist.trackers.sam.tracks import Appearance, Remembered, Whereabouts
from tubelab.core.assist.trackers.sam_tracker import SamTracker
from tubelab.core.labels.runs import Mask
from tubelab.core.labels.shaping.crops import Crop
from tubelab.core.models.sam import load_sam
from tubelab.core.models.units import encoder_inputs, gather, scatter

SHAPE, BUDGET = (200, 300), Budget(0.02, 150)
SKIN = np.random.default_rng(0).integers(0, 70, (40, 40, 3)).repeat(5, 0).repeat(5, 1) + np.array([10, 30, 180])


@pytest.fixture(scope="module")
def sam():
    return load_sam()


def scene(box):
    """A textured rectangle on a photograph, and its mask."""
    picture, mask = data.coffee()[::2, ::2].copy(), Mask.from_box(SHAPE, box or (0, 0, 0, 0))
    if mask:
        left, top, width, height = mask.box()
        picture[top : top + height, left : left + width] = SKIN[:height, :width]
    return picture, mask


def follow(tracker, boxes):
    """The IoU on each frame after the first."""
    pictures, masks = zip(*map(scene, boxes), strict=True)
    tracker.advance(pictures[0], [], {1: masks[0]})
    scores = []
    for now in range(1, len(boxes)):
        tracker.look_ahead(lambda n, now=now: Upcoming(pictures[now + n], ()) if now + n < len(boxes) else None)
        scores.append(mask_iou(tracker.advance(pictures[now], [1], {})[1].mask, masks[now]))
    return scores


def search_for(sketch, mask):
    points = sketch.points(mask)
    return Search(sketch.distances(points), sketch.detail(points))


def test_the_network_skips_frames_of_steady_motion(sam, monkeypatch):
    passes, encode = [], sam.encode_units
    monkeypatch.setattr(sam, "encode_units", lambda *arguments: passes.append(1) or encode(*arguments))
    assert min(follow(SamTracker(sam), [(20 + t, 60, 70, 70) for t in range(11)])) > 0.9
    assert len(passes) <= 5


def test_in_a_crowd_the_network_sees_an_object_again_only_when_its_looks_change(sam, monkeypatch):
    passes, encode = [], sam.encode_units
    monkeypatch.setattr(sam, "encode_units", lambda *arguments: passes.append(1) or encode(*arguments))
    parked = [(60, 60, 70, 70)] * 13
    assert min(follow(SamTracker(sam, "crowd"), parked)) > 0.97
    assert len(passes) == 1
    assert follow(SamTracker(sam, "crowd"), [*parked[:5], *[(60, 60, 70, 35)] * 4])[-1] > 0.9
    assert len(passes) > 2


def test_a_mask_is_carried_with_the_camera_unless_something_covers_its_object():
    picture, mask = scene((60, 60, 70, 70))
    seen, panned = Side(picture, SoftMask.of(mask), mask), np.roll(picture, 12, axis=1)
    carried = if_unchanged(panned, seen, np.array([105, 95]), np.inf)
    assert mask_iou(carried.mask(), Mask.from_box(SHAPE, (72, 60, 70, 70))) > 0.97
    panned[60:130, 72:92] = 255
    assert if_unchanged(panned, seen, np.array([105, 95]), np.inf) is None
    assert if_unchanged(panned, seen, np.array([400, 95]), np.inf) is None


def test_an_object_that_leaves_and_returns_elsewhere_is_found(sam):
    boxes = [(30, 60, 40, 40)] * 2 + [None] * 9 + [(200, 120, 40, 40)] * 2
    assert min(follow(SamTracker(sam, "fast"), boxes)) > 0.85


def test_a_mask_that_is_cut_off_gets_another_look(sam):
    sketch = Sketch(SHAPE)
    finder, (before, small), (after, long) = Finder(sam, sketch), scene((40, 80, 60, 40)), scene((40, 80, 130, 40))
    appearance = Appearance(finder.learn(before, {1: small}, BUDGET)[1], None)
    (first,) = plan_looks(sketch, {1: search_for(sketch, small)}, BUDGET)
    assert first.window.right < 150
    found = finder.find(after, {1: Sought(appearance, sketch.points(small), search_for(sketch, small))}, BUDGET)
    assert mask_iou(found[1].soft.mask(), long) > 0.9


def test_a_blend_follows_uneven_motion_and_notices_a_change_of_shape():
    def between(*boxes):
        before, (picture, truth), after = map(scene, boxes)
        sides = (Side(each, SoftMask.of(mask), mask) for each, mask in (before, after))
        found = blend(picture, *sides, 0.5)
        return mask_iou(found.soft.mask(), truth), found.agreement

    assert min(between((20, 60, 70, 70), (26, 62, 70, 70), (26, 60, 70, 70))) > 0.9
    assert between((20, 60, 50, 50), (20, 60, 50, 50), (20, 60, 120, 50))[1] < 0.7


def test_thin_objects_are_seen_from_closer_and_only_neighbours_share_a_look():
    sketch = Sketch((480, 854))
    ring = cv2.circle(np.zeros(sketch.picture_shape, np.uint8), (200, 240), 120, 1, 4)
    disc = cv2.circle(np.zeros_like(ring), (200, 240), 120, 1, -1)

    def looks(*masks):
        searches = {n: search_for(sketch, Mask.from_array(mask)) for n, mask in enumerate(masks)}
        return plan_looks(sketch, searches, BUDGET)

    (thin,), (plump,) = looks(ring), looks(disc)
    assert thin.size < 0.7 * plump.size
    assert all_units(thin).mean() < 0.7
    assert len(looks(disc, np.roll(disc, 40, 1))) == 1
    assert len(looks(ring, np.roll(disc, 480, 1))) == 2


@pytest.mark.parametrize("shape", [(3, 5), (40, 2000), (2160, 3840)])
def test_a_look_lies_within_the_picture_and_covers_one_pixel_in_its_corner(shape):
    sketch, mask = Sketch(shape), Mask.from_box(shape, (shape[1] - 1, shape[0] - 1, 1, 1))
    (look,) = plan_looks(sketch, {1: search_for(sketch, mask)}, BUDGET)
    assert min(look.window.corner) >= 0
    assert (look.window.bottom, look.window.right) == shape
    assert look.units[1][-1, -1]


def test_scraps_of_a_hidden_object_do_not_displace_its_clear_frames():
    appearance = Appearance(Remembered("key", "key", 100), None)
    for name, hidden in [("clear", 0), *((f"scrap {n}", 0.8) for n in range(9))]:
        appearance.add(Remembered(name, name, 100 * (1 - hidden)), hidden)
    assert [memory for _, memory in appearance.memories()] == ["key", "scrap 8", "clear"]


def test_after_a_correction_on_a_nearly_hidden_object_all_of_it_is_looked_for():
    sketch = Sketch(SHAPE)
    whole, sliver = (sketch.points(Mask.from_box(SHAPE, (100, 50, width, 80))) for width in (50, 4))
    distances = Whereabouts(sketch, sliver, Whereabouts(sketch, whole, None)).search().distances
    assert distances[sketch.indices(whole)].max() <= 0


def test_a_region_does_not_swallow_the_look_alike_that_it_touches():
    left, right = (Mask.from_box(SHAPE, (x, 50, 40, 40)) for x in (50, 90))
    claims = {1: SoftMask.of(left | right), 2: SoftMask.of(right)}
    settled = settle_disputes(claims, {1: left.positions(), 2: right.positions()})
    assert [each.mask() for each in settled.values()] == [left, right]


def test_a_gap_opens_where_the_network_is_unsure_and_the_background_shows():
    picture, logits = np.full((60, 90, 3), 220, np.uint8), np.full((60, 90), -4, np.float32)
    picture[10:50, 10:80], logits[10:50, 10:80] = 30, 4.5
    picture[25:35, 20:30], logits[25:35, 20:30] = 220, 1
    logits[25:35, 55:65] = 1
    found = open_gaps(SoftMask(Crop.whole((60, 90)), logits), picture, 2).logits > 0
    assert not found[27:33, 22:28].any()
    assert found[picture[..., 0] == 30].all()


def test_pinholes_and_specks_go_but_larger_parts_stay():
    logits = np.full((20, 20), -4, np.float32)
    logits[2:10, 2:10], logits[14:18, 14:18] = 4, 4
    tidy = logits > 0
    logits[5, 5], logits[15, 3] = -1, 1
    assert np.array_equal(SoftMask(Crop.whole((20, 20)), logits).tidied(2).logits > 0, tidy)


@pytest.mark.parametrize("edges", [(0, 0, 9, 6), (0, 1, 9, 4), (0, 0, 4, 6), (5, 2, 9, 6), (2, 1, 3, 2), (3, 2, 3, 5)])
@pytest.mark.parametrize("filled", [0, 0.6, 1])
def test_a_crop_reads_and_places_the_pixels_of_its_rectangle(edges, filled):
    crop, dense = Crop((6, 9), *edges), np.random.default_rng(0).random((6, 9)) < filled
    assert np.array_equal(crop.pixels(Mask.from_array(dense)), crop.of(dense))
    box = Mask.from_box((6, 9), (*crop.corner, *crop.size[::-1]))
    assert crop.mask(crop.of(dense)) == Mask.from_array(dense) & box


def test_each_unit_is_in_one_attention_window_whose_padding_makes_it_whole():
    units = np.random.default_rng(0).random((9, 16)) < 0.6
    image = np.random.default_rng(0).random((3, 9 * 32, 16 * 32), np.float32)
    inputs = encoder_inputs(image, units)
    assert inputs["windows"].ravel()[inputs["places"]].tolist() == list(range(units.sum()))
    assert np.allclose(np.exp(inputs["padding"]).sum(1), 49)
    pixels = inputs["pixels"][:, :, 3:, 3:].transpose(0, 2, 3, 1)
    assert np.array_equal(pixels, gather(image.transpose(1, 2, 0), units))
    assert np.array_equal(gather(scatter(pixels, units), units), pixels)
