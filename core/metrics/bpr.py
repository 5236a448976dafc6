"""Boundary precision and recall (Galasso et al. 2013, section 4.1)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Array, Positions, Shape
from .counts import Counts
from .matching import BoundaryMatcher


class Match(NamedTuple):
    """One annotator against one result boundary."""

    matched: Array
    """A bit per result pixel."""
    recalled: Array
    """A bit per pixel of the annotator."""
    pairs: int
    result_pixels: int
    truth_pixels: int


def match_annotator(matcher: BoundaryMatcher, truth: Positions, place: int, annotators: int) -> Match:
    """`place` is the annotator's among the `annotators` who labelled the frame."""
    partners = matcher.match(truth, place, nearest=annotators > 1)
    recalled = np.zeros(len(truth), bool)
    recalled[partners[partners >= 0]] = True
    return Match(np.packbits(partners >= 0), np.packbits(recalled), int(recalled.sum()), len(partners), len(truth))


def combine(matches: Sequence[Match]) -> Counts:
    """A result pixel is right if any annotator has it; each annotator's pixels are recalled on their own."""
    right = int(np.bitwise_count(np.bitwise_or.reduce([match.matched for match in matches])).sum())
    pairs = sum(match.pairs for match in matches)
    truth_pixels = sum(match.truth_pixels for match in matches)
    return Counts(right, matches[0].result_pixels, pairs, truth_pixels)


def boundary_counts(result: Positions, truths: Sequence[Positions], shape: Shape) -> Counts:
    """For one frame, from thinned boundaries."""
    matcher = BoundaryMatcher(result, shape)
    return combine([match_annotator(matcher, truth, place, len(truths)) for place, truth in enumerate(truths)])
