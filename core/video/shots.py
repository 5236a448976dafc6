"""A video's shots: the cuts between them that are detected, and those that the user added or removed.

A cut is known by the first frame after it.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import msgspec

from ..arrays import Array
from ..errors import InputError, listing, option
from ..files import cache_folder, write_whole
from ..runtime.progress import Progress, no_progress
from .fingerprints import content_of
from .reader import unbroken_runs
from .source import PictureSource

_PART_FRAMES = 100
"""Cuts are detected and cached in parts, so that work on one shot of a long video need not wait for the rest."""
_RULE_VERSION = 1
_CACHE_BYTES = 16 << 20


@dataclass(frozen=True)
class CutChoice:
    """Which cuts count. By default, those that are detected."""

    detect: bool = True
    marks: Mapping[int, bool] = field(default_factory=dict)
    """By frame, whether the user has added a cut there or removed one."""

    @classmethod
    def parse(cls, given: object) -> "CutChoice":
        """From "auto", "none", or the frames of all the cuts, as numbers or as text such as `30,76`."""
        frames = given
        if isinstance(given, str):
            if given in ("auto", "none"):
                return cls(detect=given == "auto")
            frames = list(map(int, given.split(","))) if re.fullmatch(r" *\d{1,18} *(, *\d{1,18} *)*", given) else None
        numbers: list[Any] = list(frames) if isinstance(frames, Iterable) else [None]
        if not all(isinstance(each, Integral) for each in numbers):
            raise InputError(f"{option('cuts')} takes auto, none, or frame numbers such as 30,76, not {given!r:.80}")
        return cls(False, dict.fromkeys(sorted(map(int, numbers)), True))

    def check(self, source: PictureSource) -> None:
        """For cuts that were typed. An annotator's marks may lie on frames whose pictures are missing."""
        if not self.detect and (strays := [frame for frame in self.marks if frame not in source.frames]):
            raise InputError(f"{source.path}: has no frame {listing(strays)}, which {option('cuts')} names")

    def applied_to(self, detected: Iterable[int]) -> list[int]:
        return sorted(frame for frame in {*detected, *self.marks} if self.marks.get(frame, True))


DETECTED_CUTS = CutChoice()


def describe_cuts(cuts: Collection[int]) -> str:
    return f"the cuts before frames {listing(sorted(cuts))}" if len(cuts) > 1 else f"the cut before frame {min(cuts)}"


class Shots:
    """Finds one video's cuts as they are asked for, in this computer's cache or by decoding. Each job has its own."""

    def __init__(
        self, source: PictureSource, choice: CutChoice = DETECTED_CUTS, progress: Progress = no_progress
    ) -> None:
        self._source, self._choice, self._progress = source, choice, progress
        self._frames = list(source.frames)
        self._part_of = {frame: place // _PART_FRAMES for place, frame in enumerate(self._frames)}
        self._detected: dict[int, list[int]] = {}
        self._pictures: dict[int, Array] = {}

    def starts_shot(self, frame: int) -> bool:
        if frame in self._choice.marks or not self._choice.detect:
            return self._choice.marks.get(frame, False)
        part = self._part_of[frame]
        if part not in self._detected:
            self._detected |= self._read_cache()
        if part not in self._detected:
            self._detected[part] = self._detect(part)
            self._write_cache()
        return frame in self._detected[part]

    def cuts(self) -> Iterator[int]:
        """All of them, in order."""
        return filter(self.starts_shot, self._frames[1:])

    def runs(self) -> list[list[int]]:
        """All frames, divided at the cuts and wherever pictures are missing."""
        return [shot for run in unbroken_runs(self._source) for shot in self.around(run, self._source.frames)]

    def around(self, run: list[int], frames: Collection[int]) -> Iterator[list[int]]:
        """The shots within an unbroken run that hold any of `frames`. The others are not looked at."""
        end = 0
        for place, frame in enumerate(run):
            if place >= end and frame in frames:
                start = next((n for n in range(place, 0, -1) if self.starts_shot(run[n])), 0)
                end = next((n for n in range(place + 1, len(run)) if self.starts_shot(run[n])), len(run))
                yield run[start:end]

    def _detect(self, part: int) -> list[int]:
        from .cut_detection import REACH, THUMBNAIL_ROWS, is_cut, small_grey  # the window does without OpenCV

        count = len(self._frames)
        places = range(part * _PART_FRAMES, min(count, (part + 1) * _PART_FRAMES))
        needed = range(max(0, places.start - REACH), min(count, places.stop + REACH))
        pictures = self._pictures = {place: self._pictures[place] for place in needed if place in self._pictures}
        for place in needed:
            self._progress(0, 0)  # how far the search must go is unknown, but it can be cancelled
            if place not in pictures:
                with suppress(InputError):  # a damaged picture is reported where it is needed
                    pictures[place] = small_grey(self._source.thumbnail(self._frames[place], THUMBNAIL_ROWS))

        def nearest_picture(place: int) -> Array:
            return pictures[place if place in pictures else min(pictures, key=lambda other: abs(other - place))]

        return [self._frames[place] for place in places if pictures and is_cut(nearest_picture, place, count)]

    @cached_property
    def _cache_file(self) -> Path:
        digest = content_of(self._source.path).digest
        return cache_folder("cuts") / f"{digest}-{self._frames[0]}-{self._frames[-1]}.{_RULE_VERSION}"

    def _read_cache(self) -> dict[int, list[int]]:
        with suppress(InputError, OSError, msgspec.MsgspecError):
            return msgspec.msgpack.decode(self._cache_file.read_bytes(), type=dict[int, list[int]])
        return {}

    def _write_cache(self) -> None:
        """Another process may have added other parts meanwhile."""
        from ..runtime import disk_cache  # its file locks would add to the window's start

        with suppress(InputError, OSError):
            write_whole(self._cache_file, msgspec.msgpack.encode(self._read_cache() | self._detected), durable=False)
            if not disk_cache.has_room(self._cache_file.parent, [self._cache_file], _CACHE_BYTES):
                disk_cache.trim(self._cache_file.parent, most_bytes=_CACHE_BYTES)


def detect_cuts(source: PictureSource, progress: Progress = no_progress) -> Iterator[int]:
    """For another process, to which `source` is handed over."""
    with closing(source):
        yield from Shots(source, progress=progress).cuts()
