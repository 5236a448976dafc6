"""The command that draws results beside the truth."""

from pathlib import Path
from typing import Annotated

from .commands import Option
from .options import (
    FrameOffset,
    Jobs,
    Level,
    Overwrite,
    Resize,
    ResultAnnotator,
    ResultFormat,
    Split,
    Truth,
    TruthFormat,
    Unreviewed,
    Videos,
    names,
)
from .scoring import ResultNames, Results
from .terminal import progress_bars, say


def figure(
    truth: Truth,
    results: Results,
    out: Annotated[Path, Option(metavar="FILE", help="A .pdf, .svg or .png file.")],
    frames: Annotated[
        str | None, Option(metavar="VIDEO:FRAME,...", help="The columns.  [default: where the results differ most]")
    ] = None,
    columns: Annotated[int | None, Option(metavar="N", help="How many frames to choose.  [default: 2 to 6]")] = None,
    pictures: Annotated[bool, Option(help="Draw the labels on the video's pictures.")] = True,
    result_names: ResultNames = None,
    split: Split = None,
    videos: Videos = None,
    level: Level = None,
    resize: Resize = False,
    frame_offset: FrameOffset = None,
    annotator: Annotated[str | None, Option(metavar="NAME", help="Whose truth to show.  [default: the first]")] = None,
    result_annotator: ResultAnnotator = None,
    truth_format: TruthFormat = None,
    result_format: ResultFormat = None,
    unreviewed: Unreviewed = False,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Draw a grid for a paper: the truth and each result on a few frames."""
    from ..evaluation.benchmark import Benchmark
    from ..evaluation.datasets import Run
    from ..evaluation.pairing import PairOptions
    from ..formats.dataset import ReadOptions
    from ..project.sources import read_source
    from ..report.grid import write_grid
    from ..report.requests import GridOptions
    from ..runtime.executors import open_executor

    reading = ReadOptions(unreviewed=unreviewed)
    with open_executor(jobs, None) as executor, progress_bars() as progress:
        benchmark = Benchmark(
            read_source(truth, reading, truth_format),
            [read_source(path, reading, result_format) for path in results],
            options=PairOptions(None, resize, frame_offset, level, (annotator,) if annotator else (), result_annotator),
            run=Run(split, names(videos), executor=executor),
            progress=progress,
            names=names(result_names) or (),
        )
        remarks = write_grid(benchmark, out, GridOptions(names(frames) or (), columns, pictures), overwrite=overwrite)
    say(*remarks, f"Figure: {out}")
