"""Which folders of mask images are videos, which are objects or annotators of one, and which are neither."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from ...files import at_one_look, files_in, folders_in
from ...images import spread_out
from ...labels.joined import Joined
from ...labels.segmentation import Description, Segmentation
from ...video.folder import picture_files
from ...video.strays import remark_on_strays
from ..dataset import SOLE_ANNOTATOR, Clip, Dataset, ReadOptions, positions_among
from ..layout import LABEL_FOLDERS, PictureFinder, are_beside_videos, are_frames, child, is_empty
from ..sidecar import notes_for, read_sidecar, video_name
from ..tracking.mot import load_boxes
from ..writing.places import FRAMES_FOLDER
from .encodings import look_of
from .masks import TUBES_FILE, MaskFolder, ObjectFolders, has_mask_files, mask_files, spread_frames

_MOST_OBJECTS = 255


def _mask_folders(folder: Path) -> list[Path]:
    found = [each for each in folders_in(folder) if has_mask_files(each)]
    pictures = folder / FRAMES_FOLDER
    return [each for each in found if each != pictures] if pictures in found and notes_for(folder) else found


def _masks_within(folder: Path) -> list[Path]:
    """Its own masks, or else those of its first object or annotator."""
    return mask_files(folder) or next(filter(None, map(mask_files, folders_in(folder))), [])


def _holds_masks(folder: Path) -> bool:
    return has_mask_files(folder) or any(map(has_mask_files, folders_in(folder)))


def has_own_frames(folder: Path) -> bool:
    """Whether its images are a video's frames, and not a few pictures beside its subfolders."""
    if not has_mask_files(folder):
        return False
    if (notes := notes_for(folder)) and notes.encoding:
        return True
    inner = list(filter(_holds_masks, folders_in(folder)))
    return not inner or are_frames(mask_files(folder), inner, _masks_within)


def _with_boxes(masks: Segmentation, folder: Path, pictures: Path | None) -> Segmentation:
    if not (folder / TUBES_FILE).is_file():
        return masks
    boxes, notes = load_boxes(folder / TUBES_FILE), notes_for(folder)
    positions = (notes.positions if notes else None) or positions_among(pictures, masks) or {}
    frame_at = {position: frame for frame, position in positions.items()}
    numbers = {frame: frame_at[place] for frame, place in (boxes.positions or {}).items() if place in frame_at}
    return Joined(masks, boxes, numbers if numbers.keys() >= set(boxes.listed_frames) else None)


@at_one_look()
def load_masks(
    folder: Path, pictures: Path | None = None, description: Description | None = None, *, from_zero: bool = False
) -> Mapping[str, Segmentation]:
    """One video's folder: masks, or a subfolder per object, or a subfolder per annotator.

    `from_zero` says that the subfolders are objects, and that their numbers start at 0.
    """
    if has_own_frames(folder):
        masks = MaskFolder(folder, description)
        return {masks.annotator or SOLE_ANNOTATOR: _with_boxes(masks, folder, pictures)}
    parts = {each.name: MaskFolder(each, one_object=True) for each in _mask_folders(folder)}
    if not (from_zero or notes_for(folder)) and any(part.has_several_objects(part.frames) for part in parts.values()):
        return {name: MaskFolder(folder / name) for name in parts}
    objects = ObjectFolders(folder, parts, description, from_zero=from_zero)
    objects.remark(*_remarks_on_rest(folder))
    return {objects.annotator or SOLE_ANNOTATOR: _with_boxes(objects, folder, pictures)}


def _remarks_on_rest(folder: Path) -> list[str]:
    """For a folder whose subfolders hold the masks."""
    return [
        *remark_on_strays(mask_files(folder), "pictures beside the folders of masks"),
        *remark_on_strays(list(filter(is_empty, folders_in(folder))), "empty"),
    ]


def _holds_objects(folder: Path, finder: PictureFinder) -> tuple[bool, list[str]]:
    """Tells the objects `1`, `2` of one video from the videos `1`, `2` of a dataset. It remarks if both would fit."""
    if notes_for(folder):
        return bool(_mask_folders(folder)), []
    if not all(each.name.isdecimal() for each in folders_in(folder) if _holds_masks(each)):
        return False, []
    parts = _mask_folders(folder)
    if not parts or any(notes_for(part) or finder.find(part) or int(part.name) > _MOST_OBJECTS for part in parts):
        return False, []
    padded = [part.name for part in parts if part.name != str(int(part.name))]
    if padded and padded[0] != "000":  # which is how SA-V names a video's first object
        return False, []
    if any(map(_are_photographs, parts[:2])):
        return False, []
    masks = [MaskFolder(part, one_object=True) for part in parts]
    longest = max(masks, key=lambda each: len(each.frames))
    for each in masks:
        is_part = set(each.frames.values()) <= set(longest.frames.values())
        if not is_part or each.shape(min(each.frames)) != longest.shape(min(longest.frames)):
            return False, []
        if each.has_several_objects(islice(spread_out(list(each.frames)), 5)):
            return False, []
    if (pictures := finder.find(folder)) and (pictures.is_file() or picture_files(pictures)):
        return True, []
    if any(min(each.frames) == min(longest.frames) and len(each.frames) < len(longest.frames) for each in masks):
        return False, []
    doubt = (
        f"{folder}: its numbered folders are read as objects of one video; if they are videos, name the format masks."
    )
    return True, [doubt] * (len(parts) > 1 and not padded)


def _are_photographs(folder: Path) -> bool:
    return has_own_frames(folder) and not notes_for(folder) and look_of(spread_frames(folder)) == "photograph"


def _counts_from_zero(folder: Path) -> bool:
    return (folder / "000").is_dir()


def read_mask_dataset(
    path: Path,
    labels: Path,
    format: str,
    *,
    objects: bool | None = None,
    from_zero: bool = False,
    describe: Callable[[str], Description | None] = lambda video: None,
) -> Dataset | None:
    """`labels` is one video's folder, or holds a folder per video. `objects` settles it for numbered folders."""

    def clip(name: str, pictures: Path | None, folder: Path) -> Clip:
        return Clip(name, pictures, partial(load_masks, folder, pictures, describe(name), from_zero=from_zero))

    finder, is_flat = PictureFinder(labels), has_own_frames(labels)
    if is_flat and not notes_for(labels) and are_beside_videos(list(islice(spread_frames(labels), 20))):
        return None
    is_single, remarks = (is_flat, []) if is_flat or objects is False else _holds_objects(labels, finder)
    if is_single or (objects and _mask_folders(labels)):
        if _are_photographs(labels):
            return None
        if is_flat and not notes_for(labels):
            others = [*_mask_folders(labels), *files_in(labels, [".npy", ".npz"])]
            remarks = remark_on_strays(others, "the folder's own images are the video's masks")
        name = labels.parent.name if labels.name.lower() in LABEL_FOLDERS else video_name(labels)
        clips = [clip(name, finder.find(labels), labels)]
        return Dataset.of(format, path, clips, single=True, remarks=[] if objects else remarks)
    clips, unread, photographs = [], [], []
    names = {folder: video_name(folder) for folder in folders_in(labels)}
    uses, from_zero = Counter(names.values()), from_zero or any(map(_counts_from_zero, names))
    for folder, recorded in names.items():
        inner = child(folder, *LABEL_FOLDERS)
        if folder.name == FRAMES_FOLDER and not inner and not notes_for(folder):
            continue
        if not _holds_masks(inner or folder):
            unread.append(folder)
        elif inner:
            clips.append(clip(folder.name, PictureFinder(inner).find(inner), inner))
        elif not clips and _are_photographs(folder):
            photographs.append(folder)
            if len(photographs) > 2:
                return None
        else:
            name = recorded if uses[recorded] == 1 else folder.name  # two exports of one video are two videos
            clips.append(clip(name, finder.find(folder), folder))
    if len(photographs) >= len(clips):
        return None
    remarks = remark_on_strays([each for each in unread if not is_empty(each)], "no mask images")
    remarks += remark_on_strays(photographs, "photographs") + _remarks_on_rest(labels)
    return Dataset.of(format, path, clips, remarks=remarks)


def _labels_at(path: Path) -> Path:
    return child(path, *LABEL_FOLDERS) or path


def read(path: Path, options: ReadOptions) -> Dataset | None:
    """Numbered folders are videos here, unless an export says otherwise. `read_objects` is tried before it."""
    labels = _labels_at(path)
    dataset = read_mask_dataset(path, labels, "masks", objects=None if notes_for(labels) else False)
    is_settled = options.is_named or notes_for(labels) or read_sidecar(labels)
    return dataset and replace(dataset, has_plain_ids=not is_settled)


def read_objects(path: Path, options: ReadOptions) -> Dataset | None:
    """One video with a numbered folder per object."""
    labels = _labels_at(path)
    if has_own_frames(labels) or not _holds_objects(labels, PictureFinder(labels))[0]:
        return None
    return read_mask_dataset(path, labels, "masks-objects", objects=options.is_named or None)


def read_any_objects(path: Path, options: ReadOptions) -> Dataset | None:
    """For when the user has named the format."""
    return read_mask_dataset(path, _labels_at(path), "masks-objects", objects=True)
