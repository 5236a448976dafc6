"""A video file in which frame n is the n-th decoded picture, whatever the order of reading."""

import copy
import hashlib
import threading
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from ..arrays import Array, Picture
from ..errors import InputError, blame
from ..frames import numbered_name
from ..images import DisplayRange
from .index import build_index, open_container
from .orientation import Orientation
from .source import MIRRORED, DecodedPicture, PictureSource

_FINGERPRINT_BYTES = 1 << 16
_PER_THREAD = threading.local()


def file_fingerprint(path: Path) -> str:
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for offset in (0, size // 2, max(0, size - _FINGERPRINT_BYTES)):
            file.seek(offset)
            digest.update(file.read(_FINGERPRINT_BYTES))
    return digest.hexdigest()[:32]


def _size_of(decoded: av.VideoFrame) -> int:
    return sum(plane.buffer_size for plane in decoded.planes)


def _deep_format(format: av.VideoFormat) -> str | None:
    """The pixel format in which to measure grey or RGB video of 16 bits or floats, which may use little of its range.

    Formats of 10 or 12 bits say their depth, and FFmpeg scales them itself.
    """
    is_grey = format.name.startswith(("gray", "ya"))
    if format.components[0].bits < 16 or format.is_bayer or not (is_grey or format.is_rgb):
        return None
    if "f32" in format.name or "f16" in format.name:
        return "grayf32le" if is_grey else "gbrpf32le"
    return "gray16le" if is_grey else "rgb48le"


def _numbered(decoded: Iterator[av.VideoFrame], times: Sequence[int]) -> Iterator[tuple[int, av.VideoFrame]]:
    if not times:
        yield from enumerate(decoded)
        return
    for picture in decoded:
        if picture.pts is not None and (number := bisect_left(times, picture.pts)) < len(times):
            yield from [(number, picture)] if times[number] == picture.pts else []


class VideoFile(PictureSource):
    """The pictures of a video file, turned and mirrored as a player shows them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._container: InputContainer | None = None
        self._decoded: Iterator[tuple[int, av.VideoFrame]] = iter(())
        self._next: int | None = None
        with blame(f"{path}: cannot be read as a video (is it truncated?)", av.FFmpegError):
            self.fingerprint = file_fingerprint(path)
            self._index = build_index(path)
            with open_container(path) as container:
                stream = container.streams.video[0]
                self.rate = float(stream.average_rate or stream.guessed_rate or self.rate)
                aspect = float(stream.sample_aspect_ratio or 1)
                first = next(container.decode(stream))
        self.frames = {number: numbered_name(number) for number in range(self._index.count)}
        self._stored_shape = first.height, first.width
        self.bytes_per_pixel = _size_of(first) / (first.height * first.width)
        self._orientation = Orientation.of(first)
        self.unmirrored_axis = self._orientation.mirror_axis(first.rotation)
        self.fingerprint += "" if self.unmirrored_axis is None else MIRRORED
        sideways = self._orientation.transposed
        self.shape = (first.width, first.height) if sideways else self._stored_shape
        self.pixel_aspect = 1 / aspect if sideways else aspect
        self._deep_format, self._range = _deep_format(first.format), None
        if self._deep_format:
            self._range = DisplayRange.of(list(self.frames), lambda frame: self._converted(self._decode(frame)))
            self.close()

    def read(self, frame: int) -> Picture:
        return dict(self.read_up_to(frame, 0))[frame].picture()

    def read_up_to(self, frame: int, most: int) -> Iterator[tuple[int, DecodedPicture]]:
        for number, decoded in self._decode_up_to(frame, most):
            yield number, DecodedPicture(_size_of(decoded), partial(self._upright, decoded))

    def _read_for_thumbnail(self, frame: int, rows: int) -> Picture:
        return self._upright(self._decode(frame), 1 if self._range else max(1, min(self.shape) // rows))

    def _decode(self, frame: int) -> av.VideoFrame:
        return dict(self._decode_up_to(frame, 0))[frame]

    def _decode_up_to(self, frame: int, most: int) -> Iterator[tuple[int, av.VideoFrame]]:
        if frame not in self.frames:
            raise InputError(f"{self.path}: has no frame {frame}")
        with blame(f"{self.path}: frame {frame}", av.FFmpegError):
            keyframe = bisect_right(self._index.keyframes, frame) - 1
            if self._next is None or not self._index.keyframes[keyframe] <= self._next <= frame:
                self._seek(keyframe)
            self._next = None
            for number, decoded in self._decoded:
                if number > frame:
                    break
                self._next = number + 1
                if number >= frame - most:
                    yield number, decoded
                if number == frame:
                    return
        self._next = None
        raise InputError(f"{self.path}: frame {frame} is damaged and cannot be decoded")

    def quickest_near(self, frame: int, reach: int) -> int:
        keyframes = self._index.keyframes
        later = bisect_left(keyframes, frame)
        nearest = min(keyframes[max(0, later - 1) : later + 1], key=lambda key: abs(key - frame))
        return nearest if abs(nearest - frame) <= reach else super().quickest_near(frame, reach)

    def clone(self) -> PictureSource:
        clone = copy.copy(self)
        clone._container = None
        clone.close()
        return clone

    def close(self) -> None:
        self._decoded, self._next = iter(()), None
        if self._container is not None:
            self._container.close()
            self._container = None

    def __del__(self) -> None:
        """The decoder's objects refer to each other, and on Windows a file cannot be moved until they are gone."""
        self.close()

    def _seek(self, keyframe: int) -> None:
        """Demuxers may land past the keyframe asked for, so check, and fall back on earlier ones."""
        self._container = self._container or open_container(self.path)
        stream = self._container.streams.video[0]
        for attempt in range(keyframe, max(0, keyframe - 3), -1):
            self._container.seek(self._index.times[self._index.keyframes[attempt]], stream=stream)
            decoded = _numbered(self._container.decode(stream), self._index.times)
            landed = next(decoded, None)
            if landed and landed[1].key_frame and landed[0] <= self._index.keyframes[keyframe]:
                self._decoded = chain([landed], decoded)
                return
        self.close()
        self._container = open_container(self.path)
        self._decoded = _numbered(self._container.decode(video=0), self._index.times)

    def _converted(self, decoded: av.VideoFrame, shrink: int = 1) -> Array:
        height, width = self._stored_shape  # screen recordings can change size midway
        if not hasattr(_PER_THREAD, "converter"):  # making one takes longer than using it
            _PER_THREAD.converter = VideoReformatter()
        size, how = (width // shrink, height // shrink), "AREA" if shrink > 1 else None
        converted = _PER_THREAD.converter.reformat(decoded, *size, self._deep_format or "rgb24", interpolation=how)
        samples: Array = converted.to_ndarray()
        return samples

    def _upright(self, decoded: av.VideoFrame, shrink: int = 1) -> Picture:
        samples = self._converted(decoded, shrink)
        picture = self._range.show(samples) if self._range else samples
        return np.ascontiguousarray(self._orientation.apply(picture), dtype=np.uint8)
