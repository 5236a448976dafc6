"""What every format's writer is given, and must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from PIL import Image

from ..errors import blame
from ..files import safe_name
from ..frames import Frames, pair_with_pictures
from ..labels.segmentation import Segmentation
from ..labels.tubes import Tube
from ..video.open import open_video
from .sidecar import VideoNotes

_WRITING_THREADS = 4


@dataclass(frozen=True)
class ExportVideo:
    name: str
    segmentations: Mapping[str, Segmentation]
    is_result: bool = False
    pictures: Path | None = None
    tubes: list[Tube] = field(default_factory=list)
    """Frames count from 0 by position."""

    @property
    def sole(self) -> Segmentation:
        """For formats that hold one annotator."""
        return next(iter(self.segmentations.values()))

    @property
    def frames(self) -> Frames:
        return dict(sorted(pair for each in self.segmentations.values() for pair in each.frames.items()))

    @property
    def folder_name(self) -> str:
        return safe_name(self.name)


class Writer(ABC):
    def __init__(self, folder: Path, *, single: bool, advance: Callable[[], None]) -> None:
        """`single` says that there is one video. Call `advance` after each frame: it raises to cancel."""
        self.folder, self.single, self.advance = folder, single, advance
        self.remarks: dict[str, None] = {}

    @abstractmethod
    def add(self, video: ExportVideo) -> VideoNotes:
        """Write one video. The caller adds frames and annotators to the notes."""

    def finish(self) -> None:  # noqa: B027 - most formats have nothing to add
        """Write what spans all videos."""

    def remark(self, text: str) -> None:
        """Tell the user what was widened or left out."""
        self.remarks[text] = None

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
                self.advance()
            for future in running:
                future.result()

    def write_pictures(self, video: ExportVideo, parts: Iterable[str], suffix: str, *, every: bool = False) -> None:
        """The labelled frames' pictures under the labels' names, or else `every` picture."""
        if video.pictures is None:
            return
        pictures, folder = open_video(video.pictures), self.make_folder(*parts)
        names = dict(pictures.frames) if every else {}
        labelled = video.frames
        names |= {new: labelled[old] for old, new in pair_with_pictures(pictures.frames, labelled, video.name).items()}

        def task(number: int) -> Callable[[], None]:
            image, path = Image.fromarray(pictures.read(number)), folder / f"{safe_name(names[number])}{suffix}"
            return lambda: image.save(path, quality=95, compress_level=1)

        self.in_parallel(task(number) for number in sorted(names) if number in pictures.frames)
        pictures.close()
