"""`attributes.json`: what an export knows and its format has no place for."""

import os
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import msgspec

from ..errors import InputError
from ..files import is_inner_path, mentions, once_per_look, read_json, safe_name
from ..frames import number_files
from ..labels.regions import Camera, Region
from ..labels.segmentation import Description

FILE_NAME = "attributes.json"
VERSION = 1
LEVELS_ABOVE = 4

Encoding = Literal["palette", "grey", "colours", "16-bit", "rgb"]


class AnnotatorNotes(msgspec.Struct, frozen=True):
    regions: list[Region] = []
    camera: Camera | None = None
    unreviewed: dict[int, list[int]] = {}
    made_by: dict[str, Any] | None = None

    @classmethod
    def of(cls, described: Description) -> "AnnotatorNotes":
        regions = [described.regions[n] for n in sorted(described.regions)]
        return cls(regions, described.camera, described.unreviewed, described.made_by)

    def description(self) -> Description:
        return Description(
            {region.id: region for region in self.regions}, self.camera, self.unreviewed, made_by=self.made_by
        )


class VideoNotes(msgspec.Struct, omit_defaults=True):
    name: str
    location: str
    """The folder or file with the video's labels, from the export's top."""
    annotators: dict[str, AnnotatorNotes] = {}
    frames: dict[int, str] = {}
    encoding: Encoding | None = None
    shape: tuple[int, int] | None = None
    ids: dict[int, int] = {}
    """The true id of each value that the format made us write differently."""
    first_position: int = 0
    """Of the first frame, in a format that counts frames from 0."""
    positions: dict[int, int] = {}
    """Each frame's place among the video's pictures, in a format that counts frames."""
    has_names: bool = True
    """False if the frames' names were made up, because the source counted its frames too."""
    counts_from: int | None = None
    """The number that such a source gave the video's first picture."""
    is_result: bool = False
    prefix: str = ""
    """Before the frames' names, in a folder that several videos share."""
    background_id: int | None = None
    """The spare id that stands for the background where 0 means "no answer"."""

    def sole(self) -> tuple[str | None, Description | None]:
        return next(((name, notes.description()) for name, notes in self.annotators.items()), (None, None))


class Sidecar(msgspec.Struct):
    tubelab_export: int = 0
    format: str = ""
    videos: list[VideoNotes] = []
    files: list[str] = []

    def own_files(self) -> list[str]:
        """What was written with it, and may be replaced with it."""
        return list(filter(is_inner_path, self.files))

    def holds(self, inner: Path) -> bool:
        """Whether this file or folder, from the top, is part of what was written."""
        name = inner.as_posix()
        return name == FILE_NAME or any(f"{file}/".startswith(f"{name}/") for file in self.files)


@lru_cache(maxsize=4)
def _load(path: Path, version: tuple[int, ...]) -> tuple[Sidecar, dict[str, VideoNotes]] | None:
    if b'"tubelab_export"' not in path.read_bytes():  # somebody else's file of the same name
        return None
    sidecar = read_json(path, Sidecar)
    if sidecar.tubelab_export > VERSION:
        raise InputError(f"{path}: was written by a newer Tubelab")
    return sidecar, {video.location: video for video in sidecar.videos}


@once_per_look
def _loaded(folder: str) -> tuple[Sidecar, dict[str, VideoNotes]] | None:
    """It is asked about several folders above every video, so it makes a `Path` only if the file is there."""
    if not os.path.isfile(name := os.path.join(folder, FILE_NAME)):  # noqa: PTH113, PTH118
        return None
    status = (path := Path(name)).stat()
    return _load(path, (status.st_mtime_ns, status.st_size, status.st_ino))


def read_sidecar(folder: Path) -> Sidecar | None:
    loaded = _loaded(str(folder))
    return loaded[0] if loaded else None


def enclosing_exports(path: Path) -> Iterator[tuple[Path, Sidecar]]:
    """The exports and reports in the folders not far above `path`, with their tops."""
    return ((top, sidecar) for top in path.parents[:LEVELS_ABOVE] if (sidecar := read_sidecar(top)))


@once_per_look
def notes_for(location: Path) -> VideoNotes | None:
    """The notes on the labels at `location`, if that is part of an export."""
    for path in dict.fromkeys([str(location), os.path.realpath(location)]):
        top = path
        for _ in range(LEVELS_ABOVE + 1):
            if loaded := _loaded(top):
                if notes := loaded[1].get(Path(path).relative_to(top).as_posix()):
                    return notes
                break
            top = os.path.dirname(top)  # noqa: PTH120
    return None


def notes_for_part(location: Path, video: str) -> VideoNotes | None:
    """For one of several videos in a file or a folder."""
    return next((notes for notes in notes_within(location) if notes.name == video), None)


def notes_within(location: Path) -> list[VideoNotes]:
    location = location.resolve()
    for top, sidecar in enclosing_exports(location):
        start = location.relative_to(top).as_posix()
        return [notes for notes in sidecar.videos if notes.location == f"{start}/{notes.name}"]
    return []


def video_name(location: Path) -> str:
    notes = notes_for(location)
    return notes.name if notes else location.name


def numbered(paths: Collection[Path], notes: VideoNotes | None) -> dict[int, Path]:
    """Files by frame number: the recorded numbers, unless files have been added since."""
    recorded = {safe_name(notes.prefix + name): number for number, name in notes.frames.items()} if notes else {}
    files = number_files(paths)
    if all(path.stem in recorded for path in paths):
        return dict(sorted((recorded[path.stem], path) for path in paths))
    return files


def holds_project(folder: Path) -> bool:
    """Whether it is one of Tubelab's projects. Other programs also have a file of this name."""
    return (settings := folder / "project.json").is_file() and mentions(settings, b'"format_version"')
