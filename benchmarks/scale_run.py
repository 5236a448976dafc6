"""Works through a dataset in the window, in a process of its own, and times every action."""

import gc
import json
import sys
import time
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QEvent, QPoint, Qt
from PySide6.QtWidgets import QDialog

from tubelab.annotator.app import OpenRequest, start
from tubelab.annotator.dialogs.export import ExportDialog
from tubelab.core.labels.editing.edits import Edit
from tubelab.core.project.editor import Editor

from . import screen

AFTERMATH_SECONDS = 0.11
"""Panels redraw a moment after an action, and that counts as a block too."""


class Timing(NamedTuple):
    """In milliseconds."""

    done: float
    block: float
    """The longest time for which the window could not have answered an input."""
    block_cpu: float
    """The most CPU time that its thread took in one go. Other programs do not change this."""


class Workday:
    """The real window, with a simulated annotator's actions in groups."""

    def __init__(self, truth, result):
        self.application, self.window = start(OpenRequest())
        self.state, self.context, self.figures = self.window.state, self.window.context, {}
        self.truth, self.result = truth, result
        self.window.resize(1366, 768)
        screen.wait(1.5)

    def _is_idle(self):
        busy = any(job.title for job in self.context.jobs.running)
        return not busy and self.context.frame_loader.ready(self.state.frame)

    def timed(self, name, act, done=None):
        """Until no job is running and `done` holds. A name that is timed again keeps its worst figures."""
        began = last = time.perf_counter()
        last_cpu, ended, block, block_cpu = time.thread_time(), None, 0, 0
        act()
        while ended is None or last < ended + AFTERMATH_SECONDS:
            self.application.processEvents()
            now, cpu = time.perf_counter(), time.thread_time()
            block, block_cpu, last, last_cpu = max(block, now - last), max(block_cpu, cpu - last_cpu), now, cpu
            ended = ended or (now if (done or self._is_idle)() else None)
            assert now - began < 600, name
            time.sleep(0.001)
        timing = Timing(1000 * (ended - began), 1000 * block, 1000 * block_cpu)
        self.figures[name] = Timing(*map(max, timing, self.figures.get(name, timing)))

    def run(self, *commands, done=None):
        for name in commands:
            self.timed(name, lambda name=name: self.window.commands.run(name), done)

    def _scored(self):
        return self.context.scoring.settled

    def _dialog(self):
        return next(each for each in self.window.findChildren(QDialog) if each.isVisible())

    def confirm(self, name):
        self.run(name)
        self.timed(name, self._dialog().accept)

    def drag(self, name, *offsets, button=Qt.MouseButton.LeftButton, done=None):
        """From the canvas's centre."""
        canvas, kinds = self.window.canvas, QEvent.Type
        points = [canvas.rect().center() + QPoint(*offset) for offset in offsets]

        def move():
            screen.mouse(canvas, kinds.MouseButtonPress, points[0], button)
            for point in points[1:]:
                screen.mouse(canvas, kinds.MouseMove, point, button)

        self.timed(name, move)
        self.timed(name, lambda: screen.mouse(canvas, kinds.MouseButtonRelease, points[-1], button), done)

    def opening(self):
        request = OpenRequest(self.truth, "truth", (self.result,))
        ready = self.context.frame_loader.ready
        self.timed(
            "open", lambda: self.context.opening.open(request), lambda: self.state.video and ready(self.state.frame)
        )
        self.timed("editable", lambda: None)
        self.timed("scores", lambda: None, self._scored)

    def painting(self):
        self.run("next-frame", "annotate", "region-1", "box" if self.state.annotation.tubes else "brush")
        self.drag("stroke", (-90, -40), (10, -30), done=self._scored)
        self.run("undo", done=self._scored)
        self.run("new-region", "undo", "region-1", "last-frame", "first-frame", "onion", "next-frame", "onion")
        playback = self.context.playback
        self.timed("play", lambda: playback.toggle(1), lambda: self.state.frame >= min(15, self.state.frames[-1]))
        playback.stop()
        self.run("first-frame", "next-frame")

    def whole_regions(self):
        """Edits that reach every frame of a region."""
        for name in ("raise-region", "split", "ends-here"):
            self.run("region-1", name, "undo")
        self.run("region-1")
        self.confirm("merge")
        self.run("undo", "region-1")

    def fine_work(self):
        for tool in ("outline", "move", "clean-up"):
            self.run(tool, "cancel")
        self.run("brush")

    def dividing(self):
        """A right drag cuts a region, and a left drag merges those that it crosses."""
        self.run("divide", done=lambda: not self.context.assistant.busy)
        self.drag("cut by a line", (-30, -20), (-26, 20), button=Qt.MouseButton.RightButton)
        self.drag("merge by a drag", (-60, 0), (40, 0))
        self.run("brush")

    def inspecting(self):
        self.run("inspect", done=self._scored)
        self.run("next-frame", "object-scores", "next-id-switch")
        for view in ("boundary", "precision", "recall") if self.state.annotation.entries else ():
            self.run(f"errors-{view}", done=self.state.current_explanation)
        self.state.display.error_view = None
        if self.state.annotation.entries:
            self.run("failures")
        self.run("checks", "slice-x", "dataset")
        self._dialog().close()

    def team(self):
        self.run("annotate")
        self.timed("comment", lambda: self.context.editing.run(Editor.comment, self.state.frame, 5, 5, "Look here"))
        self.run("next-comment", "cancel", "status-done")

    def exporting(self):
        self.run("export")
        dialog = self.window.findChild(ExportDialog)
        if self.state.annotation.tubes:
            dialog.format.show_value("mot")
        self.timed("export", dialog.accept)
        assert "Exported" in self.window.status.hint.text() + self.window.banner.text.text()

    def every_pixel(self):
        project = self.window.session.project
        project.change_settings(every_pixel=True)
        self.timed("every pixel", lambda: self.context.opening.change_project("Saving", lambda *_: None))
        self.run("first-frame", "annotate", "eraser")
        self.drag("erase to the neighbours", (-90, -40), (10, -30))
        self.run("region-1", "delete-here", "undo")

    def propagating(self):
        """All regions, by flow, into two frames that are emptied first."""
        editing, frames = self.context.editing, range(1, 3)
        editing.run(Editor.reopen, frames)
        for frame in frames:
            masks = [key for key, _ in self.state.annotation.items() if key[:2] == ("mask", frame)]
            editing.run(Editor.apply_exactly, lambda _, masks=masks: Edit("Empty", dict.fromkeys(masks)))
        self.context.propagator.use_engine("flow")
        self.state.selection.select_range(0, 2)
        self.run("propagate-all", "next-doubt", "accept-range", "cancel", "suggest")

    def reopening(self):
        root = self.window.session.project.root
        self.timed("collecting garbage", gc.collect)  # as after a pause of ten seconds
        self.timed("reopen", lambda: self.context.opening.open(OpenRequest(root, "truth")))


def main():
    day = Workday(Path(sys.argv[1]), Path(sys.argv[2]))
    for group in sys.argv[3:]:
        getattr(day, group)()
    print(json.dumps(day.figures))
    day.window.close()


if __name__ == "__main__":
    main()
