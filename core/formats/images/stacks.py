"""A whole video's labels as one array of frames × rows × columns: `.npy`, `.npz` or TIFF, as napari saves them.

A folder with one array per frame is a video too.
"""

import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
from natsort import natsorted
from numpy.lib import format as npy
from zlib_ng import zlib_ng

from ...arrays import Array
from ...errors import MAX_FRAMES, InputError, blame, check_count, check_shape, counted, listing
from ...files import files_in, folders_in
from ...frames import Frames, number_files, number_frames, numbered_name
from ...images import TIFF_DAMAGE, TIFF_SUFFIXES, frame_pages, page_samples, reuse_large_blocks, spread_out
from ...labels.runs import BACKGROUND, IGNORE, NO_ANSWER, LabelMap
from ...labels.segmentation import InMemory, Segmentation
from ...video.strays import remark_on_strays, series_of, without_strays
from ..dataset import SOLE_ANNOTATOR, Clip, Dataset, ReadOptions
from ..layout import LABEL_FOLDERS, PictureFinder, are_frames, child
from ..sidecar import FILE_NAME, VideoNotes, notes_for
from ..writing.writer import ExportVideo, Writer
from .encodings import SMALL_IDS, look_of
from .mask_datasets import has_own_frames
from .mask_images import MaskImage
from .masks import mask_files

_NUMPY = (".npy", ".npz")
_DAMAGE = (zipfile.BadZipFile, TokenError, SyntaxError, *TIFF_DAMAGE)
"""What the libraries raise for a damaged file."""
_MOST_AT_ONCE = 1 << 30
"""Bytes of an array that is not stored frame by frame."""


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Without the axes of length 1 that stand for a batch or a channel."""
    if len(shape) > 2 and shape[-1] == 1 and min(shape[-3:-1]) > 4:
        shape = shape[:-1]
    return (*(side for side in shape[:-2] if side != 1), *shape[-2:])


def _stack_shape(shape: tuple[int, ...], path: Path) -> tuple[int, ...]:
    """Frames × rows × columns, or rows × columns. An export of ours has three axes, however short they are."""
    is_ours = len(shape) == 3 and notes_for(path)
    shape = shape if is_ours else _squeezed(shape)
    has_colours = not is_ours and len(shape) == 3 and shape[2] in (3, 4) and min(shape[:2]) > 4
    if len(shape) not in (2, 3) or has_colours:
        raise InputError(f"{path}: expected frames × rows × columns, found an array of shape {shape}")
    check_shape(shape[-2:], path)
    check_count(shape[0], MAX_FRAMES, "frames", path)
    return shape


def _npy_header(file: IO[bytes], path: Path) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape, whether it is stored by columns, and the type."""
    if (version := npy.read_magic(file)) != (1, 0):  # later ones are for structured arrays, and allow huge headers
        raise InputError(f"{path}: is not a plain array: its header has version {version[0]}.{version[1]}")
    shape, by_columns, kind = npy.read_array_header_1_0(file)
    if kind.kind not in "buif":
        raise InputError(f"{path}: holds {kind}, not numbers; pickled objects are never loaded")
    return shape, by_columns, kind


def _npy_frames(file: IO[bytes], path: Path) -> Iterator[Array]:
    shape, by_columns, kind = _npy_header(file, path)
    shape = _stack_shape(shape, path)
    size = kind.itemsize * int(np.prod(shape if by_columns else shape[-2:]))
    check_count(size, _MOST_AT_ONCE, "bytes in one piece", path)
    if by_columns:
        yield from np.frombuffer(file.read(size), kind).reshape(shape, order="F").reshape(-1, *shape[-2:])
    for _ in range(0 if by_columns else shape[0] if len(shape) == 3 else 1):
        if len(data := file.read(size)) < size:
            raise InputError(f"{path}: is truncated")
        yield np.frombuffer(data, kind).reshape(shape[-2:])


def _tiff_frames(path: Path) -> Iterator[Array]:
    """Frames that were appended one by one are a series each. Three or four may be the planes of one page."""
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        pages, first = frame_pages(tiff, path), tiff.series[0]
        is_one_series = len(first) >= len(pages) or first.is_truncated
        shape = _stack_shape(first.shape, path)
        if first.is_truncated:  # ImageJ lists only the first page of a large file
            yield from tifffile.memmap(path, mode="r").reshape(-1, *shape[-2:])
            return
        for page in first if is_one_series else pages:
            check_count(page.nbytes, _MOST_AT_ONCE, "bytes in one piece", path)
            if sum(page.databytecounts) > tiff.filehandle.size:
                raise InputError(f"{path}: is truncated or damaged")
            if page.shape != pages[0].shape and _squeezed(page.shape)[-2:] != shape[-2:]:
                raise InputError(f"{path}: has pages of the shapes {pages[0].shape} and {page.shape}")
            yield from page.asarray().reshape(-1, *shape[-2:])


def _frames(path: Path) -> Iterator[Array]:
    if path.suffix.lower() in TIFF_SUFFIXES:
        yield from _tiff_frames(path)
    else:
        with _open_array(path) as file:
            yield from _npy_frames(file, path)


def _members(path: Path) -> list[str]:
    """The arrays of an `.npz` file that hold its labels. Several are a frame each."""
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    if len(names) == 1 or "labels.npy" in names:
        return ["labels.npy"] if "labels.npy" in names else names
    if len(series_of(names)) != 1:
        raise InputError(f"{path}: holds {len(names)} arrays; name the right one `labels`")
    return names


@contextmanager
def _open_array(path: Path, member: str | None = None) -> Iterator[IO[bytes]]:
    if path.suffix.lower() == ".npz":
        with zipfile.ZipFile(path) as archive, archive.open(member or _members(path)[0]) as file:
            yield file
    else:
        with path.open("rb") as file:
            yield file


class Stack(InMemory):
    """A video that was read from arrays. An export's notes give back its frames' numbers and names."""

    def __init__(self, maps: Sequence[LabelMap], names: Frames | None, path: Path) -> None:
        notes = notes_for(path)
        self.annotator, described = notes.sole() if notes else (None, None)
        fits = bool(notes and not names and len(notes.frames) == len(maps))
        frames = notes.frames if notes and fits else names or {n: numbered_name(n) for n in range(len(maps))}
        ids = {} if notes else _meaning_of_white(maps)
        by_frame = {frame: [each.replacing(ids)] for frame, each in zip(frames, maps, strict=True)}
        super().__init__(by_frame, str(path), described, frames)
        self._has_names = notes.has_names if notes and fits else names is not None
        self._positions = notes.positions if notes and fits else {}
        if notes and not fits:
            counts = f"{counted(len(maps), 'frame')} where {FILE_NAME} lists {len(notes.frames)}"
            self.remark(f"{path}: has {counts}, so they are taken in order.")
        if IGNORE in ids.values():
            self.remark(f'{path}: 255 beside small ids is read as "ignore", as in mask images.')

    @property
    def positions(self) -> Mapping[int, int] | None:
        return self._positions or None


def _meaning_of_white(maps: Sequence[LabelMap]) -> dict[int, int]:
    """As in grey images: alone, 255 is the one object, and beside small ids it is void."""
    ids = sorted({n for each in maps for n in each.region_ids().tolist()})
    return {} if ids[-1:] != [255] else {255: 1} if len(ids) == 1 else {255: IGNORE} if ids[-2] < SMALL_IDS else {}


def _one_frame(path: Path, member: str | None = None) -> LabelMap:
    with blame(path, *_DAMAGE), _open_array(path, member) as file:
        frames = _npy_frames(file, path)
        labels = LabelMap.from_array(next(frames))
        if next(frames, None) is not None:
            raise InputError(f"{path}: holds several frames in {member or 'one array'}, where the others hold one")
        return labels


def _by_annotator(stack: Stack) -> Mapping[str, Segmentation]:
    return {stack.annotator or SOLE_ANNOTATOR: stack}


def _load_file(path: Path) -> Mapping[str, Segmentation]:
    reuse_large_blocks()
    with blame(path, *_DAMAGE, StopIteration):
        if path.suffix.lower() == ".npz" and len(members := _members(path)) > 1:
            names = number_frames(member.removesuffix(".npy") for member in members)
            maps = [_one_frame(path, f"{name}.npy") for name in names.values()]
            return _by_annotator(Stack(maps, None if "arr_0.npy" in members else names, path))
        maps = [LabelMap.from_array(frame) for frame in _frames(path)]
    if not maps:
        raise InputError(f"{path}: holds no frame")
    return _by_annotator(Stack(maps, None, path))


def _load_folder(folder: Path) -> Mapping[str, Segmentation]:
    reuse_large_blocks()
    paths, strays = without_strays(files_in(folder, _NUMPY))
    files = number_files(paths)
    stack = Stack([_one_frame(path) for path in files.values()], {n: path.stem for n, path in files.items()}, folder)
    stack.remark(*remark_on_strays(strays))
    return _by_annotator(stack)


def _is_one_frame(path: Path) -> bool:
    if notes_for(path):
        return False
    with suppress(InputError), blame(path, *_DAMAGE), _open_array(path) as file:  # damage is reported on loading
        is_one_array = path.suffix.lower() != ".npz" or len(_members(path)) == 1
        return is_one_array and len(_squeezed(_npy_header(file, path)[0])) <= 2
    return False


def _has_array_per_frame(folder: Path) -> bool:
    paths = without_strays(files_in(folder, _NUMPY))[0]
    if not paths or len(paths) < len(without_strays(mask_files(folder))[0]):
        return False
    sample = list(islice(spread_out(sorted(paths)), 5))
    return 2 * sum(map(_is_one_frame, sample)) > len(sample)


def _is_stack(path: Path, *, may_be_frame: bool = False) -> bool:
    """A TIFF of one page is one frame of a folder, and one of photographs is a video."""
    if path.suffix.lower() not in TIFF_SUFFIXES or notes_for(path):
        return True
    import tifffile

    with blame(path, *_DAMAGE), tifffile.TiffFile(path) as tiff:
        if len(pages := frame_pages(tiff, path, may_be_frame=may_be_frame)) == 1:
            return len(shape := _squeezed(tiff.series[0].shape)) == 3 and shape[-1] > 4
        sample = [page_samples(page, path) for page in islice(spread_out(pages), 3)]
    return not any(MaskImage.of_samples(samples, path).is_photograph() for samples in sample)


def _stacks_in(folder: Path) -> list[Path]:
    """Unless they are a few arrays beside a video's mask images."""
    arrays, tiffs = files_in(folder, _NUMPY), sorted(files_in(folder, TIFF_SUFFIXES))
    has_stacks = any(_is_stack(path, may_be_frame=len(tiffs) > 1) for path in islice(spread_out(tiffs), 3))
    files = natsorted(arrays + (tiffs if has_stacks else []))
    images = [path for path in mask_files(folder) if path not in files]
    is_outnumbered = (
        len(images) > max(1, len(files)) and has_own_frames(folder) and look_of(spread_out(images)) != "photograph"
    )
    return [] if files and is_outnumbered and not notes_for(files[0]) else files


def _folder_clip(folder: Path, finder: PictureFinder) -> Clip:
    beside = folder if files_in(folder, (".jpg", ".jpeg")) else None
    return Clip(folder.name, finder.find(folder) or beside, partial(_load_folder, folder))


def _file_clip(path: Path) -> Clip:
    return Clip(notes.name if (notes := notes_for(path)) else path.stem, None, partial(_load_file, path))


def read(path: Path, options: ReadOptions) -> Dataset | None:
    """A stack, a folder of stacks, a folder with an array per frame, or a folder of such folders."""
    if path.is_file():
        is_stack = path.suffix.lower() in (*_NUMPY, *TIFF_SUFFIXES) and _is_stack(path)
        return Dataset.of("npy", path, [_file_clip(path)], single=True) if is_stack else None
    top = path if files_in(path, _NUMPY) else child(path, *LABEL_FOLDERS) or path
    finder, folders = PictureFinder(top), folders_in(top)
    videos = list(filter(_has_array_per_frame, folders)) if any(map(_has_array_per_frame, folders[:3])) else []
    if _has_array_per_frame(top) and are_frames(files_in(top, _NUMPY), videos, partial(files_in, suffixes=_NUMPY)):
        return Dataset.of("npy", path, [_folder_clip(top, finder)], single=True)
    files = _stacks_in(top) if files_in(top, (*_NUMPY, *TIFF_SUFFIXES)) else []
    stacks = [file for file in files if not _is_one_frame(file)]
    is_ours = any(map(notes_for, stacks))
    if not is_ours and len(stacks) + len(videos) < sum(map(has_own_frames, folders[:50] if stacks or videos else [])):
        return None
    clips = [*(_folder_clip(folder, finder) for folder in videos), *map(_file_clip, stacks)]
    if twice := [name for name, count in Counter(clip.name for clip in clips).items() if count > 1]:
        raise InputError(f"{top}: has several arrays for the video {listing(twice)}; keep one of them")
    remarks = remark_on_strays([file for file in files if file not in stacks], "single frames beside whole videos")
    remarks += remark_on_strays([each for each in folders if videos and each not in videos], "no arrays")
    return Dataset.of("npy", path, clips, single=len(clips) == 1 and not videos, remarks=remarks)


class NpyWriter(Writer):
    """In the narrowest type. It is signed only if there is "ignore", which is -1."""

    suffix = ".npy"

    def add(self, video: ExportVideo) -> VideoNotes:
        path, ids, sole = self.folder / f"{video.folder_name}{self.suffix}", video.region_ids(), video.sole
        signed = any(IGNORE in sole.labels(frame).values for frame in sole.frames)
        largest = max(ids, default=0)
        kind = np.min_scalar_type(-largest - 1 if signed else largest)
        maps = (self.labels(video, frame).replacing({NO_ANSWER: BACKGROUND}) for frame in sole.frames)
        frames = (
            np.repeat(
                np.where(each.values == IGNORE, -1, each.values.astype(np.int64)).astype(kind), each.lengths
            ).reshape(each.shape)
            for each in maps
        )
        reuse_large_blocks()
        with blame(path):
            self.save(path, (len(sole.frames), *sole.shape(next(iter(sole.frames)))), kind, frames)
        notes = self.notes(video, path)
        notes.has_names = sole.has_names
        notes.positions = dict(sole.positions or {})
        return notes

    def save(self, path: Path, shape: tuple[int, ...], kind: np.dtype, frames: Iterator[Array]) -> None:
        with path.open("wb") as file:
            _write_npy(file, shape, kind, frames)


def _write_npy(file: IO[bytes], shape: tuple[int, ...], kind: np.dtype, frames: Iterator[Array]) -> None:
    npy.write_array_header_1_0(file, {"descr": npy.dtype_to_descr(kind), "fortran_order": False, "shape": shape})
    for frame in frames:
        file.write(frame.data.cast("B"))


class NpzWriter(NpyWriter):
    suffix = ".npz"

    def save(self, path: Path, shape: tuple[int, ...], kind: np.dtype, frames: Iterator[Array]) -> None:
        with (
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open("labels.npy", "w", force_zip64=True) as file,
        ):
            _write_npy(file, shape, kind, frames)


class TiffWriter(NpyWriter):
    suffix = ".tif"

    def save(self, path: Path, shape: tuple[int, ...], kind: np.dtype, frames: Iterator[Array]) -> None:
        import tifffile

        # The library's own compression takes ten times as long for such long runs.
        pages = (zlib_ng.compress(frame.data.cast("B"), 2) for frame in frames)
        tifffile.imwrite(
            path, pages, shape=shape, dtype=kind, photometric="minisblack", compression="zlib", rowsperstrip=shape[1]
        )
