"""The parts of `ViewState`, one for each job. They are plain data, so a copy can go to another thread."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from ...core.arrays import Array
from ...core.evaluation.live.report import Explanation, ScoreTimeline
from ...core.labels.regions import Suggestions
from .layers import Layer, LayerKey, Mode
from .tone import Tone

FrameRange = range


@dataclass
class Playhead:
    """Which frame is shown, and which way the user is going. A position is a place in `frames`."""

    on_move: Callable[[], object]
    frames: list[int] = field(default_factory=list)
    frame: int = 0
    direction: int = 1
    _array: tuple[list[int], Array] | None = None
    """`frames`, and the same as an array."""

    @property
    def position(self) -> int:
        return self.position_of(self.frame)

    def position_of(self, frame: int) -> int:
        return bisect_left(self.frames, frame)

    def positions_of(self, frames: Iterable[int]) -> Array:
        """A frame beyond the last gets the last position."""
        if self._array is None or self._array[0] is not self.frames:
            self._array = self.frames, np.array(self.frames)
        wanted = frames if isinstance(frames, np.ndarray) else np.fromiter(frames, np.int64)
        return np.asarray(np.searchsorted(self._array[1], wanted).clip(max=len(self.frames) - 1))

    def go_to(self, frame: int) -> None:
        """If the video lacks that frame, the next one that it has is shown."""
        self.go_to_position(self.position_of(frame))

    def go_to_position(self, position: int) -> None:
        if self.frames and (frame := self.frames[max(0, min(position, len(self.frames) - 1))]) != self.frame:
            self.direction, self.frame = 1 if frame > self.frame else -1, frame
            self.on_move()

    def frames_ahead(self, steps: Sequence[int]) -> list[int]:
        """The frames that lie so many steps away in the current direction, as far as the video has them."""
        here = self.position
        positions = (here + step * self.direction for step in steps)
        return [self.frames[position] for position in positions if 0 <= position < len(self.frames)]

    def neighbour(self, frames: Sequence[int], direction: int) -> int | None:
        """The nearest of these sorted frames before or after the current one."""
        place = bisect_right(frames, self.frame) if direction > 0 else bisect_left(frames, self.frame) - 1
        return frames[place] if 0 <= place < len(frames) else None

    @contextmanager
    def peeking_at(self, frame: int) -> Iterator[None]:
        """Moves to the frame for a moment without announcing it, so that it can be drawn ahead of time."""
        current, self.frame = self.frame, frame
        try:
            yield
        finally:
            self.frame = current


@dataclass
class Selection:
    """What commands act on."""

    on_change: Callable[[], object]
    region: int | None = None
    tube: tuple[LayerKey, int] | None = None
    """A tube in somebody else's layer. Without one, the selected tube is that of `region`."""
    range: FrameRange | None = None
    also: frozenset[int] = frozenset()
    """Further regions. Classes, attributes, hiding and locking apply to them too, and tools to `region` alone."""

    def select_region(self, region: int | None, also: Iterable[int] = ()) -> None:
        others = frozenset(each for each in also if each != region)
        if (region, others) != (self.region, self.also) or self.tube:
            self.region, self.also, self.tube = region, others, None
            self.on_change()

    def select_range(self, first: int | None, last: int | None = None) -> None:
        self.range = None if first is None or last is None else range(min(first, last), max(first, last) + 1)
        self.on_change()


@dataclass
class Display:
    """What the user has chosen to see. Whoever changes a field emits `ViewState.display_changed`."""

    mode: Mode = "annotate"
    colleagues_asked: bool = False
    """Whether the user wants colleagues' work in the scores while annotating."""
    hidden: set[int] = field(default_factory=set)
    """Ids of the annotator's own regions."""
    colour_by: str | None = None
    onion_skin: bool = False
    tone: Tone = field(default_factory=Tone)
    isolated: dict[LayerKey, list[int]] = field(default_factory=dict)
    """If not empty, only these regions are shown, and the first layer's are filled."""
    compared: list[LayerKey] = field(default_factory=list)
    wipe: int | None = None
    """The column at which the first compared layer gives way to the second."""
    error_view: str | None = None
    box_verdicts: bool = True
    """Whether Inspect mode draws the scored boxes as matched, missed and false."""

    @property
    def is_independent(self) -> bool:
        """Whether scores, and all that follows from them, leave out the colleagues' work."""
        return self.mode == "annotate" and not self.colleagues_asked

    def may_score_with(self, layer: Layer) -> bool:
        return layer.kind != "annotator" or not self.is_independent

    def is_visible(self, layer: Layer) -> bool:
        """Whether the layer's own switch is on."""
        return layer.style.visible[self.mode]

    def is_shown(self, layer: Layer) -> bool:
        """A comparison or an isolation overrides the layers' own switches."""
        chosen = [*self.compared, *self.isolated]
        return layer.key in chosen if chosen else self.is_visible(layer)

    def is_reference(self, layer: Layer) -> bool:
        """Whether its isolated regions are outlined in white over a comparison between other layers."""
        return bool(self.compared) and layer.key in self.isolated and layer.key not in self.compared

    def is_shown_in(self, layer: Layer, view: int) -> bool:
        """Side by side, each view has its own layer. Isolated regions of other layers are in all views."""
        if layer.key in self.compared and self.wipe is None:
            return [layer.key] == self.compared[view : view + 1]
        return self.is_shown(layer)


@dataclass
class Analysis:
    """What background work has found out about the open video."""

    explanation: tuple[int, Explanation] | None = None
    """The error view, with its frame."""
    score_timeline: ScoreTimeline | None = None
    subject: LayerKey | None = None
    """The layer that both are about."""
    suggestions: Suggestions = field(default_factory=Suggestions)
    suggested_classes: dict[int, str] = field(default_factory=dict)
    detected_cuts: set[int] = field(default_factory=set)


@dataclass
class Remarks:
    """What was left out or had to be decided, under the title of the work that says so, such as "Export"."""

    on_change: Callable[[], object]
    by_title: dict[str, list[str]] = field(default_factory=dict)

    def report(self, title: str, sentences: Sequence[str]) -> None:
        """They replace those that were reported under this title before."""
        if (new := list(dict.fromkeys(sentences))) != self.by_title.get(title, []):
            self.by_title[title] = new
            self.on_change()

    def clear(self) -> None:
        self.by_title = {}
        self.on_change()

    def listed(self) -> dict[str, list[str]]:
        """Each sentence once, under the first title that has it."""
        seen: set[str] = set()
        groups = {}
        for title, sentences in self.by_title.items():
            if new := [sentence for sentence in sentences if sentence not in seen]:
                groups[title] = new
                seen.update(new)
        return groups
