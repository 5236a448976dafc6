"""The volumes' length and number, at the level that is best for VPR."""

from ...labels.segmentation import Segmentation
from ...metrics.curves import padded
from ...metrics.length import LengthCounts, Lifetimes, summarise_length
from .base import Counting, Frames, Json, Metric, Tally, Videos
from .curves import VOLUMES, curve_summary


def _count(result: Segmentation, frames: Frames) -> Counting[list[LengthCounts]]:
    levels = [Lifetimes() for _ in result.levels]
    for place, (frame, _) in enumerate(frames):
        # An annotator labels every 20th frame of volumes that exist on all, so their lengths span frame numbers.
        position = frame - frames[0][0] if result.is_annotation else place
        for level, lifetimes in enumerate(levels):
            lifetimes.add(position, result.labels(frame, level))
        yield
    return [lifetimes.counts() for lifetimes in levels]


_LENGTHS = Tally("length", list[LengthCounts], _count)


def _overall(videos: Videos) -> Json:
    volume = curve_summary(VOLUMES, videos)
    lengths = [summarise_length(level) for level in padded([video[_LENGTHS] for video in videos])]
    curve = [
        {"level": point.level, "precision": point.precision, **length._asdict()}
        for point, length in zip(volume.curve, lengths, strict=True)
    ]
    nearest = min(curve, key=lambda row: abs(row["level"] - volume.ods.level))
    return {key: nearest[key] for key in ("mean", "std", "ncl", "level")} | {"curve": curve}


METRIC = Metric((_LENGTHS, VOLUMES), _overall, {"mean": "Length", "std": "Length std", "ncl": "NCL"}, human=True)
