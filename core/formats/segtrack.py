"""SegTrack: `GroundTruth/<video>/`, with a subfolder per object where there are several."""

from pathlib import Path

from .dataset import Dataset, ReadOptions
from .layout import child, enclosing
from .masks import read_mask_dataset

_GROUND_TRUTH = ("groundtruth", "ground-truth")


def read(path: Path, options: ReadOptions) -> Dataset | None:
    labels = path if enclosing(path, *_GROUND_TRUTH) else child(path, *_GROUND_TRUTH)
    return read_mask_dataset(path, labels, "segtrack") if labels else None
