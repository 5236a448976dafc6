"""FBMS's precision, recall and extracted objects."""

from collections import defaultdict

from ...labels.segmentation import Segmentation
from ...metrics.records import FbmsScore, summarise_fbms
from .base import Counting, Frames, Json, Metric, Tally, Videos, check_one_level


def _count(result: Segmentation, frames: Frames) -> Counting[list[FbmsScore]]:
    from ...metrics.fbms import fbms_score, weighted_overlap
    from ...metrics.overlap import OverlapSum

    check_one_level(result, "fbms")
    sums: dict[str, OverlapSum] = defaultdict(OverlapSum)
    for frame, truths in frames:
        for name, truth in truths.items():
            sums[name].add(weighted_overlap(result.labels(frame), truth.labels(frame), truth.weights(frame)))
        yield
    return [fbms_score(each.total()) for each in sums.values()]


FBMS = Tally("fbms", list[FbmsScore], _count)


def _overall(videos: Videos) -> Json:
    score = summarise_fbms([each for video in videos for each in video[FBMS]])
    return score._asdict() | {"f": score.f}


METRIC = Metric((FBMS,), _overall, {"precision": "FBMS P", "recall": "FBMS R", "f": "FBMS F", "objects": "Objects"})
