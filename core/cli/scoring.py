"""The commands that score: evaluate and agreement."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from .commands import Argument, Option
from .options import (
    Annotators,
    Attributes,
    FrameOffset,
    Jobs,
    JsonFile,
    Level,
    Metrics,
    NoCache,
    OverwriteFiles,
    Resize,
    ResultAnnotator,
    ResultFormat,
    Scheduler,
    Split,
    Subset,
    Thresholds,
    Truth,
    TruthFormat,
    Unreviewed,
    Videos,
    names,
)
from .terminal import progress_bars, say, show

if TYPE_CHECKING:
    from ..evaluation.bootstrap import Difference
    from ..evaluation.scores import Evaluation
    from ..formats.writing.inputs import Inputs
    from ..formats.writing.output import FileOutput

Results = Annotated[list[Path], Argument(metavar="RESULT...", help="Results in any format.")]
ResultNames = Annotated[
    str | None, Option("--names", metavar="NAME,...", help="What to call the results.  [default: from their paths]")
]


@contextmanager
def json_output(
    path: Path | None, inputs: "Inputs", overwrite: bool, is_earlier_output: Callable[[Path], bool]
) -> Iterator["FileOutput | None"]:
    from ..formats.writing.output import FileOutput

    if path is None:
        yield None
        return
    with FileOutput(path, inputs, overwrite=overwrite, is_earlier_output=is_earlier_output) as output:
        yield output


def save_json(output: "FileOutput | None", value: object) -> None:
    from ..files import write_json

    if output:
        write_json(output.stage, value, durable=False)
        output.commit()


def show_scores(evaluations: Sequence["Evaluation"], json: "FileOutput | None", per_video: bool) -> None:
    from ..evaluation.benchmark import figures_of
    from ..report.score_tables import summary_table, video_table

    say(*dict.fromkeys(remark for each in evaluations for remark in each.remarks))
    figures = figures_of(evaluations)
    if per_video:
        show(video_table(figures, evaluations[0].metrics))
        print()
    show(summary_table(figures, evaluations[0].metrics).transposed())
    save_json(json, figures if len(figures) > 1 else next(iter(figures.values())))


def _show_differences(evaluations: Sequence["Evaluation"]) -> list["Difference"]:
    """Those in each metric's main figure. Returns all."""
    from ..evaluation.benchmark import figures_of
    from ..evaluation.bootstrap import CONFIDENCE, FEWEST_VIDEOS, differences
    from ..report.score_tables import difference_table, main_figure

    metrics, rows = evaluations[0].metrics, differences(evaluations)
    main = {(metric.name, main_figure(metric)) for metric in metrics}
    if shown := [row for row in rows if (row.metric, row.figure) in main]:
        print()
        show(difference_table(shown, figures_of(evaluations), metrics))
        needs = f", which needs {FEWEST_VIDEOS} videos," if any(row.low is None for row in shown) else ""
        say(f"Differences are first minus second, with a {CONFIDENCE:.0%} paired interval{needs} and a permutation p.")
    return rows


def evaluate(
    truth: Truth,
    results: Results,
    metrics: Metrics = None,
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
    result_names: ResultNames = None,
    per_video: Annotated[bool, Option("--per-video", help="Print a row for each video too.")] = False,
    json: JsonFile = None,
    report: Annotated[
        Path | None, Option(metavar="DIR", help="Write a page, and a paper's tables and figures.")
    ] = None,
    curves: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Draw this folder's eval_*.txt in the report.")
    ] = None,
    at_precision: Annotated[
        float | None, Option(metavar="P", help="The volume precision at which the report compares.  [default: 0.15]")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_cache: NoCache = False,
    overwrite: OverwriteFiles = False,
) -> None:
    """Score results against ground truth."""
    from ..errors import InputError
    from ..evaluation.benchmark import Benchmark
    from ..evaluation.datasets import Run
    from ..evaluation.pairing import PairOptions
    from ..evaluation.suggested import with_suggested
    from ..formats.dataset import ReadOptions
    from ..formats.writing.output import FolderOutput
    from ..formats.writing.staging import complete_interrupted
    from ..metrics.registry import find_metrics
    from ..project.sources import read_source
    from ..report.curve_files import read_curve_files
    from ..report.figure_files import holds_scores
    from ..runtime.executors import open_executor

    if curves and not report:
        raise InputError("--curves are drawn in a report; pass --report DIR too")
    if at_precision is not None and not report:
        raise InputError("--at-precision is for a table of the report; pass --report DIR too")
    reading = ReadOptions(thresholds, unreviewed)
    datasets = (
        with_suggested(read_source(truth, reading, truth_format), attributes),
        [read_source(path, reading, result_format) for path in results],
    )
    for curve_folder in curves or ():
        complete_interrupted(curve_folder)
    others = {folder.resolve().name: read_curve_files(folder) for folder in curves or ()}
    pairing = PairOptions(subset, resize, frame_offset, level, tuple(annotator or ()), result_annotator)
    with ExitStack() as stack:
        benchmark = Benchmark(*datasets, find_metrics(metrics or ()), pairing, names=names(result_names) or ())
        inputs = benchmark.inputs(*curves or ())
        folder = report and FolderOutput(report, inputs, overwrite=overwrite)
        if folder and json and json.resolve() == folder.path:
            raise InputError(f"{json}: cannot be both the report's folder and the --json file")
        file = stack.enter_context(json_output(json, inputs, overwrite, holds_scores))
        if folder:
            from ..report.page import claim_report, write_report
            from ..report.sections import OBJECT_PRECISION, ReportOptions

            wanted = ReportOptions(others, OBJECT_PRECISION if at_precision is None else at_precision)
            claim_report(stack.enter_context(folder), benchmark, wanted)
            if file:
                folder.check_apart(file)
        benchmark.run = Run(split, names(videos), not no_cache, stack.enter_context(open_executor(jobs, scheduler)))
        benchmark.progress = stack.enter_context(progress_bars())
        evaluations = benchmark.evaluations()
        if metrics is None:
            chosen = ", ".join(metric.name for metric in benchmark.metrics)
            say(f"Scored {chosen}, as suits {datasets[0].format} truth; see --metrics.")
        show_scores(evaluations, file, per_video)
        differences = _show_differences(evaluations) if len(evaluations) > 1 else None
        if folder:
            page, remarks = write_report(folder, benchmark, evaluations, wanted._replace(differences=differences))
            said = {remark for each in evaluations for remark in each.remarks}
            say(*(remark for remark in remarks if remark not in said), f"Report: {page}")


def agreement(
    truth: Truth,
    metrics: Metrics = "bpr,vpr,length",
    subset: Subset = None,
    attributes: Attributes = None,
    split: Split = None,
    videos: Videos = None,
    annotator: Annotators = None,
    truth_format: TruthFormat = None,
    unreviewed: Unreviewed = False,
    per_video: Annotated[bool, Option("--per-video", help="Print a row for each video and annotator too.")] = False,
    json: JsonFile = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    no_cache: NoCache = False,
    overwrite: OverwriteFiles = False,
) -> None:
    """Score each annotator against the others."""
    from ..evaluation import datasets as scoring
    from ..evaluation.pairing import PairOptions
    from ..evaluation.suggested import with_suggested
    from ..formats.dataset import ReadOptions
    from ..formats.writing.inputs import Inputs
    from ..metrics.registry import find_metrics
    from ..project.sources import read_source
    from ..report.figure_files import holds_scores
    from ..runtime.executors import open_executor

    dataset = with_suggested(read_source(truth, ReadOptions(unreviewed=unreviewed), truth_format), attributes)
    with (
        json_output(json, Inputs(dataset), overwrite, holds_scores) as file,
        open_executor(jobs, scheduler) as executor,
        progress_bars() as stage,
    ):
        run = scoring.Run(split, names(videos), not no_cache, executor, stage("Agreement"))
        pairing = PairOptions(subset, annotators=tuple(annotator or ()))
        human = scoring.agreement(dataset, find_metrics(metrics or ()), pairing, run)
        show_scores([human], file, per_video)
