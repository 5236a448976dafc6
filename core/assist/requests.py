"""The queue of calls to `Assistance`, which runs in another process and may answer late or die."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from ..errors import InputError
from ..video.source import PictureSource


class Remote(Protocol):
    def call(
        self, method: str, *arguments: object, then: Callable[[Any], object], failed: Callable[[Exception], object]
    ) -> object: ...


class InThisProcess:
    """A `Remote` that has answered when `call` returns, for work without a window."""

    def __init__(self, service: object) -> None:
        self._service = service

    def call(
        self, method: str, *arguments: object, then: Callable[[Any], object], failed: Callable[[Exception], object]
    ) -> None:
        try:
            answer = getattr(self._service, method)(*arguments)
        except InputError as error:
            failed(error)
        else:
            then(answer)


@dataclass(eq=False)
class AssistRequest:
    asker: object
    """Each asker has at most one request in the queue: their latest."""
    source: PictureSource
    method: str
    arguments: tuple[object, ...]
    then: Callable[[Any], object]
    failed: Callable[[str], object]
    was_retried: bool = False


class RequestQueue:
    """One request is sent at a time, so that those that still wait can be withdrawn."""

    def __init__(self, remote: Remote, weights: Callable[[], Path | None], changed: Callable[[], object]) -> None:
        self._remote, self._weights, self._changed = remote, weights, changed
        self._waiting = deque[AssistRequest]()
        self._sent: AssistRequest | None = None
        self._opened: PictureSource | None = None
        self._is_leaving = False

    @property
    def busy(self) -> bool:
        return self._sent is not None or bool(self._waiting)

    def submit(self, request: AssistRequest, *, first: bool = False) -> None:
        self.withdraw(request.asker)
        self._is_leaving = False
        self._waiting.insert(0 if first else len(self._waiting), request)
        self._send_next()

    def withdraw(self, asker: object) -> None:
        """An answer that is being computed is dropped when it comes."""
        self._waiting = deque(request for request in self._waiting if request.asker is not asker)
        if self._sent and self._sent.asker is asker:
            self._sent.then = self._sent.failed = lambda _: None

    def turn_to(self, source: PictureSource | None) -> None:
        """The service lets go of any other video's file, once it has answered what was asked."""
        self._is_leaving = source is not self._opened
        self._send_next()

    def _send_next(self) -> None:
        if self._sent is None and self._waiting:
            request = self._sent = self._waiting.popleft()
            if request.source is self._opened:
                self._send(request)
            else:
                self._open(request)
        elif self._sent is None and self._is_leaving and self._opened is not None:
            self._opened = None
            self._remote.call("leave", then=lambda _: None, failed=lambda _: None)
        self._changed()

    def _open(self, request: AssistRequest) -> None:
        def opened(_: None) -> None:
            self._opened = request.source
            self._send(request)

        self._remote.call("open", request.source.clone(), self._weights(), then=opened, failed=self._failed)

    def _send(self, request: AssistRequest) -> None:
        self._remote.call(
            request.method,
            *request.arguments,
            then=lambda answer: self._finish(request.then, answer),
            failed=self._failed,
        )

    def _failed(self, error: Exception) -> None:
        if self._sent:
            self._finish(self._sent.failed, str(error) if isinstance(error, InputError) else repr(error))

    def _finish(self, tell: Callable[[Any], object], outcome: object) -> None:
        try:
            tell(outcome)
        finally:
            self._sent = None
            self._send_next()

    def process_lost(self, reason: str) -> None:
        """The request that it was working on gets one more try, in a new process."""
        self._opened = None
        if (request := self._sent) is None:
            return
        if request.was_retried:
            self._finish(request.failed, reason)
        else:
            request.was_retried = True
            self._open(request)

    def abandon(self, reason: str) -> None:
        """For when the process has been stopped on purpose."""
        requests = [*filter(None, [self._sent]), *self._waiting]
        self._sent, self._opened, self._waiting = None, None, deque()
        for request in requests:
            request.failed(reason)
        self._changed()
