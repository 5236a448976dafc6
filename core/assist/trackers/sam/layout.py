"""Where the network looks on a frame, at what resolution, and which objects share an encoding.

The encoder takes only the units near the objects. Their size balances the time, which follows their number, against the
error along the outlines, which follows their size. So thin objects are seen from closer than plump ones.
"""

import math
from collections.abc import Mapping
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from ....arrays import Array, Bools, Shape
from ....labels.runs import Mask
from ....labels.shaping.crops import Crop
from ....video.flow import shrunk_shape

MARGIN = 1.2
"""A unit is taken if its centre is within so many units of where the object is expected."""
_SKETCH_PIXELS = 320 * 180
_USUAL_PIXELS = 854 * 480
_FINEST = 14
"""With units of fewer pixels than this at 480 rows, the picture's own blur outweighs the network's."""
_PLAIN_DETAIL = 0.045
"""The need for detail of an object that is all inside: its outline should still be in the right place."""
_OWN_COST = 0.35
"""What an object's memory attention and decoder cost for a unit, beside the encoder."""
_SIZES = 3 * 1.06 ** np.arange(60)
"""The sizes of a unit to choose from, in cells of the sketch."""


class Sketch:
    """A coarse grid over the picture, on which places are planned. Points are x and y in its cells."""

    def __init__(self, shape: Shape) -> None:
        self.picture_shape, self.shape = shape, shrunk_shape(shape, _SKETCH_PIXELS)
        self.cell = np.divide(shape, self.shape)[::-1]
        """Its width and height in pixels."""
        self.usual_pixel = math.sqrt(self.shape[0] * self.shape[1] / _USUAL_PIXELS)
        """In cells, a pixel of the same picture at 480 rows."""

    def points(self, mask: Mask) -> Array:
        """The centres of the cells that the mask touches."""
        rows, columns = np.divmod(mask.positions()[:: max(1, int(self.cell.min() / 2))], mask.shape[1])
        touched = self._drawn((np.column_stack([columns, rows]) + 0.5) / self.cell)
        return (np.argwhere(touched)[:, ::-1] + 0.5).astype(np.float32)

    def positions(self, points: Array) -> Array:
        """In the picture, counted in raster order: the pixels in the middle of the points' cells."""
        columns, rows = ((np.argwhere(self._drawn(points))[:, ::-1] + 0.5) * self.cell).astype(np.int32).T
        return np.asarray(rows * self.picture_shape[1] + columns)

    def _drawn(self, points: Array) -> Array:
        drawn = np.zeros(self.shape, np.uint8)
        drawn[self.indices(points)] = 1
        return drawn

    def indices(self, points: Array) -> tuple[Array, Array]:
        """Rows and columns. A point outside takes the nearest cell."""
        cells = points.astype(np.int32)
        return cells[:, 1].clip(0, self.shape[0] - 1), cells[:, 0].clip(0, self.shape[1] - 1)

    def distances(self, points: Array) -> Array:
        return cv2.distanceTransform(1 - self._drawn(points), cv2.DIST_L2, 3)

    def detail(self, points: Array) -> float:
        """How much of an object is outline, for a pixel at 480 rows."""
        drawn = self._drawn(points)
        outline = len(points) - cv2.countNonZero(cv2.erode(drawn, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))))
        return outline / len(points) * self.usual_pixel + _PLAIN_DETAIL


class Search(NamedTuple):
    """Where to look for one object."""

    distances: Array
    """From each cell of the sketch to where the object may be."""
    detail: float
    is_wide: bool = False
    """Whether the object is missing, so that far more is searched than it can cover."""


class Look(NamedTuple):
    """One pass of the encoder."""

    window: Crop
    units: dict[int, Bools]
    """Those of each region."""
    size: float
    """Of a unit, in cells of the sketch."""


class Budget(NamedTuple):
    price: float
    """Of a unit, in terms of the error that it must save."""
    most_units: int
    """For one pass of the encoder, whose global attention takes time with the square of their number."""


def _unit_counts(distances: Array) -> Array:
    """For each of `_SIZES`. The distances are bytes."""
    within = cv2.calcHist([distances], [0], None, [256], [0, 256]).ravel().astype(np.int64).cumsum()
    return np.asarray(np.interp(MARGIN * _SIZES, np.arange(1, 257), within) / _SIZES**2)


class _Group(NamedTuple):
    regions: list[int]
    distances: Array
    """In whole cells, as bytes, which are quick to count."""
    own_costs: Array
    """For each of `_SIZES`: the regions' errors, and the price of the work that they cannot share."""
    costs: Array


def _group(regions: list[int], distances: Array, own_costs: Array, budget: Budget) -> _Group:
    counts = _unit_counts(distances)
    costs = own_costs + budget.price * counts * (1 + counts / 2000)
    return _Group(regions, distances, own_costs, np.where(counts > budget.most_units, np.inf, costs))


def _span(near: Array, cell: float, size: float, limit: int) -> tuple[int, int, int]:
    """Along one axis: the window's start and end, and its number of units. They have whole pixels if there is room."""
    start, end = (np.flatnonzero(near)[[0, -1]] + [0, 1]) * cell
    count = max(2, round((end - start) / (size * cell)))
    length = min(count * math.ceil((end - start) / count), limit)
    first = min(max(round((start + end - length) / 2), 0), limit - length)
    return first, first + length, count


def _look(sketch: Sketch, group: _Group, searches: Mapping[int, Search]) -> Look:
    size = float(_SIZES[group.costs.argmin()])
    near = reduce(np.minimum, (searches[region].distances for region in group.regions)) <= MARGIN * size
    left, right, columns = _span(near.max(0), sketch.cell[0], size, sketch.picture_shape[1])
    top, bottom, rows = _span(near.max(1), sketch.cell[1], size, sketch.picture_shape[0])
    shares = (np.indices((rows, columns))[::-1].reshape(2, -1).T + 0.5) / (columns, rows)
    centres = sketch.indices((shares * (right - left, bottom - top) + (left, top)) / sketch.cell)
    distances = {region: searches[region].distances[centres].reshape(rows, columns) for region in group.regions}
    units = {region: each <= max(MARGIN * size, each.min()) for region, each in distances.items()}
    return Look(Crop(sketch.picture_shape, left, top, right, bottom), units, size)


def plan_looks(sketch: Sketch, searches: Mapping[int, Search], budget: Budget) -> list[Look]:
    """Each region joins the group with which it saves most, if any."""
    blur = np.hypot(_SIZES / sketch.usual_pixel, _FINEST)
    groups: list[_Group] = []
    for region, (exact, detail, _) in sorted(searches.items(), key=lambda item: item[1].detail):
        distances = exact.clip(0, 255).astype(np.uint8)
        own_costs = detail * blur + _OWN_COST * budget.price * _unit_counts(distances)
        alone = _group([region], distances, own_costs, budget)
        joined = [
            _group([*each.regions, region], np.minimum(each.distances, distances), each.own_costs + own_costs, budget)
            for each in groups
        ]
        extras = [new.costs.min() - old.costs.min() for new, old in zip(joined, groups, strict=True)]
        if extras and min(extras) < alone.costs.min():
            groups[np.argmin(extras)] = joined[np.argmin(extras)]
        else:
            groups.append(alone)
    return [_look(sketch, group, searches) for group in groups]


def all_units(look: Look) -> Bools:
    return reduce(np.logical_or, look.units.values())
