"""The masks on one key frame that may be objects: those of detections, and those of motion that no detection covers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ...arrays import Array, Picture
from ...assist.from_boxes import answered_mask, encode_around, segment_box
from ...assist.trackers.protocol import mask_iou
from ...labels.boxes import Box, box_ious
from ...labels.runs import BACKGROUND, Mask
from ...labels.shaping.crops import Crop
from ...models.prompts import POSITIVE, box_prompts
from ...models.sam import Features, Sam
from ..context import Detection
from ..motion.clusters import Points
from ..motion.parallax import is_parallax
from ..motion.verdicts import MotionJudge
from ..tubes.linking import SAME_BOX

_SMALLEST = 0.0006
"""Of the picture's area. The flow cannot tell how anything smaller moves."""
_SMALL = 0.002
"""Below this share, only fast motion counts, since the flow of what passes by covers the whole mask."""
_FAST = 3.0
"""Pixels count as a patch of motion above this many times the flow's noise."""
_STIRRING = 0.15
"""A detection is segmented only if this share of its box shows some motion."""
_SMALLEST_PATCH, _MOST_PATCHES = 0.002, 3
_COVERED = 0.4
"""A patch of motion that has this share of its pixels on or beside objects is theirs."""
_AT_EDGE = 0.6
"""The share of its merit that an undetected mask keeps if it reaches the edge, as near ground and trees do."""
_POINT_SIDE = 5


class Candidate(NamedTuple):
    frame: int
    mask: Mask
    merit: float
    """From 0 to 1: how sure it is that this is one whole object."""
    moves: bool
    detection: Detection | None = None


@dataclass
class FrameMotion:
    """What the flow and the motion clusters say about one frame. Arrays have the flow's size."""

    frame: int
    judge: MotionJudge
    points: Points
    shape: tuple[int, int]
    """The picture's."""

    @cached_property
    def _cells(self) -> tuple[Array, Array]:
        cells = (self.points.places[:, ::-1] * np.divide(self.judge.shape, self.shape)).astype(int)
        rows, columns = cells.clip(0, np.array(self.judge.shape) - 1).T
        return rows, columns

    def small(self, mask: Mask) -> Array:
        return mask.resized(self.judge.shape).to_array()

    def clustered_share(self, mask: Mask) -> float:
        """Of the mask's trajectories, those that move at some time. So an object is known also while it rests."""
        regions = self.points.regions[self.small(mask)[self._cells]]
        return np.count_nonzero(regions != BACKGROUND) / (len(regions) + 2)

    def is_parallax(self, mask: Mask) -> bool:
        """The trajectories of a static thing may form a cluster too, if it is near the camera."""
        return is_parallax(self.judge.at(self.frame), mask.resized(self.judge.shape))

    def moves(self, mask: Mask) -> bool:
        if self.is_parallax(mask):
            return False
        if mask.area < _SMALL * self.shape[0] * self.shape[1]:
            return self.judge.at(self.frame).evidence(self.small(mask)) > _FAST
        return self.clustered_share(mask) > 0.5 or self.judge.moves(self.frame, mask)

    def is_enclosed(self, mask: Mask) -> bool:
        """By motion boundaries, on this very frame."""
        return self.judge.at(self.frame).moves(self.small(mask))

    def stirs(self, box: Box) -> bool:
        mask, motion = Mask.from_box(self.shape, box), self.judge.at(self.frame)
        differing = motion.differences[self.small(mask)] > 2 * motion.noise
        return self.clustered_share(mask) > _STIRRING or differing.sum() > _STIRRING * len(differing)

    def move_alike(self, first: Mask, second: Mask) -> bool:
        motion = self.judge.at(self.frame)
        flows = [motion.flow[self.small(mask)] for mask in (first, second)]
        if not all(map(len, flows)):
            return True
        a, b = (np.median(flow, axis=0) for flow in flows)
        return bool(np.linalg.norm(a - b) < 0.5 * max(np.linalg.norm(a), np.linalg.norm(b)) + 2 * motion.noise)

    def _pieces(self) -> Iterator[Array]:
        """Those of each motion cluster, and those of the fast pixels, on which no trajectory may last."""
        motion, square = self.judge.at(self.frame), np.ones((_POINT_SIDE, _POINT_SIDE), np.uint8)
        maps = [cv2.morphologyEx((motion.speeds > _FAST * motion.noise).view(np.uint8), cv2.MORPH_OPEN, square)]
        for region in np.setdiff1d(self.points.regions, [BACKGROUND]):
            dots = np.zeros(self.judge.shape, np.uint8)
            np.maximum.at(dots, self._cells, self.points.regions == region)
            maps.append(cv2.erode(cv2.dilate(dots, square, iterations=2), square))
        for pixels in maps:
            _, pieces, stats, _ = cv2.connectedComponentsWithStats(pixels)
            large = np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] > _SMALLEST_PATCH * pixels.size)
            yield from (pieces == piece + 1 for piece in large)

    def patches(self, covered: Sequence[Mask]) -> list[Mask]:
        """The largest patches of motion away from the masks. The flow spills over an object's outline."""
        taken = np.zeros(self.judge.shape, np.uint8)
        for mask in covered:
            taken |= self.small(mask)
        near = cv2.dilate(taken, np.ones((9, 9), np.uint8))
        free = sorted((each for each in self._pieces() if near[each].mean() < _COVERED), key=lambda each: -each.sum())
        return [Mask.from_array(each).resized(self.shape) for each in free[:_MOST_PATCHES]]


def _distinct(detections: Sequence[Detection]) -> list[Detection]:
    """The detector often gives one object twice, under two classes."""
    kept: list[Detection] = []
    for each in sorted(detections, key=lambda each: -each.score):
        if not kept or box_ious(np.array([each.box]), np.array([other.box for other in kept])).max() < SAME_BOX:
            kept.append(each)
    return kept


def _segment_patch(sam: Sam, features: Features, patch: Mask) -> tuple[Mask, float]:
    """The network is asked with the patch's box and with its innermost point. The answer most like the patch wins."""
    crop = Crop.around(patch, 1)
    x, y = cv2.minMaxLoc(cv2.distanceTransform(np.pad(crop.pixels(patch), 1), cv2.DIST_L2, 3))[3]
    point = crop.left + x - 1, crop.top + y - 1, POSITIVE
    answers = [
        *sam.prompt(features, [*box_prompts(*Box(*patch.box()).edges), point], None),
        *sam.prompt(features, [point], None),
    ]
    masks = [answered_mask(answer, features) for answer in answers]
    rated = ((mask, answer.quality * mask_iou(mask, patch) ** 0.5) for answer, mask in zip(answers, masks, strict=True))
    return max(rated, key=lambda each: each[1])


def _widened(mask: Mask) -> Box:
    crop = Crop.around(mask, round(0.2 * mask.area**0.5))
    return Box(crop.left, crop.top, *crop.size[::-1])


def _reaches_edge(mask: Mask) -> bool:
    left, top, width, height = mask.box()
    return min(left, top, mask.shape[1] - left - width, mask.shape[0] - top - height) < 3


def find_candidates(
    sam: Sam, picture: Picture, detections: Sequence[Detection], motion: FrameMotion, *, with_static: bool
) -> list[Candidate]:
    shape, found = motion.shape, []
    least = _SMALLEST * shape[0] * shape[1]
    wanted = [
        each
        for each in _distinct(detections)
        if each.box.width * each.box.height > least and (with_static or motion.stirs(each.box))
    ]
    for each, features in zip(wanted, encode_around(sam, picture, [each.box for each in wanted]), strict=True):
        mask, quality = segment_box(sam, features, each.box)
        if mask.area > least:
            found.append(Candidate(motion.frame, mask, quality * each.score, motion.moves(mask), each))
    patches = motion.patches([each.mask for each in found if each.moves and each.merit > 0.5])
    for patch, features in zip(patches, encode_around(sam, picture, [*map(_widened, patches)]), strict=True):
        mask, merit = _segment_patch(sam, features, patch)
        if mask.area > least and motion.is_enclosed(mask) and not motion.is_parallax(mask):
            found.append(Candidate(motion.frame, mask, merit * (_AT_EDGE if _reaches_edge(mask) else 1), True))
    return [each for each in found if each.moves or with_static]
