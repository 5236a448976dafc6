"""What the timeline's rows show: a colour per frame."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.arrays import Ids
from ...core.assist.review import doubts
from ...core.evaluation.live.report import ScoreTimeline
from ...core.labels.annotation import Annotation
from ...core.labels.annotation_segmentation import AnnotationSegmentation
from ...core.labels.regions import Region
from ...core.labels.tubes import Tube
from ..model.layers import Layer, LayerKey
from ..model.state import ViewState
from ..widgets.colours import MEASURE_COLOURS, SWITCH_COLOUR, argb, palette
from ..widgets.theme import GOOD, MUTED, WARNING

UNREVIEWED, DOUBT = "#c084fc", "#ff5c5c"
_ENTRY_OPACITY = {"drawn": 255, "accepted": 190, "propagated": 105}
_ABSENT, _ALIVE = 0x50929BAB, 28
_MOST_TUBES = 300


class Track(NamedTuple):
    title: str
    colour: str
    colours: Callable[[], Ids]
    """0xAARRGGBB for each position. Where frames share a pixel, the most opaque wins."""
    region: int | None = None
    tip: str = ""
    heights: dict[int, float | None] | None = None
    """By frame, from 0 to 1: the row is then a bar chart."""
    tube: tuple[LayerKey, int] | None = None
    least_width: int = 1
    """In pixels, for marks on single frames of a long video."""


def _faded(colour: str, alpha: int) -> int:
    return argb(colour) & 0xFFFFFF | alpha << 24


def _marked(state: ViewState, marks: Iterable[tuple[Iterable[int], int]]) -> Ids:
    colours = np.zeros(len(state.frames), np.uint32)
    for marked, colour in marks:
        colours[state.playhead.positions_of(marked)] = colour
    return colours


def _frame_colours(state: ViewState, annotation: Annotation) -> Ids:
    layer = state.layer(("own", state.annotator))
    own = layer.segmentation if layer else None
    states = own.states if isinstance(own, AnnotationSegmentation) else annotation.frame_states()
    marks = (
        (states.finished, _faded(GOOD, 250)),
        (states.unreviewed, _faded(UNREVIEWED, 252)),
        (states.partial, argb(WARNING)),
    )
    return _marked(state, marks)


def _coverage_track(state: ViewState, annotation: Annotation) -> Track:
    shares: dict[int, float | None] = {frame: annotation.coverage(frame) for frame in annotation.labelled_frames()}
    marks = [(shares, _faded(GOOD, 250)), ([frame for frame, share in shares.items() if share != 1], argb(WARNING))]
    tip = "The share of the pixels that are labelled. Amber: the frame has gaps, so it is not finished."
    return Track("Coverage", GOOD, partial(_marked, state, marks), tip=tip, heights=shares)


def _region_colours(state: ViewState, annotation: Annotation, region: Region) -> Ids:
    by_state = annotation.frames_by_state(region.id).items()
    colours = _marked(
        state, ((frames, _faded(region.colour, _ENTRY_OPACITY[x]) if x else _ABSENT) for x, frames in by_state)
    )
    if tube := annotation.tubes.get(region.id):
        colours = np.where(colours, colours, _tube_colours(state, tube, region.colour))
    if lifetime := annotation.lifetimes().get(region.id):
        alive = colours[state.playhead.position_of(lifetime[0]) : state.playhead.position_of(lifetime[1])]
        alive[alive == 0] = _faded(region.colour, _ALIVE)
    return colours


def _doubt_colours(state: ViewState, annotation: Annotation) -> Ids:
    colours, by_frame = _marked(state, []), doubts(annotation)
    opacities = (25 + (60 * np.fromiter(by_frame.values(), float)).round() * 10).clip(0, 255).astype(np.uint32)
    colours[state.playhead.positions_of(by_frame)] = opacities << 24 | _faded(DOUBT, 0)
    return colours


def _tube_colours(state: ViewState, tube: Tube, colour: str) -> Ids:
    unreviewed = (frame for frame, details in tube.details.items() if details.unreviewed)
    return _marked(state, [(tube.boxes, _faded(colour, 200)), ({*tube.interpolated, *unreviewed}, _faded(colour, 90))])


def _layer_colours(state: ViewState, layer: Layer) -> Ids:
    return _marked(state, [(layer.segmentation.frames if layer.segmentation else (), _faded(MUTED, 170))])


def _cover_colours(state: ViewState, covers: dict[int, int]) -> Ids:
    colours, ids = _marked(state, []), np.fromiter(covers.values(), np.uint32)
    colours[state.playhead.positions_of(covers)] = np.maximum(palette({})(ids), _ABSENT)
    return colours


def _score_tracks(state: ViewState, timeline: ScoreTimeline) -> list[Track]:
    rows = []
    for name, (heading, figures) in timeline.figures.items():
        colour = MEASURE_COLOURS.get(name, GOOD)
        largest = max([1, *filter(None, figures.values())])
        heights = {frame: value and max(0, value) / largest for frame, value in figures.items()}
        marks = partial(_marked, state, [(figures, argb(colour))])
        rows.append(Track(heading, colour, marks, tip="On each scored frame", heights=heights))
    if timeline.switches is not None:
        marks = partial(_marked, state, [([each.frame for each in timeline.switches], argb(SWITCH_COLOUR))])
        tip = "Where a true object gets another of the result's ids. Inspect ▸ Next id switch goes there."
        rows.insert(
            0,
            Track(
                f"Id switches: {len(timeline.switches):,}",
                SWITCH_COLOUR,
                marks,
                tip=tip,
                least_width=3,
            ),
        )
    if (layer := state.annotator_layer(timeline.annotator)) and layer.segmentation:
        tip = f"The colour of the result id that covers this region of {timeline.annotator}. A change is a switch."
        for region, covers in timeline.covers.items():
            title = f"{layer.segmentation.region(region).name if region else 'Background'} ←"
            rows.append(
                Track(title, layer.segmentation.region(region).colour, partial(_cover_colours, state, covers), tip=tip)
            )
    return rows


def tracks(state: ViewState) -> list[Track]:
    """Inspecting puts the scores first, and leaves out an annotator who has not begun."""
    inspecting = state.display.mode == "inspect"
    rows = _score_tracks(state, state.analysis.score_timeline) if state.analysis.score_timeline and inspecting else []
    if (annotation := state.annotation) and (annotation.entries or annotation.tubes or not inspecting):
        tip = "Green: finished. Amber: partial, something is missing. Violet: has masks that nobody has reviewed."
        rows.append(Track("Labelled frames", GOOD, partial(_frame_colours, state, annotation), tip=tip))
        if annotation.every_pixel:
            rows.append(_coverage_track(state, annotation))
        if annotation.frame_states().unreviewed:
            tip = "The brighter, the less sure the propagation was. N goes to the frame that most needs a look."
            rows.append(Track("Doubt", DOUBT, partial(_doubt_colours, state, annotation), tip=tip))
        tip = "Solid: drawn. Lighter: accepted. Faint: propagated or interpolated. Grey: absent."
        rows += [
            Track(region.name, region.colour, partial(_region_colours, state, annotation, region), region.id, tip)
            for region in reversed(annotation.stacked())
        ]
    for layer in filter(state.display.is_visible, state.layers):
        if layer.kind == "annotator":
            rows.append(Track(layer.name, MUTED, partial(_layer_colours, state, layer), tip="Finished frames"))
        tubes = [tube for tube in layer.tubes if tube.id >= 0 and layer.kind != "own"][:_MOST_TUBES]
        rows += [
            Track(
                layer.caption(tube),
                layer.tube_colour(tube),
                partial(_tube_colours, state, tube, layer.tube_colour(tube)),
                tip=layer.name,
                tube=(layer.key, tube.id),
            )
            for tube in tubes
        ]
    return rows
