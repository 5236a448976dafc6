"""Writing a folder so that it appears whole or not at all."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError, blame
from ..files import files_under, scratch_beside
from . import sidecar


def check_target(folder: Path, *, overwrite: bool) -> None:
    """So that a long computation is refused before it starts."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, not a folder")
    if not overwrite and (folder / sidecar.FILE_NAME).exists():
        raise InputError(f"{folder}: already holds an export; choose another folder, or pass --overwrite")


@contextmanager
def staged(folder: Path, sources: Sequence[Path] = (), *, overwrite: bool = False) -> Iterator[Path]:
    """A hidden folder to write into, whose content moves to `folder` if all goes well.

    Files in `folder` are replaced only with `overwrite`, and never those under `sources`.
    """
    folder = folder.resolve()
    check_target(folder, overwrite=overwrite)
    fresh = not folder.exists()
    stage = scratch_beside(folder if fresh else folder / "export")
    try:
        with blame(folder):
            stage.mkdir(parents=True)
            yield stage
            if fresh:
                stage.rename(folder)
            else:
                _move_into(stage, folder, [source.resolve() for source in sources], overwrite)
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _move_into(stage: Path, folder: Path, sources: Sequence[Path], overwrite: bool) -> None:
    new = list(map(Path, files_under(stage)))
    previous = sidecar.read_sidecar(folder)
    # Masks left from an earlier export would pass for part of this one.
    stale = [folder / name for name in set(map(Path, previous.files if previous else [])) - set(new)]
    stale = [path for path in stale if path.is_file() and path.resolve().is_relative_to(folder)]
    replaced = [folder / name for name in new if (folder / name).exists()]
    if replaced and not overwrite:
        raise InputError(f"{replaced[0]}: exists already; choose another folder, or pass --overwrite")
    for source in sources:
        if folder == source or any(
            source.is_relative_to(folder) and p.is_relative_to(source) for p in replaced + stale
        ):
            raise InputError(f"{folder}: the export would change its own source, {source}")
    for name in sorted(new, key=lambda name: name == Path(sidecar.FILE_NAME)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (stage / name).replace(folder / name)
    for path in stale:
        path.unlink()
