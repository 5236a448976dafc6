"""What the canvas draws over the pixels: tubes and legends."""

from collections.abc import Callable, Mapping
from functools import lru_cache

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QImage, QPainter, QPen

from ...core.labels.boxes import Box
from ...core.labels.regions import CHOICES
from ...core.labels.tubes import Tube
from ..model.layers import Layer
from ..model.state import ViewState
from ..widgets.colours import ATTRIBUTE_COLOURS, UNSET_COLOUR
from ..widgets.theme import TEXT, VOID, WARNING
from .box_verdicts import BoxStyle, JudgedBox, judged_boxes, judged_layers, verdict_legend
from .error_views import error_legend
from .gaps import GAP_COLOUR, shows_gaps
from .scene import ONION_COLOURS

ToWidget = Callable[[float, float], QPointF]

_TRAIL_FRAMES = 25
_MOST_TRAILS = 40
"""In a larger crowd they would hide the picture, so only the selected tube has one."""


def _line_style(tube: Tube, frame: int) -> Qt.PenStyle:
    details = tube.details_on(frame)
    if details.crowd or details.unreviewed:
        return Qt.PenStyle.DotLine
    return Qt.PenStyle.DashLine if frame in tube.interpolated else Qt.PenStyle.SolidLine


def _rectangle(box: Box, to_widget: ToWidget) -> QRectF:
    return QRectF(to_widget(box.left, box.top), to_widget(box.left + box.width, box.top + box.height))


@lru_cache(maxsize=4096)
def _text_width(text: str, font: QFont) -> int:
    return QFontMetrics(font).horizontalAdvance(text)


@lru_cache(maxsize=2048)
def _tag(caption: str, colour: str, font: QFont, ratio: float) -> QImage:
    """Drawing a crowd's captions as text would take longer than all the rest."""
    area = QRect(0, 0, _text_width(caption, font) + 8, QFontMetrics(font).height())
    tag = QImage(area.size() * ratio, QImage.Format.Format_RGB32)
    tag.setDevicePixelRatio(ratio)
    tag.fill(QColor(colour))
    with QPainter(tag) as painter:
        painter.setFont(font)
        painter.setPen(QColor(VOID))
        painter.drawText(area, Qt.AlignmentFlag.AlignCenter, caption)
    return tag


def _draw_caption(painter: QPainter, box: QRectF, caption: str, colour: str, *, below: bool = False) -> None:
    if caption:
        tag = _tag(caption, colour, painter.font(), ratio := painter.device().devicePixelRatioF())
        top = box.bottom() if below else max(0, box.top() - tag.height() / ratio)
        painter.drawImage(round(box.left()) - 1, round(top), tag)


def _draw_box(painter: QPainter, box: QRectF, pen: QPen) -> None:
    """Upright lines need no smoothing, which is slow."""
    painter.setPen(pen)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.drawRect(box)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)


def _draw_tubes(painter: QPainter, layer: Layer, state: ViewState, to_widget: ToWidget) -> None:
    style = layer.style
    earlier = state.frames[max(0, state.playhead.position - _TRAIL_FRAMES) : state.playhead.position + 1]
    painter.setOpacity(min(1, 3 * style.opacity))
    font, is_reference = painter.font(), state.display.is_reference(layer)
    is_filled = style.drawing == "fill" and layer.kind != "own" and layer.has_only_boxes
    selected = state.selected_tube_id() if state.tube_layer() is layer else None
    for tube in (tubes := state.shown_tubes(layer)):
        colour = QColor(shade := TEXT if is_reference else layer.tube_colour(tube))
        rectangle = _rectangle(tube.boxes[state.frame], to_widget)
        if is_filled:
            painter.fillRect(rectangle, QColor(colour.red(), colour.green(), colour.blue(), round(160 * style.opacity)))
        if len(tubes) <= _MOST_TRAILS or tube.id == selected:
            painter.setPen(QPen(colour, 1.5))
            painter.drawPolyline([to_widget(*tube.boxes[frame].centre) for frame in earlier if frame in tube.boxes])
        _draw_box(painter, rectangle, QPen(colour, 4 if tube.id == selected else 2, _line_style(tube, state.frame)))
        caption = layer.caption(tube)
        if _text_width(caption, font) > 1.5 * rectangle.width():  # in a crowd, the id alone
            caption = str(tube.id) if tube.id >= 0 else ""
        # A reference's caption would otherwise cover the id of the result's box on the same object.
        _draw_caption(painter, rectangle, caption, shade, below=is_reference)
    painter.setOpacity(1)


def _draw_judged(painter: QPainter, boxes: list[JudgedBox], to_widget: ToWidget) -> None:
    for box, style, caption, selected in boxes:
        rectangle = _rectangle(box, to_widget)
        _draw_box(painter, rectangle, QPen(QColor(style.colour), style.width + 2.5 * selected, style.line))
        _draw_caption(painter, rectangle, caption, style.colour)


def _legend(state: ViewState) -> dict[str, str]:
    """Colours by meaning, for what is on the canvas now."""
    entries = error_legend(state)
    if state.display.colour_by in CHOICES:
        entries |= {value: ATTRIBUTE_COLOURS[value] for value in CHOICES[state.display.colour_by]} | {
            "unset": UNSET_COLOUR
        }
    if shows_gaps(state):
        entries |= {"not labelled": GAP_COLOUR}
    if state.display.onion_skin:
        entries |= {"previous": ONION_COLOURS[-1], "next": ONION_COLOURS[1]}
    return entries


def _swatch_width(look: str | BoxStyle) -> int:
    return 28 if isinstance(look, BoxStyle) else 15 if look else 0


def _draw_legend(painter: QPainter, entries: Mapping[str, str | BoxStyle], corner: QPointF) -> None:
    """`corner` is the lower left."""
    metrics = painter.fontMetrics()
    widths = [metrics.horizontalAdvance(text) + _swatch_width(look) + 11 for text, look in entries.items()]
    box = QRectF(corner.x(), corner.y() - metrics.height() - 8, sum(widths) + 8, metrics.height() + 8)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(16, 18, 21, 215))
    painter.drawRoundedRect(box, 5, 5)
    x, y = box.left() + 8, box.center().y()
    for (text, look), width in zip(entries.items(), widths, strict=True):
        if isinstance(look, BoxStyle):
            painter.setPen(QPen(QColor(look.colour), look.width, look.line))
            painter.drawLine(QPointF(x, y), QPointF(x + _swatch_width(look) - 6, y))
        elif look:
            painter.fillRect(QRectF(x, y - 5, 10, 10), QColor(look))
        painter.setPen(QColor(TEXT))
        painter.drawText(
            QRectF(x + _swatch_width(look), box.top(), width, box.height()), Qt.AlignmentFlag.AlignVCenter, text
        )
        x += width
    painter.setBrush(Qt.BrushStyle.NoBrush)


def _draw_pins(painter: QPainter, state: ViewState, to_widget: ToWidget) -> None:
    for thread in state.threads():
        is_open = state.open_pin == (thread.first.frame, thread.first.x, thread.first.y)  # a ring hides nothing
        if thread.first.frame == state.frame and not (thread.resolved or is_open):
            pin = QRectF(0, 0, 20, 20)
            pin.moveCenter(to_widget(thread.first.x, thread.first.y))
            painter.setPen(QColor(VOID))
            painter.setBrush(QColor(WARNING))
            painter.drawEllipse(pin)
            painter.drawText(pin, Qt.AlignmentFlag.AlignCenter, str(len(thread.messages)))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if state.open_pin and state.open_pin.frame == state.frame:
        for colour, width in ((VOID, 5), (WARNING, 3)):
            painter.setPen(QPen(QColor(colour), width))
            painter.drawEllipse(to_widget(state.open_pin.x, state.open_pin.y), 14, 14)


def decorate(
    painter: QPainter,
    state: ViewState,
    to_widget: ToWidget,
    legend_corner: QPointF,
    view: int = 0,
    tool_legend: Mapping[str, str] | None = None,
) -> None:
    judged, boxes = judged_layers(state) or (), judged_boxes(state)
    shown = [x for x in state.layers if state.display.is_shown_in(x, view) and x.key not in judged and x.tubes]
    # The boxes being edited lie on top, and so do those that a comparison is about.
    for layer in sorted(shown, key=lambda each: (state.display.is_reference(each), each.kind == "own")):
        if not state.display.error_view:
            _draw_tubes(painter, layer, state, to_widget)
    _draw_judged(painter, boxes, to_widget)
    _draw_pins(painter, state, to_widget)
    if state.display.wipe is not None and state.video:
        painter.setPen(QPen(QColor(TEXT), 2))
        painter.drawLine(to_widget(state.display.wipe, 0), to_widget(state.display.wipe, state.video.shape[0]))
    if entries := verdict_legend(state, boxes) | _legend(state) | dict(tool_legend or {}):
        _draw_legend(painter, entries, legend_corner)
