"""Every metric, by its name on the command line."""

from collections.abc import Iterable, Sequence
from typing import Any

from ...labels.segmentation import Segmentation
from . import clustering, curves, davis, fbms, iou, length
from .base import Json, Metric, Tally, Truths, Videos, VideoScores

METRICS = {
    "bpr": curves.metric(curves.BOUNDARIES),
    "vpr": curves.metric(curves.VOLUMES),
    "length": length.METRIC,
    "covering": clustering.metric("covering", "Covering"),
    "pri": clustering.metric("pri", "PRI"),
    "vi": clustering.metric("vi", "VI"),
    "jf": davis.metric(davis.SEMI_SUPERVISED),
    "jf-unsupervised": davis.metric(davis.UNSUPERVISED, " (unsup.)"),
    "iou": iou.metric(iou.MASKS, "IoU"),
    "box-iou": iou.metric(iou.BOXES, "Box IoU"),
    "fbms": fbms.METRIC,
}


def tallies_for(metrics: Iterable[str]) -> list[Tally[Any]]:
    """Those that are counted frame by frame."""
    return list({tally.name: tally for name in metrics for tally in METRICS[name].tallies if tally.count}.values())


def tally_video(name: str, result: Segmentation, truths: Truths, tallies: Sequence[Tally[Any]]) -> VideoScores:
    """The result's frames are paired with the truths' already, and have their size."""
    frames = [(n, {who: truth for who, truth in truths.items() if n in truth.frames}) for n in result.frames]
    scores = VideoScores(name, sum(bool(present) for _, present in frames), list(result.levels))
    counting = {tally.name: tally.count(result, frames) for tally in tallies if tally.count}
    while counting:
        for tally, steps in list(counting.items()):
            try:
                next(steps)
            except StopIteration as end:
                scores.counts[tally] = end.value
                del counting[tally]
    return scores


def to_json(videos: Videos, metrics: Sequence[str]) -> Json:
    def of_video(metric: Metric, video: VideoScores) -> Json:
        return metric.per_video(video) if metric.per_video else metric.overall([video])

    figures: Json = {name: METRICS[name].overall(videos) for name in metrics}
    return figures | {"videos": {v.name: {name: of_video(METRICS[name], v) for name in metrics} for v in videos}}
