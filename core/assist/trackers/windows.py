"""Which part of the picture the network looks at, and at what resolution."""

import math

from ...labels.runs import Mask
from ...labels.shaping.crops import Crop

MARGIN, PADDING, SMALLEST = 1.15, 40, 160


def _centred(centre: float, length: float, limit: int) -> tuple[int, int]:
    length = min(round(length), limit)
    start = min(max(round(centre - length / 2), 0), limit - length)
    return start, start + length


def around(mask: Mask, growth: float = 1, shift: tuple[float, float] = (0, 0)) -> Crop:
    """A window with room for the mask to move. The constants are for 480 rows, and scale with the picture."""
    left, top, width, height = mask.box()
    unit = math.sqrt(mask.shape[0] * mask.shape[1] / (480 * 854))
    sides = [
        growth * max(MARGIN * side + PADDING * unit, max(width, height), SMALLEST * unit) for side in (width, height)
    ]
    left, right = _centred(left + width / 2 + shift[0], sides[0] + 2 * abs(shift[0]), mask.shape[1])
    top, bottom = _centred(top + height / 2 + shift[1], sides[1] + 2 * abs(shift[1]), mask.shape[0])
    return Crop(mask.shape, left, top, right, bottom)
