"""Messages to and from a process that stays running."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from PySide6.QtCore import QObject, Signal

from ..core.processes import start_process

Outbox = queue.SimpleQueue[object]


class ProcessLink(QObject):
    """The process starts with the first message. Threads do the talking, since it does not listen while it works."""

    received = Signal(object)
    lost = Signal()
    _ended = Signal(object)

    def __init__(self, serve: Callable[[Connection], None]) -> None:
        super().__init__()
        self._serve = serve
        self._outbox: Outbox | None = None
        self._process: BaseProcess | None = None
        self._threads: list[threading.Thread] = []
        self._ended.connect(self._forget)

    @property
    def running(self) -> bool:
        return self._outbox is not None

    def send(self, message: object) -> None:
        if self._outbox is None:
            outbox = self._outbox = Outbox()
            self._start_thread(lambda: self._write(outbox))
        self._outbox.put(message)

    def _start_thread(self, work: Callable[[], None]) -> None:
        self._threads.append(threading.Thread(target=work, name="link", daemon=True))
        self._threads[-1].start()

    def _write(self, outbox: Outbox) -> None:
        process, connection = start_process(self._serve)
        self._process = process
        self._start_thread(lambda: self._read(connection, outbox))
        with suppress(OSError):
            while (message := outbox.get()) is not None and self._outbox is outbox:
                connection.send(message)
        process.kill()
        process.join()

    def _read(self, connection: Connection, outbox: Outbox) -> None:
        with suppress(EOFError, OSError):
            while True:
                self.received.emit(connection.recv())
        self._ended.emit(outbox)

    def _forget(self, outbox: Outbox) -> None:
        if outbox is self._outbox:
            self.close()
            self.lost.emit()

    def close(self) -> None:
        outbox, self._outbox = self._outbox, None
        if outbox:
            outbox.put(None)
        if self._process:
            self._process.kill()
        while self._threads:
            self._threads.pop(0).join()
