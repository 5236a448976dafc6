"""The identity measures (Ristani et al. 2016): each true track is given one of the result's, for the whole video."""

from collections.abc import Mapping

import numpy as np

from ..arrays import Array, Floats
from .base import Figures
from .counting.pairs import MATCH_IOU
from .counting.sparse_matching import best_edges
from .counting.tracks import Edges, Tracks
from .tracking import TrackingMetric


def _chosen_pairs(tracks: Tracks) -> tuple[Array, Array]:
    """Their places in `Tracks.pairs`, and the number of frames on which each matches."""
    true, found, pair_of = tracks.pairs
    shared = np.bincount(pair_of[tracks.edges.ious >= MATCH_IOU], minlength=len(true))
    places = np.flatnonzero(shared)
    chosen = places[best_edges(true[places], found[places], shared[places])]
    return chosen, shared[chosen]


class Identity(TrackingMetric):
    name = "identity"
    figures = {"idf1": "IDF1", "idp": "IDP", "idr": "IDR"}
    heeds_order = False
    object_figures = {"idr": "IDR"}

    def matches(self, tracks: Tracks) -> Edges:
        is_chosen = np.zeros(len(tracks.pairs[0]), bool)
        is_chosen[_chosen_pairs(tracks)[0]] = True
        return tracks.edges.where(is_chosen[tracks.pairs[2]] & (tracks.edges.ious >= MATCH_IOU))

    def count_tracks(self, tracks: Tracks) -> tuple[Floats, Mapping[str, Floats]]:
        chosen, shared = _chosen_pairs(tracks)
        hits = np.bincount(tracks.pairs[0][chosen], shared, len(tracks.truths.ids))
        return np.array([hits.sum()], float), {"idr": hits / tracks.truths.lengths}

    def ratios(self, sums: Floats, truths: int, results: int) -> Figures:
        (hits,) = sums.tolist()
        return {
            "idf1": 2 * hits / max(2, truths + results),
            "idp": hits / max(1, results),
            "idr": hits / max(1, truths),
        }


IDENTITY = Identity()
METRICS = [IDENTITY]
