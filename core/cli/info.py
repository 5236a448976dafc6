"""The command that says what Tubelab understands of a path."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from ..errors import counted, listing
from .commands import Argument, Option
from .options import Thresholds, Unreviewed, Videos, names
from .terminal import progress_bars, read, say, show

if TYPE_CHECKING:
    from ..report.tables import Cell

_HEADINGS = ["Video", "Part", "Frames", "From", "To", "Size", "Levels", "Objects", "Holds", "Classes"]


def _class_text(found: dict[str, Any]) -> str:
    name = found["name"] or "class"
    numbered = name if found["number"] is None else f"{name} (number {found['number']})"
    return f"{found['objects']:,} {numbered}"


def _row(video: str, part: dict[str, Any]) -> "list[Cell]":
    texts = [part[key] or "" for key in ("first", "last", "size")]
    contents = ", ".join(part.get("holds", ())), listing(map(_class_text, part.get("classes", ())))
    return [video, part["part"], part["frames"], *texts, part.get("levels"), part.get("objects"), *contents]


def info(
    path: Annotated[Path, Argument(help="A video, a project, or labels in any format.")],
    format: Annotated[str | None, Option(metavar="NAME", help="Instead of recognising it.")] = None,
    videos: Videos = None,
    thresholds: Thresholds = 99,
    unreviewed: Unreviewed = False,
) -> None:
    """Show what Tubelab understands of a file or folder, and what it leaves out."""
    from ..formats.dataset import ReadOptions
    from ..report.tables import Table
    from ..review.inventory import take_inventory

    with progress_bars() as stage:
        dataset = read(path, format, "format", ReadOptions(thresholds, unreviewed))
        found = take_inventory(dataset, names(videos), stage("Reading"))
    print(f"Format: {found['format']}, {counted(len(found['videos']), 'video')}")
    if splits := [f"{name} ({each['present']} of {each['listed']} videos)" for name, each in found["splits"].items()]:
        print(f"Splits: {', '.join(splits)}")
    if rows := [_row(video, part) for video, parts in found["videos"].items() for part in parts]:
        show(Table(_HEADINGS, rows))
    say(*found["remarks"])
