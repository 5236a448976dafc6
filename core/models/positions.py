"""Position encodings for a grid of any size, with a row per cell in raster order."""

from functools import lru_cache

import numpy as np

from ..arrays import Array, Shape


def frequencies(count: int) -> Array:
    return np.asarray(10_000 ** (-np.arange(count) / count), np.float32)


@lru_cache(maxsize=32)
def sine_positions(grid: Shape, channels: int) -> Array:
    """DETR's encoding, which SAM 2 uses too: rows in the first half of the channels, columns in the second."""
    angles = ((np.indices(grid).reshape(2, -1).T + 1) / grid * 2 * np.pi)[..., None] * frequencies(channels // 4)
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(-1, channels).astype(np.float32)


@lru_cache(maxsize=32)
def rotary_turns(grid: Shape) -> Array:
    """Cosines and sines for SAM 2's memory attention."""
    angles = (np.indices(grid)[::-1].reshape(2, -1).T[..., None] * frequencies(64)).reshape(-1, 128)
    return np.stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
