"""Copying a dataset's labels into a project, as its annotators' work."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import InputError, listing, option
from ...formats.dataset import Clip, Dataset, ReadOptions
from ...formats.registry import format_option
from ...formats.sidecar import read_sidecar
from ...labels.annotation import Annotation, Changes, Key, RegionMask
from ...labels.editing.edits import Draft, Edit, change_video, import_segmentation, replace_everything, with_boxes
from ...labels.regions import Region
from ...labels.segmentation import Segmentation
from ...labels.tubes import Tube
from ...naming import folded
from ...runtime.progress import Progress, no_progress
from ..document import Document
from ..pictures.counterparts import find_counterpart, take_video
from ..pictures.fingerprinter import record_fingerprints
from ..pictures.numbering import frames_with_work
from ..project import Project, is_project
from ..sources import LinkedDatasets, in_one_role, read_source, result_name
from ..storage.annotators import read_for_merging, read_work
from ..storage.store import Work
from ..videos import OpenVideo, assemble
from ..workspace import Workspace
from .adding import add_videos
from .copies import bring_in, merge_project, replace_work, take_links_and_settings

_FOLDERS_ABOVE = 4
_ROUNDING = 0.01
"""In pixels: how far writing a box as text may move it."""


@dataclass(frozen=True)
class Imported:
    """What an import brought in, for the user."""

    videos: list[str]
    annotators: list[str]
    frames: int
    remarks: Sequence[str] = ()


class _Incoming(NamedTuple):
    """One annotator's labels on one video, read and not yet written."""

    video: OpenVideo
    source: Segmentation
    edit: Edit


def _annotators(clip: Clip, annotator: str | None) -> dict[str, Segmentation]:
    """With a name given, a result is taken as that annotator's work; without one it is only linked."""
    found = clip.as_truth() if annotator else dict(clip.annotations() if clip.annotations else {})
    if annotator is None or not found:
        return found
    if len(found) > 1 and annotator not in found:
        raise InputError(f"{clip.name}: has several annotators; {option('annotator')} must be one of {listing(found)}")
    chosen = found.get(annotator) or next(iter(found.values()))
    if len(chosen.levels) > 1:
        raise InputError(f"{chosen.origin()}: has several levels; export one with {option('level')}, and import that")
    return {annotator: chosen}


def import_source(
    source: Path,
    root: Path,
    annotator: str | None = None,
    *,
    video: str | None = None,
    frame_offset: int | None = None,
    source_format: str | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Imported:
    """Everything is read and checked before anything is written."""
    if is_project(source):
        return _import_project(Project(root), Project(source), annotator, video, frame_offset, overwrite)
    with format_option("source_format"):
        dataset = read_source(source, ReadOptions(unreviewed=True), source_format)
    if annotator is None:
        dataset = in_one_role(dataset)
    project = Project(root)
    first, is_export = next(iter(dataset.clips.values())), _is_export(dataset)
    if video is None and dataset.single and not first.pictures and len(project.videos) == 1:
        video = next(iter(project.videos))
    _check_video(project, video, len(dataset.clips))
    names = add_videos(project, dataset, is_export=is_export) if video is None else {video: first.name}
    remarks = [
        f"{theirs} has other pictures than the project's {theirs}, so it is the video {name} here."
        for name, theirs in names.items()
        if video is None and name != theirs and theirs in project.videos
    ]
    remarks += dataset.remarks
    videos = []
    edits: dict[str, list[_Incoming]] = defaultdict(list)
    frames = 0
    for count, (name, theirs) in enumerate(names.items()):
        progress(count, len(names))
        clip = dataset.clips[theirs]
        videos.append(opened := _open(project, name))
        remarks += filter(None, [opened.followed])
        adopt = opened.adopt_any if frame_offset is None else opened.adopt
        for who, segmentation in _annotators(clip, annotator).items():
            placed = adopt(segmentation, frame_offset)
            edit = import_segmentation(placed)
            edits[project.annotator_name(who)].append(_Incoming(opened, placed, edit))
            opened.remark(*edit.remarks)
            frames += len(placed.frames)
        remarks += opened.remarks
    if not annotator and any(clip.result for clip in dataset.clips.values()):
        project.link(source, result_name(dataset), "result", names, frame_offset, source_format)
    remarks += _write(project, edits, overwrite, is_export)
    datasets = LinkedDatasets(project)
    for opened in videos:
        if project.videos[opened.name].shape or project.links:
            with suppress(InputError):  # the labels are in; the next opening tries again
                linked = datasets.open(opened.name, opened.pictures)
                remarks += linked.remarks if annotator is None else []
                record_fingerprints(project.root, linked, progress)
    return Imported(list(names), list(edits), frames, list(dict.fromkeys(remarks)))


def _is_export(dataset: Dataset) -> bool:
    return any(map(read_sidecar, [dataset.path, *dataset.path.parents][: _FOLDERS_ABOVE + 1]))


def _check_video(project: Project, video: str | None, count: int) -> None:
    if video is not None and (video not in project.videos or count > 1):
        raise InputError(
            f"{option('video')} takes one video's labels and one of the project's videos ({listing(project.videos)})"
        )


def _refusal(project: Project, annotator: str, videos: list[str]) -> InputError:
    return InputError(
        f"{project.root}: {annotator} already has work on {listing(videos)}; "
        f"choose another {option('annotator')}, or set {option('overwrite')}"
    )


def _work_by(copy: Project, video: str, annotator: str) -> tuple[str, Work] | None:
    """All of one annotator's work in the copy, finished or not, and their name there."""
    found = {name: read_for_merging(copy.annotator_folder(name), video) for name in copy.annotators()}
    found = {name: work for name, work in found.items() if work.items}
    if any(link.role == "truth" for link in copy.links.values()):
        opened = LinkedDatasets(copy).open(video)
        if copy.videos[video].shape is None:
            copy.videos[video] = opened.record(copy)
        for name in opened.truths.keys() - found.keys():
            found[name] = Work(opened.numbering.store(import_segmentation(opened.truths[name]).changes, {}), [], {})
    named = [annotator] if annotator in found else [name for name in found if folded(name) == folded(annotator)]
    if not named and folded(annotator) in map(folded, copy.annotators()):
        return None
    if not named and len(found) > 1:
        raise InputError(f"{video}: has several annotators; {option('annotator')} must be one of {listing(found)}")
    return next(((name, found[name]) for name in named or found), None)


def _import_project(
    project: Project, copy: Project, annotator: str | None, video: str | None, offset: int | None, overwrite: bool
) -> Imported:
    if annotator is None:
        if video is not None or offset is not None:
            raise InputError(
                f"With a project to import, {option('video')} and {option('frame_offset')} need {option('annotator')}"
            )
        return Imported(list(copy.videos), [], 0, merge_project(project, copy))
    if copy.problems:
        raise InputError(copy.problems[0])
    _check_video(project, video, len(copy.videos))
    works = {theirs: _work_by(copy, theirs, annotator) for theirs in copy.videos}
    found = {theirs: find_counterpart(project, copy, theirs, video, offset) for theirs in copy.videos}
    if video and not all(found.values()):
        raise InputError(
            f"{copy.root}: has other pictures than {video}; set {option('frame_offset')} to import all the same"
        )
    annotator, folder = (name := project.annotator_name(annotator)), project.annotator_folder(name)
    # Work under the same name is merged; anybody else's would replace it.
    merging = {
        theirs for theirs, work in works.items() if work and folded(work[0]) == folded(annotator) and work[1].revisions
    }
    taken = [
        ours.name
        for theirs, ours in found.items()
        if ours and works[theirs] and theirs not in merging and read_work(folder, ours.name)
    ]
    if taken and not overwrite:
        raise _refusal(project, annotator, taken)
    remarks, names, frames = [], {}, 0
    for theirs, chosen in works.items():
        ours = names[theirs] = take_video(project, copy, theirs, found[theirs])
        if found[theirs] is None and ours.name != theirs:
            remarks.append(f"The copy's {theirs} has other pictures than this project's; it is added as {ours.name}.")
        if chosen:
            work = ours.translated(chosen[1])
            frames += len(frames_with_work(work.items))
            if theirs in merging and not overwrite:
                remarks += bring_in(project, annotator, ours.name, work)
            else:
                replace_work(project, annotator, ours.name, Work(work.items, [], {}))
    copy.links.clear()  # only this annotator's work was asked for
    remarks += take_links_and_settings(project, copy, names)
    if others := [name for name in copy.annotators() if name not in {work[0] for work in works.values() if work}]:
        remarks.append(
            f"Left out the work of {listing(others)}; without {option('annotator')}, everybody's is imported."
        )
    return Imported([ours.name for ours in names.values()], [annotator], frames, remarks)


def _open(project: Project, name: str) -> OpenVideo:
    opened = assemble(project.root, project.videos[name], project.pictures_of(name), [])
    is_merely_absent = project.videos[name].shape and not opened.changed
    if opened.problems and not is_merely_absent:
        raise InputError(opened.problems[0])
    if opened.pictures:
        opened.pictures.close()
    return opened


def _corrected_tube(annotation: Annotation, imported: Tube, frames: Collection[int]) -> Draft:
    """The export's boxes on its frames, but not those that it merely put around the region's masks."""
    old = annotation.tube(imported.id)
    is_derived = all(
        (mask := annotation.mask(frame, old.id)) and box == mask.box() for frame, box in imported.boxes.items()
    )
    if is_derived and not old.boxes:
        return {}
    new = imported.over(old.only(old.boxes.keys() - frames))
    is_unchanged = new.boxes.keys() == old.boxes.keys() and all(
        np.allclose(box, old.boxes[frame], atol=_ROUNDING) for frame, box in new.boxes.items()
    )
    return with_boxes(old.id, old if is_unchanged else new)


def _corrections(annotation: Annotation, source: Segmentation, imported: Changes) -> Changes:
    """An export replaces the frames that it holds. Other frames, comments, and what its format cannot say all stay."""
    changes: Draft = {
        Key("mask", frame, region): RegionMask() if not entry.packed else None
        for frame in (source.frames if source.has_regions else ())
        for region, entry in annotation.entries.get(frame, {}).items()
    }
    tubes = {n: Tube(n, {}) for n in annotation.tubes if source.has_boxes}
    for key, item in imported.items():
        old = annotation.get(key)
        if isinstance(item, Tube):
            tubes[key.id] = item
        elif isinstance(item, Region) and isinstance(old, Region):
            changes[key] = old if item == Region.plain(item.id) else item
        elif isinstance(item, RegionMask) and isinstance(old, RegionMask):
            changes[key] = old if item.packed == old.packed else item
        elif key.kind != "done" or source.has_regions:
            changes[key] = item
    for tube in tubes.values():
        changes |= _corrected_tube(annotation, tube, source.frames)
    if Key("video") in imported:
        camera = source.description.camera or annotation.facts.camera
        changes |= change_video(annotation, "", camera=camera).changes
    return changes


def _write(project: Project, edits: dict[str, list[_Incoming]], overwrite: bool, is_export: bool) -> list[str]:
    remarks = []
    with ExitStack() as stack:
        workspaces = {name: stack.enter_context(Workspace(project, name)) for name in edits}
        work: list[tuple[Document, _Incoming]] = []
        for name, workspace in workspaces.items():
            if workspace.read_only:
                raise InputError(f"{project.root}: {workspace.read_only}")
            workspace.leave_fingerprints()
            # Asking for a document waits until earlier edits are on disk, so all are taken before the first edit.
            own = [(workspace.document(each.video), each) for each in edits[name]]
            taken = [document.video for document, _ in own if any(document.annotation.items())]
            if taken and not overwrite:
                raise _refusal(project, name, taken)
            work += own
        for _, (video, _, edit) in work:
            if edit.changes and project.videos[video.name].shape is None:  # so that its record is written only once
                project.put_video(video.record(project))
        project.save()
        for document, (video, source, edit) in work:
            annotation = document.annotation
            if not is_export or not any(annotation.items()):
                document.apply(replace_everything(annotation, edit.changes, edit.label))
                continue
            if kept := set(annotation.labelled_frames()) - source.frames.keys():
                remarks.append(f"{video.name}: the export lacks frames {listing(sorted(kept), 5)}; their labels stay.")
            document.apply(Edit(edit.label, _corrections(annotation, source, edit.changes)))
    for name, workspace in workspaces.items():
        if workspace.publish_error:
            remarks.append(f"{name}'s work is saved, but the copy for colleagues is not: {workspace.publish_error}.")
    return remarks
