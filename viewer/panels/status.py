"""The status bar, and the banner that floats over the canvas when something is wrong."""

from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QFrame, QProgressBar, QSizePolicy, QStatusBar, QWidget

from ...core.errors import counted
from ...core.labels.regions import MOTION, Region
from ...core.labels.runs import BACKGROUND, IGNORE, NO_ANSWER
from ..canvas.canvas import Canvas, Pixel
from ..model.jobs import Job, Jobs
from ..widgets.basic import icon_button, label, row, set_role
from ..widgets.timers import Throttle
from ..widgets.wording import in_window_terms

_HINT_MILLISECONDS = 6000
_MOST_PROBLEMS = 4
_RESERVED = {IGNORE: "ignore", NO_ANSWER: "no answer"}
_BANNER_TOP = 32
"""Below the list in the corner of a compared view."""


class Banner(QFrame):
    """It floats, so the picture does not move under the brush when it appears."""

    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self._messages: list[str] = []
        self.setObjectName("banner")
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.text = label(wrap=True)
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.text.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setLayout(row(self.text, icon_button("close", "Dismiss", self.dismiss), margin=8))
        self.hide()

    def add(self, message: str) -> None:
        self._messages = [*(old for old in self._messages if old != message), message][-_MOST_PROBLEMS:]
        self.text.setText(in_window_terms("\n".join(self._messages)))
        self._canvas.installEventFilter(self)
        self._place()
        self.show()

    def dismiss(self) -> None:
        self._messages = []
        self.text.clear()
        self._canvas.removeEventFilter(self)
        self.hide()

    def _place(self) -> None:
        width = min(760, self._canvas.width() - 20)
        self.setGeometry((self._canvas.width() - width) // 2, _BANNER_TOP, width, self.heightForWidth(width))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False


def _with_motion(region: Region, frame: int) -> str:
    return f"{region.name}, {motion}" if (motion := region.value(MOTION, frame)) else region.name


class StatusBar(QStatusBar):
    waiting_cancelled = Signal()

    def __init__(self, canvas: Canvas, jobs: Jobs) -> None:
        super().__init__()
        self._canvas, self._jobs = canvas, jobs
        self._pixel: Pixel | None = None
        self._waiting = ""
        self.setSizeGripEnabled(False)
        self.pointer = label("", "muted")
        self.hint = label()
        self.job = label("", "muted")
        self.saved = label("", "muted")
        self.remarks = icon_button("comment", "What was left out or had to be decided", lambda: None)
        self.remarks.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._progress = QProgressBar()
        self._progress.setFixedSize(110, 10)
        self._progress.setTextVisible(False)
        self._cancel = icon_button("close", "Cancel", self.cancel_job)
        for widget, stretch in ((self.pointer, 2), (self.hint, 3)):
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
            self.addWidget(widget, stretch)
        for each in (self.job, self._progress, self._cancel, self.remarks, self.saved):
            self.addPermanentWidget(each)
        self.setFixedHeight(self.fontMetrics().height() + 12)
        self.saved.setMinimumWidth(self.fontMetrics().horizontalAdvance("No changes yet") + 16)
        self._set_hint("")
        self._forget_hint = QTimer(self, singleShot=True, interval=_HINT_MILLISECONDS)
        self._forget_hint.timeout.connect(lambda: self._set_hint(""))
        self._pointer_update = Throttle(self, self._show_pointer)
        self._job_update = Throttle(self, self._show_jobs, 150)
        canvas.hovered.connect(self._hovered)
        canvas.view_changed.connect(self._pointer_update.ask)
        canvas.state.frame_changed.connect(self._pointer_update.ask)
        canvas.state.hint.connect(self.show_hint)
        jobs.changed.connect(self._job_update.ask)
        canvas.state.remarks_changed.connect(self._count_remarks)
        self._show_jobs()
        self._count_remarks()

    def _count_remarks(self) -> None:
        count = sum(map(len, self._canvas.state.remarks.listed().values()))
        self.remarks.setText(counted(count, "remark"))
        self.remarks.setVisible(count > 0)

    def show_hint(self, text: str) -> None:
        self._set_hint(in_window_terms(text))
        self._forget_hint.start()

    def _set_hint(self, text: str) -> None:
        """In a narrow window, a long hint takes the room of the pointer's position."""
        self.hint.setText(text)
        spare = self.pointer.width() + self.hint.width() - self.hint.sizeHint().width()
        self.pointer.setMaximumWidth(max(1, spare) if text else self.maximumWidth())
        self.hint.setMaximumWidth(self.maximumWidth() if text else 1)

    def show_saved(self, text: str, warning: bool) -> None:
        self.saved.setText(text)
        set_role(self.saved, "warning" if warning else "muted")

    def show_waiting(self, text: str) -> None:
        """For work that is no job and has no known length. An empty text ends it."""
        self._waiting = text
        self._job_update.ask()

    def _shown_job(self) -> Job | None:
        return next((job for job in reversed(self._jobs.running) if job.title), None)

    def cancel_job(self) -> None:
        if job := self._shown_job():
            job.cancelled = job.cancellable
        elif self._waiting:
            self.waiting_cancelled.emit()

    def _hovered(self, pixel: Pixel | None) -> None:
        self._pixel = pixel
        self._pointer_update.ask()

    def _show_pointer(self) -> None:
        state, pixel = self._canvas.state, self._pixel
        parts = [f"{self._canvas.viewport.zoom:.0%}"] if state.video else []
        if pixel and state.video and self._canvas.contains(pixel):
            parts.append(f"x {pixel[0]}  y {pixel[1]}")
            for layer in filter(state.display.is_shown, state.layers):
                labels = self._canvas.frame_loader.labels(layer)
                if labels and layer.segmentation and (value := labels.value_at(pixel[1], pixel[0])) != BACKGROUND:
                    name = _RESERVED.get(value) or _with_motion(layer.segmentation.region(value), state.frame)
                    parts.append(name if layer.kind == "own" else f"{layer.name}: {name}")
        self.pointer.setText("   ·   ".join(parts))

    def _show_jobs(self) -> None:
        job = self._shown_job()
        self.job.setText("   ·   ".join(filter(None, [self._waiting, job.title if job else ""])))
        self._progress.setVisible(bool(job or self._waiting))
        self._cancel.setVisible(job.cancellable if job else bool(self._waiting))
        self._progress.setRange(0, job.total if job else 0 if self._waiting else 1)
        if job:
            self._progress.setValue(job.done)
            self._job_update.ask()
