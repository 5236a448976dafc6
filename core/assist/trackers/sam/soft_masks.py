"""From the network's logits to masks that do not overlap."""

from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple, Self

import cv2
import numpy as np

from ....arrays import Array, Bools, Shape
from ....labels.runs import LabelMap, Mask
from ....labels.shaping.cleaning import fill_holes, remove_specks
from ....labels.shaping.crops import Crop

CERTAIN = 5
"""The largest logit of a soft mask."""
_FRINGE = 0.15
"""A region that keeps under this share of its pixels, once overlaps are resolved, counts as hidden."""
_DISPUTED = 0.2
"""Two masks are in dispute if they share this much of the smaller. Lesser overlaps are only blurred outlines."""


def cut_out(values: Array, left: int, top: int, size: Shape) -> Array:
    """Where the rectangle reaches outside, the edge is repeated."""
    rows = np.arange(top, top + size[0]).clip(0, values.shape[0] - 1)
    columns = np.arange(left, left + size[1]).clip(0, values.shape[1] - 1)
    inside = values[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return inside if inside.shape[:2] == size else inside.take(rows - rows[0], 0).take(columns - columns[0], 1)


def is_one_solid_piece(pixels: Bools) -> bool:
    """Much quicker than looking for holes and specks, of which most masks have none."""
    return len(cv2.findContours(pixels.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]) == 1


class SoftMask(NamedTuple):
    window: Crop
    logits: Array
    """For each pixel of the window."""

    @classmethod
    def of(cls, mask: Mask) -> Self:
        """The mask must not be empty."""
        crop = Crop.around(mask, 1)
        return cls(crop, (2 * crop.pixels(mask).astype(np.float32) - 1) * CERTAIN)

    def within(self, window: Crop, shift: Sequence[int] = (0, 0)) -> Array:
        """The logits over another window, moved by `shift`. An object is taken to go on beyond the picture's edge."""
        shape, left, top, right, bottom = self.window
        before, above = int(left > 0), int(top > 0)
        borders = (above, int(bottom < shape[0])), (before, int(right < shape[1]))
        padded = np.pad(self.logits, borders, constant_values=-CERTAIN)
        return cut_out(padded, window.left + shift[0] + before - left, window.top + shift[1] + above - top, window.size)

    def mask(self) -> Mask:
        return self.window.mask(self.logits > 0)

    def tidied(self, largest: float) -> "SoftMask":
        """Without holes and specks of up to `largest` pixels."""
        if is_one_solid_piece(inside := self.logits > 0):
            return self
        raw = Mask.from_array(inside)
        tidy = remove_specks(fill_holes(raw, largest), largest)
        return (
            self if tidy == raw else SoftMask(self.window, np.copysign(self.logits, tidy.to_array() - np.float32(0.5)))
        )

    def without(self, mask: Mask) -> "SoftMask":
        taken = self.window.pixels(mask) > 0
        return SoftMask(self.window, np.where(taken, -CERTAIN, self.logits))

    def kept_share(self, mask: Mask) -> float:
        return min(mask.area / wanted, 1) if (wanted := int(np.count_nonzero(self.logits > 0))) else 1


def unless_mistaken(mask: Mask, others: Sequence[Mask]) -> Mask:
    """A mask that lies mostly on other regions has jumped to one of them, so only its remainder is kept, if large."""
    own = mask.without(others)
    return mask if 2 * own.area > mask.area else own if own.area > _FRINGE * mask.area else Mask.empty(mask.shape)


def settle_disputes(soft: Mapping[int, SoftMask], expected: Mapping[int, Array]) -> dict[int, SoftMask]:
    """What two regions claim goes to the one that was clearly expected there, given as positions of pixels.

    The network is as sure of a look-alike that touches its object as of the object, so its logits cannot decide this.
    """
    masks, settled = {region: each.mask() for region, each in soft.items()}, dict(soft)
    for pair in combinations(masks, 2):
        if not soft[pair[0]].window.overlaps(soft[pair[1]].window):
            continue
        shared = masks[pair[0]] & masks[pair[1]]
        if shared.area > _DISPUTED * min(masks[region].area for region in pair):
            (fewer, loser), (more, _) = sorted((shared.contains(expected[region]).sum(), region) for region in pair)
            if more > 2 * fewer:
                settled[loser] = settled[loser].without(shared)
    return settled


def resolve_overlaps(soft: Mapping[int, SoftMask], given: Collection[Mask], shape: Shape) -> dict[int, Mask]:
    """Gives each pixel to the region with the highest logit there.

    A region that keeps only a fringe of its pixels was following a look-alike, and counts as hidden.
    """
    best, winner = np.zeros(shape, np.float32), np.zeros(shape, np.uint16)
    for place, (window, values) in enumerate(soft.values(), 1):
        window.of(winner)[values > window.of(best)] = place
        np.maximum(window.of(best), values, out=window.of(best))
    won = LabelMap.from_array(winner).masks()
    masks = {region: won.get(place, Mask.empty(shape)).without(given) for place, region in enumerate(soft, 1)}
    shares = {region: each.kept_share(masks[region]) for region, each in soft.items()}
    loser = min(shares, key=shares.__getitem__, default=None)
    if loser is not None and shares[loser] < _FRINGE:
        rest = {region: each for region, each in soft.items() if region != loser}
        return resolve_overlaps(rest, given, shape) | {loser: Mask.empty(shape)}
    return masks
