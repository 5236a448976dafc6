"""DAVIS's contour accuracy F (Perazzi et al. 2016): boundary pixels near the other boundary, not one-to-one."""

import math

import numpy as np

from ..arrays import Positions, Shape
from ..kernel import kernel
from .counts import f_measure


@kernel
def _count_near(pixels: Positions, others: Positions, width: int, radius: int) -> int:
    """Try one row offset at a time, nearest first, on the pixels still without a neighbour."""
    left, count = pixels.copy(), len(pixels)
    for step in range(2 * radius + 1):
        rows = (step + 1) // 2 * (1 if step % 2 else -1)
        reach = int(math.sqrt(radius * radius - rows * rows))
        kept = n = 0
        for pixel in left[:count]:
            x = np.int64(np.uint32(pixel) % np.uint32(width))
            centre = pixel + rows * width
            while n < len(others) and others[n] < centre - min(reach, x):
                n += 1
            if n == len(others) or others[n] > centre + min(reach, width - 1 - x):
                left[kept] = pixel
                kept += 1
        count = kept
    return len(pixels) - count


def contour_accuracy(result: Positions, truth: Positions, shape: Shape) -> float:
    """From two masks' boundaries, not thinned."""
    if not len(result) or not len(truth):
        return float(len(result) == len(truth))
    radius = math.ceil(0.008 * math.hypot(*shape))
    precision = _count_near(result, truth, shape[1], radius) / len(result)
    return f_measure(precision, _count_near(truth, result, shape[1], radius) / len(truth))
