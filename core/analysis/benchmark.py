"""A whole run of the benchmark: several results, and for a report also the Human row and the subtasks."""

import dataclasses
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..formats.dataset import Dataset
from ..labels.subsets import UnsetAttributes
from ..progress import Progress, no_progress
from ..project.project import unique_name
from ..project.sources import result_name
from .cache import forget_old_scores
from .evaluate import Evaluation, NothingToScore, agreement, check_metrics, default_metrics, evaluate
from .pairing import PairOptions
from .tallies.base import Json
from .tallies.table import METRICS, to_json

SUBTASKS = {"motion": "Motion segmentation", "non-rigid": "Non-rigid motion", "moving-camera": "Moving camera"}
"""Those of the paper's Table 2."""


@dataclass
class Benchmark:
    truth: Dataset
    results: Sequence[Dataset]
    metrics: Sequence[str] = ()
    """Empty: what suits the truth's format."""
    options: PairOptions = field(default_factory=PairOptions)
    split: str | None = None
    videos: list[str] | None = None
    cache: bool = True
    executor: Executor | None = None
    progress: Callable[[str], Progress] = lambda title: no_progress
    """Gives each stage its progress callback."""
    names: Sequence[str] = ()
    """Of the results. Empty: from their paths."""

    def __post_init__(self) -> None:
        self.metrics = check_metrics(self.metrics or default_metrics(self.truth, self.results))
        forget_old_scores()
        self.names = self.names or self._names_from_paths()

    def _names_from_paths(self) -> list[str]:
        plain = [
            result_name(each, self.truth.clips if each.single and not self.truth.single else ())
            for each in self.results
        ]
        names: list[str] = []
        for name, result in zip(plain, self.results, strict=True):
            telling = Path(result.path.parent.name, name).as_posix() if plain.count(name) > 1 else name
            names.append(unique_name(telling, names))
        return names

    def _arguments(self, title: str) -> dict[str, Any]:
        return {"split": self.split, "cache": self.cache, "executor": self.executor, "progress": self.progress(title)}

    def evaluations(self) -> list[Evaluation]:
        return [
            evaluate(
                self.truth, result, self.metrics, self.options, name=name, videos=self.videos, **self._arguments(name)
            )
            for name, result in zip(self.names, self.results, strict=True)
        ]

    def human(self, like: Evaluation) -> Evaluation | None:
        """On the videos of `like`. None where there are not two annotators to compare."""
        metrics = [metric for metric in self.metrics if METRICS[metric].human]
        videos = [video.name for video in like.videos]
        try:
            return (
                agreement(self.truth, metrics, self.options, videos=videos, **self._arguments("Human"))
                if metrics
                else None
            )
        except NothingToScore:
            return None

    def subtask(self, subset: str) -> "tuple[Benchmark, list[Evaluation]] | InputError":
        """Or why it cannot be scored."""
        metrics = [metric for metric in self.metrics if metric in ("bpr", "vpr")]
        narrowed = dataclasses.replace(self, metrics=metrics, options=dataclasses.replace(self.options, subset=subset))
        try:
            return narrowed, narrowed.evaluations()
        except (UnsetAttributes, NothingToScore) as error:
            return error


def figures_of(evaluations: Sequence[Evaluation | None]) -> dict[str, Json]:
    figures: dict[str, Json] = {}
    for each in filter(None, evaluations):
        figures[unique_name(each.name, figures)] = to_json(each.videos, each.metrics)
    return figures
