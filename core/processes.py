"""Running work in another process, where it cannot hold up the window's interpreter."""

import multiprocessing
import os
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

from .errors import InputError
from .progress import Cancelled, Progress

T = TypeVar("T")

_POLL_SECONDS = 0.1
_SECONDS_TO_TIDY_UP = 3


def _enter(serve: Callable[[Connection], None], connection: Connection) -> None:
    if hasattr(os, "nice"):
        os.nice(5)  # the brush comes first
    try:
        serve(connection)
    except (EOFError, ConnectionError, KeyboardInterrupt):
        return  # the window is gone


def start_process(serve: Callable[[Connection], None]) -> tuple[BaseProcess, Connection]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_enter, args=(serve, theirs), daemon=True)
    process.start()
    theirs.close()
    return process, ours


def _serve_one(connection: Connection) -> None:
    def progress(done: int, total: int) -> None:
        if connection.poll():
            raise Cancelled
        connection.send(("progress", (done, total)))

    work = connection.recv()
    try:
        connection.send(("done", work(progress)))
    except (InputError, Cancelled) as error:
        connection.send(("failed", error))
    except Exception:
        connection.send(("failed", RuntimeError(traceback.format_exc())))


def run_in_process(work: Callable[[Progress], T], progress: Progress) -> T:
    """`work` and its result must be picklable. If `progress` raises, the work gets a moment to tidy up."""
    process, connection = start_process(_serve_one)
    state: Any = 0, 0
    try:
        connection.send(work)
        while True:
            if connection.poll(_POLL_SECONDS):
                kind, state = connection.recv()
                if kind == "done":
                    return state  # type: ignore[no-any-return]
                if kind == "failed":
                    raise state
            progress(*state)
    except (EOFError, ConnectionError):
        raise InputError("The background process stopped; the computer may have run out of memory.") from None
    finally:
        connection.close()
        process.join(_SECONDS_TO_TIDY_UP)
        process.kill()
