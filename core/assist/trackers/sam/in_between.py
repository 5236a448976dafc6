"""An object's mask on a frame that the network skipped, from its masks on other frames."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ....arrays import Array, Picture, Shape
from ....labels.runs import Mask
from ....labels.shaping.crops import Crop
from ....video.flow import pixel_grid, resize, shrunk_shape, values_at
from .soft_masks import SoftMask, cut_out

_FLOW_PIXELS, _BLEND_PIXELS = 150 * 150, 450 * 450
_SMALLEST_SIDE, _CLOSEST = 32, 1.5
_SURE = 3
"""Logits are clipped to this, so that one side's certainty does not drown the other's outline."""
_NOISE = 6
"""In grey levels, the difference along the flow that says nothing against it."""
_CHANGED, _CHANGED_SHARE = _NOISE + 10, 0.05
"""An object looks different if the flow fits worse than this on more than this share of its pixels."""


class Side(NamedTuple):
    """The object on one of the two frames."""

    picture: Picture
    soft: SoftMask
    mask: Mask


class Blend(NamedTuple):
    soft: SoftMask
    agreement: float
    """The IoU of the two sides' masks, once both are brought to this frame."""
    either: Mask
    """Their union."""

    def added_to(self, seen: SoftMask) -> SoftMask:
        """The network's answer for this frame, with the blend counting for as much as its two sides agree."""
        return SoftMask(seen.window, seen.logits + self.agreement * self.soft.within(seen.window))


def _centre(mask: Mask) -> Array:
    crop = Crop.around(mask)
    moments = cv2.moments(crop.pixels(mask))
    return np.array([crop.left + moments["m10"] / moments["m00"], crop.top + moments["m01"] / moments["m00"]])


def _grey(picture: Picture, window: Crop, shape: Shape, shift: Sequence[int] = (0, 0)) -> Array:
    part = cut_out(picture, window.left + shift[0], window.top + shift[1], window.size)
    return resize(cv2.cvtColor(part, cv2.COLOR_RGB2GRAY), shape)


def _warped(side: Side, window: Crop, shift: Sequence[int], target: Array, shape: Shape) -> tuple[Array, Array]:
    """The side's logits in the shifted window, moved along the flow to the grey `target`; and how badly that fits."""
    size = target.shape[0], target.shape[1]
    source = _grey(side.picture, window, size, shift)
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    estimator.setFinestScale(0)
    estimator.setGradientDescentIterations(12)
    estimator.setVariationalRefinementIterations(3)
    flow = estimator.calc(target, source, None)  # type: ignore[call-overload]
    misfit = cv2.absdiff(values_at(source, flow + pixel_grid(size), smooth=True), target)
    targets = resize(flow * np.divide(shape, size, dtype=np.float32)[::-1], shape) + pixel_grid(shape)
    logits = resize(side.soft.within(window, shift), shape).clip(-_SURE, _SURE)
    return values_at(logits, targets, smooth=True), cv2.blur(misfit.astype(np.float32), (5, 5)) + _NOISE


def _view(picture: Picture, boxes: Array, most_pixels: float) -> tuple[Crop, Array, Shape]:
    """A window with room around the boxes, its grey picture for the flow, and the resolution of its logits."""
    whole, low, high = (picture.shape[0], picture.shape[1]), boxes[:, :2].min(0), boxes[:, 2:].max(0)
    margin = 12 + round(0.1 * max(high - low))
    window = Crop.clipped(whole, *(low - margin), *(high + margin))
    zoom = min(math.sqrt(_FLOW_PIXELS / window.area), _CLOSEST, math.sqrt(most_pixels / (whole[0] * whole[1])))
    height, width = (max(_SMALLEST_SIDE, round(zoom * length)) for length in window.size)
    return window, _grey(picture, window, (height, width)), shrunk_shape(window.size, _BLEND_PIXELS)


def if_unchanged(picture: Picture, seen: Side, centre: Array, most_pixels: float) -> SoftMask | None:
    """The mask, carried to a picture in which it is expected about `centre`; or None if the object looks different.

    Its outline and what lies just beside it must look the same too, or something may have covered or uncovered it.
    """
    shift = np.round(_centre(seen.mask) - centre).astype(int)
    box = np.array(Crop.around(seen.mask)[1:]) - np.tile(shift, 2)
    if not Crop.clipped(seen.mask.shape, *box).area:
        return None
    window, target, shape = _view(picture, box[None], most_pixels)
    logits, misfit = _warped(seen, window, shift.tolist(), target, shape)
    covered = cv2.dilate((resize(logits, (target.shape[0], target.shape[1])) > 0).view(np.uint8), np.ones((3, 3))) > 0
    if not covered.any() or (misfit[covered] > _CHANGED).mean() > _CHANGED_SHARE:
        return None
    return SoftMask(window, resize(logits, window.size))


def blend(picture: Picture, before: Side, after: Side, share: float, most_pixels: float = math.inf) -> Blend:
    """`share` goes from 0 at `before` to 1 at `after`. Each pixel takes most from the side that looks most like it.

    The flow is estimated close up and after taking out the object's own shift, so it also holds for small, fast ones.
    It zooms in no further than would give the whole picture `most_pixels`.
    """
    sides = before, after
    way = _centre(after.mask) - _centre(before.mask)
    shifts = np.round([-share * way, (1 - share) * way]).astype(int)
    boxes = np.array([Crop.around(side.mask)[1:] for side in sides]) - np.tile(shifts, 2)
    window, target, shape = _view(picture, boxes, most_pixels)
    (earlier, earlier_misfit), (later, later_misfit) = (
        _warped(side, window, shift.tolist(), target, shape) for side, shift in zip(sides, shifts, strict=True)
    )
    weight = resize(1 / (1 + (1 - share) / share * (later_misfit / earlier_misfit) ** 4), shape)
    highest = np.maximum(earlier, later)
    return Blend(
        SoftMask(window, resize(earlier + weight * (later - earlier), window.size)),
        int(np.count_nonzero(np.minimum(earlier, later) > 0)) / max(1, int(np.count_nonzero(highest > 0))),
        SoftMask(window, resize(highest, window.size)).mask(),
    )
