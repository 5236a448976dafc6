"""One frame of a result beside the same frame of one annotator, with the tables of their overlaps."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Array
from ...labels.boxes import box_areas, box_intersections, box_ious
from ...labels.frame import LabelledFrame
from ...labels.runs import BACKGROUND, IGNORE, MAX_ID, Mask
from ...labels.stretch import MaskRuns, Stretch
from .contingency import ContingencyTable

MATCH_IOU = 0.5
"""The least overlap at which two detections are the same object."""

_FEW_PAIRS = 400
"""Comparing so many masks is quicker than finding their boxes first."""
_NO_EDGES = np.zeros(0, np.int32)


class ObjectOverlaps(NamedTuple):
    """The objects of both sides on one frame, by id, and the areas that they share. Crowds are not objects."""

    truth_areas: Mapping[int, float]
    result_areas: Mapping[int, float]
    shared: Mapping[tuple[int, int], float]
    """By true id and result id, for the objects that overlap."""
    ignored: Mapping[int, float]
    """How much of each result object lies where the truth says "ignore"."""

    def ious(self, *, forgive_ignored: bool = True) -> dict[tuple[int, int], float]:
        """By true id and result id. Unless they are forgiven, a result's pixels on "ignore" count as wrong."""
        ignored = self.ignored if forgive_ignored else {}
        return {
            (true, found): area / (self.truth_areas[true] + self.result_areas[found] - ignored.get(found, 0) - area)
            for (true, found), area in self.shared.items()
        }


class FramePair:
    """What a metric counts: a frame of the result, and that frame as one annotator labelled it.

    The tables are made when first asked for, and all metrics share them.
    """

    def __init__(
        self,
        result: LabelledFrame,
        truth: LabelledFrame,
        position: int = 0,
        earlier: Sequence["FramePair"] = (),
        annotators: int = 1,
        kept: dict[object, Any] | None = None,
    ) -> None:
        self.result, self.truth = result, truth
        self.position = position
        """The frame's place among the result's frames, from 0."""
        self.earlier, self.annotators = earlier, annotators
        """The same frame with each annotator who comes before this one, and how many labelled it in all."""
        self.kept: dict[object, Any] = {} if kept is None else kept
        """For what a metric finds slow to compute. Live scores keep it until either side of this pair is edited."""

    @cached_property
    def table(self) -> ContingencyTable:
        """Of the two label maps."""
        return ContingencyTable.of(self.result.labels, self.truth.labels)

    @cached_property
    def mask_overlaps(self) -> ObjectOverlaps:
        """Of the masks as they are, also where objects of one side cover each other."""
        if self.result.has_overlaps or self.truth.has_overlaps:
            return _mask_overlaps(self.result.masks, self.truth.masks, self.truth.labels.mask([IGNORE]))
        return _table_overlaps(self.table)

    @cached_property
    def box_overlaps(self) -> ObjectOverlaps:
        """A region without a box of its own has the one around its mask.

        A result's box on a row that the truth does not score, such as a crowd, is neither right nor wrong.
        """
        rows, found = self.truth.instances, self.result.instances.objects()
        scored, rules = ~rows.crowds, self.truth.segmentation.tracking_rules
        if rules and None not in (numbers := [each.number for each in rules.classes]):
            scored &= np.isin(rows.class_numbers, np.array(numbers))
        true, unscored = rows.where(scored), rows.where(~scored & (rows.ids != IGNORE))
        if len(unscored) and len(found):
            on_unscored, on_true = (
                box_ious(found.bounds(), each.bounds()).max(1, initial=0) for each in (unscored, true)
            )
            found = found.where((on_unscored < MATCH_IOU) | (on_unscored <= on_true))
        true_boxes, found_boxes = true.bounds(), found.bounds()
        return ObjectOverlaps(
            dict(zip(true.ids.tolist(), box_areas(true_boxes).tolist(), strict=True)),
            dict(zip(found.ids.tolist(), box_areas(found_boxes).tolist(), strict=True)),
            _cells(true.ids, found.ids, box_intersections(true_boxes, found_boxes)),
            {},
        )

    @cached_property
    def _other_readings(self) -> list["FramePair"]:
        def forms(frame: LabelledFrame) -> list[LabelledFrame]:
            return [frame, frame.flattened] if frame.segmentation.is_annotation and frame.has_overlaps else [frame]

        pairs = [(result, truth) for result in forms(self.result) for truth in forms(self.truth)]
        return [FramePair(result, truth, self.position) for result, truth in pairs[1:]]

    def readings(self) -> list["FramePair"]:
        """This pair, and those in which an annotator's masks are only what shows of them.

        Paint that lies under another region may be meant, or be left over from a rough stroke. So object measures score
        an annotator's region with it or without it, whichever fits better.
        """
        return [self, *self._other_readings]


class StretchPair(NamedTuple):
    """Many frames of a result beside the same frames of one annotator. Both have masks, or both only boxes."""

    result: Stretch
    truth: Stretch
    positions: Sequence[int]
    kept: dict[object, Any]
    """For what several metrics derive from it."""


def pair_with_annotators(
    result: LabelledFrame,
    truths: Mapping[str, LabelledFrame],
    position: int,
    kept: Mapping[str, dict[object, Any]] | None = None,
) -> dict[str, FramePair]:
    pairs: dict[str, FramePair] = {}
    for name, truth in truths.items():
        pairs[name] = FramePair(
            result, truth, position, tuple(pairs.values()), len(truths), kept[name] if kept else None
        )
    return pairs


def _table_overlaps(table: ContingencyTable) -> ObjectOverlaps:
    # Plain Python, because most frames have a handful of objects.
    truths: dict[int, int] = defaultdict(int)
    results: dict[int, int] = defaultdict(int)
    shared, ignored = {}, {}
    for key, count in zip(table.keys.tolist(), table.counts.tolist(), strict=True):
        true, found = key & IGNORE, key >> 32
        if is_object := BACKGROUND < true <= MAX_ID:
            truths[true] += count
        if BACKGROUND < found <= MAX_ID:
            results[found] += count
            if is_object:
                shared[true, found] = count
            elif true == IGNORE:
                ignored[found] = count
    return ObjectOverlaps(dict(truths), dict(results), shared, ignored)


def _mask_overlaps(results: Mapping[int, Mask], truths: Mapping[int, Mask], ignored: Mask) -> ObjectOverlaps:
    areas = mask_intersections([*truths.values(), ignored], list(results.values()))
    return ObjectOverlaps(
        {region: mask.area for region, mask in truths.items()},
        {region: mask.area for region, mask in results.items()},
        _cells(np.array(list(truths), np.int64), np.array(list(results), np.int64), areas[:-1]),
        {region: area for region, area in zip(results, areas[-1].tolist(), strict=True) if area},
    )


def _cells(truth_ids: Array, result_ids: Array, areas: Array) -> dict[tuple[int, int], float]:
    rows, columns = np.nonzero(areas)
    pairs = zip(truth_ids[rows].tolist(), result_ids[columns].tolist(), strict=True)
    return dict(zip(pairs, areas[rows, columns].tolist(), strict=True))


def mask_intersections(first: Sequence[Mask | None], second: Sequence[Mask | None]) -> Array:
    """The pixels that each mask of `first` shares with each of `second`."""
    a, b = (MaskRuns.of([mask.edges if mask else _NO_EDGES for mask in side]) for side in (first, second))
    shared = np.ones((len(first), len(second)), np.int64)
    if shared.size > _FEW_PAIRS:
        boxes = (np.array([mask.box() if mask else (0, 0, 0, 0) for mask in side]) for side in (first, second))
        shared *= box_intersections(*boxes) > 0
    rows, columns = shared.nonzero()
    shared[rows, columns] = a.shared_areas(b, rows, columns)
    return shared
