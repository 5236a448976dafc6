"""Talking to the terminal: results go to standard output, progress and remarks to standard error."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import spell_options

if TYPE_CHECKING:
    from ..formats.dataset import Dataset, ReadOptions
    from ..report.tables import Table
    from ..runtime.progress import Progress

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def _flag(name: str, value: str | None) -> str:
    return "--" + name.replace(" ", "-") + (f" {value}" if value else "")


def say(*messages: str) -> None:
    for message in messages:
        print(spell_options(message, _flag), file=sys.stderr)


def read(path: Path, format: str | None, option_name: str, options: "ReadOptions | None" = None) -> "Dataset":
    """`option_name` is the option that gave the `format`, for a message that asks for one."""
    from ..formats.registry import format_option
    from ..project.sources import read_source

    with format_option(option_name):
        return read_source(path, options, format)


@contextmanager
def progress_bars(frame_stage: str | None = None) -> Iterator[Callable[[str], "Progress"]]:
    """Gives each stage of the work a bar, if somebody is watching.

    The steps of a stage whose title ends in `frame_stage` are frames, so its bar also tells their speed.
    """
    if not sys.stderr.isatty():
        yield lambda title: lambda done, total: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress as Bars
    from rich.progress import TextColumn

    from ..runtime.pace import frames_a_second

    columns = *Bars.get_default_columns(), TextColumn("{task.fields[speed]}")
    with Bars(*columns, console=Console(stderr=True), transient=True) as bars:

        def stage(title: str) -> "Progress":
            for task in bars.task_ids:
                bars.remove_task(task)
            bar = bars.add_task(escape(title), speed="")

            def update(done: int, total: int) -> None:
                speed = bars.tasks[-1].speed if frame_stage and title.endswith(frame_stage) else None
                text = f"left, {frames_a_second(speed)}" if speed else ""
                bars.update(bar, completed=done, total=total, speed=text)

            return update

        yield stage


def _width(text: str) -> int:
    """In a terminal's cells."""
    if text.replace("–", "-").isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def show(table: "Table") -> None:
    """No cell is ever cut short. Rich's tables would take longer than a small job, and a second for 1,000 rows."""
    rows = [[_CONTROL.sub(" ", cell) for cell in row] for row in (table.headings, *table.texts())]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    is_text = [isinstance(cell, str) for cell in table.rows[0]]

    def padded(cell: str, width: int, left: bool) -> str:
        space = " " * (width - _width(cell))
        return cell + space if left else space + cell

    lines = [f" {'   '.join(map(padded, row, widths, is_text))} " for row in rows]
    rule = "─" if (getattr(sys.stdout, "encoding", None) or "utf").lower().startswith("utf") else "-"
    print(lines[0], rule * _width(lines[0]), *lines[1:], sep="\n")
