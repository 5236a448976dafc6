"""Playing the video at its own rate, or as fast as its frames arrive. No frame is skipped."""

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from .feed import Feed
from .state import ViewState


class Playback(QObject):
    changed = Signal()

    def __init__(self, state: ViewState, feed: Feed) -> None:
        super().__init__()
        self._state, self._feed = state, feed
        self.direction = 0
        self._late = False
        self._timer = QTimer(self)
        self._timer.setTimerType(Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance)
        state.video_changed.connect(self.stop)
        feed.arrived.connect(self._catch_up)

    def toggle(self, direction: int = 1) -> None:
        video = self._state.video
        if self.direction or video is None:
            self.stop()
            return
        self.direction = direction
        self._timer.start(int(1000 / min(video.pictures.rate if video.pictures else 25, 120)))
        self.changed.emit()

    def stop(self) -> None:
        if self.direction:
            self.direction, self._late = 0, False
            self._timer.stop()
            self.changed.emit()

    def _catch_up(self) -> None:
        if self._late:
            QTimer.singleShot(0, self, self._advance)  # after the canvas has shown the late frame

    def _advance(self) -> None:
        """Loops over the selected range, or else the whole video."""
        state = self._state
        self._late = not self._feed.ready(state.frame)
        if self._late or not self.direction:
            return
        span = state.range or range(state.frames[0], state.frames[-1] + 1)
        first, last = state.position_of(span[0]), state.position_of(span[-1])
        position = state.position + self.direction
        state.go_to_position(position if first <= position <= last else first if self.direction > 0 else last)
        state.direction = self.direction
