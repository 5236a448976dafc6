"""Opening the gaps through which the background shows, such as those between a wheel's spokes.

The network's masks are too coarse for these, and its memory keeps them closed once they were.
"""

import cv2
import numpy as np

from ....arrays import Array, Picture
from ....video.flow import resize, shrunk_shape
from .soft_masks import CERTAIN, SoftMask

_MOST_PIXELS = 854 * 480
_LEVELS = 8
"""Of each colour channel, in the histograms."""
_WEIGHT = 0.75
"""Of the colours' evidence, beside the logits. It never outweighs those of which the network is sure."""


def _shares(colours: Array) -> Array:
    counts = np.bincount(colours, minlength=_LEVELS**3) + 1
    return np.asarray(counts / counts.sum())


def open_gaps(soft: SoftMask, picture: Picture, cell: float) -> SoftMask:
    """Lowers the logits inside the object where the colour is the background's. `cell` is a logit's size in pixels.

    The outline and thin parts are left alone: their colours are mixed with the background's, so they would wear away.
    """
    shape = shrunk_shape(soft.window.size, _MOST_PIXELS)
    logits, levels = resize(soft.logits, shape), resize(soft.window.of(picture), shape) // (256 // _LEVELS)
    colours = (levels[..., 0].astype(np.int16) * _LEVELS + levels[..., 1]) * _LEVELS + levels[..., 2]
    inside, beside = logits > 3, (logits < -2) & (logits > 0.03 - CERTAIN)
    if not (inside.any() and beside.any()):
        return soft
    evidence = np.log(_shares(colours[inside]) / _shares(colours[beside])).clip(-3, 3).astype(np.float32)
    against = np.minimum(cv2.GaussianBlur(evidence.take(colours), (0, 0), 1), 0)
    size = (2 * round(1.5 * cell * shape[0] / soft.window.size[0]) + 1,) * 2
    depth = cv2.blur(cv2.erode((logits > 0).view(np.uint8), np.ones(size, np.uint8)).astype(np.float32), size)
    return SoftMask(soft.window, soft.logits + resize(_WEIGHT * against * depth, soft.window.size))
