"""Higher order tracking accuracy (Luiten et al. 2021), with its parts for detection, association and localisation."""

from collections.abc import Mapping

import numpy as np

from ..arrays import Array, Bools, Floats
from .base import Figures
from .counting.sparse_matching import best_edges
from .counting.tracks import ROUNDING, Edges, Tracks, numbered
from .tracking import TrackingMetric

THRESHOLDS = np.arange(0.05, 0.99, 0.05)
"""Every figure is the mean over these IoUs, from which on a matched pair counts."""


def hota_matches(tracks: Tracks) -> Bools:
    """The edges that are matched. Each frame prefers the pairs whose tracks agree most over the whole video."""
    edges, (true, found, pair_of) = tracks.edges, tracks.pairs
    totals = (np.bincount(side, edges.ious)[side] for side in (edges.rows, edges.columns))
    agreement = np.bincount(pair_of, edges.ious / (sum(totals) - edges.ious), len(true))
    alignment = agreement / (tracks.truths.lengths[true] + tracks.results.lengths[found] - agreement)
    return best_edges(edges.rows, edges.columns, alignment[pair_of] * edges.ious)


def _from_each_threshold(counts: Array) -> Array:
    """The last axis goes by how many thresholds an IoU reaches, and afterwards by threshold."""
    return np.cumsum(counts[..., :0:-1], axis=-1)[..., ::-1]


class Hota(TrackingMetric):
    """The sums have a row each for the matches, their association's IoU, recall and precision, and their IoU."""

    name = "hota"
    figures = {"hota": "HOTA", "deta": "DetA", "assa": "AssA", "loca": "LocA"}
    heeds_order = False
    figures_over_time = ("assa",)
    object_figures = {"detre": "DetRe", "assa": "AssA"}

    def matches(self, tracks: Tracks) -> Edges:
        return tracks.edges.where(hota_matches(tracks))

    def count_tracks(self, tracks: Tracks) -> tuple[Floats, Mapping[str, Floats]]:
        matched, (true, found, pair_of), steps = hota_matches(tracks), tracks.pairs, len(THRESHOLDS) + 1
        ious = tracks.edges.ious[matched]
        reached = np.searchsorted(THRESHOLDS - ROUNDING, ious, side="right")
        pairs, places = numbered(pair_of[matched])
        shared = _from_each_threshold(
            np.bincount(places * steps + reached, minlength=len(pairs) * steps).reshape(-1, steps)
        )
        true_lengths, lengths = tracks.truths.lengths[true[pairs], None], tracks.results.lengths[found[pairs], None]
        association = shared**2 / (true_lengths + lengths - shared)
        rows = [each.sum(axis=0) for each in (shared, association, shared**2 / true_lengths, shared**2 / lengths)]
        hits, associated = (
            np.bincount(true[pairs], each.mean(axis=1), len(tracks.truths.ids)) for each in (shared, association)
        )
        by_track = {"detre": hits / tracks.truths.lengths, "assa": associated / np.where(hits > 0, hits, 1)}
        return np.concatenate([*rows, _from_each_threshold(np.bincount(reached, ious, steps))]), by_track

    def ratios(self, sums: Floats, truths: int, results: int) -> Figures:
        hits, association, recall, precision, ious = sums.reshape(5, -1)
        per_hit = 1 / np.maximum(1, hits)
        detection = hits / np.maximum(1, truths + results - hits)
        curves = {
            "hota": np.sqrt(detection * association * per_hit),
            "deta": detection,
            "assa": association * per_hit,
            "loca": np.where(hits > 0, ious * per_hit, 1),  # the benchmarks' convention where nothing matches
            "detre": hits / max(1, truths),
            "detpr": hits / max(1, results),
            "assre": recall * per_hit,
            "asspr": precision * per_hit,
        }
        return dict(zip(curves, np.mean(list(curves.values()), axis=1).tolist(), strict=True))


HOTA = Hota()
METRICS = [HOTA]
