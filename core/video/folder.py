"""A folder with one image file per frame."""

import copy
from pathlib import Path

import numpy as np

from ..arrays import Array, Picture
from ..errors import InputError, size_text
from ..files import files_in
from ..frames import number_files
from ..images import FULL_16_BITS, PICTURE_SUFFIXES, DisplayRange, read_samples
from .source import PictureSource
from .strays import without_strays


def pictures_and_strays(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files of the folder's frames, and its other pictures."""
    paths, strays = without_strays(files_in(folder, PICTURE_SUFFIXES))
    # Masks often lie beside their JPEG frames, under the same names.
    photographs = [path for path in paths if path.suffix.lower() in (".jpg", ".jpeg")]
    if len(photographs) in (0, len(paths)):
        return paths, strays
    names = {path.stem for path in photographs}
    return photographs if all(path.stem in names for path in paths) else paths, strays


def picture_files(folder: Path) -> list[Path]:
    return pictures_and_strays(folder)[0]


class PictureFolder(PictureSource):
    """A video whose frames are image files. A single image is a video of one frame."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.files = number_files([path] if path.is_file() else picture_files(path))
        if not self.files:
            raise InputError(f"{path}: holds no pictures")
        self.frames = {number: file.stem for number, file in self.files.items()}
        first = next(iter(self.files))
        samples = read_samples(self.files[first])
        self.shape = samples.shape[0], samples.shape[1]
        self._decoded = {first: samples}
        self._range = FULL_16_BITS
        if samples.dtype != np.uint8:
            self._range = DisplayRange.of(list(self.files), lambda n: samples if n == first else self._samples(n))

    def clone(self) -> PictureSource:
        clone = copy.copy(self)
        # The first clone is the one that shows the first frame, so it takes over that decoded picture.
        clone._decoded, self._decoded = self._decoded, {}
        return clone

    def close(self) -> None:
        self._decoded = {}  # an import of many videos would otherwise hold a picture of each

    def _samples(self, frame: int) -> Array:
        samples = self._decoded.pop(frame, None)
        if samples is None:
            samples = read_samples(self.files[frame])
        if samples.shape[:2] != self.shape:
            sizes = f"{size_text(samples.shape)}, but the first frame is {size_text(self.shape)}"
            raise InputError(f"{self.files[frame]}: this frame is {sizes}")
        return samples

    def read(self, frame: int) -> Picture:
        return self._range.show(self._samples(frame))

    def _read_for_thumbnail(self, frame: int, rows: int) -> Picture:
        return self.read(frame) if frame in self._decoded else self._range.show(read_samples(self.files[frame], rows))
