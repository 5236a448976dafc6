"""What is being looked at. Panels read it and listen to it; none of them knows another."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from PySide6.QtCore import QObject, Signal

from ..core.labels.annotation import Annotation
from ..core.labels.painted import Painted
from ..core.labels.regions import Suggestions
from ..core.labels.segmentation import Segmentation
from ..core.labels.tubes import Tube
from ..core.project.videos import OpenVideo

Mode = Literal["annotate", "inspect"]
Style = Literal["fill", "outline"]
LayerKind = Literal["own", "annotator", "result", "tubes", "stage"]
LayerKey = tuple[LayerKind, str]


@dataclass
class Look:
    """How a layer is drawn. It outlasts the video, so that going to the next one changes nothing."""

    visible: dict[Mode, bool]
    opacity: float = 0.35
    style: Style = "fill"
    level: int = 0


@dataclass(eq=False)
class Layer:
    kind: LayerKind
    name: str
    look: Look
    segmentation: Segmentation | None = None
    tubes: Sequence[Tube] = ()
    levels: Sequence[float] = field(default=(1,))

    @property
    def key(self) -> LayerKey:
        return self.kind, self.name

    @property
    def level(self) -> int:
        return min(self.look.level, len(self.levels) - 1)

    def has(self, frame: int) -> bool:
        if isinstance(self.segmentation, Painted):
            return self.segmentation.annotation.is_labelled(frame)
        return self.segmentation is not None and frame in self.segmentation.frames


class ViewState(QObject):
    video_changed = Signal()
    frame_changed = Signal()
    layers_changed = Signal()
    """Layers came or went."""
    look_changed = Signal()
    """Something is to be drawn differently."""
    labels_changed = Signal(object)
    """With the document's `Change`."""
    selection_changed = Signal()
    """The region or the range of frames."""
    problem = Signal(str)
    hint = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.video: OpenVideo | None = None
        self.frames: list[int] = []
        self.frame = 0
        self.direction = 1
        self.range: range | None = None
        self.layers: list[Layer] = []
        """From the bottom up."""
        self.annotator = ""
        self.annotation: Annotation | None = None
        self.region: int | None = None
        self.hidden: set[int] = set()
        self.mode: Mode = "annotate"
        self.colour_by: str | None = None
        self.onion_skin = False
        self.suggestions = Suggestions()
        self._looks: dict[LayerKey, Look] = {}

    @property
    def position(self) -> int:
        return self.position_of(self.frame)

    def position_of(self, frame: int) -> int:
        return bisect_left(self.frames, frame)

    def frame_name(self, frame: int) -> str:
        return self.video.frames.get(frame, str(frame)) if self.video else ""

    def go_to(self, frame: int) -> None:
        """Or to the nearest frame that there is."""
        self.go_to_position(self.position_of(frame))

    def go_to_position(self, position: int) -> None:
        if self.frames and (frame := self.frames[max(0, min(position, len(self.frames) - 1))]) != self.frame:
            self.direction, self.frame = 1 if frame > self.frame else -1, frame
            self.frame_changed.emit()

    def neighbour(self, frames: Sequence[int], direction: int) -> int | None:
        """The nearest of these sorted frames before or after the current one."""
        place = bisect_right(frames, self.frame) if direction > 0 else bisect_left(frames, self.frame) - 1
        return frames[place] if 0 <= place < len(frames) else None

    def select_region(self, region: int | None) -> None:
        if region != self.region:
            self.region = region
            self.selection_changed.emit()

    def select_range(self, first: int | None, last: int | None = None) -> None:
        self.range = None if first is None or last is None else range(min(first, last), max(first, last) + 1)
        self.selection_changed.emit()

    def set_mode(self, mode: Mode) -> None:
        self.mode = mode
        self.look_changed.emit()

    def is_visible(self, layer: Layer) -> bool:
        return layer.look.visible[self.mode]

    def layer(self, key: LayerKey | None) -> Layer | None:
        return next((layer for layer in self.layers if layer.key == key), None)

    def forget_looks(self) -> None:
        self._looks.clear()

    def show(
        self, video: OpenVideo | None, annotator: str, annotation: Annotation | None, others: dict[str, Segmentation]
    ) -> None:
        same_video = bool(video and self.video and video.name == self.video.name)
        if not (same_video and annotator == self.annotator):
            self.hidden, self.region, self.suggestions = set(), None, Suggestions()
        self.video, self.annotator, self.annotation = video, annotator, annotation
        self.frames = list(video.frames) if video else []
        if not same_video or self.frame not in self.frames:
            self.frame, self.range, self.direction = next(iter(self.frames), 0), None, 1
        if annotation and self.region not in annotation.regions:
            self.region = max(annotation.regions, key=annotation.height, default=None)
        self.layers = self._make_layers(video, others) if video else []
        for signal in (self.video_changed, self.layers_changed, self.selection_changed, self.frame_changed):
            signal.emit()

    def _make_layers(self, video: OpenVideo, others: dict[str, Segmentation]) -> list[Layer]:
        """Colleagues' work starts hidden while annotating, because the protocol wants independent labels."""
        blank = not (self.annotation and self.annotation.entries)
        layers = []

        def add(
            kind: LayerKind, name: str, look: Look, content: Segmentation | None, tubes: Sequence[Tube] = ()
        ) -> None:
            look = self._looks.setdefault((kind, "" if kind == "own" else name), look)
            layers.append(Layer(kind, name, look, content, tubes, content.levels if content else (1,)))

        for place, (name, labels) in enumerate(others.items()):
            look = Look({"annotate": False, "inspect": blank and place == 0}, style="fill" if blank else "outline")
            add("annotator", name, look, labels)
        if self.annotation:
            own = Painted(self.annotation, video.frames, self.annotator)
            add("own", self.annotator, Look({"annotate": True, "inspect": True}), own)
        for name, result in video.results.items():
            shown = name not in video.stages
            style: Style = "fill" if not shown or (blank and not layers[1:]) else "outline"
            look = Look({"annotate": shown, "inspect": shown}, style=style, level=len(result.levels) // 2)
            add("result" if shown else "stage", name, look, result)
        for name, tubes in video.tubes.items():
            shown = name not in video.stages
            add("tubes", name, Look({"annotate": shown, "inspect": shown}, style="outline"), None, tubes)
        return layers
