"""What is computed from a video's pictures alone: small copies, optical flow and the encoder's features."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import cv2
import numpy as np

from ...arrays import Array, Picture, Shape
from ...labels.shaping.crops import Crop
from ...models.units import UNIT
from ...video.flow import resize

if TYPE_CHECKING:
    from ...models.sam import Features, Sam

COLOUR_LEVELS = 32
_SMALLEST_SIDE = 32
_KEPT_PIXELS = 8_000_000
"""The latest frames are kept for the pass in the opposite direction. That takes about 250 MB."""
_MOST_KEPT = 64
_LATEST_PICTURES = 6
"""At full size, so that looking a few frames ahead decodes nothing twice."""
_OTHER_VIEWS = (1.0, True), (0.7, True), (1.3, False)
"""Each is a zoom, and whether the picture is mirrored."""


@dataclass
class Frame:
    """One picture at the working size, and what has been found out about it."""

    number: int
    picture: Picture
    features: list[Array] | None = None
    """The encoder's scales from coarse to fine, each rows × columns × channels in half precision."""
    other_views: list[list[Array]] = field(default_factory=list)
    """More such features, of a key frame."""
    flows: dict[int, Array] = field(default_factory=dict)
    """To the neighbouring frames, by their number, in half precision."""
    drift: dict[bool, Array] = field(default_factory=dict)
    """By whether the pass went forward: how unreliable the flow was on the way to each pixel, per frame."""

    @cached_property
    def colour_bins(self) -> Array:
        red, green, blue = cv2.split(self.picture // (256 // COLOUR_LEVELS))
        return np.asarray((red.astype(np.uint16) * COLOUR_LEVELS + green) * COLOUR_LEVELS + blue)


class Frames:
    """Makes `Frame`s, and keeps the latest."""

    def __init__(self, read: Callable[[int], Picture], shape: Shape, sam: "Sam | None", encoder_pixels: int) -> None:
        self.read, self.shape, self._sam = lru_cache(_LATEST_PICTURES)(read), shape, sam
        scale = (encoder_pixels / (shape[0] * shape[1])) ** 0.5
        self._units = [min(max(2, round(side * scale / UNIT)), 48) for side in shape]
        self._kept = OrderedDict[int, Frame]()
        self._room = min(_MOST_KEPT, _KEPT_PIXELS // (shape[0] * shape[1]))
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        self._dis.setFinestScale(0)
        self._dis.setPatchStride(4)
        self._dis.setGradientDescentIterations(16)

    def get(self, number: int) -> Frame:
        if number not in self._kept:
            self._kept[number] = Frame(number, resize(self.read(number), self.shape))
        self._kept.move_to_end(number)
        if len(self._kept) > self._room:
            self._kept.popitem(last=False)
        return self._kept[number]

    def flow(self, frame: Frame, other: Frame) -> Array:
        """For each pixel of `frame`, the x and y to add to find it in `other`."""
        if other.number not in frame.flows:
            height, width = self.shape
            padding = 0, max(0, _SMALLEST_SIDE - height), 0, max(0, _SMALLEST_SIDE - width)
            first, second = (
                cv2.copyMakeBorder(cv2.cvtColor(each.picture, cv2.COLOR_RGB2GRAY), *padding, cv2.BORDER_REPLICATE)
                for each in (frame, other)
            )
            flow = self._dis.calc(first, second, None)  # type: ignore[call-overload]
            frame.flows[other.number] = flow[:height, :width].astype(np.float16)
        return frame.flows[other.number].astype(np.float32)

    def features(self, frame: Frame) -> list[Array]:
        """The list is empty without a model."""
        if self._sam is None:
            return []
        if frame.features is None:
            frame.features = self._encode(self._sam, frame)
        return [scale.astype(np.float32) for scale in frame.features]

    def other_views(self, frame: Frame) -> list[list[Array]]:
        """The features of the picture mirrored and at other sizes, laid back over it.

        Features also tell where a pixel is and how large things are. A classifier that learns from a single view
        relies on that, and fails once its regions have moved or come nearer.
        """
        if self._sam and not frame.other_views:
            frame.other_views = [self._encode(self._sam, frame, *view) for view in _OTHER_VIEWS]
        return [[scale.astype(np.float32) for scale in view] for view in frame.other_views]

    def _encode(self, sam: "Sam", frame: Frame, zoom: float = 1, is_mirrored: bool = False) -> list[Array]:
        columns = np.s_[:, :: -1 if is_mirrored else 1]
        picture = np.ascontiguousarray(self.read(frame.number)[columns])
        height, width = (UNIT * max(2, round(zoom * side)) for side in self._units)
        found = sam.encode(picture, Crop.whole((picture.shape[0], picture.shape[1])), (height, width))
        scales = found.coarse, found.middle, found.fine
        return [np.ascontiguousarray(each[0].transpose(1, 2, 0)[columns], np.float16) for each in scales]

    def for_prompts(self, frame: Frame) -> "Features":
        """The features as the model's decoder takes them, with the working size as their window."""
        from ...models.sam import Features

        coarse, middle, fine = (np.ascontiguousarray(each.transpose(2, 0, 1))[None] for each in self.features(frame))
        return Features(Crop.whole(self.shape), coarse, fine, middle, np.ones(self._units, bool))
