"""Exporting: choosing what to write, fitting it to a format, and telling what was lost."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, counted, listing
from ..files import files_under, write_json
from ..labels.painted import LeftOut, Painted
from ..labels.runs import NO_ANSWER
from ..labels.segmentation import InMemory, Segmentation, independent
from ..labels.subsets import restrict
from ..labels.tubes import Tube, by_position
from ..labels.views import OneLevel
from ..progress import Progress, no_progress
from . import sidecar
from .dataset import SOLE_ANNOTATOR, Clip, Dataset
from .staging import staged
from .table import Format, find_format
from .writer import ExportVideo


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


@dataclass(frozen=True)
class Exported:
    videos: int
    frames: int
    remarks: list[str]


def _choose(clip: Clip, options: ExportOptions) -> tuple[dict[str, Segmentation], bool]:
    """The clip's segmentations that were asked for, and whether they are an algorithm's."""
    is_result = bool(clip.result) and (options.as_result or not clip.annotations)
    chosen = {"result": clip.result()} if clip.result and is_result else clip.as_truth()
    wanted = options.annotators or independent(chosen)
    return {name: chosen[name] for name in chosen if name in wanted}, is_result or options.as_result


def _tubes(clip: Clip, chosen: dict[str, Segmentation]) -> list[Tube]:
    painted = [each for each in chosen.values() if isinstance(each, Painted) and each.annotation.tubes]
    if painted:
        return by_position(list(painted[0].annotation.tubes.values()), list(painted[0].timeline))
    return clip.tubes() if clip.tubes else []


def _has_overlaps(segmentation: Segmentation) -> bool:
    if type(segmentation).masks is Segmentation.masks or len(segmentation.levels) > 1:
        return False
    return any(
        segmentation.labels(frame).masks() != segmentation.masks(frame)
        for frame in segmentation.frames
        if NO_ANSWER not in segmentation.labels(frame).values
    )


def _fit(name: str, chosen: dict[str, Segmentation], format: Format, is_result: bool, level: int | None) -> None:
    """Pick the level in place, and refuse what the format cannot hold."""
    if len(chosen) > 1 and (is_result or not format.annotators):
        holder = "a result" if is_result else format.name
        raise InputError(f"{name}: {holder} holds one annotator; choose among {listing(chosen)} with --annotator")
    for annotator, segmentation in chosen.items():
        if level is not None:
            chosen[annotator] = OneLevel(segmentation, level - 1)
        elif len(segmentation.levels) > 1 and not (format.levels and is_result):
            count = len(segmentation.levels)
            raise InputError(f"{name}: has {count} levels and {format.name} holds one; choose it with --level")


def export(dataset: Dataset, folder: Path, options: ExportOptions, progress: Progress = no_progress) -> Exported:
    format = find_format(options.format, to_write=True)
    clips = dataset.select(videos=options.videos)
    written = sidecar.Sidecar(sidecar.VERSION, format.name)
    names: set[str] = set()
    done = frames = unreviewed = 0

    def advance() -> None:
        nonlocal done
        done += 1
        if len(clips) > 1:
            progress(len(written.videos), len(clips))
        else:
            progress(done, max(done, frames))

    sources = [dataset.path, *(clip.pictures for clip in clips if clip.pictures)]
    with staged(folder, sources, overwrite=options.overwrite) as stage:
        writer = format.writer_class()(stage, single=len(clips) == 1, advance=advance)
        left_out = LeftOut()
        for clip in clips:
            chosen, is_result = _choose(clip, options)
            names.update(chosen)
            left_out = left_out.plus(LeftOut.of(chosen.values()))
            tubes = _tubes(clip, chosen)
            if writer.boxes_only and tubes:  # boxes need no finished frame
                chosen = chosen or {SOLE_ANNOTATOR: InMemory({})}
            else:
                chosen = {name: each for name, each in chosen.items() if each.frames}
            if options.subset and chosen:
                chosen = restrict(clip.name, chosen, options.subset)
            if not chosen:
                continue
            _fit(clip.name, chosen, format, is_result, options.level)
            video = ExportVideo(clip.name, chosen, is_result, clip.pictures, tubes)
            frames += len(video.frames)
            notes = writer.add(video)
            if options.frames:
                writer.write_pictures(
                    video, ["frames", *([] if writer.single else [video.folder_name])], ".png", every=True
                )
            notes.frames = dict(video.frames)
            notes.shape = video.sole.shape(next(iter(video.sole.frames))) if video.sole.frames else None
            if tubes and video.name not in writer.wrote_tubes:
                writer.remark("Tubes are left out: the formats mot and masks hold them.")
            if not format.overlaps and any(map(_has_overlaps, chosen.values())):
                writer.remark("Where regions overlap, only the upper one is kept; coco and masks-objects keep both.")
            notes.annotators = {name: sidecar.AnnotatorNotes.of(each.description) for name, each in chosen.items()}
            unreviewed += sum(len(ids) for each in chosen.values() for ids in each.description.unreviewed.values())
            written.videos.append(notes)
        if unknown := [name for name in options.annotators if name not in names]:
            raise InputError(f"{dataset.path}: has no work by {listing(unknown)}")
        if not written.videos:
            raise InputError(" ".join([f"{dataset.path}: has no finished frame to export.", *left_out.remarks()]))
        writer.finish()
        written.files = files_under(stage)
        write_json(stage / sidecar.FILE_NAME, written)
    if unreviewed:
        writer.remark(f"{counted(unreviewed, 'mask')} that nobody has reviewed: {sidecar.FILE_NAME} lists them.")
    return Exported(len(written.videos), frames, [*left_out.remarks(), *writer.remarks])
