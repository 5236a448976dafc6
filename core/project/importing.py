"""Copying a dataset's labels into a project, as its annotators' work."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, listing
from ..formats.dataset import Clip, ReadOptions
from ..labels.annotation import Key
from ..labels.edits import Edit, import_segmentation, replace_everything
from ..labels.segmentation import Segmentation
from ..labels.tubes import place_tubes
from ..progress import Progress, no_progress
from .copies import merge_project
from .project import Project, is_project
from .sources import read_source, result_name
from .videos import OpenVideo, assemble
from .workspace import Workspace


@dataclass(frozen=True)
class Imported:
    videos: list[str]
    annotators: list[str]
    frames: int
    remarks: Sequence[str] = ()


def _annotators(clip: Clip, annotator: str | None) -> dict[str, Segmentation]:
    """With a name given, a result is taken as that annotator's work; without one it is only linked."""
    found = clip.as_truth() if annotator else dict(clip.annotations() if clip.annotations else {})
    if annotator is None or not found:
        return found
    if len(found) > 1 and annotator not in found:
        raise InputError(f"{clip.name}: has several annotators; --annotator must be one of {listing(found)}")
    chosen = found.get(annotator) or next(iter(found.values()))
    if len(chosen.levels) > 1:
        raise InputError(f"{chosen.origin()}: has several levels; export one with --level, and import that")
    return {annotator: chosen}


def import_source(
    source: Path,
    root: Path,
    annotator: str | None = None,
    *,
    video: str | None = None,
    frame_offset: int | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Imported:
    """Everything is read and checked before anything is written."""
    if is_project(source) and annotator is None:
        remarks = merge_project(Project(root), copy := Project(source))
        return Imported(list(copy.videos), [], 0, remarks)
    dataset = read_source(source, ReadOptions(unreviewed=True))
    project = Project(root)
    first = next(iter(dataset.clips.values()))
    if video is None and dataset.single and not first.pictures and len(project.videos) == 1:
        video = next(iter(project.videos))
    if video is not None and (video not in project.videos or len(dataset.clips) > 1):
        raise InputError(
            f"--video takes one video's labels and one of the project's videos ({listing(project.videos)})"
        )
    names = project.add_videos(dataset) if video is None else {video: first.name}
    edits: dict[str, list[tuple[OpenVideo, Edit]]] = defaultdict(list)
    frames = 0
    for count, (name, theirs) in enumerate(names.items()):
        progress(count, len(names))
        clip = dataset.clips[theirs]
        opened = _open(project, name)
        for who, segmentation in _annotators(clip, annotator).items():
            edits[project.annotator_name(who)].append(
                (opened, import_segmentation(opened.adopt(segmentation, frame_offset)))
            )
            frames += len(segmentation.frames)
        if clip.tubes and annotator and opened.frames:
            tubes = {Key("tube", 0, tube.id): tube for tube in place_tubes(clip.tubes(), list(opened.frames))}
            mine = edits[project.annotator_name(annotator)]
            masks = mine.pop()[1].changes if mine and mine[-1][0] is opened else {}
            mine.append((opened, Edit("Import", {**masks, **tubes})))
    if not annotator and any(clip.result or clip.tubes for clip in dataset.clips.values()):
        project.link(source, result_name(dataset), "result", names, frame_offset)
    _write(project, edits, overwrite)
    return Imported(list(names), list(edits), frames)


def _open(project: Project, name: str) -> OpenVideo:
    opened = assemble(project.videos[name], project.pictures_of(name), [])
    if opened.problems:
        raise InputError(opened.problems[0])
    if opened.pictures:
        opened.pictures.close()
    return opened


def _write(project: Project, edits: dict[str, list[tuple[OpenVideo, Edit]]], overwrite: bool) -> None:
    with ExitStack() as stack:
        workspaces = {name: stack.enter_context(Workspace(project, name)) for name in edits}
        for name, workspace in workspaces.items():
            if workspace.read_only:
                raise InputError(f"{project.root}: {workspace.read_only}")
            taken = [video.name for video, _ in edits[name] if any(workspace.document(video).annotation.items())]
            if taken and not overwrite:
                raise InputError(
                    f"{project.root}: {name} already has work on {listing(taken)}; "
                    "choose another --annotator, or pass --overwrite"
                )
        project.save()
        for name, workspace in workspaces.items():
            for video, edit in edits[name]:
                document = workspace.document(video)
                document.apply(replace_everything(document.annotation, edit.changes, edit.label))
