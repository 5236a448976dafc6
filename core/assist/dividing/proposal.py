"""From a picture to a hierarchy of regions: superpixels, merged by how alike they look and how weak their border is.

With SAM 2.1, the encoder's features say what belongs to one surface. Without it, colour and texture must do.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import sparse

from ...arrays import Array, Picture
from ...labels.runs import LabelMap
from ...labels.shaping.crops import Crop
from ...models.sam import Sam
from ...video.superpixels import lab, size_for, superpixels
from ..cells import borders, means
from .hierarchy import RegionHierarchy

_ENCODED_SHAPE = 448, 672
_CELLS = 5000
_COMPACTNESS = 7
"""Low, so that cells follow the faint edges in shadows too."""
_FEATURES, _COLOUR_BINS = 32, 32
_BORDER_COLOUR, _BORDER_FEATURE, _REGION_FEATURE, _REGION_COLOUR = 0.2, 0.5, 0.7, 0.4
"""The weights in the cost of merging two regions: of the contrast along their border, and between their wholes."""
_SIZE_POWER = 0.2
"""Small regions merge sooner."""
_CONTACT_POWER = 0.2
"""So does a region that shares much of its outline with one neighbour."""
_SINGLE_MERGES = 64
"""With more regions than this, several pairs are merged in each round."""


class CellDescriptions(NamedTuple):
    """A picture's superpixels, and by cell what each looks like."""

    cells: Array
    colours: Array
    histograms: Array
    features: Array
    """Unit vectors, or none without the model."""


def cell_centres(cells: Array, areas: Array) -> Array:
    """As x and y."""
    return means(cells, np.indices(cells.shape, np.int32)[::-1].transpose(1, 2, 0), areas)


def cells_of(picture: Picture, compactness: float = 14) -> Array:
    return superpixels(lab(picture), size_for(picture.shape, _CELLS), compactness)


def encoded_shape(picture: Picture) -> tuple[int, int]:
    return _ENCODED_SHAPE if picture.shape[0] < picture.shape[1] else _ENCODED_SHAPE[::-1]


def sample_planes(planes: Array, points: Array, shape: tuple[int, ...]) -> Array:
    """By plane, its values at points of a picture that it covers at another resolution."""
    places = ((points + 0.5) * np.array(planes.shape[:0:-1]) / shape[1::-1] - 0.5).astype(np.float32)[None]
    return np.array(
        [cv2.remap(plane, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0] for plane in planes]
    )


def unit_features(planes: Array, points: Array, shape: tuple[int, ...]) -> Array:
    """By point, the direction in which the encoder's features there differ from the picture's mean."""
    features = sample_planes(planes, points, shape).T
    features = features - features.mean(axis=0)
    return np.asarray(features / (np.linalg.norm(features, axis=1, keepdims=True) + 1e-6))


def soft_histograms(colours: Array, textures: Array) -> Array:
    """Each cell's share in the commonest combinations of colour and texture."""
    looks = np.hstack([colours * np.array([0.5, 1, 1], np.float32), 10 * textures])
    sample = np.ascontiguousarray(looks[:: max(1, len(looks) // _CELLS), None])
    cv2.setRNGSeed(0)
    stop = cv2.TERM_CRITERIA_MAX_ITER, 10, 0
    bins = cv2.kmeans(sample, min(_COLOUR_BINS, len(looks)), np.zeros(0), stop, 1, cv2.KMEANS_PP_CENTERS)[2]
    distances = (bins**2).sum(axis=1) - 2 * looks @ bins.T  # squared, less a constant for each cell
    weights = np.exp(np.maximum((distances.min(axis=1, keepdims=True) - distances) / (2 * 8**2), -20))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def describe_cells(picture: Picture, sam: Sam | None) -> CellDescriptions:
    """The slow part of `propose_hierarchy`, which does not depend on the labels."""
    cells, colours = cells_of(picture, _COMPACTNESS), lab(picture)
    areas = np.bincount(cells.ravel())
    smooth = cv2.GaussianBlur(colours[..., 0].astype(np.float32), (0, 0), 1)
    slope = cv2.magnitude(cv2.Sobel(smooth, cv2.CV_32F, 1, 0), cv2.Sobel(smooth, cv2.CV_32F, 0, 1)) / 8
    mean_colours, texture = means(cells, colours, areas), means(cells, np.log1p(slope), areas)
    histograms = soft_histograms(mean_colours, texture)
    features = np.zeros((len(areas), 0), np.float32)
    if sam:
        encoded = sam.encode(picture, Crop.whole((picture.shape[0], picture.shape[1])), encoded_shape(picture))
        features = unit_features(encoded.coarse[0], cell_centres(cells, areas), picture.shape)
    return CellDescriptions(cells, mean_colours, histograms, features)


class _Regions(NamedTuple):
    """The regions at one step of the merging. Their measures are sums, so merging two regions adds them."""

    areas: Array
    features: Array
    histograms: Array
    tails: Array
    """With `heads`, `lengths` and `contrasts`, by border."""
    heads: Array
    lengths: Array
    contrasts: Array

    def costs(self) -> Array:
        tails, heads, areas, count = self.tails, self.heads, self.areas, len(self.areas)
        features, histograms = self.features / areas[:, None], self.histograms / areas[:, None]
        difference = (
            self.contrasts / self.lengths
            + _REGION_FEATURE * ((features[tails] - features[heads]) ** 2).sum(axis=1) / 2
            + _REGION_COLOUR * np.abs(histograms[tails] - histograms[heads]).sum(axis=1) / 2
        )
        size = areas[tails] * areas[heads] / (areas[tails] + areas[heads])
        outlines = np.bincount(tails, self.lengths, count) + np.bincount(heads, self.lengths, count)
        contact = self.lengths / np.minimum(outlines[tails], outlines[heads])
        return np.asarray((difference + 1e-6) * size**_SIZE_POWER / contact**_CONTACT_POWER)

    def merged(self, groups: Array) -> "_Regions":
        """`groups` gives each region its new number."""
        count = len(groups)
        adding = sparse.csr_array((np.ones(count, np.float32), (groups, np.arange(count))))
        tails, heads = np.sort([groups[self.tails], groups[self.heads]], axis=0)
        apart = tails != heads
        pairs, border = np.unique(tails[apart] * count + heads[apart], return_inverse=True)
        return _Regions(
            adding @ self.areas,
            adding @ self.features,
            adding @ self.histograms,
            pairs // count,
            pairs % count,
            np.bincount(border, self.lengths[apart]),
            np.bincount(border, self.contrasts[apart]),
        )


def _first_regions(cells: Array, found: CellDescriptions, origins: Array, labels: Array) -> _Regions:
    """`origins` and `labels` give each of `cells` its cell in `found`, and its label."""
    areas, (tails, heads, lengths) = np.bincount(cells.ravel()).astype(np.float32), borders(cells)
    same = labels[tails] == labels[heads]
    tails, heads, lengths = tails[same], heads[same], lengths[same]
    colours, features = found.colours[origins], found.features[origins]
    contrasts = _BORDER_COLOUR * np.tanh(np.linalg.norm(colours[tails] - colours[heads], axis=1) / 50)
    if features.size:
        contrasts += _BORDER_FEATURE * ((features[tails] - features[heads]) ** 2).sum(axis=1) / 2
        features = features @ np.linalg.eigh(features.T @ features)[1][:, -_FEATURES:]  # most of it, at less cost
    sums = features * areas[:, None], found.histograms[origins] * areas[:, None]
    return _Regions(areas, *sums, tails, heads, lengths, contrasts * lengths)


def _merge_all(regions: _Regions) -> tuple[Array, Array]:
    """The cells in the order of the tree's leaves, and the step at which each was joined with the next."""
    members = [[cell] for cell in range(len(regions.areas))]
    steps, step = np.full(len(members), np.inf), 0
    while len(regions.tails):
        count = len(members)
        cheapest = np.argsort(regions.costs())[: count // 4 if count > _SINGLE_MERGES else 1]
        groups, taken = np.arange(count), set[int]()
        for kept, joined in zip(regions.tails[cheapest].tolist(), regions.heads[cheapest].tolist(), strict=True):
            if kept not in taken and joined not in taken:
                taken |= {kept, joined}
                groups[joined], steps[members[kept][-1]] = kept, (step := step + 1)
                members[kept] += members[joined]
        left, groups = np.unique(groups, return_inverse=True)
        members, regions = [members[each] for each in left], regions.merged(groups)
    order = np.concatenate(members)
    return order, steps[order[:-1]]


def merge_cells(found: CellDescriptions, labelled: LabelMap | None = None) -> RegionHierarchy:
    cells, count = found.cells, len(found.colours)
    origins, labels = np.arange(count), np.zeros(count, np.int64)
    if labelled is not None and len(labelled.values) > 1:
        ids, places = np.unique(labelled.values, return_inverse=True)
        pairs = labelled.with_values(places).to_array(np.int32) * count + cells
        present = np.bincount(pairs.ravel(), minlength=len(ids) * count) > 0
        cells, (labels, origins) = (np.cumsum(present) - 1)[pairs], np.divmod(np.flatnonzero(present), count)
    order, strengths = _merge_all(_first_regions(cells, found, origins, labels))
    runs = LabelMap.from_array(cells)
    return RegionHierarchy(runs.with_values(np.argsort(order)[runs.values]), strengths)


def propose_hierarchy(picture: Picture, sam: Sam | None = None, labelled: LabelMap | None = None) -> RegionHierarchy:
    """No region of it, at any level, crosses a border of `labelled`."""
    return merge_cells(describe_cells(picture, sam), labelled)
