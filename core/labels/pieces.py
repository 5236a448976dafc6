"""The connected pieces of a label map's regions, found from its runs."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..arrays import Array
from .runs import LabelMap, Mask, distinct


class Pieces(NamedTuple):
    """Pixels that touch, also at a corner, and have one value. They are numbered in raster order."""

    starts: Array
    numbers: Array
    """With `starts`, the runs: none goes on into the next row."""
    values: Array
    """With `areas`, by piece."""
    areas: Array


def pieces_of(labels: LabelMap) -> Pieces:
    width = labels.shape[1]
    starts = distinct(labels.starts, np.arange(0, labels.size, width, dtype=np.int32))
    values, ends = labels.at(starts), np.append(starts[1:], labels.size)
    # Two runs in neighbouring rows touch if one begins beside or under the other.
    columns, tails, heads = starts % width, [], []
    for step in (-width, width):
        for probes, valid in ((starts + step, True), (starts + step - 1, columns > 0)):
            runs = np.flatnonzero((probes >= 0) & (probes < labels.size) & valid)
            others = np.searchsorted(starts, probes[runs], side="right") - 1
            same = values[runs] == values[others]
            tails.append(runs[same])
            heads.append(others[same])
    edges = np.concatenate(tails), np.concatenate(heads)
    count, numbers = connected_components(coo_array((np.ones(len(edges[0])), edges), (len(starts),) * 2), False)
    by_piece = np.zeros(count, np.uint32)
    by_piece[numbers] = values
    return Pieces(starts, numbers, by_piece, np.bincount(numbers, ends - starts))


def piece_mask(labels: LabelMap, pieces: Pieces, number: int) -> Mask:
    return Mask.from_runs(labels.shape, pieces.starts, pieces.numbers == number)
