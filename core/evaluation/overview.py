"""A row per video of a project, for the dataset view: first what is quick to read, then the scores."""

import io
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from PIL import Image

from ..errors import InputError
from ..formats.dataset import Clip, Dataset
from ..formats.registry import format_of
from ..labels.editing.verdicts import has_only_reviewed
from ..metrics.base import AnyMetric, Figures, VideoScores
from ..metrics.registry import METRICS, find_metrics
from ..project.progress import progress_on
from ..project.sources import LinkedDatasets
from ..runtime.executors import WorkerPool, cores, run_with_help
from ..runtime.progress import Progress
from ..video.open import open_video
from .datasets import Run, evaluate
from .defaults import live_metrics, own_metrics
from .overview_rows import THUMBNAIL, Columns, Row, Total
from .pairing import PairOptions

_MOST_CORES = 4
"""Each has a process of its own, beside the window's."""


def _describe(clip: Clip) -> Row:
    row = Row(clip.name)
    try:
        words: set[str] = set()
        truths = clip.with_reviewers()
        row.work = progress_on(clip, truths)
        for name, truth in ((name, x) for name, x in truths.items() if not has_only_reviewed(x)):
            row.finished[name], described = len(truth.frames), truth.description
            words |= {f"camera={described.camera}"} if described.camera else set()
            for region in described.regions.values():
                values = [*region.attributes.items(), *((span.attribute, span.value) for span in region.spans)]
                words |= {region.category, *(f"{attribute}={value}" for attribute, value in values if value)}
        row.attributes = sorted(words - {""})
        if clip.pictures:
            source = open_video(clip.pictures)
            image = Image.fromarray(source.thumbnail(next(iter(source.frames)), 2 * THUMBNAIL[1]))
            file = io.BytesIO()
            source.close()
            image.thumbnail(THUMBNAIL)
            image.save(file, "JPEG")
            row.thumbnail = file.getvalue()
    except InputError as error:
        row.problem = str(error)
    return row


def _columns(metric: AnyMetric, columns: Mapping[str, str], *, every_figure: bool) -> Mapping[str, str]:
    """All of them, or that of the metric's main figure."""
    main = next(key for key in (next(iter(metric.figures)), *columns) if key in columns)
    return {key: columns[key] for key in (main, *(columns if every_figure else ()))}


def _metrics(datasets: LinkedDatasets, results: Collection[Dataset], chosen: str | None) -> Sequence[AnyMetric]:
    if chosen:
        return find_metrics(chosen)
    truth = datasets.benchmark()
    contents = [each.content for each in (truth, *results) if each]
    has_levels = any(format_of(each).levels for each in results)
    return live_metrics(own_metrics(format_of(truth).metrics if truth else ()), contents, has_levels)


class _Pair(NamedTuple):
    """One video of one result. The metrics go by name, since another process has its own."""

    name: str
    truth: Dataset
    result: Dataset
    options: PairOptions
    metrics: Sequence[str]


_Outcome = tuple[str, VideoScores] | InputError


def _scored(run: Run, pair: _Pair) -> list[_Outcome]:
    """A metric that cannot score the video leaves the others."""
    try:
        (video,) = evaluate(pair.truth, pair.result, find_metrics(pair.metrics), pair.options, run).videos
    except InputError as error:
        if len(pair.metrics) == 1:
            return [error]
        return [outcome for metric in pair.metrics for outcome in _scored(run, pair._replace(metrics=[metric]))]
    return [(metric, video) for metric in pair.metrics]


def _scored_on(pool: WorkerPool, pairs: Sequence[_Pair]) -> Iterator[tuple[int, list[_Outcome]]]:
    """The cores share the videos or, if there is only one, its frames."""
    if len(pairs) == 1 and pool.size > 1:
        return iter([(0, _scored(Run(executor=pool), pairs[0]))])
    return run_with_help(partial(_scored, Run()), pairs, pool)


def _only(dataset: Dataset, video: str) -> Dataset:
    return replace(dataset.only(video), linked=())  # which lists the files of all videos, and is slow to send


def survey(datasets: LinkedDatasets, metric: str | None, progress: Progress) -> Iterator[Columns | Row | Total]:
    """With every figure of `metric` or, without one, the main figure of each of the benchmark's own."""
    truth, annotated = datasets.as_dataset(), set[str]()
    results: dict[str, Dataset] = {}
    for link in datasets.project.links.values():
        with suppress(InputError):  # its cells stay empty
            results |= {link.name: datasets.result_dataset(link.name)} if link.role == "result" else {}
    metrics, columns = _metrics(datasets, results.values(), metric), partial(_columns, every_figure=bool(metric))
    headings = [heading for each in metrics for heading in columns(each, each.video_columns).values()]
    yield Columns(headings, {name: each.title for name, each in METRICS.items()})
    clips, by_name = list(truth.clips.values()), {each.name: each for each in metrics}
    scored: dict[str, dict[AnyMetric, dict[int, VideoScores]]] = {name: defaultdict(dict) for name in results}
    with ExitStack() as stack:
        stack.callback((pool := WorkerPool(min(cores(), _MOST_CORES))).shutdown, cancel_futures=True)
        for done, (_, row) in enumerate(run_with_help(_describe, clips, pool)):
            progress(done, 2 * len(clips))
            yield row
            annotated.update([row.video] if any(row.finished.values()) else [])
        options = {name: PairOptions(frame_offset=datasets.project.links[name].frame_offset) for name in results}
        pairs = [
            _Pair(name, _only(truth, video), _only(result, video), options[name], list(by_name))
            for video in filter(annotated.__contains__, truth.clips)
            for name, result in results.items()
            if video in result.clips and metrics
        ]
        for done, (place, outcomes) in enumerate(_scored_on(pool, pairs), len(clips)):
            progress(done, len(clips) + len(pairs))
            name = pairs[place].name
            row = Row(next(iter(pairs[place].truth.clips)), scores={name: {}})
            for outcome in outcomes:
                if isinstance(outcome, InputError):
                    row.problem = str(outcome)
                    continue
                each, video = by_name[outcome[0]], outcome[1]
                scored[name][each][place] = video
                (figures,) = each.describe_videos([video])
                row.scores[name] |= {
                    title: figures.get(key) for key, title in columns(each, each.video_columns).items()
                }
            yield row
    for name, by_metric in scored.items():
        count, totals = max(map(len, by_metric.values()), default=0), Figures()
        for each, videos in by_metric.items():
            figures = each.combine([videos[n] for n in sorted(videos)]) if len(videos) == count else {}
            totals |= {title: figures.get(key) for key, title in columns(each, each.columns).items()}
        if count:
            yield Total(name, count, totals)
