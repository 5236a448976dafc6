"""One video's mask images: a folder with an image per frame, or such a folder per object. And their writers."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import msgspec

from ...arrays import Shape
from ...errors import InputError, listing, size_text
from ...files import file_names_in, files_in, once_per_look, safe_name
from ...frames import number_frames
from ...images import spread_out
from ...labels.regions import Region
from ...labels.runs import IGNORE, MAX_ID, LabelMap, Mask
from ...labels.segmentation import Description, ListedSegmentation, Segmentation
from ...labels.views import Relabelled
from ...video.strays import remark_on_strays, series_of, without_strays
from ..dataset import FilePerFrame
from ..sidecar import FILE_NAME, Encoding, VideoNotes, notes_for, numbered
from ..tracking.mot import write_boxes
from ..writing.writer import NO_IGNORE, ExportVideo, Writer
from .encodings import MaskStyle, check_is_mask, decide_style, look_of
from .mask_images import IGNORE_IN, MASK_SUFFIXES, Header, MaskImage, narrowest_encoding, write_mask
from .remembered_styles import remembered_style

TUBES_FILE = "tubes.txt"
_KEPT_BYTES = 64 << 20


def mask_files(folder: Path) -> list[Path]:
    """With any strays."""
    return files_in(folder, MASK_SUFFIXES)


@once_per_look
def has_mask_files(folder: Path) -> bool:
    """It stops at the first, so that recognising a dataset does not list every video."""
    with suppress(OSError), os.scandir(folder) as entries:
        return any(_is_mask_name(entry.name) and entry.is_file() for entry in entries)
    return False


def _is_mask_name(name: str) -> bool:
    return name.lower().endswith(MASK_SUFFIXES) and not name.startswith(".")


@once_per_look
def _plain_series(folder: Path) -> list[str] | None:
    """The masks' names in order, if all are named alike."""
    masks = sorted(file_names_in(folder, MASK_SUFFIXES))
    return masks if len(series_of(name.rpartition(".")[0] for name in masks)) == 1 else None


def spread_frames(folder: Path) -> Iterator[Path]:
    """Its frames, in an order whose every beginning is spread over the video."""
    if names := _plain_series(folder):
        return (folder / name for name in spread_out(names))
    return spread_out(sorted(frames_and_strays(folder)[0]))


def frames_and_strays(folder: Path, notes: VideoNotes | None = None) -> tuple[list[Path], list[Path]]:
    """A second series of photographs, such as overlays or the frames themselves, is no part of the masks."""
    paths = mask_files(folder)
    recorded = {safe_name(name) for name in notes.frames.values()} if notes else set()
    if not paths or _plain_series(folder) or all(path.stem in recorded for path in paths):
        return paths, []
    strays = {path for path in without_strays(paths)[1] if path.stem not in recorded}
    series = [set(names) for names in series_of(path.stem for path in paths if path not in strays) if len(names) > 1]
    if 1 < len(series) < 5:
        groups = [[path for path in paths if path.stem in names] for names in series]
        photographs = [group for group in groups if look_of(spread_out(sorted(group))) == "photograph"]
        strays.update(*(photographs if len(photographs) < len(groups) else ()))
    return [path for path in paths if path not in strays], sorted(strays)


def _true_ids(notes: VideoNotes) -> dict[int, int]:
    """A value that was painted in since, and that is another region's true id, takes a value that became free."""
    taken = sorted(n for n in set(notes.ids.values()) - notes.ids.keys() if n <= MAX_ID)
    free = sorted(written for written, n in notes.ids.items() if n <= MAX_ID and written not in notes.ids.values())
    return dict(zip(taken, free, strict=False)) | notes.ids


class MaskFolder(FilePerFrame):
    """A folder with a mask image per frame. What their values mean is decided when the first is asked for.

    Frames that were decoded for that decision are kept as runs until they are used, so that each is decoded once.
    """

    def __init__(self, folder: Path, description: Description | None = None, *, one_object: bool = False) -> None:
        """With `one_object`, a frame that is only black and white needs no look at the others."""
        notes = notes_for(folder)
        self.annotator, recorded = notes.sole() if notes else (None, None)
        paths, strays = frames_and_strays(folder, notes)
        super().__init__(numbered(paths, notes), recorded or description)
        self.remark(*remark_on_strays(strays))
        self._encoding, self._ids = (notes.encoding, _true_ids(notes)) if notes else (None, {})
        self.renumbered = {old: n for old, n in notes.ids.items() if n <= MAX_ID} if notes else {}
        """The true id of each that an export wrote differently."""
        self._one_object = one_object or bool(notes and not notes.encoding)
        if notes and {frame: safe_name(name) for frame, name in notes.frames.items()} == self._frames:
            self._frames = notes.frames
        self._last: tuple[int, LabelMap] | None = None
        self._kept: dict[Path, MaskImage] = {}
        self._kept_bytes = 0

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kept": {}, "_kept_bytes": 0}

    def _read_and_keep(self, path: Path) -> MaskImage:
        if (image := self._kept.get(path)) is None:
            image = MaskImage.read(path)
            if self._kept_bytes < _KEPT_BYTES:
                self._kept[path] = image
                self._kept_bytes += image.values.nbytes
        return image

    @cached_property
    def _style(self) -> MaskStyle:
        """Of the files that are not as an export of ours says that it wrote them, which without one are all."""
        written = self._encoding and Header.written_as(self._encoding)
        found = ((path, Header.read(path)) for path in self.files.values())
        headers = {path: header for path, header in found if header != written}
        if written and headers:
            names = listing(path.name for path in headers)
            self.remark(f"{self.origin()}: {names} are no longer as {FILE_NAME} says, and are read as they are.")
        style = remembered_style(headers, self._read_and_keep) if headers else MaskStyle()
        self.remark(*style.remarks)
        return style

    def _is_as_written(self, image: MaskImage, path: Path) -> bool:
        """Saving black and white, or soft edges, over a grey export changes nothing in the file's header."""
        if self._encoding is None or image.header != Header.written_as(self._encoding):
            return False
        if self._encoding != "grey" or 255 in self._ids or image.levels[-1] != 255:
            return True
        known = self._description.regions
        if set(image.levels.tolist()) <= {0, 255}:
            return self._has_white_beside_ids
        return all(n in known for n in image.levels[1:-1].tolist()) or not self._style_alone(path).soft

    @cached_property
    def _has_white_beside_ids(self) -> bool:
        levels = (self._read_and_keep(path).levels.tolist() for path in self.files.values())
        return any(len(each) > 1 and each[-1] == 255 and each[-2] for each in levels)

    def _style_alone(self, path: Path) -> MaskStyle:
        return decide_style({path: Header.read(path)}, self._read_and_keep)

    def _meaning(self, image: MaskImage, path: Path) -> MaskStyle:
        if self._encoding and self._is_as_written(image, path):
            return MaskStyle.written_as(self._encoding)
        if self._encoding and image.header == Header.written_as(self._encoding):
            self.remark(f"{path}: is no longer as {FILE_NAME} says, and is read as one object.")
            return self._style_alone(path)
        if self._one_object and image.kind == "grey" and set(image.levels.tolist()) <= {0, 255}:
            return MaskStyle(greys={255: 1})
        return self._style

    def labels(self, frame: int, level: int = 0) -> LabelMap:
        last = self._last
        if last is None or last[0] != frame:
            path = self.files[frame]
            image = self._read_and_keep(path)
            if image.kind == "16-bit" and not self._encoding:  # the decision may not have read this far
                check_is_mask(image, path)
            last = self._last = frame, self._meaning(image, path).labels(image).replacing(self._ids)
            if self._kept.pop(path, None):
                self._kept_bytes -= image.values.nbytes
        return last[1]

    def shape(self, frame: int) -> Shape:
        last = self._last
        return last[1].shape if last and last[0] == frame else self._read_and_keep(self.files[frame]).values.shape

    @property
    def remarks(self) -> Sequence[str]:
        with suppress(InputError):  # raised again for the frame that needs the decision
            if not self._one_object:
                _ = self._style
        return self._remarks

    def relabel_result(self, result: Segmentation) -> Segmentation:
        """A method that was run on an export answers with the ids in its files, and not with the true ones."""
        written, true = self.renumbered.keys(), set(self.renumbered.values())
        for frame in result.frames if written and result.has_regions and not result.description.regions else ():
            found = set(result.labels(frame).region_ids().tolist())
            if found & (true - written):
                break
            if found & (written - true):
                return Relabelled(result, self._ids)
        return result

    def has_several_objects(self, frames: Iterable[int]) -> bool:
        ids: set[int] = set()
        for frame in frames:
            image = self._read_and_keep(path := self.files[frame])
            ids.update(self._meaning(image, path).labels(image).region_ids().tolist())
            if len(ids) > 1:
                return True
        return False


class ObjectFolders(ListedSegmentation):
    """One video with a folder of black and white masks per object. The objects may overlap."""

    def __init__(
        self,
        folder: Path,
        objects: Mapping[str, MaskFolder],
        description: Description | None = None,
        *,
        from_zero: bool = False,
    ) -> None:
        """A folder's number is its object's id, or one less if they count `from_zero`. Other names become 1, 2, 3."""
        numbers = [int(name) for name in objects if name.isdecimal() and int(name) < MAX_ID]
        by_number = len(set(numbers)) == len(objects)
        ids = [n + (from_zero or 0 in numbers) for n in numbers] if by_number else range(1, len(objects) + 1)
        self._from_zero = by_number and (from_zero or 0 in numbers)
        self._may_lack_first = by_number and not self._from_zero and all(len(name) == 3 for name in objects)
        self._folder, self._objects = folder, dict(zip(ids, objects.values(), strict=True))
        self._numbers = {n: {name: frame for frame, name in each.frames.items()} for n, each in self._objects.items()}
        frames = number_frames({name for names in self._numbers.values() for name in names})
        regions = {n: msgspec.structs.replace(Region.plain(n), name=name) for n, name in zip(ids, objects, strict=True)}
        notes = notes_for(self._folder)
        if notes and set(notes.frames.values()) == set(frames.values()):
            frames = notes.frames
        self.annotator, recorded = notes.sole() if notes else (None, None)
        super().__init__(frames, recorded or (description if by_number else Description(regions)))

    @property
    def remarks(self) -> Sequence[str]:
        return [*self._remarks, *(remark for each in self._objects.values() for remark in each.remarks)]

    def relabel_result(self, result: Segmentation) -> Segmentation:
        """A result without the folder 000 cannot tell by itself that its numbers start there."""
        if self._from_zero and isinstance(result, ObjectFolders) and result._may_lack_first:
            return Relabelled(result, {n: n + 1 for n in result._objects})
        return result

    def _parts(self, frame: int) -> dict[int, Mask]:
        parts: dict[int, Mask] = {}
        for object_id in sorted(self._objects, key=lambda n: self.region(n).stack):
            if (own := self._numbers[object_id].get(self._frames[frame])) is not None:
                labels = self._objects[object_id].labels(own)
                if parts and (shape := next(iter(parts.values())).shape) != labels.shape:
                    sizes = f"is {size_text(labels.shape)}, but another object's mask is {size_text(shape)}"
                    raise InputError(f"{self._objects[object_id].origin(own)}: {sizes}")
                if len(ids := labels.region_ids().tolist()) > 1:
                    raise InputError(
                        f"{self._objects[object_id].origin(own)}: has several ids, but its folder was taken for one "
                        "object's; if the folders are videos, name the format masks"
                    )
                parts[object_id] = labels.mask(ids)
        return parts

    def masks(self, frame: int, level: int = 0) -> dict[int, Mask]:
        return {object_id: mask for object_id, mask in self._parts(frame).items() if mask}

    def labels(self, frame: int, level: int = 0) -> LabelMap:
        parts = self._parts(frame)
        return LabelMap.from_masks(next(iter(parts.values())).shape, parts)

    def origin(self, frame: int | None = None) -> str:
        return str(self._folder if frame is None else self._folder / "*" / self._frames[frame])

    def stamp(self) -> object | None:
        return [folder.stamp() for folder in self._objects.values()], self._description


class _TooNarrow(Exception):
    """An id does not fit the encoding, so the video must be written again in this one."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding


class MaskWriter(Writer):
    """A PNG per frame, with the regions' own boxes in `tubes.txt` beside them."""

    holds_boxes = True
    encodings: tuple[Encoding, ...] = ("palette", "16-bit", "rgb")
    """The first that holds the ids is used."""

    def add(self, video: ExportVideo) -> VideoNotes:
        folder = self.make_folder(*([] if self.single else [video.folder_name]))
        notes = self.write_masks(video, folder)
        if video.sole.has_boxes:
            write_boxes(folder / TUBES_FILE, video.sole, video.positions)
            notes.positions = video.positions
        return notes

    def write_masks(self, video: ExportVideo, folder: Path) -> VideoNotes:
        notes = self.notes(video, folder)
        notes.encoding = narrowest_encoding(self.encodings, max(video.sole.description.regions, default=0), video.name)
        while True:  # most videos fit a palette, and reading every frame beforehand to be sure would double the time
            try:
                self.in_parallel(self._tasks(video, folder, notes, notes.encoding))
                break
            except _TooNarrow as wider:
                notes.encoding = wider.encoding
        if notes.encoding != self.encodings[0]:
            meaning = "id = 65536 R + 256 G + B, white" if notes.encoding == "rgb" else "65535"
            self.remark(f'{video.name}: ids above 254 need {notes.encoding} PNGs ({meaning} = "ignore").')
        return notes

    def _tasks(
        self, video: ExportVideo, folder: Path, notes: VideoNotes, encoding: Encoding
    ) -> Iterator[Callable[[], None]]:
        notes.ids = {}
        for frame, name in video.sole.frames.items():
            labels = self.labels(video, frame)
            if (largest := int(labels.region_ids().max(initial=0))) >= IGNORE_IN[encoding]:
                raise _TooNarrow(narrowest_encoding(self.encodings, largest, video.sole.origin(frame)))
            if encoding == "grey" and IGNORE in labels.values:  # so that it is not taken for a white object
                notes.ids = {IGNORE_IN[encoding]: IGNORE}
            yield partial(write_mask, folder / f"{safe_name(name)}.png", labels, encoding)


class GreyWriter(MaskWriter):
    encodings = ("grey", "16-bit", "rgb")


class WideWriter(MaskWriter):
    encodings = ("16-bit", "rgb")


class ColourWriter(MaskWriter):
    encodings = ("colours", "rgb")


class ObjectWriter(Writer):
    """A black and white mask per object and frame."""

    def add(self, video: ExportVideo) -> VideoNotes:
        return self.write_objects(video, [] if self.single else [video.folder_name])

    def write_objects(self, video: ExportVideo, parts: list[str]) -> VideoNotes:
        folders = {region: self.make_folder(*parts, str(region)) for region in video.region_ids() or [1]}

        def tasks() -> Iterator[Callable[[], None]]:
            for frame, name in video.sole.frames.items():
                masks, nothing = self.masks(video, frame), Mask.empty(video.sole.shape(frame))
                if IGNORE in masks:
                    self.remark(NO_IGNORE)
                    masks = {region: mask - masks[IGNORE] for region, mask in masks.items()}
                for region, folder in folders.items():
                    yield partial(
                        write_mask, folder / f"{safe_name(name)}.png", masks.get(region, nothing).to_labels(255), "grey"
                    )

        self.in_parallel(tasks())
        return self.notes(video, self.make_folder(*parts))
