"""Telling a static thing near a moving camera from one that moves. Both shift against what lies behind them."""

import cv2
import numpy as np

from ...arrays import Array
from ...labels.runs import Mask
from ...labels.shaping.crops import Crop
from .background import IndependentMotion

_APART = 2.0
"""Two flows differ if they are this many times the noise apart."""
_SWING = 0.2
"""A camera that pans also swings sideways, which shifts near things by up to this share of the pan."""
_TRAVELLING = 4.0
"""The camera travels if the picture's top and bottom differ in their flow by this many times the noise."""
_FARTHEST, _NEAREST = 0.1, 4.0
"""The least and the most parallax that a near thing has, as a multiple of that of the nearest ground in view."""
_ROUGH = 0.15
"""By this share the flow of a thing that stands out of view may differ from what is expected."""
_EDGE, _FOOT = 2, 4
"""In the flow's rows: what counts as the picture's lower edge, and as the ground at an object's foot."""


def _distance(flow: Array, other: Array | float) -> float:
    return float(np.median(np.linalg.norm(flow - other, axis=1)))


def _ring(motion: IndependentMotion, mask: Mask) -> tuple[Array, Array]:
    """The flow around the mask, beyond where its own spills over, and the row of each of those pixels."""
    reach = int(6 + mask.area**0.5 / 4)
    crop = Crop.around(mask, reach)
    distances = cv2.distanceTransform(1 - crop.pixels(mask), cv2.DIST_L2, 3)
    ring = (distances > reach / 2) & (distances <= reach)
    return crop.of(motion.flow)[ring], np.nonzero(ring)[0] + crop.top


def stands_out(motion: IndependentMotion, mask: Mask) -> bool:
    """Whether its flow differs from both the camera's and that around it. Masks here have the flow's size."""
    inside, ring = motion.flow[mask.to_array()], _ring(motion, mask)[0]
    others = [np.zeros(2), *([np.median(ring, axis=0)] if len(ring) else [])]
    return all(_distance(inside, each) > _APART * motion.noise for each in others)


def _far_and_near(motion: IndependentMotion, inside: Array) -> tuple[Array, Array] | None:
    """The background's whole flow at the picture's top and at its bottom, if the camera travels."""
    rows, free = len(inside) // 10 + 1, motion.is_background & ~inside
    flows = [(motion.flow[part] + motion.camera[part])[free[part]] for part in (np.s_[:rows], np.s_[-rows:])]
    if not all(map(len, flows)):
        return None
    far, near = (np.median(each, axis=0) for each in flows)
    return (far, near) if np.linalg.norm(near - far) > _TRAVELLING * motion.noise else None


def _shifts_with_the_ground(motion: IndependentMotion, mask: Mask) -> bool:
    """Before a travelling camera, a static thing has the flow of the ground at its foot.

    If its foot is below the picture, it is nearer than all the ground in view, and shifts in the same way but more.
    """
    inside, tolerance, foot = mask.to_array(), _APART * motion.noise, Crop.around(mask).bottom
    if not (depths := _far_and_near(motion, inside)):
        return False
    flow, parallax = motion.flow[inside] + motion.camera[inside] - depths[0], depths[1] - depths[0]
    nearness = np.median(flow, axis=0) @ parallax / (parallax @ parallax)
    if foot + _EDGE >= len(inside):
        expected = np.clip(nearness, 1, _NEAREST) * parallax
        return bool(_distance(flow, expected) < tolerance + _ROUGH * np.linalg.norm(expected))
    ring, rows = _ring(motion, mask)
    ground = ring[abs(rows - foot) <= _FOOT]
    if nearness < _FARTHEST or not len(ground) or motion.moves(inside):
        return False
    return _distance(motion.flow[inside], np.median(ground, axis=0)) <= tolerance


def is_parallax(motion: IndependentMotion, mask: Mask) -> bool:
    """Whether the camera's motion would shift a static thing in the mask's place as much as the mask shifts.

    That includes a shift too small for one frame to show, since trajectories add it up.
    """
    if not mask:
        return False
    inside, tolerance = mask.to_array(), _APART * motion.noise
    shift, swing = _distance(motion.flow[inside], 0), _SWING * _distance(motion.camera[inside], 0)
    if max(shift, tolerance) < swing and not motion.moves(inside):
        return True
    return shift > tolerance and _shifts_with_the_ground(motion, mask)
