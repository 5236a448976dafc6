"""SLIC superpixels (Achanta et al., PAMI 2012). scikit-image's take ten times as long, which a video cannot afford."""

import math

import cv2
import numpy as np

from ..arrays import Array, Picture
from ..kernel import kernel

_ROUNDS = 4


@kernel
def _cluster(planes: Array, step: int, compactness: float) -> Array:
    _, height, width = planes.shape
    rows, columns = max(1, round(height / step)), max(1, round(width / step))
    labels = np.empty((height, width), np.int32)
    for y in range(height):
        for x in range(width):
            labels[y, x] = y * rows // height * columns + x * columns // width
    closeness = np.float32((compactness / step) ** 2)
    best = np.empty((height, width), np.float32)
    for _ in range(_ROUNDS):
        sums = np.zeros((rows * columns, 6), np.float32)
        for y in range(0, height, 1 + (step >= 8)):
            for x in range(y // 2 % 2, width, 1 + (step >= 8)):
                total = sums[np.uint32(labels[y, x])]
                for channel in range(3):
                    total[channel] += planes[channel, y, x]
                total[3] += y
                total[4] += x
                total[5] += 1
        best[:] = np.inf
        for label in range(len(sums)):
            if sums[label, 5] == 0:
                continue
            light, green, blue, cy, cx = sums[label, :5] / sums[label, 5]
            left, right = max(0, int(cx) - step), min(width, int(cx) + step + 1)
            for y in range(max(0, int(cy) - step), min(height, int(cy) + step + 1)):
                a, b, c = planes[0, y, left:right], planes[1, y, left:right], planes[2, y, left:right]
                nearest, chosen, down = best[y, left:right], labels[y, left:right], (np.float32(y) - cy) ** 2
                for n in range(right - left):
                    distance = (a[n] - light) ** 2 + (b[n] - green) ** 2 + (c[n] - blue) ** 2
                    distance += closeness * (down + (np.float32(left + n) - cx) ** 2)
                    chosen[n] = label if distance < nearest[n] else chosen[n]
                    nearest[n] = min(distance, nearest[n])
    return labels


@kernel
def _connect(clusters: Array, smallest: int) -> Array:
    """Number the connected pieces from 0. A small piece joins the one before it."""
    height, width = clusters.shape
    flat, labels = clusters.ravel(), np.full(clusters.size, -1, np.int32)
    piece, count = np.empty(clusters.size, np.int32), 0
    for start in range(clusters.size):
        if labels[start] >= 0:
            continue
        piece[0], labels[start], done, size = start, count, 0, 1
        while done < size:
            pixel = piece[done]
            x = np.uint32(pixel) % np.uint32(width)
            done += 1
            for other, inside in (
                (pixel - 1, x > 0),
                (pixel + 1, x < width - 1),
                (pixel - width, pixel >= width),
                (pixel + width, pixel < clusters.size - width),
            ):
                if inside and labels[other] < 0 and flat[other] == flat[start]:
                    labels[other], piece[size] = count, other
                    size += 1
        if size < smallest and start:
            labels[piece[:size]] = labels[start - 1 if start % width else start - width]
        else:
            count += 1
    return labels.reshape(height, width)


def lab(picture: Picture) -> Array:
    """OpenCV's 8-bit CIELAB."""
    return cv2.cvtColor(picture, cv2.COLOR_RGB2Lab)


def superpixels(colours: Array, size: int, compactness: float = 14) -> Array:
    """Connected regions about `size` pixels across, numbered from 0, of a picture in `lab`'s colours."""
    planes = np.ascontiguousarray(cv2.GaussianBlur(colours, (3, 3), 0).transpose(2, 0, 1), np.float32)
    planes[0] *= 0.5  # lightness is stored on a scale 2.55 times that of the colours
    return _connect(_cluster(planes, size, compactness), size * size // 5)


def size_for(shape: tuple[int, ...], count: int) -> int:
    """At which a picture has about so many superpixels."""
    return max(3, round(math.sqrt(shape[0] * shape[1] / count)))
