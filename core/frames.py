"""Frame numbers and names, and how two sets of frames are paired.

A frame is known everywhere by its number, which comes from its name and so stays the same when other frames
appear or vanish. Its position is its place among the video's pictures, from 0, which is all that some files give.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path, PureWindowsPath

from natsort import natsorted

from .errors import MAX_FRAMES, InputError, check_count, listing, option

Frames = Mapping[int, str]
"""Frame names by number, in rising order."""

_DIGITS = re.compile(r"[0-9]+")
_DECIMAL = re.compile(r"([^0-9]*)([0-9]+)\.(0|[0-9]*[1-9])([^0-9]*)")
_LONGEST_NUMBER = 18  # digits that fit the 64-bit integers of the project's files
_RANDOM_PARTS = (
    re.compile(r"^[0-9a-f]{8}(?:(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})?[-_]"),
    re.compile(r"^[0-9A-Za-z]{6,}[-_]"),
    re.compile(r"(?:\.rf\.[0-9A-Za-z]+|[-_.][0-9a-f]{8,})$"),
)
"""What upload tools such as Label Studio and Roboflow add to each file's name."""


def numbered_name(number: int) -> str:
    """The name of a video file's frame."""
    return f"{number:05d}"


def frame_name(file_name: str) -> str:
    """The name of a frame whose picture an annotation file gives, with folders of any system around it."""
    return PureWindowsPath(file_name).stem


def _are_plain_numbers(names: Collection[str]) -> bool:
    """As most frames' names are. Searching a long video's for patterns would take ten times as long as this."""
    return all(names) and bool(_DIGITS.fullmatch("".join(names))) and max(map(len, names)) <= _LONGEST_NUMBER


def _numbers_in(names: Collection[str]) -> list[int] | None:
    """The last group of digits that tells all names apart: 7 in `clip2_07_v1`."""
    if _are_plain_numbers(names):
        return numbers if len(set(numbers := list(map(int, names)))) == len(names) else None
    groups = [_DIGITS.findall(name) for name in names]
    if any(len(digits) > _LONGEST_NUMBER for group in groups for digits in group):
        return None
    for place in range(1, min(map(len, groups), default=0) + 1):
        numbers = [int(group[-place]) for group in groups]
        if len(set(numbers)) == len(numbers):
            return numbers
    return None


def _have_one_pattern(names: Iterable[str]) -> bool:
    return len({_DIGITS.sub("", name) for name in names}) == 1


def _numbers_in_order(names: list[str]) -> list[int] | None:
    """The numbers of names that follow one pattern, unless other digits in them give another order."""
    if _are_plain_numbers(names):
        return _numbers_in(names)
    if not _have_one_pattern(names) or not (numbers := _numbers_in(names)):
        return None
    digits = [list(map(int, _DIGITS.findall(name))) for _, name in sorted(zip(numbers, names, strict=True))]
    return numbers if digits == sorted(digits) else None


def _numbers_of(names: list[str]) -> list[int] | None:
    if numbers := _numbers_in_order(names):
        return numbers
    for pattern in _RANDOM_PARTS:
        parts = [match[0] for name in names if (match := pattern.search(name))]
        is_random = len(set(parts)) == len(parts) and any(map(str.isalpha, "".join(parts)))
        if is_random and (numbers := _numbers_in_order([pattern.sub("", name) for name in names])):
            return numbers
    return None


def _as_decimals(names: list[str]) -> list[float] | None:
    """For names such as 0.5, 0.75 and 1.0, which are times. In `take1.9`, `take1.10` the point only separates."""
    matches = list(takewhile(bool, map(_DECIMAL.fullmatch, names)))
    parts = [match.groups() for match in matches if match]
    if len(parts) < len(names) or len({(start, end) for start, _, _, end in parts}) != 1:
        return None
    wholes, lengths = {each[1] for each in parts}, {len(each[2]) for each in parts}
    return [float(f"{each[1]}.{each[2]}") for each in parts] if len(wholes) > 1 < len(lengths) else None


def number_frames(names: Iterable[str]) -> dict[int, str]:
    """Number frames by the digits in their names or, where those do not give their order, from 0 in natural order."""
    unordered = list(names)
    if times := _as_decimals(unordered):
        return dict(enumerate(name for _, name in sorted(zip(times, unordered, strict=True))))
    if numbers := _numbers_of(unordered):
        return dict(sorted(zip(numbers, unordered, strict=True)))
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
    names = list(frames.values())
    return list(frames) == _numbers_in(names) or list(frames) == _numbers_of(names)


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
    have_digits = all(
        _numbers_in(list(each.values())) and _have_one_pattern(each.values()) for each in (reference, other)
    )
    if not numbered and not (have_digits and first == other_first):
        raise InputError(
            f"{origin}: frames named like {other[other_first]!r} do not pair with frames named like "
            f"{reference[first]!r}; name them alike, or set {option('frame_offset', first - other_first)} if those "
            "two are the same frame"
        )
    shifted_copy = len(other) == len(reference) > 1 and max(other) - max(reference) == other_first - first
    if abs(first - other_first) == 1 and (shifted_copy or (not by_name and min(first, other_first) == 0)):
        raise InputError(
            f"{origin}: its frames start at {other[other_first]!r} and the others at {reference[first]!r}, so they "
            f"could be off by one; set {option('frame_offset', first - other_first)} if those two are the same "
            f"frame, or {option('frame_offset', 0)} if the numbers are right"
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


@dataclass(frozen=True)
class FrameList:
    """A set of frames, with all that its source says about which frames of the video they are."""

    frames: Frames
    has_names: bool = True
    """False where the names are made up, because the file counts its frames or only lists them in order."""
    positions: Mapping[int, int] | None = None
    """Each frame's place among the video's pictures, where that is known."""
    counts_from: int | None = None
    """The number that the format gives a video's first picture, if it counts frames."""
    labelled: Collection[int] | None = None
    """The frames that the source has labels for, if those are fewer."""
    omits_empty_frames: bool = False
    are_pictures: bool = False

    @classmethod
    def of_pictures(cls, frames: Frames) -> "FrameList":
        return cls(frames, positions=positions_in_order(frames), are_pictures=True)

    @property
    def used(self) -> Collection[int]:
        return self.frames if self.labelled is None else self.labelled


def positions_in_order(frames: Iterable[int]) -> dict[int, int]:
    return {frame: position for position, frame in enumerate(frames)}


def extended_positions(positions: Mapping[int, int], frames: Collection[int]) -> dict[int, int]:
    """With those of further frames, which are counted from the first known one."""
    first, position = next(iter(positions.items()), (0, 0))
    return dict(sorted(({frame: frame - first + position for frame in frames} | dict(positions)).items()))


def assumed_positions(frames: Collection[int]) -> dict[int, int]:
    """For named frames without pictures: their numbers count the video's frames from 0, or from 1 if that is first."""
    if max(frames, default=0) >= MAX_FRAMES:  # the numbers are times or the like
        return positions_in_order(frames)
    first = min(frames, default=0)
    start = first if first <= 1 else 0
    return {frame: frame - start for frame in frames}


def _fitted_positions(named: Frames, used: Collection[int], *, is_whole: bool) -> dict[int, int] | None:
    """The positions of named frames, judging by those that a file without names uses. None if that leaves a doubt.

    With `is_whole` that file has every frame of the video, also the empty ones, so its length is evidence too.
    """
    assumed, first, last = assumed_positions(named), min(named), max(used, default=0)
    by_number = [{frame: frame - start for frame in named} for start in (0, 1) if start <= first]
    for positions in (assumed, *by_number):
        if set(positions.values()).issuperset(used):
            return positions
    if last == len(named) - 1:
        return positions_in_order(named)
    if is_whole and last == max(named) - first:
        return {frame: frame - first for frame in named}
    if first == 1 and last == max(named) == len(named):  # the names count from 1, or from 0 and the first is missing
        return by_number[0] if is_whole else None
    return assumed if (first <= 1 and last >= len(named)) or (is_whole and last >= max(named)) else None


def _frames_at(positions: Mapping[int, int], wanted: Mapping[int, int]) -> dict[int, int]:
    """For each key of `wanted`, the frame at its position. `positions` is continued where it has a rule."""
    first, last = min(positions), max(wanted.values(), default=0)
    # Some datasets ship only their annotated pictures, so that a count through the whole video runs far past them.
    is_thinned = last - max(positions.values()) > max(0, (max(positions) - first - max(positions.values())) / 2)
    if len({frame - position for frame, position in positions.items()}) == 1 or (is_thinned and not positions[first]):
        return {key: position + first - positions[first] for key, position in wanted.items()}
    frame_at = {position: frame for frame, position in positions.items()}
    return {key: frame_at[position] for key, position in wanted.items() if position in frame_at}


def _doubt(origin: object, named: Frames, offsets: tuple[int, int]) -> InputError:
    first = min(named)
    return InputError(
        f"{origin}: one side counts the video's frames and the other names them from {named[first]!r} on, and no "
        f"pictures show where the video starts; set {option('frame_offset', offsets[0])} if {named[first]!r} is its "
        f"first frame, or {option('frame_offset', offsets[1])} if the names count every frame from 0"
        if first
        else f"{origin}: one side counts the video's frames and the other names them in steps, and no pictures show "
        f"whether there are frames in between; put the pictures beside the labels, or set "
        f"{option('frame_offset', offsets[1])} if there are"
    )


def _pair_two_counts(reference: FrameList, other: FrameList, origin: object) -> dict[int, int] | None:
    """Where one file of a format that counts from 1 has a frame 0, the other may count from 0 too, and lack it."""
    if not (reference.counts_from == other.counts_from == 1 and 0 in reference.frames and 0 not in other.frames):
        return None
    excess = max(other.used, default=max(reference.used, default=0)) - max(reference.used, default=0)
    if excess < 0:
        raise InputError(
            f"{origin}: has no frame 0 and the other side has, so they could be off by one; set "
            f"{option('frame_offset', 0)} if it counts from 1, or {option('frame_offset', 1)} if it counts from 0"
        )
    return None if excess else {frame: frame for frame in other.frames}


def pair(reference: FrameList, other: FrameList, origin: object, offset: int | None = None) -> dict[int, int]:
    """For each frame of `other`, its number in `reference`'s count. Such a number may be missing from `reference`.

    Two sides with names pair by them, and otherwise positions pair. `offset` is added to `other`'s numbers; a file
    that counts from 1 is then still placed by position, so that an offset of 0 leaves it where it is.
    """
    numbers = _pair(reference, other, origin, offset)
    if reference.are_pictures and other.omits_empty_frames:  # the pictures show where the video ends
        used = set(other.used)
        return {old: new for old, new in numbers.items() if new in reference.frames or old in used}
    return numbers


def _pair(reference: FrameList, other: FrameList, origin: object, offset: int | None) -> dict[int, int]:
    if not reference.frames or not other.frames or (offset is not None and other.counts_from != 1):
        return {frame: frame + (offset or 0) for frame in other.frames}
    if offset is not None:
        moved = {frame: frame + offset - 1 for frame in other.frames}
        return _frames_at(reference.positions or assumed_positions(reference.frames), moved)
    if reference.has_names and other.has_names:
        return _pair_by_name(reference, other, origin)
    if any(not side.has_names and side.positions is None for side in (reference, other)):
        for frames in (reference.frames, sorted(reference.used)):
            if len(frames) == len(other.frames):
                return dict(zip(other.frames, frames, strict=True))
    return _pair_two_counts(reference, other, origin) or _pair_by_position(reference, other, origin)


def _pair_by_name(reference: FrameList, other: FrameList, origin: object) -> dict[int, int]:
    if reference.omits_empty_frames or other.omits_empty_frames:
        # Where a side starts and ends says little then: only the same frames, all one apart, raise a doubt.
        shift = min(reference.used, default=0) - min(other.used, default=0)
        is_shifted_copy = abs(shift) == 1 and {frame + shift for frame in other.used} == set(reference.used)
        if not is_shifted_copy and _names_give_numbers(reference.frames) and _names_give_numbers(other.frames):
            return {frame: frame for frame in other.frames}
        if is_shifted_copy:
            ours, theirs = ({n: side.frames[n] for n in sorted(side.used)} for side in (reference, other))
            paired = (pair_with_pictures if reference.are_pictures else pair_frames)(ours, theirs, origin)
            return {frame: frame + min(paired.values()) - min(paired) for frame in other.frames}
    return (pair_with_pictures if reference.are_pictures else pair_frames)(reference.frames, other.frames, origin)


def _pair_by_position(reference: FrameList, other: FrameList, origin: object) -> dict[int, int]:
    ours, theirs = (
        side.positions or (None if side.has_names else positions_in_order(side.frames)) for side in (reference, other)
    )
    if ours is None and theirs is not None:
        ours = _fitted_positions(
            reference.frames, [theirs[frame] for frame in other.used], is_whole=not other.omits_empty_frames
        )
        first = min(reference.frames)
        start = first - assumed_positions(reference.frames)[first] if other.counts_from == 1 else 0
        if ours is None:
            raise _doubt(origin, reference.frames, (first - start, -start))
    if theirs is None and ours is not None:
        used = [ours[frame] for frame in reference.used if frame in ours]
        theirs = _fitted_positions(other.frames, used, is_whole=not reference.omits_empty_frames)
        start = min(ours) - ours[min(ours)]
        if theirs is None and min(other.frames) > 1:
            raise _doubt(origin, other.frames, (start - min(other.frames), start))
    return _frames_at(ours or {}, theirs or assumed_positions(other.frames))


def fill_names(known: Frames, numbers: Iterable[int]) -> dict[int, str]:
    """`known` with further frames, named after the pattern of the first known one."""
    names = dict(known)
    first, example = next(iter(known.items()), (0, numbered_name(0)))
    groups = [match for match in _DIGITS.finditer(example) if int(match[0]) == first]
    for number in numbers:
        if number not in names and groups:
            start, end = groups[-1].span()
            names[number] = f"{example[:start]}{number:0{end - start}d}{example[end:]}"
        elif number not in names:
            names[number] = numbered_name(number)
    return dict(sorted(names.items()))
