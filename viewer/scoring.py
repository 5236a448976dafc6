"""The window's end of the live scorer's process."""

import copy
import queue
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from PySide6.QtCore import QObject, Signal

from ..core.labels.painted import Painted
from ..core.labels.segmentation import Segmentation
from ..core.metrics.service import Reply, Request, serve
from ..core.processes import start_process
from ..core.project.document import Change
from .state import Layer, LayerKey, ViewState


def side_name(layer: Layer) -> str:
    """Annotators keep their names, which set their order; a result's cannot clash with them."""
    return "\0" + layer.name if layer.kind == "result" else layer.name


class Scoring(QObject):
    changed = Signal()
    """The subject, the subset or the reply."""
    _received = Signal(object)

    def __init__(self, state: ViewState) -> None:
        super().__init__()
        self._state = state
        self.subject: LayerKey | None = None
        self.subset: str | None = None
        self.reply: Reply | None = None
        self.failure = ""
        self._serial = self._started = 0
        self._focus: tuple[int, int, str] | None = None
        self._outbox: queue.SimpleQueue[Request | None] | None = None
        self._process: BaseProcess | None = None
        self._threads: list[threading.Thread] = []
        self._received.connect(self._take)
        state.layers_changed.connect(self._layers_changed)
        state.labels_changed.connect(self._edited)
        for signal in (state.frame_changed, state.look_changed):
            signal.connect(self._refocus)

    @property
    def settled(self) -> bool:
        """Whether the reply is complete and takes every edit into account."""
        return self.reply is not None and self.reply.settled and self.current

    @property
    def current(self) -> bool:
        return self.reply is not None and self.reply.serial == self._serial

    def candidates(self) -> list[Layer]:
        """Results, then annotators if there are others to score them against."""
        layers = self._state.layers
        annotators = sorted((x for x in layers if x.kind in ("own", "annotator")), key=lambda x: x.kind != "own")
        return [layer for layer in layers if layer.kind == "result"] + (annotators if len(annotators) > 1 else [])

    def choose(self, subject: LayerKey | None, subset: str | None) -> None:
        self.subject, self.subset, self.reply, self.failure, self._focus = subject, subset, None, "", None
        if layer := self._state.layer(subject):
            layers = {layer, *(each for each in self._state.layers if each.kind in ("own", "annotator"))}
            sides = {side_name(each): _frozen(each) for each in layers}
            self._send("start", sides, side_name(layer), subset)
            self._started = self._serial
            self._refocus()
        elif self._outbox:
            self._send("stop")
            self._started = self._serial
        self.changed.emit()

    def _layers_changed(self) -> None:
        keys = [layer.key for layer in self.candidates()]
        self.choose(self.subject if self.subject in keys else next(iter(keys), None), self.subset)

    def _refocus(self) -> None:
        state = self._state
        if layer := self._state.layer(self.subject):
            focus = state.frame, layer.level, state.annotator if state.mode == "annotate" else ""
            if focus != self._focus:
                self._focus = focus
                self._send("focus", *focus)

    def _edited(self, change: Change) -> None:
        if self._state.layer(self.subject):
            self._send("edit", self._state.annotator, change.changes)

    def _send(self, method: str, *arguments: object) -> None:
        """Through a thread, because the process takes time to start, and does not read while it compiles."""
        if self._outbox is None:
            self._outbox = queue.SimpleQueue()
            self._start_thread(self._write, self._outbox)
        self._serial += 1
        self._outbox.put(Request(self._serial, method, arguments))

    def _start_thread(self, target: object, argument: object) -> None:
        self._threads.append(threading.Thread(target=target, args=(argument,), name="scoring", daemon=True))  # type: ignore[arg-type]
        self._threads[-1].start()

    def _write(self, outbox: "queue.SimpleQueue[Request | None]") -> None:
        process, connection = start_process(serve)
        self._process = process
        self._start_thread(self._read, connection)
        with suppress(OSError):
            while request := outbox.get():
                connection.send(request)
        process.kill()
        process.join()

    def _read(self, connection: Connection) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._received.emit(connection.recv())
        self._received.emit(None)

    def _take(self, reply: Reply | None) -> None:
        if reply is None and self._outbox is not None:
            self._outbox.put(None)
            self._outbox, self.reply = None, None
            self._serial += 1
            self.subject, self.failure = None, "Scoring stopped unexpectedly. Choose what to score to start again."
        elif reply is not None and reply.serial >= self._started:
            self.reply = reply
        self.changed.emit()

    def close(self) -> None:
        outbox, self._outbox, self.subject = self._outbox, None, None
        if outbox:
            outbox.put(None)
        if self._process:
            self._process.kill()
        for thread in self._threads:
            thread.join()


def _frozen(layer: Layer) -> Segmentation:
    """The annotator may paint on while their work is being sent."""
    assert layer.segmentation is not None
    if layer.kind != "own" or not isinstance(layer.segmentation, Painted):
        return layer.segmentation
    twin = copy.copy(layer.segmentation)
    twin.annotation = twin.annotation.copy()
    return twin
