"""Telling a folder's frames from the other files of the same type in it, such as a preview or a copy."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from natsort import natsorted

from ..errors import listing

_NUMBER_OR_HASH = re.compile(r"[0-9a-f]{6,}|[0-9]+")
_FIRST_NUMBER = re.compile(r"[^0-9]*[0-9]*")


def series_of(names: Iterable[str]) -> list[list[str]]:
    """Names that differ only in their numbers, the longest series first."""
    series = defaultdict(list)
    for name in names:
        series["0" if name.isdecimal() and name.isascii() else _NUMBER_OR_HASH.sub("0", name.lower())].append(name)
    return sorted(series.values(), key=lambda each: (-len(each), not each[0].isdecimal(), min(each)))


def _numbered_start(name: str) -> str:
    return name[: match.end()] if (match := _FIRST_NUMBER.match(name)) else ""


def stray_names(names: Collection[str]) -> set[str]:
    """The names, without suffixes, that are no part of the folder's numbered series. Without a series there are none.

    `frame_07_fixed` is a frame if there is no `frame_07`, and otherwise a stray copy.
    """
    frames, *others = series_of(names) or [[]]
    if not others or not any(map(str.isdecimal, frames[0])):
        return set()
    if len(frames) == 1 and not frames[0].isdecimal():
        return set()
    rest = [name for each in others if len(each) == 1 or 2 * len(each) < len(frames) for name in each]
    numbered = [name for name in rest if any(map(str.isdecimal, name))]
    if len(numbered) >= len(frames):  # names such as those with random prefixes, of which a few are alike by chance
        return set()
    taken = set(map(_numbered_start, frames))
    forms = {(start.rstrip("0123456789"), len(start)) for start in taken}
    starts = {name: _numbered_start(name) for name in rest}
    return {n for n, start in starts.items() if start in taken or (start.rstrip("0123456789"), len(start)) not in forms}


def without_strays(paths: Collection[Path]) -> tuple[list[Path], list[Path]]:
    """The frames' files, and the others."""
    stems = [path.stem for path in paths]
    if not (strays := stray_names(set(stems))):
        return list(paths), []
    return [path for path in paths if path.stem not in strays], [path for path in paths if path.stem in strays]


def remark_on_strays(strays: Collection[Path], reason: str = "not named like the frames") -> list[str]:
    """For files or folders that lie side by side."""
    if not strays:
        return []
    return [f"{next(iter(strays)).parent}: left out {listing(natsorted(path.name for path in strays))} ({reason})."]
