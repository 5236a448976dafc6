"""A TIFF file with a page per frame, as microscopes and high-speed cameras save a video."""

import copy
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from ..arrays import Array, Picture
from ..errors import InputError, blame, size_text
from ..frames import numbered_name
from ..images import FULL_16_BITS, TIFF_DAMAGE, DisplayRange, frame_pages, page_samples
from .source import PictureSource


def count_pages(path: Path, *, may_be_frame: bool = False) -> int:
    with blame(path, *TIFF_DAMAGE), tifffile.TiffFile(path) as tiff:
        return len(frame_pages(tiff, path, may_be_frame=may_be_frame))


class PictureStack(PictureSource):
    """A video whose frames are the pages of one TIFF file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._tiff: Any = None
        with blame(path, *TIFF_DAMAGE), tifffile.TiffFile(path) as tiff:
            self._pages = [page.index for page in frame_pages(tiff, path)]
            first = page_samples(tiff.pages[self._pages[0]], path)
        self.frames = {number: numbered_name(number) for number in range(len(self._pages))}
        self.shape = first.shape[0], first.shape[1]
        self._range = FULL_16_BITS if first.dtype == np.uint8 else DisplayRange.of(list(self.frames), self._samples)
        self.close()

    def _samples(self, frame: int) -> Array:
        with blame(f"{self.path}: frame {frame}", *TIFF_DAMAGE):
            if self._tiff is None:
                self._tiff = tifffile.TiffFile(self.path)
            samples = page_samples(self._tiff.pages[self._pages[frame]], self.path)
        if samples.shape[:2] != self.shape:
            sizes = f"{size_text(samples.shape)}, but the first is {size_text(self.shape)}"
            raise InputError(f"{self.path}: frame {frame} is {sizes}")
        return samples

    def read(self, frame: int) -> Picture:
        return self._range.show(self._samples(frame))

    def clone(self) -> PictureSource:
        clone = copy.copy(self)
        clone._tiff = None
        return clone

    def close(self) -> None:
        if self._tiff is not None:
            self._tiff.close()
            self._tiff = None

    def __del__(self) -> None:
        self.close()
