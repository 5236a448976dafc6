"""A consistent partition of the whole video, as a hierarchy.

The key frames' parts are merged once for the whole shot, in space and in time. So each level has the same regions on
every frame, and an outline that the network draws only by chance counts little.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ...arrays import Array
from ...labels.runs import LabelMap
from ..context import LazySegmentation, MethodContext, MethodResult, Stage
from ..motion.background import IndependentMotion
from ..motion.verdicts import MotionJudge
from ..registry import EverythingParameters
from .carrying import carried_stage
from .graph import Level, RegionGraph, merge_down, merge_in_time, spaced
from .key_frames import part_costs, unlikeness

_COARSEST, _PARTS = 2, 64
"""Regions on an average frame. Down to `_PARTS`, only those merge that touch."""
_WINDOW, _WINDOW_SLACK = 12, 1.2
"""The parts of so many key frames are first merged by themselves, to so many times the finest level's regions."""
_LINK_FEATURE_WEIGHT, _LINK_COLOUR_WEIGHT = 0.5, 0.25
_LOOK_ALIKES, _SPAN = 6, 8
"""A region may also join so many that look most like it, among those of so many key frames, without touching them."""
_GAP_CONTRAST, _GAP_CONTACT = 0.45, 0.3
"""Any two regions count as having a short border of middling contrast, besides their real one."""
_COLOUR_WEIGHT = 0.27
_SIZE_POWERS = (3, 12), (0.2, 0.03)
"""By regions on a frame. Size counts little, so that a small thing outlasts a cut through a large surface. Only in the
last few levels does it count more, since they would otherwise have one region and some specks."""
_WITH_MOTION, _MOTION_WEIGHT = 11, 3
"""From so few regions on a frame, the share of a region that moves is one more feature. Any sooner, the flow that
spills over an object's outline would leave a halo of regions around it."""
_MOVING = 2
"""A pixel moves if its speed against the background is so many times the flow's noise."""


def _joined(graphs: Sequence[RegionGraph], links: Array) -> RegionGraph:
    """One graph after the other. `links` are more pairs, numbered as in the result."""
    starts = np.cumsum([0, *(graph.region_count for graph in graphs)])
    shifted = [
        each._replace(tails=each.tails + n, heads=each.heads + n) for each, n in zip(graphs, starts, strict=False)
    ]
    graph, (tails, heads) = RegionGraph(*map(np.concatenate, zip(*shifted, strict=True))), links[:2].astype(np.int64)
    # Where the flow fails, large and unlike parts overlap. Their links must not outweigh the outlines between them.
    features, colours = unlikeness(graph._replace(tails=tails, heads=heads))
    contrasts = links[3] + links[2] * (_LINK_FEATURE_WEIGHT * features + _LINK_COLOUR_WEIGHT * colours)
    return graph.with_pairs(tails, heads, links[2], contrasts)


def _volumes(carried: Stage, keys: Sequence[int], per_frame: float) -> Level:
    """The shot's parts, merged a window at a time to save memory. A part's number is its id less 1."""
    graphs, groups, crossings, parts, regions = [], [], [], 0, 0
    for start in range(0, len(keys), _WINDOW):
        stored, own = [carried.get(frame) for frame in keys[start : start + _WINDOW]], []
        for time, arrays in enumerate(stored):
            graph = RegionGraph(*(arrays[name] for name in RegionGraph._fields))
            own.append(graph._replace(firsts=graph.firsts + time, lasts=graph.lasts + time))
        inner = np.hstack([np.zeros((4, 0)), *(arrays["links"] for arrays in stored[1:])])
        inner[:2] -= parts + 1
        graph, merged = merge_down(Level.finest(_joined(own, inner)), part_costs, per_frame)
        graphs.append(graph._replace(firsts=graph.firsts + start, lasts=graph.lasts + start))
        groups.append(merged + regions)
        crossings.append(stored[0]["links"])
        parts, regions = parts + len(merged), regions + graph.region_count
    region_of, links = np.concatenate(groups), np.hstack(crossings)
    links[:2] = region_of[links[:2].astype(np.int64) - 1]
    return Level(_joined(graphs, links), region_of)


def _with_look_alikes(graph: RegionGraph) -> RegionGraph:
    """This joins the sky on both sides of a tower, and a wall with its continuation that came into view later."""
    found = []
    for start in range(0, max(1, graph.lasts.max()), _SPAN):
        present = np.flatnonzero((graph.firsts <= start + _SPAN) & (graph.lasts >= start))
        features = graph.looks[present, 3:] / graph.areas[present, None]
        apart = (features**2).sum(axis=1) - 2 * features @ features.T  # squared, less a constant for each row
        found += [[present, present[others]] for others in np.argsort(apart, axis=1)[:, : 1 + _LOOK_ALIKES].T]
    tails, heads = np.hstack(found)
    return graph.with_pairs(tails, heads, *np.zeros((2, len(tails))))


def _costs(size_power: float, graph: RegionGraph) -> Array:
    sides = np.sqrt(graph.areas * graph.durations)
    gaps, (features, colours) = _GAP_CONTACT * np.minimum(sides[graph.tails], sides[graph.heads]), unlikeness(graph)
    border = (graph.contrasts + _GAP_CONTRAST * gaps) / (graph.contacts + gaps)
    return np.asarray((border + features + _COLOUR_WEIGHT * colours) * graph.sizes() ** size_power)


def moving_areas(regions: LabelMap, motion: IndependentMotion, count: int) -> Array:
    """For each of so many regions, numbered from 0, the share of the picture that is in it and moves."""
    moves = motion.speeds > _MOVING * motion.noise
    return np.bincount(regions.resized(moves.shape).to_array(np.int32)[moves], minlength=count) / moves.size


def _with_motion(level: Level, moving: Array) -> Level:
    feature = _MOTION_WEIGHT**0.5 * np.bincount(level.groups, moving)
    return level._replace(graph=level.graph._replace(looks=np.column_stack([level.graph.looks, feature])))


def levels_of(level: Level, counts: Array, moving: Array | None = None) -> Iterator[Array]:
    """For each of the falling counts of regions on a frame, each part's region. `moving` is from `moving_areas`."""
    level = merge_in_time(level, part_costs)
    for count in counts:
        level = merge_down(level, part_costs, max(count, _PARTS))
        if count <= _WITH_MOTION and moving is not None:
            level, moving = _with_motion(level, moving), None
        if count < _PARTS:
            costs = partial(_costs, float(np.interp(count, *_SIZE_POWERS)))
            level = merge_down(level._replace(graph=_with_look_alikes(level.graph)), costs, count)
        yield level.groups


def segment(context: MethodContext, parameters: EverythingParameters) -> MethodResult:
    judge, carried = MotionJudge(context), carried_stage(context, parameters)

    def compute(stage: Stage) -> None:
        first_id, counts = 1, np.geomspace(parameters.regions, _COARSEST, parameters.levels)
        for run in context.runs:
            keys = [run[place] for place in spaced(len(run), parameters.propose_every)]
            volumes = _volumes(carried, keys, _WINDOW_SLACK * parameters.regions)
            moving = np.zeros(volumes.graph.region_count)
            for key in keys:
                parts = carried.get_map(key)
                moving += moving_areas(parts.with_values(volumes.groups[parts.values - 1]), judge.at(key), len(moving))
            ids = first_id + np.array([*levels_of(Level.finest(volumes.graph), counts, moving)])
            first_id += volumes.graph.region_count
            for frame in context.counting(run):
                parts = carried.get_map(frame)
                stage.put_maps(frame, [parts.with_values(level) for level in ids[:, volumes.groups[parts.values - 1]]])

    return MethodResult(
        LazySegmentation(context, context.stage("merging", parameters, compute).get_map, parameters.levels)
    )
