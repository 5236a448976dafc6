"""What one click changes in a mask that is already there.

SAM answers a correcting click with whole masks, which may differ from the old one anywhere, or show another object. So
its answers serve only as evidence. They give each pixel a chance of being wrong in the way that the click says, and
the click changes the connected patch around it in which that chance is high.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ...arrays import Array, Bools, Picture, Shape
from ...models.prompts import POSITIVE, Prompt
from ...models.sam import Answer, Features, Sam

_WORKING_SIDE = 224
_HINT_LOGIT = 5
_LIKELY = 0.7
_ALLOWED_ERROR, _ERROR_PER_PIXEL = 0.015, 0.07
"""A patch may be expected to spoil this share of the mask's area, plus this share of its own."""
_OTHER_CHANCES = 0.35, 0.85
"""The alternatives include the patches at these chances."""
_CLICK_RADIUS = 1


class _Signs(NamedTuple):
    """What tells whether a pixel is wrong too: a value for each pixel, or the weight of that value."""

    bias: Array | float
    depth: Array | float
    """How much farther from the mask's outline it lies than the click does."""
    distance: Array | float
    """From the click, in units of the click's distance from the outline."""
    colour: Array | float
    """The difference from the click's."""
    vote: Array | float
    """Whether it lies in a patch that SAM has changed, with the click near its middle."""
    answers: Array | float
    anchored_answers: Array | float


_ADDING = _Signs(2.1, 0, -1.15, -0.45, 0, 3.3, 0.7)
_REMOVING = _Signs(0.6, -1.1, -0.3, -0.4, 1.6, 0.9, 2.4)
"""Logistic regressions, fitted to clicks on propagated masks of the benchmarks' tuning clips."""


def hint_of(features: Features, inside: Bools) -> Array:
    """A mask that covers the window, as the logits that SAM takes as its earlier answer."""
    share = cv2.resize(inside.astype(np.float32), features.fine.shape[:1:-1], interpolation=cv2.INTER_AREA)
    return np.asarray(_HINT_LOGIT * (2 * share - 1))


def _resized(values: Array, shape: Shape) -> Array:
    return cv2.resize(values.astype(np.float32, copy=False), shape[::-1], interpolation=cv2.INTER_LINEAR)


def _depth(inside: Bools) -> Array:
    return cv2.distanceTransform(np.pad(inside, 1).view(np.uint8), cv2.DIST_L2, 5)[1:-1, 1:-1]


def _grown(inside: Bools) -> Bools:
    return np.asarray(cv2.dilate(inside.view(np.uint8), np.ones((3, 3), np.uint8)) > 0)


class Correction:
    """One click on a mask, within the window of `features`. All arrays cover that window."""

    def __init__(
        self,
        sam: Sam,
        picture: Picture,
        features: Features,
        attended: Array | None,
        inside: Bools,
        prompts: Sequence[Prompt],
    ) -> None:
        """The last of `prompts` is the click. `attended` has the region's memory, if it has a key frame."""
        self._sam, self._features, self._prompts = sam, features, prompts
        self._adds = prompts[-1][2] == POSITIVE
        self._changeable = inside != self._adds
        self._scale = min(1, _WORKING_SIDE / max(inside.shape))
        self._shape = max(1, round(inside.shape[0] * self._scale)), max(1, round(inside.shape[1] * self._scale))
        self._click = self._place(prompts[-1])
        self._inside = _resized(inside, self._shape) > 0.5
        self._inside[self._click] = not self._adds
        self._distance = self._distance_from(self._click)
        self._open = self._inside != self._adds
        for earlier in prompts[:-1]:
            if earlier[2] != prompts[-1][2]:
                self._open &= self._distance_from(self._place(earlier)) >= np.minimum(3, self._distance)
        signs = self._signs(picture, attended, hint_of(features, inside))
        self._chance = 1 / (1 + np.exp(-np.tensordot(np.array(_ADDING if self._adds else _REMOVING), signs, 1)))

    def _place(self, prompt: Prompt) -> tuple[int, int]:
        """Row and column at the working size."""
        window = self._features.window
        row, column = (np.array(prompt[1::-1]) + 0.5 - window.corner[::-1]) * self._shape / window.size
        return int(row), int(column)

    def _distance_from(self, place: tuple[int, int]) -> Array:
        return np.asarray(np.hypot(*(np.indices(self._shape) - np.reshape(place, (2, 1, 1)))))

    def _anchor(self) -> list[Prompt]:
        """A point deep in the mask and far from the click. It tells SAM that the rest of the mask is meant."""
        merit = _depth(self._inside) * np.sqrt(self._distance)
        row, column = np.unravel_index(merit.argmax(), self._shape)
        window = self._features.window
        point = window.left + float(column) / self._scale, window.top + float(row) / self._scale
        return [(*point, POSITIVE)] if merit.any() else []

    def _in_favour(self, answers: Sequence[Answer]) -> list[Array]:
        """The logits at the working size, positive where they side with the click."""
        return [_resized(answer.logits, self._shape) * (1 if self._adds else -1) for answer in answers]

    def _patch(self, wanted: Bools) -> Bools:
        """The piece of `wanted` that holds the click, and that the click can change."""
        wanted = (wanted | (self._distance <= _CLICK_RADIUS)) & self._open
        pieces = cv2.connectedComponents(wanted.view(np.uint8), connectivity=4)[1]
        return np.asarray(pieces == pieces[self._click])

    def _vote(self, logits: Array) -> Array:
        """People click in the midst of an error, so a patch that has the click on its rim counts for little."""
        if logits[self._click] <= 0:
            return np.zeros(self._shape, np.float32)
        patch = self._patch(logits > 0)
        depth = _depth(patch)
        return np.asarray((patch | (_grown(patch) & ~self._open)) * (depth[self._click] / depth.max()) ** 2)

    def _signs(self, picture: Picture, attended: Array | None, hint: Array) -> Array:
        def ask(prompts: Sequence[Prompt]) -> list[Array]:
            return self._in_favour(self._sam.prompt(self._features, prompts, hint, attended))

        anchored = ask([*self._anchor(), *self._prompts])
        answers = anchored if attended is None else ask(self._prompts)
        if self._adds:
            outside = (~self._inside).view(np.uint8)
            from_outline = np.minimum(cv2.distanceTransform(outside, cv2.DIST_L2, 5), _WORKING_SIDE) + 2
        else:
            from_outline = _depth(self._inside) + 2
        small = cv2.resize(self._features.window.of(picture), self._shape[::-1], interpolation=cv2.INTER_AREA)
        colours = cv2.cvtColor(cv2.GaussianBlur(small, (0, 0), 1), cv2.COLOR_RGB2Lab).astype(np.float32)
        return np.array(
            _Signs(
                bias=np.ones(self._shape),
                depth=np.log(from_outline / from_outline[self._click]).clip(0),
                distance=np.log1p(self._distance / from_outline[self._click]),
                colour=np.log1p(np.linalg.norm(colours - colours[self._click], axis=2) / 10),
                vote=np.mean([self._vote(each) for each in answers], axis=0),
                answers=np.tanh(np.array(answers) / 3).mean(axis=0),
                anchored_answers=np.tanh(np.array(anchored) / 3).mean(axis=0),
            )
        )

    def _safe_chance(self) -> float:
        """The least chance at which the patch is unlikely to do harm. A large patch needs more certainty."""
        chance = min(_LIKELY, 0.9 * float(self._chance[self._click]))
        allowed = _ALLOWED_ERROR * self._inside.sum()
        while chance < 1 and allowed:
            patch = self._patch(self._chance > chance)
            if (1 - _ERROR_PER_PIXEL - self._chance[patch]).sum() <= allowed:
                break
            chance += 0.03
        return chance

    def _change(self, excess: Array) -> Bools:
        """The click's patch of the pixels where `excess` is positive, at the picture's resolution."""
        excess = np.where(self._distance <= _CLICK_RADIUS, np.maximum(excess, 0.1), excess)
        near = _grown(self._patch(excess > 0))
        window = self._features.window
        change = (_resized(np.where(near, excess, -np.abs(excess)), window.size) > 0) & self._changeable
        x, y, _ = self._prompts[-1]
        change[int(y) - window.top, int(x) - window.left] = True
        return np.asarray(change)

    def changes(self) -> list[Bools]:
        """The pixels to add or to remove: the likeliest choice, and then other readings of the click."""
        parts = self._sam.prompt(self._features, [(*self._prompts[-1][:2], POSITIVE)], None)[1:]
        return [
            *(self._change(self._chance - chance) for chance in (self._safe_chance(), *_OTHER_CHANCES)),
            *(self._change(_resized(part.logits, self._shape)) for part in parts),
        ]
