"""What the per-object measures return. Importing this compiles nothing."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from .counts import f_measure


class Statistics(NamedTuple):
    mean: float
    recall: float
    """The share of frames above 0.5."""
    decay: float
    """The first quarter's mean minus the last quarter's."""


class ObjectJF(NamedTuple):
    truth: int
    result: int | None
    j: Statistics
    f: Statistics


class ObjectIou(NamedTuple):
    truth: int
    result: int | None
    iou: float
    category: str = ""


class FbmsScore(NamedTuple):
    precision: float
    recall: float
    objects: int
    """Regions with F above 0.75, less one for the background."""
    true_objects: int
    density: float
    """The share of each region that the result covers, averaged over regions."""

    @property
    def f(self) -> float:
        return f_measure(self.precision, self.recall)


def summarise_fbms(scores: Sequence[FbmsScore]) -> FbmsScore:
    precision, recall, objects, true_objects, density = zip(*scores, strict=True)
    return FbmsScore(fmean(precision), fmean(recall), sum(objects), sum(true_objects), fmean(density))
