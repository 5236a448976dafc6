"""The process behind the interactive tools, which keeps the model, its encodings and the kernels loaded."""

from collections import deque
from collections.abc import Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..labels.runs import LabelMap, Mask
from ..models.prompts import Prompt
from ..processes import portable
from ..video.source import PictureSource

if TYPE_CHECKING:
    from .clicks import Clicker

View = tuple[int, int, int, int]


class Call(NamedTuple):
    serial: int
    method: str
    arguments: tuple[Any, ...]


class Assistance:
    """Each method imports what it needs, so that the superpixel brush does not load a network."""

    def __init__(self) -> None:
        self._source: PictureSource
        self._weights: Path | None = None
        self._sam: Any = None
        self._clicker: Clicker | None = None

    def open(self, source: PictureSource, weights: Path | None) -> None:
        self._source, self._weights, self._clicker = source, weights, None

    def _clicks(self) -> "Clicker":
        from ..models.sam import Sam
        from .clicks import Clicker

        self._sam = self._sam or Sam(self._weights)
        self._clicker = self._clicker or Clicker(self._sam, self._source.twin())
        return self._clicker

    def look(self, frames: Sequence[int], view: View) -> None:
        self._clicks().look(frames, view)

    def segment(self, frame: int, view: View, prompts: Sequence[Prompt]) -> Mask:
        return self._clicks().segment(frame, view, prompts)

    def sharpen(self, frame: int, prompts: Sequence[Prompt], mask: Mask) -> Mask:
        return self._clicks().sharpen(frame, prompts, mask)

    def superpixels(self, frame: int, size: int) -> LabelMap:
        from ..video.superpixels import lab, superpixels

        return LabelMap.from_array(superpixels(lab(self._source.read(frame)), size) + 1)

    def scribble(self, frame: int, inside: Mask, outside: Mask) -> Mask:
        from .grabcut import cut_from_scribbles

        return cut_from_scribbles(self._source.read(frame), inside, outside)


def serve(connection: Connection) -> None:
    """Answers with the serial and the result or the error. Of a method's waiting calls, only the last runs."""
    assistance, waiting = Assistance(), deque[Call]()
    while True:
        while not waiting or connection.poll():
            new = connection.recv()
            waiting = deque([*(old for old in waiting if old.method != new.method), new])
        call = waiting.popleft()
        try:
            result = getattr(assistance, call.method)(*call.arguments)
        except Exception as error:
            result = portable(error)
        connection.send((call.serial, result))
