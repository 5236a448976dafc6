"""Finished videos' scores, kept so that an interrupted run goes on where it stopped."""

import hashlib
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import msgspec

from ..errors import InputError
from ..files import cache_folder, code_stamp, scratch_beside
from .tallies.base import Tally, VideoScores

_KEPT_SECONDS = 30 * 24 * 3600


def remembered(inputs: list[object], tallies: Sequence[Tally[Any]], compute: Callable[[], VideoScores]) -> VideoScores:
    """`inputs` stand for everything that the scores depend on; a None among them means "unknown"."""
    if any(each is None for each in inputs):
        return compute()
    key = hashlib.sha256(
        repr([code_stamp(), inputs, [tally.name for tally in tallies]]).encode(errors="backslashreplace")
    ).hexdigest()
    with suppress(OSError, InputError, msgspec.MsgspecError):
        scores = msgspec.msgpack.decode((cache_folder("scores") / key).read_bytes(), type=VideoScores)
        scores.counts = {tally.name: msgspec.convert(scores.counts.get(tally.name), tally.kind) for tally in tallies}
        return scores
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
