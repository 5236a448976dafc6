"""Exporting: choosing what to write, fitting it to a format, and telling what was lost."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from ...errors import InputError, blame, counted, listing, option
from ...files import files_under, write_json
from ...labels.annotation_segmentation import LeftOut, with_box_frames
from ...labels.editing.verdicts import has_only_reviewed
from ...labels.instances import Instances
from ...labels.joined import Boxed
from ...labels.runs import BACKGROUND, IGNORE, NO_ANSWER
from ...labels.segmentation import Segmentation, independent
from ...labels.subsets import restrict
from ...labels.views import OneLevel, Relabelled
from ...runtime.progress import Progress, no_progress
from .. import sidecar
from ..dataset import Clip, Dataset, on_pictures
from ..format import Format
from ..registry import find_format
from .inputs import Inputs
from .output import FolderOutput
from .places import FRAMES_FOLDER
from .replacing import Replacement
from .truth import true_classes, true_video, truth_beside
from .whose_work import WorkFilter
from .writer import ExportVideo, Writer


@dataclass(frozen=True)
class ExportOptions:
    format: str
    annotators: Sequence[str] = ()
    """Empty means all."""
    videos: Sequence[str] | None = None
    subset: str | None = None
    level: int | None = None
    """Counts from 1."""
    frames: bool = False
    as_result: bool = False
    overwrite: bool = False
    preferred: str | None = None
    """One annotator per video: this one where they have finished frames, and elsewhere whoever has."""
    truth: Dataset | None = None
    """The truth whose numbers a result takes. By default it is the one that was exported beside it, if any."""
    assigned: bool = False
    """Only the work of each video's assignees."""
    approved: bool = False
    """Only work that is approved, and has not changed since."""


@dataclass(frozen=True)
class Exported:
    videos: int
    frames: int
    remarks: list[str]


@dataclass(frozen=True)
class ExportCount:
    """What an export would write, and leave out. Frames count once for each annotator."""

    videos: int
    frames: int
    all_frames: int
    """Of the videos in which the chosen annotators have work."""
    left_out: LeftOut
    remarks: list[str]
    """On whole videos and annotators that are left out."""

    @property
    def unlabelled(self) -> int:
        return max(0, self.all_frames - self.frames - sum(self.left_out))


def _is_result(clip: Clip, options: ExportOptions) -> bool:
    return options.as_result or bool(clip.result and not clip.annotations)


def _choose(clip: Clip, options: ExportOptions, work_filter: WorkFilter | None = None) -> dict[str, Segmentation]:
    """The clip's segmentations that were asked for."""
    everyone = {"result": clip.result()} if clip.result and _is_result(clip, options) else clip.with_reviewers()
    chosen = {name: each for name, each in everyone.items() if not has_only_reviewed(each)}
    wanted = options.annotators or {*independent(chosen), *(clip.assignees if options.assigned else ())}
    work_filter = work_filter or WorkFilter(assigned=options.assigned, approved=options.approved)
    return work_filter.sift(clip, everyone, {name: chosen[name] for name in chosen if name in wanted})


def _unheld_by_frame(writer: Writer, format: Format, segmentation: Segmentation) -> Iterator[str]:
    """The losses that only the frames show. Plain label maps have none, and are not read for it."""
    checks: dict[str, Callable[[int, Instances], object]] = {}
    if not writer.holds_crowds:
        checks["This format holds no crowds: their ids and classes are left out."] = lambda _, found: (
            found.crowds & (found.ids != IGNORE)
        ).any()
    if not writer.holds_masks:
        checks[f"{format.title} holds boxes, so the pixels to ignore are left out."] = lambda _, found: (
            IGNORE in found.ids
        )
    if not writer.holds_visibility:
        checks["This format holds no visibility, truncation or occlusion: they are left out."] = lambda _, found: (
            (found.visibilities < 1) | (found.truncations > 0) | (found.occlusions > 0)
        ).any()
    if segmentation.has_regions and writer.holds_masks and not format.overlaps:
        checks["Where regions overlap, only the upper one is kept; coco and masks-objects keep both."] = lambda n, _: (
            NO_ANSWER not in (labels := segmentation.labels(n)).values and labels.masks() != segmentation.masks(n)
        )
    for frame in segmentation.frames if segmentation.can_overlap and len(segmentation.levels) == 1 else ():
        if not checks:
            return
        found = segmentation.instances(frame)
        for loss in [loss for loss, shows in checks.items() if shows(frame, found)]:
            del checks[loss]
            yield loss


def _can_write(writer: Writer, segmentation: Segmentation) -> bool:
    """Whether the format has a place for any of it. Boxes need no finished frame."""
    if segmentation.content == "boxes":
        return not writer.needs_masks
    return bool(segmentation.frames) or (not writer.needs_masks and bool(segmentation.tubes()))


def _losses(writer: Writer, format: Format, segmentation: Segmentation) -> Iterator[str]:
    """Sentences on what the format cannot hold."""
    if segmentation.has_regions and segmentation.frames and not writer.holds_masks:
        yield f"{format.title} holds boxes: the masks were replaced by the boxes around them."
    if segmentation.has_boxes and not writer.holds_boxes:
        yield "Boxes are left out, since this format holds masks only. The formats mot and masks hold boxes."
    keeps_scores = writer.holds_scores or (segmentation.has_boxes and writer.holds_boxes)
    if not keeps_scores and any(each.score is not None for each in segmentation.description.regions.values()):
        yield f"The format {format.title} holds no scores: {sidecar.FILE_NAME} has one for each region."
    if writer.omits_empty_frames and _skips_frames(segmentation):
        yield (
            f"{format.title} cannot say which frames are not labelled: {sidecar.FILE_NAME} does, but other tools will "
            "take them as empty."
        )
    yield from _unheld_by_frame(writer, format, segmentation)


def _skips_frames(segmentation: Segmentation) -> bool:
    frames, timeline = segmentation.frames, segmentation.positions or segmentation.timeline
    if segmentation.positions is None or segmentation.counts_from is not None:
        return bool(frames) and len(frames) <= max(frames) - min(1, *frames)
    return len(frames) < len(timeline)


def _without_id_0(segmentation: Segmentation, name: str, writer: Writer) -> Segmentation:
    """Many trackers count their tracks from 0."""
    described = segmentation.description
    if writer.holds_id_0 or segmentation.content != "boxes" or BACKGROUND not in described.regions:
        return segmentation
    used = (segmentation.instances(frame).ids for frame in segmentation.frames)
    spare, regions = 1 + max(int(ids.max(initial=0)) for ids in used), dict(described.regions)
    regions[spare] = msgspec.structs.replace(regions.pop(BACKGROUND), id=spare)
    writer.remark(f"{name}: the id 0 is written as {spare}, since 0 is the background.")
    return Relabelled(segmentation, {BACKGROUND: spare}, msgspec.structs.replace(described, regions=regions))


def _fit(name: str, chosen: dict[str, Segmentation], format: Format, is_result: bool, level: int | None) -> None:
    """Pick the level in place, and refuse what the format cannot hold."""
    if len(chosen) > 1 and (is_result or not format.annotators):
        holder = "a result" if is_result else format.name
        choice = f"choose among {listing(chosen)} with {option('annotator')}"
        raise InputError(f"{name}: {holder} holds one annotator; {choice}")
    for annotator, segmentation in chosen.items():
        if level is not None:
            chosen[annotator] = OneLevel(segmentation, level - 1)
        elif len(segmentation.levels) > 1 and not (format.levels and is_result):
            count = len(segmentation.levels)
            raise InputError(
                f"{name}: has {count} levels and {format.name} holds one; choose it with {option('level')}"
            )


class OpenExport:
    """An export whose folder has been checked. Add the clips in any order, then commit."""

    def __init__(
        self, dataset: Dataset, output: FolderOutput, options: ExportOptions, progress: Progress = no_progress
    ) -> None:
        """No clip is loaded, so their labels may be yet to compute."""
        self._dataset, self._output, self._options, self._progress = dataset, output, options, progress
        self._format = find_format(options.format, to_write=True)
        self.clips = dataset.select(videos=options.videos)
        with blame(output.path):
            self._replacement = Replacement(
                output,
                self._format,
                self.clips,
                is_result=any(_is_result(clip, options) for clip in self.clips),
                frames=options.frames,
                nameless=len(dataset.clips) == 1 and not any(clip.pictures for clip in self.clips),
            )
        self._writer = self._format.writer_class()(output.stage, single=self._replacement.single, advance=self._advance)
        self._writer.classes.is_same_format = dataset.format == self._format.name
        if self._replacement.continues:
            self._writer.keep(output.path, [clip.name for clip in self.clips])
        self._truth = self._follow_truth()
        if self._truth is None:
            self._writer.classes.follow_list(dataset.class_list)
        self._classes: set[str] = set()
        self._written: list[sidecar.VideoNotes] = []
        self._annotators: set[str] = set()
        self._left_out = LeftOut()
        self._filter = WorkFilter(assigned=options.assigned, approved=options.approved)
        self._undecided: list[str] = []
        self._only_boxes: list[str] = []
        self._readers_remarks = dict.fromkeys(dataset.remarks)
        self._done = self._frames = self._all_frames = self._unreviewed = 0

    def _follow_truth(self) -> Dataset | None:
        if not self._writer.takes_true_numbers or not all(_is_result(clip, self._options) for clip in self.clips):
            return None
        truth = self._options.truth
        if truth is None:
            truth = truth_beside(self._output.path, self._format, self.clips, is_single=self._dataset.single)
            if truth is None:
                return None
            self._writer.remark(
                f"Classes and objects are numbered as in {truth.path}, the truth that was exported beside this result; "
                f"{option('truth')} names another."
            )
        classes = true_classes(truth)
        with blame(self._output.path):
            self._writer.classes.follow(classes)
        return truth

    def _advance(self) -> None:
        self._done += 1
        if len(self.clips) > 1:
            self._progress(len(self._written), len(self.clips))
        else:
            self._progress(self._done, max(self._done, self._frames))

    def add(self, clip: Clip) -> None:
        """Load one video and write it to the stage."""
        with blame(self._output.path):
            if video := self._prepare(clip):
                self._write(video)

    def _select(self, clip: Clip) -> dict[str, Segmentation]:
        """Whose work the video is written with. What that leaves out is noted."""
        options = self._options
        chosen = _choose(clip, options, self._filter)
        if not self._writer.needs_masks:
            chosen = {name: with_box_frames(each) for name, each in chosen.items()}
        self._annotators.update(chosen)
        if options.preferred in chosen and _can_write(self._writer, preferred := chosen[str(options.preferred)]):
            chosen = {str(options.preferred): preferred}
        left_out = LeftOut.of(chosen.values())
        self._left_out = self._left_out.plus(left_out._replace(boxes_only=0) if self._writer.holds_boxes else left_out)
        self._readers_remarks |= dict.fromkeys(remark for each in chosen.values() for remark in each.remarks)
        if chosen and self._writer.needs_masks and all(each.content == "boxes" for each in chosen.values()):
            self._only_boxes.append(clip.name)
        written = {name: each for name, each in chosen.items() if _can_write(self._writer, each)}
        if options.preferred and len(written) > 1:
            self._undecided.append(clip.name)
            return {}
        self._all_frames += sum(len(each.timeline) for each in (written or chosen).values())
        return written

    def count(self) -> ExportCount:
        """In place of `add` and `commit`. It reads which frames there are, and writes nothing."""
        frames, names = 0, []
        for done, clip in enumerate(self.clips):
            self._progress(done, len(self.clips))
            if chosen := self._select(clip):
                frames += sum(len(each.frames) for each in chosen.values())
                names.append(clip.name)
        remarks = [*self._filter.remarks(), *self._remarks_on_videos(names)]
        return ExportCount(len(names), frames, self._all_frames, self._left_out, remarks)

    def _prepare(self, clip: Clip) -> ExportVideo | None:
        options, is_result, chosen = self._options, _is_result(clip, self._options), self._select(clip)
        frame_offset = 0 if any(each.is_annotation for each in chosen.values()) else None
        if options.subset and chosen:
            chosen = restrict(clip.name, chosen, options.subset)
        if not chosen:
            return None
        _fit(clip.name, chosen, self._format, is_result, options.level)
        for name, each in chosen.items():
            for loss in _losses(self._writer, self._format, each):
                self._writer.remark(loss)
            each = _without_id_0(each, clip.name, self._writer)
            if not each.has_names and (placed := on_pictures(clip.pictures, each)):
                each, frame_offset = placed, 0
            if not each.has_regions and (shape := ExportVideo(clip.name, {name: each}, pictures=clip.pictures).shape):
                each = each.fitted(shape)
            chosen[name] = each if self._writer.holds_masks and each.frames else Boxed(each)
        truth = true_video(self._truth, clip.name) if self._truth else None
        return ExportVideo(clip.name, chosen, is_result, clip.pictures, frame_offset, truth)

    def _write(self, video: ExportVideo) -> None:
        writer, chosen = self._writer, video.segmentations
        writer.classes.reserve(video.sole.description.regions.values())
        self._classes.update(
            region.category for each in chosen.values() for region in each.description.regions.values()
        )
        self._frames += len(video.frames)
        notes = writer.add(video)
        if self._options.frames:
            parts = [FRAMES_FOLDER, *([] if writer.single else [video.folder_name])]
            writer.write_pictures(video, parts, ".png", every=True)
        notes.frames = dict(video.frames)
        notes.shape, notes.is_result = video.shape, video.is_result
        notes.annotators = {name: sidecar.AnnotatorNotes.of(each.description) for name, each in chosen.items()}
        self._unreviewed += sum(len(ids) for each in chosen.values() for ids in each.description.unreviewed.values())
        self._written.append(notes)

    def _remarks_on_omissions(self) -> list[str]:
        written = [notes.name for notes in self._written]
        return [*self._filter.remarks(), *self._left_out.remarks(), *self._remarks_on_videos(written)]

    def _remarks_on_videos(self, written: Sequence[str]) -> list[str]:
        remarks, accounted = [], {*self._filter.emptied, *self._undecided, *self._only_boxes, *written}
        if written and (empty := [clip.name for clip in self.clips if clip.name not in accounted]):
            by = f" by {listing(self._options.annotators)}" if self._options.annotators else ""
            remarks.append(f"Left out {counted(len(empty), 'video')} with nothing{by} to export: {listing(empty)}.")
        if self._only_boxes:
            remarks.append(
                f"Left out {listing(self._only_boxes)}: there are only boxes, and {self._format.title} needs masks."
            )
        if self._undecided:
            remarks.append(
                f"Left out {listing(self._undecided)}: several annotators other than {self._options.preferred} have "
                "labelled there, so choose one of them."
            )
        return remarks

    def commit(self) -> Exported:
        """Only now does the folder change."""
        source, output, writer = self._dataset.path, self._output, self._writer
        if unknown := [
            name for name in self._options.annotators if name not in self._annotators | self._filter.dropped
        ]:
            raise InputError(f"{source}: has no work by {listing(unknown)}")
        if not self._written:
            what = "masks" if self._only_boxes else "such work" if self._filter.emptied else "finished frame"
            raise InputError(" ".join([f"{source}: has no {what} to export.", *self._remarks_on_omissions()]))
        with blame(output.path):
            writer.finish()
            videos, staying, stale = self._replacement.settle(self._written)
            files = sorted({*files_under(output.stage), *staying})
        write_json(output.stage / sidecar.FILE_NAME, sidecar.Sidecar(sidecar.VERSION, self._format.name, videos, files))
        output.commit(stale)
        if changed := [
            f"{name or 'no class'} from {old} to {new}" for name, (old, new) in writer.classes.changed.items()
        ]:
            writer.remark(f"Some classes have other numbers in {self._format.title}: {listing(changed)}.")
        if not self._truth and writer.classes.invented and any(notes.is_result for notes in self._written):
            numbers = listing((f"{n} {name}" for name, n in writer.classes.invented.items()), 100)
            writer.remark(f"The classes got the numbers {numbers}; {option('truth')} gives them a truth's instead.")
        if self._dataset.class_list and (unlisted := sorted(self._classes - {"", *self._dataset.class_list})):
            writer.remark(f"The project's list lacks {listing(unlisted)}, which some regions have as their class.")
        if self._unreviewed:
            masks = counted(self._unreviewed, "mask")
            writer.remark(f"{masks} that nobody has reviewed: {sidecar.FILE_NAME} lists them.")
        remarks = [*self._readers_remarks, *self._remarks_on_omissions(), *writer.remarks, *self._replacement.remarks]
        return Exported(len(self._written), self._frames, remarks)

    def write_all(self) -> Exported:
        for clip in self.clips:
            self.add(clip)
        return self.commit()


def export(dataset: Dataset, folder: Path, options: ExportOptions, progress: Progress = no_progress) -> Exported:
    with FolderOutput(folder, Inputs(dataset, options.truth), overwrite=options.overwrite) as output:
        return OpenExport(dataset, output, options, progress).write_all()


def count_export(dataset: Dataset, options: ExportOptions, progress: Progress = no_progress) -> ExportCount:
    with TemporaryDirectory() as scratch, FolderOutput(Path(scratch, "export"), Inputs()) as output:
        return OpenExport(dataset, output, options, progress).count()


def export_to_stage(clip: Clip, folder: Path, format: str) -> None:
    """As one part of a larger output, whose stage holds `folder`."""
    with FolderOutput(folder, Inputs(), in_project=True) as output:
        OpenExport(Dataset("arrays", folder, {clip.name: clip}), output, ExportOptions(format)).write_all()
