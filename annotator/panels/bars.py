"""The transport bar below the canvas."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QTabBar, QWidget

from ...core.errors import listing
from ...viewer.model.playback import Playback
from ...viewer.model.state import ViewState
from ...viewer.panels.viewing import ViewingButton
from ...viewer.widgets.basic import ElidedLabel, label, row, set_role, tool_button
from ...viewer.widgets.theme import icon
from ...viewer.widgets.timers import Throttle
from ..commands import Commands

_NARROWEST, _WIDE = 440, 800
_SPARE_BUTTONS = ("previous-labelled", "next-labelled", "copy-frame", "onion", "fit")
_SPARE_TABS = ("Slice", "Remarks")


class TransportBar(QWidget):
    def __init__(self, commands: Commands, state: ViewState, playback: Playback) -> None:
        super().__init__()
        self._state = state
        self.frame, self.frame_state = label(), ElidedLabel()
        self.frame_state.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.frame_state.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        steps = ("previous-labelled", "previous-frame", "play", "next-frame", "next-labelled")
        others = ("mark-done", "copy-frame", "onion", "fit")
        self._buttons = {name: tool_button(commands[name], 16) for name in (*steps, *others)}
        layout = row(*(self._buttons[name] for name in steps), self.frame, self.frame_state, margin=2, spacing=2)
        layout.setStretchFactor(self.frame_state, 1)
        layout.insertSpacing(len(steps), 10)
        layout.addSpacing(8)
        self.tabs = QTabBar()
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.currentChanged.connect(self._fit_to_width)
        for name in others:
            layout.addWidget(self._buttons[name])
        self.viewing = ViewingButton(state, playback)
        layout.addWidget(self.viewing)
        layout.addWidget(self.tabs)
        self.setLayout(layout)
        self.setMinimumWidth(_NARROWEST)
        playback.changed.connect(lambda: commands["play"].setIcon(icon("pause" if playback.direction else "play")))
        self._soon = Throttle(self, self._describe_frame)
        state.video_changed.connect(self._make_room)
        state.frame_changed.connect(self._show_frame)
        for signal in (state.frame_changed, state.labels_changed, state.selection_changed):
            signal.connect(self._soon.ask)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_to_width()

    def _fit_to_width(self) -> None:
        """A narrow bar does without what the menus have too."""
        is_wide = self.width() >= _WIDE
        self._make_room()
        self._show_frame()
        for name in _SPARE_BUTTONS:
            self._buttons[name].setVisible(is_wide)
        for place in range(self.tabs.count()):
            if self.tabs.tabText(place) in _SPARE_TABS:
                self.tabs.setTabVisible(place, is_wide or place == self.tabs.currentIndex())

    def _frame_text(self, frame: int) -> str:
        name = self._state.frame_name(frame)
        if self.width() < _WIDE:
            return f"{frame} / {self._state.frames[-1]}"
        return f"Frame {frame} of {self._state.frames[0]}–{self._state.frames[-1]}" + (
            "" if name.isdecimal() else f"   {name}"
        )

    def _show_frame(self) -> None:
        self.frame.setText(self._frame_text(self._state.frame) if self._state.video else "")

    def _make_room(self) -> None:
        """With a fixed size, stepping lays nothing out again."""
        text = self._frame_text(self._state.frames[-1]) if self._state.frames else ""
        self.frame.setFixedSize(min(320, self.fontMetrics().horizontalAdvance(text) + 12), self.fontMetrics().height())

    def _describe_frame(self) -> None:
        state, annotation = self._state, self._state.annotation
        text, role = "" if annotation is None else "Not labelled", "muted"
        if annotation and annotation.is_labelled(state.frame):
            text = "Not reviewed" if annotation.unreviewed_regions(state.frame) else "Finished"
            if annotation.has_forbidden_gaps(state.frame):
                share = 1 - annotation.coverage(state.frame)
                text, role = f"Gaps: {share:.0%}" if share >= 0.01 else "Gaps: under 1%", "warning"
            if missing := annotation.missing_regions(state.frame):
                text, role = f"Partial: lacks {listing((annotation.regions[n].name for n in missing), 3)}", "warning"
        if annotation and state.frame not in annotation.entries:
            boxes = [
                annotation.tube(n).details_on(state.frame) for n in annotation.tubes_by_frame().get(state.frame, ())
            ]
            if boxes:
                text, role = "Not reviewed" if any(each.unreviewed for each in boxes) else "Boxes only", "muted"
        self.frame_state.set_text(
            f"Range {state.selection.range[0]}–{state.selection.range[-1]}   ·   {text}"
            if state.selection.range
            else text
        )
        set_role(self.frame_state, role)
