"""The commands that move labels in and out: import, relink and export."""

from pathlib import Path
from typing import Annotated

from .commands import Argument, Option
from .options import (
    Annotators,
    FrameOffset,
    Level,
    Overwrite,
    OverwriteVideos,
    Subset,
    Thresholds,
    TruthFormat,
    Unreviewed,
    Videos,
    names,
)
from .terminal import progress_bars, read, say

SourceFormat = Annotated[str | None, Option(metavar="NAME", help="The source's format, instead of recognising it.")]


def _format_names() -> str:
    from ..formats.registry import writable_formats

    return f"{', '.join(writable_formats())}."


def import_(
    source: Annotated[Path, Argument(help="A video, or labels in any format.")],
    project: Annotated[Path, Argument(help="The project, which is made if need be.")],
    annotator: Annotated[str | None, Option(metavar="NAME", help="Whose work the labels become.")] = None,
    video: Annotated[str | None, Option(metavar="NAME", help="The project's video that the labels belong to.")] = None,
    frame_offset: FrameOffset = None,
    source_format: SourceFormat = None,
    overwrite: Overwrite = False,
) -> None:
    """Add videos and their labels to a project."""
    from ..errors import counted, listing
    from ..project.intake.importing import import_source

    with progress_bars() as stage:
        done = import_source(
            source,
            project,
            annotator,
            video=video,
            frame_offset=frame_offset,
            source_format=source_format,
            overwrite=overwrite,
            progress=stage("Importing"),
        )
    say(*done.remarks)
    labels = f", with {counted(done.frames, 'labelled frame')} by {listing(done.annotators)}" if done.annotators else ""
    print(f"Imported {counted(len(done.videos), 'video')} into {project}{labels}.")


def relink(
    project: Annotated[Path, Argument(help="The project.")],
    pictures: Annotated[
        Path | None, Argument(help="The video file or folder of frames.  [default: where it was]")
    ] = None,
    video: Annotated[str | None, Option(metavar="NAME", help="Which of the project's videos.")] = None,
    frame_offset: Annotated[
        int | None, Option(metavar="N", help="Accept these pictures: the labels of frame n go to frame n + N.")
    ] = None,
) -> None:
    """Put a video's labels on pictures that were moved or changed."""
    from ..project.pictures.relinking import relink_path

    print(relink_path(project, pictures, video, frame_offset))


def export(
    source: Annotated[Path, Argument(help="A project, or labels in any format.")],
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to write.")],
    format: Annotated[str, Option(metavar="NAME", help=_format_names)] = "masks",
    annotator: Annotators = None,
    videos: Videos = None,
    subset: Subset = None,
    level: Level = None,
    thresholds: Thresholds = 99,
    frames: Annotated[bool, Option("--frames", help="Also write all of the video's pictures.")] = False,
    as_result: Annotated[bool, Option("--as-result", help="Write an algorithm's result, not ground truth.")] = False,
    truth: Annotated[
        Path | None, Option(metavar="PATH", help="Write a result with the names and numbers of this ground truth.")
    ] = None,
    truth_format: TruthFormat = None,
    frame_offset: FrameOffset = None,
    source_format: SourceFormat = None,
    unreviewed: Unreviewed = False,
    assigned: Annotated[bool, Option("--assigned", help="Only the work of each video's assignee.")] = False,
    approved: Annotated[bool, Option("--approved", help="Only work that is approved and unchanged since.")] = False,
    overwrite: OverwriteVideos = False,
) -> None:
    """Write labels in another format."""
    from ..errors import counted
    from ..formats.dataset import ReadOptions
    from ..formats.writing import export as exporting

    options = exporting.ExportOptions(
        format,
        annotator or (),
        names(videos),
        subset,
        level,
        frames,
        as_result,
        overwrite,
        assigned=assigned,
        approved=approved,
    )
    dataset = read(source, source_format, "source_format", ReadOptions(thresholds, unreviewed))
    if truth is not None or frame_offset is not None:
        from ..evaluation.fitting import fitted_to

        true = None if truth is None else read(truth, truth_format, "truth_format")
        dataset, options = fitted_to(true, dataset, options, frame_offset)
    with progress_bars() as stage:
        done = exporting.export(dataset, folder, options, stage("Exporting"))
    say(*dict.fromkeys([*dataset.remarks, *done.remarks]))
    print(f"Exported {counted(done.frames, 'frame')} of {counted(done.videos, 'video')} to {folder}.")
