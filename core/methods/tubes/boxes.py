"""Finding a box's content in another frame."""

import cv2
import numpy as np

from ...arrays import Array

_TEMPLATE_SIDE = 32


def bounds(box: Array, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """At least one pixel of the picture, however far outside the box lies."""
    size = np.array(shape[1::-1])
    start = np.round(box[:2]).astype(int).clip(0, size - 1)
    end = np.round(box[:2] + box[2:]).astype(int).clip(start + 1, size)
    return slice(int(start[1]), int(end[1])), slice(int(start[0]), int(end[0]))


def crop(picture: Array, box: Array) -> Array:
    return np.ascontiguousarray(picture[bounds(box, picture.shape)])


def correlate(template: Array, grey: Array, expected: Array) -> Array:
    """The centre, near `expected`, at which the template fits best."""
    size = np.array(template.shape[::-1])
    reach = size * 0.75 + 8
    part = bounds(np.concatenate([expected - reach, 2 * reach]), grey.shape)
    scale = min(1, _TEMPLATE_SIDE / size.max())
    if (
        size.min() * scale < 2
        or template.std() < 1
        or (np.array(grey[part].shape[::-1]) * scale < size * scale + 1).any()
    ):
        return expected
    area, wanted = (
        cv2.resize(each, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for each in (grey[part], template)
    )
    corner = cv2.minMaxLoc(cv2.matchTemplate(area, wanted, cv2.TM_CCOEFF_NORMED))[3]
    return np.asarray(np.array(corner) / scale + size / 2 + (part[1].start, part[0].start))
