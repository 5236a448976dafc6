"""The few widgets and layouts that every panel uses."""

import html
from collections.abc import Callable, Iterable, Mapping

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QAction, QResizeEvent, QShowEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QLabel,
    QMessageBox,
    QSlider,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from .theme import icon


def plain_tip(text: str) -> str:
    """Tooltips take anything that looks like HTML for HTML."""
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>"


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """Always plain text, so that users' names and messages are shown as they are."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setProperty("role", role)
    widget.setWordWrap(wrap)
    return widget


class ElidedLabel(QLabel):
    """One line of plain text. If there is no room for all of it, it ends in "…" and the tooltip has the whole."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.full_text = ""

    def set_text(self, text: str) -> None:
        if text != self.full_text:
            self.full_text = text
            self.updateGeometry()
            self._elide()

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().horizontalAdvance(self.full_text) + 4, self.fontMetrics().height())

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._elide()

    def _elide(self) -> None:
        self.setText(self.fontMetrics().elidedText(self.full_text, Qt.TextElideMode.ElideRight, self.width()))
        self.setToolTip("" if self.text() == self.full_text else plain_tip(self.full_text))


def set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().polish(widget)


def tool_button(action: QAction, size: int = 18) -> QToolButton:
    button = QToolButton()
    button.setDefaultAction(action)
    button.setIconSize(QSize(size, size))
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return button


def icon_button(name: str, tip: str, clicked: Callable[[], object]) -> QToolButton:
    button = QToolButton()
    button.setIcon(icon(name))
    button.setToolTip(tip)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    button.clicked.connect(lambda: clicked())
    return button


def text_button(action: QAction) -> QToolButton:
    button = tool_button(action, 14)
    button.setProperty("segment", True)
    button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return button


def slider(lowest: int, highest: int, tip: str) -> QSlider:
    widget = QSlider(Qt.Orientation.Horizontal)
    widget.setRange(lowest, highest)
    widget.setToolTip(tip)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return widget


def ask(parent: QWidget, question: str, yes: str) -> bool:
    """Cancel is the default."""
    box = QMessageBox(QMessageBox.Icon.Question, "Tubelab", question, QMessageBox.StandardButton.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(QMessageBox.StandardButton.Cancel)
    agree = box.addButton(yes, QMessageBox.ButtonRole.AcceptRole)
    box.exec()
    return box.clickedButton() is agree


def _fill(layout: QBoxLayout, items: Iterable[QWidget | QBoxLayout | None], margin: int, spacing: int) -> None:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)


def row(*items: QWidget | QBoxLayout | None, margin: int = 0, spacing: int = 4) -> QHBoxLayout:
    """None is free space."""
    _fill(layout := QHBoxLayout(), items, margin, spacing)
    return layout


def column(*items: QWidget | QBoxLayout | None, margin: int = 0, spacing: int = 6) -> QVBoxLayout:
    _fill(layout := QVBoxLayout(), items, margin, spacing)
    return layout


class Choice(QComboBox):
    """A drop-down list that leaves the keys to the canvas, and signals only what the user chose."""

    chosen = Signal(object)

    def __init__(self, options: Mapping[object, str] | None = None, tip: str = "", characters: int = 8) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setToolTip(tip)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(characters)
        self._values: list[object] = []
        self.offer(options or {})
        self.activated.connect(lambda index: self.chosen.emit(self._values[index]))

    def showEvent(self, event: QShowEvent) -> None:
        """A dialog has no canvas, so there it takes the keys like any other field."""
        if isinstance(self.window(), QDialog):
            self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        super().showEvent(event)

    @property
    def value(self) -> object:
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    def offer(self, options: Mapping[object, str], current: object = None) -> None:
        self.clear()
        self._values = list(options)
        self.addItems(list(options.values()))
        self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 30)
        self.show_value(current)

    def show_value(self, value: object) -> None:
        self.setCurrentIndex(self._values.index(value) if value in self._values else 0)


class Segments(QWidget):
    """A row of buttons of which at most one is down. Clicking that one chooses None."""

    chosen = Signal(object)

    def __init__(self, options: Mapping[str, str]) -> None:
        super().__init__()
        self.buttons: dict[str, QToolButton] = {}
        for value, text in options.items():
            button = self.buttons[value] = QToolButton()
            button.setText(text)
            button.setCheckable(True)
            button.setProperty("segment", True)
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            button.clicked.connect(lambda down, value=value: self.chosen.emit(value if down else None))
        self.setLayout(row(*self.buttons.values(), spacing=2))

    def show_value(self, value: object) -> None:
        for each, button in self.buttons.items():
            button.setChecked(each == value)


class Dialog(QDialog):
    """Shown with `open`, so that the window's own event loop keeps running."""

    def __init__(self, parent: QWidget, title: str, verb: str | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        standard = QDialogButtonBox.StandardButton
        self.buttons = QDialogButtonBox(standard.Ok | standard.Cancel if verb else standard.Close)
        if verb:
            self.buttons.button(standard.Ok).setText(verb)
        self.buttons.accepted.connect(self.accept)
        self.buttons.rejected.connect(self.reject)
