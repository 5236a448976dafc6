"""Tools that show a proposed mask, which Enter keeps: click to segment, and scribble to segment."""

import itertools
from functools import partial

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen

from ...core.labels import shapes
from ...core.labels.runs import Mask
from ...core.labels.strokes import replace_mask
from ...core.models.catalogue import SAM2
from ...core.models.prompts import BOX_END, BOX_START, NEGATIVE, POSITIVE, Prompt
from ...viewer.canvas import Canvas, Pixel
from ...viewer.colours import argb, palette
from ...viewer.render import Overlay
from ...viewer.theme import GOOD
from ...viewer.timers import Throttle
from ..session import Session
from .base import Tool, ToolSettings, draw_twice, erases, region_in_hand

_NOT_IT = "#ff5c5c"
_DRAG_DISTANCE = 6
_SCRIBBLE_WIDTH = 5


class _Proposing(Tool):
    label = ""

    def __init__(self, session: Session, canvas: Canvas, settings: ToolSettings) -> None:
        super().__init__(session, canvas, settings)
        self.proposal: Mask | None = None
        self._round = 0
        self._awaiting = self._keep_when_ready = False
        self.state.frame_changed.connect(self.cancel)

    def _has_input(self) -> bool:
        raise NotImplementedError

    def _can_work(self) -> bool:
        if not self.session.assistant.has_picture():
            self.state.hint.emit("This frame has no picture.")
        return self.session.assistant.has_picture()

    def _ask(self, method: str, *arguments: object) -> None:
        self._round += 1
        self._awaiting = True
        self.session.assistant.call(
            method, self.state.frame, *arguments, then=partial(self._propose, self._round, method)
        )

    def _propose(self, asked_in: int, method: str, mask: Mask) -> None:
        if asked_in == self._round:
            self.proposal, self._awaiting = mask, False
            self.canvas.refresh()
            self._follow_up(method)
            if self._keep_when_ready:
                self.confirm()

    def _follow_up(self, method: str) -> None: ...

    def confirm(self) -> bool:
        """The proposal replaces the selected region's propagated mask, and adds to one that was drawn."""
        if self._awaiting:
            self._keep_when_ready = True
            return True
        proposal, stroke = self.proposal, self.stroke(erase=False) if self.proposal else None
        if (
            proposal
            and stroke
            and self.session.edit(lambda annotation: replace_mask(annotation, stroke, proposal, self.label))
        ):
            self.state.select_region(stroke.target)
        return self.cancel()

    def cancel(self) -> bool:
        had_input = self._has_input()
        self._round += 1
        self.proposal, self._awaiting, self._keep_when_ready = None, False, False
        if had_input:
            self.canvas.refresh()
        return had_input

    def overlays(self) -> list[Overlay]:
        """In the colour that it will get, but outlined in white until then."""
        if not (self.proposal and (annotation := self.state.annotation)):
            return []
        labels, region = self.proposal.to_labels(), region_in_hand(annotation, self.state.region)
        return [
            Overlay(labels, palette({1: argb(region.colour)}), 0.45, 0),
            Overlay(labels, palette({1: argb("#ffffff")}), 0, 1),
        ]


class ClickToSegment(_Proposing):
    label = "Segment"

    def __init__(self, session: Session, canvas: Canvas, settings: ToolSettings) -> None:
        self.prompts: list[Prompt] = []
        super().__init__(session, canvas, settings)
        self._drag: tuple[Pixel, Pixel] | None = None
        self._negative = False
        self._look_soon = Throttle(canvas, self._look, 150)
        for signal in (self.state.frame_changed, canvas.view_changed):
            signal.connect(lambda: self.in_hand and self._look_soon.start())

    def _has_input(self) -> bool:
        return bool(self.prompts)

    def taken_up(self) -> None:
        self.session.assistant.with_model(SAM2, self._look)

    def _view(self) -> tuple[int, int, int, int]:
        """The whole picture, unless the user has zoomed far in: then small things should be seen larger."""
        viewport = self.canvas.viewport
        (height, width), columns, rows = viewport.shape, viewport.columns[1], viewport.rows[1]
        if len(columns) and len(rows):
            left = int(columns[0])
            top = int(rows[0])
            right = int(columns[-1]) + 1
            bottom = int(rows[-1]) + 1
            inside = all(left <= x < right and top <= y < bottom for x, y, _ in self.prompts)
            if inside and (right - left) * (bottom - top) < width * height / 6:
                return left, top, right, bottom
        return 0, 0, width, height

    def _look(self) -> None:
        state = self.state
        if self.in_hand and not self.prompts and SAM2.is_prepared() and state.video and state.video.pictures:
            positions = (state.position + step * state.direction for step in (0, 1, 2, -1))
            frames = [state.frames[place] for place in positions if 0 <= place < len(state.frames)]
            self.session.assistant.call("look", [f for f in frames if f in state.video.pictures.frames], self._view())

    def _inside(self, pixel: Pixel) -> Pixel:
        height, width = self.canvas.viewport.shape
        return min(max(pixel[0], 0), width - 1), min(max(pixel[1], 0), height - 1)

    def press(self, pixel: Pixel, event: QMouseEvent) -> None:
        if not SAM2.is_prepared():
            self.taken_up()
        elif self._can_work():
            self._drag, self._negative = (self._inside(pixel),) * 2, erases(event)

    def drag(self, pixel: Pixel) -> None:
        if self._drag:
            self._drag = self._drag[0], self._inside(pixel)
            self.canvas.update()

    def release(self, pixel: Pixel) -> None:
        if self._drag is None:
            return
        start, end, self._drag = self._drag[0], self._inside(pixel), None
        if self._negative or (self.centre(start) - self.centre(end)).manhattanLength() < _DRAG_DISTANCE:
            self.prompts.append((*start, NEGATIVE if self._negative else POSITIVE))
        else:
            (left, right), (top, bottom) = sorted((start[0], end[0])), sorted((start[1], end[1]))
            self.prompts = [
                *(each for each in self.prompts if each[2] <= POSITIVE),
                (left, top, BOX_START),
                (right, bottom, BOX_END),
            ]
        self._segment()

    def _segment(self) -> None:
        self._ask("segment", self._view(), tuple(self.prompts))
        self.canvas.update()

    def _follow_up(self, method: str) -> None:
        if method == "segment":
            self._ask("sharpen", tuple(self.prompts), self.proposal)

    def take_back(self) -> bool:
        remaining = self.prompts[: -2 if self.prompts and self.prompts[-1][2] == BOX_END else -1]
        if not remaining:
            return self.cancel()
        self.prompts = remaining
        self._segment()
        return True

    def cancel(self) -> bool:
        had_input = super().cancel()
        self.prompts, self._drag = [], None
        if had_input:
            self._look_soon.start()
        return had_input

    def draw(self, painter: QPainter) -> None:
        corners = [(int(x), int(y)) for x, y, kind in self.prompts if kind > POSITIVE]
        for box in filter(None, (corners, self._drag)):
            draw_twice(painter, partial(painter.drawRect, QRectF(self.centre(box[0]), self.centre(box[1]))))
        for x, y, kind in self.prompts:
            if kind <= POSITIVE:
                painter.setBrush(QColor(GOOD if kind == POSITIVE else _NOT_IT))
                draw_twice(painter, partial(painter.drawEllipse, self.centre((int(x), int(y))), 5, 5))


class Scribble(_Proposing):
    label = "Scribble"

    def __init__(self, session: Session, canvas: Canvas, settings: ToolSettings) -> None:
        self._lines: list[tuple[bool, list[Pixel]]] = []
        super().__init__(session, canvas, settings)

    def _has_input(self) -> bool:
        return bool(self._lines)

    def press(self, pixel: Pixel, event: QMouseEvent) -> None:
        if self._can_work():
            self._lines.append((not erases(event), [pixel]))

    def drag(self, pixel: Pixel) -> None:
        if self._lines:
            self._lines[-1][1].append(pixel)
            self.canvas.update()

    def release(self, pixel: Pixel) -> None:
        self.drag(pixel)
        self._cut()

    def _cut(self) -> None:
        sweeps = {side: shapes.Sweep(self.canvas.viewport.shape) for side in (True, False)}
        for side, pixels in self._lines:
            for start, end in itertools.pairwise(pixels):
                sweeps[side].extend(start, end, _SCRIBBLE_WIDTH)
        outside = sweeps[False].mask()
        if inside := sweeps[True].mask() - outside:
            self._ask("scribble", inside, outside)

    def take_back(self) -> bool:
        if not any(side for side, _ in self._lines[:-1]):
            return self.cancel()
        self._lines.pop()
        self._cut()
        return True

    def cancel(self) -> bool:
        had_input = super().cancel()
        self._lines = []
        return had_input

    def draw(self, painter: QPainter) -> None:
        for side, pixels in self._lines:
            painter.setPen(QPen(QColor(GOOD if side else _NOT_IT), 3))
            painter.drawPolyline([self.centre(pixel) for pixel in pixels])
