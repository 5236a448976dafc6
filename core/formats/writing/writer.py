"""What every format's writer is given, and must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from PIL import Image

from ...arrays import Shape
from ...errors import InputError, blame, listing
from ...files import read_text, safe_name
from ...frames import Frames, assumed_positions, extended_positions, pair_with_pictures
from ...labels.class_names import true_class
from ...labels.instances import Instances
from ...labels.regions import Region
from ...labels.runs import BACKGROUND, IGNORE, NO_ANSWER, LabelMap, Mask
from ...labels.segmentation import Segmentation
from ...video.open import open_video
from ..dataset import positions_among
from ..sidecar import VideoNotes

NO_IGNORE = 'This format cannot say "ignore": those pixels became background.'
_WRITING_THREADS = 4


@dataclass(frozen=True)
class ExportVideo:
    """One video as a writer gets it: the annotators and the level are chosen, and fit the format."""

    name: str
    segmentations: Mapping[str, Segmentation]
    is_result: bool = False
    pictures: Path | None = None
    frame_offset: int | None = None
    """From the labels' numbers to the pictures', where it is known."""
    truth: Segmentation | None = None
    """For a result: the same video in the truth whose numbers it takes."""

    @property
    def sole(self) -> Segmentation:
        """For formats that hold one annotator."""
        return next(iter(self.segmentations.values()))

    @property
    def frames(self) -> Frames:
        return dict(sorted(pair for each in self.segmentations.values() for pair in each.frames.items()))

    @cached_property
    def positions(self) -> dict[int, int]:
        """For formats that count frames: each one's place among the video's pictures, from 0, labelled or not."""
        known = self.sole.positions or positions_among(self.pictures, self.sole)
        frames = sorted({*self.frames, *self.sole.timeline})
        return extended_positions(known, self.frames) if known else assumed_positions(frames)

    @property
    def length(self) -> int:
        """How many frames the video has, as far as that is known."""
        return 1 + max(self.positions.values(), default=-1)

    @cached_property
    def shape(self) -> Shape | None:
        """None for boxes that come without a size and without pictures."""
        with suppress(InputError):
            return self.sole.shape(next(iter(self.sole.frames), 0))
        with suppress(InputError):
            if self.pictures:
                with closing(open_video(self.pictures)) as pictures:
                    return pictures.shape
        return None

    def region_ids(self) -> list[int]:
        return sorted({region for frame in self.sole.frames for region in self.sole.masks(frame)} - {IGNORE})

    @property
    def folder_name(self) -> str:
        return safe_name(self.name)


class VideoList(dict[str, list[str]]):
    """A text file that lists a dataset's videos or frames: its lines, by the name of the video's folder."""

    def __init__(self, name: str, video_of: Callable[[str], str] = str) -> None:
        self._name, self._video_of = name, video_of

    def read(self, folder: Path) -> None:
        if (folder / self._name).is_file():
            for line in filter(None, map(str.strip, read_text(folder / self._name).splitlines())):
                self.setdefault(self._video_of(line), []).append(line)

    def write(self, folder: Path) -> None:
        (path := folder / self._name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for lines in self.values() for line in lines), encoding="utf-8")


class ClassNumbers:
    """Numbers the classes of one export. A class keeps the number that it came with, unless another has it.

    A class that the format has a `usual` number for gets that one, since its evaluators go by the number alone.
    """

    def __init__(
        self,
        first: int = 1,
        usual: Mapping[str, int] | None = None,
        *,
        not_spare: Collection[int] = (),
        allowed: Sequence[int] | None = None,
    ) -> None:
        """Numbers start at `first`, or are among the `allowed`. No class gets one of `not_spare` by chance."""
        self.names: dict[int, str] = {}
        """The classes so far, by number."""
        self.changed: dict[str, tuple[int, int]] = {}
        """The old and the new number of each class that could not keep its own."""
        self.is_same_format = False
        """Whether the numbers come from a file of the format being written, and so go before the usual ones."""
        self.invented: dict[str, int] = {}
        """The named classes that came without a number, and got one that no rule fixes."""
        self.listed: Sequence[str] = ()
        """The project's classes, in its order."""
        self._true: Mapping[int, str] = {}
        self._usual, self._not_spare = usual or {}, not_spare
        self._allowed = range(first, 2**63 - 1) if allowed is None else allowed
        self._numbers: dict[tuple[str, int | None], int] = {}

    def follow(self, classes: Mapping[int, str]) -> None:
        """A truth's classes keep its numbers, and no other class gets one of those."""
        if taken := [name for n, name in self.names.items() if classes.get(n, name) != name]:
            raise InputError(f"its classes {listing(taken)} have other numbers than the truth's; choose another folder")
        self._true = classes
        self.names |= classes

    def follow_list(self, classes: Sequence[str]) -> None:
        """They are numbered in this order, used or not, so that every export of a project has the same numbers."""
        self.listed = classes
        with suppress(InputError):  # a class that is left without a number is refused if a region has it
            for name in sorted(classes, key=lambda name: name.lower() not in self._usual):
                self.number(name)

    def _in_truth(self, name: str, given: int | None) -> int | None:
        if (number := true_class(self._true, name, given)) is not None:
            return number
        usual = self._usual.get(name.lower())  # "person" is MOT's "pedestrian"
        return next((n for n, known in self._true.items() if usual and self._usual.get(known.lower()) == usual), None)

    def reserve(self, regions: Iterable[Region]) -> None:
        """Call it before a video is written, so that a class without a number takes none that a later one has."""
        for region in sorted(regions, key=lambda region: (region.category.lower() not in self._usual, region.id)):
            if region.class_number is not None or region.category.lower() in self._usual:
                self.number(region.category, region.class_number)

    def number(self, name: str, given: int | None = None) -> int:
        if (name, given) not in self._numbers and (true := self._in_truth(name, given)) is not None:
            self._numbers[name, given] = true
            if given not in (None, true):
                self.changed[name] = given or 0, true
        if (name, given) not in self._numbers:
            known = [number for number, other in self.names.items() if other == name and (name or given is None)]
            usual = self._usual.get(name.lower())
            own = [given, usual] if self.is_same_format else [usual, given]
            spare = (number for number in self._allowed if number not in self._not_spare)
            wishes = (n for n in chain(known, own, spare) if n is not None and n in self._allowed)
            if (number := next((n for n in wishes if self.names.get(n, name) == name), None)) is None:
                raise InputError(f"the format has no number left for the class {name!r}; it holds {len(self.names)}")
            self._numbers[name, given], self.names[number] = number, name
            if given not in (None, number):
                self.changed[name] = given or 0, number
            if name and given is None and number != usual:
                self.invented[name] = number
        return self._numbers[name, given]


class Writer(ABC):
    """Writes one export in one format. The export makes it, and remarks on what it declares that it cannot hold."""

    holds_masks = True
    """If not, it is given every region as boxes."""
    holds_boxes = False
    """Whether it writes the boxes that regions have of their own."""
    needs_masks = True
    """If not, it is also given videos that have boxes only."""
    holds_scores = False
    holds_crowds = False
    """Whether a crowd stays an area with an id and a class, rather than pixels to ignore."""
    holds_visibility = False
    """Whether it keeps each object's visibility, truncation and occlusion."""
    holds_id_0 = False
    """Whether a track of boxes may have the id that is the background elsewhere."""
    omits_empty_frames = False
    """Whether its files cannot tell a frame without objects from one that nobody labelled."""
    takes_true_numbers = False
    """Whether it numbers classes or objects itself, so that a result must follow its truth."""
    lists_true_frames_only = False
    """Whether its evaluators refuse a result with other frames than the truth's."""

    def __init__(self, folder: Path, *, single: bool, advance: Callable[[], None]) -> None:
        """`single` says that there is one video. Call `advance` after each frame: it raises to cancel."""
        self.folder, self.single, self.advance = folder, single, advance
        self.remarks: dict[str, None] = {}
        self.classes = self.class_numbers()

    def class_numbers(self) -> ClassNumbers:
        """How the format numbers classes."""
        return ClassNumbers()

    @abstractmethod
    def add(self, video: ExportVideo) -> VideoNotes:
        """Write one video. The caller adds frames and annotators to the notes."""

    def keep(self, folder: Path, videos: Collection[str]) -> None:  # noqa: B027 - most formats share no file
        """Read the files in `folder` that span all videos, so that `finish` keeps the videos that are not added.

        It is called first, with the `videos` that may be added, and raises if the others could not be kept.
        """

    def finish(self) -> None:  # noqa: B027 - most formats have nothing to add
        """Write what spans all videos."""

    def remark(self, text: str) -> None:
        """Tell the user what was widened or left out."""
        self.remarks[text] = None

    def labels(self, video: ExportVideo, frame: int) -> LabelMap:
        """A frame as a format of flat labels without "no answer" holds it."""
        self.advance()
        labels = video.sole.labels(frame)
        if NO_ANSWER in labels.values:
            self.remark('This format cannot say "no answer": those pixels became background.')
            return labels.replacing({NO_ANSWER: BACKGROUND})
        return labels

    def masks(self, video: ExportVideo, frame: int) -> dict[int, Mask]:
        """A frame as a format with a mask per object holds it."""
        self.labels(video, frame)
        return video.sole.masks(frame)

    def instances(self, video: ExportVideo, frame: int) -> Instances:
        """A frame as a format that lists objects holds it, lowest score first, so that a later one lies on top."""
        if video.sole.has_regions and not video.sole.can_overlap:
            self.labels(video, frame)
        else:
            self.advance()
        found = video.sole.instances(frame)
        return found.where(found.scores.argsort(kind="stable"))

    def without_ignore(self, labels: LabelMap) -> LabelMap:
        if IGNORE in labels.values:
            self.remark(NO_IGNORE)
        return labels.replacing({IGNORE: BACKGROUND})

    def make_folder(self, *parts: str) -> Path:
        folder = self.folder.joinpath(*parts)
        with blame(folder):
            folder.mkdir(parents=True, exist_ok=True)
        return folder

    def notes(self, video: ExportVideo, location: Path) -> VideoNotes:
        return VideoNotes(video.name, location.relative_to(self.folder).as_posix())

    def in_parallel(self, tasks: Iterable[Callable[[], None]]) -> None:
        """Compression releases the interpreter's lock. Only a few tasks exist at once, so memory stays flat."""
        with ThreadPoolExecutor(_WRITING_THREADS) as pool:
            running = []
            for task in tasks:
                running.append(pool.submit(task))
                if len(running) > _WRITING_THREADS:
                    running.pop(0).result()
            for future in running:
                future.result()

    def write_pictures(
        self, video: ExportVideo, parts: Iterable[str], suffix: str, *, every: bool = False, names: Frames | None = None
    ) -> None:
        """The labelled frames' pictures under the labels' names, or else `every` picture."""
        if video.pictures is None:
            return
        pictures, folder = open_video(video.pictures), self.make_folder(*parts)
        pairs = pair_with_pictures(pictures.frames, video.frames, video.name, video.frame_offset)
        labelled = names or video.frames
        names = {**(pictures.frames if every else {}), **{new: labelled[old] for old, new in pairs.items()}}

        def task(number: int) -> Callable[[], None]:
            self.advance()
            image = Image.fromarray(pictures.read(number))
            path = folder / f"{safe_name(names[number])}{suffix}"
            return lambda: image.save(path, quality=95, compress_level=1)

        self.in_parallel(task(number) for number in sorted(names) if number in pictures.frames)
        pictures.close()
