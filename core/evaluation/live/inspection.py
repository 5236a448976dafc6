"""The error views and the timeline's rows, from what the live scorer already knows."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from itertools import combinations

from ...errors import InputError
from ...labels.annotation import Changes
from ...labels.runs import IGNORE
from ...labels.segmentation import Segmentation, independent
from ...metrics.base import AnyMetric, Json
from ...metrics.bpr import BPR, match_of
from ...metrics.clear import CLEAR
from ...metrics.counting.contingency import ContingencyTable, winners
from ...metrics.registry import find_metrics
from ...metrics.tracking import TrackingMetric
from ...metrics.vpr import VPR, volume_counts
from ..accumulator import by_boxes
from ..defaults import live_metrics, own_metrics
from . import explain
from .boxes import MatchedVideo, by_partners
from .ledger import Ledger
from .objects import Curves, gather_curves, object_table
from .report import Explanation, IdSwitch, ScoreTimeline
from .scorer import LiveScorer, failing_alone

_FRAMES_A_STEP = 16


def pair_totals(truths: Mapping[str, Segmentation]) -> dict[tuple[str, str], ContingencyTable]:
    """For each two annotators, their table on the frames that both finished."""
    return {
        (a, b): ContingencyTable.total([ContingencyTable.of(truths[a].labels(n), truths[b].labels(n)) for n in shared])
        for a, b in combinations(truths, 2)
        if (shared := sorted(truths[a].frames.keys() & truths[b].frames.keys()))
    }


def _best_fit(totals: Mapping[str, ContingencyTable]) -> str:
    """Views that need one annotator take the one whom the result fits best."""
    return max(totals, key=lambda name: volume_counts(totals[name]).f or 0, default="")


def _covering(table: ContingencyTable | None) -> list[tuple[int, int]]:
    """Each true id with the result's id that covers most of it."""
    return list(zip(*(side.tolist() for side in winners(table.transposed())), strict=True)) if table else []


class InspectingScorer(LiveScorer):
    """A live scorer that also shows where the scores are lost. The views of volumes need VPR among its metrics."""

    view: str | None = None
    _pair_totals: dict[tuple[str, str], ContingencyTable] | None = None
    _timeline: ScoreTimeline | None = None
    _last_timeline_of: object = None

    def show(self, view: str | None) -> None:
        self.view = view

    def edit(self, name: str, changes: Changes) -> None:
        super().edit(name, changes)
        self._pair_totals = None

    def _totals(self) -> dict[str, ContingencyTable]:
        """The whole video's table with each annotator, once all are known."""
        ledger = self.ledgers[self.level].get(VPR.name)
        return ledger.totals() if ledger and not ledger.pending else {}

    def explanation(self) -> Explanation | None:
        """None until the scores that it explains are known, and where a file cannot be read: the report says so."""
        try:
            if self.view == "disagreement":
                return self._explain_disagreement()
            if self.view == "boundary":
                return self._explain_boundaries()
            return self._explain_volumes(self.view) if self.view else None
        except InputError:
            return None

    def _explain_disagreement(self) -> Explanation | None:
        people = independent({name: side for name, side in self.sides.items() if side.is_annotation})
        self._pair_totals = self._pair_totals or pair_totals(people)
        maps = {name: side.labels(self.frame) for name, side in people.items() if self.frame in side.frames}
        return explain.explain_disagreement(maps, self._pair_totals) if len(maps) > 1 else None

    def _explain_boundaries(self) -> Explanation | None:
        pairs = list(self.pairs(self.frame, self.level).values()) if BPR.can_score(self.result.content) else []
        if not pairs:
            return None
        result, truths = pairs[0].result, [pair.truth.boundaries for pair in pairs]
        return explain.explain_boundaries(result.boundaries, truths, list(map(match_of, pairs)), result.shape)

    def _explain_volumes(self, view: str) -> Explanation | None:
        totals, pairs = self._totals(), self.pairs(self.frame, self.level)
        if not totals or not (pairs or (view == "matched" and self.frame in self.result.frames)):
            return None
        result = next(iter(pairs.values())).result.labels if pairs else self.result.labels(self.frame, self.level)
        if view not in ("matched", "objects"):
            return explain.explain_volumes(
                view, result, {name: pair.truth.labels for name, pair in pairs.items()}, totals
            )
        reference = _best_fit({name: totals[name] for name in pairs or totals})
        if view == "matched":
            return explain.in_true_ids(result, totals[reference])._replace(annotator=reference)
        return explain.explain_objects(result, pairs[reference].truth.labels, totals[reference])._replace(
            annotator=reference
        )

    def _plan(self) -> Iterator[None]:
        yield from super()._plan()
        if (state := (self.level, self.revision)) != self._last_timeline_of:
            self._timeline = yield from self._make_timeline()
            self._last_timeline_of = state

    def new_timeline(self) -> ScoreTimeline | None:
        """Once there is no work left. None if it is the same as last time, since a long video's is slow to send."""
        if self._failure:
            self._last_timeline_of = None
            return ScoreTimeline({}, "", {})
        timeline, self._timeline = self._timeline, None
        return timeline

    def _shown_ledgers(self) -> list[Ledger]:
        return [ledger for each in self.metrics if (ledger := self.ledgers[self.level].get(each.name))]

    def _make_timeline(self) -> Generator[None, None, ScoreTimeline]:
        figures: dict[str, tuple[str, dict[int, float | None]]] = {}
        for ledger in self._shown_ledgers():
            key, heading = next(iter(ledger.metric.figures.items()))
            by_frame: dict[int, float | None] = {}
            figures[ledger.metric.name] = heading, by_frame
            for frames in self._in_steps(self.counted):
                by_frame |= {n: each.get(key) for n in frames if (each := self.frame_figures(ledger, n))}
                yield
        reference = _best_fit(self._totals())
        timeline = ScoreTimeline(figures, reference, (yield from self._covers(reference)))
        for ledger in self._shown_ledgers():
            with failing_alone(ledger):
                if self.video_figures(ledger) and (rows := ledger.objects()):
                    return (yield from self._with_objects(timeline, ledger, rows))
        return timeline

    @staticmethod
    def _in_steps(frames: Iterable[int]) -> Iterator[list[int]]:
        ordered = sorted(frames)
        return (ordered[first : first + _FRAMES_A_STEP] for first in range(0, len(ordered), _FRAMES_A_STEP))

    def _covers(self, reference: str) -> Generator[None, None, dict[int, dict[int, int]]]:
        covers: dict[int, dict[int, int]] = {}
        for frames in self._in_steps(self.counted if reference else ()):
            for frame in frames:
                for true, found in self.ledgers[self.level][VPR.name].derived(
                    self.positions[frame], reference, _covering
                ):
                    covers.setdefault(true, {})[frame] = found
            yield
        covers.pop(IGNORE, None)
        return dict(sorted(covers.items()))

    def _matched(self, ledger: Ledger, annotator: str, partners: dict[int, int | None]) -> MatchedVideo | None:
        """By the ledger's metric, if it has a matching, and if any metric keeps the video's detections."""
        metric, ledgers = ledger.metric, (ledger, *self.ledgers[self.level].values())
        tracked = next((x for x in ledgers if isinstance(x.metric, TrackingMetric) and self.video_figures(x)), None)
        if not (tracked and tracked.scored and (tracked is ledger or partners)):
            return None
        match = metric.matches if isinstance(metric, TrackingMetric) else by_partners(partners)
        return MatchedVideo(tracked.totals()[annotator], self.frames, annotator, tracked.scored, match)

    def _with_objects(
        self, timeline: ScoreTimeline, ledger: Ledger, rows: list[Json]
    ) -> Generator[None, None, ScoreTimeline]:
        curves: dict[str, Curves] = {}
        switches: dict[str, list[IdSwitch]] = {}
        annotators = list(dict.fromkeys(row["annotator"] for row in rows))
        reference = timeline.annotator or annotators[0]
        for name in annotators:
            partners = {x["object"]: x["result_id"] for x in rows if x["annotator"] == name and "result_id" in x}
            if matched := self._matched(ledger, name, partners):
                switches[name] = matched.switches
                if name == reference:
                    timeline = timeline._replace(boxes=matched.verdicts(ledger.metric.title), switches=matched.switches)
            if matched and isinstance(ledger.metric, TrackingMetric):
                curves[name] = matched.curves()
                continue
            scores = []
            for frames in self._in_steps(frame for frame, names in self.counted.items() if name in names):
                scores += [(n, ledger.object_scores(self.positions[n], name, partners, self.video)) for n in frames]
                yield
            curves[name] = gather_curves(scores)
        return timeline._replace(annotator=reference, objects=object_table(ledger.metric, rows, curves, switches))


def window_scorer(
    sides: Mapping[str, Segmentation],
    subject: str,
    subset: str | None = None,
    chosen: Sequence[str] = (),
    benchmark: Sequence[str] = (),
) -> InspectingScorer:
    """For the chosen metrics and the benchmark's own, with those beside them that the views need."""
    result, contents = sides[subject], {side.content for side in sides.values()}
    preferred = own_metrics(benchmark, (side for name, side in sides.items() if name != subject))
    shown = find_metrics([*chosen, *live_metrics(preferred, contents, len(result.levels) > 1)]) or (VPR,)
    needed: list[AnyMetric] = [CLEAR] if "boxes" in contents else [] if by_boxes(shown, result) else [VPR]
    return InspectingScorer(sides, subject, subset, shown, needed)
