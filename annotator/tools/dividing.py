"""The tool that divides a whole frame: it proposes regions, merges them by dragging, and splits them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent, QPainter
from PySide6.QtWidgets import QCheckBox

from ...core.assist.dividing.hierarchy import DEFAULT_REGIONS, RegionHierarchy
from ...core.errors import counted
from ...core.labels.annotation import Annotation
from ...core.labels.editing.dividing import is_unnamed, survivor
from ...core.labels.editing.edits import fresh_regions
from ...core.labels.editing.shapes import values_along
from ...core.labels.editing.strokes import Stroke
from ...core.labels.runs import LabelMap, Mask
from ...core.models.catalogue import SAM2
from ...core.project import whole_frames
from ...core.project.document import Change
from ...core.project.long_edits import is_slow_to_restack
from ...viewer.canvas.canvas import Canvas, Pixel
from ...viewer.canvas.render import Overlay
from ...viewer.widgets.basic import label, slider
from ...viewer.widgets.colours import argb, palette
from ...viewer.widgets.timers import Throttle
from ..context import Context
from ..controllers.guidance import Advice, Step
from .base import Tool, ToolSettings, draw_twice
from .clicks import pick_region

_COUNTS = *range(2, 20), *range(20, 40, 2), *range(40, 80, 5), *range(80, 201, 15)
"""The slider's steps."""
_DRAG_DISTANCE = 6
_GESTURES = "Drag across regions to merge. Right-click splits off the lit part, right-drag cuts. Double-click names."


class _Found(NamedTuple):
    """A frame's hierarchy, and the gaps that the frame had when it was asked for."""

    hierarchy: RegionHierarchy
    gaps: Mask
    in_gaps: RegionHierarchy


@dataclass
class _Gesture:
    frame: int
    splits: bool
    into: int | None
    """The region that was selected, if Shift was held."""
    path: list[Pixel]
    crossed: list[int] = field(default_factory=list)


class Divide(Tool):
    """The proposal is only shown until Enter, or the first correction, keeps it. Each correction is then an edit."""

    def __init__(self, context: Context, canvas: Canvas, settings: ToolSettings) -> None:
        super().__init__(context, canvas, settings)
        self._found: _Found | None = None
        self._proposing = False
        self._parts: LabelMap | None = None
        self._when_found: Callable[[], object] | None = None
        """What the user asked for before the hierarchy had come."""
        self._gesture: _Gesture | None = None
        self._pointer: Pixel | None = None
        self._offered: Mask | None = None
        """The part that a right click would split off."""
        self._offer_soon = Throttle(canvas, self._offer_part, 150)
        self.slider = slider(0, len(_COUNTS) - 1, "From coarse to fine  ( [ and ] )")
        self.slider.setFixedWidth(150)
        self.slider.setValue(_COUNTS.index(DEFAULT_REGIONS))
        self.slider.valueChanged.connect(self._cut_hierarchy)
        self._controls = [label("Coarse", "muted"), self.slider, label("Fine", "muted")]
        self.all_frames = QCheckBox("Merge on all frames")
        self.all_frames.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._ask_soon = Throttle(canvas, self._ask, 300)
        for signal in (self.state.frame_changed, self.state.video_changed):
            signal.connect(self._frame_changed)
        self.state.labels_changed.connect(self._labels_changed)
        context.assistant.changed.connect(context.guidance.changed)
        self.state.selection_changed.connect(lambda: canvas.refresh() if self.in_hand else None)

    # The proposal

    def activate(self) -> None:
        self._forget(proposing=True)
        if self.pictures():
            self._ask()

    def _frame_changed(self) -> None:
        """A frame on which somebody has labelled only objects gets no proposal unasked."""
        annotation = self.state.annotation
        self._forget(proposing=bool(annotation and (annotation.every_pixel or not self._is_labelled())))
        if self.in_hand and self.context.assistant.has_picture():
            self._ask_soon.put_off()

    def _is_labelled(self) -> bool:
        return bool(self.state.annotation and self.state.annotation.is_labelled(self.state.frame))

    def _forget(self, *, proposing: bool) -> None:
        self.context.assistant.queue.withdraw(self)
        self._found = self._parts = self._when_found = self._offered = None
        self._proposing = proposing

    def _ask(self) -> None:
        self._ask_soon.stop()
        annotation, frame = self.state.annotation, self.state.frame
        if self.in_hand and annotation and self.context.assistant.has_picture():
            arguments = frame, annotation.labels(frame), SAM2.is_prepared()
            self.context.assistant.call(self, "divide", *arguments, then=partial(self._arrived, annotation.gaps(frame)))

    def _arrived(self, gaps: Mask, hierarchy: RegionHierarchy) -> None:
        annotation = self.state.annotation
        if self._proposing and annotation and annotation.gaps(self.state.frame) != gaps:  # edited meanwhile
            self._ask()
            return
        self._found = _Found(hierarchy, gaps, hierarchy.within(gaps))
        self._cut_hierarchy()
        action, self._when_found = self._when_found, None
        if action and self.in_hand:
            action()

    def _cut_hierarchy(self) -> None:
        if self._found:
            parts = self._found.in_gaps.regions(_COUNTS[self.slider.value()])
            self._parts = parts if parts.values.any() else None
            self.canvas.refresh()
            self.context.guidance.changed.emit()

    @property
    def proposal(self) -> LabelMap | None:
        """It is shown while the frame's gaps are those that it was made for, and so again after Undo."""
        annotation = self.state.annotation
        if self._proposing and self._found and annotation and annotation.gaps(self.state.frame) == self._found.gaps:
            return self._parts
        return None

    @property
    def _awaits_proposal(self) -> bool:
        annotation = self.state.annotation
        has_gaps = bool(annotation and annotation.gap_area(self.state.frame))
        is_asking = self._ask_soon.isActive() or self.context.assistant.busy
        return self._proposing and self._found is None and has_gaps and is_asking

    @property
    def draft(self) -> Stroke | None:
        if self._gesture:
            return Stroke(self._gesture.frame, None)
        return Stroke(self.state.frame, None) if self.proposal or self._awaits_proposal else None

    def resize(self, direction: int) -> bool:
        self.slider.setValue(self.slider.value() + direction)
        return True

    def confirm(self) -> bool:
        self.settle()
        if self._awaits_proposal:
            self._when_found = self.confirm
            return True
        if parts := self.proposal:
            if added := self.context.editing.run_beside_drawing(whole_frames.add_parts, self.state.frame, parts):
                self.state.hint.emit(f"Divided into {counted(len(added), 'new region')}.")
            self.canvas.refresh()
        return parts is not None

    def finish(self) -> None:
        """A proposal that was only looked at is nobody's work, so moving on does not keep it."""
        self.settle()

    def cancel(self) -> bool:
        was_open = self.draft is not None
        self._proposing &= self._gesture is not None
        self._gesture = self._when_found = None
        self.canvas.refresh()
        return was_open

    # Corrections

    def _unusable(self, annotation: Annotation) -> set[int]:
        return self.state.display.hidden | {region.id for region in annotation.regions.values() if region.locked}

    def press(self, pixel: Pixel, event: QMouseEvent) -> None:
        if self.stroke(erase=True) is None:
            return
        if self._awaits_proposal and not self._is_labelled():
            self.state.hint.emit("The proposal is on its way.")
            return
        shift = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        into = self.state.selection.region if shift else None
        if self.proposal:
            self.confirm()
        self._gesture = _Gesture(self.state.frame, event.button() == Qt.MouseButton.RightButton, into, [pixel])
        self.drag(pixel)

    def double_click(self, pixel: Pixel, event: QMouseEvent) -> None:
        annotation = self.state.annotation
        if event.button() != Qt.MouseButton.LeftButton or event.modifiers() or not self.canvas.contains(pixel):
            self.press(pixel, event)
        elif annotation and annotation.labels(self.state.frame).value_at(*pixel[::-1]) in annotation.regions:
            pick_region(self.state, pixel)
            self.context.renaming_asked.emit()

    def drag(self, pixel: Pixel) -> None:
        gesture, annotation = self._gesture, self.state.annotation
        if not (gesture and annotation):
            return
        passed = values_along(annotation.labels(gesture.frame), [gesture.path[-1], pixel]).tolist()
        gesture.path.append(pixel)
        usable = annotation.regions.keys() - self._unusable(annotation) - set(gesture.crossed)
        if not gesture.splits and (new := [region for region in dict.fromkeys(passed) if region in usable]):
            gesture.crossed += new
            self.canvas.refresh()
        self.canvas.update()

    def release(self, pixel: Pixel) -> None:
        self.drag(pixel)
        self.settle()

    def settle(self) -> None:
        gesture, self._gesture, annotation = self._gesture, None, self.state.annotation
        if not (gesture and annotation):
            return
        self.canvas.refresh()
        start = gesture.path[0]
        reach = max((self.centre(each) - self.centre(start)).manhattanLength() for each in gesture.path)
        is_click = reach < _DRAG_DISTANCE
        if is_click and not self.canvas.contains(start):
            return
        if gesture.splits:
            self._split(gesture.frame, [start] if is_click else gesture.path)
        elif gesture.into is None and (is_click or len(gesture.crossed) < 2):
            if self.canvas.contains(start):
                pick_region(self.state, start)
        elif gesture.crossed:
            self._merge(annotation, gesture, gesture.crossed[:1] if is_click else gesture.crossed)

    def _target(self, annotation: Annotation, gesture: _Gesture) -> int:
        is_known = gesture.into is not None and gesture.into in annotation.regions
        return gesture.into if gesture.into and is_known else survivor(annotation, gesture.frame, gesture.crossed)

    def _merge(self, annotation: Annotation, gesture: _Gesture, regions: list[int]) -> None:
        target = self._target(annotation, gesture)
        name, sources = annotation.regions[target].name, [region for region in regions if region != target]

        def show(where: str) -> None:
            self.state.selection.select_region(target)
            self.state.hint.emit(f"Merged into {name} on {where}.")

        if self.all_frames.isChecked() and sources:
            is_slow, done = is_slow_to_restack(annotation, sources, None), partial(show, "all frames")
            self.context.background_edits.run(
                "Merge", lambda editor: editor.merge(sources, target), done, is_slow=is_slow
            )
        elif self.context.editing.run_beside_drawing(whole_frames.merge_on_frame, gesture.frame, regions, target):
            show(f"frame {gesture.frame}")

    def _split(self, frame: int, path: list[Pixel]) -> None:
        """Along a line or, for a single pixel, around the part there."""
        run, hidden, new = self.context.editing.run_beside_drawing, set(self.state.display.hidden), None
        if len(set(path)) > 1:
            new = run(whole_frames.split_by_line, frame, path, hidden)
        elif self._found:
            new = run(whole_frames.split_part, frame, path[0], self._found.hierarchy, hidden)
        elif frame == self.state.frame and self.pictures():
            self._when_found = partial(self._split, frame, path)
            self._ask()
        if new:
            self.state.selection.select_region(new)

    # What is shown

    def hover(self, pixel: Pixel | None) -> None:
        self._pointer = pixel
        self._offer_soon.put_off()

    def _labels_changed(self, change: Change) -> None:
        if (gesture := self._gesture) and (annotation := self.state.annotation):  # an edit from the background landed
            gesture.crossed = [region for region in gesture.crossed if region in annotation.regions]
        if self.state.frame in change.frames:
            self._offered = None
            self._offer_soon.put_off()

    def _offer_part(self) -> None:
        annotation, pixel, part = self.state.annotation, self._pointer, None
        if self.in_hand and annotation and self._found and pixel and self.canvas.contains(pixel) and not self.draft:
            labels = annotation.labels(self.state.frame)
            if (region := labels.value_at(*pixel[::-1])) in annotation.regions.keys() - self._unusable(annotation):
                part = self._found.hierarchy.part_at(labels.mask([region]), pixel)
        if part != self._offered:
            self._offered = part
            self.canvas.refresh()

    def _unnamed(self) -> list[int]:
        annotation = self.state.annotation
        shown = annotation.labels(self.state.frame).region_ids().tolist() if annotation else []
        return [n for n in shown if annotation and n in annotation.regions and is_unnamed(annotation.regions[n])]

    def _name_next(self) -> None:
        """The one after the selected region, so that a region can be passed over."""
        if unnamed := self._unnamed():
            selection = self.state.selection
            selection.select_region(next((n for n in unnamed if n > (selection.region or 0)), unnamed[0]))
            self.context.renaming_asked.emit()

    def advice(self) -> Advice:
        if self._awaits_proposal:
            return Advice("Looking for this frame's regions…", [Step("Cancel", "cancel")])
        if parts := self.proposal:
            steps = [Step(f"Keep {counted(int(parts.values.max()), 'region')}", "confirm"), Step("Drop", "cancel")]
            if not SAM2.is_prepared():
                get_model = partial(self.context.assistant.with_model, SAM2, self.activate)
                steps.append(Step(f"Improve with {SAM2.title}", get_model))
            return Advice("Choose how fine. Too fine is best: merging is quick.", steps, self._controls)
        if not self._is_labelled():
            is_blank = self.state.annotation and not self.state.annotation.has_masks()
            whole_video = [Step("Divide video", "divide-video")] if is_blank else []
            return Advice("This frame has no regions yet.", [Step("Propose regions", "divide"), *whole_video])
        count = len(self._unnamed())
        return Advice(_GESTURES, [Step(f"Name next ({count})", self._name_next)] if count else (), [self.all_frames])

    def overlays(self) -> list[Overlay]:
        annotation, gesture, white = self.state.annotation, self._gesture, palette({}, argb("#ffffff"))
        if annotation is None:
            return []
        if parts := self.proposal:
            regions = islice(fresh_regions(annotation), int(parts.values.max()))
            colours = palette({part: argb(region.colour) for part, region in enumerate(regions, 1)})
            return [Overlay(parts, colours, 0.35, 0), Overlay(parts, white, 0, 0.7)]
        labels = annotation.labels(self.state.frame)
        if gesture and gesture.crossed and (gesture.into or len(gesture.crossed) > 1):
            target = self._target(annotation, gesture)
            merged = labels.mask([target, *gesture.crossed]).to_labels()
            colour = palette({1: argb(annotation.regions[target].colour)})
            return [Overlay(merged, colour, 0.6, 0), Overlay(merged, white, 0, 1)]
        selected = {self.state.selection.region or 0} - {0} - self.state.display.hidden
        shown = [Overlay(labels.mask(selected).to_labels(), white, 0, 1)]
        if self._offered and not gesture:
            shown.insert(0, Overlay(self._offered.to_labels(), white, 0.35, 0))
        return shown

    def draw(self, painter: QPainter) -> None:
        if self._gesture:
            draw_twice(painter, partial(painter.drawPolyline, [self.centre(pixel) for pixel in self._gesture.path]))
