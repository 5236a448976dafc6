"""All that an annotator can do to their work on one video. The window's menus and `tubelab.edit` both end here."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, get_args

import msgspec

from ..assist.class_suggestions import suggest_classes
from ..assist.engines import run_plan, run_suggestions
from ..assist.propagation import PropagatedFrame, PropagationPlan, admit, is_key, whole_frames, yield_to_people
from ..errors import InputError, listing
from ..labels.annotation import Annotation, Changes, CutMark, Key, RegionMask, Status
from ..labels.boxes import Box
from ..labels.editing import clean_up, edits, presence, reshaping, tube_edits
from ..labels.editing.adopting import FoundRegion, add_found
from ..labels.editing.classifying import listed_class, set_classes
from ..labels.editing.comments import Thread, add_comment, add_reply
from ..labels.editing.edits import Edit
from ..labels.editing.partition import keep_partition
from ..labels.editing.strokes import Stroke
from ..labels.editing.verdicts import reopening_self_reviewed
from ..labels.regions import CAMERAS, CHOICES, Camera, Region, Suggestions, Value
from ..labels.runs import IGNORE, Mask
from ..labels.shaping.vertices import Difference
from ..runtime.progress import Progress
from ..video.shots import CutChoice, Shots
from ..video.source import PictureSource
from .document import Change, Document
from .pending import LateInput, MakeEdit, PendingEdits
from .project import Project
from .videos import OpenVideo


def _check_choice(value: object, choices: Collection[object], what: str) -> None:
    if value is not None and not any(value == choice for choice in choices):
        raise InputError(f"{what} is one of {listing(choices)}, not {value!r}")


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise InputError(f"{what} is text, not {value!r}")
    return value.strip()


class AddedRegions(NamedTuple):
    ids: list[int]
    """The regions that are new, or that got masks."""
    frames_left_out: int
    """Frames that are marked done, to which automatic work adds nothing."""


class Propagation:
    """One propagation, which is one step to undo. Its owner runs `work` anywhere, and hands each output to `keep`."""

    def __init__(
        self, history: PendingEdits, plan: PropagationPlan, work: Callable[[Progress], Iterable[PropagatedFrame]]
    ) -> None:
        self.plan, self.work = plan, work
        self._document, self._step = history.document, history.begin("Propagate")
        self.stopping_cuts: list[int] = []
        """The cuts that kept a region from going on."""
        self._late_stops: set[Key] = set()

    @property
    def was_undone(self) -> bool:
        return not self._document.is_done(self._step)

    @property
    def frames(self) -> list[int]:
        """Those that it has changed so far."""
        return sorted({key.frame for key in self._step.after})

    def frames_left_out(self) -> int:
        """Frames that lack one of the regions but are marked done."""
        annotation, plan = self._document.annotation, self.plan
        done = filter(plan.wants, whole_frames(annotation))
        return sum(any(annotation.entry(frame, region) is None for region in plan.regions) for frame in done)

    def notice(self, change: Change) -> None:
        """The work runs on a copy of the labels, and knows nothing of cuts and absences that are marked meanwhile."""
        self._late_stops.update(key for key in change.changes if self._is_stop(key))

    def _is_stop(self, key: Key) -> bool:
        item = self._document.annotation.get(key)
        return item == CutMark(True) or (isinstance(item, RegionMask) and is_key(item) and not item.packed)

    def _passed_a_stop(self, region: int, key_frame: int, frame: int) -> bool:
        first, last = sorted((key_frame, frame))
        return any(
            (first < key.frame <= last if key.kind == "cut" else key.id == region and first < key.frame < last)
            and self._is_stop(key)
            for key in self._late_stops
        )

    def keep(self, output: PropagatedFrame) -> None:
        if output.stopped_by_cut:
            self.stopping_cuts.append(output.frame)
        late = {n for n, (key_frame, _) in output.keys.items() if self._passed_a_stop(n, key_frame, output.frame)}
        entries = {region: entry for region, entry in output.entries.items() if region not in late}
        self._document.extend(self._step, admit(self._document.annotation, output._replace(entries=entries)))

    def end(self) -> None:
        self._document.end(self._step)


class Editor:
    """Edits one annotator's work on one video. The window's session, or a `tubelab.edit` block, owns it.

    Each method is one step to undo, and is saved in the background. It raises `InputError` if it cannot be done, and
    otherwise returns whether anything changed, or the id of what it made. Where it takes `frames`, None means all.
    """

    def __init__(self, project: Project, video: OpenVideo, document: Document) -> None:
        self.project, self.video, self.document = project, video, document
        self.history = PendingEdits(document)

    @property
    def annotation(self) -> Annotation:
        return self.document.annotation

    @property
    def frames(self) -> list[int]:
        return list(self.video.frames)

    def apply(self, make: MakeEdit, late_input: LateInput | None = None) -> bool:
        """The path of every edit. With `late_input`, it counts as a change even if its mask is still to come."""
        return self.apply_exactly(lambda each: keep_partition(each, make(each)), late_input)

    def apply_exactly(self, make: MakeEdit, late_input: LateInput | None = None) -> bool:
        """For labels that are given whole, which must arrive as they are, even with gaps."""
        return self.history.apply(lambda each: reopening_self_reviewed(each, make(each)), late_input) is not None

    def undo(self) -> Change | None:
        return self.history.undo()

    def redo(self) -> Change | None:
        return self.history.redo()

    def region(self, region: int) -> Region:
        if not isinstance(region, int) or region not in self.annotation.regions:
            known = listing(self.annotation.regions) or "none"
            raise InputError(f"{self.video.name} has no region {region!r}; it has {known}")
        return self.annotation.regions[region]

    def check_frame(self, frame: int) -> None:
        if not isinstance(frame, int) or frame not in self.video.frames:
            frames = self.video.frames
            raise InputError(f"{self.video.name} has no frame {frame!r}; its frames are {min(frames)} to {max(frames)}")

    def check_range(self, frames: range | None) -> None:
        if frames is not None and not (isinstance(frames, range) and frames and frames.step == 1):
            raise InputError(f"frames are consecutive, such as range(3, 8), not {frames!r}")

    def _apply_to(self, regions: Sequence[int], make: MakeEdit, frames: range | None = None) -> bool:
        """The regions are looked up whenever the edit is made, since it may be made again after a late answer."""
        self.check_range(frames)

        def checked(annotation: Annotation) -> Edit:
            for region in regions:
                self.region(region)
            return make(annotation)

        return self.apply(checked)

    def _one_or_several(self, region: int | Collection[int]) -> list[int]:
        given = region if isinstance(region, Collection) and not isinstance(region, str) else [region]
        return [self.region(each).id for each in given]

    def _apply_to_each(self, region: int | Collection[int], make: Callable[[Annotation, int], Edit]) -> bool:
        """As one step. The edit of one region must not depend on that of another."""
        regions = self._one_or_several(region)
        return self._apply_to(regions, lambda each: edits.together([make(each, n) for n in regions]))

    def _change_region(self, region: int, label: str, **fields: object) -> bool:
        return self._apply_to([region], lambda each: edits.change_region(each, region, label, **fields))

    # Regions

    def add_region(self, name: str = "", category: str = "") -> int:
        """It goes on top of the others."""
        fresh = edits.fresh_region(self.annotation)
        category = listed_class(_text(category, "A class"), self.project.settings.classes)
        region = msgspec.structs.replace(fresh, name=_text(name, "A name") or fresh.name, category=category)
        self.apply(lambda _: edits.add_region(region))
        return region.id

    def reserve_region(self, region: Region) -> bool:
        """Adds a region whose first drawing is still open, so that nothing else takes its id."""
        return region.id not in self.annotation.regions and self.apply(lambda _: edits.add_region(region))

    def rename(self, region: int, name: str) -> bool:
        if not _text(name, "A name"):
            raise InputError("A region needs a name")
        return self._change_region(region, "Rename", name=name.strip())

    def set_class(self, region: int | Collection[int], category: str) -> bool:
        """Of one region or several. If the project has a list of classes, it has to be one of them, or empty."""
        return self.set_classes(dict.fromkeys(self._one_or_several(region), category))

    def set_classes(self, classes: Mapping[int, str]) -> bool:
        wanted, listed = {n: _text(name, "A class") for n, name in classes.items()}, self.project.settings.classes
        return self._apply_to(list(wanted), lambda each: set_classes(each, wanted, listed))

    def set_colour(self, region: int, colour: str) -> bool:
        if not re.fullmatch("#[0-9a-fA-F]{6}", _text(colour, "A colour")):
            raise InputError(f"A colour is written as #rrggbb, not {colour!r}")
        return self._change_region(region, "Change colour", colour=colour.strip())

    def set_locked(self, region: int | Collection[int], locked: bool = True) -> bool:
        label = "Lock" if locked else "Unlock"
        return self._apply_to_each(region, lambda each, n: edits.change_region(each, n, label, locked=bool(locked)))

    def set_attribute(
        self, region: int | Collection[int], attribute: str, value: Value | None, frames: range | None = None
    ) -> bool:
        """None unsets it. Attributes that the project does not define take any text or flag."""
        own = {spec.name: spec for spec in self.project.settings.attributes}.get(_text(attribute, "An attribute"))
        flag = (True, False) if own and own.kind == "flag" else ()
        if choices := CHOICES.get(attribute) or (own.choices if own else ()) or flag:
            _check_choice(value, choices, attribute)
        if not isinstance(value, str | bool | None):
            raise InputError(f"{attribute} is text, True or False, not {value!r}")
        self.check_range(frames)
        return self._apply_to_each(region, lambda each, n: edits.set_attribute(each, n, attribute, value, frames))

    def restack(self, region: int, steps: int) -> bool:
        """Moves it up the stack, where it covers more, or down for negative `steps`."""
        return self._apply_to([region], lambda each: edits.restack(each, region, steps))

    def merge(self, region: int | Collection[int], into: int, frames: range | None = None) -> bool:
        """One region or several, as one step."""
        regions = self._one_or_several(region)
        return self._apply_to([*regions, into], lambda each: edits.merge(each, regions, into, frames), frames)

    def swap(self, region: int, other: int, frames: range | None = None) -> bool:
        return self._apply_to([region, other], lambda each: edits.swap(each, region, other, frames), frames)

    def split(self, region: int, frame: int) -> int:
        """From `frame` onward it becomes a new region."""
        self.check_frame(frame)
        new = edits.fresh_region(self.annotation).id
        self._apply_to([region], lambda each: edits.split(each, region, frame))
        return new

    def delete(self, region: int, frames: range | None = None) -> bool:
        return self._apply_to([region], lambda each: edits.delete(each, region, frames), frames)

    def mark_absent(self, region: int, frame: int | range) -> bool:
        """On one frame or a range. Propagation does not bring it back."""
        if isinstance(frame, range):
            self.check_range(frame)
            frames = [each for each in self.frames if each in frame] or [frame[0]]
        else:
            frames = [frame]
        self.check_frame(frames[0])
        return self._apply_to([region], lambda each: presence.mark_absent(each, region, frames))

    def start_at(self, region: int, frame: int) -> bool:
        """Deletes it from all earlier frames, and keeps propagation from bringing it back there."""
        self.check_frame(frame)
        earlier = [each for each in reversed(self.frames) if each < frame]
        return self._apply_to([region], lambda each: presence.remove_beyond(each, region, earlier, "Starts here"))

    def end_at(self, region: int, frame: int) -> bool:
        """Deletes it from all later frames, and keeps propagation from bringing it back there."""
        self.check_frame(frame)
        later = [each for each in self.frames if each > frame]
        return self._apply_to([region], lambda each: presence.remove_beyond(each, region, later, "Ends here"))

    # Frames

    def apply_stroke(self, stroke: Stroke, area: Mask, label: str = "Paint") -> bool:
        return self.apply(lambda each: stroke.edit(each, area, "Erase" if stroke.erase else label))

    def replace_masks(self, frame: int, masks: dict[int, Mask]) -> bool:
        """They become the whole frame, which is then finished. Regions are made for ids that are new."""
        self.check_frame(frame)
        return self.apply_exactly(partial(_replace_masks, frame=frame, masks=masks))

    def copy_frame(self, source: int, target: int, regions: Sequence[int] | None = None) -> bool:
        """A region keeps a mask that was drawn or accepted on the target."""
        self.check_frame(source)
        self.check_frame(target)
        return self._apply_to(regions or (), lambda each: edits.copy_frame(each, source, target, regions))

    def mark_done(self, frame: int, done: bool = True) -> bool:
        """A region that a done frame lacks is absent there, and automatic work adds nothing to it."""
        self.check_frame(frame)
        return self.apply(lambda each: presence.mark_whole(each, frame) if done else edits.mark_done(frame, False))

    def reopen(self, frames: range | None = None) -> bool:
        return self._apply_to((), lambda each: edits.reopen(each, frames), frames)

    def accept(self, frames: range | None = None) -> bool:
        """Propagated and adopted masks become truth."""
        return self._apply_to((), lambda each: edits.accept(each, frames), frames)

    def review_again(self, frames: range | None = None) -> bool:
        """Accepted masks stop being truth until they are accepted again. Drawn masks and locked regions stay."""
        return self._apply_to((), lambda each: reshaping.review_again(each, frames), frames)

    # Fine work. `fine_work.py` has the same in plain numbers.

    def reshape(self, stroke: Stroke, difference: Difference) -> bool:
        return self.apply(lambda each: reshaping.reshape(each, stroke, difference, "Edit outline"))

    def move(self, stroke: Stroke, area: Mask) -> bool:
        """The stroke's region leaves its place on the frame, and takes `area`."""
        return self.apply(lambda each: reshaping.move(each, stroke, area, "Move mask"))

    def clean_up_work(
        self, plan: clean_up.CleanUp, frames: range | None = None
    ) -> Callable[[Progress], list[clean_up.CleanedFrame]]:
        """It works on a copy of the labels, in any process. Its result goes to `keep_cleaned`."""
        self.check_range(frames)
        edits.check_unlocked(self.annotation, *(self.region(region).id for region in plan.regions or ()))
        pictures = self.pictures() if plan.needs_picture else None
        return partial(clean_up.clean_frames, plan, self.annotation.copy(), frames, pictures)

    def keep_cleaned(self, cleaned: Sequence[clean_up.CleanedFrame], label: str) -> list[int]:
        """Returns the frames that changed. One that was edited in the meantime is left as it is."""
        frames = [each.frame for each in cleaned if each.is_current(self.annotation)]
        self.apply_exactly(lambda each: clean_up.keep_cleaned(each, cleaned, label))
        return frames

    # The video

    def set_camera(self, camera: Camera | None) -> bool:
        _check_choice(camera, CAMERAS, "The camera")
        return self.apply(lambda each: edits.change_video(each, "Set camera", camera=camera))

    def set_status(self, status: Status | None) -> bool:
        _check_choice(status, get_args(Status), "The status")
        return self.apply(lambda each: edits.change_video(each, "Set status", status=status))

    def add_cut(self, *frames: int) -> bool:
        """Says that a new shot begins at each of these frames."""
        if any(frame == self.frames[0] for frame in frames):
            raise InputError("A cut lies between two frames, so there is none before the first")
        return self._mark_cuts(frames, present=True)

    def remove_cut(self, *frames: int) -> bool:
        """Says that no new shot begins at these frames, whatever is detected."""
        return self._mark_cuts(frames, present=False)

    def _mark_cuts(self, frames: Sequence[int], *, present: bool) -> bool:
        for frame in frames:
            self.check_frame(frame)
        return self.apply(lambda _: presence.mark_cuts(frames, present))

    def comment(self, frame: int, x: float, y: float, text: str, about: str = "") -> bool:
        """`about` is the annotator whose work it is on. Without one, it is for everybody."""
        self.check_frame(frame)
        edit = add_comment(frame, float(x), float(y), _text(text, "A comment"), about)
        return self.apply(lambda _: edit)

    def reply(self, thread: Thread, text: str, *, resolved: bool = False) -> bool:
        edit = add_reply(thread, _text(text, "A reply"), resolved=bool(resolved))
        return self.apply(lambda _: edit)

    def restore(self, stored: Changes) -> bool:
        """Replaces everything with a backup's items."""
        items = self.video.numbering.show(stored)
        return self.apply_exactly(lambda each: edits.replace_everything(each, items, "Restore a backup"))

    # Boxes. A region's boxes are its tube.

    def set_key_box(self, region: Region, frame: int, box: Box | None) -> bool:
        """None removes the key box. Boxes between key boxes are interpolated. A region that is new is made."""
        self.check_frame(frame)
        return self.apply(lambda each: tube_edits.set_box(each, region, frame, box, self.frames))

    def cut_tube(self, region: int, frame: int) -> bool:
        self.check_frame(frame)
        return self._apply_to([region], lambda each: tube_edits.cut_tube(each, region, frame))

    def join_tubes(self, region: int, other: int) -> bool:
        return self._apply_to([region, other], lambda each: tube_edits.join_tubes(each, region, other, self.frames))

    def delete_tube(self, region: int) -> bool:
        return self._apply_to([region], lambda each: tube_edits.delete_tube(each, region))

    # Automatic work. The slow part can be pickled, so that the window can run it in another process.

    def pictures(self) -> PictureSource:
        """A reader of the caller's own, who closes it."""
        if self.video.pictures is None:
            raise InputError(f"{self.video.name}: this needs the video's pictures")
        return self.video.pictures.clone()

    def cuts(self) -> list[int]:
        """The first frame of every shot but the first. Unless they are cached, this decodes the video."""
        with closing(self.pictures()) as pictures:
            return list(Shots(pictures, CutChoice(marks=self.annotation.cut_marks())).cuts())

    def add_found(self, found: Sequence[FoundRegion], label: str) -> AddedRegions:
        """They yield to what people drew."""
        annotation = self.annotation
        done = {frame for each in found for frame in each.entries if frame in annotation.done}
        kept = [
            x._replace(entries=entries) for x in found if (entries := yield_to_people(annotation, x.entries)) or x.tube
        ]
        before = set(annotation.regions)
        changed = self.apply(lambda each: add_found(each, kept, label))
        targets = {each.target for each in kept if changed}
        return AddedRegions([n for n in annotation.regions if n not in before or n in targets], len(done))

    def begin_propagation(self, plan: PropagationPlan, weights: Path | None = None) -> Propagation:
        """No edit may be waiting for a model's answer."""
        annotation, pictures = self.annotation, self.pictures()
        self.check_range(plan.frames)
        if plan.cuts:
            plan.cuts.check(pictures)
        regions = [
            region.id
            for region in annotation.regions.values()
            if region.id in plan.regions and not region.locked
            if any(is_key(annotation.entry(frame, region.id)) for frame in annotation.frames_of(region.id))
        ]
        if not regions:
            raise InputError(
                "Draw or accept a mask first: propagation starts from those, and leaves locked regions alone."
            )
        plan = replace(plan, regions=regions)
        return Propagation(
            self.history, plan, partial(run_plan, annotation.copy(), pictures, plan, self.frames, weights)
        )

    def suggestion_work(self) -> Callable[[Progress], Suggestions]:
        """It estimates motion, rigidity and the camera's motion from optical flow."""
        return partial(run_suggestions, self.annotation.copy(), self.pictures())

    def class_suggestion_work(self, weights: Path | None = None) -> Callable[[Progress], dict[int, str]]:
        """It asks the detector about the regions that have no class."""
        classes = self.project.settings.classes
        return partial(suggest_classes, self.annotation.copy(), self.pictures(), classes, weights)

    def accept_suggestions(self, suggestions: Suggestions) -> bool:
        """They fill in only what is unset."""
        return self.apply(partial(edits.accept_suggestions, suggestions=suggestions))


def _replace_masks(annotation: Annotation, frame: int, masks: dict[int, Mask]) -> Edit:
    """A region that was drawn on the frame and is not among the masks is marked absent. Locked ones must not change."""
    shown = annotation.labels(frame).masks()
    changed = [region for region in {*masks, *shown} if masks.get(region) != shown.get(region)]
    edits.check_unlocked(annotation, *changed)
    changes: edits.Draft = {Key("done", frame): True}
    for region in annotation.entries.get(frame, {}).keys() - masks.keys():
        was_said = region != IGNORE and is_key(annotation.entry(frame, region))
        changes[Key("mask", frame, region)] = RegionMask() if was_said else None
    for region, mask in masks.items():
        changes[Key("mask", frame, region)] = RegionMask(mask.pack())
        if region != IGNORE and region not in annotation.regions:
            changes[Key("region", 0, region)] = Region.plain(region)
    return Edit("Set labels", changes)
