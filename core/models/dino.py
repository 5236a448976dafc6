"""DINOv2 small (Oquab et al. 2024), whose features are alike on things of one kind."""

from pathlib import Path

import cv2
import numpy as np

from ..arrays import Array, Picture
from ..runtime.progress import Progress, no_progress
from .catalogue import DINO
from .runtime import Network, network_input

_PATCH, _PATCHES = 14, 640
_TRAINED_SIDE = 37
"""In patches."""


class Dino:
    """Describes each patch of a picture."""

    def __init__(self, weights: Path | None = None, progress: Progress = no_progress) -> None:
        self._network = Network(DINO, weights, progress)
        (self._positions,) = self._network.tables["embeddings.position_embeddings"]

    def describe(self, picture: Picture) -> Array:
        """Unit vectors that cover the picture, as channels × rows × columns."""
        height, width = picture.shape[:2]
        rows, columns = (max(1, round(side * (_PATCHES / (height * width)) ** 0.5)) for side in (height, width))
        trained = self._positions[1:].T.reshape(-1, _TRAINED_SIDE, _TRAINED_SIDE)
        resized = [cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_CUBIC).ravel() for plane in trained]
        position = np.vstack([self._positions[:1], np.transpose(resized)])[None]
        image = network_input(picture, (_PATCH * rows, _PATCH * columns))
        (features,) = self._network.run("describe", image=image, position=position)
        return np.asarray(features / np.linalg.norm(features, axis=1, keepdims=True)).T.reshape(-1, rows, columns)
