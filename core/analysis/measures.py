"""The measures as pure functions of numpy arrays.

`result` is one label map (rows × columns) or a video (frames × rows × columns) of whole numbers. `truth` has the same
shape or, for several annotators, is a list of such arrays. 0 is the background, a region like any other, and a negative
value means "ignore". `no_answer` names a value that leaves a result's pixels unlabelled: VSB100 uses 0.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Bools
from ..labels.boundaries import boundary_pixels, thin
from ..labels.runs import NO_ANSWER, LabelMap
from ..labels.segmentation import InMemory
from ..labels.tubes import Box, Tube
from ..metrics.counts import Counts
from ..metrics.iou import tube_iou
from ..metrics.length import Length, Lifetimes, summarise_length
from ..metrics.records import FbmsScore, ObjectIou, ObjectJF, summarise_fbms
from .tallies.base import Tally
from .tallies.clustering import CLUSTERING, Clustering
from .tallies.curves import BOUNDARIES, VOLUMES
from .tallies.davis import SEMI_SUPERVISED, UNSUPERVISED
from .tallies.fbms import FBMS
from .tallies.iou import MASKS
from .tallies.table import tally_video

T = TypeVar("T")


def _dimensions(arrays: Any) -> int:
    return 1 + _dimensions(arrays[0]) if isinstance(arrays, list | tuple) and arrays else int(np.ndim(arrays))


def _maps(video: Any, no_answer: int | None = None) -> list[LabelMap]:
    maps = [LabelMap.from_array(frame) for frame in ([video] if _dimensions(video) == 2 else video)]
    return maps if no_answer is None else [labels.replacing({no_answer: NO_ANSWER}) for labels in maps]


def _score(levels: Sequence[Any], truth: Any, tally: Tally[T], no_answer: int | None = None) -> T:
    results = [_maps(level, no_answer) for level in levels]
    truths = [_maps(each) for each in (truth if _dimensions(truth) > _dimensions(levels[0]) else [truth])]
    shapes = {(len(maps), *labels.shape) for maps in results + truths for labels in maps}
    if len(shapes) != 1 or not all(results + truths):
        raise ValueError(f"result and truth need one shape of frames, rows and columns; found {sorted(shapes)}")
    annotators = {
        str(n): InMemory({frame: [labels] for frame, labels in enumerate(maps)}) for n, maps in enumerate(truths)
    }
    result = InMemory(dict(enumerate(zip(*results, strict=True))), "result")
    return tally_video("arrays", result, annotators, [tally])[tally]


def boundary_map(labels: ArrayLike, *, thinned: bool = True) -> Bools:
    """The boundary pixels of one label map. They lie above and to the left of the true edge.

    >>> boundary_map([[1, 1, 2], [1, 1, 2]]).astype(int).tolist()
    [[0, 1, 0], [0, 1, 0]]
    """
    runs = LabelMap.from_array(labels)
    result = np.zeros(runs.shape, bool)
    result.flat[thin(boundary_pixels(runs), runs.shape) if thinned else boundary_pixels(runs)] = True
    return result


def bpr(result: ArrayLike, truth: ArrayLike) -> Counts:
    """Boundary precision and recall: pixels match one-to-one within 0.75 % of the diagonal.

    >>> scores = bpr([[1, 2, 2, 3]] * 3, [[1, 2, 2, 2]] * 3)
    >>> scores.precision, scores.recall
    (0.5, 1.0)
    """
    return bpr_levels([result], truth)[0]


def bpr_levels(levels: Sequence[ArrayLike] | Array, truth: ArrayLike) -> list[Counts]:
    """`bpr` of each level of a hierarchy. Pass one such list per video to `summarise` for ODS, OSS and AP.

    >>> [scores.recall for scores in bpr_levels([[[1, 2, 3]] * 3, [[1, 1, 1]] * 3], [[1, 1, 2]] * 3)][1]
    0.0
    """
    return _score(list(levels), truth, BOUNDARIES)


def vpr(result: ArrayLike, truth: ArrayLike, *, no_answer: int | None = None) -> Counts:
    """Volume precision and recall. Splitting a true volume costs recall, and leaking into another costs precision.

    >>> scores = vpr([[1, 1, 1, 2, 2, 3]], [[1, 1, 1, 2, 2, 2]])
    >>> scores.precision, scores.recall
    (1.0, 0.75)
    """
    return vpr_levels([result], truth, no_answer=no_answer)[0]


def vpr_levels(levels: Sequence[ArrayLike] | Array, truth: ArrayLike, *, no_answer: int | None = None) -> list[Counts]:
    """`vpr` of each level of a hierarchy.

    >>> [scores.precision for scores in vpr_levels([[[1, 2, 3, 4]], [[1, 1, 1, 1]]], [[1, 1, 2, 2]])]
    [1.0, 0.0]
    """
    return _score(list(levels), truth, VOLUMES, no_answer)


def clustering(result: ArrayLike, truth: ArrayLike, *, no_answer: int | None = None) -> Clustering:
    """Covering, probabilistic Rand index and variation of information, outside the truth's background.

    >>> scores = clustering([[1, 1, 1, 1]], [[1, 1, 2, 2]])
    >>> scores.covering, round(scores.pri, 3), scores.vi
    (0.5, 0.333, 1.0)
    """
    return _score([result], truth, CLUSTERING, no_answer)[0]


def length(result: ArrayLike, *, no_answer: int | None = None) -> Length:
    """How many frames the result's volumes span, and how many volumes there are.

    >>> length([[[1, 2]], [[1, 1]], [[1, 1]]])
    Length(mean=2.0, std=1.0, ncl=2.0)
    """
    lifetimes = Lifetimes()
    for position, labels in enumerate(_maps(result, no_answer)):
        lifetimes.add(position, labels)
    return summarise_length([lifetimes.counts()])


def jf(result: ArrayLike, truth: ArrayLike, *, unsupervised: bool = False) -> list[ObjectJF]:
    """DAVIS's J and F for each object. The semi-supervised form skips the first and last frame and compares equal ids.

    >>> (scores,) = jf([[[0, 1, 1, 1]]] * 3, [[[0, 0, 1, 1]]] * 3)
    >>> round(scores.j.mean, 3), scores.f.mean
    (0.667, 1.0)
    """
    tally = UNSUPERVISED if unsupervised else SEMI_SUPERVISED
    return [each for objects in _score([result], truth, tally).values() for each in objects]


def iou(result: ArrayLike, truth: ArrayLike) -> list[ObjectIou]:
    """Each true object's mean IoU over the frames, with the result id that suits it best. No id serves two objects.

    >>> iou([[0, 7, 7, 7, 7]], [[0, 0, 1, 1, 1]])
    [ObjectIou(truth=1, result=7, iou=0.75, category='')]
    """
    return [each for objects in _score([result], truth, MASKS).values() for each in objects]


def box_iou(result: Mapping[int, ArrayLike], truth: Mapping[int, ArrayLike]) -> list[ObjectIou]:
    """As `iou` for tubes: by id, a row of left, top, width, height per frame, and NaN where the tube is absent.

    >>> box_iou({5: [[0, 0, 10, 5]]}, {1: [[0, 0, 10, 10]]})
    [ObjectIou(truth=1, result=5, iou=0.5, category='')]
    """

    def tubes(boxes: Mapping[int, ArrayLike]) -> list[Tube]:
        rows = {n: enumerate(np.asarray(each, float).reshape(-1, 4)) for n, each in boxes.items()}
        return [
            Tube(n, {frame: Box(*row) for frame, row in each if not np.isnan(row).any()}) for n, each in rows.items()
        ]

    found, true = tubes(result), tubes(truth)
    return tube_iou(found, true, sorted({frame for tube in found + true for frame in tube.boxes}))


def fbms(result: ArrayLike, truth: ArrayLike, *, no_answer: int | None = None) -> FbmsScore:
    """FBMS's precision and recall, averaged over the true regions with the background among them.

    >>> scores = fbms([[0, 0, 0, 1]], [[0, 0, 1, 1]])
    >>> round(scores.precision, 3), scores.recall, scores.objects
    (0.833, 0.75, 0)
    """
    return summarise_fbms(_score([result], truth, FBMS, no_answer))
