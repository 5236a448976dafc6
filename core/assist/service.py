"""The process behind the interactive tools, which keeps the model, its encodings and the kernels loaded."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..labels.runs import LabelMap, Mask
from ..models.prompts import Prompt
from ..video.source import PictureSource
from .correcting.neighbours import NeighbourTracking, Turn
from .correcting.start import Start
from .propagation import PropagatedFrame

if TYPE_CHECKING:
    from .clicks import Clicker
    from .dividing.divider import Divider
    from .dividing.hierarchy import RegionHierarchy

View = tuple[int, int, int, int]


class Assistance:
    """Each method imports what it needs, so that the superpixel brush does not load a network."""

    def __init__(self) -> None:
        self._source: PictureSource
        self._weights: Path | None = None
        self._sam: Any = None
        self._clicker: Clicker | None = None
        self._divider: Divider | None = None
        self._neighbours: NeighbourTracking | None = None

    def open(self, source: PictureSource, weights: Path | None) -> None:
        self._source, self._weights, self._clicker = source, weights, None
        self._divider, self._neighbours = None, None

    def leave(self) -> None:
        del self._source
        self._clicker, self._divider, self._neighbours = None, None, None

    def _clicks(self) -> "Clicker":
        from ..models.sam import load_sam
        from .clicks import Clicker

        self._sam = self._sam or load_sam(self._weights)
        self._clicker = self._clicker or Clicker(self._sam, self._source.clone())
        return self._clicker

    def encode_ahead(self, frames: Sequence[int], view: View) -> None:
        self._clicks().look(frames, view)

    def segment(self, frame: int, view: View, prompts: Sequence[Prompt], earlier: Mask | None) -> list[Mask]:
        return self._clicks().segment(frame, view, prompts, earlier)

    def sharpen(self, frame: int, prompts: Sequence[Prompt], mask: Mask) -> Mask:
        return self._clicks().sharpen(frame, prompts, mask)

    def prepare(self, frame: int, start: Start) -> None:
        self._clicks().prepare(frame, start)

    def refine(self, frame: int, start: Start, prompts: Sequence[Prompt]) -> list[Mask]:
        return self._clicks().refine(frame, start, prompts)

    def track_neighbour(self, turn: Turn) -> PropagatedFrame | None:
        self._neighbours = self._neighbours or NeighbourTracking(self._source, self._weights)
        return self._neighbours.advance(turn)

    def superpixels(self, frame: int, size: int) -> LabelMap:
        from ..video.superpixels import lab, superpixels

        return LabelMap.from_array(superpixels(lab(self._source.read(frame)), size) + 1)

    def divide(self, frame: int, labelled: LabelMap, with_model: bool) -> "RegionHierarchy":
        from ..models.sam import load_sam
        from .dividing.divider import Divider

        self._divider = self._divider or Divider(self._source)
        return self._divider.divide(frame, labelled, load_sam(self._weights) if with_model else None)

    def scribble(self, frame: int, inside: Mask, outside: Mask) -> Mask:
        from ..labels.shaping.tidying import tidied
        from .grabcut import cut_from_scribbles

        return tidied(cut_from_scribbles(self._source.read(frame), inside, outside), inside | outside)
