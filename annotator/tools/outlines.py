"""The polygon and the lasso: draw around an area to fill it."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter

from ...core.labels import shapes
from ...viewer.canvas import Pixel
from .base import Tool, draw_twice, erases

_CLOSING_DISTANCE = 8


class _Outline(Tool):
    label = ""
    _corners: tuple[Pixel, ...] = ()
    _erase = False
    _pointer: Pixel | None = None

    def _add(self, pixel: Pixel) -> None:
        if self._corners[-1:] != (pixel,):
            self._corners += (pixel,)
            self.canvas.update()

    def confirm(self) -> bool:
        corners = self._corners
        self.cancel()
        if len(corners) >= 3:
            self.commit(self.stroke(erase=self._erase), shapes.polygon(self.canvas.viewport.shape, corners), self.label)
        return bool(corners)

    def cancel(self) -> bool:
        corners, self._corners = self._corners, ()
        self.canvas.update()
        return bool(corners)

    def draw(self, painter: QPainter) -> None:
        if self._corners:
            points = [self.centre(pixel) for pixel in (*self._corners, *filter(None, [self._pointer]))]
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(0, 0, 0, 70) if self._erase else QColor(255, 255, 255, 45))
            painter.drawPolygon(points)
            painter.setBrush(Qt.BrushStyle.NoBrush)
            draw_twice(painter, lambda: painter.drawPolyline(points))


class Lasso(_Outline):
    label = "Lasso"

    def press(self, pixel: Pixel, event: QMouseEvent) -> None:
        self._corners, self._erase = (pixel,), erases(event)

    def drag(self, pixel: Pixel) -> None:
        if self._corners:
            self._add(pixel)

    def release(self, pixel: Pixel) -> None:
        self.drag(pixel)
        self.confirm()

    def settle(self) -> None:
        self.confirm()


class Polygon(_Outline):
    """Ends with Enter, a double click, or a click on its first corner."""

    label = "Polygon"

    def press(self, pixel: Pixel, event: QMouseEvent) -> None:
        if not self._corners:
            self._erase = erases(event)
        closes = (
            len(self._corners) >= 3
            and (self.centre(pixel) - self.centre(self._corners[0])).manhattanLength() <= _CLOSING_DISTANCE
        )
        if closes:
            self.confirm()
        else:
            self._add(pixel)

    def double_click(self, pixel: Pixel, event: QMouseEvent) -> None:
        if len(self._corners) >= 2:
            self._add(pixel)
        if len(self._corners) >= 3:
            self.confirm()

    def take_back(self) -> bool:
        corners, self._corners = self._corners, self._corners[:-1]
        self.canvas.update()
        return bool(corners)

    def hover(self, pixel: Pixel | None) -> None:
        self._pointer = pixel
        if self._corners:
            self.canvas.update()

    def draw(self, painter: QPainter) -> None:
        super().draw(painter)
        for point in map(self.centre, self._corners):
            draw_twice(painter, lambda point=point: painter.drawEllipse(point, 3, 3))  # type: ignore[misc]
