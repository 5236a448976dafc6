"""Scoring results against a truth, and annotators against each other, over whole datasets."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from ..errors import InputError, counted, listing
from ..formats.dataset import Clip, Dataset
from ..formats.table import FORMATS
from ..labels.painted import LeftOut
from ..labels.segmentation import Segmentation
from ..labels.subsets import UnsetAttributes
from ..progress import Progress, no_progress
from .cache import remembered
from .executors import run_all
from .pairing import PairOptions, align, annotated_frames, choose_truths, of_one_size, pair_videos
from .tallies.base import VideoScores
from .tallies.iou import add_box_scores
from .tallies.table import METRICS, tallies_for, tally_video

T = TypeVar("T")
Analysis = Callable[[str, Segmentation, Mapping[str, Segmentation]], list[T]]


@dataclass(frozen=True)
class Evaluation:
    name: str
    metrics: tuple[str, ...]
    videos: list[VideoScores]
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Task:
    truth: Clip
    result: Clip | None
    metrics: tuple[str, ...]
    options: PairOptions
    cache: bool

    @property
    def boxes_only(self) -> bool:
        return not tallies_for(self.metrics)


@dataclass(frozen=True)
class _Done(Generic[T]):
    items: list[T]
    left_out: LeftOut
    scored: bool


class NothingToScore(InputError):
    pass


class _NoResult(InputError):
    """Holds the video's name."""


def check_metrics(metrics: Sequence[str]) -> tuple[str, ...]:
    if unknown := [metric for metric in metrics if metric not in METRICS]:
        raise InputError(f"there is no metric {unknown[0]!r}; choose from {listing(METRICS, 20)}")
    return tuple(dict.fromkeys(metrics))


def default_metrics(truth: Dataset, results: Sequence[Dataset]) -> tuple[str, ...]:
    """What suits the truth's format, as far as the results can be scored by it."""
    formats = {result.format for result in results}
    if "mot" in formats:
        return ("box-iou",)
    if "boundaries" in formats:
        return ("bpr",)
    suited = FORMATS[truth.format].metrics if truth.format in FORMATS else ("bpr", "vpr")
    return suited if truth.format == "vsb100" or "vsb100" not in formats else ("bpr", "vpr")


def _tally(name: str, result: Segmentation, truths: Mapping[str, Segmentation], task: _Task) -> VideoScores:
    tallies = tallies_for(task.metrics)

    def compute() -> VideoScores:
        return tally_video(name, result, of_one_size(truths), tallies)

    if not task.cache:
        return compute()
    return remembered([name, list(truths), result.stamp(), *(t.stamp() for t in truths.values())], tallies, compute)


def _prepare(task: _Task) -> tuple[dict[str, Segmentation], Segmentation | None, LeftOut]:
    """Everything that can be checked without scoring."""
    found = task.truth.as_truth()
    truths = choose_truths(task.truth.name, found, task.options)
    left_out = LeftOut.of(found.values())
    if not truths and not (task.truth.tubes and task.boxes_only):
        if task.truth.tubes and not found:
            raise InputError(f"{task.truth.name}: the truth has boxes only, so only box-iou can be scored")
        return {}, None, left_out
    if task.result is None:
        raise _NoResult(task.truth.name)
    result = task.result.as_result(task.options.result_annotator)
    if result is None and not (task.result.tubes and task.boxes_only):
        raise (
            InputError(f"{task.truth.name}: the result has no masks")
            if task.result.tubes
            else _NoResult(task.truth.name)
        )
    if result is None or not truths:
        return truths, result, left_out
    aligned = align(result, truths, task.options)
    aligned.shape(next(iter(annotated_frames(truths))))
    return truths, aligned, left_out


def _score(task: _Task) -> _Done[VideoScores]:
    truths, result, left_out = _prepare(task)
    scores = VideoScores(task.truth.name)
    if truths and result and not task.boxes_only:
        scores = _tally(task.truth.name, result, truths, task)
    if "box-iou" in task.metrics and task.result:
        add_box_scores(scores, (task.truth, task.result), truths, result)
    return _Done([scores] if scores.frames else [], left_out, bool(scores.frames))


def _score_annotators(task: _Task) -> _Done[VideoScores]:
    found = task.truth.as_truth()
    truths = choose_truths(task.truth.name, found, task.options)
    items = []
    for name, truth in (of_one_size(truths) if truths else {}).items():
        others = {other: truths[other] for other in truths if other != name}
        if shared := truth.frames.keys() & annotated_frames(others).keys():
            others = {other: each for other, each in others.items() if shared & each.frames.keys()}
            items.append(_tally(f"{task.truth.name}/{name}", truth, others, task))
    return _Done(items, LeftOut.of(found.values()), bool(items))


def _attempt(work: Callable[[_Task], _Done[T]], task: _Task) -> _Done[T] | InputError:
    try:
        return work(task)
    except InputError as error:
        return error


def _check(task: _Task) -> _Done[Any]:
    if task.result is task.truth:  # agreement
        choose_truths(task.truth.name, task.truth.as_truth(), task.options)
    else:
        _prepare(task)
    return _Done([], LeftOut(), False)


def _joined(errors: list[InputError], origin: object) -> InputError:
    if unset := [error for error in errors if isinstance(error, UnsetAttributes)]:
        return UnsetAttributes(unset[0].subset, [what for error in unset for what in error.unset])
    texts = [str(error) for error in errors if not isinstance(error, _NoResult)]
    if missing := [str(error) for error in errors if isinstance(error, _NoResult)]:
        hint = "(--videos or --split chooses the videos to score)"
        texts.insert(0, f"{origin}: lacks {counted(len(missing), 'video')}: {listing(missing, 60)} {hint}")
    more = f"; and {len(texts) - 10} more" if len(texts) > 10 else ""
    return InputError("; ".join(texts[:10]) + more)


def _run(
    work: Callable[[_Task], _Done[T]],
    tasks: list[_Task],
    origin: object,
    executor: Executor | None,
    progress: Progress,
) -> tuple[list[T], list[str]]:
    """After the first bad video the others are only checked, so that the error comes soon and lists everything."""
    outcomes: dict[int, _Done[T] | InputError] = {}
    order = sorted(range(len(tasks)), key=lambda index: tasks[index].result is not None)
    progress(0, len(tasks))
    with closing(run_all(partial(_attempt, work), [tasks[index] for index in order], executor)) as finished:
        for place, outcome in finished:
            outcomes[order[place]] = outcome
            progress(len(outcomes), len(tasks))
            if isinstance(outcome, InputError):
                break
    ordered = [outcomes[n] if n in outcomes else _attempt(_check, task) for n, task in enumerate(tasks)]
    if errors := [outcome for outcome in ordered if isinstance(outcome, InputError)]:
        raise _joined(errors, origin)
    per_video = [outcome for outcome in ordered if isinstance(outcome, _Done)]
    left_out = LeftOut(*map(sum, zip(*(each.left_out for each in per_video), strict=True)))
    skipped = [task.truth.name for task, each in zip(tasks, per_video, strict=True) if not each.scored]
    remarks = left_out.remarks()
    if skipped:
        remarks.append(f"Left out {counted(len(skipped), 'video')} with nothing to score: {listing(skipped)}.")
    return [item for each in per_video for item in each.items], remarks


def evaluate(
    truth: Dataset,
    result: Dataset,
    metrics: Sequence[str],
    options: PairOptions | None = None,
    *,
    name: str = "result",
    split: str | None = None,
    videos: list[str] | None = None,
    cache: bool = True,
    executor: Executor | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    metrics, options = check_metrics(metrics), options or PairOptions()
    pairs, remarks = pair_videos(truth, result, split, videos)
    tasks = [_Task(clip, answer, metrics, options, cache) for clip, answer in pairs]
    scores, more = _run(_score, tasks, result.path, executor, progress)
    if not scores:
        subset = f" in the {options.subset} subset" if options.subset else ""
        raise NothingToScore(" ".join([f"{truth.path}: has no finished frame{subset} to score against.", *more]))
    return Evaluation(name, metrics, scores, remarks + more)


def agreement(
    truth: Dataset,
    metrics: Sequence[str] = ("bpr", "vpr", "length"),
    options: PairOptions | None = None,
    *,
    split: str | None = None,
    videos: list[str] | None = None,
    cache: bool = True,
    executor: Executor | None = None,
    progress: Progress = no_progress,
) -> Evaluation:
    """The benchmark's Human row: each annotator of each video is one result, scored against the others."""
    metrics = check_metrics(metrics)
    if "box-iou" in metrics:
        raise InputError("agreement scores masks; box-iou is not among its metrics")
    tasks = [_Task(clip, clip, metrics, options or PairOptions(), cache) for clip in truth.select(split, videos)]
    scores, remarks = _run(_score_annotators, tasks, truth.path, executor, progress)
    if not scores:
        raise NothingToScore(" ".join([f"{truth.path}: no frame was finished by two annotators.", *remarks]))
    return Evaluation("Human", metrics, scores, remarks)


def _analyse(analysis: Analysis[T], task: _Task) -> _Done[T]:
    truths, result, left_out = _prepare(task)
    return _Done(analysis(task.truth.name, result, truths) if truths and result else [], left_out, bool(truths))


def for_each_video(
    analysis: Analysis[T],
    truth: Dataset,
    result: Dataset,
    options: PairOptions,
    split: str | None,
    videos: list[str] | None,
    executor: Executor | None,
    progress: Progress,
) -> tuple[list[T], list[str]]:
    """Pairs videos and frames as `evaluate` does, for another analysis of each video's name, result and truths."""
    pairs, remarks = pair_videos(truth, result, split, videos)
    tasks = [_Task(clip, answer, ("vpr",), options, cache=False) for clip, answer in pairs]
    items, more = _run(partial(_analyse, analysis), tasks, result.path, executor, progress)
    return items, remarks + more
