"""DAVIS's J and F, with equal ids or with the method's own."""

from collections import defaultdict
from functools import partial

from ...labels.segmentation import Segmentation
from ...metrics.records import ObjectJF
from .base import Counting, Frames, Json, Metric, Tally, Videos, check_one_level, mean, named_objects

Objects = dict[str, list[ObjectJF]]
"""By annotator."""

_TITLES = {
    "j": "J",
    "j_recall": "J recall",
    "j_decay": "J decay",
    "f": "F",
    "f_recall": "F recall",
    "f_decay": "F decay",
}


def _count(name: str, result: Segmentation, frames: Frames) -> Counting[Objects]:
    from ...metrics.jf import JFTally

    check_one_level(result, name)
    tallies: dict[str, JFTally] = defaultdict(lambda: JFTally(result.origin(), unsupervised=name != "jf"))
    for frame, truths in frames:
        for annotator, truth in truths.items():
            tallies[annotator].add(result.labels(frame), truth.labels(frame))
        yield
    return {annotator: tally.objects() for annotator, tally in tallies.items()}


SEMI_SUPERVISED, UNSUPERVISED = (Tally(name, Objects, partial(_count, name)) for name in ("jf", "jf-unsupervised"))


def _overall(tally: Tally[Objects], videos: Videos) -> Json:
    objects = [
        (name, dict(zip(_TITLES, (*each.j, *each.f), strict=True), result_id=each.result))
        for video in videos
        for name, each in named_objects(video, video[tally])
    ]
    means: Json = {key: mean(figures[key] for _, figures in objects) for key in _TITLES}
    return means | {"mean": mean([means["j"], means["f"]]), "objects": dict(objects)}


def metric(tally: Tally[Objects], mark: str = "") -> Metric:
    columns = {key: title + mark for key, title in ({"mean": "J&F"} | _TITLES).items()}
    return Metric((tally,), partial(_overall, tally), columns, {key: columns[key] for key in ("mean", "j", "f")})
