"""FBMS-59 and BMS-26: `<video>Def.dat` with its PGM or PPM annotations, and `Tracks<N>.dat` results."""

import copy
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from ..arrays import Array, Shape
from ..errors import MAX_FRAMES, InputError, blame, check_count
from ..files import files_in, folders_in, read_text
from ..frames import Frames, numbered_name
from ..images import open_image
from ..labels.runs import MAX_ID, NO_ANSWER, LabelMap
from ..labels.segmentation import Segmentation
from ..video.folder import picture_files
from .dataset import SOLE_ANNOTATOR, Clip, Dataset, FilePerFrame, ReadOptions, stamp_of
from .mask_images import pack_colours
from .sidecar import notes_for

_TRACKS = re.compile(r"tracks\d*\.dat", re.IGNORECASE)


class FbmsTruth(FilePerFrame):
    """A region's id is its index in the definition file. Frames have the numbers and names that the file gives."""

    def __init__(self, definition: Path) -> None:
        self._definition = definition
        lines = [line.strip() for line in read_text(definition).splitlines()]
        values: Iterator[str] = (line for line in lines[1:] if line and not line.endswith(":"))
        with blame(f"{definition}: not a complete definition file", StopIteration):
            regions = int(next(values))
            self._ids = {int(next(values)): region for region in range(regions)}
            for _ in range(regions + 1):  # the confusion penalties and the shot's length
                next(values)
            rows = [(int(next(values)), next(values), next(values)) for _ in range(int(next(values)))]
        notes = notes_for(definition.parent)
        self.annotator, described = notes.sole() if notes else (None, None)
        super().__init__({frame: definition.parent / Path(name).name for frame, name, _ in sorted(rows)}, described)
        self._frames = {frame: Path(picture).stem for frame, _, picture in sorted(rows)}

    def labels(self, frame: int, level: int = 0) -> LabelMap:
        with open_image(self.files[frame]) as image:
            pixels = np.asarray(image)
        values = LabelMap.from_array(pack_colours(pixels) if pixels.ndim == 3 else pixels)
        found, places = np.unique(values.values, return_inverse=True)
        return values.with_values(np.array([self._ids.get(value, 0) for value in found.tolist()])[places])

    def weights(self, frame: int) -> LabelMap | None:
        path = self.files[frame]
        if path.suffix.lower() != ".ppm" or not path.with_suffix(".pgm").is_file():
            return None
        with open_image(path.with_suffix(".pgm")) as image:
            return LabelMap.from_array(np.asarray(image.convert("L")))

    def stamp(self) -> object | None:
        return stamp_of(sorted(files_in(self._definition.parent, [".dat", ".pgm", ".ppm"])))


class Tracks(Segmentation):
    """Labelled point trajectories. Pixels without a point have no answer."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._shape: Shape | None = None
        with blame(f"{path}: not a complete tracks file", IndexError, OverflowError):
            numbers = np.fromstring(read_text(path), sep=" ")
            length, (self._labels, self._points) = int(numbers[0]), _split_tracks(numbers)
        check_count(length, MAX_FRAMES, "frames", path)
        if not np.isfinite(self._points).all() or not ((self._labels >= 0) & (self._labels <= MAX_ID)).all():
            raise InputError(f"{path}: has a label below 0 or a point that is no number")
        self._frames = {frame: numbered_name(frame) for frame in range(length)}
        order = np.argsort(self._points[:, 2], kind="stable")
        self._labels, self._points = self._labels[order], np.floor(self._points[order] + 0.5).astype(np.int64)
        self._starts = np.searchsorted(self._points[:, 2], np.arange(length + 1))

    @property
    def frames(self) -> Frames:
        return self._frames

    def fitted(self, shape: Shape) -> Segmentation:
        twin = copy.copy(self)
        twin._shape = shape
        return twin

    def labels(self, frame: int, level: int = 0) -> LabelMap:
        if self._shape is None:
            raise InputError(f"{self._path}: does not give the picture's size; open or score it with its video")
        chosen = slice(self._starts[frame], self._starts[frame + 1])
        (xs, ys, _), (height, width) = self._points[chosen].T, self._shape
        if ((xs < -1) | (xs > width) | (ys < -1) | (ys > height)).any():
            raise InputError(f"{self._path}: has points outside the {width}×{height} picture on frame {frame}")
        dense = np.full(self._shape, NO_ANSWER, np.uint32)
        dense[ys.clip(0, height - 1), xs.clip(0, width - 1)] = self._labels[chosen]
        return LabelMap.from_array(dense)

    def origin(self, frame: int | None = None) -> str:
        return str(self._path)

    def stamp(self) -> object | None:
        return stamp_of([self._path]), self._shape


def _split_tracks(numbers: Array) -> tuple[Array, Array]:
    """Each point's label, and the points as rows of x, y, frame."""
    heads, place = [], 2
    for _ in range(int(numbers[1])):
        heads.append(place)
        if (points := int(numbers.item(place + 1))) < 0:
            raise ValueError("a track has a negative length")
        place += 2 + 3 * points
    if place != len(numbers):
        raise ValueError(f"it has {len(numbers)} numbers where its tracks need {place}")
    starts = np.array(heads, np.int64)
    coordinates = np.delete(numbers, np.concatenate([[0, 1], starts, starts + 1]))
    return np.repeat(numbers[starts], numbers[starts + 1].astype(np.int64)), coordinates.reshape(-1, 3)


def _load_truth(definition: Path) -> Mapping[str, Segmentation]:
    truth = FbmsTruth(definition)
    return {truth.annotator or SOLE_ANNOTATOR: truth}


def _tracks_in(folder: Path) -> Path | None:
    """Of several, the one over the most frames."""
    files = [path for path in files_in(folder, [".dat"]) if _TRACKS.fullmatch(path.name)]
    return max(files, key=lambda path: int(path.stem[6:] or 0), default=None)


def _clip(folder: Path) -> Clip | None:
    home = folder.parent if folder.name == "GroundTruth" else folder
    definition = min(files_in(folder, ["def.dat"]) or files_in(folder / "GroundTruth", ["def.dat"]), default=None)
    tracks = _tracks_in(folder)
    if not definition and not tracks:
        return None
    photographs = any(path.suffix.lower() != ".pgm" and "_gt" not in path.stem for path in picture_files(home))
    return Clip(
        home.name,
        home if photographs else None,
        partial(_load_truth, definition) if definition else None,
        partial(Tracks, tracks) if tracks else None,
    )


def read(path: Path, options: ReadOptions) -> Dataset | None:
    if path.is_file():
        if path.name.lower().endswith("def.dat"):
            return read(path.parent, options)
        result = Clip(path.parent.name, result=partial(Tracks, path))
        return Dataset.of("fbms", path, [result], single=True) if path.suffix.lower() == ".dat" else None
    if clip := _clip(path):
        return Dataset.of("fbms", path, [clip], single=True)
    sets = [folder for folder in folders_in(path) if folder.name.lower() in ("trainingset", "testset")]
    by_set = {folder.name: list(filter(None, map(_clip, folders_in(folder)))) for folder in sets or [path]}
    clips = {clip.name: clip for members in by_set.values() for clip in members}
    splits = {name: [clip.name for clip in members] for name, members in by_set.items()} if sets else {}
    return Dataset("fbms", path, clips, splits) if clips else None
