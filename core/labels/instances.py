"""The objects of one frame as a file lists them: they may overlap, and each has a mask, a box or both."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Bools, Floats
from .boxes import Box
from .runs import IGNORE, Mask

NO_CLASS = -1


class Instance(NamedTuple):
    """One region on one frame."""

    id: int
    """The region's. A detection that belongs to no track has a negative one."""
    mask: Mask | None = None
    box: Box | None = None
    """Only if one was given or drawn; see `Instances.bounds`."""
    category: str = ""
    class_number: int | None = None
    """As the file numbers the class."""
    score: float | None = None
    crowd: bool = False
    """An area to leave out of scores, such as a crowd or a row flagged to be ignored, and not an object."""
    visibility: float | None = None
    """The share of the object that shows."""
    truncation: float | None = None
    occlusion: float | None = None
    """This and `truncation` are on the file's own scale, such as KITTI's 0 to 3."""


def _known(value: float) -> float | None:
    return None if math.isnan(value) else value


def _numbers(values: tuple[float | None, ...]) -> Floats:
    """Most files give none, and converting each None to NaN is slow."""
    return np.full(len(values), np.nan) if values.count(None) == len(values) else np.array(values, float)


@dataclass(frozen=True, eq=False)
class Instances:
    """A frame's instances as columns, so that metrics can work on whole crowds at once. Iterating gives `Instance`s.

    Each array has a row per instance, and NaN stands for a number that is not given.
    """

    ids: Array
    masks: Array
    """`Mask` objects or None."""
    boxes: Floats
    categories: Array
    """`str` objects."""
    class_numbers: Array
    """`NO_CLASS` where there is none."""
    scores: Floats
    crowds: Bools
    visibilities: Floats
    truncations: Floats
    occlusions: Floats

    @classmethod
    def of(cls, instances: Iterable[Instance]) -> "Instances":
        columns = list(zip(*instances, strict=True)) or [()] * len(Instance._fields)
        ids, masks, boxes, categories, numbers, scores, crowds, *shares = columns
        return cls(
            np.array(ids, np.int64),
            np.fromiter(masks, object, len(ids)),
            np.array([box or (math.nan,) * 4 for box in boxes], float)
            if any(boxes)
            else np.full((len(ids), 4), np.nan),
            np.fromiter(categories, object, len(ids)),
            np.array([NO_CLASS if number is None else number for number in numbers], np.int64),
            _numbers(scores),
            np.array(crowds, bool),
            *map(_numbers, shares),
        )

    @classmethod
    def concatenated(cls, parts: Iterable["Instances"]) -> "Instances":
        return cls(*map(np.concatenate, zip(*map(_columns, [cls.of(()), *parts]), strict=True)))

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Instance]:
        columns = (column.tolist() for column in _columns(self))
        for region, mask, box, category, number, score, crowd, *shares in zip(*columns, strict=True):
            given = None if math.isnan(box[0]) else Box(*box)
            class_number = None if number == NO_CLASS else number
            yield Instance(region, mask, given, category, class_number, _known(score), crowd, *map(_known, shares))

    def where(self, rows: Array | slice) -> "Instances":
        return Instances(*[column[rows] for column in _columns(self)])

    def objects(self) -> "Instances":
        """Without the crowds."""
        return self.where(~self.crowds) if self.crowds.any() else self

    def bounds(self) -> Floats:
        """Each instance's box: the one given, or else the one around its mask."""
        lacking = np.flatnonzero(np.isnan(self.boxes[:, 0]))
        boxes = self.boxes.copy() if len(lacking) else self.boxes
        for row in lacking:
            boxes[row] = self.masks[row].box() if self.masks[row] else 0
        return boxes

    def stacked_masks(self) -> dict[int, Mask]:
        """A mask per region, lowest first: a higher score covers a lower one, and otherwise a later row an earlier.

        What crowds cover and objects do not is the region `IGNORE`.
        """
        masks: dict[int, Mask] = {}
        crowds: list[Mask] = []
        for row in self.scores.argsort(kind="stable").tolist():  # rows without a score come last
            region, mask = int(self.ids[row]), self.masks[row]
            if mask and self.crowds[row] and region != IGNORE:
                crowds.append(mask)
            elif mask:
                masks[region] = masks.pop(region) | mask if region in masks else mask
        ignored = masks.pop(IGNORE, None)
        for crowd in crowds:
            uncovered = crowd.without(masks.values())
            ignored = ignored | uncovered if ignored else uncovered
        return masks | {IGNORE: ignored} if ignored else masks


_columns = attrgetter(*(column.name for column in fields(Instances)))
