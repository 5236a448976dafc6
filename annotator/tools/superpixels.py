"""A brush that paints whole superpixels."""

from functools import partial

from PySide6.QtGui import QMouseEvent

from ...core.arrays import Shape
from ...core.labels import shapes
from ...core.labels.runs import LabelMap
from ...viewer.canvas import Canvas, Pixel
from ...viewer.colours import argb, palette
from ...viewer.render import Overlay
from ..session import Session
from .base import ToolSettings
from .brush import Brush

_SIZES = 6, 200


class SuperpixelBrush(Brush):
    def __init__(self, session: Session, canvas: Canvas, settings: ToolSettings) -> None:
        super().__init__(session, canvas, settings)
        self._found: tuple[object, LabelMap] | None = None
        self.state.frame_changed.connect(self.size_changed)

    def _wanted(self) -> tuple[object, int, int]:
        return id(self.state.video), self.state.frame, min(max(self.settings.brush_size, _SIZES[0]), _SIZES[1])

    @property
    def cells(self) -> LabelMap | None:
        return self._found[1] if self._found and self._found[0] == self._wanted() else None

    def taken_up(self) -> None:
        self.size_changed()

    def size_changed(self) -> None:
        if self.in_hand and self.cells is None and self.session.assistant.has_picture():
            self.session.assistant.call("superpixels", *self._wanted()[1:], then=partial(self._keep, self._wanted()))

    def _keep(self, wanted: object, cells: LabelMap) -> None:
        self._found = wanted, cells
        self.canvas.refresh()

    def press(self, pixel: Pixel, event: QMouseEvent) -> None:
        if self.cells:
            super().press(pixel, event)
        else:
            self.state.hint.emit(
                "Finding superpixels…" if self.session.assistant.has_picture() else "This frame has no picture."
            )
            self.size_changed()

    def new_sweep(self, shape: Shape) -> shapes.Sweep:
        assert self.cells is not None
        return shapes.CellSweep(self.cells)

    def hover(self, pixel: Pixel | None) -> None:
        """The cells take the place of the brush's outline."""

    def overlays(self) -> list[Overlay]:
        return [Overlay(self.cells, palette({}, argb("#ffffff")), 0, 0.22)] if self.cells else []
