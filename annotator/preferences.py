"""What is remembered between runs, in the user's configuration folder."""

import copy
import getpass
from contextlib import suppress
from pathlib import Path

import msgspec

from ..core.assist.engines import DEFAULT_ENGINE
from ..core.assist.trackers.protocol import Quality
from ..core.errors import InputError
from ..core.files import read_json, user_folder, write_json
from ..core.naming import absolute
from ..core.project.opening import Place

_RECENT_KEPT, _PLACES_KEPT = 10, 100
_EARLIER_DEFAULT = "sam2"


def _path() -> Path:
    return user_folder("config") / "preferences.json"


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):
        return "me"


class Preferences(msgspec.Struct, dict=True):
    """The user's own choices. Each window has a copy."""

    annotator: str = msgspec.field(default_factory=_login_name)
    has_given_name: bool = False
    has_seen_tour: bool = False
    recent: list[tuple[str, str | None]] = []
    """What was opened, with the project's folder where the user chose one."""
    places: dict[str, Place] = {}
    """By a project's folder, where the user stopped."""
    keys: dict[str, list[str]] = {}
    """Only those that differ from the defaults."""
    brush_size: int = 31
    pen_pressure: bool = True
    engine: str = msgspec.field(default="", name="chosen_engine")
    earlier_engine: str = msgspec.field(default=_EARLIER_DEFAULT, name="engine")
    """Earlier versions saved their default here too, so only another engine counts as the user's choice."""
    quality: Quality = "default"
    update_neighbours: bool = True
    geometry: bytes = b""
    layout: bytes = b""
    layout_screen: tuple[int, ...] = ()
    """The size of the screen that the panels were laid out on."""

    def __post_init__(self) -> None:
        if not self.engine:
            self.engine = DEFAULT_ENGINE.name if self.earlier_engine == _EARLIER_DEFAULT else self.earlier_engine
        self._note_as_saved()

    def _note_as_saved(self) -> None:
        vars(self)["saved"] = copy.deepcopy(msgspec.structs.asdict(self))

    @classmethod
    def load(cls) -> "Preferences":
        try:
            return read_json(_path(), cls)
        except InputError:
            return cls()

    def unsaved_copy(self) -> "Preferences":
        """One whose changes last only as long as it does."""
        clone = msgspec.structs.replace(self)
        vars(clone)["saved"] = None
        return clone

    def save(self) -> None:
        """Only what was changed here is written, since another window may have changed the rest."""
        if (saved := vars(self)["saved"]) is None:
            return
        changed = {name: value for name, value in msgspec.structs.asdict(self).items() if value != saved[name]}
        with suppress(InputError):  # nothing here is worth interrupting the user for
            write_json(_path(), msgspec.structs.replace(self.load(), **changed), durable=False)
            self._note_as_saved()

    def remember(self, path: Path, project: Path | None) -> bool:
        """Returns whether the path is new to the list."""
        entry = str(absolute(path)), None if project is None else str(project.resolve())
        earlier = dict(self.load().recent)
        self.recent = [entry, *(old for old in earlier.items() if old[0] != entry[0])][:_RECENT_KEPT]
        self.save()
        return entry[0] not in earlier

    def remember_place(self, project: Path, place: Place) -> None:
        others = [entry for entry in self.load().places.items() if entry[0] != str(project)]
        self.places = dict([(str(project), place), *others][:_PLACES_KEPT])
        self.save()
