"""Each object's IoU, of masks or of boxes, averaged by object, by video and by class."""

from collections import defaultdict
from functools import partial
from statistics import fmean

from ...formats.dataset import SOLE_ANNOTATOR, Clip
from ...labels.segmentation import Segmentation
from ...labels.tubes import Tube, place_tubes, spanned_tubes
from ...metrics.records import ObjectIou
from ..pairing import timeline_of
from .base import (
    Counting,
    Frames,
    Json,
    Metric,
    Tally,
    Truths,
    Videos,
    VideoScores,
    check_one_level,
    mean,
    named_objects,
)

Objects = dict[str, list[ObjectIou]]
"""By annotator."""


def _count(result: Segmentation, frames: Frames) -> Counting[Objects]:
    from ...metrics.iou import ObjectTally, frame_iou
    from ...metrics.overlap import Overlap

    check_one_level(result, "iou")
    tallies: dict[str, ObjectTally] = defaultdict(lambda: ObjectTally(absence_agrees=True))
    everyone: dict[str, Segmentation] = {}
    for frame, truths in frames:
        everyone |= truths
        for name, truth in truths.items():
            tallies[name].add(frame_iou(Overlap.of(result.labels(frame), truth.labels(frame))))
        yield
    return {
        name: [each._replace(category=everyone[name].region(each.truth).category) for each in tally.objects()]
        for name, tally in tallies.items()
    }


MASKS = Tally("iou", Objects, _count)
BOXES: Tally[Objects] = Tally("box-iou", Objects, None)
"""Either side may have no masks at all, so `add_box_scores` counts these."""


def add_box_scores(scores: VideoScores, clips: tuple[Clip, Clip], truths: Truths, result: Segmentation | None) -> None:
    """`clips` are the truth's and the result's. Without tubes, a side's boxes are those around its regions."""
    from ...metrics.iou import tube_iou

    truth_clip, result_clip = clips
    true_tubes: dict[str, tuple[list[Tube], list[int]]]
    if truths:
        timeline = timeline_of(truth_clip, truths)
        true_tubes = {name: (spanned_tubes(truth), list(truth.frames)) for name, truth in truths.items()}
    elif truth_clip.tubes:
        tubes = truth_clip.tubes()
        timeline = list(range(1 + max((max(tube.boxes) for tube in tubes), default=0)))
        true_tubes = {SOLE_ANNOTATOR: (tubes, timeline)}
    else:
        return
    if result_clip.tubes:
        found = place_tubes(result_clip.tubes(), timeline)
    else:
        assert result is not None
        positions = {frame: n for n, frame in enumerate(result.frames)}
        found = [tube if truths else tube.renumbered(positions) for tube in spanned_tubes(result)]
    scores.frames = scores.frames or max(len(frames) for _, frames in true_tubes.values())
    scores.counts[BOXES.name] = {name: tube_iou(found, *true) for name, true in true_tubes.items()}


def _overall(tally: Tally[Objects], videos: Videos) -> Json:
    by_video = [objects for video in videos if (objects := named_objects(video, video[tally]))]
    everything = [pair for objects in by_video for pair in objects]
    by_class: dict[str, list[float]] = defaultdict(list)
    for _, each in everything:
        by_class[each.category].append(each.iou)
    classes = {name: fmean(values) for name, values in sorted(by_class.items()) if name}
    return {
        "by_object": mean(each.iou for _, each in everything),
        "by_video": mean(fmean(each.iou for _, each in objects) for objects in by_video),
        "by_class": mean(classes.values()),
        "classes": classes,
        "objects": {
            name: {"result_id": each.result, "iou": each.iou, "class": each.category or None}
            for name, each in everything
        },
    }


def metric(tally: Tally[Objects], title: str) -> Metric:
    columns = {f"by_{kind}": f"{title} by {kind}" for kind in ("object", "video", "class")}
    return Metric((tally,), partial(_overall, tally), columns, {"by_object": title})
