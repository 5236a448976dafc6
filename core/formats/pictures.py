"""Videos without labels: a file, a folder of frames, or a folder of either."""

from pathlib import Path

from natsort import natsorted

from ..files import files_in, folders_in
from ..video.folder import picture_files
from ..video.open import VIDEO_SUFFIXES
from .dataset import Clip, Dataset, ReadOptions


def read(path: Path, options: ReadOptions) -> Dataset | None:
    if path.is_file():
        return Dataset.of("video", path, [Clip(path.stem, path)], single=True)
    videos = natsorted(files_in(path, VIDEO_SUFFIXES))
    if len(picture_files(path)) > len(videos):
        return Dataset.of("video", path, [Clip(path.name, path)], single=True)
    clips = [Clip(folder.name, folder) for folder in folders_in(path) if picture_files(folder)]
    names = [*(clip.name for clip in clips), *(video.stem for video in videos)]
    clips += [Clip(video.stem if names.count(video.stem) == 1 else video.name, video) for video in videos]
    return Dataset.of("video", path, clips)
