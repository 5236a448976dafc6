"""One video of a project, with its pictures and everything linked to it brought to one numbering and one size."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from natsort import natsorted

from ..arrays import Shape
from ..errors import InputError, listing, size_text
from ..formats.dataset import Clip
from ..frames import fill_names
from ..labels.annotation import Annotation
from ..labels.painted import Painted
from ..labels.segmentation import Segmentation, numbers_in
from ..labels.tubes import Tube, place_tubes
from ..labels.views import Renumbered, Sized
from ..video.open import open_video
from ..video.source import PictureSource
from .annotators import read_work
from .project import Link, Project, VideoRecord, annotator_folders

LinkedClips = list[tuple[Link, Clip]]


@dataclass
class OpenVideo:
    name: str
    pictures: PictureSource | None = None
    shape: Shape = (0, 0)
    frames: dict[int, str] = field(default_factory=dict)
    """The timeline: every frame that has a picture or labels."""
    truths: dict[str, Segmentation] = field(default_factory=dict)
    """A linked dataset's annotators."""
    results: dict[str, Segmentation] = field(default_factory=dict)
    tubes: dict[str, list[Tube]] = field(default_factory=dict)
    stages: set[str] = field(default_factory=set)
    """The names among `results` and `tubes` that are steps of a method."""
    problems: list[str] = field(default_factory=list)

    @contextmanager
    def tolerating(self) -> Iterator[None]:
        """One bad file must not keep the rest from opening."""
        try:
            yield
        except InputError as error:
            self.problems.append(str(error))

    def include(self, frames: Collection[int]) -> None:
        """Labelled frames stay on the timeline even if their pictures are gone."""
        if any(frame not in self.frames for frame in frames):
            self.frames = fill_names(self.frames, frames)

    def adopt(self, segmentation: Segmentation, frame_offset: int | None = None) -> Segmentation:
        """Pair its frames with this video's, check its size, and add its frames to the timeline."""
        if not segmentation.frames:
            return segmentation
        reference = self.pictures.frames if self.pictures else self.frames
        numbers = numbers_in(reference, segmentation, frame_offset, pictures=True)
        strays = [segmentation.frames[old] for old, new in numbers.items() if new not in reference]
        is_file = bool(self.pictures and self.pictures.fingerprint)
        if self.pictures and strays and (is_file or len(strays) == len(numbers)):
            raise InputError(
                f"{segmentation.origin()}: {self.name} has frames {reference[min(reference)]} to "
                f"{reference[max(reference)]}, not {listing(strays, 3)}; if they are numbered otherwise, "
                "pass --frame-offset"
            )
        self.shape = self.shape if any(self.shape) else segmentation.shape(next(iter(segmentation.frames)))
        sized = Sized(segmentation, self.shape, resize=False, against=self.name)
        adopted = Renumbered(sized, numbers, self.frames)
        adopted.shape(next(iter(adopted.frames)))  # a wrong size should show now, not on some later frame
        self.frames = dict(sorted({**adopted.frames, **self.frames}.items()))
        return adopted

    def add(self, link: Link, clip: Clip) -> None:
        if link.role == "stage":
            self.stages.add(link.name)
        if link.role == "truth" and clip.annotations:
            self.truths |= {name: self.adopt(each, link.frame_offset) for name, each in clip.annotations().items()}
        elif link.role != "truth":
            found = {"": clip.result()} if clip.result else clip.as_truth()
            for name, each in found.items():
                title = link.name if len(found) == 1 else f"{link.name}: {name}"
                self.results[title] = self.adopt(each, link.frame_offset)
        if clip.tubes and self.frames:
            self.tubes[link.name] = place_tubes(clip.tubes(), list(self.frames))

    def record(self, project: Project) -> VideoRecord:
        """The project's record with what labels depend on, so that a change to the video can be noticed."""
        known = project.videos[self.name]
        fingerprint = self.pictures.fingerprint if self.pictures else known.fingerprint
        return msgspec.structs.replace(known, shape=self.shape, fingerprint=fingerprint, frames=self.frames)


def check_unchanged(record: VideoRecord, pictures: PictureSource) -> None:
    if record.shape is None:
        return
    if pictures.shape != record.shape:
        sizes = f"is {size_text(pictures.shape)}, but its labels are {size_text(record.shape)}"
        raise InputError(f"{pictures.path}: {sizes}")
    if record.fingerprint and pictures.fingerprint and pictures.fingerprint != record.fingerprint:
        raise InputError(f"{pictures.path}: is not the file that was labelled; it has been replaced or changed")
    numbers = {name: number for number, name in record.frames.items()}
    if moved := [name for number, name in pictures.frames.items() if numbers.get(name, number) != number]:
        raise InputError(f"{pictures.path}: frames were added or removed, so {moved[0]} is no longer where it was")


def assemble(record: VideoRecord, pictures: Path | PictureSource | None, linked: LinkedClips) -> OpenVideo:
    video = OpenVideo(record.name, shape=record.shape or (0, 0), frames=dict(record.frames))
    if pictures:
        with video.tolerating():
            source = open_video(pictures) if isinstance(pictures, Path) else pictures
            check_unchanged(record, source)
            video.pictures, video.shape = source, source.shape
            video.frames = dict(sorted({**video.frames, **source.frames}.items()))
    for link, clip in sorted(linked, key=lambda pair: pair[0].role != "truth"):
        with video.tolerating():
            video.add(link, clip)
    return video


def read_annotators(
    project_root: Path, video: OpenVideo, *, unreviewed: bool = False, but: str | None = None
) -> dict[str, Segmentation]:
    """Everyone's labels. An annotator's saved work replaces the linked labels of the same name."""
    found = {name: truth for name, truth in video.truths.items() if name != but}
    for name, folder in annotator_folders(project_root).items():
        with video.tolerating():
            if name != but and (items := read_work(folder, video.name)) is not None:
                annotation = Annotation(video.shape, items)
                video.include(annotation.labelled_frames())
                found[name] = Painted(annotation, video.frames, f"{name}'s work on {video.name}", unreviewed=unreviewed)
    return {name: found[name] for name in natsorted(found)}
