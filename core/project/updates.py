"""After a correction, the propagated frames beside it are tracked again, nearest first.

What is found joins the correction's own step, so one undo takes back both, and nothing that could be redone is lost.
Only masks that a tracker made are replaced, and none is added.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count, takewhile

import msgspec

from ..assist.correcting.neighbours import NewPasses, Turn
from ..assist.propagation import UNFINISHED, PropagatedFrame, PropagationPlan, admit, is_key
from ..assist.review import Place
from ..labels.annotation import Annotation, Item, Key, RegionMask
from .document import Change
from .editor import Editor
from .storage.store import Step

_PASS_NUMBERS = count()


def _is_tracked(entry: RegionMask | None) -> bool:
    """Adopted masks await review too, but come from no key frame."""
    return entry is not None and not is_key(entry) and any(entry.sources)


def _pixels(item: Item | None) -> bytes:
    return item.packed if isinstance(item, RegionMask) else b""


def _correction_in(step: Step) -> tuple[int, set[int]] | None:
    """The frame and the regions that a step has redrawn, if it changes masks on one frame only."""
    if len(frames := {key.frame for key in step.after if key.kind == "mask"}) != 1:
        return None
    regions = {
        key.id
        for key, item in step.after.items()
        if isinstance(item, RegionMask) and is_key(item) and item.packed not in (b"", _pixels(step.before[key]))
    }
    return (min(frames), regions) if regions else None


@dataclass(eq=False)
class _Front:
    """How far one correction has been carried in one direction."""

    key: int
    direction: int
    regions: set[int]
    steps: list[Step]
    """The correction, and any later ones of these regions. Masks join the last that has not been undone."""
    number: int | None = None
    """Of the pass that is under way."""
    ahead: list[int] = field(default_factory=list)
    """The frames that this pass has not reached, the farthest first."""
    distance: int = 0
    key_masks: dict[int, bytes] = field(default_factory=dict)
    marked: dict[Key, int] = field(default_factory=dict)
    """The masks that carry the `UNFINISHED` mark, each with the checksum that it replaces."""
    touched: set[int] = field(default_factory=set)
    """The regions that it has changed. Where frames are divided into regions, those next to its own change too."""

    def is_outdated_by(self, key: Key, item: Item | None) -> bool:
        """A pass works on a copy of the labels. Accepting a frame leaves it valid, but a cut or an absence does not."""
        if key.kind != "mask" or key.id not in self.regions:
            return key.kind == "cut"
        return not _pixels(item) or (key.frame == self.key and _pixels(item) != self.key_masks.get(key.id))


class NeighbourUpdates:
    """The corrections in one editor that are still to be carried on.

    Its owner passes every change to `notice`, has each `next_turn` tracked anywhere, and hands the answer to `keep`.
    """

    def __init__(self, editor: Editor) -> None:
        self._editor, self._document = editor, editor.document
        self._fronts: list[_Front] = []
        self._is_writing = False
        self.frames: set[int] = set()
        """Those that it has updated. The owner may clear it."""

    @property
    def pending(self) -> bool:
        return bool(self._active())

    @property
    def is_about_to_begin(self) -> bool:
        """Whether a pass has to begin, or to begin again."""
        return any(front.number is None for front in self._active())

    def _active(self) -> list[_Front]:
        """The others wait for their correction to be redone."""
        return [front for front in self._fronts if self._document.is_done(front.steps[0])]

    def stop(self) -> None:
        """What has been found stays, and propagating goes on from there."""
        self._fronts = []

    @property
    def places(self) -> list[Place]:
        """Where the pending corrections were made."""
        return list({Place(front.key, region) for front in self._active() for region in front.regions})

    def restart(self) -> None:
        for front in self._fronts:
            front.number = None

    def notice(self, change: Change) -> bool:
        """Returns whether the change came from elsewhere."""
        if self._is_writing:
            return False
        done, undone = self._document.next_undo, self._document.next_redo
        is_undo = undone is not None and change.changes == undone.before
        for front in self._fronts:
            if is_undo or any(front.is_outdated_by(*each) for each in change.changes.items()):
                front.number = None
        if done and not is_undo and change.changes == done.after:
            self.add(done)
        return True

    def add(self, step: Step) -> None:
        """Nothing comes of a step that is no correction."""
        if (correction := _correction_in(step)) is None:
            return
        frame, regions = correction
        self._fronts = self._active()
        for front in self._fronts:
            if (front.regions | front.touched) & regions:
                front.steps.append(step)
                front.number = None
        for direction in (1, -1):
            begun = (front.regions for front in self._fronts if (front.key, front.direction) == (frame, direction))
            front = _Front(frame, direction, regions.difference(*begun), [step])
            if next(self._frames_beside(front), None) is not None:
                self._fronts.append(front)

    def _frames_from(self, front: _Front) -> Iterator[int]:
        frames = self._editor.frames
        place = frames.index(front.key)
        return iter(frames[place + 1 :] if front.direction > 0 else frames[:place][::-1])

    def _frames_beside(self, front: _Front) -> Iterator[int]:
        annotation = self._document.annotation
        return takewhile(
            lambda frame: any(_is_tracked(annotation.entry(frame, region)) for region in front.regions),
            self._frames_from(front),
        )

    def _begin(self, front: _Front, recipe: PropagationPlan) -> PropagationPlan | None:
        """None if the front has nothing left to do. It starts behind the frames that were accepted on its way."""
        annotation = self._document.annotation
        for frame in self._frames_from(front):
            entries = [annotation.entry(frame, region) for region in front.regions]
            if not all(entry and entry.state == "accepted" for entry in entries):
                break
            front.key = frame
        entries_at_key = annotation.entries.get(front.key, {})
        front.key_masks = {
            region: entry.packed
            for region in front.regions & annotation.regions.keys()
            if (entry := entries_at_key.get(region)) and is_key(entry) and entry.packed
            if not annotation.regions[region].locked
        }
        front.regions = set(front.key_masks)
        front.ahead, front.distance, front.number = list(self._frames_beside(front))[::-1], 0, next(_PASS_NUMBERS)
        front.marked = {}  # the new pass has to get past the old one's marks
        if not front.ahead:
            return None
        first, last = sorted((front.key, front.ahead[0]))  # on the key frame, other regions may have to close up
        frames = range(first, last + 1)
        return replace(recipe, regions=sorted(front.regions), directions=(front.direction,), frames=frames)

    def next_turn(self, recipe: PropagationPlan) -> Turn | None:
        """What to track next, or None when all is done. `recipe` gives the engine, the quality and the cuts."""
        plans: dict[int, PropagationPlan] = {}
        for front in self._active():
            if front.number is None:
                if (plan := self._begin(front, recipe)) and front.number is not None:
                    plans[front.number] = plan
                else:
                    self._fronts.remove(front)
        waiting = [(front.distance, -front.steps[0].number, front.number or 0) for front in self._active()]
        if not waiting:
            return None
        new = NewPasses(self._document.annotation.copy(), self._editor.frames, plans) if plans else None
        return Turn(min(waiting)[2], [number for *_, number in waiting], new)

    def run(self, recipe: PropagationPlan, track: Callable[[Turn], PropagatedFrame | None]) -> None:
        """Does all that is pending, here and now."""
        while turn := self.next_turn(recipe):
            self.keep(turn, track(turn))

    def keep(self, turn: Turn, output: PropagatedFrame | None) -> None:
        """The answer is dropped if the labels have changed in a way that outdates it."""
        front = next((front for front in self._active() if front.number == turn.number), None)
        if front is None:
            return
        annotation = self._document.annotation
        changes = _with_sources(annotation, front.direction, front.marked)
        front.marked = {}
        if output is None:
            self._fronts.remove(front)
        else:
            entries = {n: each for n, each in output.entries.items() if _is_tracked(annotation.entry(output.frame, n))}
            found = admit(annotation, output._replace(entries=entries))
            self.frames.update(key.frame for key in found if key.frame != front.key)
            front.touched.update(key.id for key in found)
            changes |= found | self._mark_next(front, output.frame)
        step = next(step for step in reversed(front.steps) if self._document.is_done(step))
        self._is_writing = True
        try:
            self._document.extend(step, changes)
        finally:
            self._is_writing = False

    def _mark_next(self, front: _Front, frame: int) -> dict[Key, Item | None]:
        """If the pass never gets to the next frame, the mark there makes a later one go on, even after reopening."""
        annotation = self._document.annotation
        while front.ahead and (front.ahead[-1] - frame) * front.direction <= 0:
            front.ahead.pop()
            front.distance += 1
        for next_frame in front.ahead[-1:]:
            front.marked = {
                Key("mask", next_frame, region): entry.sources[front.direction < 0]
                for region in front.regions
                if (entry := annotation.entry(next_frame, region)) and _is_tracked(entry)
            }
        return _with_sources(annotation, front.direction, dict.fromkeys(front.marked, UNFINISHED))


def _with_sources(annotation: Annotation, direction: int, checksums: dict[Key, int]) -> dict[Key, Item | None]:
    """The changes that give tracked masks these checksums for one direction."""
    changes: dict[Key, Item | None] = {}
    for key, checksum in checksums.items():
        if (entry := annotation.entry(key.frame, key.id)) and _is_tracked(entry):
            sources = (checksum, entry.sources[1]) if direction > 0 else (entry.sources[0], checksum)
            changes[key] = msgspec.structs.replace(entry, sources=sources)
    return changes
