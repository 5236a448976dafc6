"""Timing from an input event until the X server shows other pixels. The same code times Tubelab and napari."""

import time

import numpy as np
import psutil
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtWidgets import QApplication

FRAMES, HEIGHT, WIDTH = 121, 1080, 1920
CANVAS = 1600, 900
BRUSH = 31


def picture(frame):
    """Blurred noise, with a patch in the middle that differs on every frame."""
    noise = np.random.default_rng(0).integers(60, 200, (HEIGHT // 4, WIDTH // 4, 3), np.uint8).repeat(4, 0).repeat(4, 1)
    shifted = np.roll(noise, 4 * frame, axis=1)
    shifted[500:580, 920:1000] = frame * 53 % 256
    return shifted


def tiles(frame, side, shift=0):
    """Regions that cover the frame and drift sideways."""
    rows, columns = np.arange(shift, HEIGHT + shift)[:, None] // side, np.arange(WIDTH) // side
    return np.roll((1 + rows * (WIDTH // side + 1) + columns).astype(np.uint16), 3 * frame + shift, axis=1)


def wait(seconds, until=lambda: False):
    end = time.perf_counter() + seconds
    while time.perf_counter() < end and not until():
        QApplication.processEvents()
        time.sleep(0.0002)


def fit_canvas(canvas):
    window = canvas.window()
    window.move(0, 0)
    for _ in range(3):
        wait(0.4)
        window.resize(window.width() + CANVAS[0] - canvas.width(), window.height() + CANVAS[1] - canvas.height())
    wait(0.4)
    assert (canvas.width(), canvas.height()) == CANVAS


def milliseconds_until_seen(act, canvas, point):
    point = canvas.mapToGlobal(point)

    def pixel():
        return QApplication.primaryScreen().grabWindow(0, point.x(), point.y(), 1, 1).toImage().pixel(0, 0)

    before, began = pixel(), time.perf_counter()
    act()
    QApplication.processEvents()
    wait(10, until=lambda: pixel() != before)
    elapsed = time.perf_counter() - began
    assert elapsed < 10, "the screen did not change"
    return 1000 * elapsed


def mouse(canvas, kind, point, pressed=Qt.MouseButton.LeftButton):
    button = Qt.MouseButton.NoButton if kind == QEvent.Type.MouseMove else pressed
    held = Qt.MouseButton.NoButton if kind == QEvent.Type.MouseButtonRelease else pressed
    places = QPointF(point), QPointF(canvas.mapToGlobal(point))
    QApplication.sendEvent(canvas, QMouseEvent(kind, *places, button, held, Qt.KeyboardModifier.NoModifier))


def time_brush(canvas, y=300):
    points = [QPoint(200 + 17 * step, y) for step in range(61)]
    mouse(canvas, QEvent.Type.MouseButtonPress, points[0])
    wait(0.3)
    times = []
    for point in points[1:]:
        times.append(milliseconds_until_seen(lambda p=point: mouse(canvas, QEvent.Type.MouseMove, p), canvas, point))
        wait(0.02)
    mouse(canvas, QEvent.Type.MouseButtonRelease, points[-1])
    return {"brush": np.median(times), "brush95": np.percentile(times, 95)}


def time_steps(canvas, go_to):
    times = []
    for frame in range(1, 41):
        times.append(milliseconds_until_seen(lambda frame=frame: go_to(frame), canvas, canvas.rect().center()))
        wait(0.12)
    return {"step": np.median(times)}


def megabytes():
    """Resident memory of this process and its children."""
    me = psutil.Process()
    return sum(process.memory_info().rss for process in [me, *me.children(recursive=True)]) / 2**20
