"""Handing work in, approving it and returning it.

Each verdict lives in its author's own file and names the content that it judged. It lists the verdicts that its author
had seen, so their order needs no clock.
"""

import hashlib
import secrets
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import msgspec

from ...errors import InputError
from ..annotation import Annotation, Changes, Key, Outcome, Verdict, VideoFacts
from ..annotation_segmentation import AnnotationSegmentation
from ..regions import Region
from ..segmentation import Segmentation
from .comments import Thread, threads
from .edits import Edit, change_video

WorkStatus = Literal["to do", "in progress", "done", "returned", "reopened", "approved", "reviewed"]
"""Work that is "done" is handed in, and "reopened" was changed after its approval. "reviewed" is self-declared."""
APPROVED: tuple[WorkStatus, ...] = ("approved", "reviewed")
StoredNumber = Callable[[int], int]


class Standing(NamedTuple):
    """Where one annotator's work on one video stands."""

    status: WorkStatus
    reviewer: str = ""
    """Who approved or returned it."""
    note: str = ""


def has_labels(annotation: Annotation) -> bool:
    return bool(annotation.entries or annotation.tubes or annotation.done)


def has_only_reviewed(work: Segmentation) -> bool:
    """Somebody who has commented or given a verdict, and labelled nothing, is not one of the video's annotators."""
    annotation = work.annotation if isinstance(work, AnnotationSegmentation) else None
    if annotation is None or has_labels(annotation) or annotation.facts.status:
        return False
    return bool(annotation.comments or annotation.verdicts)


def _described(region: Region, stored: StoredNumber) -> object:
    spans = [(each.attribute, stored(each.first), stored(each.last), each.value) for each in region.spans]
    return region.id, region.name, region.category, sorted(region.attributes.items()), spans, region.stuff


def content_digest(annotation: Annotation, stored: StoredNumber = int) -> str:
    """Changes with anything that is exported as truth, and not with colours, locks, cuts or comments.

    Frames enter under their stored numbers, so it stays the same when the pictures are renumbered.
    """
    content = (
        [_described(region, stored) for region in annotation.stacked()],
        sorted((stored(frame), annotation.frame_digest(frame)) for frame in annotation.entries),
        sorted(map(stored, annotation.done)),
        [(region, annotation.tube_digest(region, stored)) for region in sorted(annotation.tubes)],
        annotation.facts.camera,
        bool(annotation.tubes) and annotation.facts.is_complete,  # frames beyond the boxes then count as empty
    )
    return hashlib.sha256(msgspec.msgpack.encode(content)).hexdigest()


def reopening_self_reviewed(annotation: Annotation, edit: Edit) -> Edit:
    """The status "reviewed" names no content, so the edit that changes the labels has to take it back."""
    if annotation.facts.status != "reviewed":
        return edit
    edited = annotation.copy()
    edited.apply(edit.changes)
    if edited.facts.status != "reviewed" or content_digest(edited) == content_digest(annotation):
        return edit
    return Edit(edit.label, {**edit.changes, **change_video(edited, "", status="done").changes})


def is_review_only(changes: Changes) -> bool:
    return all(key.kind in ("comment", "verdict") for key in changes)


class TeamWork:
    """Everybody's work on one video, read for its comments and verdicts. It follows the annotations' edits."""

    def __init__(self, annotations: Mapping[str, Annotation], stored: StoredNumber = int) -> None:
        self.annotations, self._stored = annotations, stored

    @classmethod
    def of(cls, everyone: Mapping[str, Segmentation], stored: StoredNumber | None = None) -> "TeamWork":
        """A linked dataset's labels are nobody's work in the project, and are left out."""
        works = {name: each for name, each in everyone.items() if isinstance(each, AnnotationSegmentation)}
        stored = stored or next((each.stored_number for each in works.values()), int)
        return cls({name: each.annotation for name, each in works.items()}, stored)

    def digest(self, annotator: str) -> str:
        return content_digest(self.annotations[annotator], self._stored)

    def threads(self, annotator: str | None = None) -> list[Thread]:
        """All, or those that concern one annotator: on their work, on nobody's in particular, or with their words."""
        return [
            thread
            for thread in threads(self.annotations)
            if annotator is None
            or self._is_on(thread, annotator)
            or any(author == annotator for author, _ in thread.messages)
        ]

    def open_comments(self, annotator: str) -> int:
        """On their work or on nobody's in particular."""
        return sum(self._is_on(thread, annotator) and not thread.resolved for thread in threads(self.annotations))

    def _is_on(self, thread: Thread, annotator: str) -> bool:
        return thread.first.about == annotator or thread.first.about not in self.annotations

    def _verdicts_on(self, annotator: str) -> dict[int, tuple[str, Verdict]]:
        """With their authors. Verdicts on a name that is gone belong to the work that has their content."""
        everything = {
            number: (author, verdict)
            for author, each in self.annotations.items()
            for number, verdict in each.verdicts.items()
            if not each.facts.derived or verdict.annotator == author  # a copy repeats its original's verdicts
        }
        names = {annotator}
        if orphans := [each for _, each in everything.values() if each.annotator not in self.annotations]:
            digest = self.digest(annotator)
            names |= {each.annotator for each in orphans if each.content == digest}
        if not self.annotations[annotator].facts.derived:  # a renamed annotator has handed in under the old name
            own = self.annotations[annotator].verdicts.values()
            names |= {x.annotator for x in own if x.outcome == "handed in" and x.annotator not in self.annotations}
        return {number: pair for number, pair in everything.items() if pair[1].annotator in names}

    def standing(self, annotator: str) -> Standing:
        """Of two verdicts that were given without knowing each other, a return wins."""
        if (annotation := self.annotations.get(annotator)) is None:
            return Standing("to do")
        verdicts = self._verdicts_on(annotator)
        outdated = {number for _, verdict in verdicts.values() for number in verdict.replaces}
        current = [verdicts[number] for number in sorted(verdicts.keys() - outdated)]
        for author, verdict in current:
            if verdict.outcome == "returned":
                return Standing("returned", author, verdict.note)
        approvals = [(author, verdict) for author, verdict in current if verdict.outcome == "approved"]
        digest = self.digest(annotator) if approvals else ""
        for author, verdict in approvals:
            if verdict.content == digest:
                return Standing("approved", author, verdict.note)
        if approvals and not any(x.outcome == "handed in" and x.content == digest for _, x in current):
            return Standing("reopened", approvals[0][0])
        return Standing(annotation.facts.status or ("in progress" if has_labels(annotation) else "to do"))

    def _verdict(self, annotator: str, outcome: Outcome, note: str = "") -> dict[Key, Verdict]:
        seen = tuple(sorted(self._verdicts_on(annotator)))
        verdict = Verdict(annotator, outcome, self.digest(annotator), seen, note, datetime.now(UTC).isoformat())
        return {Key("verdict", 0, secrets.randbits(62) + 1): verdict}

    def hand_in(self, annotator: str) -> Edit:
        """For the annotator's own file. Work that is approved, or handed in already, stays as it is."""
        if self.standing(annotator).status in ("approved", "done"):
            return Edit("Hand in", {})
        facts: VideoFacts = msgspec.structs.replace(self.annotations[annotator].facts, status="done")
        handed_in = self.annotations[annotator].copy()
        handed_in.apply({Key("video"): facts})
        after = TeamWork({**self.annotations, annotator: handed_in}, self._stored)
        return Edit("Hand in", {Key("video"): facts, **after._verdict(annotator, "handed in")})

    def judge(self, reviewer: str, annotator: str, outcome: Literal["approved", "returned"], note: str) -> Edit:
        """For the reviewer's own file."""
        label = f"{'Approve' if outcome == 'approved' else 'Return'} {annotator}’s work"
        if annotator == reviewer:
            raise InputError("Your own work is approved or returned by somebody else. Hand it in.")
        annotation = self.annotations.get(annotator)
        if annotation is None or not (has_labels(annotation) or annotation.facts.is_complete):
            raise InputError(f"{annotator} has no work on this video to review")
        if outcome == "returned" and not (note or self.open_comments(annotator)):
            raise InputError(f"Tell {annotator} what to change, in a note or a comment")
        if self.standing(annotator) == Standing(outcome, reviewer, note):
            return Edit(label, {})
        return Edit(label, {**self._verdict(annotator, outcome, note)})
