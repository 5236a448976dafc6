"""The entry point: it opens the window, or runs one of the commands in `core/cli`."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated

from tubelab.core.cli import automatic, doctor, experiments, failures, figure, files, info, scoring
from tubelab.core.cli.commands import Argument, Commands, Option
from tubelab.core.cli.options import FrameOffset
from tubelab.core.cli.terminal import say
from tubelab.core.errors import InputError


def open_(
    path: Annotated[Path | None, Argument(help="A project, a video file, a folder of frames or a dataset.")] = None,
    annotator: Annotated[str | None, Option(metavar="NAME", help="Whose work to edit.")] = None,
    result: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Masks or tubes to overlay; can be repeated.")
    ] = None,
    project: Annotated[
        Path | None, Option(metavar="DIR", help="Where to keep the work.  [default: beside PATH]")
    ] = None,
    frame_offset: FrameOffset = None,
) -> None:
    """Open the window."""
    from tubelab.annotator.app import OpenRequest, run

    sys.exit(run(OpenRequest(path or project, annotator, tuple(result or ()), project, frame_offset)))


def demo(
    folder: Annotated[Path | None, Argument(help="Where to make it.  [default: your data folder]")] = None,
    window: Annotated[bool, Option(help="Open it, if there is a screen.")] = True,
) -> None:
    """Make a small synthetic project, and open it."""
    from tubelab.annotator.screen import has_screen
    from tubelab.core.demo.build import ANNOTATORS, build_demo, default_place

    folder = folder or default_place()
    build_demo(folder)
    print(folder, flush=True)
    if window and has_screen():
        from tubelab.annotator.app import OpenRequest, run

        sys.exit(run(OpenRequest(folder, next(iter(ANNOTATORS)))))


def install_launcher(remove: Annotated[bool, Option("--remove", help="Take it out again.")] = False) -> None:
    """Add Tubelab to the Start menu, the Applications folder or the desktop's menu."""
    from tubelab.annotator.desktop import launcher

    if not remove:
        print(launcher.install_launcher())
    else:
        say(f"Removed {path}." if (path := launcher.remove_launcher()) else "There is no launcher to remove.")


COMMANDS = Commands(
    [
        *(open_, demo, info.info),
        *(scoring.evaluate, scoring.agreement, failures.failures, figure.figure),
        *(automatic.segment, automatic.propagate),
        *(experiments.sweep, experiments.compare, experiments.suggest_attributes),
        *(files.import_, files.relink, files.export),
        *(doctor.doctor, install_launcher),
    ],
    "Annotate videos and score video segmentations. Without a command, `open` is meant.",
)


def _tune_process() -> None:
    """Together these are a third of a small command's processor time."""
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")  # idle threads spin for 2**18 cycles, and not for 2**28
    gc.set_threshold(5000)  # imports make many objects, and no garbage
    atexit.register(gc.freeze)  # searching all modules for garbage is of no use to a process that ends


def main(arguments: Sequence[str] | None = None) -> None:
    """Without `arguments` it takes those of the process, which it then has to itself."""
    if arguments is None:
        _tune_process()
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words == ["--version"]:
        from importlib.metadata import version

        print(f"tubelab {version('tubelab')}")
        return
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    if not words or words[0] not in {*COMMANDS.functions, "-h", "--help"}:
        words.insert(0, "open")
    try:
        COMMANDS(words, prog_name="tubelab")
    except InputError as error:
        say(f"tubelab: {error}")
        sys.exit(2)


if __name__ == "__main__":
    main()
