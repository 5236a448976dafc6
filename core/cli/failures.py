"""The command that lists what a result gets wrong."""

from pathlib import Path
from typing import Annotated

from .commands import Argument, Option
from .options import (
    Annotators,
    Attributes,
    FrameOffset,
    Jobs,
    JsonFile,
    Level,
    OverwriteFiles,
    Resize,
    ResultAnnotator,
    ResultFormat,
    Split,
    Subset,
    Thresholds,
    Truth,
    TruthFormat,
    Unreviewed,
    Videos,
    names,
)
from .scoring import json_output, save_json
from .terminal import progress_bars, read, say, show


def failures(
    truth: Truth,
    result: Annotated[Path, Argument(help="A result in any format.")],
    metric: Annotated[
        str | None, Option(metavar="NAME", help="What the costs are in.  [default: vpr, or hota for tracking]")
    ] = None,
    against: Annotated[Path | None, Option(metavar="OTHER", help="Only what this other result gets right.")] = None,
    subset: Subset = None,
    attributes: Attributes = None,
    split: Split = None,
    videos: Videos = None,
    thresholds: Thresholds = 99,
    level: Level = None,
    resize: Resize = False,
    frame_offset: FrameOffset = None,
    annotator: Annotators = None,
    result_annotator: ResultAnnotator = None,
    truth_format: TruthFormat = None,
    result_format: ResultFormat = None,
    unreviewed: Unreviewed = False,
    most: Annotated[int, Option(min=1, metavar="N", help="Rows to print; --json has them all.")] = 20,
    json: JsonFile = None,
    jobs: Jobs = None,
    overwrite: OverwriteFiles = False,
) -> None:
    """List what a result gets wrong, the costliest first."""
    from ..evaluation.datasets import Run
    from ..evaluation.pairing import PairOptions
    from ..evaluation.suggested import with_suggested
    from ..formats.dataset import ReadOptions
    from ..formats.writing.inputs import Inputs
    from ..metrics.registry import METRICS
    from ..report.figure_files import holds_failures
    from ..report.tables import Cell, Table
    from ..review.comparison import only_in
    from ..review.failures import cost_title, default_metric, list_failures, totals_by_kind
    from ..runtime.executors import open_executor

    reading = ReadOptions(thresholds, unreviewed)
    true = with_suggested(read(truth, truth_format, "truth_format", reading), attributes)
    results = [
        read(path, result_format, "result_format", reading).for_truth(true) for path in (result, against) if path
    ]
    chosen = METRICS.find(metric) if metric else default_metric(true, *results)
    pairing = PairOptions(subset, resize, frame_offset, level, tuple(annotator or ()), result_annotator)
    with (
        json_output(json, Inputs(true, *results), overwrite, holds_failures) as file,
        open_executor(jobs) as executor,
        progress_bars() as stage,
    ):
        run = Run(split, names(videos), executor=executor, progress=stage("Failures"))
        found, remarks = list_failures(true, results[0], pairing, run, chosen)
        for other in results[1:]:
            found, remarks = only_in(found, remarks, true, other, pairing, run, chosen)
        save_json(file, [failure.to_json() for failure in found])
    say(*remarks)
    if not found:
        print(f"No failures that {against} avoids." if against else "No failures.")
        return
    title, several = cost_title(chosen), len({each.video for each in found}) > 1 or found[0].rank != found[0].cost
    pooled = several and found[0].dataset_cost is not None
    costs = [f"Cost in {title}", *(["In its video"] if pooled else [])]
    rows: list[list[Cell]] = [
        [
            *(f"{cost:.4f}" for cost in (f.rank, f.cost)[: len(costs)]),
            f.video,
            f.kind,
            f.first_name,
            f.last_name,
            f.finding.text,
        ]
        for f in found[:most]
    ]
    show(Table([*costs, "Video", "Kind", "From", "To", "What"], rows))
    if len(found) > most:
        print(f"\n{most} of {len(found):,} failures are shown. All of them, by kind:")
        totals = totals_by_kind(found)
        whole = sum(cost for _, _, cost in totals)
        rows = [[kind, count, f"{cost:.4f}", f"{cost / whole:.0%}"] for kind, count, cost in totals]
        show(Table(["Kind", "Failures", "Sum of costs", "Share"], rows))
