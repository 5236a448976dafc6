"""Following regions with SAM 2.1, which looks only near them, so that little input keeps the detail of much."""

import math
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import pairwise, takewhile
from statistics import fmean
from typing import Literal, NamedTuple

from ...arrays import Array, Picture
from ...labels.runs import Mask
from ...models.sam import Sam
from ...video.flow import FlowEstimator
from .protocol import OppositePrediction, Prediction, Quality, Upcoming
from .sam.finder import Finder, Sighting, Sought
from .sam.in_between import Side, blend, if_unchanged
from .sam.layout import Budget, Search, Sketch
from .sam.soft_masks import SoftMask, resolve_overlaps, settle_disputes, unless_mistaken
from .sam.tracks import Appearance, Remembered, Whereabouts


class Effort(NamedTuple):
    """What a quality setting means."""

    budget: Budget
    steps: tuple[int, int]
    """From one frame that is tracked to the next: usually, and while the frames between are easy to fill in."""
    agreement: float
    """The least IoU between the masks from both sides at which a frame between is not shown to the network."""
    first_step: int = 2
    """At most, before anything is known of the motion."""
    longest_rest: int = 0
    """For up to so many frames, the network need not see an object whose looks have not changed."""
    most_pixels: float = math.inf
    """The flow that fills in frames sees the picture at no higher resolution, so small objects cost less."""


Setting = Quality | Literal["crowd"]
EFFORTS: dict[Setting, Effort] = {
    "fast": Effort(Budget(0.016, 150), (4, 4), 0.7),
    "default": Effort(Budget(0.0085, 260), (2, 4), 0.88),
    "best": Effort(Budget(0.003, 450), (1, 1), 1),
    "crowd": Effort(Budget(0.016, 150), (4, 4), 0.7, first_step=4, longest_rest=16, most_pixels=854 * 480),
}
_EASY_NEAR, _EASY_FAR = 0.93, 0.9
"""The agreement in the middle of a short jump at which the next is long, and in that of a long one to stay so."""
_TRUSTED = 0.3
"""The least predicted IoU at which a mask is remembered."""
_OWN = 0.85
"""A mask is remembered only if it keeps this share of its pixels once overlaps are resolved."""
_CROWDING = 0.4
"""A unit's price grows with this power of the number of objects."""
_BETWEEN_PRICE = 2.5
"""By this factor units are dearer on a frame between, where the network only has to settle a disagreement."""
_GIVEN = 0.9
"""The quality of a given mask, and the confidence in it once it is carried to another frame."""
_SPECK = 1e-5
"""The largest share of the picture that counts as a pinhole or a speck."""


class _Track(NamedTuple):
    appearance: Appearance
    place: Whereabouts


class _Sighted(NamedTuple):
    """An object where the network last saw it."""

    side: Side
    age: int
    quality: float
    confidence: float


class _Frame(NamedTuple):
    """A frame whose masks are known."""

    picture: Picture
    soft: dict[int, SoftMask]
    predictions: dict[int, Prediction]
    agreement: float = 1
    """If it was filled in, the mean IoU of the regions' masks from both sides."""

    def side(self, region: int) -> Side | None:
        mask = self.predictions[region].mask if region in self.predictions else None
        return Side(self.picture, self.soft[region], mask) if mask else None


class SamTracker:
    """The `Tracker` of the SAM 2.1 engine. It keeps a memory for each region until it is reset.

    If it may look ahead, it jumps a few frames and fills in those between, and answers from these until it runs out.
    """

    def __init__(self, sam: Sam, quality: Setting = "default", keys: Mapping[int, Remembered] | None = None) -> None:
        """`keys` is what `Finder.learn` gives, for regions whose one given mask the network has seen already."""
        self._sam, self._effort, self._keys = sam, EFFORTS[quality], keys or {}
        self._sketch: Sketch
        self._finder: Finder
        self._last: _Frame
        self.reset()

    def reset(self) -> None:
        self._tracks: dict[int, _Track] = {}
        self._sighted: dict[int, _Sighted] = {}
        self._ready = deque[_Frame]()
        self._upcoming: Callable[[int], Upcoming | None] = lambda _: None
        self._step = min(self._effort.steps[0], self._effort.first_step)

    def look_ahead(self, upcoming: Callable[[int], Upcoming | None]) -> None:
        self._upcoming = upcoming

    def advance(
        self, picture: Picture, follow: Collection[int], given: Mapping[int, Mask], others: Sequence[Mask] = ()
    ) -> dict[int, Prediction]:
        self._sketch = Sketch((picture.shape[0], picture.shape[1]))
        self._finder = Finder(self._sam, self._sketch)
        if given or not follow or (self._ready and not self._ready[0].predictions.keys() >= set(follow)):
            self._ready.clear()
        if follow and not self._ready:
            ahead = takewhile(bool, map(self._upcoming, range(1, 1 if given else self._step)))
            self._jump([Upcoming(picture, others), *filter(None, ahead)], follow, given.values())
        frame = self._ready.popleft() if follow else _Frame(picture, {}, {})
        predictions = {region: frame.predictions[region] for region in follow}
        self._learn(picture, given, len({*follow, *given}))
        self._last = _Frame(
            picture,
            frame.soft | {region: SoftMask.of(mask) for region, mask in given.items() if mask},
            predictions | {region: Prediction(mask, 1) for region, mask in given.items()},
        )
        return predictions

    def _budget(self, objects: int, factor: float = 1) -> Budget:
        price, most_units = self._effort.budget
        return Budget(factor * price * objects**_CROWDING, most_units)

    def _learn(self, picture: Picture, given: Mapping[int, Mask], objects: int) -> None:
        shown = {region: mask for region, mask in given.items() if mask}
        unseen = {region: mask for region, mask in shown.items() if region not in self._keys}
        keys = self._finder.learn(picture, unseen, self._budget(objects))
        for region, key in (keys | {n: self._keys[n] for n in shown if n not in unseen}).items():
            appearance, place = self._tracks.get(region, (None, None))
            points = self._sketch.points(shown[region])
            self._tracks[region] = _Track(Appearance(key, appearance), Whereabouts(self._sketch, points, place))
            self._note(region, Side(picture, SoftMask.of(shown[region]), shown[region]), _GIVEN, _GIVEN)
        for region in (given.keys() - shown) & self._tracks.keys():
            self._tracks[region].place.lose()

    def _jump(self, frames: Sequence[Upcoming], follow: Collection[int], given: Collection[Mask]) -> None:
        """Tracks the regions to the last of the frames, and gets the answers ready for all of them."""
        tracks = {region: self._tracks[region] for region in follow}
        estimator = FlowEstimator(self._sketch.shape)
        for before, after in pairwise(map(estimator.grey, [self._last.picture, *(frame.picture for frame in frames)])):
            flow = estimator.between(before, after)
            for appearance, place in tracks.values():
                appearance.age += 1
                place.carry(flow)
        picture, others = frames[-1]
        resting = self._resting(picture, tracks)
        sought = {
            region: Sought(
                appearance,
                place.expected,
                place.search(),
                None if place.lost_for else place.search(wide=True),
                place.length,
            )
            for region, (appearance, place) in tracks.items()
            if region not in resting
        }
        found = self._finder.find(picture, sought, self._budget(len(follow)))
        expected = {region: track.place.expected for region, track in tracks.items()}
        soft = self._settled({region: each.soft for region, each in found.items()} | resting, expected)
        found = {region: sighting._replace(soft=soft[region]) for region, sighting in found.items()}
        masks = self._masks(soft, others, given)
        for region, sighting in found.items():
            self._update(tracks[region], sighting, masks[region])
        confidences = {region: each.confidence(masks[region]) for region, each in found.items()}
        confidences |= {n: self._rest(n, soft[n], masks[n]) for n in resting}
        # The gaps stay out of the memory, where a wrong one would grow.
        soft |= {region: sighting.with_gaps(picture) for region, sighting in found.items()}
        masks = self._masks(soft, others, given)
        self._sighted = {region: self._sighted[region] for region in resting if masks[region]}
        for region, sighting in found.items():
            side = Side(picture, soft[region], masks[region])
            self._note(region, side, sighting.answer.quality, confidences[region])
        predictions = {region: Prediction(mask, confidences[region]) for region, mask in masks.items()}
        end = _Frame(picture, soft, predictions)
        self._ready.extend([*self._fill(self._last, frames[:-1], end), end])
        if len(frames) > 1:
            is_easy = self._ready[(len(frames) - 1) // 2].agreement >= (
                _EASY_NEAR if len(frames) < self._effort.steps[1] else _EASY_FAR
            )
            self._step = self._effort.steps[is_easy]

    def _note(self, region: int, side: Side, quality: float, confidence: float) -> None:
        if side.mask and self._effort.longest_rest:
            self._sighted[region] = _Sighted(side, self._tracks[region].appearance.age, quality, confidence)

    def _rest(self, region: int, soft: SoftMask, mask: Mask) -> float:
        """Updates the place of a region that the network has not seen, and gives the confidence in its mask."""
        place, seen = self._tracks[region].place, self._sighted[region]
        if mask:
            place.update(self._sketch.points(mask), seen.quality)
        else:
            place.lose()
        return seen.confidence * soft.kept_share(mask)

    def _resting(self, picture: Picture, tracks: Mapping[int, _Track]) -> dict[int, SoftMask]:
        """The masks of the regions that look as they did when the network last saw them."""
        carried = {
            region: if_unchanged(
                picture, seen.side, place.expected.mean(0) * self._sketch.cell, self._effort.most_pixels
            )
            for region, (appearance, place) in tracks.items()
            if (seen := self._sighted.get(region)) and appearance.age - seen.age <= self._effort.longest_rest
        }
        return {region: soft for region, soft in carried.items() if soft}

    def _settled(self, soft: Mapping[int, SoftMask], expected: Mapping[int, Array]) -> dict[int, SoftMask]:
        positions = {region: self._sketch.positions(points) for region, points in expected.items()}
        return settle_disputes(soft, positions)

    def _masks(
        self, soft: Mapping[int, SoftMask], others: Sequence[Mask], given: Collection[Mask] = ()
    ) -> dict[int, Mask]:
        shape = self._sketch.picture_shape
        tidy = {region: each.tidied(_SPECK * shape[0] * shape[1]) for region, each in soft.items()}
        masks = resolve_overlaps(tidy, given, shape)
        return {region: unless_mistaken(mask, others) for region, mask in masks.items()}

    def _update(self, track: _Track, sighting: Sighting, mask: Mask) -> None:
        """A doubtful mask is not remembered, nor one that overlaps another region: the track would drift onto that."""
        if not mask:
            track.place.lose()
            return
        points, quality = self._sketch.points(mask), sighting.answer.quality
        track.place.update(points, quality)
        if quality > _TRUSTED and sighting.soft.kept_share(mask) > _OWN:
            track.appearance.add(self._finder.remember(sighting, mask, points), track.place.hidden)

    def _fill(self, before: _Frame, frames: Sequence[Upcoming], after: _Frame) -> list[_Frame]:
        """The middle frame first, and then each half."""
        if not frames:
            return []
        half = len(frames) // 2
        middle = self._between(before, frames[half], after, (half + 1) / (len(frames) + 1))
        return [*self._fill(before, frames[:half], middle), middle, *self._fill(middle, frames[half + 1 :], after)]

    def _between(self, before: _Frame, frame: Upcoming, after: _Frame, share: float) -> _Frame:
        """Blends each region from both sides, and asks the network too where they disagree."""
        shape = self._sketch.picture_shape
        sides = {n: [side for side in (before.side(n), after.side(n)) if side] for n in after.predictions}
        most_pixels = self._effort.most_pixels
        blends = {
            n: blend(frame.picture, two[0], two[1], share, most_pixels) for n, two in sides.items() if len(two) == 2
        }
        sought = {
            n: self._sought(n, each.either)
            for n, each in blends.items()
            if each.agreement < self._effort.agreement and each.either
        }
        sought |= {n: self._sought(n, one[0].mask, is_wide=True) for n, one in sides.items() if len(one) == 1}
        found = self._finder.find(frame.picture, sought, self._budget(len(sides), _BETWEEN_PRICE))
        for region in found.keys() & blends.keys():
            found[region] = found[region]._replace(soft=blends[region].added_to(found[region].with_gaps(frame.picture)))
        soft = {n: each.soft for n, each in blends.items()} | {n: each.soft for n, each in found.items()}
        if found:
            expected = {n: self._sketch.points(each.soft.mask()) for n, each in blends.items()}
            soft = self._settled(soft, {n: each.expected for n, each in sought.items()} | expected)
        masks, predictions = self._masks(soft, frame.others), {}
        for region, later in after.predictions.items():
            mask = masks.get(region, Mask.empty(shape))
            confidence = min(later.confidence, before.predictions.get(region, later).confidence)
            if region in found:
                confidence = found[region]._replace(soft=soft[region]).confidence(mask)
            elif region in blends:
                confidence *= soft[region].kept_share(mask) * (3 + blends[region].agreement) / 4
            predictions[region] = Prediction(mask, confidence)
        return _Frame(frame.picture, soft, predictions, fmean([each.agreement for each in blends.values()] or [1]))

    def _sought(self, region: int, expected: Mask, *, is_wide: bool = False) -> Sought:
        points = self._sketch.points(expected)
        distances = self._sketch.distances(points) - is_wide * len(points) ** 0.5
        return Sought(self._tracks[region].appearance, points, Search(distances, self._sketch.detail(points), is_wide))

    def reconcile(
        self, picture: Picture, ours: Mapping[int, Prediction], opposites: Mapping[int, OppositePrediction]
    ) -> dict[int, Mask]:
        """Takes the more confident of the two directions, with a bonus for the one whose key frame is nearer."""

        def merit(prediction: Prediction, share: float) -> float:
            """A lost track is confident of its empty mask, so that confidence counts only near its key frame."""
            return prediction.confidence * (1 if prediction.mask else share) + 0.15 * share

        return {
            region: (opposite if merit(opposite, share) > merit(ours[region], 1 - share) else ours[region]).mask
            for region, (opposite, share) in opposites.items()
        }
