"""One annotator's work on one video: its regions, their masks and boxes, and all that describes them.

The work is a set of items, each under a `Key`. `Annotation.apply` is the only way to change it, so saving, undo and
the live scorer need to understand nothing but "this key now has this value".
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec
import numpy as np

from ..arrays import Array, Shape
from .regions import Camera, Region
from .runs import BACKGROUND, IGNORE, LabelMap, Mask, covered_area
from .tracking_rules import TrackingRules
from .tubes import Tube

T = TypeVar("T")
State = Literal["drawn", "propagated", "accepted"]
Status = Literal["to do", "in progress", "done", "reviewed"]
Outcome = Literal["handed in", "approved", "returned"]
Kind = Literal["mask", "region", "done", "video", "tube", "comment", "verdict", "cut"]
FRAME_KINDS: tuple[Kind, ...] = ("mask", "done", "cut")
"""The kinds of items whose key holds a frame."""

_FLAT_MAPS_KEPT = 64


class RegionMask(msgspec.Struct, frozen=True, gc=False):
    """A region on one frame. Without pixels it says "absent here"."""

    packed: bytes = b""
    state: State = "drawn"
    confidence: float | None = None
    sources: tuple[int, int] = (0, 0)
    """Checksums of the key frames that a propagated entry was tracked from, forward and backward. 0 is none."""
    score: float | None = None
    """What an imported result gave this mask, where that differs from the region's score."""


class VideoFacts(msgspec.Struct, frozen=True):
    """What an annotator says about the video as a whole."""

    camera: Camera | None = None
    status: Status | None = None
    derived: bool = False
    """The work is a consensus or a second copy, and not an annotator's own opinion."""
    tracking_rules: TrackingRules | None = None
    """Those of the benchmark whose truth was imported."""

    @property
    def is_complete(self) -> bool:
        return self.status in ("done", "reviewed")


class Comment(msgspec.Struct, frozen=True):
    """A message that is pinned to a point on a frame."""

    frame: int
    x: float
    y: float
    text: str
    written: str
    reply_to: int | None = None
    resolved: bool = False
    """A thread is resolved if its latest message says so."""
    about: str = ""
    """The annotator whose work it is on. Empty if it is for everybody."""
    turn: int = 0
    """One more than that of the last message that its author saw. It orders a thread, since clocks may disagree."""


class Verdict(msgspec.Struct, frozen=True):
    """A step in the review of one annotator's work. It is kept in the file of whoever took the step."""

    annotator: str
    outcome: Outcome
    content: str
    """The digest of the work as its author saw it."""
    replaces: tuple[int, ...] = ()
    """The ids of the earlier verdicts on that work."""
    note: str = ""
    written: str = ""


class CutMark(msgspec.Struct, frozen=True):
    """The annotator's word on whether a new shot begins at a frame. It overrules the detection."""

    present: bool


class Key(NamedTuple):
    """The address of an item. A region, its masks and its tube all have the region's id."""

    kind: Kind
    frame: int = 0
    id: int = 0


Item = RegionMask | Region | bool | VideoFacts | Tube | Comment | Verdict | CutMark
Changes = Mapping[Key, Item | None]
"""New values by key; None removes the item."""

ITEM_TYPES: dict[Kind, type[Item]] = {
    "mask": RegionMask,
    "region": Region,
    "done": bool,
    "video": VideoFacts,
    "tube": Tube,
    "comment": Comment,
    "verdict": Verdict,
    "cut": CutMark,
}


class FrameStates(NamedTuple):
    """The labelled frames, each in one list, in order."""

    finished: list[int]
    partial: list[int]
    unreviewed: list[int]


def _differing_frames(old: Tube | None, new: Tube | None) -> set[int]:
    if not (old and new):
        return {frame for tube in (old, new) if tube for frame in tube.boxes}
    return {frame for frame, _ in (old.boxes.items() ^ new.boxes.items()) | (old.details.items() ^ new.details.items())}


def _digest(entries: Mapping[int, RegionMask]) -> bytes:
    masks = [(region, each.packed, each.state == "propagated") for region, each in sorted(entries.items())]
    return hashlib.sha256(msgspec.msgpack.encode(masks)).digest()


class Annotation:
    """One annotator's regions on one video, each with masks, boxes or both, and their comments.

    While it is being edited a `Document` owns it, and nothing else calls `apply`. Readers make their own from the items
    that were saved.
    """

    def __init__(self, shape: Shape, items: Changes | None = None, every_pixel: bool = False) -> None:
        self.shape = shape
        self._every_pixel = every_pixel
        self.entries: dict[int, dict[int, RegionMask]] = {}
        """By frame, then by region. The ignore brush paints the region `IGNORE`, which lies on top."""
        self.regions: dict[int, Region] = {}
        self.tubes: dict[int, Tube] = {}
        """The boxes of the regions that have any, by the region's id."""
        self.comments: dict[int, Comment] = {}
        self.verdicts: dict[int, Verdict] = {}
        self.done: dict[int, bool] = {}
        self._cuts: dict[int, CutMark] = {}
        self._facts: dict[int, VideoFacts] = {}
        self._frames_of: dict[int, set[int]] = {}
        self._lifetimes: dict[int, tuple[int, int]] = {}
        self._by_state: dict[int, dict[State | None, Array]] = {}
        self._with_propagated: set[int] = set()
        self._flat: dict[int, LabelMap] = {}
        self._unpacked: dict[bytes, Mask] = {}
        """The masks of the frame that was read last. An edit of it reads them several times."""
        self._gap_areas: dict[int, int] = {}
        self._derived: dict[int, dict[object, Any]] = {}
        self._tube_digests: dict[int, bytes] = {}
        self._states: FrameStates | None = None
        self._tubes_by_frame: dict[int, tuple[int, ...]] | None = None
        self._unreviewed_boxes: dict[int, list[int]] = {}
        self.apply(items or {})

    def __reduce__(self) -> tuple[type["Annotation"], tuple[Shape, Changes, bool]]:
        return Annotation, (self.shape, dict(self.items()), self._every_pixel)

    def copy(self) -> "Annotation":
        clone = Annotation(self.shape)
        for name, value in vars(self).items():
            setattr(clone, name, value.copy() if isinstance(value, dict | set) else value)
        clone.entries = {frame: entries.copy() for frame, entries in self.entries.items()}
        clone._frames_of = {region: frames.copy() for region, frames in self._frames_of.items()}
        return clone

    def only_regions(self) -> "Annotation":
        """One without any frames, on which to try out changes."""
        clone = Annotation(self.shape, every_pixel=self._every_pixel)
        clone.regions, clone._unpacked = self.regions.copy(), self._unpacked
        return clone

    @property
    def every_pixel(self) -> bool:
        """Whether the project wants every pixel labelled. A frame with gaps is then partial."""
        return self._every_pixel

    @every_pixel.setter
    def every_pixel(self, wanted: bool) -> None:
        if wanted != self._every_pixel:
            self._every_pixel, self._states = wanted, None

    @property
    def facts(self) -> VideoFacts:
        return self._facts.get(0, VideoFacts())

    def cut_marks(self) -> dict[int, bool]:
        """By frame, whether the annotator has added a cut before it or removed one."""
        return {frame: mark.present for frame, mark in sorted(self._cuts.items())}

    def _tables(self) -> dict[Kind, dict[int, Any]]:
        return {
            "region": self.regions,
            "done": self.done,
            "video": self._facts,
            "tube": self.tubes,
            "comment": self.comments,
            "verdict": self.verdicts,
            "cut": self._cuts,
        }

    def get(self, key: Key) -> Item | None:
        if key.kind == "mask":
            return self.entry(key.frame, key.id)
        return self._tables()[key.kind].get(key.frame if key.kind in FRAME_KINDS else key.id)

    def items(self) -> Iterator[tuple[Key, Item]]:
        for kind, table in self._tables().items():
            yield from ((Key(kind, n) if kind in FRAME_KINDS else Key(kind, 0, n), item) for n, item in table.items())
        for frame, entries in self.entries.items():
            yield from ((Key("mask", frame, region), entry) for region, entry in entries.items())

    def changes_to(self, other: "Annotation") -> Changes:
        """What would make this work equal to the other."""
        was, now = dict(self.items()), dict(other.items())
        return {key: now.get(key) for key in was.keys() | now.keys() if was.get(key) != now.get(key)}

    def apply(self, changes: Changes) -> set[int]:
        """Returns the frames whose masks or boxes may have changed."""
        touched: set[int] = set()
        tables = self._tables()
        if not all(self._keeps_states(key, item) for key, item in changes.items()):
            self._states = None
        had_gaps = {key.frame: self.has_forbidden_gaps(key.frame) for key in changes} if self._states else {}
        for key, item in changes.items():
            if key.kind == "mask":
                self._set_entry(key.frame, key.id, item if isinstance(item, RegionMask) else None)
                touched.add(key.frame)
                continue
            if key.kind == "tube":
                tube = item if isinstance(item, Tube) else None
                touched |= _differing_frames(self.tubes.get(key.id), tube)
                self._index_tube(self.tube(key.id), tube or Tube(key.id, {}))
            elif isinstance(item, Region):
                old = self.regions.get(key.id, item)
                if (old.stack, old.category) != (item.stack, item.category):
                    touched |= self.frames_of(key.id) | self.tube(key.id).boxes.keys()
            place = key.frame if key.kind in FRAME_KINDS else key.id
            if item is None:
                tables[key.kind].pop(place, None)
            else:
                tables[key.kind][place] = item
        for frame in touched:
            self._flat.pop(frame, None)
            self._derived.pop(frame, None)
        self._with_propagated -= {n for n in touched & self._with_propagated if not self.unreviewed_regions(n)}
        if any(self.has_forbidden_gaps(frame) != had for frame, had in had_gaps.items()):
            self._states = None
        return touched

    def _keeps_states(self, key: Key, item: Item | None) -> bool:
        """Apart from gaps. Most edits change no frame's state, and finding the states is slow for a long video."""
        old = self.entry(key.frame, key.id)
        if not (isinstance(item, RegionMask) and old):
            return key.kind in ("region", "comment", "verdict", "cut")
        return bool(old.packed and item.packed) and old.state == item.state

    def _index_tube(self, old: Tube, new: Tube) -> None:
        self._unreviewed_boxes.pop(old.id, None)
        self._tube_digests.pop(old.id, None)
        if (index := self._tubes_by_frame) is not None:
            for frame in new.boxes.keys() - old.boxes.keys():
                index[frame] = *index.get(frame, ()), old.id
            for frame in old.boxes.keys() - new.boxes.keys():
                place = (ids := index.pop(frame)).index(old.id)
                if len(ids) > 1:
                    index[frame] = ids[:place] + ids[place + 1 :]

    def _set_entry(self, frame: int, region: int, entry: RegionMask | None) -> None:
        entries = self.entries.get(frame) or self.entries.setdefault(frame, {})
        frames = self._frames_of.get(region) or self._frames_of.setdefault(region, set())
        old = entries.get(region)
        if (entry is None) != (old is None):
            self._lifetimes.pop(region, None)
        if not (entry and old and entry.packed and old.packed and entry.state == old.state):
            self._by_state.pop(region, None)
        if not (entry and old and entry.packed == old.packed):
            self._gap_areas.pop(frame, None)
        if entry is not None:
            if entry.state == "propagated":
                self._with_propagated.add(frame)
            entries[region] = entry
            frames.add(frame)
            return
        entries.pop(region, None)
        frames.discard(frame)
        if not entries:
            del self.entries[frame]
        if not frames:
            del self._frames_of[region]

    def entry(self, frame: int, region: int) -> RegionMask | None:
        return self.entries.get(frame, {}).get(region)

    def frames_of(self, region: int) -> set[int]:
        """The frames on which it has a mask or is marked absent."""
        return self._frames_of.get(region, set())

    def frames_by_state(self, region: int) -> Mapping[State | None, Array]:
        """Under None are those on which it is marked absent."""
        if region not in self._by_state:
            found: dict[State | None, list[int]] = defaultdict(list)
            for frame in self.frames_of(region):
                entry = self.entries[frame][region]
                found[entry.state if entry.packed else None].append(frame)
            self._by_state[region] = {state: np.array(frames) for state, frames in found.items()}
        return self._by_state[region]

    def region(self, region: int) -> Region:
        return self.regions.get(region) or Region.plain(region)

    def tube(self, region: int) -> Tube:
        """The region's boxes, which may be none."""
        return self.tubes.get(region) or Tube(region, {})

    def tubes_by_frame(self) -> Mapping[int, tuple[int, ...]]:
        """For each frame with a box, the ids of the tubes that have one there."""
        if self._tubes_by_frame is None:
            found: dict[int, list[int]] = defaultdict(list)
            for region, tube in self.tubes.items():
                for frame in tube.boxes:
                    found[frame].append(region)
            self._tubes_by_frame = {frame: tuple(ids) for frame, ids in found.items()}
        return self._tubes_by_frame

    def has_masks(self) -> bool:
        """Whether any region has a pixel."""
        return any(
            self.entries[frame][region].packed
            for region, frames in self._frames_of.items()
            if region != IGNORE
            for frame in frames
        )

    def unreviewed_boxes(self) -> dict[int, list[int]]:
        """By frame, the regions whose box was adopted and not yet accepted."""
        found: dict[int, list[int]] = {}
        for region, tube in self.tubes.items():
            if region not in self._unreviewed_boxes:
                self._unreviewed_boxes[region] = [
                    frame for frame, details in tube.details.items() if details.unreviewed
                ]
            for frame in self._unreviewed_boxes[region]:
                found.setdefault(frame, []).append(region)
        return found

    def height(self, region: int) -> tuple[float, int]:
        """Sorts regions from the bottom of the stack to its top."""
        return (self.regions[region].stack if region in self.regions else np.inf), region

    def stacked(self) -> list[Region]:
        return [self.regions[region] for region in sorted(self.regions, key=self.height)]

    def mask(self, frame: int, region: int) -> Mask:
        packed = entry.packed if (entry := self.entry(frame, region)) else b""
        return self._unpacked.get(packed) or Mask.unpack(self.shape, packed)

    def masks(self, frame: int) -> dict[int, Mask]:
        """The frame's masks, lowest first."""
        present = {region: entry.packed for region, entry in self.entries.get(frame, {}).items() if entry.packed}
        masks = {region: self.mask(frame, region) for region in sorted(present, key=self.height)}
        self._unpacked = {packed: masks[region] for region, packed in present.items()}
        return masks

    def labels(self, frame: int) -> LabelMap:
        if frame not in self._flat:
            if len(self._flat) >= _FLAT_MAPS_KEPT:
                del self._flat[next(iter(self._flat))]
            self._flat[frame] = LabelMap.from_masks(self.shape, self.masks(frame))
        return self._flat[frame]

    def gaps(self, frame: int) -> Mask:
        """The pixels that belong to no region and are not marked "ignore"."""
        return self.labels(frame).mask([BACKGROUND])

    def gap_area(self, frame: int) -> int:
        if (area := self._gap_areas.get(frame)) is None:
            masks = (self.mask(frame, region) for region in self.entries.get(frame, {}))
            area = self._gap_areas[frame] = self.shape[0] * self.shape[1] - covered_area(masks)
        return area

    def coverage(self, frame: int) -> float:
        """The share of the frame's pixels that are labelled. It is 1 only if there is no gap at all."""
        return 1 - self.gap_area(frame) / (self.shape[0] * self.shape[1])

    def has_forbidden_gaps(self, frame: int) -> bool:
        """Whether the frame was begun, and still has gaps though the project wants every pixel labelled."""
        return self._every_pixel and self.is_labelled(frame) and self.gap_area(frame) > 0

    def derived(self, frame: int, derive: Callable[[Mapping[int, RegionMask]], T]) -> T:
        """What `derive` makes of the frame's entries. It is kept until the frame changes."""
        known: dict[object, T] = self._derived.setdefault(frame, {})
        if derive not in known:
            known[derive] = derive(self.entries[frame])
        return known[derive]

    def frame_digest(self, frame: int) -> bytes:
        """Of the frame's masks and of which of them await review."""
        return self.derived(frame, _digest)

    def tube_digest(self, region: int, number: Callable[[int], int] = int) -> bytes:
        """Under the frames' own numbers, it is kept until the tube changes."""
        if number is int and region not in self._tube_digests:
            self._tube_digests[region] = self.tubes[region].digest(int)
        return self._tube_digests[region] if number is int else self.tubes[region].digest(number)

    def is_labelled(self, frame: int) -> bool:
        return frame in self.entries or frame in self.done

    def labelled_frames(self) -> list[int]:
        return sorted(self.entries.keys() | self.done.keys())

    def unreviewed_regions(self, frame: int) -> list[int]:
        return sorted(region for region, entry in self.entries.get(frame, {}).items() if entry.state == "propagated")

    def lifetimes(self) -> dict[int, tuple[int, int]]:
        """Each region's first and last frame with an entry."""
        for region in self._frames_of.keys() - self._lifetimes.keys() - {IGNORE}:
            self._lifetimes[region] = min(self._frames_of[region]), max(self._frames_of[region])
        return self._lifetimes

    def missing_regions(self, frame: int) -> list[int]:
        """Regions with entries before and after the frame, but none on it."""
        if frame in self.done:
            return []
        entries = self.entries.get(frame, {})
        lifetimes = self.lifetimes().items()
        return sorted(region for region, (first, last) in lifetimes if first < frame < last and region not in entries)

    def frame_states(self) -> FrameStates:
        """As far as masks go. The same object is returned until a change that could alter any frame's state."""
        if self._states is None:
            frames = self.labelled_frames()
            firsts, lasts = np.sort(np.array(list(self.lifetimes().values()), np.int64).reshape(-1, 2), axis=0).T
            alive = np.searchsorted(firsts, frames, side="right") - np.searchsorted(lasts, frames, side="left")
            states = FrameStates([], [], [])
            for frame, expected in zip(frames, alive.tolist(), strict=True):
                entries = self.entries.get(frame, {})
                lacks_region = frame not in self.done and len(entries) - (IGNORE in entries) < expected
                if lacks_region or self.has_forbidden_gaps(frame):
                    states.partial.append(frame)
                elif frame in self._with_propagated:
                    states.unreviewed.append(frame)
                else:
                    states.finished.append(frame)
            self._states = states
        return self._states
