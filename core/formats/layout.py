"""What the folders of a dataset are, and which pictures belong to a folder of labels."""

import os
from collections.abc import Callable, Collection, Sized
from pathlib import Path, PureWindowsPath

from ..files import file_names_in, files_in, folders_in
from ..video.folder import picture_files
from ..video.open import VIDEO_SUFFIXES
from ..video.strays import series_of

LABEL_FOLDERS = (
    *("annotations", "annotations_unsupervised", "annotations_6fps"),
    *("groundtruth", "ground-truth", "ground_truth", "masks"),
)
RESULT_FOLDERS = ("ucm2", "segs", "instances", "panoptic_maps", "panomasks", "panomasksrgb")
_PICTURE_FOLDERS = ("jpegimages", "jpegimages_24fps", "images", "imgs", "frames", "videos")
_LEVELS_ABOVE = 3


def child(folder: Path, *names: str) -> Path | None:
    """The first of these subfolders that exists, in any case of letters."""
    present = {each.name.lower(): each for each in folders_in(folder)}
    return next((present[name] for name in names if name in present), None)


def enclosing(path: Path, *names: str) -> Path | None:
    """`path` or a folder not far above it that has one of these names."""
    return next((each for each in [path, *path.parents][:_LEVELS_ABOVE] if each.name.lower() in names), None)


def is_empty(folder: Path) -> bool:
    return not file_names_in(folder, [""]) and not folders_in(folder)


def are_frames(files: Collection[Path], folders: Collection[Path], frames_in: Callable[[Path], Sized]) -> bool:
    """Whether a folder's own files are its frames, rather than a few pictures beside the `folders` of its videos."""
    if not files or not folders:
        return bool(files)
    longest = series_of(path.stem for path in files)[0]
    if len(longest) > 1 and longest[0].isdecimal():
        return True
    most = max(len(frames_in(folder)) for folder in folders)
    return len(longest) >= most and (len(longest) > 1 or longest[0].isdecimal())


def are_beside_videos(files: Collection[Path]) -> bool:
    """Whether these pictures of one folder are no numbered series, and only accompany its video files."""
    if not files or not files_in(next(iter(files)).parent, VIDEO_SUFFIXES):
        return False
    longest = series_of(path.stem for path in files)[0]
    return len(longest) == 1 and not longest[0].isdecimal()


def pictures_at(place: Path) -> Path | None:
    """A folder of frames, or a video file of that name."""
    if place.is_dir():
        return place
    suffixes = (*VIDEO_SUFFIXES, *(suffix.upper() for suffix in VIDEO_SUFFIXES))
    return next((path for suffix in suffixes if (path := place.with_name(place.name + suffix)).is_file()), None)


class PictureFinder:
    """Looks beside the dataset's label folder: `Annotations/480p/dog` has its pictures in `JPEGImages/480p/dog`."""

    def __init__(self, path: Path) -> None:
        self._labels = enclosing(path, *LABEL_FOLDERS, *RESULT_FOLDERS)
        top = self._labels.parent if self._labels else path
        self._pictures = child(top, *_PICTURE_FOLDERS)
        self._export = None if self._labels else path

    def find(self, folder: Path) -> Path | None:
        base = self._labels or self._export
        if base is None or not folder.is_relative_to(base):
            return None
        inner = folder.relative_to(base)
        if self._pictures and (inner.parts or picture_files(self._pictures)):
            return pictures_at(self._pictures / inner) or pictures_at(self._pictures / folder.name)
        if inner.parts or not self._labels:
            return None
        videos = files_in(base.parent, VIDEO_SUFFIXES)
        return videos[0] if len(videos) == 1 else base.parent if picture_files(base.parent) else None


def dataset_root(path: Path) -> Path:
    """The top of the dataset that `path` is part of, or else `path` itself."""
    inside = enclosing(path, "jpegimages", "annotations", "annotations_unsupervised", "groundtruth", "ucm2")
    return inside.parent if inside and path.is_dir() else path


def pictures_named(folder: Path, file_name: str, *, alone: bool = False) -> Path | None:
    """The folder that holds a picture which an annotation file names, or with `alone` the picture itself.

    A name that leads out of the dataset's folder is not followed.
    """
    name = PureWindowsPath(file_name)
    if name.anchor or ".." in name.parts or "\0" in file_name:
        return None
    tops = [folder, folder.parent] if folder.name.lower() == "annotations" else [folder]
    places = (top.joinpath(inner, *name.parts) for top in tops for inner in ("", "frames", "images", "JPEGImages"))
    found = next(filter(os.path.isfile, places), None)
    return found if found is None or alone else found.parent
