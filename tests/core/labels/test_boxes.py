"""A tube is the boxes of a region: in edits, as the truth, and when labels are imported or adopted."""

import numpy as np
import pytest

from tubelab.core.errors import InputError
from tubelab.core.frames import fill_names
from tubelab.core.labels.annotation import Annotation, Key, RegionMask
from tubelab.core.labels.annotation_segmentation import AnnotationSegmentation, LeftOut, as_boxes, with_box_frames
from tubelab.core.labels.boxes import Box
from tubelab.core.labels.editing import edits, tube_edits
from tubelab.core.labels.editing.adopting import FoundRegion, add_found, adopt
from tubelab.core.labels.instances import Instance, Instances
from tubelab.core.labels.regions import Region
from tubelab.core.labels.runs import IGNORE, Mask
from tubelab.core.labels.segmentation import InstanceSegmentation

SHAPE, TIMELINE = (20, 40), range(12)
NAMES = fill_names({}, TIMELINE)


def box(left):
    return Box(left, 2, 4, 4)


def square(left):
    pixels = np.zeros(SHAPE, bool)
    pixels[2:6, left : left + 4] = True
    return Mask.from_array(pixels)


def drawn(*tubes):
    """Regions 1, 2 ... each with its key boxes' left edges by frame."""
    annotation = Annotation(SHAPE)
    for region, lefts in enumerate(tubes, 1):
        for frame, left in lefts.items():
            annotation.apply(tube_edits.set_box(annotation, Region.plain(region), frame, box(left), TIMELINE).changes)
    return annotation


def paint(annotation, region, *frames, state="drawn"):
    masks = {Key("mask", frame, region): RegionMask(square(30).pack(), state) for frame in frames}
    annotation.apply({Key("region", 0, region): annotation.region(region), **masks})


def lefts(annotation):
    return {n: {frame: each.left for frame, each in tube.boxes.items()} for n, tube in annotation.tubes.items()}


def truth(annotation, **options):
    return AnnotationSegmentation(annotation, NAMES, "work", **options)


class Listed(InstanceSegmentation):
    def __init__(self, rows, content="regions"):
        super().__init__({frame: NAMES[frame] for frame in rows})
        self.rows, self._content = rows, content

    timeline = NAMES
    content = property(lambda self: self._content)
    has_boxes = True

    def instances(self, frame, level=0):
        return Instances.of(self.rows[frame])

    def shape(self, frame):
        return SHAPE

    def origin(self, frame=None):
        return "file"


def imported(source):
    edit = edits.import_segmentation(source)
    return Annotation(SHAPE, edit.changes), edit.remarks


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda a: edits.delete(a, 1, None), {2: {2: 20, 3: 21}}),
        (lambda a: edits.delete(a, 1, range(1, 2)), {1: {0: 0, 2: 2}, 2: {2: 20, 3: 21}}),
        (lambda a: edits.merge(a, 2, 1, None), {1: {0: 0, 1: 1, 2: 2, 3: 21}}),
        (lambda a: edits.merge(a, 2, 1, range(3, 9)), {1: {0: 0, 1: 1, 2: 2, 3: 21}, 2: {2: 20}}),
        (lambda a: edits.swap(a, 1, 2, range(2, 9)), {1: {0: 0, 1: 1, 2: 20, 3: 21}, 2: {2: 2}}),
        (lambda a: edits.split(a, 1, 1), {1: {0: 0}, 2: {2: 20, 3: 21}, 3: {1: 1, 2: 2}}),
        (lambda a: tube_edits.cut_tube(a, 1, 2), {1: {0: 0, 1: 1}, 2: {2: 20, 3: 21}, 3: {2: 2}}),
        (lambda a: tube_edits.delete_tube(a, 2), {1: {0: 0, 1: 1, 2: 2}}),
    ],
)
def test_edits_of_regions_carry_their_boxes_and_respect_the_lock(edit, expected):
    annotation = drawn({0: 0, 2: 2}, {2: 20, 3: 21})
    locked = annotation.copy()
    annotation.apply(edit(annotation).changes)
    assert lefts(annotation) == expected
    assert annotation.regions.keys() == expected.keys()
    for n, tube in annotation.tubes.items():
        assert tube.id == n
        assert tube.interpolated.isdisjoint({min(tube.boxes), max(tube.boxes)})
    for n in (1, 2):
        locked.apply(edits.change_region(locked, n, "", locked=True).changes)
    with pytest.raises(InputError, match="locked"):
        edit(locked)


def test_merged_regions_have_the_box_around_both():
    annotation = drawn({2: 2}, {2: 20})
    annotation.apply(edits.merge(annotation, 2, 1, None).changes)
    assert annotation.tubes[1].boxes == {2: Box(2, 2, 22, 4)}


def test_joining_fills_the_gap_between_two_tubes_and_brings_the_masks():
    annotation = drawn({0: 0}, {3: 6})
    paint(annotation, 2, 3)
    annotation.apply(tube_edits.join_tubes(annotation, 1, 2, TIMELINE).changes)
    assert lefts(annotation) == {1: {0: 0, 1: 2, 2: 4, 3: 6}}
    assert annotation.masks(3) == {1: square(30)}


def test_a_gap_in_a_tube_outlasts_edits_beside_it():
    annotation = drawn({0: 0, 6: 6})
    annotation.apply(edits.delete(annotation, 1, range(3, 5)).changes)
    annotation.apply(tube_edits.set_box(annotation, annotation.regions[1], 2, box(4), TIMELINE).changes)
    assert lefts(annotation) == {1: {0: 0, 1: 2, 2: 4, 5: 5, 6: 6}}
    annotation.apply(tube_edits.set_box(annotation, annotation.regions[1], 6, None, TIMELINE).changes)
    assert lefts(annotation) == {1: {0: 0, 1: 2, 2: 4, 5: 5}}


def test_boxes_alone_are_truth_from_the_first_to_the_last_and_everywhere_once_the_video_is_done():
    annotation = drawn({2: 0, 3: 1}, {7: 9})
    work = truth(annotation)
    assert work.content == "boxes"
    assert list(work.frames) == [2, 3, 4, 5, 6, 7]
    annotation.apply(edits.mark_done(10, True).changes)
    assert list(work.frames) == [2, 3, 4, 5, 6, 7, 10]
    annotation.apply(edits.change_video(annotation, "", status="done").changes)
    assert list(work.frames) == list(TIMELINE)


def test_a_frame_with_only_boxes_is_no_truth_for_masks():
    annotation = drawn({0: 0, 4: 4})
    paint(annotation, 1, 1)
    paint(annotation, 1, 2, state="propagated")
    annotation.apply(edits.mark_done(3, True).changes)
    work = truth(annotation)
    assert (work.content, list(work.frames)) == ("regions", [1])
    assert LeftOut.of([work]) == LeftOut(unreviewed=1, boxes_only=3)
    assert list(work.instances(1)) == [Instance(1, square(30), box(1))]
    assert list(as_boxes(work).frames) == [0, 1, 2, 3, 4]
    assert [list(with_box_frames(work).masks(frame)) for frame in range(3)] == [[], [1], []]


def test_boxes_are_not_scored_where_a_region_without_boxes_lacks_its_mask():
    annotation = drawn({0: 0, 4: 4})
    paint(annotation, 2, 1, 3)
    assert list(as_boxes(truth(annotation)).frames) == [0, 1, 3, 4]
    assert list(with_box_frames(truth(annotation)).frames) == [0, 1, 2, 3, 4]


def test_importing_keeps_what_instances_say():
    rows = {
        frame: [
            Instance(4, square(2), None, "car", 3, 0.25),
            Instance(7, None, box(20 + frame), "static person", 7, 0.5, crowd=True, visibility=0.5),
            Instance(2, square(0), box(9), "dog", 18, 0.75 + frame / 8),
        ]
        for frame in range(2)
    }
    source = Listed(rows)
    annotation, remarks = imported(source)
    assert {frame: list(truth(annotation).instances(frame)) for frame in truth(annotation).frames} == rows
    assert annotation.labels(0) == source.labels(0)
    assert not remarks


def test_what_a_project_cannot_hold_is_named():
    annotation, remarks = imported(
        Listed(
            {
                0: [Instance(1, square(0), box(0), "cat", visibility=0.5), Instance(2, square(2), crowd=True)],
                1: [Instance(1, square(0), box(0), "dog"), Instance(0, None, box(9)), Instance(-5, None, box(20))],
            }
        )
    )
    assert annotation.masks(0) == {1: square(0), IGNORE: square(2) - square(0)}
    assert lefts(annotation) == {2: {1: 9}, 3: {1: 20}}
    for word, remark in zip(["crowd", "one class", "visibility", "id 0", "without a track"], remarks, strict=True):
        assert word in remark


def test_frames_that_an_imported_file_skipped_do_not_become_truth():
    annotation, _ = imported(Listed({frame: [Instance(1, None, box(frame))] for frame in (0, 3, 6)}, "boxes"))
    assert list(truth(annotation).frames) == [0, 3, 6]
    for frame in (0, 3):
        annotation.apply(tube_edits.set_box(annotation, Region.plain(2), frame, box(20), TIMELINE).changes)
    assert list(truth(annotation).frames) == [0, 3, 6]


def test_adopted_boxes_are_truth_only_once_accepted():
    source = Listed({frame: [Instance(9, None, box(frame), "car", 3, 0.5)] for frame in range(3)}, "boxes")
    annotation = Annotation(SHAPE)
    annotation.apply(add_found(annotation, adopt(source, None, 0), "Adopt").changes)
    assert not truth(annotation).frames
    assert list(truth(annotation, unreviewed=True).frames) == [0, 1, 2]
    annotation.apply(edits.accept(annotation, range(2)).changes)
    assert list(truth(annotation).frames) == [0, 1]
    assert list(truth(annotation).instances(1)) == [Instance(1, None, box(1), "car", 3, 0.5)]


def test_an_adopted_region_keeps_its_attributes():
    source, annotation = (
        Listed({frame: [Instance(9, None, box(frame))] for frame in range(3)}, "boxes"),
        Annotation(SHAPE),
    )
    source.description.regions[9] = (
        Region.plain(9).with_value("motion", "static").with_value("motion", "moving", range(2, 3))
    )
    annotation.apply(add_found(annotation, adopt(source, 9, 0), "Adopt").changes)
    assert [annotation.region(1).value("motion", frame) for frame in range(3)] == ["static", "static", "moving"]


def test_adopting_keeps_overlaps_and_crowds():
    rows = [Instance(1, square(0), score=0.9), Instance(2, square(2), score=0.1), Instance(3, square(9), crowd=True)]
    annotation = Annotation(SHAPE)
    annotation.apply(add_found(annotation, adopt(Listed({0: rows}), None, 0), "Adopt").changes)
    assert list(annotation.masks(0).items()) == [(2, square(2)), (1, square(0)), (IGNORE, square(9))]


def test_masks_found_for_a_tube_go_to_its_region_and_spare_drawn_ones():
    annotation = drawn({0: 0, 1: 1})
    paint(annotation, 1, 0)
    entries = {frame: RegionMask(square(frame).pack(), "propagated") for frame in range(2)}
    annotation.apply(add_found(annotation, [FoundRegion("", entries, target=1)], "Masks").changes)
    assert [annotation.masks(frame) for frame in range(2)] == [{1: square(30)}, {1: square(1)}]


def test_a_new_class_brings_its_own_number():
    annotation, _ = imported(
        Listed({0: [Instance(1, square(0), None, "car", 3), Instance(2, square(9), None, "bus", 6)]})
    )
    for name, number in [("bus", 6), ("tram", None)]:
        annotation.apply(edits.change_region(annotation, 1, "", category=name).changes)
        assert annotation.regions[1].class_number == number
