"""Dense optical flow (DIS; Kroeger et al. 2016), and moving things along it."""

from functools import lru_cache

import cv2
import numpy as np

from ..arrays import Array, Picture, Shape

_WORKING_PIXELS = 854 * 480
_SMALLEST_SIDE = 32


@lru_cache(maxsize=4)
def pixel_grid(shape: Shape) -> Array:
    """Each pixel's x and y."""
    return np.ascontiguousarray(np.indices(shape, np.float32)[::-1].transpose(1, 2, 0))


def shrunk_shape(shape: Shape, most_pixels: int) -> Shape:
    scale = min(1, (most_pixels / (shape[0] * shape[1])) ** 0.5)
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def resize(picture: Array, shape: Shape) -> Array:
    if picture.shape[:2] == shape:
        return picture
    return cv2.resize(
        picture, shape[::-1], interpolation=cv2.INTER_AREA if shape[0] < len(picture) else cv2.INTER_LINEAR
    )


class FlowEstimator:
    def __init__(self, shape: Shape, *, fine: bool = False) -> None:
        """`fine` takes about three times as long, and follows thin parts better."""
        self.shape = shape
        working = shrunk_shape(shape, _WORKING_PIXELS)
        self._working = max(working[0], _SMALLEST_SIDE), max(working[1], _SMALLEST_SIDE)
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        pixels = self._working[0] * self._working[1]
        self._dis.setFinestScale(max(0, round(np.log2(pixels / _WORKING_PIXELS) / 2) + (1 if fine else 2)))
        if fine:
            self._dis.setVariationalRefinementIterations(2)

    def grey(self, picture: Picture) -> Array:
        """What `between` compares."""
        return resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), self._working)

    def between(self, first: Array, second: Array) -> Array:
        """For each pixel of the first frame, the x and y to add to find it in the second."""
        flow = self._dis.calc(first, second, None)  # type: ignore[call-overload]
        if self._working == self.shape:
            return np.asarray(flow)
        return resize(flow * (np.array(self.shape, np.float32) / self._working)[::-1].astype(np.float32), self.shape)


def pull(values: Array, flow: Array) -> Array:
    """The second frame's `values`, at the first frame's pixels."""
    return values_at(values, flow + pixel_grid((flow.shape[0], flow.shape[1])))


def values_at(values: Array, targets: Array, *, smooth: bool = False) -> Array:
    """`targets` holds an x and a y for each pixel. Those outside take the nearest edge's value."""
    method = cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST
    return np.asarray(cv2.remap(values, targets, None, method, borderMode=cv2.BORDER_REPLICATE))
