"""A key frame of `everything`, divided into small parts that seldom cross the outline of anything."""

from typing import NamedTuple

import numpy as np

from ...arrays import Array, Picture
from ...assist.cells import borders
from ...assist.dividing.proposal import cell_centres, cells_of, sample_planes
from ...labels.runs import LabelMap
from ...models.dino import Dino
from ...models.sam import Sam
from .graph import Level, RegionGraph, distances, merge_down
from .hierarchy import border_strengths, measure_cells

COLOUR_SCALES = np.array([0.5, 1, 1], np.float32)
"""From OpenCV's 8-bit CIELAB to about its true units."""
_COMPACTNESS = 7
_SAM_WEIGHT, _DINO_WEIGHT = 0.4, 1.25
"""In the squared distance of two regions' features."""
_FEATURE_WEIGHT, _COLOUR_WEIGHT, _SIZE_POWER, _ENCLOSURE_POWER = 0.4, 0.45, 0.22, 0.3


class KeyFrame(NamedTuple):
    """Region n of the graph has the id n + 1.

    Areas are shares of the picture, and lengths are in their square root. A look is a colour, and then features.
    """

    labels: LabelMap
    graph: RegionGraph


def unlikeness(graph: RegionGraph) -> tuple[Array, Array]:
    """By pair, how much the two regions differ as wholes: in their features, and from 0 to 1 in their colour."""
    looks = graph.mean_looks().astype(np.float32, copy=False)
    colours, features = (
        distances(np.ascontiguousarray(each), graph.tails, graph.heads) for each in np.hsplit(looks, [3])
    )
    return features, np.tanh(np.sqrt(2 * colours) / 50)


def part_costs(graph: RegionGraph) -> Array:
    """Small and enclosed regions merge sooner, so that the parts are not all spent on specks."""
    features, colours = unlikeness(graph)
    difference = graph.mean_contrasts() + _FEATURE_WEIGHT * features + _COLOUR_WEIGHT * colours
    return np.asarray((difference + 1e-4) * graph.sizes() ** _SIZE_POWER / graph.enclosures() ** _ENCLOSURE_POWER)


def divide(picture: Picture, sam: Sam, dino: Dino, probes: int, parts: int) -> KeyFrame:
    """Merges superpixels as Divide's proposal does, but with SAM's outlines and DINOv2's features as more evidence."""
    cells = cells_of(picture, _COMPACTNESS)
    measured, edges = measure_cells(sam, picture, cells, probes), borders(cells)
    kinds = sample_planes(dino.describe(picture), cell_centres(cells, measured.areas), picture.shape).T
    kinds /= np.linalg.norm(kinds, axis=1, keepdims=True)
    looks = np.hstack(
        [measured.colours * COLOUR_SCALES, _SAM_WEIGHT**0.5 * measured.features, _DINO_WEIGHT**0.5 * kinds]
    )
    areas, lengths = (measured.areas / cells.size).astype(np.float32), edges.counts / cells.size**0.5
    times = np.zeros(len(areas), int)
    graph = RegionGraph(
        *(areas, looks * areas[:, None], times, times),
        *(
            edges.tails.astype(np.int64),
            edges.heads.astype(np.int64),
            lengths,
            border_strengths(measured, edges) * lengths,
        ),
    )
    level = merge_down(Level.finest(graph), part_costs, parts)
    return KeyFrame(LabelMap.from_array(level.groups[cells] + 1), level.graph)
