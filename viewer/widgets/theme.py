"""Colours and icons."""

import tomllib
from functools import cache
from importlib.resources import files

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QImage, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication, QWidget

VOID, BASE, PANEL, LINE = "#101215", "#1b1e23", "#22262c", "#3a404a"
TEXT, MUTED, FAINT = "#e3e7ee", "#929bab", "#596170"
ACCENT, GOOD, WARNING = "#5b9df5", "#4cd694", "#ffb454"


def resource_text(name: str) -> str:
    return files("tubelab.resources").joinpath(name).read_text(encoding="utf-8")


def apply_theme(application: QApplication) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor("#2b3038"), QColor(PANEL))
    colours = {role.Base: BASE, role.Highlight: "#2f5f9e", role.PlaceholderText: FAINT, role.Link: ACCENT}
    texts = (role.Text, role.WindowText, role.ButtonText, role.HighlightedText)
    for each, colour in (colours | dict.fromkeys(texts, TEXT)).items():
        palette.setColor(each, QColor(colour))
    for each in texts:
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(FAINT))
    application.setStyle("Fusion")
    application.setPalette(palette)
    application.setStyleSheet(resource_text("style.qss"))
    application.setWindowIcon(QPixmap.fromImage(application_picture(256)))


def apply_theme_to_window(window: QWidget) -> None:
    """For a window in somebody else's application, whose other windows must stay as they are."""
    window.setStyleSheet(resource_text("guest.qss") + resource_text("style.qss"))
    window.setWindowIcon(icon("tubelab", ACCENT))


@cache
def _drawings() -> dict[str, str]:
    return tomllib.loads(resource_text("icons.toml"))


def _picture(drawing: str, colour: str, side: int) -> QImage:
    style = f'fill="none" stroke="{colour}" stroke-width="1.7" stroke-linecap="round" stroke-linejoin="round"'
    image = QImage(side, side, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        QSvgRenderer(f'<svg viewBox="0 0 24 24"><g {style}>{drawing}</g></svg>'.encode()).render(painter)
    return image


def _render(drawing: str, colour: str) -> QPixmap:
    return QPixmap.fromImage(_picture(drawing, colour, 60))


def application_picture(side: int) -> QImage:
    """The logo on a dark tile, so that it shows on any desktop."""
    tile = f'<rect x="2" y="2" width="20" height="20" rx="4.5" fill="{PANEL}" stroke="none"/>'
    return _picture(f'{tile}<g transform="translate(3.6 3.6) scale(0.7)">{_drawings()["tubelab"]}</g>', ACCENT, side)


@cache
def icon(name: str, colour: str = TEXT) -> QIcon:
    result = QIcon(_render(_drawings()[name], colour))
    result.addPixmap(_render(_drawings()[name], FAINT), QIcon.Mode.Disabled)
    return result


@cache
def swatch(colour: str) -> QIcon:
    """Painted, and not made from a drawing like the icons, because a list may want hundreds at once."""
    picture = QPixmap(48, 48)
    picture.fill(Qt.GlobalColor.transparent)
    with QPainter(picture) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawRoundedRect(6, 6, 36, 36, 10, 10)
    result = QIcon(picture)
    result.addPixmap(picture, QIcon.Mode.Selected)
    return result
