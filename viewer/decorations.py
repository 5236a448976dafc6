"""What the canvas draws over the pixels: tubes and legends."""

from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from ..core.labels.regions import CHOICES, default_colour
from ..core.labels.tubes import Tube
from .colours import ATTRIBUTE_COLOURS, UNSET_COLOUR
from .scene import ONION_COLOURS
from .state import Look, ViewState
from .theme import TEXT, VOID

ToWidget = Callable[[float, float], QPointF]

_TRAIL_FRAMES = 25


def tube_colour(tube: Tube) -> str:
    return default_colour(tube.id) if tube.id >= 0 else "#d8dde6"


def tube_caption(tube: Tube) -> str:
    score = "" if tube.score is None else f"{tube.score:.2f}"
    return " ".join(filter(None, [str(tube.id) if tube.id >= 0 else "", tube.category, score]))


def draw_tubes(painter: QPainter, tubes: Sequence[Tube], look: Look, state: ViewState, to_widget: ToWidget) -> None:
    earlier = state.frames[max(0, state.position - _TRAIL_FRAMES) : state.position + 1]
    painter.setOpacity(min(1, 3 * look.opacity))
    metrics = painter.fontMetrics()
    for tube in tubes:
        if (box := tube.boxes.get(state.frame)) is None:
            continue
        colour = QColor(tube_colour(tube))
        rectangle = QRectF(to_widget(box.left, box.top), to_widget(box.left + box.width, box.top + box.height))
        if look.style == "fill":
            painter.fillRect(rectangle, QColor(colour.red(), colour.green(), colour.blue(), round(160 * look.opacity)))
        painter.setPen(QPen(colour, 1.5))
        painter.drawPolyline([to_widget(*tube.boxes[frame].centre) for frame in earlier if frame in tube.boxes])
        painter.setPen(
            QPen(colour, 2, Qt.PenStyle.DashLine if state.frame in tube.interpolated else Qt.PenStyle.SolidLine)
        )
        painter.drawRect(rectangle)
        caption = tube_caption(tube)
        if metrics.horizontalAdvance(caption) > 1.5 * rectangle.width():  # in a crowd, the id alone
            caption = str(tube.id) if tube.id >= 0 else ""
        if caption:
            tag = QRectF(
                rectangle.left() - 1,
                max(0, rectangle.top() - metrics.height()),
                metrics.horizontalAdvance(caption) + 8,
                metrics.height(),
            )
            painter.fillRect(tag, colour)
            painter.setPen(QColor(VOID))
            painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, caption)
    painter.setOpacity(1)


def legend(state: ViewState) -> dict[str, str]:
    """Colours by meaning, for what is on the canvas now."""
    entries: dict[str, str] = {}
    if state.colour_by in CHOICES:
        entries |= {value: ATTRIBUTE_COLOURS[value] for value in CHOICES[state.colour_by]} | {"unset": UNSET_COLOUR}
    if state.onion_skin:
        entries |= {"previous": ONION_COLOURS[-1], "next": ONION_COLOURS[1]}
    return entries


def draw_legend(painter: QPainter, entries: Mapping[str, str], corner: QPointF) -> None:
    """`corner` is the lower left."""
    metrics = painter.fontMetrics()
    widths = [metrics.horizontalAdvance(text) + 26 for text in entries]
    box = QRectF(corner.x(), corner.y() - metrics.height() - 8, sum(widths) + 8, metrics.height() + 8)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(16, 18, 21, 215))
    painter.drawRoundedRect(box, 5, 5)
    x = box.left() + 8
    for (text, colour), width in zip(entries.items(), widths, strict=True):
        painter.fillRect(QRectF(x, box.center().y() - 5, 10, 10), QColor(colour))
        painter.setPen(QColor(TEXT))
        painter.drawText(QRectF(x + 15, box.top(), width, box.height()), Qt.AlignmentFlag.AlignVCenter, text)
        x += width
    painter.setBrush(Qt.BrushStyle.NoBrush)
