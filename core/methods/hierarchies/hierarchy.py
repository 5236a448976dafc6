"""A hierarchy of one picture, in the role of Arbeláez et al.'s: superpixels, merged across their weakest borders first.

A border is strong where SAM 2.1, asked at points all over the picture, draws the outline of something large.
"""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ...arrays import Array, Picture
from ...assist.cells import Edges, borders, means
from ...assist.dividing.proposal import cell_centres, cells_of, encoded_shape, sample_planes, unit_features
from ...labels.runs import LabelMap
from ...labels.shaping.crops import Crop
from ...models.prompts import POSITIVE
from ...models.sam import Sam
from ...video.superpixels import lab

_COLOUR_WEIGHT, _FEATURE_WEIGHT, _SIZE_POWER = 0.4, 0.5, 0.15
_WEAKEST, _STRONGEST = 0.2, 0.8


class Hierarchy(NamedTuple):
    """One picture's superpixels, and how they are grouped into regions at each level."""

    cells: LabelMap
    groups: Array
    """By level from fine to coarse, then by cell: its region, from 0."""

    def level(self, level: int, first_id: int = 1) -> LabelMap:
        return self.cells.with_values(self.groups[level][self.cells.values] + first_id)


class CellFeatures(NamedTuple):
    """Each cell's area, colour and network features, and how far it lies in each of the masks that SAM proposed."""

    areas: Array
    colours: Array
    features: Array
    memberships: Array
    """By mask, then by cell: a logit."""
    qualities: Array


def measure_cells(sam: Sam, picture: Picture, cells: Array, probes: int) -> CellFeatures:
    shape, areas = (picture.shape[0], picture.shape[1]), np.bincount(cells.ravel())
    features, centres = sam.encode(picture, Crop.whole(shape), encoded_shape(picture)), cell_centres(cells, areas)
    descriptors = unit_features(features.coarse[0], centres, shape)
    # Farthest-point sampling: each prompt goes to a cell that is unlike all cells prompted so far.
    embeddings = np.hstack([descriptors, centres / max(shape)]).astype(np.float32)
    distances, cell = np.full(len(areas), np.inf), len(areas) // 2
    logits, qualities = [], []
    for _ in range(probes):
        answers = sam.prompt(features, [(centres[cell, 0], centres[cell, 1], POSITIVE)], None)[1:]
        logits.append(sample_planes(np.array([answer.logits for answer in answers]), centres, shape))
        qualities += [answer.quality for answer in answers]
        distances = np.minimum(distances, ((embeddings - embeddings[cell]) ** 2).sum(axis=1))
        cell = int(np.argsort(distances)[-len(areas) // 50 or -1])
    return CellFeatures(
        areas, means(cells, lab(picture), areas), descriptors, np.concatenate(logits), np.array(qualities)
    )


def border_strengths(found: CellFeatures, edges: Edges) -> Array:
    inside = 1 / (1 + np.exp(-found.memberships.clip(-20, 20)))
    share = inside @ found.areas / found.areas.sum()
    stability = (found.memberships > 1.5) @ found.areas / np.maximum((found.memberships > -1.5) @ found.areas, 1)
    weights = found.qualities.clip(0, 1) * stability * (4 * share * (1 - share)) ** _SIZE_POWER
    outlines = weights[:, None] * np.abs(inside[:, edges.tails] - inside[:, edges.heads])
    colour = np.linalg.norm(found.colours[edges.tails] - found.colours[edges.heads], axis=1)
    feature = 1 - (found.features[edges.tails] * found.features[edges.heads]).sum(axis=1)
    return np.asarray(
        np.sort(outlines, axis=0)[-3:].mean(axis=0) + _COLOUR_WEIGHT * np.tanh(colour / 50) + _FEATURE_WEIGHT * feature
    )


def merge_order(count: int, edges: Edges, strengths: Array) -> list[tuple[int, int, float]]:
    """Repeatedly merges the two regions with the weakest mean border. Lists each merge as two cells and a strength."""
    sides: list[dict[int, tuple[float, int]]] = [{} for _ in range(count)]
    queue = []
    for a, b, length, strength in zip(*(each.tolist() for each in (*edges, strengths)), strict=True):
        sides[a][b] = sides[b][a] = strength, length
        queue.append((strength, a, b))
    heapq.heapify(queue)
    merges: list[tuple[int, int, float]] = []
    while queue:
        strength, a, b = heapq.heappop(queue)
        if sides[a].get(b, (None,))[0] != strength:
            continue
        a, b = (a, b) if len(sides[a]) >= len(sides[b]) else (b, a)
        merges.append((a, b, max(strength, merges[-1][2] if merges else 0)))
        del sides[a][b], sides[b][a]
        for other, (theirs, length) in sides[b].items():
            ours, own_length = sides[a].get(other, (0, 0))
            mean = (ours * own_length + theirs * length) / (own_length + length)
            del sides[other][b]
            sides[a][other] = sides[other][a] = mean, own_length + length
            heapq.heappush(queue, (mean, a, other))
        sides[b] = {}
    return merges


def cut_levels(count: int, merges: Sequence[tuple[int, int, float]], heights: Array) -> Array:
    table = np.array(merges).reshape(-1, 3)
    joined = (table[table[:, 2] < height, :2].astype(int).T for height in heights)
    return np.array(
        [connected_components(sparse.coo_array((np.ones(len(a)), (a, b)), (count, count)), False)[1] for a, b in joined]
    )


def build_hierarchy(sam: Sam, picture: Picture, levels: int, probes: int) -> Hierarchy:
    cells = cells_of(picture)
    found, edges = measure_cells(sam, picture, cells, probes), borders(cells)
    merges = merge_order(len(found.areas), edges, border_strengths(found, edges))
    return Hierarchy(
        LabelMap.from_array(cells), cut_levels(len(found.areas), merges, np.linspace(_WEAKEST, _STRONGEST, levels))
    )
