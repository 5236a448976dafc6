"""Labels drawn on a frame's picture, and such panels laid out in rows and columns."""

import dataclasses
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from ..arrays import Array, Floats, Shape
from ..errors import InputError, size_text
from ..evaluation.benchmark import Benchmark
from ..evaluation.datasets import for_each_video
from ..labels.frame import LabelledFrame
from ..labels.runs import IGNORE
from ..labels.segmentation import Segmentation, numbers_in
from ..video.open import open_video
from .matching import scored_rows

TEXT_WIDTH = 6.875
"""In inches, that of a page with two columns."""
_GAP = 0.03
_TALLEST_PANEL = 1.7
_POINTS = 7
_LINE = 0.14
_BLANK = 238
_IGNORED = "#b8bec6"
_LONGEST_SIDE = 720
"""Of a panel's picture, in pixels."""

Colours = Callable[[int], str | None]
"""An id's colour. None leaves it out."""


class Sides(NamedTuple):
    """One video's result and truths, on one timeline."""

    result: Segmentation
    truths: Mapping[str, Segmentation]


def open_sides(benchmark: Benchmark, place: int, video: str) -> Sides:
    def keep(video: str, result: Segmentation, truths: Mapping[str, Segmentation]) -> list[Sides]:
        return [Sides(result, truths)]

    run = dataclasses.replace(benchmark.run, videos=[video], executor=None)
    found, _ = for_each_video(
        keep, benchmark.truth, benchmark.results[place], benchmark.metrics[0], benchmark.options, run
    )
    return found[0]


class Backdrop(NamedTuple):
    """What a frame's labels are drawn on."""

    pixels: Array
    shape: Shape
    """The labels' own size, which may be larger than that of `pixels`."""
    problem: str = ""
    """Why it lacks the picture that the dataset has."""

    @property
    def is_blank(self) -> bool:
        return bool((self.pixels == _BLANK).all())


def _own_shape(segmentations: Sequence[Segmentation], frame: int) -> Shape | None:
    for each in segmentations:
        with suppress(InputError):  # files of boxes need not give one
            return each.shape(frame)
    return None


def _extent(segmentations: Sequence[Segmentation]) -> Shape:
    """What holds the first one's boxes on all frames, or else the next one's."""
    for each in segmentations:
        if len(boxes := np.concatenate([each.instances(frame).bounds() for frame in each.frames])):
            width, height = np.ceil(boxes[:, :2] + boxes[:, 2:]).max(axis=0).clip(1).astype(int).tolist()
            return height, width
    return 9, 16


def _picture(pictures: Path, truth: Segmentation, frame: int, shape: Shape | None) -> Array:
    with closing(open_video(pictures)) as source:
        if (
            number := numbers_in(source.frames, truth, pictures=True).get(frame)
        ) is None or number not in source.frames:
            raise InputError(f"{pictures}: lacks frame {truth.frames[frame]}")
        if shape and abs(source.shape[0] / source.shape[1] * shape[1] - shape[0]) > 2:
            raise InputError(f"{pictures}: is {size_text(source.shape)}, and its labels are {size_text(shape)}")
        return np.asarray(source.read(number))


def backdrop(pictures: Path | None, segmentations: Sequence[Segmentation], frame: int) -> Backdrop:
    """The first of the segmentations is the truth."""
    shape, pixels, problem = _own_shape(segmentations, frame), np.full((1, 1, 3), _BLANK, np.uint8), ""
    if pictures:
        try:
            pixels = _picture(pictures, segmentations[0], frame, shape)
            shape = shape or (pixels.shape[0], pixels.shape[1])
        except InputError as error:
            problem = f"Drawn without a picture: {error}."
    shape = shape or _extent(segmentations)
    size = [max(1, round(side * _LONGEST_SIDE / max(shape))) for side in shape[::-1]]
    return Backdrop(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), shape, problem)


class Panel(NamedTuple):
    pixels: Array
    boxes: Sequence[tuple[Floats, str, bool]] = ()
    """Each has its corners as shares of the panel, its colour, and whether it is dashed."""


def _tinted(under: Backdrop, frame: LabelledFrame, colours: Colours) -> Array:
    is_blank = under.is_blank
    grey = cv2.cvtColor(under.pixels, cv2.COLOR_RGB2GRAY)[..., None]
    pixels = under.pixels if is_blank else 0.35 * under.pixels + 0.5 * grey  # muted, so that the labels stand out
    pixels, (height, width) = np.array(pixels, np.uint8), grey.shape[:2]
    rows, columns = (
        ((np.arange(n) + 0.5) * full / n).astype(int) for n, full in zip((height, width), under.shape, strict=True)
    )
    if not frame.segmentation.has_regions:
        lines = np.zeros(under.shape, np.uint8)
        lines.flat[frame.boundaries] = 255
        pixels[cv2.dilate(cv2.resize(lines, (width, height), interpolation=cv2.INTER_AREA), np.ones((2, 2))) > 0] = (
            230,
            30,
            30,
        )
        return pixels
    for region, mask in ({IGNORE: frame.labels.mask([IGNORE])} | frame.masks).items():
        if mask and (colour := _IGNORED if region == IGNORE else colours(region)):
            left, top, across, down = mask.box()
            ys, xs = slice(*rows.searchsorted([top, top + down])), slice(*columns.searchsorted([left, left + across]))
            if (part := pixels[ys, xs]).size:
                inside = mask.to_labels().sample(rows[ys], columns[xs]).to_array(np.uint8)
                rgb, opacity = 255 * np.array(to_rgb(colour)), 0.9 if is_blank else 0.6
                part[inside > 0] = (1 - opacity) * part[inside > 0] + opacity * rgb
                core = cv2.erode(inside, np.ones((5, 5)), borderValue=(0,))
                part[inside > core] = rgb * (0.75 if is_blank else 1)
    return pixels


def panel(
    under: Backdrop, frame: LabelledFrame, colours: Colours, *, as_boxes: bool, solid: Collection[int] | None = None
) -> Panel:
    """If `solid` is given, the boxes of all other ids are dashed."""
    if not as_boxes:
        return Panel(_tinted(under, frame, colours))
    found, bounds = frame.instances, frame.instances.bounds()
    corners = (np.hstack([bounds[:, :2], bounds[:, :2] + bounds[:, 2:]]) / (under.shape[::-1] * 2)).clip(0, 1)
    scored, shade = scored_rows(frame.segmentation, found), 0.8 if under.is_blank else 1
    boxes = [(box, _IGNORED, True) for box in corners[~scored]] + [
        (box, to_hex(shade * np.array(to_rgb(colour))), solid is not None and region not in solid)
        for box, region in zip(corners[scored], found.ids[scored].tolist(), strict=True)
        if (colour := colours(region))
    ]
    return Panel(under.pixels, boxes)


def _inches(text: str) -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=_POINTS), ismath=False)[0] / 72


def _write(figure: Figure, text: str, x: float, y: float, room: float, rotation: int = 0) -> None:
    """Centred on a place in inches, and smaller if it would not fit."""
    size = _POINTS * room / max(room, 1.05 * _inches(text))
    figure.axes[0].text(x, y, text, fontsize=size, ha="center", va="center", rotation=rotation)


def lay_out(
    rows: Sequence[Sequence[Panel]], row_names: Sequence[str], headings: Sequence[str], width: float = TEXT_WIDTH
) -> Figure:
    """All panels are equally high. The figure is `width` inches wide, or less if they are few."""
    ratios = np.array([each.pixels.shape[1] / each.pixels.shape[0] for each in rows[0]])
    longest = max(map(_inches, row_names), default=0)

    def panel_height(margin: float) -> float:
        return float(min(_TALLEST_PANEL, (width - margin - _GAP * len(ratios)) / ratios.sum()))

    upright = longest > panel_height(_LINE)  # turned names save room, but only short ones fit beside their row
    margin = min(1.05 * longest + 0.08, width / 5) if upright else _LINE * bool(row_names)
    height = panel_height(margin)
    lefts = margin + np.cumsum([0, *(ratios * height + _GAP)])
    tops = _LINE + np.arange(len(rows) + 1) * (height + _GAP)
    figure = Figure((lefts[-1], tops[-1]))
    axes = figure.add_axes((0, 0, 1, 1))
    for heading, left, ratio in zip(headings, lefts, ratios, strict=False):
        _write(figure, heading, left + ratio * height / 2, _LINE / 2, ratio * height)
    for name, top in zip(row_names, tops, strict=False):
        _write(figure, name, margin / 2, top + height / 2, margin - 0.06 if upright else height, 0 if upright else 90)
    for row, top in zip(rows, tops, strict=False):
        for each, left, ratio in zip(row, lefts, ratios, strict=False):
            size = ratio * height, height
            dots = [
                max(1, min(round(300 * inches), most))
                for inches, most in zip(size, each.pixels.shape[1::-1], strict=True)
            ]
            pixels = cv2.resize(each.pixels, dots, interpolation=cv2.INTER_AREA)
            axes.imshow(pixels, extent=(left, left + size[0], top + height, top), interpolation="none")
            outlines = [box[[[0, 1], [2, 1], [2, 3], [0, 3]]] * size + (left, top) for box, _, _ in each.boxes]
            styles = [(0, (2, 1)) if dashed else "-" for _, _, dashed in each.boxes] or "-"
            colours = [colour for _, colour, _ in each.boxes]
            axes.add_collection(
                PolyCollection(
                    outlines,
                    facecolors="none",
                    edgecolors=colours,
                    linestyles=styles,
                    linewidths=[(0.5 + height / 3) * (0.7 if dashed else 1) for _, _, dashed in each.boxes] or 0,
                )
            )
    axes.set(xlim=(0, lefts[-1]), ylim=(tops[-1], 0), aspect="auto")
    axes.set_axis_off()
    return figure
