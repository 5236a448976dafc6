"""Videos without labels: a file, a folder of frames, or a folder of either."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

from natsort import natsorted

from ..files import files_in, folders_in
from ..images import PICTURE_SUFFIXES, TIFF_SUFFIXES, spread_out
from ..video.folder import picture_files, pictures_and_strays
from ..video.open import VIDEO_SUFFIXES
from ..video.strays import remark_on_strays
from .dataset import Clip, Dataset, ReadOptions
from .layout import are_beside_videos, are_frames, is_empty


def _is_video(path: Path) -> bool:
    if path.suffix.lower() in (*VIDEO_SUFFIXES, *PICTURE_SUFFIXES):
        return True
    from ..video.index import is_video_file  # FFmpeg takes a while to load

    return is_video_file(path)


def _stacks_among(pictures: list[Path]) -> list[Path]:
    """The TIFF files, if at least half of a sample have several pages."""
    if not (tiffs := sorted(path for path in pictures if path.suffix.lower() in TIFF_SUFFIXES)):
        return []
    from ..video.stack import count_pages

    are_stacks = [count_pages(path, may_be_frame=len(tiffs) > 1) > 1 for path in islice(spread_out(tiffs), 3)]
    return tiffs if 2 * sum(are_stacks) >= len(are_stacks) else []


def read(path: Path, options: ReadOptions) -> Dataset | None:
    if path.is_file():
        return Dataset.of("video", path, [Clip(path.stem, path)], single=True) if _is_video(path) else None
    videos = natsorted(files_in(path, VIDEO_SUFFIXES))
    pictures, strays = pictures_and_strays(path)
    if stacks := _stacks_among(pictures + strays):
        videos = natsorted(videos + stacks)
        pictures, strays = ([path for path in each if path not in stacks] for each in (pictures, strays))
    inner = {folder: pictures_and_strays(folder) for folder in folders_in(path)}
    folders = [folder for folder, (frames, _) in inner.items() if frames]
    if len(pictures) > len(videos) and are_frames(pictures, folders, picture_files) and not are_beside_videos(pictures):
        remarks = remark_on_strays(strays) + remark_on_strays(videos, "the folder's own frames are the video")
        return Dataset("video", path, {path.name: Clip(path.name, path)}, single=True, remarks=remarks)
    clips = [Clip(folder.name, folder) for folder in folders]
    names = [*(clip.name for clip in clips), *(video.stem for video in videos)]
    clips += [Clip(video.stem if names.count(video.stem) == 1 else video.name, video) for video in videos]
    remarks = remark_on_strays([*pictures, *strays], "pictures beside the videos")
    remarks += remark_on_strays(list(filter(is_empty, inner)), "empty")
    remarks += [remark for _, others in inner.values() for remark in remark_on_strays(others)]
    dataset = Dataset.of("video", path, clips)
    return dataset and replace(dataset, remarks=remarks)
