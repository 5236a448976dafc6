"""The segmentations that lie over the picture, and how each is drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ...core.labels.annotation_segmentation import AnnotationSegmentation
from ...core.labels.regions import Region
from ...core.labels.runs import LabelMap
from ...core.labels.segmentation import Segmentation
from ...core.labels.tubes import Tube
from ...core.project.videos import OpenVideo

Mode = Literal["annotate", "inspect"]
Drawing = Literal["fill", "outline"]
LayerKind = Literal["own", "annotator", "result", "stage"]
LayerKey = tuple[LayerKind, str]

_UNTRACKED_COLOUR = "#d8dde6"


def displayed(segmentation: Segmentation, frame: int, level: int) -> LabelMap:
    """Its regions or, if it has only boundaries, those."""
    lines = None if segmentation.has_regions else segmentation.boundaries(frame, level)
    return lines.pixels.to_labels() if lines else segmentation.labels(frame, level)


@dataclass
class LayerStyle:
    """How a layer is drawn. It outlasts the video, so that going to the next one changes nothing."""

    visible: dict[Mode, bool]
    opacity: float = 0.35
    drawing: Drawing = "fill"
    level: int = 0


@dataclass(eq=False)
class Layer:
    """One annotator's work or one result, as shown over the open video. `ViewState` owns the layers."""

    kind: LayerKind
    name: str
    style: LayerStyle
    segmentation: Segmentation | None = None
    given_tubes: Sequence[Tube] = ()
    """Those of a segmentation that cannot be edited, gathered once."""
    levels: Sequence[float] = field(default=(1,))

    @property
    def key(self) -> LayerKey:
        return self.kind, self.name

    @property
    def is_annotator(self) -> bool:
        return self.kind in ("own", "annotator")

    @property
    def is_in_memory(self) -> bool:
        """Whether it is the work that is being edited, for which no file has to be read."""
        return self.kind == "own" and isinstance(self.segmentation, AnnotationSegmentation)

    @property
    def level(self) -> int:
        return min(self.style.level, len(self.levels) - 1)

    @property
    def tubes(self) -> Sequence[Tube]:
        return (
            list(self.segmentation.annotation.tubes.values())
            if isinstance(self.segmentation, AnnotationSegmentation)
            else self.given_tubes
        )

    @property
    def has_only_boxes(self) -> bool:
        return self.segmentation is not None and self.segmentation.content == "boxes"

    def region(self, region: int) -> Region:
        if isinstance(self.segmentation, AnnotationSegmentation):
            return self.segmentation.annotation.region(region)
        return self.segmentation.region(region) if self.segmentation else Region.plain(region)

    def tube_colour(self, tube: Tube) -> str:
        return self.region(tube.id).colour if tube.id >= 0 else _UNTRACKED_COLOUR

    def caption(self, tube: Tube) -> str:
        """The region's name or else its id, then its class and its score."""
        region = self.region(tube.id)
        is_default = region.name in (f"Region {tube.id}", f"{region.category} {tube.id}")
        name = "" if tube.id < 0 else str(tube.id) if is_default else region.name
        score = region.score if tube.score is None else tube.score
        return " ".join(filter(None, [name, region.category or tube.category, "" if score is None else f"{score:.2f}"]))

    def read(self, frame: int) -> LabelMap | None:
        """This may read a file."""
        return displayed(self.segmentation, frame, self.level) if self.segmentation and self.has(frame) else None

    def has(self, frame: int) -> bool:
        if isinstance(self.segmentation, AnnotationSegmentation):
            return self.segmentation.annotation.is_labelled(frame)
        return (
            self.segmentation is not None and self.segmentation.content != "boxes" and frame in self.segmentation.frames
        )


def make_layers(
    video: OpenVideo,
    annotator: str,
    own: Segmentation | None,
    others: Mapping[str, Segmentation],
    styles: dict[LayerKey, LayerStyle],
) -> list[Layer]:
    """From the bottom up. A layer keeps the style that `styles` has for it, or else gets its default there.

    Colleagues' work starts hidden while annotating, because the protocol wants independent labels.
    """
    blank = not own or (isinstance(own, AnnotationSegmentation) and not (own.annotation.entries or own.has_boxes))
    layers = []

    def add(kind: LayerKind, name: str, default: LayerStyle, content: Segmentation) -> None:
        if kind != "own" and content.content == "boxes":
            default.drawing = "outline"
        style = styles.setdefault((kind, "" if kind == "own" else name), default)
        layers.append(
            Layer(
                kind,
                name,
                style,
                content,
                content.tubes() if content.has_boxes and not isinstance(content, AnnotationSegmentation) else (),
                content.levels,
            )
        )

    for place, (name, labels) in enumerate(others.items()):
        visible: dict[Mode, bool] = {"annotate": False, "inspect": blank and place == 0}
        add("annotator", name, LayerStyle(visible, drawing="fill" if blank else "outline"), labels)
    if own:
        add("own", annotator, LayerStyle({"annotate": True, "inspect": True}), own)
    for name, result in video.results.items():
        shown = name not in video.stages
        drawing: Drawing = "fill" if not shown or (blank and not layers[bool(own) :]) else "outline"
        style = LayerStyle({"annotate": shown, "inspect": shown}, drawing=drawing, level=len(result.levels) // 2)
        add("result" if shown else "stage", name, style, result)
    return sorted(layers, key=lambda layer: layer.kind == "result")  # a method's stages must not part its results
