"""What the commands do, for Python programs that have paths rather than arrays."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import InputError, listing
from ..labels.runs import NO_ANSWER, LabelMap
from ..labels.views import OneLevel
from ..project.sources import read_source
from . import evaluate as scoring
from .benchmark import Benchmark
from .failures import list_failures
from .pairing import PairOptions
from .tallies.base import Json
from .tallies.table import to_json


def evaluate(
    truth: Path | str,
    result: Path | str,
    metrics: Sequence[str] = (),
    *,
    subset: str | None = None,
    split: str | None = None,
    videos: list[str] | None = None,
    resize: bool = False,
) -> Json:
    """What `tubelab evaluate --json` writes."""
    options = PairOptions(subset, resize)
    (scored,) = Benchmark(
        read_source(Path(truth)), [read_source(Path(result))], metrics, options, split, videos
    ).evaluations()
    return to_json(scored.videos, scored.metrics)


def agreement(
    truth: Path | str, metrics: Sequence[str] = ("bpr", "vpr", "length"), *, subset: str | None = None
) -> Json:
    """What `tubelab agreement --json` writes."""
    scored = scoring.agreement(read_source(Path(truth)), metrics, PairOptions(subset))
    return to_json(scored.videos, scored.metrics)


def read_labels(
    source: Path | str, video: str | None = None, annotator: str | None = None, level: int = 1
) -> dict[str, Array]:
    """One video's label maps by frame name, from a project or any format. -1 is "ignore" and -2 "no answer"."""
    dataset = read_source(Path(source))
    clips = dataset.select(videos=None if video is None else [video])
    if len(clips) != 1:
        raise InputError(f"{source}: name one of its videos: {listing(dataset.clips)}")
    found = clips[0].as_truth()
    if (len(found) != 1 and annotator is None) or (annotator is not None and annotator not in found):
        raise InputError(f"{source}: name one of its annotators: {listing(found) or 'it has none'}")
    chosen = OneLevel(found[annotator or next(iter(found))], level - 1)
    return {name: _signed(chosen.labels(frame)) for frame, name in chosen.frames.items()}


def _signed(labels: LabelMap) -> Array:
    values = labels.values.astype(np.int64)
    values[values >= NO_ANSWER] -= 2**32
    return np.repeat(values.astype(np.int32) if values.max() < 2**31 else values, labels.lengths).reshape(labels.shape)


def failures(truth: Path | str, result: Path | str, *, videos: list[str] | None = None) -> list[Json]:
    """What `tubelab failures --json` writes."""
    found, _ = list_failures(read_source(Path(truth)), read_source(Path(result)), videos=videos)
    return [failure.to_json() for failure in found]
