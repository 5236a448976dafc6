"""From detections to tubes: the similarity of equations 6 to 11, and the longest paths through its graph."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import cv2
import msgspec
import numpy as np

from ...arrays import Array, Picture
from ...kernel import kernel
from ...labels.boxes import box_ious
from ...labels.classes import ANIMALS
from ...labels.tubes import Tube, TubeLink
from ..context import Detection, MethodContext, Stage
from ..registry import FACTORS, LinkParameters
from .boxes import correlate, crop

REACH = 20
"""Detections up to this many frames apart can be linked."""
_WEAKEST_LINK = 0.005
_CLASS_FLIP = 0.5
"""The category factor where the detector seems to have changed its mind about one object."""
_FLIP_MATCH = 0.3
"""The flow must match this share of the box for that."""
_VEHICLES = "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat"
SAME_BOX = 0.85
"""Detections that overlap this much are one object under two classes."""
_GRID = (np.indices((8, 8)).reshape(2, -1).T + 0.5) / 8
_ALTERNATIVES_KEPT, _KEPT_AT_END = 3, 12


@dataclass
class _Linkable:
    """A detection that later ones may still be linked to. Lengths are in pixels of the stored flow."""

    index: int
    position: int
    colours: Array
    template: Array
    points: Array
    beside: set[str]
    """The kinds of the other objects that its box overlaps."""


def _colours(picture: Picture, box: Array) -> Array:
    counts = cv2.calcHist([crop(picture, box)], [0, 1, 2], None, [6, 6, 6], [0, 256] * 3).ravel()
    return np.asarray(np.sqrt(counts / counts.sum()))


def _kind(category: str) -> str:
    return "animal" if category in ANIMALS else category


def _kinds_beside(detections: Sequence[Detection]) -> list[set[str]]:
    """For each of one frame's detections."""
    boxes = np.array([each.box for each in detections])
    kinds = np.array([_kind(each.category) for each in detections])
    return [set(kinds[(row > 0) & (row < SAME_BOX)].tolist()) for row in box_ious(boxes, boxes)]


def _category_factor(first: Detection, old: _Linkable, second: Detection, beside: set[str], match: float) -> float:
    """Classes that are also seen side by side, such as a rider's and a horse's, belong to two objects."""
    kinds = _kind(first.category), _kind(second.category)
    if kinds[0] == kinds[1]:
        return 1
    return _CLASS_FLIP if match > _FLIP_MATCH and kinds[0] not in beside and kinds[1] not in old.beside else 0


def _factors(old: _Linkable, start: Array, boxes: Array, colours: Array, grey: Array, to_pixels: float) -> Array:
    """Appearance, volume, side, match and centre, for each of a later frame's boxes."""
    sides = np.minimum(boxes[:, 2:] / start[2:], start[2:] / boxes[:, 2:])
    areas = boxes[:, 2:].prod(axis=1) / start[2:].prod()
    landed = ((old.points[:, None] >= boxes[:, :2]) & (old.points[:, None] <= boxes[:, :2] + boxes[:, 2:])).all(axis=2)
    matched = (landed.mean(axis=0) / areas).clip(max=1)
    centre = correlate(old.template, grey, np.median(old.points, axis=0)) if matched.any() else old.points[0]
    away = np.linalg.norm(boxes[:, :2] + boxes[:, 2:] / 2 - centre, axis=1) * to_pixels
    return np.column_stack(
        [colours @ old.colours, np.minimum(areas, 1 / areas), sides.min(axis=1), matched, 1 / (1 + 0.1 * away)]
    )


def compare_detections(context: MethodContext, flows: Stage, detections: Sequence[Detection], stage: Stage) -> None:
    """Stores all seven factors for every pair within reach, so that switching one off needs no pictures."""
    by_frame: dict[int, list[int]] = {}
    for index, detection in enumerate(detections):
        by_frame.setdefault(detection.frame, []).append(index)
    waiting: list[_Linkable] = []
    pairs, factors = [np.zeros((0, 2), np.int64)], [np.zeros((0, len(FACTORS)), np.float32)]
    for position, frame in enumerate(context.counting(context.frames)):
        waiting = [old for old in waiting if position - old.position <= REACH and frame in context.previous_frame]
        stored = flows.get(frame)
        flow, grey, scale = stored["flow"], stored["grey"], len(stored["grey"]) / context.source.shape[0]
        if here := by_frame.get(frame):
            boxes, picture = np.array([detections[n].box for n in here]) * scale, context.picture(frame)
            colours = np.array([_colours(picture, box * len(picture) / len(grey)) for box in boxes])
            besides = _kinds_beside([detections[n] for n in here])
            for old in waiting:
                first = detections[old.index]
                found = _factors(old, np.array(first.box) * scale, boxes, colours, grey, len(picture) / len(grey))
                given = [
                    (detections[n].score, _category_factor(first, old, detections[n], beside, match))
                    for n, beside, match in zip(here, besides, found[:, 3], strict=True)
                ]
                pairs.append(np.column_stack([np.full(len(here), old.index), here]))
                factors.append(np.column_stack([given, found]).astype(np.float32))
            waiting += [
                _Linkable(index, position, colour, crop(grey, box), box[:2] + _GRID * box[2:], beside)
                for index, box, colour, beside in zip(here, boxes, colours, besides, strict=True)
            ]
        for old in waiting:
            x, y = old.points.astype(int).clip(0, np.array(grey.shape[::-1]) - 1).T
            old.points = old.points + flow[y, x]
    stage.put(0, pairs=np.concatenate(pairs), factors=np.concatenate(factors))


def similarities(factors: Array, parameters: LinkParameters) -> Array:
    """0 stands for the paper's minus infinity: no edge."""
    used = np.array([getattr(parameters, f"use_{name}") for name in FACTORS])
    distinct = parameters.use_appearance & (factors[:, FACTORS.index("appearance")] <= parameters.min_appearance)
    product = factors[:, used].prod(axis=1)
    return np.where(distinct | (product < _WEAKEST_LINK), 0, product)


@kernel
def _longest_path(tails: Array, heads: Array, weights: Array, count: int) -> Array:
    """The edges of the heaviest path, in order. The given edges are sorted by head, and lead to higher nodes."""
    best, arrived_by = np.zeros(count), np.full(count, -1)
    for edge in range(len(tails)):
        if best[tails[edge]] + weights[edge] > best[heads[edge]]:
            best[heads[edge]], arrived_by[heads[edge]] = best[tails[edge]] + weights[edge], edge
    path, length, node = np.empty(count, np.int64), 0, np.argmax(best)
    while arrived_by[node] >= 0:
        path[length], node = arrived_by[node], tails[arrived_by[node]]
        length += 1
    return path[:length][::-1].copy()


def longest_paths(pairs: Array, weights: Array, count: int) -> Iterator[Array]:
    """The edges of the longest path, then of the longest among the nodes that are left, and so on."""
    edges = np.flatnonzero(weights > 0)
    edges, used = edges[np.argsort(pairs[edges, 1], kind="stable")], np.zeros(count, bool)
    while len(edges):
        path = edges[_longest_path(pairs[edges, 0], pairs[edges, 1], weights[edges].astype(np.float64), count)]
        yield path
        used[pairs[path]] = True
        edges = edges[~used[pairs[edges]].any(axis=1)]


def _family(category: str) -> str:
    return "vehicle" if category in _VEHICLES else _kind(category)


def majority_class(detections: Iterable[Detection]) -> str:
    """The commonest class of the commonest family, such as vehicles. The highest score settles a tie.

    A car that is seen from above may be called a car, a bus and a boat in turn, and a phone more often than each.
    """
    classes = [each.category for each in sorted(detections, key=lambda each: -each.score)]
    votes, families = Counter(classes), Counter(map(_family, classes))
    return max(votes, key=lambda name: (families[_family(name)], votes[name]), default="")


def link(detections: Sequence[Detection], compared: Stage, parameters: LinkParameters, fewest: int) -> list[Tube]:
    """Sparse tubes of at least `fewest` detections, the strongest first."""
    pairs, factors = (compared.get(0)[name] for name in ("pairs", "factors"))
    weights = similarities(factors, parameters)
    by_tail = np.argsort(pairs[:, 0], kind="stable")
    starts = np.searchsorted(pairs[by_tail, 0], np.arange(len(detections) + 1))

    def choices(node: int, taken: Array, on_path: Array) -> tuple[TubeLink, ...]:
        """The edge `taken`, if any; the best others from the same detection; and the best that lead off its path."""
        edges = by_tail[starts[node] : starts[node + 1]]
        ranked = edges[np.lexsort((-factors[edges].clip(_WEAKEST_LINK).prod(axis=1), -weights[edges]))]
        others = ranked[~np.isin(ranked, taken)]
        elsewhere = others[~np.isin(pairs[others, 1], on_path)][: _ALTERNATIVES_KEPT if len(taken) else _KEPT_AT_END]
        return tuple(
            TubeLink(
                (head := detections[pairs[n, 1]]).frame,
                head.box,
                float(weights[n]),
                dict(zip(FACTORS, factors[n].tolist(), strict=True)),
                head.category,
                is_past_end=not len(taken),
            )
            for n in dict.fromkeys(np.concatenate([taken, others[:_ALTERNATIVES_KEPT], elsewhere]).tolist())
        )

    paths = [
        (np.append(pairs[path, 0], pairs[path[-1], 1]), path) for path in longest_paths(pairs, weights, len(detections))
    ]
    linked = {node for nodes, _ in paths for node in nodes.tolist()}
    paths += [(np.array([node]), np.zeros(0, int)) for node in range(len(detections)) if node not in linked]
    tubes: list[Tube] = []
    for nodes, path in paths:
        if len(members := [detections[node] for node in nodes]) >= fewest:
            category = majority_class(members)
            score = float(np.mean([each.score for each in members]))
            links = {
                detections[node].frame: found
                for n, node in enumerate(nodes)
                if (found := choices(node, path[n : n + 1], nodes[n : n + REACH + 1]))
            }
            tubes.append(Tube(len(tubes) + 1, {each.frame: each.box for each in members}, category, score, links=links))
    return tubes


def same_kind(first: Tube, second: Tube) -> bool:
    return _kind(first.category) == _kind(second.category)


def merge_tubes(tubes: Sequence[Tube], owners: Mapping[int, int], detections: Sequence[Detection]) -> list[Tube]:
    """Where two have a box on one frame, the stronger tube's box is kept. All their detections vote on the class."""
    by_place = {(each.frame, each.box): each for each in detections}
    groups: dict[int, list[Tube]] = {}
    for tube in tubes:
        groups.setdefault(owners[tube.id], []).append(tube)
    return [
        msgspec.structs.replace(
            reduce(Tube.over, group),
            id=owner,
            category=majority_class(by_place[place] for tube in group for place in tube.key_boxes.items()),
            links={frame: links for tube in reversed(group) for frame, links in tube.links.items()},
        )
        for owner, group in groups.items()
    ]
