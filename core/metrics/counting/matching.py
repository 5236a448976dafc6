"""One-to-one matching of boundary pixels: the most pairs within a distance, then the least total distance.

An annotator's pixels are the rows of a sparse assignment problem and the result's pixels its columns.
"""

import math
from functools import cache

import numpy as np

from ...arrays import Array, Bools, Positions, Shape
from ...kernel import kernel, signed

TOLERANCE = 0.0075
"""Of the picture's diagonal."""

_TIE_STEPS = 64
"""Costs are hundredths of a pixel times this, which leaves room for an offset that only ever breaks ties."""
_UNREACHED = 2**31 - 1
_LONGEST_SEARCH = 300
"""Rows. Searches that would go further are made together afterwards."""


@cache
def _disc(shape: Shape) -> tuple[Array, Array]:
    """Per row offset the furthest column offset within tolerance, and the cost of each offset."""
    tolerance = TOLERANCE * math.hypot(*shape)
    offsets = np.arange(-int(tolerance), int(tolerance) + 1)
    distances = np.hypot(offsets[:, None], offsets)
    reach = ((distances <= tolerance).sum(axis=1) // 2).astype(np.int32)
    return reach, (np.rint(100 * distances) * _TIE_STEPS).astype(np.int32)


@kernel
def _count_before(pixels: Positions, height: int, width: int) -> tuple[Array, Array, Array]:
    """Pixels before each row, pixels before each place within its row, and each pixel's column."""
    row_starts = np.empty(height + 1, np.int32)
    before = np.empty((height, width + 1), np.uint16)
    xs = np.empty(len(pixels), np.int32)
    n = 0
    for y in range(height):
        row_starts[y] = first = n
        x = 0
        while n < len(pixels) and pixels[n] < (y + 1) * width:
            xs[n] = pixels[n] - y * width
            before[y, x : xs[n] + 1] = n - first
            x = xs[n] + 1
            n += 1
        if n > first:
            before[y, x:] = n - first
    row_starts[height] = n
    return row_starts, before, xs


@kernel
def _list_pairs(
    rows: Positions, row_starts: Array, before: Array, xs: Array, reach: Array, costs: Array, seed: int
) -> tuple[Array, Array, Array]:
    """The pairs within tolerance as a sparse matrix: where each row's pairs start, their columns and their costs."""
    height, width = before.shape[0], before.shape[1] - 1
    radius = len(reach) // 2
    # Each annotator breaks ties differently; otherwise all would pick the same pixels and precision would be too low.
    ties = np.empty(len(xs), np.int32)
    for n in range(len(xs)):
        mixed = (n + 1) * 0x9E3779B1 + (seed + 1) * 0x7F4A7C15 & 0xFFFFFFFF
        mixed = (mixed ^ mixed >> 15) * 0x2C1B3C6D & 0xFFFFFFFF
        mixed = (mixed ^ mixed >> 12) * 0x297A2D39 & 0xFFFFFFFF
        ties[n] = (mixed >> 16) % (_TIE_STEPS // 2)
    starts = np.zeros(len(rows) + 1, np.int64)
    most_per_row = len(reach) * len(reach)
    columns = np.empty(len(rows) * 4 * len(reach) + most_per_row, np.uint32)
    weights = np.empty(len(columns), np.int32)
    count = np.uint64(0)
    for row, pixel in enumerate(rows):
        if count + np.uint64(most_per_row) > len(columns):
            columns = np.concatenate((columns, columns))
            weights = np.concatenate((weights, weights))
        y = signed(np.uint32(pixel) // np.uint32(width))
        x = pixel - y * width
        for other_y in range(max(0, y - radius), min(height, y + radius + 1)):
            line, offset = np.uint64(other_y), np.uint64(other_y - y + radius)
            base = row_starts[line]
            if base == row_starts[line + np.uint64(1)]:
                continue
            first = np.uint64(base + before[line, np.uint64(max(0, x - reach[offset]))])
            last = np.uint64(base + before[line, np.uint64(min(width, x + reach[offset] + 1))])
            for column in range(first, last):
                columns[count] = column
                weights[count] = costs[offset, np.uint64(xs[column] - x + radius)] + ties[column]
                count += np.uint64(1)
        starts[row + 1] = count
    return starts.view(np.uint64), columns, weights


@kernel
def _match_most(starts: Array, columns: Array, weights: Array, column_count: int) -> tuple[Array, Bools, Array]:
    """A matching as each column's row, the columns that more rows want than can be served, and the rows put off.

    Such settled columns are matched in every maximum matching, so their distances do not matter.
    """
    row_count = len(starts) - 1
    owner = np.full(column_count, -1, np.int32)
    choice = np.full(row_count, -1, np.int32)
    for row in range(row_count):
        best, lowest = -1, _UNREACHED
        for pair in range(starts[row], starts[row + 1]):
            cost = weights[pair] if owner[columns[pair]] < 0 else _UNREACHED
            if cost < lowest:
                best, lowest = signed(columns[pair]), cost
        if best >= 0:
            owner[best], choice[row] = row, best
    seen = np.full(column_count, -1, np.int32)  # by which search; a failed search closes its columns for good
    came_from = np.empty(column_count, np.int32)
    queue, put_off, postponed = np.empty(row_count, np.uint32), np.empty(row_count, np.int32), 0
    for root in range(row_count):
        if choice[root] >= 0 or starts[root] == starts[root + 1]:
            continue
        queue[0], head, tail, free = root, 0, 1, -1
        while head < min(tail, _LONGEST_SEARCH) and free < 0:
            waiting = queue[head]
            head += 1
            for pair in range(starts[waiting], starts[waiting + 1]):
                column = columns[pair]
                if seen[column] < root:
                    seen[column], came_from[column] = root, waiting
                    if owner[column] < 0:
                        free = signed(column)
                        break
                    queue[tail] = owner[column]
                    tail += 1
        if free < 0 and head < tail:
            put_off[postponed] = root
            postponed += 1
        elif free < 0:
            for waiting in queue[1:tail]:
                seen[choice[waiting]] = _UNREACHED
        while free >= 0:
            row = came_from[free]
            owner[free], choice[row], free = row, free, choice[row]
    return owner, seen == _UNREACHED, put_off[:postponed]


@kernel
def _rows_by_column(starts: Array, columns: Array, column_count: int) -> tuple[Array, Array]:
    """The same pairs the other way round: where each column's start, and their rows."""
    firsts = np.zeros(column_count + 2, np.uint64)
    for pair in range(starts[-1]):
        firsts[columns[pair] + np.uint32(2)] += np.uint64(1)
    firsts, rows = np.cumsum(firsts), np.empty(starts[-1], np.uint32)
    for row in range(len(starts) - 1):
        for pair in range(starts[row], starts[row + 1]):
            place = columns[pair] + np.uint32(1)
            rows[firsts[place]] = row
            firsts[place] += np.uint64(1)
    return firsts, rows


@kernel
def _steps_to_free(firsts: Array, rows: Array, owner: Array, row_count: int) -> Array:
    """For each column, how many rows would have to move on so that it becomes free."""
    steps, queue = np.full(len(owner), _UNREACHED, np.int32), np.empty(len(owner), np.uint32)
    choice, tail = np.full(row_count, -1, np.int32), 0
    for column in range(len(owner)):
        if owner[column] < 0:
            steps[column], queue[tail] = 0, column
            tail += 1
        else:
            choice[owner[column]] = column
    head = 0
    while head < tail:
        column = queue[head]
        head += 1
        for pair in range(firsts[column], firsts[column + np.uint32(1)]):
            taken = choice[rows[pair]]
            if taken >= 0:
                choice[rows[pair]] = -1
                steps[taken], queue[tail] = steps[column] + 1, taken
                tail += 1
    return steps


@kernel
def _augment_together(starts: Array, columns: Array, roots: Array, owner: Array, settled: Bools) -> None:
    """Push and relabel (Goldberg and Tarjan 1988), for rows whose free columns lie far off in a net of lines.

    A row without a column takes the one that seems nearest to a free one, and that column's owner has to look next.
    """
    row_count = len(starts) - 1
    firsts, rows = _rows_by_column(starts, columns, len(owner))
    left_over, waiting, lost = np.empty(row_count, np.int32), len(roots), 0
    while waiting:
        steps, moves = _steps_to_free(firsts, rows, owner, row_count), 0
        while waiting and moves <= row_count // 4:  # after that many, the steps are too far out of date
            turn, waiting = waiting, 0
            moves += turn
            for row in roots[:turn]:
                best, fewest, next_fewest = -1, _UNREACHED, _UNREACHED
                for pair in range(starts[row], starts[row + 1]):
                    count = steps[columns[pair]]
                    if count < fewest:
                        best, fewest, next_fewest = signed(columns[pair]), count, fewest
                    else:
                        next_fewest = min(next_fewest, count)
                if best < 0:
                    left_over[lost] = row
                    lost += 1
                    continue
                roots[waiting], owner[best], steps[best] = owner[best], row, min(next_fewest + 1, _UNREACHED)
                waiting += roots[waiting] >= 0
    head = 0
    while head < lost:  # all that the rows without a column could take, and then all that its owners could
        row = left_over[head]
        head += 1
        for pair in range(starts[row], starts[row + 1]):
            if not settled[columns[pair]]:
                settled[columns[pair]], left_over[lost] = True, owner[columns[pair]]
                lost += 1


@kernel
def _match_nearest(starts: Array, columns: Array, weights: Array, owner: Array, settled: Bools) -> None:
    """Redo the matching outside the settled columns at least cost, by shortest augmenting paths."""
    row_count, column_count = len(starts) - 1, len(owner)
    open_row = np.zeros(row_count, np.bool_)
    distance = np.full(column_count, _UNREACHED, np.int32)
    for n in range(column_count):
        if settled[n]:
            distance[n] = -1
        elif owner[n] >= 0:
            open_row[owner[n]] = True
            owner[n] = -1
    price = np.zeros(column_count, np.int32)
    paid = np.zeros(row_count, np.int32)  # the cost of each row's pair
    choice = np.full(row_count, -1, np.int32)
    came_from = np.empty(column_count, np.int32)
    came_by = np.empty(column_count, np.int32)
    frontier = np.empty(column_count, np.uint32)
    closed = np.empty(column_count, np.uint32)
    for root in _scattered(row_count):
        if not open_row[root]:
            continue
        row, reached, waiting, finished, free, limit = root, 0, 0, 0, -1, _UNREACHED
        while True:
            for pair in range(starts[row], starts[row + 1]):
                column = columns[pair]
                through = reached + weights[pair] + price[column]
                if through < min(distance[column], limit):
                    came_from[column], came_by[column] = row, weights[pair]
                    if owner[column] < 0:
                        free, limit = signed(column), through
                    else:
                        if distance[column] == _UNREACHED:
                            frontier[waiting] = column
                            waiting += 1
                        distance[column] = through
            # The frontier runs along a curve and stays short, so a scan beats a heap.
            place, nearest = -1, limit
            for n in range(waiting):
                if distance[frontier[n]] < nearest:
                    place, nearest = n, distance[frontier[n]]
            if place < 0:
                break
            column = closed[finished] = frontier[place]
            finished += 1
            waiting -= 1
            frontier[place] = frontier[waiting]
            row = owner[column]
            reached = nearest - paid[row] - price[column]
        for column in closed[:finished]:
            price[column] += limit - distance[column]
            distance[column] = _UNREACHED
        for column in frontier[:waiting]:
            distance[column] = _UNREACHED
        while free >= 0:
            row = came_from[free]
            paid[row] = came_by[free]
            owner[free], choice[row], free = row, free, choice[row]


@kernel
def _scattered(count: int) -> Array:
    """Each index once, out of order: filling a curve from one end pushes ever longer chains along it."""
    stride = max(1, int(count * 0.618))
    while math.gcd(stride, count) > 1:
        stride += 1
    order = np.empty(count, np.int32)
    index = 0
    for n in range(count):
        order[n] = index
        index += stride - count if index + stride >= count else stride
    return order


class BoundaryMatcher:
    """Matches one result boundary against any number of annotators'. All pixel lists are in raster order."""

    def __init__(self, result: Positions, shape: Shape) -> None:
        self.result = result
        self._disc = _disc(shape)
        self._lookup = _count_before(result, *shape)

    def match(self, truth: Positions, seed: int, *, nearest: bool = True) -> Array:
        """For each result pixel the index of its partner in `truth`, or -1.

        `seed` tells annotators apart. Without `nearest` the number of pairs is the same but their choice is arbitrary,
        which is enough where there is one annotator.
        """
        pairs = _list_pairs(truth, *self._lookup, *self._disc, seed)
        partners, settled, put_off = _match_most(*pairs, len(self.result))
        if len(put_off):
            _augment_together(*pairs[:2], put_off, partners, settled)
        if nearest:
            _match_nearest(*pairs, partners, settled)
        return partners
