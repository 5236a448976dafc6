"""Bringing in work that was done on a copy of the project, or that a sync service set aside."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from ..errors import InputError, blame
from ..files import files_in
from ..labels.annotation import Annotation, Changes, Key
from ..labels.edits import replace_everything
from .annotators import read_revisions, read_work
from .project import Project, annotator_folders, unique_name
from .store import WORK_FILE, Store
from .videos import OpenVideo
from .workspace import Workspace


def _replace(project: Project, annotator: str, video: str, items: Changes, revisions: Sequence[int]) -> None:
    record = project.videos[video]
    opened = OpenVideo(video, None, record.shape or (0, 0), dict(record.frames))
    with Workspace(project, annotator) as workspace:
        document = workspace.document(opened)
        document.apply(replace_everything(document.annotation, items, "Bring in a copy"))
        if revisions:
            workspace.adopt_revisions(video, revisions)


def _bring_in(project: Project, annotator: str, video: str, items: Changes, revisions: list[int]) -> str:
    """Each save adds a random number to a video's revisions, so the lists tell who has seen whose changes."""
    name = annotator
    for attempt in range(100):
        folder = project.annotator_folder(name)
        ours = read_revisions(folder, video)
        if (revisions and revisions[-1] in ours) or read_work(folder, video) == items:
            return ""
        if not ours or ours[-1] in revisions:
            break
        name = f"{annotator} (copy{f' {attempt + 1}' if attempt else ''})"
    if name != annotator:  # the same person must not count twice in scores
        facts = msgspec.structs.replace(Annotation((1, 1), items).facts, derived=True)
        items = {**items, Key("video"): facts}
    _replace(project, name, video, items, revisions)
    return (
        f"Took {annotator}'s work on {video}."
        if name == annotator
        else f"{annotator} changed {video} on both sides; the copy's version is kept as “{name}”."
    )


def merge_project(project: Project, copy: Project) -> list[str]:
    """Returns what was done. Videos that only the copy has are added."""
    remarks = []
    for video, theirs in copy.videos.items():
        ours = project.videos.get(video)
        if (
            ours
            and ours.shape
            and theirs.shape
            and (ours.shape, ours.fingerprint) != (theirs.shape, theirs.fingerprint)
        ):
            raise InputError(f"{copy.root}: its {video} is another video than this project's")
    for video, theirs in copy.videos.items():
        ours, pictures = project.videos.get(video), copy.pictures_of(video)
        if ours is None or (ours.shape is None and theirs.shape):
            project.put_video(
                msgspec.structs.replace(
                    theirs, pictures=ours.pictures if ours else project.relative(pictures) if pictures else None
                )
            )
        project.save()
        for annotator, folder in annotator_folders(copy.root).items():
            if items := read_work(folder, video):
                remarks.append(
                    _bring_in(project, project.annotator_name(annotator), video, items, read_revisions(folder, video))
                )
    return list(filter(None, remarks))


def save_copy(workspace: Workspace, root: Path) -> None:
    """A new project with all that can still be read of the old one, and with the work that is only in memory."""
    old, new = workspace.project, Project(root)
    if new.on_disk:
        raise InputError(f"{root}: is a project already")
    new.take_records(old)
    new.save()
    with suppress(InputError, OSError):  # the old drive may be gone
        if old.on_disk:
            merge_project(new, old)
    for video, annotation in workspace.annotations_in_memory().items():
        if items := dict(annotation.items()):
            _replace(new, workspace.annotator, video, items, [])


def keep_conflicted_copies(project: Project, annotator: str) -> list[str]:
    """Sync services name the loser of a conflict like `work (conflicted copy).sqlite`. Call it before claiming."""
    remarks = []
    folder = project.annotator_folder(annotator)
    for path in [path for path in files_in(folder, [".sqlite"]) if path.name != WORK_FILE]:
        store = Store(folder, path.name)
        for video in filter(project.videos.__contains__, store.videos()):
            remarks.append(_bring_in(project, annotator, video, store.items(video), store.revisions(video)))
        path.rename(path.with_name(unique_name(f"{path.name}.kept", (each.name for each in folder.iterdir()))))
    return [f"A sync service had left a conflicted copy. {remark}" for remark in remarks if remark]


def rename_annotator(project: Project, old: str, new: str) -> None:
    """Nobody may be working as either."""
    new = project.annotator_name(new) if new.casefold() != old.casefold() else new.strip()
    source, target = project.annotator_folder(old), project.annotator_folder(new)
    if target.exists() and not target.samefile(source):
        raise InputError(f"{new} is an annotator already")
    with Workspace(project, old) as workspace:
        if workspace.read_only:
            raise InputError(workspace.read_only)
    _move(source, target)
    assignments = {
        video: [new if name == old else name for name in names] for video, names in project.settings.assignments.items()
    }
    project.change_settings(assignments=assignments)
    project.save()


def _move(source: Path, target: Path) -> None:
    if source.exists():
        with blame(source):
            source.rename(target)
