"""`tubelab segment`: running a method on videos, and writing what it found."""

import glob
import hashlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..assist.batch import BatchOptions, match_clips, picture_stamp, pixels_of, resume_remarks, start_tasks
from ..errors import InputError, blame, option
from ..files import safe_name
from ..formats.dataset import Clip, Dataset
from ..formats.registry import find_format
from ..formats.sidecar import FILE_NAME, read_sidecar
from ..formats.tracking.mot import write_boxes
from ..formats.writing.export import Exported, ExportOptions, OpenExport, export_to_stage
from ..formats.writing.inputs import Inputs
from ..formats.writing.output import FolderOutput
from ..formats.writing.replacing import foreign_labels
from ..frames import Frames, positions_in_order
from ..labels.segmentation import Segmentation
from ..models.weight_files import weight_files
from ..runtime.progress import Progress, StageProgress, no_stage_progress
from ..runtime.resumable import ResumableRun
from ..video.excerpt import excerpt
from ..video.open import open_video
from .context import GivenDetections, trim_cache
from .inputs import content_hash, read_detections, read_truth
from .parameters import Parameters, changed_parameters, named_files
from .registry import METHODS, Method
from .task import PreparedVideo, SegmentationTask, load_result

_LONGEST_DETAILS = 150


@dataclass(frozen=True)
class MethodRequest(BatchOptions):
    """What the user asked `segment` to do."""

    method: str | Method
    parameters: Mapping[str, Any] | Parameters = field(default_factory=dict)
    format: str | None = None
    detections: Dataset | None = None
    truth: Dataset | None = None
    stages: Path | None = None
    """Where to write the intermediate stages, a folder each."""
    in_project: bool = False
    """The result and the stages go to a project's own folder for them."""
    frames: range | None = None
    """Only the frames with these numbers."""


class _StagesOutput:
    """The intermediate stages: a mask folder or a MOT file each, within a folder per video if there are several."""

    def __init__(self, output: FolderOutput, videos: Collection[str], names: Iterable[str]) -> None:
        if read_sidecar(output.path):
            raise InputError(f"{output.path}: holds an export or a report; give the stages a folder of their own")
        self._output = output
        self._folders = {video: "" if len(videos) == 1 else f"{safe_name(video)}/" for video in videos}
        stems = [glob.escape(folder + name) for folder in self._folders.values() for name in names]
        patterns = [stem + end for stem in stems for end in ("/*.png", f"/{FILE_NAME}", ".txt", ".details.json")]
        output.claim(patterns)
        self._stale = foreign_labels(output, patterns)
        output.release(self._stale)

    def add(self, video: str, stages: Mapping[str, Segmentation], timeline: Frames) -> None:
        folder = self._output.stage / self._folders[video]
        with blame(folder):
            folder.mkdir(exist_ok=True)
        for name, stage in stages.items():
            if stage.has_regions:
                export_to_stage(Clip(video, result=partial(lambda labels: labels, stage)), folder / name, "masks")
            else:
                write_boxes(folder / f"{name}.txt", stage, positions_in_order(timeline))

    def commit(self) -> None:
        self._output.commit(self._stale)


class MethodRun:
    """One run of a method over some videos. It is used once: through `write`, or through `running` and `result`."""

    def __init__(self, videos: Dataset, request: MethodRequest, progress: StageProgress = no_stage_progress) -> None:
        self._videos, self._request, self._progress = videos, request, progress
        self._method, self.clips = METHODS.find(request.method), videos.select(videos=request.videos)
        given = request.parameters
        self._parameters = given if isinstance(given, Parameters) else self._method.parse(given)
        self._files = named_files(self._parameters)
        self.remarks = list(videos.remarks)
        self._stages: _StagesOutput | None = None
        self._prepared: dict[str, PreparedVideo] = {}
        self._run: ResumableRun

    def _matched(self, labels: Dataset | None, is_used: bool) -> dict[str, Clip | None]:
        if labels and not is_used:
            self.remarks.append(f"{labels.path} was left out: the method {self._method.name} has no use for it.")
        if not (labels and is_used):
            return {}
        return match_clips(labels, self._videos, [clip.name for clip in self.clips], self.remarks)

    def prepare(self) -> Iterator[PreparedVideo]:
        """Reads and checks each video's inputs."""
        method, request = self._method, self._request
        if method.needs_truth and not request.truth:
            raise InputError(f"the method {method.name} needs the ground truth; name it with {option('truth')}")
        detections = self._matched(request.detections, method.takes_detections)
        truths = self._matched(request.truth, method.needs_truth)
        version, shares_stages = request.version(METHODS.stamp(method)), request.cache and METHODS.is_built_in(method)
        weights, keeps_stages = request.weights and request.weights.absolute(), request.stages is not None
        for clip in self.clips:
            assert clip.pictures is not None
            boxes = truth = None
            with closing(open_video(clip.pictures)) as source:
                request.cuts.check(source)
                part = excerpt(source, request.frames)
                if request.detections and detections:
                    if found := detections[clip.name]:
                        boxes = read_detections(found, source, request.frame_offset, self.remarks)
                        boxes = boxes.without(source.frames.keys() - part.frames.keys())
                    elif request.detections.omits_empty_videos:
                        boxes = GivenDetections([], {})
                        self.remarks.append(f"{request.detections.path}: has no detection for {clip.name}.")
                    else:
                        raise InputError(f"{request.detections.path}: has nothing for the video {clip.name}")
                if request.truth and truths:
                    if not (found := truths[clip.name]):
                        raise InputError(f"{request.truth.path}: has nothing for the video {clip.name}")
                    truth = read_truth(found, source, request.frame_offset, self.remarks)
            inputs = [picture_stamp(part), boxes, truth and content_hash(truth), request.cuts]
            task = SegmentationTask(
                method,
                self._parameters,
                clip.pictures,
                boxes,
                truth,
                weights,
                None,
                keeps_stages,
                request.frames,
                request.cuts,
            )
            yield PreparedVideo(
                clip.name, task, source.frames, source.shape, pixels_of(part), inputs, version, shares_stages
            )

    @contextmanager
    def running(self, shared: Path | None = None) -> Iterator[None]:
        """Checks every video's inputs. Within the block, `result` can be called."""
        self._prepared, method = {video.name: video for video in self.prepare()}, self._method
        tasks = {name: video.task(self._parameters) for name, video in self._prepared.items()}
        trim_cache()
        with start_tasks(
            tasks, self._request, self._progress, models=method.models, megabytes=method.megabytes, shared=shared
        ) as self._run:
            yield

    def result(self, video: str) -> Segmentation:
        result = load_result(self._run.folder(video))
        self.remarks += [f"{video}: {remark}" for remark in result.remarks]
        if self._stages:
            self._stages.add(video, result.stages, self._prepared[video].timeline)
        return result.segmentation

    def write(self, out: Path) -> Exported:
        method, request = self._method, self._request
        format = request.format or method.default_format
        if method.has_levels and not find_format(format, to_write=True).levels:
            raise InputError(
                f"{method.name} gives a hierarchy, which {format} cannot hold; use vsb100, then export one level"
            )
        clips = {
            clip.name: Clip(clip.name, clip.pictures, None, partial(self.result, clip.name)) for clip in self.clips
        }
        read = self._videos, request.detections, request.truth, *weight_files(request.weights), *self._files
        inputs = Inputs() if request.in_project else Inputs(*read)
        open_folder = partial(FolderOutput, inputs=inputs, overwrite=request.overwrite, in_project=request.in_project)
        with ExitStack() as outputs:
            output = open_folder(out)
            if (beside := request.stages and open_folder(request.stages)) and beside.path == output.path:
                output.check_apart(beside)
            outputs.enter_context(output)
            export = OpenExport(Dataset("method", self._videos.path, clips), output, ExportOptions(format))
            if beside:
                self._stages = _StagesOutput(outputs.enter_context(beside), clips, method.stages)
                output.check_apart(beside)
                beside.check_apart(output)
            with self.running(output.scratch):
                done = export.write_all()
            if self._stages:
                self._stages.commit()
        on_format = [] if request.in_project else done.remarks  # a project's user has not chosen the format
        return replace(done, remarks=list(dict.fromkeys([*self.remarks, *resume_remarks(self._run), *on_format])))


def run_name(method: Method, parameters: Parameters, frames: range | None = None) -> str:
    """The method's name, with what differs from its defaults: `tubes (smoothness=2.0, frames 10–40)`."""
    parts = [f"{name}={text}" for name, text in changed_parameters(parameters).items()]
    details = ", ".join([*parts, *([f"frames {frames[0]}–{frames[-1]}"] if frames else [])])
    if len(safe_name(details).encode(errors="replace")) > _LONGEST_DETAILS:  # the name is also that of a folder
        digest = hashlib.sha256(ascii(details).encode()).hexdigest()[:6]
        while len(safe_name(details).encode(errors="replace")) > _LONGEST_DETAILS:
            details = details[: min(len(details) - 1, _LONGEST_DETAILS)]
        details += f"… {digest}"
    return f"{method.name} ({details})" if details else method.name


def segment_with_one_bar(videos: Dataset, out: Path, request: MethodRequest, progress: Progress) -> Exported:
    """For the window, which shows all stages on the same progress bar."""
    return MethodRun(videos, request, lambda stage: progress).write(out)
