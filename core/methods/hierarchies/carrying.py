"""The parts from which `everything` is built: those of each key frame, carried both ways by the whole-frame engine.

A frame has the parts of the nearer key frame. Where the two meet, their overlaps say which part continues which. A
part is carried further for as long as the other key frame has nothing that fits its colour, as with something that has
just come into view.
"""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ...assist.partition.tracker import PartitionTracker
from ...labels.runs import LabelMap
from ...metrics.counting.contingency import ContingencyTable
from ...models.dino import Dino
from ...models.sam import Sam
from ...video.superpixels import lab
from ..context import MethodContext, Stage
from ..registry import EverythingParameters
from .graph import RegionGraph, spaced
from .key_frames import COLOUR_SCALES, divide
from .snapping import snapped

_PARTS_PER_REGION = 1.6
"""A key frame has so many parts for each region of the finest level, so that its chance cuts can be merged away."""
_CLEAR_GAIN = 15
"""A difference of colour, in the units of CIELAB."""
_OVERLAP_WEIGHT, _OVERLAP_CONTRAST = 10, 0.23
"""An overlap counts as a border so many times its area long. It has that contrast if it is little of either part."""


class _Pass(NamedTuple):
    """A key frame's parts on their way in one direction."""

    tracker: PartitionTracker
    first_id: int
    colours: Array
    """By part, its mean colour on the key frame."""

    def snapped(self, labels: LabelMap, colours: Array) -> LabelMap:
        return LabelMap.from_array(
            snapped(labels.to_array(np.int32) - self.first_id, colours, self.colours) + self.first_id
        )

    def misfit(self, labels: Array, colours: Array) -> Array:
        """By pixel of another frame, how far its colour is from its part's."""
        return np.asarray(np.linalg.norm(colours - self.colours[labels - self.first_id], axis=2))


def with_missing_parts(near: Array, far: Array, gains: Array) -> Array:
    """The labels `near`, with those parts of `far` on top that fit the picture clearly better, by their mean gain."""
    places = (far - far.min()).ravel()
    is_missing = np.bincount(places, gains.ravel()) > _CLEAR_GAIN * np.bincount(places)
    return np.where(is_missing[places].reshape(far.shape), far, near)


def _links(earlier: LabelMap, later: LabelMap) -> Array:
    """The last four fields of a `RegionGraph` as rows, by id, from two key frames' parts on one frame."""
    table = ContingencyTable.of(earlier, later)
    ends, overlaps = (table.result_ids, table.truth_ids), table.counts / earlier.size
    areas = [np.bincount(ids - ids.min(), overlaps)[ids - ids.min()] for ids in ends]
    contacts = _OVERLAP_WEIGHT * overlaps
    return np.array([*ends, contacts, contacts * _OVERLAP_CONTRAST * (1 - overlaps / np.minimum(*areas))])


class _Carrier:
    """Writes each frame's parts to the stage."""

    def __init__(self, context: MethodContext, parameters: EverythingParameters, stage: Stage) -> None:
        self._context, self._parameters, self._stage = context, parameters, stage
        self._sam, self._dino = Sam(context.weights, context.tick), Dino(context.weights, context.tick)
        self._tracker = PartitionTracker(context.picture, context.shape, self._sam, parameters.quality)
        self._done = 0

    def _colours(self, frame: int) -> Array:
        return np.asarray(lab(self._context.picture(frame)) * COLOUR_SCALES)

    def _tick(self) -> None:
        self._context.tick(self._done, len(self._context.frames))

    def _carried(self, own: _Pass, frames: Sequence[int]) -> Iterator[LabelMap]:
        for frame in frames:
            self._tick()
            yield own.snapped(own.tracker.advance(frame).labels, self._colours(frame))

    def _begin(self, frame: int, first_id: int) -> tuple[LabelMap, RegionGraph, _Pass]:
        self._tick()
        picture, parts = self._context.picture(frame), round(_PARTS_PER_REGION * self._parameters.regions)
        labels, graph = divide(picture, self._sam, self._dino, self._parameters.probes, parts)
        own = _Pass(self._tracker, first_id, graph.mean_looks()[:, :3].copy())
        labels = own.snapped(labels.with_values(labels.values + (first_id - 1)), self._colours(frame))
        self._tracker.start(frame, labels)
        return labels, graph, own

    def _complete(self, near: dict[int, LabelMap], own: _Pass, other: _Pass, onward: Iterator[LabelMap]) -> None:
        """The other pass goes `onward` past the middle, and adds to `near` what that lacks, until it lacks nothing."""
        for frame, carried in zip(reversed(near), onward, strict=False):
            colours, ours, theirs = self._colours(frame), near[frame].to_array(), carried.to_array()
            labels = with_missing_parts(ours, theirs, own.misfit(ours, colours) - other.misfit(theirs, colours))
            if np.array_equal(labels, ours):
                return
            near[frame] = LabelMap.from_array(labels)

    def _between(self, frames: Sequence[int], forward: _Pass, backward: _Pass, last: LabelMap) -> Array:
        """Writes the frames between two key frames, and returns their links. The later one has the parts `last`."""
        middle = (len(frames) + 1) // 2
        rising, falling = self._carried(forward, frames[1:]), self._carried(backward, frames[-2::-1])
        ahead = dict(zip(frames[1:middle], rising, strict=False))
        self._done += len(ahead)
        back = dict(zip(frames[-2 : middle - 1 : -1], falling, strict=False))
        self._done += len(back)
        links = _links(meeting := next(rising), back.get(frames[middle], last))
        self._complete(back, backward, forward, chain([meeting], rising))
        self._complete(ahead, forward, backward, falling)
        for frame, labels in (ahead | back).items():
            self._stage.put_maps(frame, [labels])
        return links

    def run(self, frames: Sequence[int]) -> None:
        keys, first_id, forward = spaced(len(frames), self._parameters.propose_every), 1, None
        for before, place in pairwise([0, *keys]):
            labels, graph, backward = self._begin(frames[place], first_id)
            onward = backward._replace(tracker=backward.tracker.fork())
            links = (
                self._between(frames[before : place + 1], forward, backward, labels) if forward else np.zeros((4, 0))
            )
            self._stage.put_maps(frames[place], [labels], links=links, **graph._asdict())
            first_id, forward, self._done = first_id + graph.region_count, onward, self._done + 1


def carried_stage(context: MethodContext, parameters: EverythingParameters) -> Stage:
    """Ids count on from 1 through the key frames of a run.

    A key frame also has the fields of its `RegionGraph`, and its `links` with the key frame before.
    """

    def compute(stage: Stage) -> None:
        carrier = _Carrier(context, parameters, stage)
        for run in context.runs:
            carrier.run(run)

    depends_on = parameters.regions, parameters.propose_every, parameters.probes, parameters.quality
    return context.stage("carrying", depends_on, compute)
