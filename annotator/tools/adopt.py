"""Taking a region of a result as the start of one's own."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent

from ...core.labels import edits
from ...core.labels.runs import BACKGROUND, MAX_ID
from ...core.processes import run_in_process
from ...viewer.canvas import Pixel
from .base import Tool


class Adopt(Tool):
    cursor = Qt.CursorShape.PointingHandCursor

    def press(self, pixel: Pixel, event: QMouseEvent) -> None:
        state = self.state
        for layer in reversed(state.layers if self.canvas.contains(pixel) else []):
            labels = self.canvas.feed.labels(layer) if layer.kind != "own" and state.is_visible(layer) else None
            value = labels.value_at(pixel[1], pixel[0]) if labels else BACKGROUND
            if layer.segmentation and layer.segmentation.has_regions and BACKGROUND < value <= MAX_ID:
                work = partial(edits.adopted_entries, layer.segmentation, value, layer.level)
                keep = partial(
                    self.session.add_region, "Adopt", state.annotation, layer.segmentation.region(value).category
                )
                self.session.jobs.start("Adopting", partial(run_in_process, work), keep)
                return
        state.hint.emit("No result that is shown has a region here.")
