"""An annotation that is being edited. Every change passes through here, to be applied, saved and announced."""

from collections.abc import Callable
from typing import NamedTuple

from ..labels.annotation import Annotation, Changes
from ..labels.editing.edits import Edit
from .storage.store import Step, Write

STEPS_KEPT = 1000


class Change(NamedTuple):
    changes: Changes
    frames: set[int]
    """Those whose label map may differ."""


class Document:
    """One annotator's work on one video, with its undo history. The workspace owns it, and the editor changes it."""

    def __init__(
        self,
        video: str,
        annotation: Annotation,
        history: list[Step],
        save: Callable[..., None],
        unstored: Changes | None = None,
    ) -> None:
        """`save` takes `Write`s and may raise to refuse them. `unstored` is saved along with the first edit."""
        self.video, self.annotation = video, annotation
        self.listeners: list[Callable[[Change], None]] = []
        self.revision = 0
        """Rises with every change."""
        self._done = [step for step in history if not step.undone]
        self._undone = [step for step in reversed(history) if step.undone]
        self._save, self._unstored = save, unstored

    @property
    def next_undo(self) -> Step | None:
        return self._done[-1] if self._done else None

    @property
    def next_redo(self) -> Step | None:
        return self._undone[-1] if self._undone else None

    def apply(self, edit: Edit) -> Step | None:
        """Returns None if the edit changes nothing."""
        before, after = {}, {}
        for key, item in edit.changes.items():
            if (old := self.annotation.get(key)) != item:
                before[key], after[key] = old, item
        return self._record(edit.label, before, after) if after else None

    def _record(self, label: str, before: Changes, after: Changes) -> Step:
        number = self._done[-1].number + 1 if self._done else 1
        step = Step(number, label, dict(before), dict(after))
        dropped = self._undone + self._done[: max(0, len(self._done) + 1 - STEPS_KEPT)]
        copy = Step(number, label, dict(step.before), dict(after))
        self._write(Write(self.video, after, copy, tuple(old.number for old in dropped)))
        self._done, self._undone = [*self._done[-(STEPS_KEPT - 1) :], step], []
        self._announce(after)
        return step

    def begin(self, label: str) -> Step:
        """An empty step, for a background job to `extend` while the user goes on working."""
        return self._record(label, {}, {})

    def is_done(self, step: Step) -> bool:
        return any(each is step for each in self._done)

    def extend(self, step: Step, changes: Changes) -> None:
        """Items that a later step has touched are left alone, so that undoing each step restores what it found."""
        if not self.is_done(step):
            return
        later = [each for each in self._done + self._undone if each.number > step.number]
        changes = {key: item for key, item in changes.items() if not any(key in each.after for each in later)}
        if not changes:
            return
        # Redoing the removal of a region would leave the masks that it has gained since.
        stale = any(key.kind == "region" and item is None for each in self._undone for key, item in each.after.items())
        before = {key: step.before.get(key, self.annotation.get(key)) for key in changes}
        dropped = tuple(each.number for each in self._undone if stale)
        self._write(Write(self.video, changes, Step(step.number, step.label, before, dict(changes)), dropped))
        self._undone = [] if stale else self._undone
        step.before.update(before)
        step.after.update(changes)
        self._announce(changes)

    def end(self, step: Step) -> None:
        """A job that changed nothing leaves nothing to undo."""
        if not step.after and self.is_done(step):
            self._write(Write(self.video, {}, None, (step.number,)))
            self._done = [each for each in self._done if each is not step]

    def undo(self) -> Change | None:
        return self._travel(self._done, self._undone)

    def redo(self) -> Change | None:
        return self._travel(self._undone, self._done)

    def _travel(self, source: list[Step], target: list[Step]) -> Change | None:
        if not source:
            return None
        step = source[-1]
        changes = dict(step.after if step.undone else step.before)
        self._write(Write(self.video, changes, Step(step.number, step.label, undone=not step.undone)))
        step.undone = not step.undone
        target.append(source.pop())
        return self._announce(changes)

    def _write(self, write: Write) -> None:
        self._save(*([Write(self.video, self._unstored)] if self._unstored else []), write)
        self._unstored = None

    def _announce(self, changes: Changes) -> Change:
        self.revision += 1
        change = Change(changes, self.annotation.apply(changes))
        for listener in self.listeners:
            listener(change)
        return change
