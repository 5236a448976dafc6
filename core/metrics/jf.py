"""DAVIS's region similarity J and contour accuracy F, per object over a video (Pont-Tuset et al. 2017)."""

import numpy as np

from ..arrays import Floats, Positions
from ..errors import InputError, listing
from ..labels.boundaries import boundary_pixels
from ..labels.runs import BACKGROUND, IGNORE, LabelMap
from .assignment import best_pairs
from .contour import contour_accuracy
from .iou import frame_iou
from .overlap import Overlap
from .records import ObjectJF, Statistics

MOST_PROPOSALS = 20
_EMPTY = -1  # ids from here downward stand for a proposal without pixels


def statistics(values: Floats) -> Statistics:
    limits = np.floor(np.linspace(1, len(values), 5) + 0.5).astype(int) - 1
    decay = values[: limits[1] + 1].mean() - values[limits[3] :].mean()
    return Statistics(float(values.mean()), float((values > 0.5).mean()), float(decay))


def _outline(labels: LabelMap, object_id: int) -> Positions:
    return boundary_pixels(labels.with_values(labels.values == object_id))


class JFTally:
    """One annotator's objects against a result, added frame by frame in order."""

    def __init__(self, origin: str, *, unsupervised: bool) -> None:
        self._origin, self._unsupervised = origin, unsupervised
        self._frames: list[dict[tuple[int, int], tuple[float, float]]] = []
        self._truth_ids: set[int] = set()
        self._result_ids: set[int] = set()
        self._last_object = 0

    def add(self, result: LabelMap, truth: LabelMap) -> None:
        if IGNORE in truth.values:
            if self._unsupervised:
                result = LabelMap.from_masks(result.shape, result.masks() | {BACKGROUND: truth.mask([IGNORE])})
            truth = truth.replacing({IGNORE: BACKGROUND})
        iou = frame_iou(Overlap.of(result, truth))
        self._last_object = self._last_object or max(iou.truths, default=0)
        self._truth_ids.update(iou.truths)
        self._result_ids.update(iou.results)
        if self._unsupervised and len(self._result_ids) > max(MOST_PROPOSALS, len(self._truth_ids)):
            raise InputError(f"{self._origin}: the unsupervised DAVIS measure allows {MOST_PROPOSALS} objects a video")
        nothing = np.zeros(0, np.int32)
        truths = {_EMPTY: nothing} | {each: _outline(truth, each) for each in iou.truths}
        results = {_EMPTY: nothing} | {each: _outline(result, each) for each in iou.results}
        self._frames.append(
            {
                (t, r): (iou.pairs.get((t, r), float(t == r == _EMPTY)), contour_accuracy(b, a, truth.shape))
                for t, a in truths.items()
                for r, b in results.items()
                if self._unsupervised or t == r or _EMPTY in (t, r)
            }
        )

    def per_frame(self, truth: int, result: int) -> Floats:
        """J and F, a row per frame."""
        rows = []
        for frame in self._frames:
            t = truth if (truth, _EMPTY) in frame else _EMPTY
            r = result if (_EMPTY, result) in frame else _EMPTY
            rows.append(frame[t, r])
        return np.array(rows)

    def objects(self) -> list[ObjectJF]:
        """The objects are the ids up to the largest in the first annotation."""
        objects = sorted(each for each in self._truth_ids if each <= self._last_object)
        chosen = self._assign(objects) if self._unsupervised else self._same_ids(objects)
        scored = slice(None) if self._unsupervised else slice(1, -1)
        return [
            ObjectJF(t, r if r > 0 else None, *map(statistics, self.per_frame(t, r)[scored].T))
            for t, r in sorted(chosen.items())
        ]

    def _same_ids(self, objects: list[int]) -> dict[int, int]:
        if len(self._frames) < 3:
            raise InputError(f"{self._origin}: J and F skip the first and last frame, so they need three; use iou")
        if strangers := sorted(each for each in self._result_ids - self._truth_ids if each > self._last_object):
            raise InputError(
                f"{self._origin}: has ids that the truth lacks ({listing(strangers)}); "
                "use --metrics jf-unsupervised if the ids are the method's own"
            )
        return {each: each for each in objects}

    def _assign(self, objects: list[int]) -> dict[int, int]:
        # The reference reads ids 1 to the largest as proposals, used or not, and pads them to the number of objects.
        largest = max(self._result_ids, default=0)
        unused = max(largest if largest <= MOST_PROPOSALS else 0, len(objects)) - len(self._result_ids)
        proposals = [*self._result_ids, *range(_EMPTY, _EMPTY - unused, -1)]
        return best_pairs({(t, r): float(self.per_frame(t, r).mean()) for t in objects for r in proposals})
