"""Moving the borders of small parts onto the picture's own edges, which superpixels and the flow both miss a little."""

import numpy as np

from ...arrays import Array
from ...kernel import kernel

_SWEEPS = 8
_SMOOTHNESS, _INERTIA = 1.5, 4.0
"""Differences of colour: what each unlike neighbour of a pixel costs, and what changing its part does."""


@kernel
def snapped(labels: Array, colours: Array, part_colours: Array) -> Array:
    """Pixels on a border go over to a neighbouring part whose colour they fit clearly better. Parts count from 0."""
    height, width = labels.shape
    before, found = labels.copy(), labels.copy()
    for _ in range(_SWEEPS):
        for y in range(height):
            up, down = max(y - 1, 0), min(y + 1, height - 1)
            for x in range(width):
                left, right = max(x - 1, 0), min(x + 1, width - 1)
                choices, least = (before[y, x], before[up, x], before[down, x], before[y, left], before[y, right]), 1e9
                if choices[0] == choices[1] == choices[2] == choices[3] == choices[4]:
                    continue
                for part in choices:
                    cost = 0.0
                    for channel in range(3):
                        cost += (colours[y, x, channel] - part_colours[part, channel]) ** 2
                    cost = np.sqrt(cost) + _INERTIA * (part != labels[y, x])
                    for v in (up, y, down):
                        for u in (left, x, right):
                            cost += _SMOOTHNESS * (found[v, u] != part and (v != y or u != x))
                    if cost < least:
                        least, best = cost, part
                found[y, x] = best
        before[:] = found
    return found
