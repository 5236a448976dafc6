"""Stands in for the tools' process. It answers only when the test says so, and its masks are easy to foresee."""

from collections import deque
from contextlib import contextmanager

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from tests.samples import SHAPE
from tubelab.core.errors import InputError
from tubelab.core.labels.runs import LabelMap, Mask

CELL = 10


def rectangle(left, top, right, bottom):
    area = np.zeros(SHAPE, bool)
    area[top : bottom + 1, left : right + 1] = True
    return area


def signed(area, video, frame):
    """Without pixels that depend on the picture, so that an answer about another picture is told apart."""
    rows, columns = np.indices(SHAPE)
    return area & ((rows + 3 * columns + frame + 5 * sum(video.encode())) % 11 > 0)


def cells(video, frame):
    rows, columns = np.indices(SHAPE)
    return (rows + frame) // CELL * 20 + (columns + sum(video.encode()) % CELL) // CELL + 1


class LateModel(QObject):
    lost = Signal(str)

    def __init__(self):
        super().__init__()
        self.calls, self.video = deque(), None

    def call(self, method, *arguments, then, failed):
        self.calls.append((method, arguments, then, failed))

    def close(self):
        self.calls.clear()
        self.video = None

    def answer(self):
        method, arguments, then, _ = self.calls.popleft()
        then(getattr(self, method)(*arguments))

    def answer_all(self):
        while self.calls:
            self.answer()

    def answer_until(self, method):
        while self.calls[0][0] != method:
            self.answer()

    @contextmanager
    def answering_slowly(self):
        """For while the window waits in an event loop of its own."""
        timer = QTimer(interval=5)
        timer.timeout.connect(lambda: self.calls and self.answer())
        timer.start()
        try:
            yield
        finally:
            timer.stop()

    def fail(self):
        self.calls.popleft()[3](InputError("The picture cannot be read."))

    def die(self):
        self.close()
        self.lost.emit("The process was killed.")

    def open(self, source, weights):
        self.video = source.path.name

    def leave(self):
        self.video = None

    def encode_ahead(self, frames, view):
        assert self.video

    def segment(self, frame, view, prompts, earlier):
        (left, top, _), (right, bottom, _) = prompts[-2:]
        return [Mask.from_array(rectangle(left, top, right, bottom))]

    def sharpen(self, frame, prompts, mask):
        return Mask.from_array(signed(mask.to_array(), self.video, frame))

    def scribble(self, frame, inside, outside):
        left, top, width, height = inside.box()
        area = rectangle(left + 2, top + 2, left + width - 3, top + height - 3)
        return Mask.from_array(signed(area, self.video, frame))

    def superpixels(self, frame, size):
        return LabelMap.from_array(cells(self.video, frame))
