"""BPR and VPR that follow edits: an edit replaces the counts of the frames it touched, and nothing else.

The work is cut into small steps, the most urgent first, so that whoever drives it can answer between them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

from natsort import natsorted

from ..arrays import Positions
from ..errors import InputError, listing, size_text
from ..labels.annotation import Changes
from ..labels.boundaries import thin_boundaries
from ..labels.painted import LeftOut, Painted
from ..labels.segmentation import Segmentation, independent
from ..labels.subsets import CAMERA_SUBSETS, RegionSubset, UnsetAttributes, camera_matches
from .bpr import Match, combine, match_annotator
from .counts import Counts, pooled
from .matching import BoundaryMatcher
from .overlap import Overlap, OverlapSum
from .report import LiveReport, Scores
from .vpr import volume_counts

Step = Callable[[], None]


@dataclass
class KnownLevel:
    """What is known at one level. Dictionaries are by frame, then by annotator."""

    overlaps: dict[int, dict[str, Overlap]] = field(default_factory=lambda: defaultdict(dict))
    matches: dict[int, dict[str, Match]] = field(default_factory=lambda: defaultdict(dict))
    sums: dict[str, OverlapSum] = field(default_factory=lambda: defaultdict(OverlapSum))
    volume: dict[str, Counts] = field(default_factory=dict)
    boundary: dict[int, Counts] = field(default_factory=dict)
    frame_volume: dict[int, Counts] = field(default_factory=dict)

    def forget(self, frame: int, annotators: Iterable[str]) -> None:
        self.frame_volume.pop(frame, None)
        self.boundary.pop(frame, None)
        for name in annotators:
            self.matches[frame].pop(name, None)
            if (old := self.overlaps[frame].pop(name, None)) is not None:
                self.sums[name].add(-old)
                self.volume.pop(name, None)


class LiveScorer:
    def __init__(self, sides: Mapping[str, Segmentation], subject: str, subset: str | None = None) -> None:
        """Scores `sides[subject]` against all other sides. `edit` changes those that are `Painted`."""
        self.sides, self._subject, self._subset = dict(sides), subject, subset
        self.result = sides[subject]
        self.truths = independent({name: sides[name] for name in natsorted(sides) if name != subject})
        if subset and subset not in CAMERA_SUBSETS:
            self.truths = {name: RegionSubset(truth, subset) for name, truth in self.truths.items()}
        self.levels = [KnownLevel() for _ in self.result.levels]
        self.frame, self.level, self._painter = 0, 0, ""
        self.counted: dict[int, tuple[str, ...]] = {}
        self._provisional = False
        self._reason = self._failure = ""
        self._boundaries: dict[tuple[str, int], Positions] = {}
        self._unset: dict[tuple[str, int], tuple[list[str], bool]] = {}
        self._matcher: tuple[tuple[int, int], BoundaryMatcher] | None = None
        self._steps: Iterator[Step] = iter(())
        self._recount()

    def focus(self, frame: int, level: int, painter: str = "") -> None:
        """`painter`'s work on `frame` counts even while it is unfinished."""
        self.frame, self.level, self._painter = frame, min(level, len(self.levels) - 1), painter
        self._recount()

    def edit(self, name: str, changes: Changes) -> None:
        side = self.sides.get(name)
        if not isinstance(side, Painted):
            return
        touched = side.annotation.apply(changes)
        if self._subset:
            touched = touched.union(*(side.annotation.frames_of(key.id) for key in changes if key.kind == "region"))
        for frame in touched:
            self._boundaries.pop((name, frame), None)
            self._unset.pop((name, frame), None)
            for level in self.levels:
                level.forget(frame, self.truths if name == self._subject else [name])
        if name == self._subject:
            self._matcher = None
        self.forgotten()
        self._recount()

    def forgotten(self) -> None:
        """For subclasses that keep more."""

    def step(self) -> bool:
        """Do the most urgent piece of work. False once there is none."""
        try:
            work = next(self._steps, None)
            if work:
                work()
        except InputError as error:
            self._failure, self._steps = str(error), iter(())
            return False
        return work is not None

    def progress_in_view(self) -> tuple[int, bool]:
        """Changes when a score of the frame and level in focus becomes known."""
        known = self.levels[self.level]
        return len(known.overlaps[self.frame]), self.frame in known.boundary

    def finish(self) -> LiveReport:
        while self.step():
            pass
        return self.report()

    def _frames_of(self, name: str) -> set[int]:
        side = self.sides[name]
        frames = set(side.frames)
        if name == self._painter and isinstance(side, Painted) and side.annotation.is_labelled(self.frame):
            self._provisional = self.frame not in frames
            frames.add(self.frame)
        return frames

    def _recount(self) -> None:
        """Work out which annotators count on which frames, and drop what no longer holds."""
        self._provisional, self._failure = False, ""
        answered = self._frames_of(self._subject)
        counted: dict[int, tuple[str, ...]] = defaultdict(tuple)
        for name in self.truths:
            for frame in self._frames_of(name):
                counted[frame] += (name,)
        lacking = sorted(counted.keys() - answered)
        for frame in lacking:
            del counted[frame]
        for frame, names in self.counted.items():
            if (now := counted.get(frame, ())) != names:
                for level in self.levels:
                    level.forget(frame, set(names) - set(now))
                    level.matches[frame].clear()  # tie-breaking depends on who else is there
        self.counted = dict(sorted(counted.items()))
        self._reason = ""
        if lacking and not self.result.is_annotation:
            self._reason = f"The result lacks annotated frames: {listing(lacking, 5)}."
        elif not self.counted:
            self._reason = "No frame is finished on both sides." if lacking else "There is no finished frame yet."
        self._steps = self._plan()

    def _check_subset(self) -> None:
        if self._subset in CAMERA_SUBSETS and not camera_matches("this video", self.truths, self._subset):
            raise InputError(f"This video is not in the {self._subset} subset.")
        views = {name: truth for name, truth in self.truths.items() if isinstance(truth, RegionSubset)}
        places = [(name, frame) for frame, names in self.counted.items() for name in names if name in views]
        for name, frame in places:
            if (name, frame) not in self._unset:
                self._unset[name, frame] = views[name].unset(frame), bool(views[name].members(frame))
        if unset := {f"{place[0]}: {what}": None for place in places for what in self._unset[place][0]}:
            raise UnsetAttributes(str(self._subset), list(unset))
        if places and not any(self._unset[place][1] for place in places):
            raise InputError(f"No region of this video is in the {self._subset} subset.")

    def _plan(self) -> Iterator[Step]:
        if self._subset:
            self._check_subset()
        frames = sorted(self.counted, key=lambda frame: frame != self.frame)
        other_levels = [level for level in range(len(self.levels)) if level != self.level]
        for levels in ([self.level], other_levels):
            for frame in frames:  # a file holds all levels of a frame, so frames are the outer loop
                for level in levels:
                    known, names = self.levels[level], self.counted[frame]
                    if self.result.has_regions and len(known.overlaps[frame]) < len(names):
                        yield partial(self._add_overlaps, frame, level)
                    if frame not in known.boundary:
                        yield from (partial(self._add_match, frame, level, name) for name in names)

    def _check_shape(self, frame: int, name: str) -> None:
        shape, true_shape = self.result.shape(frame), self.truths[name].shape(frame)
        if shape != true_shape:
            raise InputError(f"{self.result.origin(frame)}: is {size_text(shape)}, not {size_text(true_shape)}")

    def _add_overlaps(self, frame: int, level: int) -> None:
        known = self.levels[level]
        for name in self.counted[frame]:
            if name not in known.overlaps[frame]:
                self._check_shape(frame, name)
                table = Overlap.of(self.result.labels(frame, level), self.truths[name].labels(frame))
                known.overlaps[frame][name] = table
                known.sums[name].add(table)
                known.volume.pop(name, None)

    def matcher(self, frame: int, level: int) -> BoundaryMatcher:
        if self._matcher is None or self._matcher[0] != (frame, level):
            self._matcher = (
                (frame, level),
                BoundaryMatcher(thin_boundaries(self.result, frame, level), self.result.shape(frame)),
            )
        return self._matcher[1]

    def true_boundaries(self, name: str, frame: int) -> Positions:
        if (name, frame) not in self._boundaries:
            self._boundaries[name, frame] = thin_boundaries(self.truths[name], frame)
        return self._boundaries[name, frame]

    def _add_match(self, frame: int, level: int, name: str) -> None:
        matches, names = self.levels[level].matches[frame], self.counted[frame]
        if name not in matches:
            self._check_shape(frame, name)
            matches[name] = match_annotator(
                self.matcher(frame, level), self.true_boundaries(name, frame), names.index(name), len(names)
            )
        if len(matches) == len(names):
            self.levels[level].boundary[frame] = combine(list(matches.values()))

    def video_scores(self, known: KnownLevel) -> Scores:
        boundary = pooled(known.boundary.values()) if len(known.boundary) == len(self.counted) else None
        if any(len(known.overlaps[frame]) < len(names) for frame, names in self.counted.items()):
            return Scores(boundary, None)
        for name in known.sums.keys() - known.volume.keys():
            known.volume[name] = volume_counts(known.sums[name].total())
        return Scores(boundary, pooled(known.volume.values()))

    def _frame_scores(self, known: KnownLevel) -> Scores:
        tables = known.overlaps[self.frame].values()
        complete = tables and len(tables) == len(self.counted.get(self.frame, ()))
        return Scores(known.boundary.get(self.frame), pooled(map(volume_counts, tables)) if complete else None)

    def report(self, *, curves: bool = True) -> LiveReport:
        """What is known now. Scores that are still being computed, or cannot be had, are None."""
        reason = self._failure or self._reason
        shown = self.levels[self.level]
        wanted = [known for known in self.levels if not reason and (curves or known is shown)]
        scores = {id(known): self.video_scores(known) for known in wanted}
        frame_reason = "" if self.frame in self.counted else "This frame is not labelled on both sides."
        provisional = self._provisional and self.frame in self.counted
        only_provisional = provisional and (self._painter == self._subject or len(self.counted[self.frame]) == 1)
        return LiveReport(
            frame=self.frame,
            level=self.level,
            levels=list(self.result.levels),
            frame_scores=Scores() if self._failure else self._frame_scores(shown),
            video_scores=scores.get(id(shown), Scores()),
            curve=[scores.get(id(known), Scores()) for known in self.levels] if curves else None,
            finished_frames=len(self.counted) - only_provisional,
            annotators=len({name for names in set(self.counted.values()) for name in names}),
            left_out=sum(LeftOut.of(self.sides.values())) - self._provisional,
            provisional=provisional,
            has_regions=self.result.has_regions,
            frame_reason=self._failure or frame_reason,
            video_reason=reason,
        )
