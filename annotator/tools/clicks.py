"""Fill, and the colour picker."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent

from ...core.labels import shapes
from ...viewer.canvas import Pixel
from ...viewer.state import ViewState
from .base import Tool, erases


class Fill(Tool):
    def press(self, pixel: Pixel, event: QMouseEvent) -> None:
        if self.state.annotation and self.canvas.contains(pixel):
            area = shapes.connected_area(self.state.annotation.labels(self.state.frame), pixel)
            self.commit(self.stroke(erase=erases(event)), area, "Fill")


def pick_region(state: ViewState, pixel: Pixel) -> None:
    if state.annotation:
        region = state.annotation.labels(state.frame).value_at(pixel[1], pixel[0])
        if region in state.annotation.regions:
            state.select_region(region)
            state.hint.emit(f"Picked {state.annotation.regions[region].name}")


class Picker(Tool):
    cursor = Qt.CursorShape.PointingHandCursor

    def press(self, pixel: Pixel, event: QMouseEvent) -> None:
        if self.canvas.contains(pixel):
            pick_region(self.state, pixel)
