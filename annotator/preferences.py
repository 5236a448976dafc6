"""What is remembered between runs, in the user's configuration folder."""

import getpass
from contextlib import suppress
from pathlib import Path

import msgspec
import platformdirs

from ..core.errors import InputError
from ..core.files import read_json, write_json

_RECENT_KEPT = 10


def _path() -> Path:
    return platformdirs.user_config_path("tubelab", appauthor=False) / "preferences.json"


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError):
        return "me"


class Preferences(msgspec.Struct):
    annotator: str = msgspec.field(default_factory=_login_name)
    recent: list[tuple[str, str | None]] = []
    """What was opened, with the project's folder where the user chose one."""
    keys: dict[str, list[str]] = {}
    """Only those that differ from the defaults."""
    brush_size: int = 31
    engine: str = "sam2"
    geometry: bytes = b""
    layout: bytes = b""

    @classmethod
    def load(cls) -> "Preferences":
        try:
            return read_json(_path(), cls)
        except InputError:
            return cls()

    def save(self) -> None:
        with suppress(InputError):  # nothing here is worth interrupting the user for
            write_json(_path(), self, durable=False)

    def remember(self, path: Path, project: Path | None) -> None:
        entry = str(path.resolve()), None if project is None else str(project.resolve())
        self.recent = [entry, *(old for old in self.recent if old[0] != entry[0])][:_RECENT_KEPT]
        self.save()
