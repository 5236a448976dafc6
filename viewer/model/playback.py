"""Playing the video at a multiple of its own rate, or as fast as its frames arrive. No frame is skipped."""

import time

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from .frame_loader import FrameLoader
from .state import ViewState

SPEEDS = (0.1, 0.25, 0.5, 1, 2, 4)
_MOST_BEHIND = 3
"""Frames."""


class Playback(QObject):
    changed = Signal()

    def __init__(self, state: ViewState, frame_loader: FrameLoader) -> None:
        super().__init__()
        self._state, self._frame_loader = state, frame_loader
        self.direction = 0
        self.speed: float = 1
        self._late = False
        self._due = 0.0
        self._timer = QTimer(self, singleShot=True)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance)
        state.video_changed.connect(self.stop)
        frame_loader.arrived.connect(self._catch_up)

    @property
    def _period(self) -> float:
        video = self._state.video
        return 1 / min(self.speed * (video.pictures.rate if video and video.pictures else 25), 120)

    def set_speed(self, speed: float) -> None:
        """One of `SPEEDS`."""
        if speed != self.speed:
            self.speed = speed
            self.changed.emit()

    def step_speed(self, steps: int) -> None:
        self.set_speed(SPEEDS[min(max(SPEEDS.index(self.speed) + steps, 0), len(SPEEDS) - 1)])
        self._state.hint.emit(f"Playback speed: {self.speed:g} ×")

    def toggle(self, direction: int = 1) -> None:
        if self.direction or self._state.video is None:
            self.stop()
            return
        self.direction = direction
        self._due = time.monotonic()
        self._timer.start(0)
        self.changed.emit()

    def stop(self) -> None:
        if self.direction:
            self.direction, self._late = 0, False
            self._timer.stop()
            self.changed.emit()

    def _catch_up(self) -> None:
        if self._late:
            self._timer.start(0)  # after the canvas has shown the late frame

    def _advance(self) -> None:
        """Loops over the selected range, or else the whole video."""
        state = self._state
        now, waited = time.monotonic(), self._late
        self._late = not self._frame_loader.is_on_show()
        if self._late:
            self._timer.start(round(1000 * self._period))
            return
        # A tick that came late is made up for; a wait for the decoder is not, or the video would race after it.
        self._due = max(self._due, now - (0 if waited else _MOST_BEHIND * self._period)) + self._period
        self._timer.start(max(0, round(1000 * (self._due - now))))
        span = state.selection.range or range(state.frames[0], state.frames[-1] + 1)
        first, last = state.playhead.position_of(span[0]), state.playhead.position_of(span[-1])
        position = state.playhead.position + self.direction
        state.playhead.go_to_position(position if first <= position <= last else first if self.direction > 0 else last)
        state.playhead.direction = self.direction
