"""Edits that would hold up the window. They are worked out in another process, on a copy of the labels."""

from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

from ..labels.annotation import Annotation
from ..labels.editing.edits import Edit
from ..labels.editing.partition import Divided, divide_frames, frees_more_than, keep_partition, with_divided
from ..runtime.progress import Progress
from .document import Document
from .editor import Editor
from .pending import LateInput, MakeEdit
from .project import Project
from .videos import OpenVideo

Act = Callable[[Editor], bool]
"""It makes one edit, through `Editor.apply`, and can be pickled."""

_QUICK_PIXELS = 600_000
"""Where every pixel must be labelled, so many go to the neighbours in about 25 ms."""
_QUICK_MASKS, _MASKS_PER_FRAME = 400, 4
"""So many masks are stacked anew in that time. A frame itself costs as much as the second number."""


class Prepared(NamedTuple):
    revision: int
    """The document's, when the labels were copied."""
    edit: Edit
    divided: Divided


class _Rehearsal(Editor):
    """Notes the edit instead of applying it."""

    make: MakeEdit

    def apply(self, make: MakeEdit, late_input: LateInput | None = None) -> bool:
        self.make = make
        return False


def _rehearse(project: Project, video: OpenVideo, annotation: Annotation, act: Act) -> Edit:
    act(rehearsal := _Rehearsal(project, video, Document(video.name, annotation, [], lambda *_: None)))
    return rehearsal.make(annotation)


def _prepare(revision: int, annotation: Annotation, make: MakeEdit, progress: Progress) -> Prepared:
    divided = divide_frames(annotation, edit := make(annotation), None, progress)
    return Prepared(revision, with_divided(edit, divided), divided)


def is_slow_to_restack(annotation: Annotation, regions: Collection[int], frames: range | None) -> bool:
    """For merging or swapping these regions, which looks at every mask of their frames."""
    reached = {n for region in regions for n in annotation.frames_of(region) if frames is None or n in frames}
    return len(reached) > 1 and sum(len(annotation.entries[n]) + _MASKS_PER_FRAME for n in reached) > _QUICK_MASKS


def preparation(editor: Editor, act: Act, is_slow: bool = False) -> Callable[[Progress], Prepared] | None:
    """The work for another process, or None if the edit is quick. The result goes to `make_prepared`.

    `is_slow` says that `act` itself takes long, and not only handing out the pixels that it frees.
    """
    annotation, video = editor.annotation, OpenVideo(editor.video.name, frames=editor.video.frames)
    make = partial(_rehearse, editor.project, video, act=act)
    if is_slow or (annotation.every_pixel and frees_more_than(annotation, make(annotation), _QUICK_PIXELS)):
        return partial(_prepare, editor.document.revision, annotation.copy(), make)
    return None


def make_prepared(editor: Editor, act: Act, prepared: Prepared) -> bool:
    """If the labels have changed meanwhile, the edit is made again, and the frames that changed are divided again."""

    def make(annotation: Annotation) -> Edit:
        if editor.document.revision == prepared.revision:
            return prepared.edit
        return keep_partition(annotation, _rehearse(editor.project, editor.video, annotation, act), prepared.divided)

    return editor.apply_exactly(make)
