"""Upright boxes."""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats


class Box(NamedTuple):
    """In pixels from 0: the box (0, 0, 1, 1) covers exactly the first pixel."""

    left: float
    top: float
    width: float
    height: float

    @property
    def centre(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top + self.height / 2

    @property
    def edges(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom."""
        return self.left, self.top, self.left + self.width, self.top + self.height

    def iou(self, other: "Box") -> float:
        return float(box_ious(np.array([self], float), np.array([other], float)).item())

    def union(self, other: "Box") -> "Box":
        """The smallest box around both."""
        left, top = map(min, self.edges[:2], other.edges[:2])
        right, bottom = map(max, self.edges[2:], other.edges[2:])
        return Box(left, top, right - left, bottom - top)

    def overlaps(self, other: "Box") -> bool:
        return bool(box_intersections(np.array([self]), np.array([other]))[0, 0])


def box_intersections(first: Array, second: Array) -> Floats:
    """The area that each row of `first` shares with each of `second`. Rows are left, top, width, height."""
    widths, heights = (
        np.minimum.outer(a + a_size, b + b_size) - np.maximum.outer(a, b)
        for a, a_size, b, b_size in zip(first.T[:2], first.T[2:], second.T[:2], second.T[2:], strict=True)
    )
    return np.asarray(widths.clip(0) * heights.clip(0))


def box_areas(boxes: Array) -> Floats:
    """From the corners, as the intersections are, so that rounding cannot make a box differ from itself."""
    left, top, width, height = boxes.T
    return np.asarray((left + width - left) * (top + height - top))


def box_ious(first: Array, second: Array) -> Floats:
    """The IoU of each row of `first` with each of `second`."""
    shared = box_intersections(first, second)
    return np.asarray(shared / np.maximum(box_areas(first)[:, None] + box_areas(second) - shared, 1e-12))
