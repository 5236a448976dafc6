"""Boundary and volume precision and recall, over the levels of a result."""

from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING

from ...labels.segmentation import Segmentation
from ...metrics.counts import Counts, pooled
from ...metrics.curves import Point, Summary, best_point, point_of, summarise
from .base import Counting, Frames, Json, Metric, Tally, Videos, VideoScores, levels_of

if TYPE_CHECKING:
    from ...metrics.overlap import Overlap


def _count_boundaries(result: Segmentation, frames: Frames) -> Counting[list[Counts]]:
    from ...labels.boundaries import thin_boundaries
    from ...metrics.bpr import boundary_counts

    totals = [Counts() for _ in result.levels]
    for frame, truths in frames:
        if truths:
            shape = next(iter(truths.values())).shape(frame)
            true_pixels = [thin_boundaries(truth, frame) for truth in truths.values()]
            previous, counts = None, Counts()
            for level, total in enumerate(totals):
                pixels = thin_boundaries(result, frame, level)
                if (content := pixels.tobytes()) != previous:  # neighbouring thresholds often give the same boundary
                    previous, counts = content, boundary_counts(pixels, true_pixels, shape)
                totals[level] = pooled([total, counts])
        yield
    return totals


def sum_overlaps(result: Segmentation, frames: Frames) -> "Counting[list[list[Overlap]]]":
    """The whole video's tables, by level and then by annotator."""
    from ...metrics.overlap import Overlap, OverlapSum

    sums: list[dict[str, OverlapSum]] = [defaultdict(OverlapSum) for _ in result.levels]
    for frame, truths in frames:
        true_maps = {name: truth.labels(frame) for name, truth in truths.items()}
        for level, by_annotator in enumerate(sums if truths else []):
            labels = result.labels(frame, level)
            for name, true_map in true_maps.items():
                by_annotator[name].add(Overlap.of(labels, true_map))
        yield
    return [[each.total() for each in by_annotator.values()] for by_annotator in sums]


def _count_volumes(result: Segmentation, frames: Frames) -> Counting[list[Counts]]:
    from ...metrics.vpr import volume_counts

    levels = yield from sum_overlaps(result, frames)
    return [pooled(map(volume_counts, tables)) for tables in levels]


BOUNDARIES = Tally("bpr", list[Counts], _count_boundaries)
VOLUMES = Tally("vpr", list[Counts], _count_volumes)


def curve_summary(tally: Tally[list[Counts]], videos: Videos) -> Summary:
    return summarise([video[tally] for video in videos], levels_of(videos))


def point_json(point: Point) -> Json:
    return {"level": point.level, "precision": point.precision, "recall": point.recall, "f": point.f}


def _overall(tally: Tally[list[Counts]], videos: Videos) -> Json:
    summary = curve_summary(tally, videos)
    return {
        "ods": summary.ods.f,
        "oss": summary.oss.f,
        "ap": summary.ap,
        "ods_point": point_json(summary.ods),
        "oss_point": {"precision": summary.oss.precision, "recall": summary.oss.recall, "f": summary.oss.f},
        "curve": [point_json(point) for point in summary.curve],
    }


def _best_of_video(tally: Tally[list[Counts]], video: VideoScores) -> Json:
    counts = video[tally]
    best = best_point([point_of(level, each) for level, each in zip(video.levels, counts, strict=True)])
    figures = point_json(best)
    if best.level in video.levels:
        exact = counts[video.levels.index(best.level)]
        figures |= {"precision": exact.precision, "recall": exact.recall, "f": exact.f}
    return figures | {"counts": [each._asdict() for each in counts]}


def metric(tally: Tally[list[Counts]]) -> Metric:
    title = tally.name.upper()
    columns = {key: f"{title} {key.upper()}" for key in ("ods", "oss", "ap")}
    of_video = {key: f"{title} {key[0].upper()}" for key in ("precision", "recall", "f")}
    return Metric((tally,), partial(_overall, tally), columns, of_video, partial(_best_of_video, tally), human=True)
