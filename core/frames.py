"""Frame numbers and names, and how two sets of frames are paired.

A frame is known everywhere by its number, which comes from its name and so stays the same when other frames
appear or vanish. Its position on a timeline is only ever derived.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from natsort import natsorted

from .errors import MAX_FRAMES, InputError, check_count, listing

Frames = Mapping[int, str]
"""Frame names by number, in rising order."""

_DIGITS = re.compile(r"[0-9]+")
_LONGEST_NUMBER = 18  # digits that fit the 64-bit integers of the project's files


def numbered_name(number: int) -> str:
    """The name of a video file's frame."""
    return f"{number:05d}"


def _numbers_in(names: Collection[str]) -> list[int] | None:
    """The last group of digits that tells all names apart: 7 in `clip2_07_v1`."""
    groups = [_DIGITS.findall(name) for name in names]
    if any(len(digits) > _LONGEST_NUMBER for group in groups for digits in group):
        return None
    for place in range(1, min(map(len, groups), default=0) + 1):
        numbers = [int(group[-place]) for group in groups]
        if len(set(numbers)) == len(numbers):
            return numbers
    return None


def number_frames(names: Iterable[str]) -> dict[int, str]:
    """Number frames by the digits in their names or, where those do not give their order, from 0 in natural order."""
    unordered = list(names)
    if len({_DIGITS.sub("", name) for name in unordered}) == 1 and (numbers := _numbers_in(unordered)):
        by_number = dict(sorted(zip(numbers, unordered, strict=True)))
        prefixes = [[int(digits) for digits in _DIGITS.findall(name)] for name in by_number.values()]
        if prefixes == sorted(prefixes):
            return by_number
    return dict(enumerate(natsorted(unordered)))


def number_files(paths: Collection[Path]) -> dict[int, Path]:
    by_name = {path.stem: path for path in paths}
    if len(by_name) < len(paths):
        name = Counter(path.stem for path in paths).most_common(1)[0][0]
        twins = sorted(path.name for path in paths if path.stem == name)
        raise InputError(f"{by_name[name].parent}: {listing(twins)} are the same frame; keep one of them")
    if paths:
        check_count(len(paths), MAX_FRAMES, "frames", next(iter(paths)).parent)
    return {number: by_name[name] for number, name in number_frames(by_name).items()}


def _names_give_numbers(frames: Frames) -> bool:
    return _numbers_in(list(frames.values())) == list(frames)


def pair_frames(reference: Frames, other: Frames, origin: object, offset: int | None = None) -> dict[int, int]:
    """For each frame of `other`, its number in `reference`'s count. Such a number may be missing from `reference`.

    Frames pair by name, else by number; `offset` is added to `other`'s numbers.
    """
    if offset is not None:
        return {number: number + offset for number in other}
    if not reference or not other:
        return {number: number for number in other}
    number_of = {name: number for number, name in reference.items()}
    by_name = {number: number_of[name] for number, name in other.items() if name in number_of}
    if len(by_name) == len(other):
        return by_name
    first, other_first = next(iter(reference)), next(iter(other))
    numbered = _names_give_numbers(reference) and _names_give_numbers(other)
    if by_name and not numbered:
        shifts = {new - old for old, new in by_name.items()}
        return {number: number + min(shifts) for number in other} if len(shifts) == 1 else by_name
    have_digits = all(_numbers_in(list(frames.values())) for frames in (reference, other))
    if not numbered and not (have_digits and first == other_first):
        raise InputError(
            f"{origin}: frames named like {other[other_first]!r} do not pair with frames named like "
            f"{reference[first]!r}; name them alike, or pass --frame-offset {first - other_first} if those two are "
            "the same frame"
        )
    shifted_copy = len(other) == len(reference) > 1 and max(other) - max(reference) == other_first - first
    if abs(first - other_first) == 1 and (shifted_copy or (not by_name and min(first, other_first) == 0)):
        raise InputError(
            f"{origin}: its frames start at {other[other_first]!r} and the others at {reference[first]!r}, so they "
            f"could be off by one; pass --frame-offset {first - other_first} if those two are the same frame, "
            "or --frame-offset 0 if the numbers are right"
        )
    return {number: number for number in other}


def pair_with_pictures(pictures: Frames, labels: Frames, origin: object, offset: int | None = None) -> dict[int, int]:
    """As `pair_frames`, but masks 1 to n for pictures 0 to n - 1, or the reverse, can only mean one thing."""
    if offset is None and len(pictures) == len(labels) > 1:
        shift = next(iter(pictures)) - next(iter(labels))
        dense = max(pictures) - min(pictures) == len(pictures) - 1
        if abs(shift) == 1 and dense and [number + shift for number in labels] == list(pictures):
            offset = shift
    return pair_frames(pictures, labels, origin, offset)


def fill_names(known: Frames, numbers: Iterable[int]) -> dict[int, str]:
    """`known` with further frames, named after the pattern of the first known one."""
    names = dict(known)
    first, example = next(iter(known.items()), (0, numbered_name(0)))
    groups = [match for match in _DIGITS.finditer(example) if int(match[0]) == first]
    for number in numbers:
        if number not in names and groups:
            start, end = groups[-1].span()
            names[number] = f"{example[:start]}{number:0{end - start}d}{example[end:]}"
        names.setdefault(number, numbered_name(number))
    return dict(sorted(names.items()))
