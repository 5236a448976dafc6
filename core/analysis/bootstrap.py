"""Whether a difference between two results would hold on other videos like these."""

import dataclasses
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .evaluate import Evaluation
from .tallies.base import Videos, VideoScores
from .tallies.curves import BOUNDARIES, VOLUMES
from .tallies.table import METRICS

SAMPLES = 1000
CONFIDENCE = 0.95


class Difference(NamedTuple):
    first: str
    second: str
    figure: str
    difference: float
    """The first's figure minus the second's."""
    low: float
    high: float


def _figures(videos: Videos, metrics: Sequence[str]) -> list[float | None]:
    overall = {name: METRICS[name].overall(videos) for name in metrics}
    return [overall[name][key] for name in metrics for key in METRICS[name].columns]


def _with_arrays(video: VideoScores) -> VideoScores:
    """So that the curves' counts need no converting for each draw."""
    arrays = {tally.name: np.array(video[tally]) for tally in (BOUNDARIES, VOLUMES) if tally.name in video.counts}
    return dataclasses.replace(video, counts=video.counts | arrays)


def differences(evaluations: Sequence[Evaluation]) -> list[Difference]:
    """Percentile intervals. All results are scored on the same draws of videos, and the draws are the same each run."""
    shared = sorted(set.intersection(*({video.name for video in each.videos} for each in evaluations)))
    if len(evaluations) < 2 or len(shared) < 2:
        return []
    metrics = evaluations[0].metrics
    draws = [np.arange(len(shared)), *np.random.default_rng(0).integers(len(shared), size=(SAMPLES, len(shared)))]
    tables = []
    for evaluation in evaluations:
        by_name = {video.name: video for video in evaluation.videos}
        videos = [_with_arrays(by_name[name]) for name in shared]
        tables.append(np.array([_figures([videos[n] for n in draw], metrics) for draw in draws], float))
    titles = [title for name in metrics for title in METRICS[name].columns.values()]
    tails = (1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2
    return [
        Difference(first.name, second.name, title, float(column[0]), *np.nanquantile(column[1:], tails).tolist())
        for (first, a), (second, b) in combinations(zip(evaluations, tables, strict=True), 2)
        for title, column in zip(titles, (a - b).T, strict=True)
        if not np.isnan(column[0])
    ]
