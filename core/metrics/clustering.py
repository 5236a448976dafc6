"""Covering, Rand index and variation of information (Arbeláez et al. 2011), from one annotator's overlap table.

As in the benchmark, the truth's background is not scored.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..labels.runs import BACKGROUND, IGNORE, NO_ANSWER
from .overlap import Overlap
from .vpr import answered, without_ignored


class Covered(NamedTuple):
    weighted_iou: float
    area: int


def covered(table: Overlap) -> Covered:
    """The true regions' areas, and their sum weighted by each region's best IoU with a result region."""
    table = table.where(table.truth_ids != IGNORE)
    results, truths = table.margin(table.result_ids), table.margin(table.truth_ids)
    ignored = table.result_ids == IGNORE
    scored_areas = np.bincount(truths.places, np.where(ignored, 0, table.counts), len(truths.ids))
    unions = results.areas[results.places] + scored_areas[truths.places] - table.counts
    best = truths.largest(np.where(ignored | (table.result_ids == NO_ANSWER), 0, table.counts / np.maximum(unions, 1)))
    areas = np.where(truths.ids == BACKGROUND, 0, truths.areas)
    return Covered(float(best @ areas), int(areas.sum()))


def _sizes(table: Overlap) -> tuple[Array, Array, Array]:
    cells = answered(without_ignored(table))
    cells = cells.where(cells.truth_ids != BACKGROUND)
    sizes = cells.counts, cells.margin(cells.result_ids).areas, cells.margin(cells.truth_ids).areas
    return sizes[0].astype(float), sizes[1].astype(float), sizes[2].astype(float)


def rand_index(table: Overlap) -> float | None:
    """The share of pixel pairs that both sides join, or both separate."""
    cells, results, truths = _sizes(table)
    pixels = cells.sum()
    disagreeing = (results @ results + truths @ truths) / 2 - cells @ cells
    return float(1 - disagreeing / (pixels * (pixels - 1) / 2)) if pixels > 1 else None


def information_distance(table: Overlap) -> float | None:
    """H(result | truth) + H(truth | result), in bits."""
    cells, results, truths = _sizes(table)
    if not len(cells):
        return None
    joint, first, second = (float(sizes @ np.log2(sizes)) for sizes in (cells, results, truths))
    return max(0.0, (first + second - 2 * joint) / float(cells.sum()))
