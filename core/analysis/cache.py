"""Finished videos' scores, kept so that an interrupted run goes on where it stopped."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from ..errors import InputError
from ..files import cache_folder, files_in, scratch_beside
from ..formats.dataset import stamp_of
from .scores import VideoScores

_KEPT_SECONDS = 30 * 24 * 3600


@cache
def _code_stamp() -> object:
    """Scores from another version of the code are not reused."""
    core = Path(__file__).parent.parent
    return stamp_of(sorted(path for folder in core.iterdir() for path in files_in(folder, [".py"])))


def remembered(inputs: list[object], compute: Callable[[], VideoScores]) -> VideoScores:
    """`inputs` stand for everything that the scores depend on; a None among them means "unknown"."""
    if any(each is None for each in inputs):
        return compute()
    key = hashlib.sha256(repr([_code_stamp(), inputs]).encode(errors="backslashreplace")).hexdigest()
    with suppress(OSError, InputError, msgspec.MsgspecError):
        return msgspec.msgpack.decode((cache_folder("scores") / key).read_bytes(), type=VideoScores)
    scores = compute()
    with suppress(OSError, InputError):  # a cache that cannot be written only costs time
        path = cache_folder("scores") / key
        scratch = scratch_beside(path)
        scratch.write_bytes(msgspec.msgpack.encode(scores))
        scratch.replace(path)
    return scores


def forget_old_scores() -> None:
    with suppress(OSError, InputError):
        for path in cache_folder("scores").iterdir():
            if path.stat().st_mtime < time.time() - _KEPT_SECONDS:
                path.unlink()
