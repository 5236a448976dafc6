"""DAVIS 2016 and 2017: `Annotations/480p/<video>/` beside `JPEGImages/480p/<video>/`."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from ..files import files_in, folders_in, read_text
from .dataset import Dataset, ReadOptions
from .layout import child, enclosing
from .masks import MaskWriter, read_mask_dataset
from .sidecar import VideoNotes
from .writer import ExportVideo

_ANNOTATIONS = ("annotations", "annotations_unsupervised")
_RESOLUTIONS = ("480p", "full-resolution", "1080p")


def _splits(root: Path) -> dict[str, list[str]]:
    """2017 lists a video a line, 2016 a frame's paths. The newest year gets the plain name, the others `2016/val`."""
    splits = {}
    for year in sorted(folders_in(root / "ImageSets"), key=lambda folder: (folder.name.isdecimal(), folder.name)):
        for path in files_in(year, [".txt"]):
            lines = (line.strip() for line in read_text(path).splitlines())
            names = [Path(line.split()[0]).parent.name if line.startswith("/") else line for line in lines if line]
            splits[path.stem] = splits[f"{year.name}/{path.stem}"] = list(dict.fromkeys(names))
    return splits


def read(path: Path, options: ReadOptions) -> Dataset | None:
    annotations = enclosing(path, *_ANNOTATIONS) or child(path, *_ANNOTATIONS)
    if annotations is None or not folders_in(annotations):
        return None
    labels = path if path.is_relative_to(annotations) else annotations
    dataset = read_mask_dataset(path, child(labels, *_RESOLUTIONS) or labels, "davis")
    return dataset and dataclasses.replace(dataset, splits=_splits(annotations.parent))


class DavisWriter(MaskWriter):
    def __init__(self, folder: Path, *, single: bool, advance: Callable[[], None]) -> None:
        super().__init__(folder, single=single, advance=advance)
        self._names: list[str] = []

    def add(self, video: ExportVideo) -> VideoNotes:
        self._names.append(video.folder_name)
        self.write_pictures(video, ["JPEGImages", "480p", video.folder_name], ".jpg")
        return self.write_masks(video, self.make_folder("Annotations", "480p", video.folder_name))

    def finish(self) -> None:
        listing = "".join(f"{name}\n" for name in self._names)
        (self.make_folder("ImageSets", "2017") / "val.txt").write_text(listing, encoding="utf-8")
