"""Tubelab's side of the window benchmark, in a process of its own so that its memory can be read."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent, QPoint

from tubelab.annotator.app import OpenRequest, start

from . import screen


def time_levels(window):
    layer, times = window.state.layer(window.context.scoring.subject), []
    window.state.playhead.go_to(24)
    screen.fit_canvas(window.canvas)
    screen.wait(120, until=lambda: window.context.scoring.settled)
    for command in ("coarser-level", "coarser-level", *["finer-level"] * 5, *["coarser-level"] * 3):
        began, level = time.perf_counter(), layer.level
        window.commands.run(command)
        screen.wait(
            10, until=lambda: window.context.frame_loader.ready(window.state.frame) and window.context.scoring.settled
        )
        window.canvas.repaint()
        times += [1000 * (time.perf_counter() - began)] * (layer.level != level)
        screen.wait(0.3)
    return np.median(times)


def stop_first_passes(window):
    """Finding cuts and taking fingerprints each decode a video once, which for a long one lasts minutes."""
    for job in window.context.jobs.running:
        job.cancelled = True
    window.session.workspace._fingerprinter.close()
    screen.wait(60, until=lambda: not window.context.jobs.running)
    window.state.display_changed.emit()  # Freed memory is returned after a pause.
    screen.wait(2)


def main():
    _application, window = start(OpenRequest(Path(sys.argv[1]), "a"))
    state, canvas, scoring = window.state, window.canvas, window.context.scoring
    screen.wait(60, until=lambda: state.video)
    state.ask_for_colleagues(True)
    if sys.argv[2:] == ["levels"]:
        print(json.dumps(time_levels(window)))
        window.close()
        return
    screen.fit_canvas(canvas)
    window.commands.run("new-region")
    window.toolbox.set_brush_size(screen.BRUSH)
    screen.wait(120, until=lambda: scoring.reply)
    scoring.choose(scoring.subject, None)
    screen.wait(0.2)
    figures = screen.time_brush(canvas)
    assert not scoring.settled, "the brush is meant to be timed while scores are being computed"
    screen.wait(300, until=lambda: scoring.settled)
    figures |= screen.time_steps(canvas, state.playhead.go_to)
    delays = {"vpr": [], "bpr": []}
    for stroke in range(30):
        screen.mouse(canvas, QEvent.Type.MouseButtonPress, QPoint(100 + 45 * stroke, 400))
        screen.mouse(canvas, QEvent.Type.MouseMove, QPoint(120 + 45 * stroke, 600))
        screen.wait(0.1)
        began = time.perf_counter()
        screen.mouse(canvas, QEvent.Type.MouseButtonRelease, QPoint(120 + 45 * stroke, 600))
        for measure, times in delays.items():
            cell = window.scores.cells["video", measure, "f"]
            screen.wait(10, until=lambda cell=cell: scoring.current and cell.isEnabled())
            times.append(1000 * (time.perf_counter() - began))
        screen.wait(10, until=lambda: scoring.settled)
    figures |= {measure: np.median(times) for measure, times in delays.items()}
    for name, direction in (("forward", 1), ("backward", -1)):
        state.playhead.go_to(first := 0 if direction > 0 else 120)
        screen.wait(1)
        window.context.playback.toggle(direction)
        asked = time.perf_counter()
        screen.wait(
            30, until=lambda first=first: state.frame != first and window.context.frame_loader.ready(state.frame)
        )
        began, second = time.perf_counter(), state.frame
        screen.wait(30, until=lambda last=60 + 55 * direction, way=direction: (state.frame - last) * way >= 0)
        figures[name] = abs(state.frame - second) / (time.perf_counter() - began)
        figures[f"{name} start"] = 1000 * (began - asked)
        window.context.playback.stop()
    for frame in state.frames[:: len(state.frames) // 40]:
        state.playhead.go_to(frame)
        screen.wait(5, until=lambda: window.context.frame_loader.ready(state.frame))
    screen.wait(2)
    figures["busy memory"] = screen.megabytes()
    stop_first_passes(window)
    figures["memory"] = screen.megabytes()
    state.playhead.go_to(0)
    window.commands.run("reopen")  # propagation leaves out frames that are marked done, as imported ones are
    window.commands.run("new-region")
    screen.time_brush(canvas, 500)
    window.context.propagator.use_engine("sam2")  # `auto` takes these for whole frames, and ends too soon
    window.commands.run("propagate")
    screen.wait(60, until=lambda: state.annotation.entry(5, state.selection.region))
    window.commands.run("new-region")
    figures |= {f"busy {name}": value for name, value in screen.time_brush(canvas, 700).items()}
    assert window.context.propagator.propagating
    print(json.dumps(figures))
    window.close()


if __name__ == "__main__":
    main()
