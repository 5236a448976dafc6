"""The part of a picture, or of a mask, that an operation needs as pixels."""

from typing import NamedTuple, Self

import numpy as np

from ...arrays import Array, Shape
from ..runs import Mask


class Crop(NamedTuple):
    """A rectangle that lies within a picture of this shape."""

    shape: Shape
    left: int
    top: int
    right: int
    bottom: int
    """With `right`, just past the last pixel."""

    @classmethod
    def whole(cls, shape: Shape) -> Self:
        return cls(shape, 0, 0, shape[1], shape[0])

    @classmethod
    def clipped(cls, shape: Shape, left: int, top: int, right: int, bottom: int) -> Self:
        left, right = (min(max(int(x), 0), shape[1]) for x in (left, right))
        top, bottom = (min(max(int(y), 0), shape[0]) for y in (top, bottom))
        return cls(shape, left, top, right, bottom)

    @classmethod
    def around(cls, mask: Mask, margin: int = 0) -> Self:
        """The mask must not be empty."""
        left, top, width, height = mask.box()
        return cls.clipped(mask.shape, left - margin, top - margin, left + width + margin, top + height + margin)

    @property
    def size(self) -> Shape:
        return self.bottom - self.top, self.right - self.left

    @property
    def area(self) -> int:
        return self.size[0] * self.size[1]

    @property
    def corner(self) -> tuple[int, int]:
        return self.left, self.top

    def joined(self, other: "Crop") -> "Crop":
        return Crop(self.shape, *map(min, self.corner, other.corner), *map(max, self[3:], other[3:]))

    def overlaps(self, other: "Crop") -> bool:
        return (
            self.left < other.right and other.left < self.right and self.top < other.bottom and other.top < self.bottom
        )

    def of(self, picture: Array) -> Array:
        return picture[self.top : self.bottom, self.left : self.right]

    def pixels(self, mask: Mask) -> Array:
        """As bytes that are 0 or 1."""
        (height, width), (rows, columns) = self.size, np.divmod(mask.edges, self.shape[1])
        edges = ((rows - self.top) * width + (columns - self.left).clip(0, width)).clip(0, height * width)
        lengths = np.diff(edges, prepend=0, append=height * width)
        return np.repeat((np.arange(len(lengths)) & 1).astype(np.uint8), lengths).reshape(height, width)

    def mask(self, pixels: Array) -> Mask:
        """The whole picture's mask that has these pixels, and none outside the rectangle."""
        height, width = self.size
        spaced = np.zeros((height, width + (width < self.shape[1])), np.bool_)  # the extra column ends each row's runs
        spaced[:, :width] = pixels
        rows, columns = np.divmod(Mask.from_array(spaced).edges, spaced.shape[1])
        return Mask(self.shape, ((rows + self.top) * self.shape[1] + columns + self.left).astype(np.int32))
