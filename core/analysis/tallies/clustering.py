"""Covering, the probabilistic Rand index and the variation of information."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from ...labels.segmentation import Segmentation
from ...metrics.counts import ratio
from ...metrics.curves import padded
from .base import Counting, Frames, Json, Metric, Tally, Videos, levels_of, mean
from .curves import sum_overlaps


class Clustering(NamedTuple):
    covering: float | None
    area: int
    pri: float | None
    vi: float | None


def _count(result: Segmentation, frames: Frames) -> Counting[list[Clustering]]:
    from ...metrics.clustering import covered, information_distance, rand_index

    levels = []
    for tables in (yield from sum_overlaps(result, frames)):
        weighted, area = map(sum, zip(*map(covered, tables), strict=True))
        rand, information = mean(map(rand_index, tables)), mean(map(information_distance, tables))
        levels.append(Clustering(ratio(weighted, area), int(area), rand, information))
    return levels


CLUSTERING = Tally("clustering", list[Clustering], _count)


def _overall(measure: str, videos: Videos) -> Json:
    """Covering weighs videos by their area; PRI and VI weigh them alike."""

    def average(rows: Sequence[Clustering]) -> float | None:
        known = [(getattr(row, measure), row.area if measure == "covering" else 1) for row in rows]
        known = [(value, weight) for value, weight in known if value is not None]
        return ratio(sum(value * weight for value, weight in known), sum(weight for _, weight in known))

    def merit(value: float | None) -> float:
        return -float("inf") if value is None else -value if measure == "vi" else value

    values = [average(level) for level in padded([video[CLUSTERING] for video in videos])]
    best_levels = [max(video[CLUSTERING], key=lambda row: merit(getattr(row, measure))) for video in videos]
    curve = [{"level": level, "value": value} for level, value in zip(levels_of(videos), values, strict=True)]
    return {"ods": max(values, key=merit), "oss": average(best_levels), "curve": curve}


def metric(measure: str, title: str) -> Metric:
    columns = {"ods": f"{title} ODS", "oss": f"{title} OSS"}
    return Metric((CLUSTERING,), partial(_overall, measure), columns, {"ods": title}, human=True)
