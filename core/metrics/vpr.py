"""Volume precision and recall (Galasso et al. 2013, equations 6 and 7)."""

from ..labels.runs import IGNORE, NO_ANSWER
from .counts import Counts
from .overlap import Overlap


def without_ignored(table: Overlap) -> Overlap:
    return table.where((table.result_ids != IGNORE) & (table.truth_ids != IGNORE))


def answered(table: Overlap) -> Overlap:
    return table.where(table.result_ids != NO_ANSWER)


def volume_counts(table: Overlap) -> Counts:
    """For one annotator, from the overlap summed over the frames that they labelled.

    What a trivial result would get for free comes off both sides of each ratio: the largest true volume from
    precision, and one pixel per true volume from recall.
    """
    scored = without_ignored(table)
    cells = answered(scored)
    results, truths = cells.margin(cells.result_ids), cells.margin(cells.truth_ids)
    largest, volumes = int(truths.areas.max(initial=0)), len(truths.ids)
    return Counts(
        int(results.largest(cells.counts).sum()) - largest,
        int(cells.counts.sum()) - largest,
        int(truths.largest(cells.counts).sum()) - volumes,
        int(scored.counts.sum()) - volumes,
    )
