"""Telling what moves by itself from what the camera moves."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from ...arrays import Array, Shape
from ...kernel import kernel
from ...video.camera import camera_flow
from ...video.flow import pixel_grid, resize

_SMOOTH = 60
"""The flow's gradients up to this percentile are put down to depth and noise."""
_WIDEST_EDGE = 25
"""So are those that keep up over more pixels than this."""
_NOISE = 0.1
_MOVING = 1.2
"""Pixels move if their median speed is this many times the noise."""


@lru_cache(maxsize=4)
def _samples(shape: Shape) -> Array:
    """The pixels that the camera's motion is fitted to. The rim has more, since large objects fill the middle."""
    chosen = np.zeros(shape, bool)
    step = max(1, round((shape[0] * shape[1] / 800) ** 0.5))
    chosen[step // 2 :: step, step // 2 :: step] = True
    middle = tuple(slice(side // 6, side - side // 6) for side in shape)
    chosen[middle] &= (np.indices(shape) // step % 2 == 0).all(axis=0)[middle]
    return chosen.ravel()


def own_flow(flow: Array) -> Array:
    """What is left of the flow without the camera's part."""
    shape = flow.shape[0], flow.shape[1]
    camera = camera_flow(pixel_grid(shape).reshape(-1, 2), flow.reshape(-1, 2), _samples(shape))
    return np.asarray(flow - camera.reshape(flow.shape))


@kernel
def _cheapest_paths(costs: Array, distances: Array) -> None:
    """Lowers each distance to that of the cheapest path from elsewhere, in a few sweeps from each corner."""
    height, width = costs.shape
    for dy, dx in ((1, 1), (-1, -1), (1, -1), (-1, 1), (1, 1), (-1, -1)):
        for y in range(height) if dy > 0 else range(height - 1, -1, -1):
            for x in range(width) if dx > 0 else range(width - 1, -1, -1):
                if 0 <= y - dy < height:
                    distances[y, x] = min(distances[y, x], distances[y - dy, x] + costs[y, x])
                if 0 <= x - dx < width:
                    distances[y, x] = min(distances[y, x], distances[y, x - dx] + costs[y, x])


class IndependentMotion(NamedTuple):
    """How fast each pixel of one frame moves against the background, in the pixels of the flow that it came from.

    Near things shift against far ones when the camera travels, so a pixel's difference from the camera's flow is not
    enough. But what stands still is joined to the background by flow that changes smoothly, along the ground or a wall.
    So the speed is the least sum of abrupt changes on any path to the background.
    """

    flow: Array
    """Without the camera's part."""
    camera: Array
    speeds: Array
    differences: Array
    """The lengths of `flow`. Unlike `speeds`, they also show an object whose outline the flow has blurred."""
    noise: float
    """About what the background's own pixels may show."""

    @classmethod
    def of(cls, flow: Array) -> "IndependentMotion":
        own = own_flow(flow)
        across, down = (cv2.Sobel(own, cv2.CV_32F, dx, 1 - dx, scale=1 / 8) ** 2 for dx in (1, 0))
        changes = np.sqrt(across[..., 0] + across[..., 1] + down[..., 0] + down[..., 1])
        differences = np.hypot(own[..., 0], own[..., 1])
        speeds = differences.copy()
        noise = float(np.median(speeds[::4, ::4])) + _NOISE
        slopes = cv2.morphologyEx(changes, cv2.MORPH_OPEN, np.ones((_WIDEST_EDGE, _WIDEST_EDGE), np.uint8))
        smooth = np.maximum(slopes, np.percentile(changes[::4, ::4], _SMOOTH))
        _cheapest_paths(np.maximum(0, changes - smooth), speeds)
        return cls(own, flow - own, speeds, differences, noise)

    def evidence(self, mask: Array) -> float:
        """The median speed of the mask's pixels, as a multiple of the noise. The mask may have any resolution."""
        cover = resize(np.asarray(mask, bool).astype(np.float32), (self.speeds.shape[0], self.speeds.shape[1]))
        return float(np.median(self.speeds[cover > cover.max() / 2])) / self.noise if cover.any() else 0.0

    @property
    def is_background(self) -> Array:
        return self.speeds <= _MOVING * self.noise

    def moves(self, mask: Array) -> bool:
        """On this one frame. For an object, ask on several: it may rest, and the flow may fail."""
        return self.evidence(mask) > _MOVING
