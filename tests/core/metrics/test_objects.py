"""Which objects, frames and pixels the object measures count."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import tubelab.core as tubelab
from tests.samples import moving_boxes
from tubelab.core.evaluation.video import score_video
from tubelab.core.frames import fill_names
from tubelab.core.labels.annotation import Annotation, Key, RegionMask
from tubelab.core.labels.annotation_segmentation import AnnotationSegmentation
from tubelab.core.labels.frame import LabelledFrame
from tubelab.core.labels.instances import Instance, Instances
from tubelab.core.labels.regions import Region
from tubelab.core.labels.runs import IGNORE, Mask
from tubelab.core.labels.segmentation import InMemory, InstanceSegmentation
from tubelab.core.labels.tracking_rules import ScoredClass, TrackingRules
from tubelab.core.metrics import jf
from tubelab.core.metrics.counting.pairs import mask_intersections
from tubelab.core.metrics.registry import METRICS

SHAPE, FRAMES = (40, 60), fill_names({}, range(4))


def block(left, right):
    dense = np.zeros(SHAPE, bool)
    dense[10:30, left:right] = True
    return Mask.from_array(dense)


WHOLE, PART, APART = block(10, 40), block(15, 25), block(45, 55)


class Still(InstanceSegmentation):
    """The same instances on every frame."""

    def __init__(self, *instances):
        super().__init__(FRAMES)
        self.rows, self.reads = instances, 0

    def instances(self, frame, level=0):
        self.reads += 1
        return Instances.of(self.rows)

    def shape(self, frame):
        return SHAPE

    def origin(self, frame=None):
        return "still"


def by_object(result, truth, name):
    metric = METRICS[name]
    (score,) = score_video("v", result, {"ann": truth}, [metric])[metric]
    return {row["object"]: row.get("iou", row.get("j")) for row in metric.describe_objects(score)}


OBJECT_METRICS = pytest.mark.parametrize("name", ["iou", "box-iou", "jf", "jf-unsupervised"])


@OBJECT_METRICS
def test_a_covered_true_object_is_scored(name):
    truth = Still(Instance(1, PART), Instance(2, WHOLE))
    assert by_object(Still(Instance(2, WHOLE)), truth, name) == {1: 0, 2: 1}
    assert by_object(Still(Instance(2, WHOLE), Instance(1, PART)), truth, name) == {1: 1, 2: 1}


@OBJECT_METRICS
def test_a_crowd_is_no_object(name):
    truth = Still(Instance(1, PART), Instance(2, APART, crowd=True))
    assert by_object(Still(Instance(1, PART)), truth, name) == {1: 1}


@pytest.mark.parametrize("order", [1, -1])
def test_in_the_label_map_the_higher_score_wins_and_crowds_lie_below(order):
    rows = [Instance(1, PART, score=0.9), Instance(2, WHOLE, score=0.1), Instance(3, block(0, 60), crowd=True)]
    labels = Still(*rows[::order]).labels(0)
    assert [labels.value_at(15, column) for column in (5, 12, 20)] == [IGNORE, 2, 1]


@OBJECT_METRICS
def test_paint_under_another_region_costs_nothing_whether_an_export_kept_it_or_not(name):
    items = {Key("region", 0, n): Region.plain(n) for n in (1, 2)}
    for frame in FRAMES:
        items |= {Key("mask", frame, 1): RegionMask(WHOLE.pack()), Key("mask", frame, 2): RegionMask(PART.pack())}
    painted = AnnotationSegmentation(Annotation(SHAPE, items), FRAMES, "ann")
    flat = InMemory({frame: [painted.labels(frame)] for frame in FRAMES})
    for export in (flat, Still(Instance(1, WHOLE), Instance(2, PART))):
        assert by_object(export, painted, name) == {1: 1, 2: 1}
        assert by_object(painted, export, name) == {1: 1, 2: 1}


def test_instances_keep_what_they_were_given_and_are_read_once():
    rows = Instance(7, PART, None, "car", 3, 0.5, False, 0.25), Instance(-1, None, (1.5, 2, 3, 4), crowd=True)
    frame = LabelledFrame(Still(*rows), 0)
    assert tuple(frame.instances) == rows
    assert frame.instances.bounds().tolist() == [[15, 10, 10, 20], [1.5, 2, 3, 4]]
    assert frame.segmentation.reads == 1


@given(st.integers(0, 10**6))
def test_intersections_of_masks(seed):
    dense = np.random.default_rng(seed).random((5, 4, 6)) < np.array([0, 0.2, 0.5, 0.8, 1])[:, None, None]
    masks = list(map(Mask.from_array, dense))
    assert np.array_equal(mask_intersections(masks, masks[1:]), np.einsum("ayx,byx->ab", dense, dense[1:], dtype=int))


def test_intersections_of_many_masks():
    cells = np.kron(np.arange(30).reshape(5, 6), np.ones((4, 5), int))
    first, second = ([each == n for n in range(31)] for each in (cells, np.roll(cells, (1, 2), (0, 1))))
    found = mask_intersections(*([Mask.from_array(mask) or None for mask in side] for side in (first, second)))
    assert found.tolist() == [[(a & b).sum() for b in second] for a in first]


def test_iou_leaves_out_frames_where_neither_side_has_the_object():
    truth = np.zeros((100, 8, 8), int)
    truth[:5, :4] = 1
    assert [each.iou for each in tubelab.iou(np.zeros_like(truth), truth)] == [0]
    assert [each.iou for each in tubelab.iou(np.roll(truth, 1, axis=0), truth)] == [approx(4 / 6)]


@pytest.mark.parametrize("late_id", [1, 2])
@pytest.mark.parametrize("enters", [1, 2, 4])
def test_jf_scores_a_late_object_from_the_frame_after_it_is_given(late_id, enters):
    truth = moving_boxes(6)
    truth[:enters][truth[:enters] == late_id] = 0
    result = truth.copy()
    result[enters + 1 :][result[enters + 1 :] == late_id] = 0
    assert {each.truth: each.j.mean for each in tubelab.jf(result, truth)} == {late_id: 0, 3 - late_id: 1}
    assert [each.j.mean for each in tubelab.jf(truth, truth)] == [1, 1]


def test_jf_names_an_object_that_has_no_frame_to_be_scored_on():
    truth = moving_boxes(6)
    truth[:5][truth[:5] == 2] = 0
    assert tubelab.evaluate(truth, truth, ["jf"])["remarks"] == [
        "video: jf leaves out ids 2, which enter on the last frame."
    ]


def test_jf_says_when_ids_merely_differ_and_not_when_they_switch():
    truth = moving_boxes(8)
    swapped = np.array([0, 2, 1])[truth]
    (remark,) = tubelab.evaluate(truth, swapped, ["jf"])["remarks"]
    assert "object 1 as 2, object 2 as 1" in remark
    assert "jf-unsupervised" in remark
    assert tubelab.evaluate(truth, np.concatenate([truth[:3], swapped[3:]]), ["jf"])["remarks"] == []


def test_a_box_on_a_row_that_is_not_scored_is_neither_right_nor_wrong():
    class Hidden(Still):
        def instances(self, frame, level=0):
            return Instances.of([Instance(1, PART, crowd=frame >= 2)])

    assert by_object(Still(Instance(7, PART)), Hidden(), "box-iou") == {1: 1}


def test_box_iou_scores_only_the_classes_of_the_benchmark():
    class Cars(Still):
        tracking_rules = TrackingRules((ScoredClass("car", 1),))

    truth = Cars(Instance(1, PART, class_number=1), Instance(2, APART, class_number=2))
    assert by_object(Still(Instance(7, PART)), truth, "box-iou") == {1: 1}


@pytest.mark.parametrize("name", ["hota", "ap"])
def test_a_result_without_classes_matches_all_classes_though_a_true_object_has_none(name):
    truth, metric = Still(Instance(1, PART, category="cat"), Instance(2, APART)), METRICS[name]
    scores = score_video("v", Still(Instance(8, PART), Instance(9, APART)), {"ann": truth}, [metric])
    assert metric.combine([scores])[name] == 1


@pytest.mark.parametrize("seed", range(4))
def test_unsupervised_jf_loses_nothing_by_skipping_objects_that_lie_far_apart(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    truth, result = np.zeros((2, 6, 60, 90), int)
    for side in (truth, result):
        for frame, region in np.argwhere(rng.random((6, 9)) < 0.6):
            top, left = rng.integers(0, (55, 85))
            side[frame, top : top + 12, left : left + 12] = region + 1
    truth[0], result[1] = 1, 2  # a mask without an outline
    found = tubelab.jf(result, truth, unsupervised=True)
    monkeypatch.setattr(jf, "box_intersections", lambda first, second: np.ones((len(first), len(second))))
    monkeypatch.setattr(
        jf._Series, "means_apart", lambda series, *ids: {pair: series.figures(*pair).mean() for pair in product(*ids)}
    )
    assert found == tubelab.jf(result, truth, unsupervised=True)
