"""Following all regions of a divided frame at once, at a cost that hardly depends on their number.

Each pixel's belief is carried along the optical flow. Where the flow is doubtful, as where something has just come into
view, what the regions look like decides instead. Objects that move by themselves are followed by SAM 2.1's tracker.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, NamedTuple, Self

import cv2
import numpy as np

from ...arrays import Array, Picture, Shape
from ...labels.editing.partition import nearest_labels
from ...labels.runs import BACKGROUND, IGNORE, LabelMap, Mask
from ...video.flow import pixel_grid, shrunk_shape, values_at
from ..trackers.protocol import Prediction, Quality, mask_iou
from .appearance import Appearance, features_at, likeliest_labels, ruling_out, scattered_labels
from .belief import Belief, Scores
from .frames import Frame, Frames
from .motion import KeyView, Motion, motion_between, refine_close_up, unit_of
from .things import Things, troubled_pieces

if TYPE_CHECKING:
    from ...models.sam import Sam


class _Effort(NamedTuple):
    pixels: int
    """Larger pictures are shrunk to this many."""
    encoder_pixels: int
    change: float
    """The encoder runs once the mean doubt of the frames since its last run adds up to this."""
    things: int
    other_views: bool
    """Whether key frames are also learnt mirrored and at other sizes."""


_EFFORTS: dict[Quality, _Effort] = {
    "fast": _Effort(100_000, 448**2, 0.6, 0, False),
    "default": _Effort(180_000, 448**2, 0.1, 5, True),
    "best": _Effort(410_000, 672**2, 0.0, 16, True),
}
_CROWD, _THINGS_IN_A_CROWD = 24, 0.2
"""With more regions than this, only this share of the things get a tracker, and a faster one."""
_FASTER: dict[Quality, Quality] = {"fast": "fast", "default": "fast", "best": "default"}
_SHORT_PASS = 6
"""In so few frames, regions look too much the same for other views to be worth their time."""
_TROUBLE, _TROUBLE_AT_KEY = 0.3, 0.12
"""The mean doubt in a piece at which flow alone is not trusted with it. A tracker starts best from a key frame."""
_CLOSE_UPS = 8
_GROWTH = 1.5
_UNLIKE = 2.5
"""A difference of logits at which a pixel clearly looks like another region."""

# Each pair is for a pixel whose flow is sure, and for one that has just come into view.
_SPREAD, _REACH, _APPEARANCE = (0.001, 0.15), (3, 11), (0.03, 0.9)
_NEW_PIECE = 0.02
"""The chance that a pixel which has just come into view begins a new piece of a scattered region."""
_CAUTION = 0.45
"""With another key frame to meet, a pixel that has come into view is left more to the pass from there."""
_LINGERING = 0.8
"""The share of a pixel's doubt that is left one frame later."""
_SHARPENING = 1.02
"""Offsets the blur of interpolating the belief again and again."""
_COLOUR_ONLY = 0.3
"""Without a model, appearance counts this much less, and neighbours of like colour are smoothed instead."""
_STEADY_DRIFT, _APPEARANCE_BETWEEN, _UNOPPOSED = 0.05, 0.15, 8
_NEWS, _LEARNING_PAUSE = 0.002, 5
"""Given masks are learnt if they change this share of the frame, but no more often than every so many frames."""
_NO_KEY = 1e6
_EDGE_ERROR = 0.4
"""How far an outline is expected to be off, in units, after one frame of wholly unreliable flow."""


class Partition(NamedTuple):
    """One frame's regions."""

    labels: LabelMap
    confidence: Mapping[int, float]
    """By region, an estimate of its mask's IoU with the true one."""

    @classmethod
    def certain(cls, labels: LabelMap) -> Self:
        """With ignored pixels given to the nearest region."""
        return cls(_filled(labels), {})


class Opposite(NamedTuple):
    """What tracking in the other direction found for a region, and how many frames away its key frames are."""

    prediction: Prediction | None
    """None if that direction knows nothing of the region."""
    behind: int | None
    ahead: int | None


def _filled(labels: LabelMap, unless: Collection[int] = ()) -> LabelMap:
    """Gives each ignored pixel to the nearest region, other than those of `unless` if there is a choice."""
    if not (unknown := labels.mask([IGNORE])) or unknown.area == labels.size:
        return labels.replacing({IGNORE: BACKGROUND})
    dense, sources = labels.to_array(), labels.mask([IGNORE, *unless])
    sources = sources if sources.area < labels.size else unknown
    return LabelMap.from_array(np.where(dense == IGNORE, nearest_labels(dense, ~sources.to_array()), dense))


def overlaid(labels: LabelMap, masks: Mapping[int, Mask]) -> LabelMap:
    """The labels with these regions replaced by their masks. What they give up goes to the nearest other region."""
    if not masks:
        return labels
    kept = {region: mask for region, mask in labels.masks().items() if region not in masks}
    layers = {BACKGROUND: labels.mask([BACKGROUND]), **kept, **masks}
    return _filled(LabelMap.from_masks(labels.shape, layers, under=IGNORE), masks)


def _between(ends: tuple[float, float], doubt: Array) -> Array:
    return np.asarray(ends[0] + (ends[1] - ends[0]) * doubt)


class PartitionTracker:
    """Carries a partition through a video, in either direction. The background, if there is any, is one more region.

    `read` gives a frame's picture by its number. Without `sam` only colour and motion are used.
    """

    def __init__(
        self, read: Callable[[int], Picture], shape: Shape, sam: "Sam | None", quality: Quality = "default"
    ) -> None:
        self._shape, self._sam, self._quality, self._effort = shape, sam, quality, _EFFORTS[quality]
        self._small = shrunk_shape(shape, self._effort.pixels)
        self._frames = Frames(read, self._small, sam, self._effort.encoder_pixels)
        self._unit = unit_of(self._small)

    def start(
        self, frame: int, labels: LabelMap, examples: Mapping[int, LabelMap] | None = None, length: int | None = None
    ) -> Partition:
        """Begins a pass, over `length` more frames if that is known. Ignored pixels are unknown.

        `examples`, by frame, show more of what the regions look like.
        """
        wants_views = self._effort.other_views and (length is None or length > _SHORT_PASS)
        self._places: dict[int, int] = {}
        """Each region's label in the belief."""
        self._appearance, self._boldness = Appearance(), _CAUTION if examples else 1.0
        for number, example in [*(examples or {}).items(), (frame, labels)]:
            self._frame = self._frames.get(number)
            self._features = self._frames.features(self._frame)
            known = ~example.mask([IGNORE]).resized(self._small).to_array()
            dense = self._dense(example)
            for features in (self._features, *(self._frames.other_views(self._frame) if wants_views else ())):
                self._appearance.add(features, self._frame.colour_bins, dense, known)
        self._found = Partition.certain(labels)
        self._belief = Belief.certain(self._dense(self._found.labels))
        self._present = set(np.unique(self._found.labels.values).tolist())
        self._doubt, self._drift = np.zeros((2, *self._small), np.float32)
        self._steps, self._change, self._is_forward = 0, 0.0, True
        self._learn()
        self._last_seen: dict[int, int] = dict.fromkeys(self._present, 0)
        quality, most = self._quality, self._effort.things
        self._is_crowd = len(self._present) > _CROWD
        if self._is_crowd:
            quality, most = _FASTER[quality], round(most * _THINGS_IN_A_CROWD)
        self._things = Things(self._sam, self._frames, quality, most) if self._sam and most else None
        self._tracked: dict[int, Prediction] = {}
        self._fixed: dict[int, Mask] = {}
        return self._found

    def fork(self) -> Self:
        """A tracker that goes on from here by itself. The other direction then need not learn the key frame again."""
        return deepcopy(self, {id(shared): shared for shared in (self._sam, self._frames, self._frame, self._features)})

    def advance(self, frame: int, fixed: Mapping[int, Mask] | None = None, upcoming: Sequence[int] = ()) -> Partition:
        """Goes on to a neighbouring frame, on which some masks may be `fixed`; see `impose`.

        `upcoming` are the next few frames, as far as none has fixed masks. Trackers save time by knowing them.
        """
        before, after, fixed = self._frame, self._frames.get(frame), dict(fixed or {})
        motion = self._motion(before, after)
        self._frame, self._steps, self._is_forward = after, self._steps + 1, frame > before.number
        self._doubt = np.maximum(motion.doubt, _LINGERING * values_at(self._doubt, motion.sources, smooth=True))
        self._drift = values_at(self._drift, motion.sources, smooth=True) + motion.doubt
        after.drift[self._is_forward] = (self._drift / self._steps).astype(np.float16)
        self._update_features(motion)
        self._scores = self._appearance.scores(self._features, after.colour_bins)

        doubt = motion.doubt * self._boldness
        belief = self._belief.warped(motion.sources, _between(_SPREAD, doubt), _between(_REACH, doubt) * self._unit)
        scores = self._scores_without(self._absent())
        if self._sam and len(self._scattered):
            likeliest = likeliest_labels(scores)
            chance = _NEW_PIECE * self._boldness * self._doubt * np.isin(likeliest, self._scattered)
            belief = belief.mixed(Belief.certain(likeliest), chance)
        # What was hidden and looks as it did on the key frame has its label back.
        remembered, likeness = self._key_view.advance(after.picture, motion)
        belief = belief.mixed(Belief.certain(remembered), likeness * self._doubt)
        weight = _between(_APPEARANCE, self._doubt * self._boldness) * (1 if self._sam else _COLOUR_ONLY)
        belief = belief.weighed(scores, weight, _SHARPENING)
        self._belief = belief if self._sam else belief.smoothed(after.picture, round(self._unit))

        self._tracked, self._fixed = (
            self._things.advance(after, fixed, upcoming, self._is_mistaken) if self._things else {},
            {},
        )
        self._pin({region: each.mask for region, each in self._tracked.items()})
        return self.impose(fixed)

    def impose(self, masks: Mapping[int, Mask]) -> Partition:
        """Sets regions on the frame last advanced to, also new ones. Other regions give way or close up.

        An empty mask ends its region until it is set again. Later masks cover earlier ones.
        """
        is_new = any(mask and region not in self._present for region, mask in masks.items())
        self._fixed |= masks
        self._present = self._present - masks.keys() | {region for region, mask in masks.items() if mask}
        changed = self._pin(masks)
        if is_new or (changed > _NEWS and self._steps >= self._learnt_at + _LEARNING_PAUSE):
            known = self._belief.probabilities[..., 0] > 0.9
            self._features = self._frames.features(self._frame)
            self._appearance.add(self._features, self._frame.colour_bins, self._belief.best, known)
            self._learn()
        labels = self._enlarged(self._belief, {n: each.mask for n, each in self._tracked.items()}, self._absent())
        self._found = Partition(labels, self._confidence())
        return self._found

    def _learn(self) -> None:
        """Takes the current frame as a key frame."""
        self._appearance.fit(len(self._places))
        self._scores = self._appearance.scores(self._features, self._frame.colour_bins)
        self._key_view, self._learnt_at = KeyView(self._frame.picture, self._belief.best), self._steps
        self._scattered = scattered_labels(self._belief.best)

    def _is_mistaken(self, region: int, mask: Mask) -> bool:
        """Whether a tracker's mask has grown or jumped onto something that looks like another region."""
        if not len(pixels := mask.resized(self._small).positions()):
            return False
        pixels, place = pixels[:: 1 + len(pixels) // 500], self._places[region]
        points = np.dstack(np.divmod(pixels, self._small[1])[::-1]).astype(np.float32)
        scores = self._scores_without(())
        logits = (
            features_at(scores.grid, points, self._small)[0] + scores.colours[scores.bins.flat[pixels]] + scores.bias
        )
        unlikeness = logits.max(axis=1) - logits[:, place]
        has_grown = mask.area > _GROWTH * self._found.labels.mask([region]).area > 0
        # A mask that suddenly takes in more must look like its region almost everywhere.
        return bool(np.quantile(unlikeness, 0.8 if has_grown else 0.5) > (0 if has_grown else _UNLIKE))

    def _absent(self) -> list[int]:
        return [region for region in self._places if region not in self._present]

    def _dense(self, labels: LabelMap) -> Array:
        """At the working size, with each region's place. Ignored pixels get 0."""
        ids, runs = np.unique(labels.values, return_inverse=True)
        places = [0 if n == IGNORE else self._places.setdefault(n, len(self._places)) for n in ids.tolist()]
        return labels.with_values(np.array(places, np.uint32)[runs]).resized(self._small).to_array(np.int32)

    def _regions(self, dense: Array) -> LabelMap:
        labels = LabelMap.from_array(dense)
        return labels.with_values(np.array(list(self._places), np.uint32)[labels.values])

    def _shrunk(self, masks: Mapping[int, Mask]) -> dict[int, Mask]:
        return {region: mask.resized(self._small) for region, mask in masks.items()}

    def _scores_without(self, regions: Collection[int]) -> Scores:
        return ruling_out(self._scores, len(self._places), [self._places[n] for n in regions if n in self._places])

    def _motion(self, before: Frame, after: Frame) -> Motion:
        """Also hands the objects that the flow has trouble with to a tracker, from the earlier frame on."""
        motion, regions = motion_between(self._frames, before, after), list(self._places)
        followed = [self._places[n] for n in (*self._tracked, *self._fixed, BACKGROUND) if n in self._places]
        least_doubt = _TROUBLE if self._steps else _TROUBLE_AT_KEY
        pieces = troubled_pieces(self._belief.best, motion.doubt, least_doubt, _CLOSE_UPS, followed)
        if self._things:
            candidates = [regions[piece.label] for piece in pieces if piece.is_main_part]
            self._things.recruit(before, self._found.labels, candidates)
        refine_close_up(motion, before.picture, after.picture, [piece.mask for piece in pieces])
        return motion

    def _update_features(self, motion: Motion) -> None:
        """Encodes the frame, or moves the last features along the flow while little has changed."""
        # In a crowd, a tracker's time is made up for by encoding less often.
        is_sparing = self._is_crowd and self._things and self._things.regions
        self._change += float(motion.doubt.mean()) / (4 if is_sparing else 1)
        if self._frame.features is not None or self._change >= self._effort.change:
            self._features, self._change = self._frames.features(self._frame), 0
        else:
            self._features = [
                features_at(scale, cv2.resize(motion.sources, scale.shape[1::-1]), self._small)
                for scale in self._features
            ]

    def _pin(self, masks: Mapping[int, Mask]) -> float:
        """Makes the belief agree with these masks. Returns the share of the frame that changed its label."""
        if not masks:
            return 0
        old = self._belief.best
        new = self._dense(overlaid(self._regions(old), self._shrunk(masks)))
        inside = np.isin(new, [self._places[region] for region in masks if region in self._places])
        freed = (new != old) & ~inside
        self._doubt[freed] = 1
        belief = self._belief.mixed(Belief.certain(new), freed * np.float32(0.05))
        weight = np.where(freed, np.float32(_APPEARANCE[1]), np.float32(1e-3))
        belief = belief.weighed(self._scores_without([*masks, *self._absent()]), weight)
        self._belief = belief.mixed(Belief.certain(new), inside.astype(np.float32))
        return float(np.mean(new != old))

    def _enlarged(self, belief: Belief, things: Mapping[int, Mask], absent: Collection[int]) -> LabelMap:
        """At full size, where the masks of things and the fixed ones keep their exact outline."""
        if self._small == self._shape:
            labels = self._regions(belief.best)
        else:
            labels = self._regions(belief.enlarged(self._frame.picture, self._frames.read(self._frame.number)))
        strays = dict.fromkeys(set(absent) & set(labels.region_ids().tolist()), Mask.empty(self._shape))
        return overlaid(labels, {**strays, **things, **self._fixed})

    def _confidence(self) -> dict[int, float]:
        """A region's area against its expected error: its uncertain pixels, and its outline times its drift."""
        best, count = self._belief.best, len(self._places)
        is_edge = np.zeros(self._small, bool)
        for ahead, back in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
            differs = best[ahead] != best[back]
            is_edge[ahead] |= differs
            is_edge[back] |= differs
        areas = np.bincount(best.ravel(), minlength=count)
        errors = np.bincount(best.ravel(), 1 - self._belief.probabilities[..., 0].ravel(), count)
        drift = np.sqrt(self._drift[is_edge] + _STEADY_DRIFT * self._steps)
        errors += np.bincount(best[is_edge], _EDGE_ERROR * self._unit * drift, count)
        confidence = {}
        for region, place in self._places.items():
            if areas[place]:
                self._last_seen[region], confidence[region] = self._steps, areas[place] / (areas[place] + errors[place])
            else:
                # The moment at which a region vanishes is worth a look. The frames long after it are not.
                unseen = self._steps - self._last_seen.get(region, 0)
                confidence[region] = 1 - 0.6 * 0.9**unseen if region in self._present else 1
        confidence |= {region: each.confidence for region, each in self._tracked.items()}
        return {region: round(float(value), 3) for region, value in confidence.items()}

    def reconcile(self, opposites: Mapping[int, Opposite]) -> Partition:
        """Merges the frame last advanced to with the other direction's masks. This pass goes on unaffected.

        At each pixel the direction counts more whose key frame is nearer and whose flow was more reliable.
        """
        predictions = {region: each.prediction for region, each in opposites.items() if each.prediction}
        masks = {region: prediction.mask for region, prediction in predictions.items()}
        ours = self._belief.best
        theirs = self._dense(overlaid(self._regions(ours), self._shrunk(masks)))
        behind, ahead, favour = np.full((3, len(self._places)), [[_NO_KEY], [_NO_KEY], [1]], np.float32)
        for region, each in opposites.items():
            if (place := self._places.get(region)) is not None:
                behind[place], ahead[place] = each.behind or _NO_KEY, each.ahead or _NO_KEY
                # A direction whose key frame lacks a region cannot find it, which says little against the other.
                favour[place] = _UNOPPOSED if each.prediction is None or region not in self._present else 1
        drifts = [
            self._frame.drift.get(way, self._frame.drift[self._is_forward])
            for way in (self._is_forward, not self._is_forward)
        ]
        our_error, their_error = (
            np.minimum(keys[ours], keys[theirs])
            * (_STEADY_DRIFT + cv2.blur(drift.astype(np.float32), (3, 3)))
            / favour[own]
            for keys, drift, own in zip((behind, ahead), drifts, (ours, theirs), strict=True)
        )
        share, ones = our_error / (our_error + their_error), np.ones(self._small, np.float32)
        softened = Belief.certain(theirs).warped(pixel_grid(self._small), 0.3 * ones, 2 * self._unit * ones)
        absent = [region for region in self._absent() if not masks.get(region)]
        weight = ones * _APPEARANCE_BETWEEN * (1 if self._sam else _COLOUR_ONLY)
        belief = self._belief.mixed(softened, share).weighed(self._scores_without(absent), weight)

        things: dict[int, Mask] = {}
        confidence, own_masks = dict(self._found.confidence), self._found.labels.masks()
        for region, opposite in opposites.items():
            own = Prediction(own_masks.get(region, Mask.empty(self._shape)), confidence.get(region, 0))
            if opposite.prediction is None or region not in self._present:
                confidence[region] = (opposite.prediction or own).confidence
                things |= {region: own.mask} if region in self._tracked else {}
                continue
            other = opposite.prediction
            nearness = (opposite.behind or _NO_KEY) / ((opposite.behind or _NO_KEY) + (opposite.ahead or _NO_KEY))
            if region in self._tracked:
                is_better = other.mask and other.confidence + 0.3 * nearness > own.confidence + 0.3 * (1 - nearness)
                things[region] = other.mask if is_better else own.mask
            disagreement = (1 - mask_iou(own.mask, other.mask)) * min(nearness, 1 - nearness)
            confidence[region] = round(max(own.confidence, other.confidence) * (1 - disagreement), 3)
        return Partition(self._enlarged(belief, things, absent), confidence)
