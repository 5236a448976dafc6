"""Regions of a video as a graph, and merging them from fine to coarse. All measures are sums, so merging adds them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...arrays import Array
from ...kernel import kernel

_SINGLE_MERGES = 48
"""With more regions than this on a frame, many pairs are merged in each round."""


def spaced(count: int, step: int) -> list[int]:
    """Places among `count` frames: both ends, and evenly between them at most `step` apart."""
    return [round(place) for place in np.linspace(0, count - 1, 1 + -(-(count - 1) // step))]


def _adding(groups: Array) -> sparse.csc_array:
    """The matrix that adds up the rows of each group."""
    count = len(groups)
    return sparse.csc_array(
        (np.ones(count, np.float32), groups, np.arange(count + 1)), shape=(groups.max(initial=-1) + 1, count)
    )


class RegionGraph(NamedTuple):
    """The first four fields are by region, and the others by pair of regions that meet."""

    areas: Array
    looks: Array
    """A vector for each region, times its area."""
    firsts: Array
    """With `lasts`: the frames on which it begins and ends, from 0."""
    lasts: Array
    tails: Array
    heads: Array
    contacts: Array
    """The size of the common surface: a border within a frame, or an overlap along the flow."""
    contrasts: Array
    """How much the two differ across that surface, times its size."""

    @property
    def region_count(self) -> int:
        return len(self.areas)

    @property
    def durations(self) -> Array:
        return np.asarray(self.lasts - self.firsts + 1)

    @property
    def per_frame(self) -> float:
        """The number of regions on an average frame."""
        return float(self.durations.sum() / (self.lasts.max() + 1))

    def mean_looks(self) -> Array:
        return np.asarray(self.looks / self.areas[:, None])

    def mean_contrasts(self) -> Array:
        return np.asarray(self.contrasts / self.contacts)

    def sizes(self) -> Array:
        """By pair, about the smaller region's area, as in Ward's criterion."""
        tails, heads = self.areas[self.tails], self.areas[self.heads]
        return np.asarray(tails * heads / (tails + heads))

    def enclosures(self) -> Array:
        """By pair, the larger share that the contact has of either region's whole surface."""
        surfaces = np.bincount(np.append(self.tails, self.heads), np.tile(self.contacts, 2))
        return np.asarray(self.contacts / np.minimum(surfaces[self.tails], surfaces[self.heads]))

    def matrix(self, weights: Array) -> sparse.csr_array:
        """Symmetric, from a weight for each pair."""
        half = sparse.csr_array((weights, (self.tails, self.heads)), shape=(self.region_count, self.region_count))
        return sparse.csr_array(half + half.T)

    def with_pairs(self, tails: Array, heads: Array, contacts: Array, contrasts: Array) -> "RegionGraph":
        """A pair that is there already is added to."""
        pairs = map(np.concatenate, zip(self[4:], (tails, heads, contacts, contrasts), strict=True))
        return RegionGraph(*self[:4], *pairs).merged(np.arange(self.region_count))

    def merged(self, groups: Array) -> "RegionGraph":
        """`groups` gives each region its new number, from 0 and without gaps."""
        regions, count = _adding(groups), int(groups.max()) + 1
        firsts, lasts = np.full(count, self.lasts.max()), np.zeros(count, self.lasts.dtype)
        np.minimum.at(firsts, groups, self.firsts)
        np.maximum.at(lasts, groups, self.lasts)
        tails, heads = groups[self.tails].astype(np.int64), groups[self.heads].astype(np.int64)
        apart = np.flatnonzero(tails != heads)
        keys = (np.minimum(tails, heads) * count + np.maximum(tails, heads))[apart]
        keys, places = np.unique(keys, return_inverse=True)
        pairs = _adding(places)
        return RegionGraph(
            *(regions @ self.areas, regions @ self.looks, firsts, lasts),
            *(keys // count, keys % count, pairs @ self.contacts[apart], pairs @ self.contrasts[apart]),
        )


@kernel
def distances(vectors: Array, tails: Array, heads: Array) -> Array:
    """By pair, half the squared distance."""
    result = np.empty(len(tails), np.float32)
    for pair in range(len(tails)):
        first, second, total = vectors[tails[pair]], vectors[heads[pair]], np.float32(0)
        for n in range(len(first)):
            total += (first[n] - second[n]) ** 2
        result[pair] = total / 2
    return result


@kernel
def _match(tails: Array, heads: Array, count: int) -> Array:
    """Joins the pairs in the order given, but each region only once. Returns each region's group."""
    partners = np.full(count, -1)
    for pair in range(len(tails)):
        if partners[tails[pair]] < 0 and partners[heads[pair]] < 0:
            partners[tails[pair]], partners[heads[pair]] = heads[pair], tails[pair]
    groups, used = np.empty(count, np.int64), 0
    for region in range(count):
        if 0 <= partners[region] < region:
            groups[region] = groups[partners[region]]
        else:
            groups[region], used = used, used + 1
    return groups


class Level(NamedTuple):
    """A coarser graph."""

    graph: RegionGraph
    groups: Array
    """For each region of the finest graph, its region here."""

    @classmethod
    def finest(cls, graph: RegionGraph) -> "Level":
        return cls(graph, np.arange(graph.region_count))

    def merged(self, groups: Array) -> "Level":
        return Level(self.graph.merged(groups), groups[self.groups])


Costs = Callable[[RegionGraph], Array]
"""What it costs to merge each pair."""


def _merged(level: Level, pairs: Array, prices: Array) -> Level:
    graph, pairs = level.graph, pairs[np.argsort(prices[pairs], kind="stable")]
    return level.merged(_match(graph.tails[pairs], graph.heads[pairs], graph.region_count))


def merge_down(level: Level, costs: Costs, per_frame: float) -> Level:
    """Merges the cheapest pairs until an average frame has so many regions, or none are left that meet."""
    while len((graph := level.graph).tails) and (now := graph.per_frame) > per_frame:
        share = 0.6 if now > 8 * _SINGLE_MERGES else 0.15 if now > _SINGLE_MERGES else 1 / _SINGLE_MERGES
        count, prices = (
            min(max(1, int(graph.region_count * min(share, 2 - 2 * per_frame / now))), len(graph.tails)),
            costs(graph),
        )
        level = _merged(level, np.argpartition(prices, count - 1)[:count], prices)
    return level


def merge_in_time(level: Level, costs: Costs) -> Level:
    """Joins regions that follow one another, while that is cheaper than merging any two on one frame.

    This leaves a frame as many regions as before, so `merge_down` may stop short of it.
    """
    while True:
        graph, prices = level.graph, costs(level.graph)
        begins = np.maximum(graph.firsts[graph.tails], graph.firsts[graph.heads])
        follows = begins > np.minimum(graph.lasts[graph.tails], graph.lasts[graph.heads])
        cheap = np.flatnonzero(prices < prices[~follows].min(initial=np.inf))
        if not len(cheap):
            return level
        level = _merged(level, cheap, prices)


def merge_levels(graph: RegionGraph, costs: Costs, counts: Array) -> Iterator[Array]:
    """For each of the falling counts of regions on a frame, the groups of the graph's regions."""
    level = Level.finest(graph)
    for count in counts:
        level = merge_down(level, costs, count)
        yield level.groups
