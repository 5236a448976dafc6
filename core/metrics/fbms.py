"""FBMS precision, recall and extracted objects (Ochs et al. 2014; Drayer and Brox 2016, equation 13)."""

import numpy as np

from ..labels.runs import IGNORE, LabelMap, distinct
from .assignment import best_pairs
from .counts import f_measure
from .overlap import Overlap
from .records import FbmsScore
from .vpr import answered, without_ignored

EXTRACTED_ABOVE = 0.75
_FULL_WEIGHT = 255


def weighted_overlap(result: LabelMap, truth: LabelMap, weights: LabelMap | None) -> Overlap:
    weights = weights or LabelMap.filled(truth.shape, _FULL_WEIGHT)
    cuts = distinct(result.starts, truth.starts, weights.starts)
    return Overlap.from_cells(result.at(cuts), truth.at(cuts), np.diff(cuts, append=truth.size) * weights.at(cuts))


def fbms_score(table: Overlap) -> FbmsScore:
    """From the weighted overlap, summed over a video's annotated frames."""
    table = table.where(table.truth_ids != IGNORE)
    regions, cells = table.margin(table.truth_ids), answered(without_ignored(table))
    if not len(regions.ids):
        return FbmsScore(0.0, 0.0, 0, 0, 0.0)
    clusters, covered = cells.margin(cells.result_ids), cells.margin(cells.truth_ids)
    pairs = zip(cells.truth_ids.tolist(), cells.result_ids.tolist(), strict=True)
    ratios = np.column_stack([cells.counts / side.areas[side.places] for side in (clusters, covered)]).tolist()
    scores = dict(zip(pairs, ratios, strict=True))
    chosen = best_pairs({pair: int(1e4 * f_measure(*score)) for pair, score in scores.items()})
    matched = [scores[pair] for pair in chosen.items()]
    # Unused ids count as clusters. Only a region for which none is left at all has precision 1.
    without_cluster = max(0, len(regions.ids) - (int(clusters.ids.max()) + 1 if len(clusters.ids) else 0))
    whole = dict(zip(regions.ids.tolist(), regions.areas.tolist(), strict=True))
    shares = [area / whole[region] for region, area in zip(covered.ids.tolist(), covered.areas.tolist(), strict=True)]
    return FbmsScore(
        (sum(precision for precision, _ in matched) + without_cluster) / len(whole),
        sum(recall for _, recall in matched) / len(whole),
        max(0, sum(f_measure(*score) > EXTRACTED_ABOVE for score in matched) - 1),
        len(whole) - 1,
        sum(shares) / len(whole),
    )
