"""The commands for experiments on whole datasets."""

from pathlib import Path
from typing import Annotated

from .automatic import Cuts, Detections, InputFormat, Jobs, MethodName, NoCache, Settings, Video, assignments
from .commands import Option
from .options import (
    Annotators,
    Attributes,
    FrameOffset,
    JsonFile,
    Level,
    Metrics,
    Overwrite,
    OverwriteFiles,
    Resize,
    Scheduler,
    Split,
    Subset,
    Truth,
    TruthFormat,
    Videos,
    Weights,
    names,
)
from .terminal import progress_bars, read, say, show

OtherTruth = Annotated[
    Path | None, Option("--truth", metavar="TRUTH", help="What to score against.  [default: VIDEO's own labels]")
]
Tables = Annotated[
    list[Path] | None, Option(metavar="FILE", help="Also write the table, as .csv or .tex. Can be repeated.")
]
PicturesOffset = Annotated[
    int | None, Option(metavar="N", help="Add N to the pictures' frame numbers before pairing with the truth.")
]


def sweep(
    video: Video,
    method: MethodName,
    truth: OtherTruth = None,
    vary: Annotated[
        list[str] | None, Option(metavar="NAME=A,B,...", help="A parameter's values. Repeat it for a grid.")
    ] = None,
    ablate: Annotated[
        list[str] | None, Option(metavar="NAME,...", help="Switches to leave out one at a time; a+b leaves out both.")
    ] = None,
    alone: Annotated[bool, Option("--alone", help="Also run each of those switches without the others.")] = False,
    set: Settings = None,
    metrics: Metrics = None,
    json: JsonFile = None,
    table: Tables = None,
    detections: Detections = None,
    detections_format: InputFormat = None,
    detections_offset: Annotated[
        int | None, Option(metavar="N", help="Add N to the detections' frame numbers.")
    ] = None,
    truth_format: TruthFormat = None,
    annotator: Annotators = None,
    subset: Subset = None,
    attributes: Attributes = None,
    split: Split = None,
    cuts: Cuts = "auto",
    videos: Videos = None,
    level: Level = None,
    resize: Resize = False,
    frame_offset: PicturesOffset = None,
    weights: Weights = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_cache: NoCache = False,
    overwrite: OverwriteFiles = False,
) -> None:
    """Score a method over a grid of parameters, or with switches left out. Run it again to resume."""
    from ..evaluation.pairing import PairOptions
    from ..evaluation.suggested import with_suggested
    from ..experiments.plan import plan_trials
    from ..experiments.sweep import Sweep
    from ..experiments.table import run_to_files, sweep_table
    from ..formats.registry import read_videos
    from ..methods.registry import METHODS
    from ..methods.run import MethodRequest
    from ..metrics.registry import find_metrics
    from ..video.shots import CutChoice

    fixed, varied = dict(assignments(set, "--set")), assignments(vary, "--vary")
    trials = plan_trials(METHODS.find(method), fixed, varied, ablate or (), alone=alone)
    chosen = find_metrics(metrics or ())
    request = MethodRequest(
        method,
        detections=read(detections, detections_format, "detections_format") if detections else None,
        videos=names(videos),
        weights=weights,
        frame_offset=detections_offset,
        overwrite=overwrite,
        jobs=jobs,
        scheduler=scheduler,
        cache=not no_cache,
        cuts=CutChoice.parse(cuts),
    )
    pictures, labels = read_videos(video), read(truth or video, truth_format, "truth_format")
    pairing = PairOptions(subset, resize, frame_offset, level, tuple(annotator or ()))
    labels = with_suggested(labels, attributes)
    with progress_bars() as stage:
        scores = run_to_files(
            Sweep(pictures, labels, request, trials, chosen, pairing, split), sweep_table, json, table or (), stage
        )
    say(*scores.remarks)
    if metrics is None:
        say(f"Scored {', '.join(metric.name for metric in scores.metrics)}, as suits the truth; see --metrics.")
    show(sweep_table(scores))


def compare(
    video: Video,
    truth: OtherTruth = None,
    methods: Annotated[
        str | None, Option(metavar="NAME,...", help="The rows.  [default: those of the paper, and everything]")
    ] = None,
    metrics: Metrics = "bpr,vpr,length",
    json: JsonFile = None,
    table: Tables = None,
    truth_format: TruthFormat = None,
    annotator: Annotators = None,
    subset: Subset = None,
    attributes: Attributes = None,
    split: Split = None,
    cuts: Cuts = "auto",
    videos: Videos = None,
    resize: Resize = False,
    frame_offset: PicturesOffset = None,
    weights: Weights = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_cache: NoCache = False,
    overwrite: OverwriteFiles = False,
) -> None:
    """Run and score several methods, as in Table 1 of the VSB100 paper. Run it again to resume."""
    from ..assist.batch import BatchOptions
    from ..evaluation.pairing import PairOptions
    from ..evaluation.suggested import with_suggested
    from ..experiments.comparison import Comparison, ComparisonScores, entrants
    from ..experiments.table import run_to_files
    from ..formats.registry import read_videos
    from ..metrics.registry import find_metrics
    from ..video.shots import CutChoice

    rows, chosen = entrants(names(methods)), find_metrics(metrics or ())
    options = BatchOptions(
        videos=names(videos),
        weights=weights,
        overwrite=overwrite,
        jobs=jobs,
        scheduler=scheduler,
        cache=not no_cache,
        cuts=CutChoice.parse(cuts),
    )
    pictures, labels = read_videos(video), read(truth or video, truth_format, "truth_format")
    pairing = PairOptions(subset, resize, frame_offset, annotators=tuple(annotator or ()))
    comparison = Comparison(pictures, with_suggested(labels, attributes), rows, options, chosen, pairing, split)
    with progress_bars() as stage:
        scores = run_to_files(comparison, ComparisonScores.table, json, table or (), stage)
    say(*scores.remarks)
    show(scores.table())


def suggest_attributes(
    truth: Truth,
    out: Annotated[Path, Option(metavar="FILE", help="The JSON file to write.")],
    pictures: Annotated[
        Path | None, Option(metavar="PATH", help="The videos, if they do not lie with the truth.")
    ] = None,
    truth_format: TruthFormat = None,
    frame_offset: FrameOffset = None,
    cuts: Cuts = "auto",
    videos: Videos = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_cache: NoCache = False,
    overwrite: Overwrite = False,
) -> None:
    """Estimate the motion and rigidity that annotators left unset, for `evaluate --attributes FILE --subset`."""
    from ..assist.batch import BatchOptions
    from ..errors import counted
    from ..experiments.attributes import suggest_for_dataset
    from ..formats.registry import read_videos
    from ..video.shots import CutChoice

    options = BatchOptions(
        videos=names(videos),
        frame_offset=frame_offset,
        overwrite=overwrite,
        jobs=jobs,
        scheduler=scheduler,
        cache=not no_cache,
        cuts=CutChoice.parse(cuts),
    )
    labels, frames = read(truth, truth_format, "truth_format"), read_videos(pictures) if pictures else None
    with progress_bars() as stage:
        found, remarks = suggest_for_dataset(labels, frames, out, options, stage)
    say(*remarks)
    regions = sum(len(each.regions) for video in found.videos.values() for each in video.values())
    print(f"Wrote suggestions for {counted(regions, 'region')} of {counted(len(found.videos), 'video')} to {out}.")
