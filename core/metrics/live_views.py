"""The error views and the timeline's rows, from what the live scorer already knows."""

from collections.abc import Mapping
from itertools import combinations

from ..errors import InputError
from ..labels.runs import IGNORE
from ..labels.segmentation import Segmentation, independent
from . import explain
from .counts import pooled
from .live import LiveScorer
from .overlap import Overlap, winners
from .report import Course, Explanation
from .vpr import volume_counts


def pair_totals(truths: Mapping[str, Segmentation]) -> dict[tuple[str, str], Overlap]:
    """For each two annotators, their overlap on the frames that both finished."""
    return {
        (a, b): Overlap.total([Overlap.of(truths[a].labels(frame), truths[b].labels(frame)) for frame in shared])
        for a, b in combinations(truths, 2)
        if (shared := sorted(truths[a].frames.keys() & truths[b].frames.keys()))
    }


class InspectingScorer(LiveScorer):
    view: str | None = None
    _pair_totals: dict[tuple[str, str], Overlap] | None = None
    _last_course_about: object = None

    def show(self, view: str | None) -> None:
        self.view = view

    def forgotten(self) -> None:
        self._pair_totals = self._last_course_about = None

    def _reference(self) -> str | None:
        """Views that need one annotator take the one whom the result fits best."""
        known = self.levels[self.level]
        if self.video_scores(known).volume is None:
            return None
        present = self.counted.get(self.frame) or known.volume
        return max(present, key=lambda name: known.volume[name].f or 0, default=None)

    def explanation(self) -> Explanation | None:
        """None until the scores that it explains are known, and where a file cannot be read: the report says so."""
        try:
            return self._explain() if self.view else None
        except InputError:
            return None

    def _explain(self) -> Explanation | None:
        known, frame, names = self.levels[self.level], self.frame, self.counted.get(self.frame, ())
        if self.view == "disagreement":
            people = independent({name: side for name, side in self.sides.items() if side.is_annotation})
            self._pair_totals = self._pair_totals or pair_totals(people)
            maps = {name: side.labels(frame) for name, side in people.items() if frame in side.frames}
            return explain.explain_disagreement(maps, self._pair_totals) if len(maps) > 1 else None
        if self.view == "boundary":
            if frame not in known.boundary:
                return None
            truths = [self.true_boundaries(name, frame) for name in names]
            matches = [known.matches[frame][name] for name in names]
            return explain.explain_boundaries(
                self.matcher(frame, self.level).result, truths, matches, self.result.shape(frame)
            )
        if self.view is None or (reference := self._reference()) is None:
            return None
        totals = {name: each.total() for name, each in known.sums.items()}
        if self.view == "matched" and frame in self.result.frames:
            return explain.in_true_ids(self.result.labels(frame, self.level), totals[reference])._replace(
                annotator=reference
            )
        if not names:
            return None
        result = self.result.labels(frame, self.level)
        if self.view == "objects":
            return explain.explain_objects(result, self.truths[reference].labels(frame), totals[reference])._replace(
                annotator=reference
            )
        return explain.explain_volumes(
            self.view, result, {name: self.truths[name].labels(frame) for name in names}, totals
        )

    def new_course(self) -> Course | None:
        """None if it is the same as last time, since a long video's takes a while to make and to send."""
        about = self.level, self.counted, len(self.levels[self.level].boundary)
        if about == self._last_course_about:
            return None
        course, self._last_course_about = self.course(), about
        return course

    def course(self) -> Course:
        known = self.levels[self.level]
        for frame in self.counted.keys() - known.frame_volume.keys():
            if len(known.overlaps[frame]) == len(self.counted[frame]):
                known.frame_volume[frame] = pooled(map(volume_counts, known.overlaps[frame].values()))
        reference = max(known.volume, key=lambda name: known.volume[name].f or 0, default="")
        covers: dict[int, dict[int, int]] = {}
        for frame in self.counted:
            if table := known.overlaps[frame].get(reference):
                for true, found in zip(*(side.tolist() for side in winners(table.transposed())), strict=True):
                    covers.setdefault(true, {})[frame] = found
        covers.pop(IGNORE, None)
        boundary, volume = (
            {frame: counts.f for frame, counts in each.items() if frame in self.counted}
            for each in (known.boundary, known.frame_volume)
        )
        return Course(boundary, volume, reference, dict(sorted(covers.items())))
