"""SegTrack: `GroundTruth/<video>/`, with a subfolder per object where there are several."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ..files import safe_name
from .dataset import Dataset, ReadOptions
from .layout import child, enclosing
from .masks import ObjectWriter, read_mask_dataset
from .sidecar import VideoNotes
from .writer import ExportVideo

_GROUND_TRUTH = ("groundtruth", "ground-truth")


def read(path: Path, options: ReadOptions) -> Dataset | None:
    labels = path if enclosing(path, *_GROUND_TRUTH) else child(path, *_GROUND_TRUTH)
    return read_mask_dataset(path, labels, "segtrack") if labels else None


class SegTrackWriter(ObjectWriter):
    def __init__(self, folder: Path, *, single: bool, advance: Callable[[], None]) -> None:
        super().__init__(folder, single=single, advance=advance)
        self._names: list[str] = []

    def _write_list(self, name: str, lines: Iterable[str]) -> None:
        (self.make_folder("ImageSets") / f"{name}.txt").write_text(
            "".join(f"{line}\n" for line in lines), encoding="utf-8"
        )

    def add(self, video: ExportVideo) -> VideoNotes:
        self._names.append(video.folder_name)
        self._write_list(video.folder_name, [f"{video.folder_name}/", *map(safe_name, video.frames.values())])
        self.write_pictures(video, ["JPEGImages", video.folder_name], ".png")
        return self.write_objects(video, ["GroundTruth", video.folder_name])

    def finish(self) -> None:
        self._write_list("all", (f"*{name}" for name in self._names))
