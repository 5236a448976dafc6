"""Label maps and masks as runs of pixels in raster order.

Everything here is plain numpy, so the window can use it without compiling anything.
"""

import operator
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..arrays import Array, Bools, Ids, Positions, Shape

BACKGROUND = 0
"""A region like any other."""
IGNORE = 2**32 - 1
"""Left out of the volume measures."""
NO_ANSWER = 2**32 - 2
"""Where a result says nothing: costs recall, but not precision."""
MAX_ID = NO_ANSWER - 1
_MASKS_AT_ONCE = 32


def _changes(values: Array) -> Bools:
    """True for the first value and for each that differs from the one before."""
    changed = np.empty(len(values), np.bool_)
    changed[:1] = True
    np.not_equal(values[1:], values[:-1], out=changed[1:])
    return changed


def distinct(*arrays: Array) -> Array:
    """The sorted union. For integers this is several times faster than `np.unique`."""
    merged = np.sort(np.concatenate(arrays))
    result: Array = merged[_changes(merged)]
    return result


def expand(starts: Array, lengths: Array) -> Array:
    """The ranges `start, start + 1, ...` of the given lengths, one after another."""
    ends = np.cumsum(lengths)
    result: Array = np.repeat(starts - ends + lengths, lengths) + np.arange(ends[-1] if len(ends) else 0)
    return result


def find_runs(array: Array) -> tuple[Positions, Array]:
    flat = array.ravel()
    # Swapping each value's bytes would take longer than all the rest, and equal values have equal bytes in any order.
    starts = _changes(flat if flat.dtype.isnative else flat.view(flat.dtype.newbyteorder())).nonzero()[0]
    return starts.astype(np.int32), flat[starts]


@dataclass(frozen=True, eq=False, slots=True)
class LabelMap:
    """An id for every pixel. Neighbouring runs differ in value, and a run may go on into the next row."""

    shape: Shape
    starts: Positions
    values: Ids

    @classmethod
    def from_array(cls, array: ArrayLike) -> Self:
        """Negative values mean "ignore"."""
        dense = np.asarray(array)
        if dense.ndim != 2 or not dense.size:
            raise ValueError(f"a label map has rows and columns, not shape {dense.shape}")
        if dense.dtype.kind not in "buif":
            raise ValueError(f"a label map holds numbers, not {dense.dtype}")
        starts, values = find_runs(dense)
        shape = dense.shape[0], dense.shape[1]
        if values.dtype.kind in "bu" and values.itemsize <= 4:
            return cls(shape, starts, values.astype(np.uint32))
        if values.dtype.kind == "f" and not np.array_equal(values, np.floor(values)):
            raise ValueError("labels must be whole numbers")
        if values.max() > IGNORE:
            raise ValueError(f"label {values.max():.0f} is past the limit of {MAX_ID}")
        return cls.from_runs(shape, starts, np.where(values < 0, IGNORE, values.astype(np.int64)))

    @classmethod
    def from_runs(cls, shape: Shape, starts: Array, values: Array) -> Self:
        """Joins neighbouring runs of equal value."""
        kept = _changes(values)
        return cls(shape, starts[kept].astype(np.int32, copy=False), values[kept].astype(np.uint32, copy=False))

    @classmethod
    def filled(cls, shape: Shape, value: int = BACKGROUND) -> Self:
        return cls(shape, np.zeros(1, np.int32), np.full(1, value, np.uint32))

    @classmethod
    def from_masks(cls, shape: Shape, masks: Mapping[int, "Mask"], under: int = BACKGROUND) -> Self:
        """Later masks cover earlier ones."""
        cuts = distinct(np.zeros(1, np.int32), *(mask.edges for mask in masks.values()))
        values = np.full(len(cuts), under, np.uint32)
        ids, edges = list(masks), [mask.edges for mask in masks.values()]
        for part in (slice(first, first + _MASKS_AT_ONCE) for first in range(0, len(ids), _MASKS_AT_ONCE)):
            bounds = np.searchsorted(cuts, np.concatenate(edges[part]))
            owners = np.repeat(np.array(ids[part], np.uint32), [len(each) // 2 for each in edges[part]])
            lengths = bounds[1::2] - bounds[::2]
            values[expand(bounds[::2], lengths)] = np.repeat(owners, lengths)  # of repeated places, the last counts
        inside = cuts < shape[0] * shape[1]
        return cls.from_runs(shape, cuts[inside], values[inside])

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, LabelMap)
            and self.shape == other.shape
            and np.array_equal(self.starts, other.starts)
            and np.array_equal(self.values, other.values)
        )

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def ends(self) -> Positions:
        return np.concatenate([self.starts[1:], np.array([self.size], np.int32)])

    @property
    def lengths(self) -> Positions:
        return self.ends - self.starts

    @property
    def nbytes(self) -> int:
        return self.starts.nbytes + self.values.nbytes

    def to_array(self, dtype: DTypeLike = np.uint32) -> Array:
        """In a narrower type, "ignore" becomes the largest unsigned value, or -1."""
        return np.repeat(self.values.astype(dtype, copy=False), self.lengths).reshape(self.shape)

    def at(self, positions: Array) -> Ids:
        return self.values[np.searchsorted(self.starts, positions, side="right") - 1]

    def value_at(self, row: int, column: int) -> int:
        return int(self.at(np.array([row * self.shape[1] + column], np.int32))[0])

    def region_ids(self) -> Ids:
        """The ids present, without background, "no answer" and "ignore"."""
        ids = distinct(self.values)
        result: Ids = ids[(ids != BACKGROUND) & (ids <= MAX_ID)]
        return result

    def with_values(self, values: Array) -> "LabelMap":
        return LabelMap.from_runs(self.shape, self.starts, values)

    def replacing(self, replacements: Mapping[int, int]) -> "LabelMap":
        if not replacements:
            return self
        if len(replacements) == 1:  # as for most frames of a mask folder, where it is the void
            ((before, after),) = replacements.items()
            found = self.values == before
            return self.with_values(np.where(found, np.uint32(after), self.values)) if found.any() else self
        old, new = np.array(sorted(replacements.items()), np.uint32).T
        places = np.searchsorted(old, self.values).clip(max=len(old) - 1)
        return self.with_values(np.where(old[places] == self.values, new[places], self.values))

    def within(self, mask: "Mask") -> "LabelMap":
        """With no answer outside the mask."""
        cuts = distinct(self.starts, mask.edges[mask.edges < self.size])
        return LabelMap.from_runs(self.shape, cuts, np.where(mask.contains(cuts), self.at(cuts), NO_ANSWER))

    def mask(self, ids: Iterable[int]) -> "Mask":
        return Mask.from_runs(self.shape, self.starts, np.isin(self.values, np.fromiter(ids, np.uint32)))

    def masks(self) -> dict[int, "Mask"]:
        """A mask for each value but the background, by rising id."""
        order = self.values.argsort(kind="stable")
        values, edges = self.values[order], np.empty(2 * len(order), np.int32)
        edges[::2], edges[1::2] = self.starts[order], self.ends[order]
        firsts = _changes(values).nonzero()[0]
        pieces = zip(values[firsts].tolist(), pairwise([*(2 * firsts).tolist(), len(edges)]), strict=True)
        return {value: Mask(self.shape, edges[start:end]) for value, (start, end) in pieces if value != BACKGROUND}

    def sample(self, rows: Array, columns: Array) -> "LabelMap":
        """`array[np.ix_(rows, columns)]` for columns that never fall, without making the array."""
        offsets = (rows * self.shape[1]).astype(np.int32)
        firsts = np.searchsorted(self.starts, offsets + np.int32(columns[0]), side="right") - 1
        counts = np.searchsorted(self.starts, offsets + np.int32(columns[-1]), side="right") - firsts
        runs = expand(firsts, counts)
        first_target = np.searchsorted(columns, np.arange(self.shape[1]))
        targets = first_target[np.maximum(self.starts[runs] - np.repeat(offsets, counts), 0)]
        starts = targets + np.repeat(np.arange(len(rows)) * len(columns), counts)
        visible = np.append(starts[1:] != starts[:-1], True)
        return LabelMap.from_runs((len(rows), len(columns)), starts[visible], self.values[runs[visible]])

    def resized(self, shape: Shape) -> "LabelMap":
        """Nearest neighbour, by pixel centres."""
        rows, columns = (
            (2 * np.arange(new) + 1) * old // (2 * new) for new, old in zip(shape, self.shape, strict=True)
        )
        return self.sample(rows, columns)


@dataclass(frozen=True, eq=False, slots=True)
class Mask:
    """A set of pixels: `edges` holds where each run starts and where it has ended, in turn."""

    shape: Shape
    edges: Positions

    @classmethod
    def empty(cls, shape: Shape) -> Self:
        return cls(shape, np.zeros(0, np.int32))

    @classmethod
    def from_box(cls, shape: Shape, box: Sequence[float]) -> Self:
        """From left, top, width and height."""
        left, top, right, bottom = (max(0, round(n)) for n in (*box[:2], box[0] + box[2], box[1] + box[3]))
        pixels = np.zeros(shape, bool)
        pixels[top:bottom, left:right] = True
        return cls.from_array(pixels)

    @classmethod
    def from_runs(cls, shape: Shape, starts: Array, inside: Array) -> Self:
        edges = starts[np.diff(inside, prepend=False)]
        closed = np.append(edges, shape[0] * shape[1]) if len(edges) % 2 else edges
        return cls(shape, closed.astype(np.int32, copy=False))

    @classmethod
    def from_array(cls, array: Array) -> Self:
        starts, values = find_runs(array)
        return cls.from_runs((array.shape[0], array.shape[1]), starts, values != 0)

    @classmethod
    def unpack(cls, shape: Shape, packed: bytes) -> Self:
        if not packed:
            return cls.empty(shape)
        return cls(shape, np.cumsum(np.frombuffer(zlib.decompress(packed), "<i4"), dtype=np.int32))

    def pack(self) -> bytes:
        steps = self.edges.astype("<i4")
        steps[1:] -= self.edges[:-1]
        return zlib.compress(steps.data, 1) if self else b""

    def __bool__(self) -> bool:
        return len(self.edges) > 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mask) and self.shape == other.shape and np.array_equal(self.edges, other.edges)

    def __or__(self, other: "Mask") -> "Mask":
        cuts = distinct(self.edges, other.edges)
        return Mask.from_runs(self.shape, cuts, self.contains(cuts) | other.contains(cuts))

    def __and__(self, other: "Mask") -> "Mask":
        cuts = distinct(self.edges, other.edges)
        return Mask.from_runs(self.shape, cuts, self.contains(cuts) & other.contains(cuts))

    def __sub__(self, other: "Mask") -> "Mask":
        if not (self and other) or self.edges[0] >= other.edges[-1] or other.edges[0] >= self.edges[-1]:
            return self
        cuts = distinct(self.edges, other.edges)
        return Mask.from_runs(self.shape, cuts, self.contains(cuts) & ~other.contains(cuts))

    def without(self, others: Iterable["Mask"]) -> "Mask":
        return reduce(operator.sub, others, self)

    def contains(self, positions: Array) -> Bools:
        return (np.searchsorted(self.edges, positions, side="right") & 1).astype(np.bool_)

    @property
    def area(self) -> int:
        return int((self.edges[1::2] - self.edges[::2]).sum())

    def positions(self) -> Positions:
        return expand(self.edges[::2], self.edges[1::2] - self.edges[::2]).astype(np.int32)

    def box(self) -> tuple[int, int, int, int]:
        """Left, top, width and height of a mask that is not empty."""
        first_rows, first_columns = np.divmod(self.edges[::2], self.shape[1])
        last_rows, last_columns = np.divmod(self.edges[1::2] - 1, self.shape[1])
        wraps = bool((first_rows != last_rows).any())
        left, right = (0, self.shape[1] - 1) if wraps else (int(first_columns.min()), int(last_columns.max()))
        return left, int(first_rows[0]), right - left + 1, int(last_rows[-1] - first_rows[0]) + 1

    def to_array(self) -> Bools:
        lengths = np.diff(self.edges, prepend=0, append=self.shape[0] * self.shape[1])
        return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths).reshape(self.shape)

    def transposed(self) -> "Mask":
        """Only the box around the pixels is ever made dense."""
        height, width = self.shape
        if not self:
            return Mask.empty((width, height))
        left, top, wide, high = self.box()
        part = self.to_labels().sample(np.arange(top, top + high), np.arange(left, left + wide)).to_array(bool)
        columns, rows = np.nonzero(np.diff(np.ascontiguousarray(part.T), axis=1, prepend=False, append=False))
        edges = ((columns + left) * height + rows + top).astype(np.int32)
        repeated = edges[1:] == edges[:-1]  # a run that goes on in the next column
        return Mask((width, height), edges[~(np.append(repeated, False) | np.append(False, repeated))])

    def resized(self, shape: Shape) -> "Mask":
        return self.to_labels().resized(shape).mask([1])

    def to_labels(self, value: int = 1) -> LabelMap:
        return LabelMap.from_masks(self.shape, {value: self})


def covered_area(masks: Iterable[Mask]) -> int:
    """The area of their union, without making it."""
    edges = np.concatenate([np.zeros(0, np.int32), *(mask.edges for mask in masks)])
    starts, ends = np.sort(edges[::2]), np.sort(edges[1::2])
    return int((ends - np.maximum(starts, np.append(0, ends[:-1]))).sum())
