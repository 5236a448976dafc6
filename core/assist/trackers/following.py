"""Tracking objects both ways from one mask each, for methods that find those masks by themselves."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import NamedTuple

from ...arrays import Shape
from ...labels.annotation import RegionMask
from ...labels.runs import Mask
from ...labels.shaping.cleaning import grow, shrink
from ...runtime.progress import Progress, no_progress
from ...video.reader import Reader
from .protocol import LooksAhead, Prediction, Tracker, Upcoming, mask_iou

_SAME = 0.5
_SEAM = 0.004
"""Half of the widest seam, as a share of the picture's side."""
_PICTURES_KEPT = 8
"""More than a tracker looks ahead."""


class Seed(NamedTuple):
    """The mask that an object's track starts from."""

    frame: int
    prediction: Prediction
    frames: Container[int]
    """The track ends where it leaves these."""


def _joined(first: Mask, second: Mask) -> Mask:
    """Without the seam that the network leaves between two masks which it took for two objects."""
    both, reach = first | second, max(1, round(_SEAM * (first.shape[0] * first.shape[1]) ** 0.5))
    return both | (grow(first, 2 * reach) & grow(second, 2 * reach) & shrink(grow(both, reach), reach))


@dataclass
class Track:
    """One object's masks by frame. They are kept packed, since a video may have very many."""

    shape: Shape
    entries: dict[int, RegionMask] = field(default_factory=dict)

    def put(self, frame: int, prediction: Prediction) -> None:
        self.entries[frame] = RegionMask(prediction.mask.pack(), "propagated", round(float(prediction.confidence), 3))

    def mask(self, frame: int) -> Mask:
        return Mask.unpack(self.shape, self.entries[frame].packed if frame in self.entries else b"")

    def visible(self) -> list[int]:
        """The frames on which it has pixels, in order."""
        return sorted(frame for frame, entry in self.entries.items() if entry.packed)

    def repeats(self, other: "Track", frames: Iterable[int]) -> bool:
        """Whether both show the same object on all these frames."""
        return all((mask := self.mask(frame)) and mask_iou(mask, other.mask(frame)) > _SAME for frame in frames)

    def absorb(self, other: "Track") -> None:
        for frame in other.visible():
            self.put(
                frame, Prediction(_joined(self.mask(frame), other.mask(frame)), other.entries[frame].confidence or 0)
            )


IsOver = Callable[[int, Track, Sequence[int]], bool]
"""Given a region, its track and the frames that it has been followed over in this direction, the latest last."""


def follow(
    tracker: Tracker,
    reader: Reader,
    shot: Sequence[int],
    seeds: Mapping[int, Seed],
    is_over: IsOver = lambda *_: False,
    progress: Progress = no_progress,
) -> dict[int, Track]:
    """All objects go through the shot together, once in each direction, so the tracker can share work among them."""
    tracks = {region: Track(reader.source.shape) for region in seeds}
    starting: dict[int, dict[int, Mask]] = defaultdict(dict)
    for region, seed in seeds.items():
        tracks[region].put(seed.frame, seed.prediction)
        starting[seed.frame][region] = seed.prediction.mask
    read = lru_cache(_PICTURES_KEPT)(reader.read)

    def upcoming(frames: Sequence[int], running: Sequence[int], place: int, steps: int) -> Upcoming | None:
        ahead = frames[place + 1 : place + steps + 1]
        is_wanted = len(ahead) == steps and any(ahead[-1] in seeds[region].frames for region in running)
        return Upcoming(read(ahead[-1]), ()) if is_wanted and starting.keys().isdisjoint(ahead) else None

    for sweep, frames in enumerate((shot, shot[::-1])):
        tracker.reset()
        followed: dict[int, list[int]] = {}
        for place, frame in enumerate(frames):
            progress(sweep * len(shot) + place, 2 * len(shot))
            followed = {region: past for region, past in followed.items() if frame in seeds[region].frames}
            given = starting.get(frame, {}) if place + 1 < len(frames) else {}
            if not (followed or given):
                continue
            if isinstance(tracker, LooksAhead):
                tracker.look_ahead(partial(upcoming, frames, list(followed), place))
            for region, prediction in tracker.advance(read(frame), list(followed), given).items():
                tracks[region].put(frame, prediction)
                followed[region].append(frame)
                if is_over(region, tracks[region], followed[region]):
                    del followed[region]
            followed |= {region: [] for region in given}
    return tracks
