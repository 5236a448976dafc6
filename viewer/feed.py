"""The current frame's picture and label maps, loaded ahead of time and off the interface thread."""

from collections.abc import Iterator

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QImage

from ..core.arrays import Picture
from ..core.errors import InputError
from ..core.labels.runs import LabelMap
from ..core.labels.segmentation import Segmentation
from ..core.video.source import PictureSource
from .prefetch import Prefetcher
from .state import Layer, ViewState, displayed

_PICTURE_BYTES, _BACKWARD_BYTES = 40 << 20, 220 << 20
"""Going backward, every refill decodes from a key frame, so it must bring many pictures."""
_LABEL_BYTES = 48 << 20
_MOST_AHEAD = 8
_HEAD_START_MILLISECONDS = 6
"""For showing a cached frame, before decoding further ones takes the cores."""

LabelKey = tuple[Segmentation, int, int]


def to_image(picture: Picture) -> QImage:
    """In the format that Qt draws without converting."""
    height, width = picture.shape[:2]
    wrapped = QImage(picture.data, width, height, 3 * width, QImage.Format.Format_RGB888)
    return wrapped.convertToFormat(QImage.Format.Format_RGB32)


def _load_labels(key: LabelKey) -> Iterator[tuple[LabelKey, LabelMap]]:
    yield key, displayed(*key)


class Feed(QObject):
    arrived = Signal()
    """More of the current frame can be shown."""

    def __init__(self, state: ViewState) -> None:
        super().__init__()
        self._state = state
        self._source: PictureSource | None = None
        self._pictures: Prefetcher[int, QImage] | None = None
        self._labels: Prefetcher[LabelKey, LabelMap] = Prefetcher(_load_labels, lambda x: x.nbytes + 500, _LABEL_BYTES)
        self._labels.loaded.connect(self._labels_loaded)
        self._room, self._picture_bytes = 0, 1
        self._told: set[object] = set()
        state.video_changed.connect(self._open)
        self._later = QTimer(self, singleShot=True, interval=_HEAD_START_MILLISECONDS)
        self._later.timeout.connect(self._ask)
        state.frame_changed.connect(self._frame_changed)
        state.look_changed.connect(self._ask)

    def _frame_changed(self) -> None:
        if not self.ready(self._state.frame):
            self._ask()
        elif not self._later.isActive():
            self._later.start()

    def _open(self) -> None:
        source = self._state.video.pictures if self._state.video else None
        self._told.clear()
        if source is self._source:
            return
        if self._pictures:
            self._pictures.stop()
        self._source, self._pictures = source, None
        if source:
            self._picture_bytes = 4 * source.shape[0] * source.shape[1]
            reader = source.twin()

            def load(frame: int) -> Iterator[tuple[int, QImage]]:
                earlier = min(self._room // 2, 60) if self._state.direction < 0 else 0
                return ((number, to_image(picture)) for number, picture in reader.read_up_to(frame, earlier))

            self._pictures = Prefetcher(load, QImage.sizeInBytes, _PICTURE_BYTES)
            self._pictures.loaded.connect(self._picture_loaded)

    def close(self) -> None:
        self._labels.stop(wait=True)
        if self._pictures:
            self._pictures.stop(wait=True)

    def _keys(self, frame: int) -> list[LabelKey]:
        shown = (layer for layer in self._state.layers if layer.kind != "own" and self._state.is_shown(layer))
        return [(layer.segmentation, frame, layer.level) for layer in shown if layer.segmentation and layer.has(frame)]

    def _ask(self) -> None:
        state = self._state
        if self._pictures:
            self._pictures.budget = max(
                4 * self._picture_bytes, _BACKWARD_BYTES if state.direction < 0 else _PICTURE_BYTES
            )
            self._room = self._pictures.budget // self._picture_bytes
        ahead = range(min(_MOST_AHEAD, self._room // 2) + 1) if self._room else range(2)
        positions = [state.position + step * state.direction for step in ahead]
        frames = [state.frames[position] for position in positions if 0 <= position < len(state.frames)]
        if self._pictures and self._source:
            self._pictures.want([frame for frame in frames if frame in self._source.frames])
        self._labels.want([key for frame in frames for key in self._keys(frame)])

    def _picture_loaded(self, frame: int) -> None:
        if frame == self._state.frame:
            self.arrived.emit()

    def _labels_loaded(self, key: LabelKey) -> None:
        self._picture_loaded(key[1])

    def _has_picture(self, frame: int) -> bool:
        return self._source is not None and frame in self._source.frames

    def picture_ready(self, frame: int) -> bool:
        return not self._has_picture(frame) or (self._pictures is not None and self._pictures.get(frame) is not None)

    def ready(self, frame: int) -> bool:
        return self.picture_ready(frame) and all(self._labels.get(key) is not None for key in self._keys(frame))

    def wait_for_picture(self, seconds: float = 5) -> None:
        if self._pictures and self._has_picture(self._state.frame):
            self._pictures.wait_for(self._state.frame, seconds)

    def picture(self) -> QImage | str:
        """Or why there is none."""
        found = self._pictures.get(self._state.frame) if self._pictures else None
        return found if isinstance(found, QImage) else str(found or "This frame has no picture")

    def labels(self, layer: Layer) -> LabelMap | None:
        frame = self._state.frame
        if layer.segmentation is None or not layer.has(frame):
            return None
        if layer.kind == "own":
            return layer.segmentation.labels(frame)
        found = self._labels.get((layer.segmentation, frame, layer.level))
        if isinstance(found, InputError) and layer not in self._told:
            self._told.add(layer)
            self._state.problem.emit(str(found))
        return found if isinstance(found, LabelMap) else None
