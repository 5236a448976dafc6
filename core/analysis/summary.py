"""From videos' counts to the figures that are published, as `--json` writes them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

from ..metrics.counts import Counts, ratio
from ..metrics.curves import Point, Summary, best_point, padded, point_of, summarise
from ..metrics.length import summarise_length
from ..metrics.records import FbmsScore, summarise_fbms
from .scores import VideoScores

Json = dict[str, Any]
Videos = Sequence[VideoScores]


class Metric(NamedTuple):
    overall: Callable[[Videos], Json]
    columns: dict[str, str]
    """The table's headings, by the key in `overall`."""
    per_video: Callable[[VideoScores], Json] | None = None
    """Where it differs from `overall` of that video alone."""
    video_columns: dict[str, str] | None = None


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _levels(videos: Videos) -> list[float]:
    return max((video.levels for video in videos), key=len)


def curve_summary(videos: Videos, measure: str) -> Summary:
    return summarise([getattr(video, measure) for video in videos], _levels(videos))


def point_json(point: Point) -> Json:
    return {"level": point.level, "precision": point.precision, "recall": point.recall, "f": point.f}


def _curve(measure: str, videos: Videos) -> Json:
    summary = curve_summary(videos, measure)
    return {
        "ods": summary.ods.f,
        "oss": summary.oss.f,
        "ap": summary.ap,
        "ods_point": point_json(summary.ods),
        "oss_point": {"precision": summary.oss.precision, "recall": summary.oss.recall, "f": summary.oss.f},
        "curve": [point_json(point) for point in summary.curve],
    }


def _best_of_video(measure: str, video: VideoScores) -> Json:
    counts: list[Counts] = getattr(video, measure)
    best = best_point([point_of(level, each) for level, each in zip(video.levels, counts, strict=True)])
    figures = point_json(best)
    if best.level in video.levels:
        exact = counts[video.levels.index(best.level)]
        figures |= {"precision": exact.precision, "recall": exact.recall, "f": exact.f}
    return figures | {"counts": [each._asdict() for each in counts]}


def _length(videos: Videos) -> Json:
    volume = curve_summary(videos, "vpr")
    lengths = [summarise_length(level) for level in padded([video.length for video in videos])]
    curve = [
        {"level": point.level, "precision": point.precision, **length._asdict()}
        for point, length in zip(volume.curve, lengths, strict=True)
    ]
    nearest = min(curve, key=lambda row: abs(row["level"] - volume.ods.level))
    return {key: nearest[key] for key in ("mean", "std", "ncl", "level")} | {"curve": curve}


def _clustering(measure: str, videos: Videos) -> Json:
    """Covering weighs videos by their area; PRI and VI weigh them alike."""

    def average(rows: Sequence[Any]) -> float | None:
        known = [(getattr(row, measure), row.area if measure == "covering" else 1) for row in rows]
        known = [(value, weight) for value, weight in known if value is not None]
        return ratio(sum(value * weight for value, weight in known), sum(weight for _, weight in known))

    def merit(value: float | None) -> float:
        return -float("inf") if value is None else -value if measure == "vi" else value

    values = [average(level) for level in padded([video.clustering for video in videos])]
    best_levels = [max(video.clustering, key=lambda row: merit(getattr(row, measure))) for video in videos]
    curve = [{"level": level, "value": value} for level, value in zip(_levels(videos), values, strict=True)]
    return {"ods": max(values, key=merit), "oss": average(best_levels), "curve": curve}


def _object_name(video: VideoScores, annotators: int, annotator: str, object_id: int) -> str:
    return f"{video.name}_{object_id}" if annotators == 1 else f"{video.name}_{annotator}_{object_id}"


def _jf(metric: str, videos: Videos) -> Json:
    keys = ("j", "j_recall", "j_decay", "f", "f_recall", "f_decay")
    objects = [
        (
            _object_name(video, len(video.jf[metric]), annotator, each.truth),
            dict(zip(keys, (*each.j, *each.f), strict=True), result_id=each.result),
        )
        for video in videos
        for annotator, scored in video.jf[metric].items()
        for each in scored
    ]
    means: Json = {key: _mean(figures[key] for _, figures in objects) for key in keys}
    return means | {"mean": _mean([means["j"], means["f"]]), "objects": dict(objects)}


def _iou(metric: str, videos: Videos) -> Json:
    objects: Json = {}
    by_video: dict[int, list[float]] = defaultdict(list)
    by_class: dict[str, list[float]] = defaultdict(list)
    for place, video in enumerate(videos):
        for annotator, scored in video.iou[metric].items():
            for each in scored:
                name = _object_name(video, len(video.iou[metric]), annotator, each.truth)
                objects[name] = {"result_id": each.result, "iou": each.iou, "class": each.category or None}
                by_video[place].append(each.iou)
                if each.category:
                    by_class[each.category].append(each.iou)
    classes = {name: fmean(values) for name, values in sorted(by_class.items())}
    return {
        "by_object": _mean(iou for values in by_video.values() for iou in values),
        "by_video": _mean(map(fmean, by_video.values())),
        "by_class": _mean(classes.values()),
        "classes": classes,
        "objects": objects,
    }


def _fbms(videos: Videos) -> Json:
    score: FbmsScore = summarise_fbms([each for video in videos for each in video.fbms])
    return score._asdict() | {"f": score.f}


def _curve_metric(measure: str) -> Metric:
    title = measure.upper()
    columns = {key: f"{title} {key.upper()}" for key in ("ods", "oss", "ap")}
    video_columns = {key: f"{title} {key[0].upper()}" for key in ("precision", "recall", "f")}
    return Metric(partial(_curve, measure), columns, partial(_best_of_video, measure), video_columns)


def _jf_metric(metric: str, mark: str) -> Metric:
    names = {"mean": "J&F", "j": "J", "j_recall": "J recall", "j_decay": "J decay"}
    names |= {"f": "F", "f_recall": "F recall", "f_decay": "F decay"}
    columns = {key: name + mark for key, name in names.items()}
    return Metric(partial(_jf, metric), columns, None, {key: columns[key] for key in ("mean", "j", "f")})


def _iou_metric(metric: str, title: str) -> Metric:
    columns = {f"by_{kind}": f"{title} by {kind}" for kind in ("object", "video", "class")}
    return Metric(partial(_iou, metric), columns, None, {"by_object": title})


def _clustering_metric(measure: str, title: str) -> Metric:
    columns = {"ods": f"{title} ODS", "oss": f"{title} OSS"}
    return Metric(partial(_clustering, measure), columns, None, {"ods": title})


METRICS = {
    "bpr": _curve_metric("bpr"),
    "vpr": _curve_metric("vpr"),
    "length": Metric(_length, {"mean": "Length", "std": "Length std", "ncl": "NCL"}),
    "covering": _clustering_metric("covering", "Covering"),
    "pri": _clustering_metric("pri", "PRI"),
    "vi": _clustering_metric("vi", "VI"),
    "jf": _jf_metric("jf", ""),
    "jf-unsupervised": _jf_metric("jf-unsupervised", " (unsup.)"),
    "iou": _iou_metric("iou", "IoU"),
    "box-iou": _iou_metric("box-iou", "Box IoU"),
    "fbms": Metric(_fbms, {"precision": "FBMS P", "recall": "FBMS R", "f": "FBMS F", "objects": "Objects"}),
}


def to_json(videos: Videos, metrics: Sequence[str]) -> Json:
    def of_video(metric: Metric, video: VideoScores) -> Json:
        return metric.per_video(video) if metric.per_video else metric.overall([video])

    figures: Json = {name: METRICS[name].overall(videos) for name in metrics}
    return figures | {"videos": {v.name: {name: of_video(METRICS[name], v) for name in metrics} for v in videos}}
