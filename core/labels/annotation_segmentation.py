"""An annotation, read as a segmentation, and the rules for which of its frames are truth."""

import copy
import hashlib
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal, NamedTuple

import msgspec

from ..arrays import Shape
from ..errors import counted, option
from ..frames import Frames, fill_names
from .annotation import Annotation, FrameStates
from .instances import Instance, Instances
from .regions import Region
from .runs import IGNORE, LabelMap, Mask
from .segmentation import Content, Description, Segmentation
from .tracking_rules import TrackingRules
from .tubes import Tube

Purpose = Literal["masks", "boxes", "both"]
"""What the listed frames must be complete for. With "both", a frame that is complete for either is listed."""


class LeftOut(NamedTuple):
    """How many labelled frames are not truth, by reason."""

    partial: int = 0
    unreviewed: int = 0
    boxes_only: int = 0
    with_gaps: int = 0
    """In a project that wants every pixel labelled. They are not counted as `partial` too."""

    @classmethod
    def of(cls, segmentations: Iterable[Segmentation]) -> "LeftOut":
        total = cls()
        for each in segmentations:
            if isinstance(each, AnnotationSegmentation):
                total = total.plus(each.left_out)
        return total

    def plus(self, other: "LeftOut") -> "LeftOut":
        return LeftOut(*map(sum, zip(self, other, strict=True)))

    def remarks(self) -> list[str]:
        texts = (
            f"Left out {counted(self.partial, 'partial frame')} (a region is missing between its other frames).",
            f"Left out {counted(self.unreviewed, 'unreviewed frame')} ({option('unreviewed')} takes them in).",
            f"Left out {counted(self.boxes_only, 'frame')} with boxes and no masks.",
            f"Left out {counted(self.with_gaps, 'frame')} with gaps (this project wants every pixel labelled).",
        )
        return [text for text, count in zip(texts, self, strict=True) if count]


def _covered_by_boxes(annotation: Annotation, timeline: Frames) -> set[int]:
    """Boxes are drawn through a video without a break, so a frame between two of them that has none is empty.

    Boxes on frames that are marked done say nothing about their neighbours, which an imported file may have skipped.
    """
    boxed = annotation.tubes_by_frame().keys()
    if annotation.facts.is_complete and not annotation.done.keys() >= boxed:
        return {*boxed, *timeline}
    drawn = boxed - annotation.done.keys()
    first, last = min(drawn, default=0), max(drawn, default=-1)
    return {*boxed, *(frame for frame in timeline if first <= frame <= last)}


def box_frame_states(annotation: Annotation, timeline: Frames) -> FrameStates:
    """As `Annotation.frame_states`, where a region's box serves as well as its mask."""

    def any_unboxed(regions: list[int], frame: int) -> bool:
        return any(frame not in annotation.tube(region).boxes for region in regions)

    labelled = _covered_by_boxes(annotation, timeline) | annotation.entries.keys() | annotation.done.keys()
    skipped: set[int] = set()
    for tube in annotation.tubes.values() if annotation.done else ():
        has_gaps = max(tube.boxes, default=0) - min(tube.boxes, default=0) >= len(tube.boxes)
        for before, after in pairwise(sorted(tube.boxes) if has_gaps else ()):
            if after > before + 1 and before in annotation.done and after in annotation.done:
                skipped.update(range(before + 1, after))
    states, unreviewed_boxes = FrameStates([], [], []), annotation.unreviewed_boxes()
    for frame in sorted(labelled):
        if any_unboxed(annotation.missing_regions(frame), frame) or (frame in skipped and frame not in annotation.done):
            states.partial.append(frame)
        elif frame in unreviewed_boxes or any_unboxed(annotation.unreviewed_regions(frame), frame):
            states.unreviewed.append(frame)
        else:
            states.finished.append(frame)
    return states


class _Listing(NamedTuple):
    """What was worked out for one state of the annotation."""

    mask_states: FrameStates
    states: FrameStates
    purpose: Purpose
    frames: Frames
    with_masks: set[int]
    """The frames whose masks are truth."""
    left_out: LeftOut


class AnnotationSegmentation(Segmentation):
    """An annotator's work as something to show, score and export. It follows the annotation as that is edited.

    It lists the finished frames, since only those are truth; any labelled frame can still be read. Those are the frames
    with finished masks or, if there are only boxes, the frames that the boxes cover. See also `as_boxes`.
    """

    def __init__(self, annotation: Annotation, names: Frames, name: str, *, unreviewed: bool = False) -> None:
        self.annotation = annotation
        self.takes_unreviewed = unreviewed
        self._names, self._name = names, name
        self._purpose: Purpose = "masks"
        self._listed: _Listing | None = None

    def stored_number(self, frame: int) -> int:
        """The frame's number in the annotator's file, which stays when the pictures are renumbered."""
        return frame

    def for_purpose(self, purpose: Purpose) -> "AnnotationSegmentation":
        clone = copy.copy(self)
        clone._purpose, clone._listed = purpose, None
        return clone

    def as_boxes(self) -> Segmentation:
        """An annotation with tubes then lists each frame on which all regions have a box or a mask."""
        return self.for_purpose("boxes")

    def _listing(self) -> _Listing:
        states = self.annotation.frame_states()
        if self._listed is None or self._listed.mask_states is not states:
            self._listed = self._list(states)
        return self._listed

    def _taken(self, states: FrameStates) -> set[int]:
        return {*states.finished, *(states.unreviewed if self.takes_unreviewed else ())}

    def _list(self, mask_states: FrameStates) -> _Listing:
        annotation, states = self.annotation, mask_states
        only_boxes = annotation.tubes_by_frame().keys() - annotation.entries.keys()
        numbers = with_masks = self._taken(states) - only_boxes
        purpose = "boxes" if annotation.tubes and not annotation.has_masks() else self._purpose
        if annotation.tubes and purpose != "masks":
            states = box_frame_states(annotation, self._names)
            numbers = self._taken(states)
            if self._purpose == "both":
                waiting = {} if self.takes_unreviewed else annotation.unreviewed_boxes()
                numbers |= with_masks | (annotation.tubes_by_frame().keys() - waiting.keys())
            only_boxes = set()
        names = self._names if all(n in self._names for n in numbers) else fill_names(self._names, numbers)
        partial, unreviewed = set(states.partial) - numbers, set(states.unreviewed) - numbers
        if self._purpose == "both":  # a frame's masks may be left out though its boxes are not
            partial |= set(mask_states.partial)
            unreviewed |= set(mask_states.unreviewed) - with_masks
        with_gaps = sum(map(annotation.has_forbidden_gaps, partial))
        left_out = LeftOut(len(partial) - with_gaps, len(unreviewed - partial), len(only_boxes), with_gaps)
        return _Listing(mask_states, states, purpose, {n: names[n] for n in sorted(numbers)}, with_masks, left_out)

    @property
    def frames(self) -> Frames:
        return self._listing().frames

    @property
    def states(self) -> FrameStates:
        """Those of the masks or, if its content is boxes, of the boxes."""
        return self._listing().states

    @property
    def left_out(self) -> LeftOut:
        return self._listing().left_out

    @property
    def timeline(self) -> Frames:
        return self._names

    @property
    def is_annotation(self) -> bool:
        return True

    @property
    def content(self) -> Content:
        return "boxes" if self.annotation.tubes and self._listing().purpose == "boxes" else "regions"

    @property
    def has_boxes(self) -> bool:
        return bool(self.annotation.tubes)

    @property
    def tracking_rules(self) -> TrackingRules | None:
        return self.annotation.facts.tracking_rules

    def _class_number(self, region: Region) -> int | None:
        """A region that was added to a benchmark's truth has the number of its class, or of the only one scored."""
        classes = self.tracking_rules.classes if self.tracking_rules and region.class_number is None else ()
        is_implied = len(classes) == 1 and not region.category
        return next(
            (each.number for each in classes if is_implied or each.name == region.category), region.class_number
        )

    @property
    def description(self) -> Description:
        annotation = self.annotation
        frames = annotation.frame_states().unreviewed if self.takes_unreviewed else []
        unreviewed = {frame: annotation.unreviewed_regions(frame) for frame in frames}
        for frame, regions in annotation.unreviewed_boxes().items() if self.takes_unreviewed else ():
            unreviewed[frame] = sorted({*unreviewed.get(frame, ()), *regions})
        return Description(annotation.regions, annotation.facts.camera, unreviewed, annotation.facts.derived)

    def _hides_masks(self, frame: int) -> bool:
        """A frame that is listed for its boxes must not pass off unfinished masks as truth."""
        return self._purpose == "both" and frame not in self._listing().with_masks

    def shape(self, frame: int) -> Shape:
        return self.annotation.shape

    def labels(self, frame: int, level: int = 0) -> LabelMap:
        return LabelMap.filled(self.annotation.shape) if self._hides_masks(frame) else self.annotation.labels(frame)

    def masks(self, frame: int, level: int = 0) -> dict[int, Mask]:
        return {} if self._hides_masks(frame) else self.annotation.masks(frame)

    def instances(self, frame: int, level: int = 0) -> Instances:
        masks = self.masks(frame)
        boxed = self.annotation.tubes_by_frame().get(frame, ())
        present = sorted({*masks, *boxed}, key=self.annotation.height)
        return Instances.of(self._instance(frame, region, masks.get(region)) for region in present)

    def _instance(self, frame: int, region_id: int, mask: Mask | None) -> Instance:
        if region_id == IGNORE:
            return Instance(IGNORE, mask, crowd=True)
        region, tube = self.annotation.region(region_id), self.annotation.tube(region_id)
        details, entry = tube.details_on(frame), self.annotation.entry(frame, region_id)
        scores = entry.score if entry else None, details.score, region.score
        return Instance(
            region_id,
            mask,
            tube.boxes.get(frame),
            region.category,
            self._class_number(region),
            next((score for score in scores if score is not None), None),
            details.crowd and mask is None,
            details.visibility,
            details.truncation,
            details.occlusion,
        )

    def tubes(self) -> list[Tube]:
        """Also on the frames that are not listed, but without boxes that await review."""
        tubes = []
        for region_id, tube in sorted(self.annotation.tubes.items()):
            region = self.annotation.region(region_id)
            others = {
                n for n, each in tube.details.items() if each.crowd or (each.unreviewed and not self.takes_unreviewed)
            }
            if (objects := tube.only(tube.boxes.keys() - others) if others else tube).boxes:
                tubes.append(msgspec.structs.replace(objects, category=region.category, score=region.score))
        return tubes

    def origin(self, frame: int | None = None) -> str:
        return self._name

    def stamp(self) -> object | None:
        content = hashlib.sha256(msgspec.msgpack.encode(list(self.annotation.items()))).hexdigest()
        return content, self.annotation.shape, self.takes_unreviewed, self._purpose, list(self.frames)


def as_boxes(segmentation: Segmentation) -> Segmentation:
    return segmentation.as_boxes()


def with_box_frames(segmentation: Segmentation) -> Segmentation:
    """For a format that holds boxes: an annotation then also lists the frames that have boxes and no finished masks."""
    if isinstance(segmentation, AnnotationSegmentation) and segmentation.has_boxes:
        return segmentation.for_purpose("both")
    return segmentation
