"""Every format by name, and recognising a path's format from its content."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from ..errors import InputError, listing, option
from ..files import at_one_look, files_in, folders_in
from ..naming import absolute
from ..registry import Registry, describe_failure
from . import images, objects, papers, tracking
from .dataset import Dataset, ReadOptions
from .format import Format
from .sidecar import holds_project, read_sidecar
from .writing.staging import complete_interrupted

VIDEO = Format("video", "Video or frames", f"{__package__}.pictures:read", pictures_only=True)

FORMATS = Registry[Format](
    "format", Format, lambda: [*papers.FORMATS, *objects.FORMATS, *tracking.FORMATS, *images.FORMATS, VIDEO]
)


class FormatQuestion(InputError):
    """A path that several formats recognise, so that the user has to say which is meant."""

    def __init__(self, path: Path, formats: Sequence[Format]) -> None:
        super().__init__(path, formats)
        self.option_names = ["truth_format", "result_format"]

    def __str__(self) -> str:
        path, formats = self.args
        readings = " or as ".join(f"{each.name} ({each.title})" for each in formats)
        options = " or ".join(option(name, formats[0].name) for name in self.option_names)
        return f"{path}: can be read as {readings}; say which, as in {options}, or keep them in separate folders"


@contextmanager
def format_option(name: str) -> Iterator[None]:
    """A question about the format of what is read in this block names this option as the way to answer it."""
    try:
        yield
    except FormatQuestion as question:
        question.option_names = [name]
        raise


@cache
def _recognisers() -> list[Format]:
    """One format for each reader. Plug-ins come first, since the last built-in readers take nearly anything."""
    by_reader: dict[object, Format] = {}
    for each in sorted(FORMATS.values(), key=lambda each: (each.name in FORMATS.built_in, not each.tried_first)):
        by_reader.setdefault(each.reader, each)
    return list(by_reader.values())


def writable_formats() -> list[str]:
    return [name for name, each in FORMATS.items() if each.writer]


def find_format(name: str | Format, *, to_write: bool = False) -> Format:
    """A `Format` stands for itself, and need not be registered."""
    found = name if isinstance(name, Format) else FORMATS.get(name)
    if to_write and not (found and found.writer):
        choices = listing(writable_formats(), 50)
        raise InputError(f"there is no format {found.name if found else name!r} to write; choose from {choices}")
    return FORMATS.find(name)


def format_of(dataset: Dataset) -> Format:
    """A project, or labels in memory, have a format without any special property."""
    return FORMATS.get(dataset.format) or Format(dataset.format, dataset.format, metrics=("bpr", "vpr"))


def read_dataset(path: Path, options: ReadOptions | None = None, format: str | None = None) -> Dataset:
    """Recognises the format from the content, unless it is named."""
    complete_interrupted(path)
    dataset = _recognise(path, options, format)
    through_link = path.is_symlink() or (path.is_dir() and path.resolve() != absolute(path))
    if through_link and not any(clip.pictures for clip in dataset.clips.values()):
        real = _recognise(path.resolve(), options, format)  # the folders around it may tell more
        if real.format != dataset.format or any(clip.pictures for clip in real.clips.values()):
            dataset = real
    if dataset.path == absolute(path):
        return dataset
    return dataclasses.replace(dataset, linked=(*dataset.linked, absolute(path)))


def _try_reading(format: Format, path: Path, options: ReadOptions, remarks: list[str]) -> Dataset | None:
    """While a path is being recognised, a bug in a plug-in's reader must not keep the other formats from it."""
    try:
        return format.read(path, options)
    except Exception as error:
        if FORMATS.is_built_in(format) or isinstance(error, InputError):
            raise
        remarks.append(f"The format {format.name} of a plug-in failed on {path.name}: {describe_failure(error)}.")
        return None


def _has_only_its_pictures(dataset: Dataset) -> bool:
    """Whether the images that a mask reader would find are the dataset's frames, as flat screenshots may seem."""
    from .images.mask_images import MASK_SUFFIXES, MaskImage

    folders = [clip.pictures for clip in dataset.clips.values() if clip.pictures and clip.pictures.is_dir()]
    first = min(files_in(folders[0], MASK_SUFFIXES), default=None) if folders else None
    return first is not None and MaskImage.read(first).kind != "palette"


def _rivals(
    format: Format, dataset: Dataset, later: Sequence[Format], path: Path, options: ReadOptions
) -> list[Format]:
    """The other formats that find labels of their own at `path`, one for each kind of file.

    Among built-in formats that read the same kind of file, the first is the more specific and so has no rival.
    """
    if FORMATS.is_built_in(format) and not (format.files and path.is_dir()):
        return []
    seen, rivals = set(format.files if FORMATS.is_built_in(format) or format.tried_first else ()), []
    for other in later:
        if other.files and seen.isdisjoint(other.files):
            with suppress(InputError):  # what it cannot read is no second set of labels
                if _try_reading(other, path, options, []) and not (
                    other.resembles_pictures and _has_only_its_pictures(dataset)
                ):
                    rivals.append(other)
                    seen.update(other.files)
    return rivals


def _choose(path: Path, options: ReadOptions) -> Dataset | None:
    """The first format that recognises the path. If another does too, an export's own notes or the user decide."""
    formats, remarks = _recognisers(), list[str]()
    for place, format in enumerate(formats):
        if dataset := _try_reading(format, path, options, remarks):
            if rivals := _rivals(format, dataset, formats[place + 1 :], path, options):
                claimants = [format, *rivals]
                notes = read_sidecar(path) if path.is_dir() else None
                written = FORMATS.get(notes.format) if notes else None
                meant = next((each for each in claimants if written and each.reader == written.reader), None)
                if meant is None:
                    raise FormatQuestion(path, claimants)
                dataset = dataset if meant is format else meant.read(path, options) or dataset
                others = listing(each.name for each in claimants if each is not meant)
                remarks.append(f"{path} was read as {meant.name}, as it was exported; its {others} files are left out.")
            return dataclasses.replace(dataset, remarks=[*dataset.remarks, *remarks]) if remarks else dataset
    for format in formats:
        if format.last_resort and (dataset := format.read(path, options, named=True)):
            return dataset
    return None


def _recognise(path: Path, options: ReadOptions | None, format: str | None) -> Dataset:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_file() and not path.stat().st_size and path.suffix.lower() != ".txt":  # a tracker may find nothing
        raise InputError(f"{path}: is empty")
    path, options = absolute(path), options or ReadOptions()
    with at_one_look():
        if dataset := find_format(format).read(path, options, named=True) if format else _choose(path, options):
            return dataset
    if len(inner := folders_in(path)) == 1 and not inner[0].is_symlink():  # as an archive unpacks
        try:
            return read_dataset(inner[0], options, format)
        except FormatQuestion:
            raise
        except InputError:
            pass
    if path.is_file() and not format:
        raise InputError(f"{path}: is in no format that Tubelab knows")
    raise InputError(f"{path}: holds nothing that can be read as {format or 'a video, masks or a dataset'}")


def read_videos(path: Path) -> Dataset:
    """The pictures at `path`: a video, a folder of videos, or a dataset's."""
    try:
        dataset = read_dataset(path)
    except InputError:
        with suppress(InputError):  # what is wrong or unclear about labels there does not matter here
            return read_dataset(path, format=VIDEO.name)
        if holds_project(path):
            raise InputError(f"{path}: is a project; name its video, or a folder of videos, instead") from None
        raise
    if all(clip.pictures for clip in dataset.clips.values()):
        return dataset if format_of(dataset).pictures_only else dataclasses.replace(dataset, remarks=())
    return read_dataset(path, format=VIDEO.name)
