"""Which overlays the state calls for."""

from collections.abc import Mapping

from ..core.labels.regions import Region
from ..core.labels.runs import LabelMap
from .colours import argb, palette, region_palette
from .feed import Feed
from .render import Overlay
from .state import Layer, ViewState

ONION_COLOURS = {-1: "#ff7a70", 1: "#6ee7c8"}


def layer_overlay(
    state: ViewState, layer: Layer, labels: LabelMap, extra: Mapping[int, Region] | None = None
) -> Overlay:
    assert layer.segmentation is not None
    regions = {**layer.segmentation.description.regions, **(extra or {})}
    attribute = state.colour_by if layer.kind in ("own", "annotator") else None
    colours = region_palette(regions, attribute, state.frame, state.hidden if layer.kind == "own" else ())
    opacity = layer.look.opacity
    if not layer.segmentation.has_regions:
        return Overlay(labels, palette({1: argb("#ffffff")}), min(1, 3 * opacity), 0)
    return Overlay(labels, colours, opacity if layer.look.style == "fill" else 0, min(1, 3 * opacity))


def _onion_skin(state: ViewState) -> list[Overlay]:
    if not (state.onion_skin and state.annotation):
        return []
    labelled = state.annotation.labelled_frames()
    return [
        Overlay(state.annotation.labels(frame), palette(dict.fromkeys(state.hidden, 0), argb(colour)), 0, 0.7)
        for direction, colour in ONION_COLOURS.items()
        if (frame := state.neighbour(labelled, direction)) is not None
    ]


def overlays(state: ViewState, feed: Feed, own: Overlay | None = None) -> list[Overlay]:
    """`own` stands in for the annotator's layer."""
    shown = _onion_skin(state)
    for layer in state.layers:
        if layer.kind == "own" and own:
            shown.append(own)
        elif state.is_visible(layer) and (labels := feed.labels(layer)):
            shown.append(layer_overlay(state, layer, labels))
    return shown
