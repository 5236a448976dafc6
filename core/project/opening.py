"""The slow part of opening a project or a video. It runs on another thread, or before Qt is loaded."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, listing
from ..labels.editing.edits import Edit, import_segmentation
from ..labels.editing.verdicts import content_digest
from ..labels.segmentation import Segmentation
from .document import Document
from .intake.copies import keep_conflicted_copies
from .project import Project, unique_name
from .sources import LinkedDatasets, open_project
from .storage.annotators import work_stamp
from .videos import OpenVideo, read_annotators
from .workspace import Workspace

_QUICK_PIXELS, _LEAST_PIXELS = 40_000_000, 400_000
"""Labels of so many pixels are read in about a fifth of a second. A frame costs no less for being under the second."""


@dataclass(frozen=True)
class OpenRequest:
    """What the user asked to open."""

    path: Path | None = None
    annotator: str | None = None
    results: tuple[Path, ...] = ()
    project: Path | None = None
    frame_offset: int | None = None
    video: str | None = None
    """The one to begin with, if not the first."""


class Place(NamedTuple):
    video: str
    frame: int


class FileStamps(NamedTuple):
    """Each changes when the files that it stands for do."""

    colleagues: object = None
    results: object = None


@dataclass
class OpenedWork:
    """A project, an annotator's workspace in it and one of its videos. Whoever takes it closes the workspace."""

    datasets: LinkedDatasets
    workspace: Workspace
    video: OpenVideo | None = None
    document: Document | None = None
    unread: Segmentation | None = None
    """In place of the document: a dataset's labels that take long to read. `open_document` takes what was read."""
    others: dict[str, Segmentation] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    videos: list[str] = field(default_factory=list)
    """When a project has just been opened, those that the path stands for."""
    stamps: FileStamps = field(default_factory=FileStamps)
    frame: int | None = None
    """Where the user stopped last time."""


def file_stamps(datasets: LinkedDatasets, video: OpenVideo, annotator: str) -> FileStamps:
    project = datasets.project
    colleagues = {
        name: work_stamp(project.annotator_folder(name), video.name)
        for name in project.annotators()
        if name != annotator
    }
    return FileStamps({name: time for name, time in colleagues.items() if time}, datasets.result_stamps(video.name))


def can_create(root: Path) -> bool:
    return os.access(next(folder for folder in (root, *root.parents) if folder.exists()), os.W_OK)


def open_workspace(project: Project, annotator: str, *, take_over: bool = False) -> Workspace:
    remarks = []
    with suppress(InputError):  # the copy stays where it is, for the next time that the annotator's file is free
        remarks = keep_conflicted_copies(project, project.annotator_name(annotator))
    workspace = Workspace(project, annotator, take_over=take_over)
    workspace.remarks += remarks
    return workspace


def open_document(workspace: Workspace, video: OpenVideo, imported: Edit | None = None) -> Document:
    document = workspace.document(video, imported)
    annotation = document.annotation
    video.include({*annotation.labelled_frames(), *annotation.tubes_by_frame()})
    # These results are cached, so computing them here keeps the window quick.
    content_digest(annotation)
    annotation.unreviewed_boxes()
    annotation.frame_states()
    annotation.labels(next(iter(video.frames)))
    return document


def _takes_long(labels: Segmentation, video: OpenVideo) -> bool:
    return len(labels.frames) * max(video.shape[0] * video.shape[1], _LEAST_PIXELS) > _QUICK_PIXELS


def load_video(
    datasets: LinkedDatasets, workspace: Workspace, video: str | OpenVideo | None, *, at_once: bool = False
) -> OpenedWork:
    """What cannot be read is listed among the problems, and the rest opens. `at_once` may leave labels `unread`."""
    work = OpenedWork(datasets, workspace)
    if video is None:
        return work
    try:
        opened = work.video = datasets.open(video) if isinstance(video, str) else video
    except InputError as error:
        work.problems.append(str(error))
        return work
    with opened.tolerating():
        if at_once and (labels := workspace.unread_labels(opened)) and _takes_long(labels, opened):
            work.unread = labels
        else:
            work.document = open_document(workspace, opened)
    with suppress(OSError):
        work.stamps = file_stamps(datasets, opened, workspace.annotator)
    work.others = read_annotators(datasets.project.root, opened, but=workspace.annotator)
    work.problems, opened.problems = opened.problems, []
    return work


def load_project(
    request: OpenRequest,
    default_annotator: str,
    before_claiming: Callable[[], object] = lambda: None,
    *,
    at_once: bool = False,
    places: Mapping[str, Place] | None = None,
) -> OpenedWork:
    """`before_claiming` runs once the path is known to be good: the place to close what was open.

    `places` says by a project's folder where the user stopped. A request for a video or for results goes before that.
    """
    assert request.path is not None
    datasets, videos = open_project(request.path, request.project, request.frame_offset)
    if request.video is not None and request.video not in videos:
        raise InputError(f"{request.path}: has no video {request.video!r}; it has {listing(videos)}")
    problems, first = list(datasets.project.problems), request.video or next(iter(videos), None)
    place = None if request.video or request.results else (places or {}).get(str(datasets.project.root))
    first = place.video if place and place.video in videos else first
    for result in request.results:
        try:
            datasets.add_result(result, first, request.frame_offset)
        except InputError as error:
            problems.append(str(error))
    opened: OpenVideo | str | None = first
    if first and len(datasets.project.videos) == 1 and not datasets.project.on_disk:
        opened = datasets.open(first)  # with nothing else to show, this is an error
    annotator = datasets.project.annotator_name(request.annotator or default_annotator)
    before_claiming()
    work = load_video(datasets, open_workspace(datasets.project, annotator), opened, at_once=at_once)
    work.workspace.fingerprint_all()
    work.problems[:0], work.videos = problems, videos
    work.frame = place.frame if place and place.video == first else None
    return work


def add_annotator(project: Project, video: OpenVideo, name: str, labels: Segmentation) -> str:
    """Stores the labels under this name or, if that is taken, under a numbered one. Returns the name."""
    name = unique_name(name, [*project.annotators(), *video.truths])
    with Workspace(project, name) as workspace:
        workspace.document(video).apply(import_segmentation(labels))
    return name
