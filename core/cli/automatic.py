"""The commands that compute labels: segment and propagate."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from ..errors import InputError, counted
from .commands import Argument, Option
from .options import FrameOffset, OverwriteVideos, Scheduler, TruthFormat, Videos, Weights, names
from .terminal import progress_bars, read, say

if TYPE_CHECKING:
    from ..formats.writing.export import Exported

Video = Annotated[Path, Argument(help="A video file, a folder of frames, or a folder of those.")]
Jobs = Annotated[
    int | None,
    Option(min=1, metavar="N", help="Videos to work on at once.  [default: as cores, memory and videos allow]"),
]
NoCache = Annotated[bool, Option("--no-cache", help="Compute everything again, even what an earlier run finished.")]


def _method_names() -> str:
    from ..methods.registry import METHODS

    return f"{', '.join(METHODS)}."


MethodName = Annotated[str, Option(metavar="NAME", help=_method_names)]
Settings = Annotated[
    list[str] | None, Option(metavar="NAME=VALUE", help="A parameter; see docs/methods.md. Can be repeated.")
]
Detections = Annotated[Path | None, Option(metavar="FILE", help="MOT text or COCO JSON, in place of the detector.")]
Cuts = Annotated[
    str, Option(metavar="auto|none|N,N", help="The cuts to stop at: detected ones, none, or those before these frames.")
]
InputFormat = Annotated[str | None, Option(metavar="NAME", help="Their format, instead of recognising it.")]


def assignments(words: list[str] | None, flag: str) -> list[tuple[str, str]]:
    if bare := [each for each in words or () if "=" not in each]:
        raise InputError(f"{flag} takes NAME=VALUE, not {bare[0]!r}")
    return [(name, value) for name, _, value in (each.partition("=") for each in words or ())]


def _report(done: "Exported", out: Path) -> None:
    say(*done.remarks)
    print(f"Wrote {counted(done.frames, 'frame')} of {counted(done.videos, 'video')} to {out}.")


def segment(
    video: Video,
    method: MethodName,
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the result.")],
    format: Annotated[str | None, Option(metavar="NAME", help="[default: masks, or vsb100 for a hierarchy]")] = None,
    set: Settings = None,
    frames: Annotated[
        str | None, Option(metavar="FIRST-LAST", help="Only the frames with these numbers: 10-40, 10- or -40.")
    ] = None,
    detections: Detections = None,
    detections_format: InputFormat = None,
    truth: Annotated[Path | None, Option("--truth", metavar="TRUTH", help="For the oracle.")] = None,
    truth_format: TruthFormat = None,
    frame_offset: FrameOffset = None,
    stages: Annotated[Path | None, Option(metavar="DIR", help="Also write the intermediate stages here.")] = None,
    cuts: Cuts = "auto",
    videos: Videos = None,
    weights: Weights = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_cache: NoCache = False,
    overwrite: OverwriteVideos = False,
) -> None:
    """Segment videos with one of the papers' methods. Run it again to resume after an interruption."""
    from ..formats.registry import read_videos
    from ..methods.run import MethodRequest, MethodRun
    from ..video.excerpt import frame_range
    from ..video.shots import CutChoice

    request = MethodRequest(
        method,
        dict(assignments(set, "--set")),
        format,
        read(detections, detections_format, "detections_format") if detections else None,
        read(truth, truth_format, "truth_format") if truth else None,
        stages,
        frames=frame_range(frames),
        videos=names(videos),
        weights=weights,
        frame_offset=frame_offset,
        overwrite=overwrite,
        jobs=jobs,
        scheduler=scheduler,
        cache=not no_cache,
        cuts=CutChoice.parse(cuts),
    )
    with progress_bars() as stage:
        done = MethodRun(read_videos(video), request, stage).write(out)
    _report(done, out)


def propagate(
    video: Video,
    masks: Annotated[Path, Option(metavar="DIR", help="Masks for any of the frames.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write masks for all frames.")],
    masks_format: InputFormat = None,
    engine: Annotated[
        str | None,
        Option(metavar="NAME", help="auto; sam2; flow, which needs no model; or a plug-in's.  [default: auto]"),
    ] = None,
    quality: Annotated[str, Option(metavar="fast|default|best", help="How much time to spend on a frame.")] = "default",
    frame_offset: FrameOffset = None,
    cuts: Cuts = "auto",
    videos: Videos = None,
    weights: Weights = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_cache: NoCache = False,
    overwrite: OverwriteVideos = False,
) -> None:
    """Carry masks from some frames to all. Run it again to resume after an interruption."""
    from ..assist.batch import BatchOptions
    from ..assist.batch_propagation import PROPAGATING, Propagation
    from ..assist.engines import DEFAULT_ENGINE
    from ..formats.registry import read_videos
    from ..video.shots import CutChoice

    options = BatchOptions(
        videos=names(videos),
        weights=weights,
        frame_offset=frame_offset,
        overwrite=overwrite,
        jobs=jobs,
        scheduler=scheduler,
        cache=not no_cache,
        cuts=CutChoice.parse(cuts),
    )
    pictures, given = read_videos(video), read(masks, masks_format, "masks_format")
    with progress_bars(PROPAGATING) as stage:
        done = Propagation(pictures, given, engine or DEFAULT_ENGINE, options, stage, quality).write(out)
    _report(done, out)
