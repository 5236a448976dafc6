"""The current frame's picture and label maps, loaded ahead of time and off the interface thread."""

from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QImage

from ...core.arrays import Picture
from ...core.errors import InputError
from ...core.labels.runs import LabelMap
from ...core.labels.segmentation import Segmentation
from ...core.video.source import DecodedPicture, PictureSource
from .layers import Layer, displayed
from .prefetch import Prefetcher
from .state import ViewState

_PICTURE_BYTES, _BACKWARD_BYTES = 40 << 20, 220 << 20
"""Going backward, every refill decodes from a key frame, so it must bring many pictures."""
_LABEL_BYTES = 48 << 20
_MOST_AHEAD, _LARGEST_BATCH = 8, 60
_HEAD_START_MILLISECONDS = 6
"""For showing a cached frame, before decoding further ones takes the cores."""
_OPENING_MILLISECONDS = 300
"""The same for a new video, whose first drawing has the whole window to do."""

LabelKey = tuple[Segmentation, int, int]


def to_image(picture: Picture) -> QImage:
    """In the format that Qt draws without converting."""
    height, width = picture.shape[:2]
    wrapped = QImage(picture.data, width, height, 3 * width, QImage.Format.Format_RGB888)
    return wrapped.convertToFormat(QImage.Format.Format_RGB32)


def _load_labels(key: LabelKey) -> Iterator[tuple[LabelKey, LabelMap]]:
    yield key, displayed(*key)


def _size_of(picture: QImage | DecodedPicture) -> int:
    return picture.sizeInBytes() if isinstance(picture, QImage) else picture.nbytes


def _backward_batch(source: PictureSource) -> int:
    """Going backward, so many frames are decoded while as many are shown."""
    return min(source.frames_in(_BACKWARD_BYTES) * 2 // 5, _LARGEST_BATCH) if source.fingerprint else 0


class FrameLoader(QObject):
    """Gives the canvases the current frame from its caches, and keeps those filled. The context owns it."""

    arrived = Signal()
    """More of the current frame can be shown."""

    def __init__(self, state: ViewState) -> None:
        super().__init__()
        self._state = state
        self._source: PictureSource | None = None
        self._pictures: Prefetcher[int, QImage | DecodedPicture] | None = None
        self._labels: Prefetcher[LabelKey, LabelMap] = Prefetcher(_load_labels, lambda x: x.nbytes + 500, _LABEL_BYTES)
        self._labels.loaded.connect(self._labels_loaded)
        self._converted: tuple[DecodedPicture, QImage] | None = None
        self._reported_layers: set[object] = set()
        self._announced = False
        self._newly_opened = QTimer(self, singleShot=True, interval=_OPENING_MILLISECONDS)
        self._newly_opened.timeout.connect(self._prefetch)
        state.video_changed.connect(self._open)
        self._prefetch_soon = QTimer(self, singleShot=True, interval=_HEAD_START_MILLISECONDS)
        self._prefetch_soon.timeout.connect(self._prefetch)
        state.frame_changed.connect(self._frame_changed)
        state.display_changed.connect(self._prefetch)

    def _frame_changed(self) -> None:
        self._announced = self.ready(self._state.frame)
        if not self._announced:
            self._prefetch()
        elif not self._prefetch_soon.isActive():
            self._prefetch_soon.start()

    def _open(self) -> None:
        source = self._state.video.pictures if self._state.video else None
        self._reported_layers.clear()
        self._newly_opened.start()
        if source is self._source:
            return
        if self._pictures:
            self._pictures.stop()
        self._source, self._pictures = source, None
        if source:
            reader = source.clone()
            self._pictures = Prefetcher(
                partial(self._load_pictures, reader), _size_of, _PICTURE_BYTES, end=reader.close
            )
            self._pictures.loaded.connect(self._picture_loaded)

    def _load_pictures(self, reader: PictureSource, frame: int) -> Iterator[tuple[int, QImage | DecodedPicture]]:
        earlier = _backward_batch(reader) if self._state.playhead.direction < 0 else 0
        for number, held in reader.read_up_to(frame, earlier):
            yield number, to_image(held.picture()) if number == frame else held
        if earlier:
            reader.close()  # or the decoder would keep the memory of all these for good

    def close(self) -> None:
        self._labels.stop(wait=True)
        if self._pictures:
            self._pictures.stop(wait=True)

    def _keys(self, frame: int) -> list[LabelKey]:
        shown = (x for x in self._state.layers if not x.is_in_memory and self._state.display.is_shown(x))
        return [(layer.segmentation, frame, layer.level) for layer in shown if layer.segmentation and layer.has(frame)]

    def _upcoming_frames(self, count: int) -> list[int]:
        """The current frame, and up to so many after it."""
        return self._state.playhead.frames_ahead(range(1 + (0 if self._newly_opened.isActive() else count)))

    def _prefetch(self) -> None:
        ahead = 1
        if self._pictures and (source := self._source):
            size, batch = (
                4 * source.shape[0] * source.shape[1],
                _backward_batch(source) * (self._state.playhead.direction < 0),
            )
            self._pictures.budget = max(4 * size, _BACKWARD_BYTES if batch else _PICTURE_BYTES)
            ahead = min(_MOST_AHEAD, max(4, _PICTURE_BYTES // size) // 2)
            self._pictures.want([frame for frame in self._upcoming_frames(max(ahead, batch)) if frame in source.frames])
        self._labels.want([key for frame in self._upcoming_frames(ahead) for key in self._keys(frame)])

    def _picture_loaded(self, frame: int) -> None:
        if frame == self._state.frame:
            self._announced = self.ready(frame)
            self.arrived.emit()

    def is_on_show(self) -> bool:
        """Whether the canvases have the whole of the current frame. It can be loaded before they have heard so."""
        if not self.ready(self._state.frame):
            return False
        if not (announced := self._announced):
            self._picture_loaded(self._state.frame)
        return announced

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
        if isinstance(found, DecodedPicture):
            if self._converted is None or self._converted[0] is not found:
                self._converted = found, to_image(found.picture())
            return self._converted[1]
        self._converted = None
        return found if isinstance(found, QImage) else str(found or "This frame has no picture")

    def labels(self, layer: Layer) -> LabelMap | None:
        frame = self._state.frame
        if layer.segmentation is None or not layer.has(frame):
            return None
        if layer.is_in_memory:
            return layer.segmentation.labels(frame)
        found = self._labels.get((layer.segmentation, frame, layer.level))
        if isinstance(found, InputError) and layer not in self._reported_layers:
            self._reported_layers.add(layer)
            self._state.problem.emit(str(found))
        return found if isinstance(found, LabelMap) else None
