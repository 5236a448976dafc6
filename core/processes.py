"""Running work in another process, where it cannot hold up the window's interpreter."""

import multiprocessing
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pkgutil import resolve_name
from typing import Any, TypeVar

from .errors import InputError
from .progress import Cancelled, Progress

T = TypeVar("T")

STOPPED = "The background process stopped; the computer may have run out of memory."
_POLL_SECONDS = 0.1
_SECONDS_TO_TIDY_UP = 3


def _enter(serve: Callable[[Connection], None], connection: Connection) -> None:
    try:
        serve(connection)
    except (EOFError, ConnectionError, KeyboardInterrupt):
        return  # the window is gone


def _give_way(process_or_thread: int | None) -> None:
    """The brush comes first."""
    if process_or_thread and hasattr(os, "setpriority"):
        with suppress(OSError):  # it may have ended, or be lower already
            os.setpriority(os.PRIO_PROCESS, process_or_thread, 10)


def work_in_background() -> None:
    """For the calling thread and those that it starts, such as a decoder's. Only Linux ranks threads like processes."""
    _give_way(threading.get_native_id() if sys.platform == "linux" else None)


def start_process(serve: Callable[[Connection], None]) -> tuple[BaseProcess, Connection]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_enter, args=(serve, theirs), daemon=True)
    process.start()
    theirs.close()
    _give_way(process.pid)
    return process, ours


def _serve_stream(connection: Connection) -> None:
    def progress(done: int, total: int) -> None:
        if connection.poll():
            raise Cancelled
        connection.send(("progress", (done, total)))

    work = connection.recv()
    try:
        for item in work(progress):
            connection.send(("item", item))
        connection.send(("done", None))
    except Exception as error:
        connection.send(("failed", portable(error)))


def portable(error: Exception) -> Exception:
    """As it can be raised in another process."""
    return (
        error if isinstance(error, InputError | Cancelled) else RuntimeError("".join(traceback.format_exception(error)))
    )


def stream_from_process(work: Callable[[Progress], Iterable[T]], progress: Progress) -> Iterator[T]:
    """`work` and what it yields must be picklable. If `progress` raises, the work gets a moment to tidy up."""
    process, connection = start_process(_serve_stream)
    state: Any = 0, 0
    try:
        connection.send(work)
        while True:
            kind, content = connection.recv() if connection.poll(_POLL_SECONDS) else ("progress", state)
            if kind == "done":
                return
            if kind == "failed":
                raise content
            if kind == "item":
                yield content
            else:
                state = content
                progress(*state)
    except (EOFError, ConnectionError):
        raise InputError(STOPPED) from None
    finally:
        connection.close()
        process.join(_SECONDS_TO_TIDY_UP)
        process.kill()


def _once(work: Callable[[Progress], T], progress: Progress) -> list[T]:
    return [work(progress)]


def call_by_name(function: str, *arguments: object) -> Any:
    """For work whose module the window's process should not import. `function` is `module:name` within `core`."""
    return resolve_name(f"{__package__}.{function}")(*arguments)


def run_in_process(work: Callable[[Progress], T], progress: Progress) -> T:
    (result,) = stream_from_process(partial(_once, work), progress)
    return result
