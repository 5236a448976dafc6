"""Whether a region moves by itself, judged from its masks on many frames."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby

import numpy as np

from ...arrays import Array
from ...labels.boxes import Box
from ...labels.runs import Mask
from ..context import MethodContext
from ..parts.flow import flow_at, flow_stage, small_shape
from .background import IndependentMotion
from .parallax import is_parallax, stands_out

_STEP = 3
"""Regions are judged on every third frame."""
_STEADY_SHARE, _STEADY_RUN = 0.35, 5
"""A region moves if it does on this share of those frames, or on so many in a row. Fewer may be a passer-by's flow."""
_SLIDE, _RESHAPED = 4.0, 0.25
"""In the flow's pixels, and as a share of a box's side."""


class MotionJudge:
    """Tells which of a video's masks move against the background."""

    def __init__(self, context: MethodContext) -> None:
        self._flows, self.shape = flow_stage(context), small_shape(context)
        self.at = lru_cache(16)(lambda frame: IndependentMotion.of(self._flow(frame)))

    def _flow(self, frame: int) -> Array:
        return flow_at(self._flows, frame, self.shape)

    def moves(self, frame: int, mask: Mask) -> bool:
        """A slow object may show no motion boundary. It still differs from both the camera and its surroundings."""
        if not (small := mask.resized(self.shape)):
            return False
        motion = self.at(frame)
        return (motion.moves(small.to_array()) or stands_out(motion, small)) and not is_parallax(motion, small)

    def travels(self, frames: Sequence[int], mask_at: Callable[[int], Mask]) -> bool:
        """Whether its outline leaves the place that the camera takes it to, over these consecutive frames.

        A screen or a fountain is full of motion, and stays where it is.
        """
        corners = None
        for frame in frames:
            if small := mask_at(frame).resized(self.shape):
                seen = np.reshape(Box(*small.box()).edges, (2, 2)).astype(float)
                corners = seen if corners is None else corners
                if _has_left(corners, seen):
                    return True
            if corners is not None:
                columns, rows = corners.astype(int).clip(0, np.array(self.shape[::-1]) - 1).T
                corners = corners + self.at(frame).camera[rows, columns]
        return False

    def moving_regions(self, frames: Sequence[int], masks_at: Callable[[int], Mapping[int, Mask]]) -> set[int]:
        answers = defaultdict(list)
        for place, frame in enumerate(frames):
            for region, mask in masks_at(frame).items():
                if mask and (place % _STEP == 0 or region not in answers):
                    answers[region].append(self.moves(frame, mask))
        return {region for region, each in answers.items() if _is_steady(each)}


def _has_left(expected: Array, seen: Array) -> bool:
    """Of two boxes' corners. If only one side has moved a little, the mask has changed and not the object."""
    shifts = seen - expected
    slides = abs(shifts).min(axis=0) * (shifts.prod(axis=0) > 0)
    return bool(slides.max() > _SLIDE or (abs(shifts) > _RESHAPED * (seen[1] - seen[0])).any())


def _is_steady(moves: Sequence[bool]) -> bool:
    longest = max(sum(run) for _, run in groupby(moves))
    return sum(moves) >= _STEADY_SHARE * len(moves) or longest >= _STEADY_RUN
