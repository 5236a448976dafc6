"""The mistakes of a result's label maps: which pixels have the wrong id, and what that costs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import listing
from ..labels.frame import LabelledFrame
from ..labels.instances import Instances
from ..labels.runs import BACKGROUND, MAX_ID, NO_ANSWER, LabelMap, Mask, distinct, expand
from ..labels.segmentation import Description, Segmentation
from ..labels.views import Described, OneLevel
from ..metrics.base import AnyMetric
from ..metrics.counting.contingency import ContingencyTable, cell_keys
from ..metrics.counting.counts import pooled
from ..metrics.jf import SemiSupervisedJF
from ..metrics.vpr import VolumePrecisionRecall, volume_counts
from .diagnosis import Cell, Fault, diagnose
from .mistakes import Box, Mistake, Mistakes, ObjectRescorer, Rescorer
from .repair_gain import RepairGain

Tables = dict[int, ContingencyTable]
"""By frame."""
_TEXTS = {
    "id-switch": "{truths} switch between ids {results}",
    "fragmented": "{truths} is divided among ids {results}",
    "leak": "Id {results} joins {truths}",
    "missed": "{truths} is missed",
    "spurious": "Id {results} is no true region",
    "boundary": "The boundary of {truths} drifts",
}


def _is_island(result: LabelMap, truth: LabelMap, region: int) -> bool:
    """Whether the true labels go on unchanged across nearly all of the region's left and right edges."""
    edges, width = result.mask([region]).edges.astype(np.int64), result.shape[1]
    inside = (edges % width >= 3) & (edges % width <= width - 3)
    return bool(np.mean(inside & (truth.at((edges - 3).clip(0)) == truth.at(edges + 2))) > 0.8)


class _FrameCells:
    """Where the cells of one frame's table lie."""

    def __init__(self, result: LabelMap, truth: LabelMap) -> None:
        self.result, self.truth = result, truth
        self._cuts = distinct(result.starts, truth.starts)
        keys = cell_keys(result.at(self._cuts), truth.at(self._cuts))
        self._order = np.argsort(keys, kind="stable")
        self._keys, self._ends = keys[self._order], np.append(self._cuts[1:], np.int32(result.size))

    def _runs(self, cells: Iterable[Cell]) -> Array:
        keys = cell_keys(*np.array([(cell.result, cell.truth) for cell in cells]).T)
        firsts, ends = np.searchsorted(self._keys, keys), np.searchsorted(self._keys, keys, side="right")
        return np.sort(self._order[expand(firsts, ends - firsts)])

    def repaired(self, cells: Iterable[Cell], right_ids: Mapping[int, int]) -> LabelMap:
        values, runs = self.result.at(self._cuts), self._runs(cells)
        values[runs] = [right_ids[true] for true in self.truth.at(self._cuts[runs]).tolist()]
        return LabelMap.from_runs(self.result.shape, self._cuts, values)

    def box(self, cells: Iterable[Cell]) -> Box:
        runs = self._runs(cells)
        return Mask(self.result.shape, np.column_stack([self._cuts[runs], self._ends[runs]]).ravel()).box()


class _Flat(Described):
    """A result with one level, whose label maps a function supplies. Its masks and instances are derived from them."""

    def __init__(self, base: Segmentation, description: Description, labels: Callable[[int], LabelMap]) -> None:
        super().__init__(base, description)
        self._labels = labels

    @property
    def can_overlap(self) -> bool:
        return False

    @property
    def levels(self) -> Sequence[float]:
        return (1,)

    def labels(self, frame: int, level: int = 0) -> LabelMap:
        return self._labels(frame)

    def masks(self, frame: int, level: int = 0) -> dict[int, Mask]:
        return Segmentation.masks(self, frame)

    def instances(self, frame: int, level: int = 0) -> Instances:
        return Segmentation.instances(self, frame)

    def boundaries(self, frame: int, level: int = 0) -> None:
        return None


class _ReadOnce(Described):
    """Keeps the label maps that it has read, since rescoring comes back to each frame."""

    def __init__(self, base: Segmentation) -> None:
        super().__init__(base, base.description)
        self._labels = cache(base.labels)

    def labels(self, frame: int, level: int = 0) -> LabelMap:
        return self._labels(frame, level)


def _text(fault: Fault, truth: Segmentation) -> str:
    names = ("the background" if n == BACKGROUND else truth.region(n).name for n in sorted(fault.truth_ids))
    return _TEXTS[fault.kind].format(truths=listing(names, 4), results=listing(sorted(fault.result_ids), 4))


def _frame_to_show(fault: Fault) -> int:
    """A switch shows where it begins, and any other fault where it is largest."""
    sizes: Counter[int] = Counter()
    for cell in fault.cells:
        sizes[cell.frame] += cell.pixels
    return min(sizes) if fault.kind == "id-switch" else sizes.most_common(1)[0][0]


def _best_level_and_annotator(result: Segmentation, truths: Mapping[str, Segmentation]) -> tuple[int, str, Tables]:
    """The level and the annotator with the best VPR, and their tables."""
    levels = range(len(result.levels))
    tables: list[dict[str, Tables]] = [{name: {} for name in truths} for _ in levels]
    for frame in result.frames:
        present = {
            name: LabelledFrame(each, frame, is_truth=True) for name, each in truths.items() if frame in each.frames
        }
        for level in levels if present else ():
            labels = result.labels(frame, level)
            for name, true in present.items():
                tables[level][name][frame] = ContingencyTable.of(labels, true.labels)
    counts = [
        {name: volume_counts(ContingencyTable.total(list(each.values()))) for name, each in level.items()}
        for level in tables
    ]
    level = max(levels, key=lambda n: pooled(counts[n].values()).f or 0)
    name = max(truths, key=lambda each: (bool(tables[level][each]), counts[level][each].f or 0))
    return level, name, tables[level][name]


def _right_ids(homes: Mapping[int, int], total: ContingencyTable) -> dict[int, int]:
    """For each true region its home id, or else one that the result does not use."""
    used = set(total.result_ids.tolist())
    spare = (n for n in range(MAX_ID, 0, -1) if n not in used)
    return {true: homes[true] if true in homes else next(spare) for true in distinct(total.truth_ids).tolist()}


def _cells_by_frame(fault: Fault) -> dict[int, list[Cell]]:
    by_frame = defaultdict(list)
    for cell in fault.cells:
        by_frame[cell.frame].append(cell)
    return by_frame


class _Part(NamedTuple):
    """A fault on one frame."""

    fault: Fault
    cells: list[Cell]
    ids: set[int]


def _groups_without_shared_ids(parts: Iterable[_Part]) -> list[list[_Part]]:
    groups: list[tuple[set[int], list[_Part]]] = []
    for part in parts:
        if (group := next((each for each in groups if part.ids.isdisjoint(each[0])), None)) is None:
            groups.append(group := (set(), []))
        group[0].update(part.ids)
        group[1].append(part)
    return [members for _, members in groups]


def _price_by_rescoring(
    faults: Sequence[Fault],
    metric: AnyMetric,
    result: Segmentation,
    truth: Segmentation,
    cells_of: Callable[[int], _FrameCells],
    right_ids: Mapping[int, int],
) -> None:
    regions = {new: region for true, new in right_ids.items() if (region := truth.description.regions.get(true))}
    flat = partial(_Flat, result, Description(regions | result.description.regions))
    if not isinstance(metric, SemiSupervisedJF) or truth.description.first_masks_count:
        rescorer, cells_of = Rescorer(metric, flat(result.labels), truth), cache(cells_of)
        for fault in faults:
            maps = {n: cells_of(n).repaired(cells, right_ids) for n, cells in _cells_by_frame(fault).items()}
            fault.cost = rescorer.price(list(maps), flat(maps.__getitem__))
        return
    by_objects, parts = ObjectRescorer(metric, flat(result.labels), truth), defaultdict(list)
    for fault in faults:
        for frame, cells in _cells_by_frame(fault).items():
            ids = {region for cell in cells for region in (cell.truth, cell.result)} - {BACKGROUND, NO_ANSWER}
            parts[frame].append(_Part(fault, cells, ids))
    for frame, there in parts.items():
        places = cells_of(frame)
        for group in _groups_without_shared_ids(there):  # one count prices them all
            repaired = {frame: places.repaired([cell for part in group for cell in part.cells], right_ids)}
            gains = by_objects.price_on_frame(frame, flat(repaired.__getitem__), [n for p in group for n in p.ids])
            for part in group:
                part.fault.cost += sum(gains.get(region, 0.0) for region in sorted(part.ids))


def volume_mistakes(result: Segmentation, truths: Mapping[str, Segmentation], metric: AnyMetric) -> Mistakes:
    rescores = not isinstance(metric, VolumePrecisionRecall)
    if rescores:
        truths = {name: _ReadOnce(each) for name, each in truths.items()}
        result = _ReadOnce(result) if len(result.levels) == 1 else result
    level, annotator, tables = _best_level_and_annotator(result, truths)
    result = _ReadOnce(OneLevel(result, level)) if rescores else OneLevel(result, level)
    truth, total = truths[annotator], ContingencyTable.total(list(tables.values()))
    faults, homes = diagnose(tables, same_ids=metric.compares_ids)
    right_ids = _right_ids(homes, total)

    def cells_of(frame: int) -> _FrameCells:
        return _FrameCells(result.labels(frame), LabelledFrame(truth, frame, is_truth=True).labels)

    if rescores:
        _price_by_rescoring(faults, metric, result, truth, cells_of, right_ids)
    else:  # VPR's table can be repaired without going back to the frames
        gain = RepairGain(total)
        for fault in faults:
            fault.cost = gain.of((cell.truth, cell.result, right_ids[cell.truth], cell.pixels) for cell in fault.cells)
    by_frame: dict[int, list[Fault]] = defaultdict(list)
    for fault in sorted((fault for fault in faults if fault.cost > 0), key=lambda fault: -fault.pixels):
        by_frame[_frame_to_show(fault)].append(fault)
    mistakes = []
    for shown, there in sorted(by_frame.items()):
        cells = cells_of(shown)
        for fault in there:
            extra = {cell.result for cell in fault.cells}
            if fault.kind == "fragmented" and len(extra) == 1 and _is_island(cells.result, cells.truth, min(extra)):
                fault.kind, fault.truth_ids, fault.result_ids = "spurious", set(), extra
            ids, frames = (
                (sorted(fault.truth_ids), sorted(fault.result_ids)),
                sorted({cell.frame for cell in fault.cells}),
            )
            box = cells.box(cell for cell in fault.cells if cell.frame == shown)
            mistakes.append(Mistake(fault.kind, _text(fault, truth), *ids, frames, shown, box, box, fault.cost))
    return Mistakes(mistakes, annotator, level)
