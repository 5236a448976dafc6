"""Object tubes. A tube is the boxes of one region through the video."""

import hashlib
from collections.abc import Callable, Collection
from itertools import pairwise
from typing import NamedTuple

import msgspec

from .boxes import Box


class TubeLink(NamedTuple):
    """A later detection that a box could be linked to."""

    frame: int
    box: Box
    similarity: float
    factors: dict[str, float]
    category: str = ""
    """That detection's class."""
    is_past_end: bool = False
    """It starts at the tube's last detection, from which no link was taken."""


class BoxDetails(NamedTuple):
    """What is known of one box besides its place."""

    score: float | None = None
    """Only where it differs from the region's."""
    visibility: float | None = None
    crowd: bool = False
    """The box marks an area to leave out of scores."""
    unreviewed: bool = False
    """It was adopted from a result, and nobody has accepted it."""
    truncation: float | None = None
    occlusion: float | None = None


_NO_DETAILS = BoxDetails()
_ENCODER = msgspec.msgpack.Encoder(enc_hook=lambda from_numpy: from_numpy.tolist())
_ROWS = msgspec.msgpack.Decoder(list[tuple[int, Box, BoxDetails]])


class Tube(msgspec.Struct, frozen=True):
    """The boxes of one region, by frame. In an annotation the class and the score are unset: its `Region` has them."""

    id: int
    """The region's. Negative for a detection that belongs to no track."""
    boxes: dict[int, Box]
    category: str = msgspec.field(default="", name="class")
    score: float | None = None
    interpolated: frozenset[int] = frozenset()
    """Frames whose box was filled in between others."""
    links: dict[int, tuple[TubeLink, ...]] = {}
    """For a method's tube: by frame, the link that was taken if any, and then the best other candidates."""
    details: dict[int, BoxDetails] = {}
    """For the frames that have any."""

    def __reduce__(self) -> tuple[Callable[[bytes], "Tube"], tuple[bytes]]:
        """Pickling a crowd box by box would take seconds."""
        return _unpacked, (_ENCODER.encode(self),)

    def digest(self, number: Callable[[int], int]) -> bytes:
        """Of the boxes and their details as they would be saved, with each frame under its `number`."""
        frames = sorted(self.boxes, key=number)
        rows = [(number(frame), self.boxes[frame], self.details.get(frame, _NO_DETAILS)) for frame in frames]
        return hashlib.sha256(_ENCODER.encode(_ROWS.decode(_ENCODER.encode(rows)))).digest()  # 1 is saved as 1.0

    @property
    def key_boxes(self) -> dict[int, Box]:
        return {frame: box for frame, box in self.boxes.items() if frame not in self.interpolated}

    def details_on(self, frame: int) -> BoxDetails:
        return self.details.get(frame, _NO_DETAILS)

    def only(self, frames: Collection[int]) -> "Tube":
        """The part on some frames. A box beside a cut becomes a key box, so that later edits do not shorten it."""
        order = sorted(self.boxes)
        kept = {frame for frame in order if frame in frames}
        at_cuts = {frame for pair in pairwise(order) if len(kept.intersection(pair)) == 1 for frame in pair}
        part = self.renumbered({frame: frame for frame in kept})
        return msgspec.structs.replace(part, interpolated=part.interpolated - at_cuts)

    def over(self, other: "Tube") -> "Tube":
        """With `other`'s boxes on the frames where this one has none."""
        added = other.renumbered({frame: frame for frame in other.boxes.keys() - self.boxes.keys()})
        return msgspec.structs.replace(
            self,
            boxes=dict(sorted((self.boxes | added.boxes).items())),
            interpolated=self.interpolated | added.interpolated,
            details=self.details | added.details,
        )

    def renumbered(self, numbers: dict[int, int]) -> "Tube":
        """With each frame's number replaced, and without the frames that `numbers` lacks."""
        boxes = {numbers[frame]: box for frame, box in self.boxes.items() if frame in numbers}
        interpolated = frozenset(numbers[frame] for frame in self.interpolated if frame in numbers)
        links = {
            numbers[frame]: tuple(link._replace(frame=numbers[link.frame]) for link in each if link.frame in numbers)
            for frame, each in self.links.items()
            if frame in numbers
        }
        details = {numbers[frame]: each for frame, each in self.details.items() if frame in numbers}
        return msgspec.structs.replace(self, boxes=boxes, interpolated=interpolated, links=links, details=details)


def _unpacked(packed: bytes) -> Tube:
    return msgspec.msgpack.decode(packed, type=Tube)
