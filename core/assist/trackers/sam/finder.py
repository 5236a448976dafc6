"""Running the network on one frame, for any number of objects."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from ....arrays import Array, Picture
from ....labels.runs import Mask
from ....models.sam import OUTSIDE, Answer, Features, Memory, Sam
from ....models.units import gather
from .gaps import open_gaps
from .layout import Budget, Search, Sketch, all_units, plan_looks
from .soft_masks import CERTAIN, SoftMask
from .tracks import Appearance, Remembered

_FAR_STEP = 4
"""Away from the object, a memory keeps one token of so many in each direction."""
_SURELY_THERE = 2
"""The logit of presence that a find needs in a wide search, where something else may look faintly like the object."""
_WORTHLESS = 0.1
"""A mask with a lower predicted IoU needs that logit too."""
_FARTHEST_PIECE = 0.8
_MOST_LOOKS = 3
_LEAST_CUT = 4
"""So many logits along the rim may be positive before a mask counts as cut off."""
_REACH = 2
"""How many units further the next look goes, where a mask was cut off."""
_CLOSER = 0.6
"""An object that was found from afar gets another look, if that one's units would be this much smaller."""


class Sought(NamedTuple):
    """An object to find."""

    appearance: Appearance
    expected: Array
    """Points on the sketch."""
    search: Search
    wider: Search | None = None
    """Where to look if most of the expected area is missing."""
    length: float = 0
    """In cells of the sketch, when it was last in clear view."""


class Sighting(NamedTuple):
    """The network's answer for one object."""

    features: Features
    answer: Answer
    soft: SoftMask

    def with_gaps(self, picture: Picture) -> SoftMask:
        return open_gaps(self.soft, picture, self.soft.window.size[0] / len(self.answer.logits))

    def confidence(self, mask: Mask) -> float:
        """`mask` is what is left once overlaps are resolved."""
        sure, kept = 1 / (1 + math.exp(-min(abs(self.answer.presence), 20))), self.soft.kept_share(mask)
        return self.answer.quality * sure * kept if mask else 0.8 * sure * (kept or 0.5)


class Finder:
    """The network, for pictures of one size. It keeps nothing from call to call."""

    def __init__(self, sam: Sam, sketch: Sketch) -> None:
        self._sam, self._sketch = sam, sketch

    def encode(
        self, picture: Picture, searches: Mapping[int, Search], budget: Budget
    ) -> Iterator[tuple[int, Features, float]]:
        """Each region's features, and the size of their units."""
        for look in plan_looks(self._sketch, searches, budget):
            shared = self._sam.encode_units(picture, look.window, all_units(look))
            for region, units in look.units.items():
                yield region, shared.only(units), look.size

    def _centred(self, features: Features, points: Array) -> Features:
        x, y = points.mean(0, dtype=float) * self._sketch.cell
        return replace(features, centre=(x, y))

    def find(self, picture: Picture, sought: Mapping[int, Sought], budget: Budget) -> dict[int, Sighting]:
        """Looks again for an object that is missing, that is cut off, or that was found from afar."""
        found: dict[int, Sighting] = {}
        waiting = dict(sought)
        for _ in range(_MOST_LOOKS):
            searches = {region: each.search for region, each in waiting.items()}
            for region, features, size in self.encode(picture, searches, budget):
                one = waiting.pop(region)
                sighting = self._sight(self._centred(features, one.expected), one)
                if region not in found or sighting.answer.logits.max() > 0:
                    found[region] = sighting
                if again := self._next_try(one, sighting, size, budget):
                    waiting[region] = again
        return found

    def _sight(self, features: Features, one: Sought) -> Sighting:
        answers = self._sam.recall(features, one.appearance.memories(), one.appearance.pointers())[1:]
        answer = max(answers, key=lambda each: each.quality)
        is_there = answer.presence > (_SURELY_THERE if one.search.is_wide or answer.quality < _WORTHLESS else 0)
        logits = (
            self._without_strays(features, answer.logits, one) if is_there else np.full_like(answer.logits, OUTSIDE)
        )
        # Cubic interpolation overshoots beside very low logits, so they are evened out first.
        full = features.at_picture_size(CERTAIN * np.tanh(logits / CERTAIN))
        return Sighting(features, answer._replace(logits=logits), SoftMask(features.window, full))

    def _without_strays(self, features: Features, logits: Array, one: Sought) -> Array:
        """Drops pieces that were not expected, and are about as far from the largest as the object is long.

        Each would widen the next search, which would then find more of them.
        """
        count, pieces, stats, _ = cv2.connectedComponentsWithStats((logits > 0).view(np.uint8))
        if count <= 2:
            return logits
        points, numbers = self._points(features, pieces > 0), pieces[pieces > 0]
        largest = 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
        centre = points[numbers == largest].mean(0)
        is_near = np.hypot(*(points - centre).T) <= _FARTHEST_PIECE * max(
            one.length, np.ptp(one.expected, axis=0).max()
        )
        is_expected = self._sketch.distances(one.expected)[self._sketch.indices(points)] < 1
        is_kept = np.bincount(numbers, is_near | is_expected, count) > 0
        is_kept[largest] = True
        return np.where(is_kept[pieces.astype(np.intp)], logits, -abs(logits))

    def _points(self, features: Features, inside: Array) -> Array:
        """On the sketch, from an array over the window."""
        shares = (np.argwhere(inside) + 0.5) / inside.shape
        return np.asarray((shares[:, ::-1] * features.window.size[::-1] + features.window.corner) / self._sketch.cell)

    def _next_try(self, one: Sought, sighting: Sighting, size: float, budget: Budget) -> Sought | None:
        sketch, features = self._sketch, sighting.features
        points = sketch.points(sighting.soft.mask())
        if one.wider and len(points) < 0.4 * len(one.expected):
            return one._replace(search=one.wider, wider=None)
        if not len(points):
            return None
        distances = sketch.distances(points)
        cut = self._points(features, (sighting.answer.logits > 0) & self._rim(features))
        if len(cut) > _LEAST_CUT:
            distances = np.minimum(distances, sketch.distances(cut) - _REACH * size)
            return one._replace(expected=points, search=Search(distances, one.search.detail), wider=None)
        closer = Search(distances, sketch.detail(points))
        if one.search.is_wide and plan_looks(sketch, {0: closer}, budget)[0].size < _CLOSER * size:
            return one._replace(expected=points, search=closer, wider=None)
        return None

    def _rim(self, features: Features) -> Array:
        """The logits next to where the network did not look. Beyond the picture's edge there is nothing to see."""
        (height, width), left, top, right, bottom = features.window
        unseen = np.pad(~features.units.repeat(8, 0).repeat(8, 1), 1)
        slack = self._sketch.cell.max()
        unseen[:, 0], unseen[:, -1] = left > slack, right < width - slack
        unseen[0], unseen[-1] = top > slack, bottom < height - slack
        return cv2.dilate(unseen.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))[1:-1, 1:-1] > 0

    def remember(self, sighting: Sighting, mask: Mask, points: Array) -> Remembered:
        features = self._centred(sighting.features, points)
        logits, settled = (features.at_input_size(each.logits) for each in (sighting.answer, sighting.soft))
        # What went to a look-alike is remembered as not being the object.
        soft = 1 / (1 + np.exp(-np.where(settled < 0, np.minimum(logits, settled), logits).clip(-20, 20)))
        return Remembered(self._memorise(features, soft), sighting.answer.pointer, mask.area)

    def learn(self, picture: Picture, masks: Mapping[int, Mask], budget: Budget) -> dict[int, Remembered]:
        """The masks must not be empty."""
        points = {region: self._sketch.points(mask) for region, mask in masks.items()}
        searches = {n: Search(self._sketch.distances(each), self._sketch.detail(each)) for n, each in points.items()}
        return {n: self.key(features, masks[n]) for n, features, _ in self.encode(picture, searches, budget)}

    def key(self, uncentred: Features, mask: Mask) -> Remembered:
        """What the network remembers of a mask that it is given."""
        features = self._centred(uncentred, self._sketch.points(mask))
        given = features.at_input_size(features.window.pixels(mask))
        return Remembered(self._memorise(features, given), self._sam.pointer_of(features, given), mask.area)

    def _memorise(self, features: Features, mask: Array) -> Memory:
        """Drops most of the tokens far from the object, since attention takes time for each token."""
        memory = self._sam.memorise(features, mask)
        touched = cv2.resize(mask, features.grid[::-1], interpolation=cv2.INTER_AREA) > 0.02
        near = cv2.dilate(touched.view(np.uint8), np.ones((3, 3), np.uint8))
        near[::_FAR_STEP, ::_FAR_STEP] = 1
        kept = np.flatnonzero(gather(near[..., None], features.units))
        return Memory(memory.tokens[kept], memory.positions[kept], memory.turns[:, kept])
