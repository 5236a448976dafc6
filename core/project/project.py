"""The project folder: its settings, videos, links to results and annotators. It lives in memory until `save`."""

import copy
import os
import shutil
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import unquote

import msgspec
from natsort import natsorted

from ..errors import InputError, blame
from ..files import files_in, folders_in, move, read_json, safe_name, scratch_beside, write_json
from ..labels.regions import AttributeSpec
from ..naming import absolute, folded, portable_name
from .storage.schema import check_version, format_version

SUFFIX = ".tubelab"
SETTINGS_FILE = "project.json"
LINK_FILE = "link.json"
_LONGEST_NAME = 60

GUIDELINES = (
    "Watch the whole video first (Space). Then label the objects and the parts of the scene that describe it, such as "
    "people, animals, water or mountains. Keep boundaries exact, give a thing the same region on every frame, and do "
    "not look at your colleagues' work."
)
"""After the protocol of Galasso et al."""

T = TypeVar("T")
Role = Literal["result", "truth", "stage"]
"""A stage is a step of a built-in method: shown on request, and never scored."""


class Settings(msgspec.Struct, frozen=True):
    """The content of `project.json`, which the whole team shares."""

    format_version: int
    note: str = ""
    """Shown in the window's title, for example to say that the labels are synthetic."""
    guidelines: str = GUIDELINES
    key_frame_step: Annotated[int, msgspec.Meta(ge=1)] = 20
    classes: tuple[str, ...] = ()
    attributes: tuple[AttributeSpec, ...] = ()
    assignments: dict[str, list[str]] = {}
    """Annotators by video."""
    every_pixel: bool = False
    """Every pixel must be labelled: edits leave no new gaps, and a frame with gaps is not finished."""

    def key_frames(self, timeline: Sequence[int]) -> list[int]:
        """The frames that everybody is asked to label."""
        return [frame for frame in timeline if (frame - timeline[0]) % self.key_frame_step == 0]


class VideoRecord(msgspec.Struct, frozen=True):
    """Where a video's pictures are, and what its labels depend on."""

    name: str
    pictures: str | None = None
    shape: tuple[int, int] | None = None
    """The shape, the fingerprint and the frames are recorded when the video is first labelled."""
    fingerprint: str = ""
    frames: dict[int, str] = {}


class Link(msgspec.Struct, frozen=True):
    """Labels in files that are not ours to change."""

    name: str
    path: str
    role: Role = "result"
    clips: dict[str, str] | None = None
    """The dataset's name for each of our videos that it covers. None: the same names."""
    frame_offset: int | None = None
    parts: dict[str, str] = {}
    """By video, a path of its own: what a built-in method computed."""
    format: str | None = None
    """Only if the user had to name it."""


def is_project(path: Path) -> bool:
    return (path / SETTINGS_FILE).is_file()


def annotator_folders(root: Path) -> dict[str, Path]:
    return {unquote(folder.name): folder for folder in folders_in(root / "annotators")}


def unique_name(wanted: str, taken: Iterable[str]) -> str:
    known = set(map(folded, taken))
    names = (wanted if n == 1 else f"{wanted} {n}" for n in range(1, len(known) + 2))
    return next(name for name in names if folded(name) not in known)


def _spelled(name: str, known: Iterable[str]) -> str:
    name = name.strip()
    if not name or len(safe_name(name).encode()) > 4 * _LONGEST_NAME:
        raise InputError(f"an annotator's name needs 1 to {_LONGEST_NAME} characters")
    alike = [each for each in known if folded(each) == folded(name)]
    return alike[0] if alike and name not in alike else name


def _video_file(name: str) -> Path:
    return Path("videos", f"{portable_name(name)}.json")


class Project:
    """A project's settings, videos and links. The window or a command owns one; annotators' work is not in it."""

    def __init__(self, root: Path) -> None:
        """Opens the project at `root`, or starts one that will be saved there."""
        self.root = root.resolve()
        self.settings = Settings(format_version())
        self.videos: dict[str, VideoRecord] = {}
        self.links: dict[str, Link] = {}
        self.problems: list[str] = []
        self._unsaved: dict[Path, object] = {}
        self._superseded: dict[Path, Path] = {}
        """A video's file under the name that format 1 gave it, by the file that takes its place."""
        self._link_folders: dict[str, str] = {}
        self._saving = threading.Lock()
        if self.on_disk:
            self._load()
        elif root.is_file() or (root.is_dir() and any(not path.name.startswith(".") for path in root.iterdir())):
            raise InputError(f"{root}: exists and is not a Tubelab project")

    def __getstate__(self) -> dict[str, Any]:
        """For reading in another process."""
        return vars(self) | {"_saving": None, "_unsaved": {}}

    @property
    def on_disk(self) -> bool:
        return (self.root / SETTINGS_FILE).is_file()

    def _load(self) -> None:
        version = read_json(self.root / SETTINGS_FILE, dict[str, Any]).get("format_version")
        if not isinstance(version, int):
            raise InputError(f"{self.root}: is not a Tubelab project")
        check_version(version, self.root)
        self.settings = read_json(self.root / SETTINGS_FILE, Settings)
        self._load_videos()
        files = [folder / LINK_FILE for folder in folders_in(self.root / "results") if (folder / LINK_FILE).is_file()]
        for path, link in self._read_all(files, Link).items():
            self.links[link.name], self._link_folders[link.name] = link, path.parent.name

    def _load_videos(self) -> None:
        found = self._read_all(files_in(self.root / "videos", [".json"]), VideoRecord)
        for path, video in natsorted(found.items(), key=lambda pair: pair[1].name):
            is_current = path.name == _video_file(video.name).name
            if is_current or video.name not in self.videos:
                self.videos[video.name] = video
            if not is_current:
                self._superseded[_video_file(video.name)] = path
        counts = Counter(map(folded, self.videos))
        for video in list(self.videos.values()):
            if counts[folded(video.name)] > 1 and _video_file(video.name) in self._superseded:
                self.put_video(video)

    def _read_all(self, paths: list[Path], model: type[T]) -> dict[Path, T]:
        """One damaged file must not keep the rest of the project from opening."""
        records = {}
        for path in paths:
            try:
                records[path] = read_json(path, model)
            except InputError as error:
                self.problems.append(str(error))
        return records

    def save(self) -> None:
        """Create the folder if need be, and write what has changed."""
        with self._saving, blame(self.root):
            if not self.on_disk:
                self._create()
            while self._unsaved:
                name, value = next(iter(self._unsaved.items()))
                write_json(self.root / name, value)
                old = self._superseded.pop(name, None)
                if old and old.exists() and not old.samefile(self.root / name):
                    old.unlink()
                if self._unsaved.get(name) is value:
                    del self._unsaved[name]

    def _create(self) -> None:
        stage = self.root if self.root.is_dir() else scratch_beside(self.root)
        write_json(stage / SETTINGS_FILE, self.settings)
        if stage != self.root:
            try:
                move(stage, self.root)
            except OSError:
                shutil.rmtree(stage)
                if not self.on_disk:  # If it is, a colleague has created the project meanwhile.
                    raise

    def move_unsaved(self, root: Path) -> None:
        """Choose another place for a project that was never saved."""
        if Project(root).on_disk:
            raise InputError(f"{root}: is a project already")
        old = copy.copy(self)
        self.root = root.resolve()
        self.take_records(old)

    def take_records(self, other: "Project") -> None:
        """Its settings, videos and links, with their paths as seen from here."""

        def moved(path: str) -> str:
            return path and self.relative(other.resolve(path))

        self.settings = other.settings
        for video in list(other.videos.values()):
            self.put_video(msgspec.structs.replace(video, pictures=video.pictures and moved(video.pictures)))
        for link in list(other.links.values()):
            self.put_link(
                msgspec.structs.replace(link, path=moved(link.path), parts={n: moved(p) for n, p in link.parts.items()})
            )

    def relative(self, path: Path) -> str:
        """Paths are stored from the project's folder, so that both can move together.

        Symbolic links are followed only in the folders that hold the project too.
        """
        path = absolute(path)
        if shared := next((each for each in path.parents if self.root.is_relative_to(each.resolve())), None):
            return Path(os.path.relpath(shared.resolve() / path.relative_to(shared), self.root)).as_posix()
        return path.as_posix()  # another drive

    def resolve(self, stored: str) -> Path:
        """Copying from or to macOS can change how the accents in a name are spelled."""
        spellings = dict.fromkeys([stored, unicodedata.normalize("NFC", stored), unicodedata.normalize("NFD", stored)])
        paths = [Path(os.path.normpath(self.root / each)) for each in spellings]
        return paths[0] if len(paths) == 1 else next(filter(os.path.exists, paths), paths[0])

    def pictures_of(self, video: str) -> Path | None:
        stored = self.videos[video].pictures
        return None if stored is None else self.resolve(stored)

    def reread_settings(self) -> None:
        if self.on_disk and Path(SETTINGS_FILE) not in self._unsaved:
            self.settings = read_json(self.root / SETTINGS_FILE, Settings)

    def change_settings(self, **fields: Any) -> None:
        """Other fields stay as a colleague may have left them."""
        self.reread_settings()
        self.settings = self._unsaved[Path(SETTINGS_FILE)] = msgspec.structs.replace(self.settings, **fields)

    def put_video(self, video: VideoRecord) -> None:
        self.videos[video.name] = self._unsaved[_video_file(video.name)] = video

    def put_link(self, link: Link) -> None:
        if link.name not in self._link_folders:
            self._link_folders[link.name] = unique_name(safe_name(link.name), self._link_folders.values())
        self.links[link.name] = self._unsaved[Path("results", self._link_folders[link.name], LINK_FILE)] = link

    def remove_link(self, name: str) -> None:
        """The files that it points to stay."""
        del self.links[name]
        file = Path("results", self._link_folders.pop(name), LINK_FILE)
        with self._saving, blame(self.root / file):
            self._unsaved.pop(file, None)
            (self.root / file).unlink(missing_ok=True)

    def link(
        self,
        path: Path,
        name: str,
        role: Role,
        clips: dict[str, str] | None,
        frame_offset: int | None = None,
        format: str | None = None,
    ) -> Link:
        """Links the same files only once."""
        stored = self.relative(path)
        clips = None if clips is None or all(ours == theirs for ours, theirs in clips.items()) else clips
        spellings = stored, self.relative(path.resolve())
        same = (
            each for each in self.links.values() if each.path in spellings and (each.role, each.clips) == (role, clips)
        )
        known = next(same, None)
        if known is None or frame_offset not in (None, known.frame_offset) or format not in (None, known.format):
            name = known.name if known else unique_name(name, self.links)
            known = Link(name, stored, role, clips, frame_offset, format=format)
            self.put_link(known)
        return known

    def annotators(self) -> list[str]:
        return list(annotator_folders(self.root))

    def assignees(self) -> dict[str, list[str]]:
        """By video, spelled as the annotators spell themselves."""
        known = self.annotators()
        spellings = {folded(name): name for name in known}
        return {
            video: list(dict.fromkeys(x if x in known else spellings.get(folded(x), x) for x in names))
            for video, names in self.settings.assignments.items()
        }

    def assign(self, assignments: Mapping[str, Sequence[str]]) -> None:
        """Replaces the assignees of these videos. Other videos keep theirs, as a colleague may have left them."""
        self.reread_settings()
        known = self.known_names()
        spelled = {name: _spelled(name, known) for name in {x for names in assignments.values() for x in names}}
        given = {video: list(dict.fromkeys(spelled[name] for name in names)) for video, names in assignments.items()}
        everything = self.settings.assignments | given
        self.change_settings(assignments={video: names for video, names in everything.items() if names})

    def known_names(self) -> list[str]:
        """Those who have videos assigned, and those who have worked here."""
        return natsorted({*self.annotators(), *(name for names in self.assignees().values() for name in names)})

    def annotator_name(self, name: str) -> str:
        """As the project already spells it, since some file systems cannot tell `Ann` from `ann`."""
        return _spelled(name, self.known_names())

    def annotator_folder(self, name: str) -> Path:
        folder = self.root / "annotators" / safe_name(name)
        # Format 1 escaped fewer of the names that Windows reserves.
        return folder if folder.exists() else annotator_folders(self.root).get(name, folder)
