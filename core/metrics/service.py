"""The live scorer's own process: compiling, reading results and matching all happen away from the window."""

import time
from multiprocessing.connection import Connection
from typing import NamedTuple

from .report import Course, Explanation, LiveReport

_REPORT_SECONDS = 0.15


class Request(NamedTuple):
    serial: int
    method: str
    """Of `LiveScorer`; or "start", with the arguments for a new one; or "stop"."""
    arguments: tuple[object, ...]


class Reply(NamedTuple):
    serial: int
    """Of the last request that the report takes into account."""
    report: LiveReport
    settled: bool
    explanation: Explanation | None
    course: Course | None
    """Only once the scores have settled, and if it has changed."""


def serve(connection: Connection) -> None:
    from .live_views import InspectingScorer as LiveScorer

    scorer: LiveScorer | None = None
    serial, busy, reported = 0, False, 0.0
    shown: object = None
    while True:
        while not busy or connection.poll():
            serial, method, arguments = connection.recv()
            if method in ("start", "stop"):
                scorer = LiveScorer(*arguments) if method == "start" else None
            elif scorer:
                getattr(scorer, method)(*arguments)
            busy, shown, reported = scorer is not None, None, time.monotonic()
        assert scorer is not None
        busy = scorer.step()
        # The figures for the frame in view go out the moment they change; the curves can wait.
        full = not busy or time.monotonic() - reported > _REPORT_SECONDS
        if full or scorer.progress_in_view() != shown:
            shown = scorer.progress_in_view()
            course = None if busy else scorer.new_course()
            connection.send(Reply(serial, scorer.report(curves=full), not busy, scorer.explanation(), course))
            reported = time.monotonic() if full else reported
