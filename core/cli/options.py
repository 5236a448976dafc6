"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from .commands import Argument, Option


def _metric_names() -> str:
    from ..metrics.registry import METRICS

    return f"With commas: {', '.join(METRICS)}."


Truth = Annotated[Path, Argument(help="A project, or ground truth in any format.")]
Metrics = Annotated[str | None, Option(metavar="LIST", help=_metric_names)]
TruthFormat = Annotated[str | None, Option(metavar="NAME", help="The truth's format, instead of recognising it.")]
ResultFormat = Annotated[str | None, Option(metavar="NAME", help="The result's format, instead of recognising it.")]
ResultAnnotator = Annotated[str | None, Option(metavar="NAME", help="Whose work to score, if RESULT has several.")]
Subset = Annotated[
    str | None, Option(metavar="NAME", help="motion, static, non-rigid, rigid, moving-camera or static-camera.")
]
Attributes = Annotated[
    Path | None, Option(metavar="FILE", help="From suggest-attributes: fills in what the truth leaves unset.")
]
Split = Annotated[str | None, Option(metavar="NAME", help="Only the videos of this split of the dataset.")]
Videos = Annotated[str | None, Option(metavar="NAME,...", help="Only these videos.")]
Annotators = Annotated[list[str] | None, Option("--annotator", metavar="NAME", help="Only this one; can be repeated.")]
Unreviewed = Annotated[bool, Option("--unreviewed", help="Also use frames with masks that nobody has accepted.")]
Level = Annotated[int | None, Option(min=1, metavar="N", help="Only this level of a hierarchy, counted from 1.")]
FrameOffset = Annotated[int | None, Option(metavar="N", help="Add N to the labels' frame numbers before pairing.")]
JsonFile = Annotated[Path | None, Option("--json", metavar="FILE", help="Also write the figures to this file.")]
Jobs = Annotated[int | None, Option(min=1, metavar="N", help="Processes to use.  [default: all cores]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")]
NoCache = Annotated[bool, Option("--no-cache", help="Score every video again, even if its files are unchanged.")]
Thresholds = Annotated[int, Option(min=1, metavar="N", help="Levels to cut a soft boundary map into.")]
Weights = Annotated[
    Path | None, Option(metavar="DIR", envvar="TUBELAB_WEIGHTS", help="Take models from here; do not download.")
]
Resize = Annotated[bool, Option("--resize", help="Scale the result to the truth's size.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is there.")]
OverwriteVideos = Annotated[
    bool, Option("--overwrite", help="Replace these videos in the folder, and keep the others.")
]
OverwriteFiles = Annotated[bool, Option("--overwrite", help="Also replace files that an earlier run did not write.")]


def names(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",") if name.strip()]
