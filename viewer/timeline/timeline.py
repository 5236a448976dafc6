"""Thumbnails and a row per region or tube. Drag to scrub, Shift-drag to select a range, Ctrl-wheel to zoom."""

from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QRect, QRectF, QSize, Qt, SignalInstance
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QImage,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QToolTip

from ...core.video.source import PictureSource
from ..model.frame_loader import to_image
from ..model.prefetch import Prefetcher
from ..model.state import ViewState
from ..widgets.basic import plain_tip
from ..widgets.theme import ACCENT, BASE, LINE, MUTED, PANEL, TEXT, VOID
from ..widgets.timers import Throttle
from .cut_marks import CUTS_TIP, draw_cuts, shown_cuts
from .marks import MARK_ROW, Mark, MarkSource, PlacedMark, draw_marks, marks_near, without_crowding
from .tracks import Track, tracks

_NAMES, _MARGIN = 132, 8
_THUMBNAIL, _RULER, _ROW = 34, 16, 17
_HEADER = _THUMBNAIL + _RULER + MARK_ROW
_FEWEST_SHOWN = 10


class Timeline(QAbstractScrollArea):
    def __init__(self, state: ViewState) -> None:
        super().__init__()
        self._zoom_remainder = 0.0
        self._state = state
        self._tracks: list[Track] = []
        self._mark_sources: list[MarkSource] = []
        self._marks: list[PlacedMark] = []
        self._shown = 1
        """How many frames the width holds."""
        self._picture = QPixmap()
        self._playhead = QRect()
        self._anchor: int | None = None
        self._source: PictureSource | None = None
        self._thumbnails: Prefetcher[int, QImage] | None = None
        self._redraw = Throttle(self, self._draw, 80)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFrameShape(QAbstractScrollArea.Shape.NoFrame)
        self.setMinimumHeight(_HEADER + 2 * _ROW)
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        state.video_changed.connect(self._video_changed)
        state.frame_changed.connect(self._frame_changed)
        state.labels_changed.connect(self._redraw.ask)
        for signal in (state.display_changed, state.selection_changed, state.analysis_changed):
            signal.connect(self._redraw.ask)

    def show_marks(self, source: MarkSource, *changed: SignalInstance) -> None:
        """`source` is asked again after edits, and after these signals. Later sources are drawn over earlier ones."""
        self._mark_sources.append(source)
        for signal in changed:
            signal.connect(self._redraw.ask)
        self._redraw.ask()

    def sizeHint(self) -> QSize:
        return QSize(600, _HEADER + 5 * _ROW)

    def stop(self) -> None:
        if self._thumbnails:
            self._thumbnails.stop(wait=True)

    def _video_changed(self) -> None:
        source = self._state.video.pictures if self._state.video else None
        if source is not self._source:
            if self._thumbnails:
                self._thumbnails.stop()
            self._source, self._thumbnails = source, _thumbnail_loader(source.clone()) if source else None
            if self._thumbnails:
                self._thumbnails.loaded.connect(self._redraw.ask)
        self._tracks = []
        self._set_zoom(len(self._state.frames))

    def _set_zoom(self, shown: int) -> None:
        count = len(self._state.frames)
        self._shown = max(1, min(max(shown, _FEWEST_SHOWN), count))
        self.horizontalScrollBar().setRange(0, max(0, count - self._shown))
        self.horizontalScrollBar().setPageStep(self._shown)
        self._redraw.ask()

    @property
    def _first(self) -> int:
        return self.horizontalScrollBar().value()

    @property
    def _width(self) -> int:
        return max(1, self.viewport().width() - _NAMES - _MARGIN)

    def x_of(self, position: float) -> float:
        return _NAMES + (position - self._first) * self._width / self._shown

    def _position_at(self, x: float) -> int:
        return max(0, min(self._first + int((x - _NAMES) * self._shown // self._width), len(self._state.frames) - 1))

    def _track_at(self, y: float) -> Track | None:
        index = int(y - _HEADER) // _ROW + self.verticalScrollBar().value()
        return self._tracks[index] if y >= _HEADER and index < len(self._tracks) else None

    def _span(self, first: int, last: int) -> QRect:
        left, right = round(self.x_of(first)), round(self.x_of(last + 1))
        return QRect(left, 0, max(2, right - left), self.viewport().height())

    def _frame_changed(self) -> None:
        position = self._state.playhead.position
        if not self._first <= position < self._first + self._shown:
            self.horizontalScrollBar().setValue(position - self._shown // 2)
        self.viewport().update(self._playhead.adjusted(-1, 0, 1, 0))
        self.viewport().update(self._span(position, position).adjusted(-1, 0, 1, 0))

    def _draw(self) -> None:
        """Everything but the playhead is kept as one picture."""
        self._tracks = tracks(self._state)
        size, ratio = self.viewport().size(), self.devicePixelRatioF()
        rows = max(1, (size.height() - _HEADER) // _ROW)
        self.verticalScrollBar().setRange(0, max(0, len(self._tracks) - rows))
        self.verticalScrollBar().setPageStep(rows)
        self._picture = QPixmap(size * ratio)
        self._picture.setDevicePixelRatio(ratio)
        self._picture.fill(QColor(BASE))
        if self._state.frames:
            with QPainter(self._picture) as painter:
                font = self.font()
                font.setPointSizeF(0.9 * font.pointSizeF())
                painter.setFont(font)
                self._draw_thumbnails(painter)
                self._draw_ruler(painter)
                self._draw_marks(painter)
                first_row = self.verticalScrollBar().value()
                for place, track in enumerate(self._tracks[first_row : first_row + rows + 1]):
                    self._draw_track(painter, track, _HEADER + place * _ROW)
                area, ruler = QRect(_NAMES, 0, self._width, size.height()), QRect(0, _THUMBNAIL, size.width(), _RULER)
                draw_cuts(painter, self._state, self.x_of, area, ruler)
        self.viewport().update()

    def _draw_thumbnails(self, painter: QPainter) -> None:
        if not (self._source and self._thumbnails):
            return
        frames = self._state.frames
        count = max(
            1, min(self._shown, round(self._width / (_THUMBNAIL * self._source.shape[1] / self._source.shape[0])))
        )
        width = self._width / count
        centres = [frames[self._position_at(_NAMES + (slot + 0.5) * width)] for slot in range(count)]
        wanted = [self._source.quickest_near(frame, self._shown // (2 * count)) for frame in centres]
        self._thumbnails.want(wanted)
        for slot, frame in enumerate(wanted):
            place = QRectF(_NAMES + slot * width, 0, width - 1, _THUMBNAIL)
            painter.fillRect(place, QColor(VOID))
            if isinstance(image := self._thumbnails.get(frame), QImage):
                painter.setClipRect(place)
                fitted = QRectF(0, 0, _THUMBNAIL * image.width() / image.height(), _THUMBNAIL)
                fitted.moveCenter(place.center())
                painter.drawImage(fitted, image)
                painter.setClipping(False)

    def _draw_ruler(self, painter: QPainter) -> None:
        steps = (digit * 10**power for power in range(7) for digit in (1, 2, 5))
        step = next(step for step in steps if step * self._width / self._shown >= 56)
        for position in range(-(-self._first // step) * step, self._first + self._shown, step):
            x = round(self.x_of(position))
            painter.fillRect(x, _THUMBNAIL + 2, 1, _RULER - 3, QColor(LINE))
            painter.setPen(QColor(MUTED))
            painter.drawText(
                QRect(x + 3, _THUMBNAIL, 56, _RULER), Qt.AlignmentFlag.AlignVCenter, str(self._state.frames[position])
            )

    def _draw_marks(self, painter: QPainter) -> None:
        self._marks, width, start = [], self._width, self.x_of(0.5)
        for marks in (list(source()) for source in self._mark_sources):
            places = start + self._state.playhead.positions_of(mark.frame for mark in marks) * width / self._shown
            placed = zip(places.tolist(), marks, strict=True)
            self._marks += without_crowding(each for each in placed if 0 <= each[0] - _NAMES <= width)
        draw_marks(painter, self._marks, _HEADER - MARK_ROW)

    def _draw_track(self, painter: QPainter, track: Track, top: int) -> None:
        selected = (
            track.tube == self._state.selection.tube
            if track.tube
            else track.region is not None and track.region == self._state.selection.region
        )
        if selected:
            painter.fillRect(0, top, self.viewport().width(), _ROW, QColor(LINE))
        painter.fillRect(_MARGIN, top + 5, 7, 7, QColor(track.colour))
        painter.setPen(QColor(TEXT if selected else MUTED))
        title = painter.fontMetrics().elidedText(track.title, Qt.TextElideMode.ElideRight, _NAMES - 26)
        painter.drawText(
            QRect(21, top, _NAMES - 24, _ROW), Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextSingleLine, title
        )
        colours = track.colours()[self._first : self._first + self._shown]
        positions = np.arange(self._width) * self._shown // self._width
        pixels = np.maximum.reduceat(colours, positions)
        if self._width >= 5 * self._shown:
            pixels[np.flatnonzero(np.diff(positions))] = 0  # a gap between frames
        for _ in range(track.least_width - max(1, self._width // self._shown)):
            pixels[1:] = np.maximum(pixels[1:], pixels[:-1])
        bar = QRect(_NAMES, top + 3, self._width, _ROW - 6)
        painter.fillRect(bar, QColor(PANEL))
        block = np.tile(pixels, (bar.height(), 1))
        if track.heights is not None:
            values = np.array(
                [track.heights.get(frame) or 0 if frame in track.heights else 1 for frame in self._state.frames]
            )
            lowest = np.minimum.reduceat(values[self._first : self._first + self._shown], positions)
            block[np.arange(bar.height())[::-1, None] > lowest * (bar.height() - 1)] &= 0x30FFFFFF
        painter.drawImage(bar, QImage(block.data, bar.width(), bar.height(), QImage.Format.Format_ARGB32))

    def paintEvent(self, event: QPaintEvent) -> None:
        state = self._state
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), QColor(BASE))
            painter.drawPixmap(0, 0, self._picture)
            if not state.frames:
                return
            painter.setClipRect(QRect(_NAMES - 1, 0, self._width + 2, self.height()))
            if state.selection.range:
                colour = QColor(ACCENT)
                colour.setAlpha(70)
                painter.fillRect(
                    self._span(
                        state.playhead.position_of(state.selection.range[0]),
                        state.playhead.position_of(state.selection.range[-1]),
                    ),
                    colour,
                )
            self._playhead = self._span(state.playhead.position, state.playhead.position)
            painter.fillRect(self._playhead, QColor(255, 255, 255, 45))
            painter.setPen(QColor(TEXT))
            painter.drawRect(self._playhead.adjusted(0, 0, -1, -1))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._redraw.ask()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self._draw()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self._state.frames:
            return
        track = self._track_at(event.position().y())
        if track and track.region is not None:
            self._state.selection.select_region(track.region)
        if track and track.tube:
            self._state.select_tube(track.tube)
        if event.position().x() >= _NAMES:
            selecting = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
            self._anchor = self._state.frames[self._position_at(event.position().x())] if selecting else None
            self.mouseMoveEvent(event)
            if not selecting and (marks := self._marks_at(event.position().toPoint())):
                self._state.playhead.go_to(marks[-1].frame)

    def _marks_at(self, point: QPoint) -> list[Mark]:
        return marks_near(self._marks, point.x()) if _HEADER - MARK_ROW <= point.y() < _HEADER else []

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._state.frames and event.buttons() and event.position().x() >= _NAMES - 20:
            self._state.playhead.go_to_position(self._position_at(event.position().x()))
            if self._anchor is not None:
                self._state.selection.select_range(self._anchor, self._state.frame)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            super().wheelEvent(event)
            return
        self._zoom(2 ** (event.angleDelta().y() / 240), event.position().x())

    def _zoom(self, factor: float, x: float) -> None:
        """A touchpad's steps are too small to change the number of frames shown, so what is left of each is kept."""
        position, wanted = self._position_at(x), (self._shown + self._zoom_remainder) / factor
        self._set_zoom(round(wanted))
        self._zoom_remainder = wanted - round(wanted)
        self.horizontalScrollBar().setValue(round(position - (x - _NAMES) * self._shown / self._width))

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
            self._zoom(2 ** event.value(), event.position().x())
            return True
        if event.type() == QEvent.Type.DevicePixelRatioChange:  # the window has moved to a sharper or a coarser screen
            self._redraw.ask()
        if isinstance(event, QHelpEvent) and (track := self._track_at(event.pos().y())):
            QToolTip.showText(event.globalPos(), plain_tip(f"{track.title}\n{track.tip}"), self)
            return True
        if isinstance(event, QHelpEvent) and (marks := self._marks_at(event.pos())):
            QToolTip.showText(event.globalPos(), plain_tip("\n".join(mark.tip for mark in marks)), self)
            return True
        if isinstance(event, QHelpEvent) and event.pos().y() < _HEADER and shown_cuts(self._state):
            QToolTip.showText(event.globalPos(), plain_tip(CUTS_TIP), self)
            return True
        return super().viewportEvent(event)


def _thumbnail_loader(source: PictureSource) -> Prefetcher[int, QImage]:
    def load(frame: int) -> Iterator[tuple[int, QImage]]:
        image = to_image(source.thumbnail(frame, 4 * _THUMBNAIL))
        yield frame, image.scaledToHeight(2 * _THUMBNAIL, Qt.TransformationMode.SmoothTransformation)

    return Prefetcher(load, QImage.sizeInBytes, 8 << 20, source.close)  # an idle decoder holds many frames
