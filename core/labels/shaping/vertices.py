"""A mask's outline as vertices. Points are x and y, and whole numbers are the corners of pixels.

The outline is kept exactly, step by step, and the vertices are only handles on it. Changing one replaces the stretch
between its two neighbours, so the rest of the mask stays as it was.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Array, Floats, Shape
from ..runs import Mask, expand

Point = tuple[float, float]


class Difference(NamedTuple):
    gained: Mask
    lost: Mask

    def applied_to(self, mask: Mask) -> Mask:
        return (mask | self.gained) - self.lost


def _enclosed(shape: Shape, loop: Floats) -> Difference:
    """Pixels that the loop goes around as an outline does are gained, and those it goes around the other way lost."""
    starts, ends = loop, np.roll(loop, -1, axis=0)
    first, last = (np.ceil(each[:, 1] - 0.5).clip(0, shape[0]).astype(np.int64) for each in (starts, ends))
    counts = np.abs(last - first)
    rows, sides = expand(np.minimum(first, last), counts), np.repeat(np.arange(len(loop)), counts)
    upward = (first > last)[sides, None]  # A side must give the same pixels whichever way it is walked.
    (x0, y0), (x1, y1) = np.where(upward, ends[sides], starts[sides]).T, np.where(upward, starts[sides], ends[sides]).T
    columns = np.ceil(x0 + (rows + 0.5 - y0) * (x1 - x0) / (y1 - y0) - 0.5 - 1e-6).clip(0, shape[1]).astype(np.int64)
    cuts, places = np.unique(rows * shape[1] + columns, return_inverse=True)
    winding = np.cumsum(np.bincount(places, np.where(upward[:, 0], -1, 1), len(cuts)))
    return Difference(Mask.from_runs(shape, cuts, winding > 0), Mask.from_runs(shape, cuts, winding < 0))


def nearest_side(starts: Floats, ends: Floats, point: Point) -> tuple[float, int, Floats]:
    """Among straight sides: the distance to the nearest place, the side that it lies on, and the place."""
    sides = ends - starts
    along = ((point - starts) * sides).sum(axis=1) / np.maximum((sides**2).sum(axis=1), 1e-9)
    places = starts + along.clip(0, 1)[:, None] * sides
    distances = np.hypot(*(places - point).T)
    side = int(distances.argmin())
    return float(distances[side]), side, places[side]


class Ring(NamedTuple):
    """The outline of one piece or one hole."""

    points: Floats
    handles: Array
    """Which of the points are vertices, in order."""

    @property
    def vertices(self) -> Floats:
        result: Floats = self.points[self.handles]
        return result


class Vertex(NamedTuple):
    ring: int
    number: int


def _sides(mask: Mask) -> tuple[Array, Array]:
    """The upright sides of the mask's pixels, each from x and y to x and y. The mask lies to their left."""
    width, (starts, ends) = mask.shape[1], mask.edges.reshape(-1, 2).T
    counts = (ends - 1) // width - starts // width + 1
    rows = expand(starts // width, counts)[:, None]
    x = (np.repeat(mask.edges.reshape(-1, 2), counts, axis=0) - rows * width).clip(0, width).ravel()
    tails, heads = (np.column_stack([x, (rows + steps).ravel()]).astype(np.int32) for steps in ((0, 1), (1, 0)))
    return tails, heads


def _loops(mask: Mask) -> Iterator[Array]:
    """The corners of each piece and each hole, in order. Pixels that touch diagonally are one piece."""
    tails, heads = _sides(mask)
    count, ends = len(tails), np.concatenate([heads, tails])
    # Along a line between two rows, the ends of sides pair off: one arrives, and its partner leaves.
    pairs = np.sort(np.lexsort((np.arange(2 * count) % 2, *ends.T)).reshape(-1, 2), axis=1)
    following = dict(zip(pairs[:, 0].tolist(), (pairs[:, 1] - count).tolist(), strict=True))
    for first in (side for side in range(count) if side in following):
        loop = [first]
        while (side := following.pop(loop[-1])) != first:
            loop.append(side)
        steps = np.stack([heads[loop[-1:] + loop[:-1]], tails[loop]], axis=1)
        yield np.roll(steps[steps[:, 0, 0] != steps[:, 1, 0]].reshape(-1, 2), -1, axis=0)


def _ring(points: Array, tolerance: float) -> Ring:
    import cv2

    if len(points) == 4:  # a rectangle, as most specks are
        return Ring(points.astype(np.float64), np.arange(4))
    simple = cv2.approxPolyDP(points, tolerance, closed=True)[:, 0]
    codes, wanted = points @ (1 << 20, 1), simple @ (1 << 20, 1)
    handles = np.flatnonzero(np.isin(codes, wanted))
    if len(handles) < 3:
        handles = np.linspace(0, len(points), 4, endpoint=False).astype(np.int64)
    return Ring(points.astype(np.float64), handles)


class Outline(NamedTuple):
    shape: Shape
    rings: Sequence[Ring]

    @classmethod
    def of(cls, mask: Mask, tolerance: float = 1.5) -> "Outline":
        """Straight lines between the vertices would stray from the outline by no more than `tolerance` pixels."""
        return cls(mask.shape, [_ring(corners, tolerance) for corners in _loops(mask)])

    def nearest_vertex(self, point: Point) -> tuple[float, Vertex]:
        """With its distance. The outline must not be empty."""
        distances = np.hypot(*(np.concatenate([ring.vertices for ring in self.rings]) - point).T)
        place, firsts = int(distances.argmin()), np.cumsum([0, *(len(ring.handles) for ring in self.rings)])
        ring = int(firsts.searchsorted(place, side="right")) - 1
        return float(distances[place]), Vertex(ring, place - int(firsts[ring]))

    def position(self, vertex: Vertex, step: int = 0) -> Point:
        """With `step`, that of a neighbour."""
        points, handles = self.rings[vertex.ring]
        x, y = points[handles[(vertex.number + step) % len(handles)]].tolist()
        return x, y

    def with_vertex_near(self, point: Point) -> tuple["Outline", Vertex]:
        """Adds a vertex at the nearest place on the outline, which changes no pixel."""
        starts = np.concatenate([ring.points for ring in self.rings])
        firsts, ends = np.cumsum([0, *(len(ring.points) for ring in self.rings)]), np.roll(starts, -1, axis=0)
        ends[firsts[1:] - 1] = starts[firsts[:-1]]
        _, side, place = nearest_side(starts, ends, point)
        ring = int(firsts.searchsorted(side, side="right")) - 1
        (points, handles), side = self.rings[ring], side - int(firsts[ring])
        number = int(handles.searchsorted(side, side="right"))
        handles = np.concatenate([handles[:number], [side + 1], handles[number:] + 1])
        return self._with_ring(ring, Ring(np.insert(points, side + 1, place, axis=0), handles)), Vertex(ring, number)

    def moved(self, vertex: Vertex, to: Point | None) -> tuple["Outline", Difference]:
        """None removes the vertex. If fewer than three would be left, the piece or the hole goes with it."""
        points, handles = self.rings[vertex.ring]
        if to is None and len(handles) <= 3:
            return self._with_ring(vertex.ring, None), _enclosed(self.shape, points[::-1])
        start = handles[vertex.number - 1]
        points, handles = np.roll(points, -start, axis=0), np.sort((handles - start) % len(points))
        end, middle = handles[2], np.reshape([] if to is None else to, (-1, 2)).clip(0, self.shape[::-1])
        ring = Ring(
            np.vstack([points[:1], middle, points[end:]]),
            np.concatenate([np.arange(1 + len(middle)), handles[2:] - end + 1 + len(middle)]),
        )
        return self._with_ring(vertex.ring, ring), _enclosed(self.shape, np.vstack([middle, points[end::-1]]))

    def _with_ring(self, place: int, ring: Ring | None) -> "Outline":
        return Outline(self.shape, [*self.rings[:place], *([ring] if ring else []), *self.rings[place + 1 :]])
