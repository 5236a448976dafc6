"""What is being looked at. Panels read it and listen to it; none of them knows another."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from ...core.evaluation.live.report import Explanation
from ...core.labels.annotation import Annotation, Changes
from ...core.labels.annotation_segmentation import AnnotationSegmentation
from ...core.labels.editing.comments import Thread
from ...core.labels.editing.verdicts import TeamWork, has_labels, has_only_reviewed, is_review_only
from ...core.labels.regions import Region
from ...core.labels.segmentation import Segmentation, independent
from ...core.labels.tubes import Tube
from ...core.project.document import Change
from ...core.project.videos import OpenVideo
from ...core.review.findings import Finding
from .layers import Layer, LayerKey, LayerStyle, Mode, make_layers
from .parts import Analysis, Display, Playhead, Remarks, Selection


class Pin(NamedTuple):
    """The place of a comment."""

    frame: int
    x: float
    y: float


class ViewState(QObject):
    """The open video with its layers, the parts in `parts.py`, and the signals for all of them. A window owns one."""

    video_changed = Signal()
    layers_changed = Signal()
    """Layers came or went."""
    labels_changed = Signal(object)
    """With the document's `Change`."""
    colleague_changed = Signal(str, object)
    """With the annotator and the `Changes` to their work."""
    frame_changed = Signal()
    selection_changed = Signal()
    display_changed = Signal()
    """Also when a layer's style has changed."""
    analysis_changed = Signal()
    went_to_object = Signal()
    """The user was taken to an object, which a zoomed view may not show."""
    remarks_changed = Signal()
    problem = Signal(str)
    """Something went wrong. The message stays over the picture until it is dismissed."""
    hint = Signal(str)
    """A passing word in the status bar."""

    def __init__(self) -> None:
        super().__init__()
        self.video: OpenVideo | None = None
        self.annotator = ""
        """Whose work is shown as the "own" layer and in the panels. That is the user, except during a review."""
        self.annotation: Annotation | None = None
        self.unread: Segmentation | None = None
        """A dataset's labels that are still being read into the annotation. They stand in for it as the "own" layer."""
        self.reviewer = ""
        """The user's name while they review the annotator's work, which is then read-only."""
        self.colleagues: dict[str, Segmentation] = {}
        """Everybody's work but the user's, as it was read."""
        self.open_pin: Pin | None = None
        """That of the comment which is being read or written."""
        self._users_annotation: Annotation | None = None
        self._reviewed: str | None = None
        self.layers: list[Layer] = []
        """From the bottom up."""
        self.playhead = Playhead(self.frame_changed.emit)
        self.selection = Selection(self.selection_changed.emit)
        self.display = Display()
        self.analysis = Analysis()
        self.remarks = Remarks(self.remarks_changed.emit)
        self.disputes: Sequence[Finding] = ()
        """Those of the last consensus. They outlast the switch to its annotator."""
        self._styles: dict[LayerKey, LayerStyle] = {}
        self._threads: dict[str | None, list[Thread]] = {}
        for signal in (self.labels_changed, self.layers_changed, self.colleague_changed):
            signal.connect(self._forget_threads)

    @property
    def user(self) -> str:
        """Under whose name the window writes."""
        return self.reviewer or self.annotator

    @property
    def has_own_labels(self) -> bool:
        return bool(self.unread or (self.annotation and (self.annotation.entries or self.annotation.tubes)))

    @property
    def frame(self) -> int:
        return self.playhead.frame

    @property
    def frames(self) -> list[int]:
        return self.playhead.frames

    def frame_name(self, frame: int) -> str:
        return self.video.frames.get(frame, str(frame)) if self.video else ""

    def layer(self, key: LayerKey | None) -> Layer | None:
        return next((layer for layer in self.layers if layer.key == key), None)

    def annotator_layer(self, name: str) -> Layer | None:
        return self.layer(("own", name)) or self.layer(("annotator", name))

    def set_mode(self, mode: Mode) -> None:
        display, tube = self.display, self.selection.tube
        display.mode = mode
        if mode == "annotate":
            display.isolated, display.compared, display.wipe = {}, [], None
            if tube and (layer := self.layer(tube[0])) and not display.is_visible(layer):
                self.select_tube(None)
        self.display_changed.emit()

    def ask_for_colleagues(self, wanted: bool) -> None:
        self.display.colleagues_asked = wanted
        self.display_changed.emit()

    def current_explanation(self) -> Explanation | None:
        frame, found = self.analysis.explanation or (None, None)
        return found if found and (frame, found.view) == (self.frame, self.display.error_view) else None

    def selected_regions(self) -> list[Region]:
        """The one that the tools act on comes first."""
        regions = self.annotation.regions if self.annotation else {}
        return [regions[n] for n in (self.selection.region or 0, *sorted(self.selection.also)) if n in regions]

    def open_class_suggestions(self) -> dict[int, str]:
        """Those for regions that still have no class."""
        regions = self.annotation.regions if self.annotation else {}
        return {
            n: name for n, name in self.analysis.suggested_classes.items() if n in regions and not regions[n].category
        }

    def tube_layer(self) -> Layer | None:
        """The layer whose tube is selected, which is the annotator's own unless another's tube was clicked."""
        return self.layer(self.selection.tube[0] if self.selection.tube else ("own", self.annotator))

    def selected_tube_id(self) -> int | None:
        return self.selection.tube[1] if self.selection.tube else self.selection.region

    def selected_tube(self) -> Tube | None:
        layer, number = self.tube_layer(), self.selected_tube_id()
        return next((tube for tube in layer.tubes if tube.id == number), None) if layer else None

    def select_tube(self, tube: tuple[LayerKey, int] | None) -> None:
        """Selecting one of the annotator's own selects its region."""
        if tube and tube[0][0] == "own":
            self.selection.select_region(tube[1])
        else:
            self.selection.tube = tube
            self.selection_changed.emit()

    def go_to_object(self, annotator: str, region: int, frame: int | None) -> None:
        """Selects an annotator's region on that frame, and ends a view that would hide it."""
        if frame is not None:
            self.playhead.go_to(frame)
        if layer := self.annotator_layer(annotator):
            if self.display.isolated:
                self.display.isolated = {}
                self.display_changed.emit()
            self.select_tube((layer.key, region))
        self.went_to_object.emit()

    def shown_tubes(self, layer: Layer) -> list[Tube]:
        """Those with a box on this frame, whose regions the user has not hidden."""
        hidden = self.display.hidden if layer.kind == "own" else ()
        only = self.display.isolated.get(layer.key)
        tubes = (tube for tube in layer.tubes if self.frame in tube.boxes and tube.id not in hidden)
        return [tube for tube in tubes if only is None or tube.id in only]

    def tube_at(self, pixel: tuple[int, int], layers: Iterable[Layer]) -> tuple[LayerKey, int] | None:
        """The smallest box around the pixel, and the annotator's own before a result's."""
        hits = [
            (layer.kind != "own", box.width * box.height, layer.key, tube.id)
            for layer in filter(self.display.is_shown, layers)
            for tube in self.shown_tubes(layer)
            if (box := tube.boxes[self.frame])
            and 0 <= pixel[0] - box.left < box.width
            and 0 <= pixel[1] - box.top < box.height
        ]
        return min(hits)[2:] if hits else None

    def select_tube_at(self, pixel: tuple[int, int]) -> None:
        self.select_tube(self.tube_at(pixel, self.layers))

    def team(self) -> TeamWork:
        """Everybody's work on this video."""
        works = dict(TeamWork.of(self.colleagues).annotations)
        if self._users_annotation:
            works[self.user] = self._users_annotation
        has_moved = self.video and not self.video.numbering.is_plain
        return TeamWork(works, self.video.numbering.stored if self.video and has_moved else int)

    def threads(self) -> list[Thread]:
        """The comments that concern the shown work. Inspect mode shows those on colleagues' work too."""
        whose = self.annotator if self.display.mode == "annotate" or self.reviewer else None
        if whose not in self._threads:
            self._threads[whose] = self.team().threads(whose)
        return self._threads[whose]

    def _forget_threads(self) -> None:
        self._threads = {}

    def snapshot(self) -> "ViewState":
        """A copy that another thread can use while the user goes on."""
        clone = ViewState()
        clone.video, clone.annotator = copy.copy(self.video), self.annotator
        clone.playhead = replace(self.playhead, on_move=clone.playhead.on_move)
        clone.selection = replace(self.selection, on_change=clone.selection.on_change)
        clone.display = replace(copy.deepcopy(self.display), error_view=None)
        clone.analysis = replace(self.analysis, explanation=None)
        clone.layers = [replace(layer, style=copy.deepcopy(layer.style)) for layer in self.layers]
        if self.annotation and self.video and (own := clone.layer(("own", self.annotator))):
            clone.annotation = self.annotation.copy()
            own.segmentation = AnnotationSegmentation(clone.annotation, self.video.frames, self.annotator)
        return clone

    def finished_work(self) -> dict[str, Segmentation]:
        """Of the annotators who have finished frames, as it is now."""
        people = (layer for layer in self.snapshot().layers if layer.is_annotator)
        return independent({x.name: x.segmentation for x in people if x.segmentation and x.segmentation.frames})

    def update_layers(
        self, video: OpenVideo, others: dict[str, Segmentation], changes: Mapping[str, Changes] | None
    ) -> None:
        """Results or colleagues' work were read again. With `changes`, only those annotators' items differ."""
        if list(video.frames) != self.frames:
            self.show(video, self.user, self._users_annotation, others)
            return
        keys, shown = [layer.key for layer in self.layers], self.annotation
        self.video, self.colleagues = video, others
        if self.reviewer:
            self.annotation = self._reviewed_work(video) or shown
        self.layers = self._make_layers(video)
        self.remarks.report("Reading", video.remarks)
        if changes is None or keys != [layer.key for layer in self.layers]:
            self.layers_changed.emit()
        for name, items in (changes or {}).items():
            self.colleague_changed.emit(name, items)
        if shown and self.annotation and shown is not self.annotation:
            self._announce_reviewed_work(shown, self.annotation)
        self.display_changed.emit()

    def _announce_reviewed_work(self, before: Annotation, after: Annotation) -> None:
        changes = before.changes_to(after)
        self.labels_changed.emit(Change(changes, before.copy().apply(changes)))
        if not is_review_only(changes):
            self.hint.emit(f"{self.annotator} has just changed this work.")
        if self.selection.region not in after.regions:
            self.selection.select_region(max(after.regions, key=after.height, default=None))

    def announce_edit(self, change: Change) -> None:
        """Of the user's own work, which is not the shown one during a review."""
        if self.reviewer:
            self.colleague_changed.emit(self.reviewer, change.changes)
            self.display_changed.emit()
        else:
            self.labels_changed.emit(change)

    def review(self, annotator: str | None) -> None:
        """Shows a colleague's work in place of the user's, in this video and the next ones. None ends that."""
        self._reviewed = None if annotator == self.user else annotator
        self.show(self.video, self.user, self._users_annotation, self.colleagues)

    def _reviewed_work(self, video: OpenVideo) -> Annotation | None:
        """None for a dataset's own labels, which are nobody's work."""
        if (work := self.colleagues.get(self._reviewed or "")) is None:
            return Annotation(video.shape)
        return work.annotation if isinstance(work, AnnotationSegmentation) else None

    def leave_project(self) -> None:
        """The next video starts afresh, even if it has the same name as this one."""
        self._styles.clear()
        self.video = self._reviewed = None
        self.remarks.clear()

    def show(
        self, video: OpenVideo | None, annotator: str, annotation: Annotation | None, others: dict[str, Segmentation]
    ) -> None:
        playhead, selection, display = self.playhead, self.selection, self.display
        self.colleagues, self._users_annotation, user = others, annotation, annotator
        reviewed = self._reviewed_work(video) if video and annotation and self._reviewed and user == self.user else None
        if reviewed and self._reviewed:
            annotator, annotation, self.reviewer = self._reviewed, reviewed, user
        else:
            self._reviewed, self.reviewer = self._reviewed if self.unread and user == self.user else None, ""
        same_video = bool(video and self.video and video.name == self.video.name)
        if not (same_video and annotator == self.annotator):
            selection.region, selection.tube, self.analysis = None, None, Analysis()
            selection.also = frozenset()
            display.hidden, display.isolated, display.colleagues_asked = set(), {}, False
        if annotator != self.annotator:  # what one annotator chose to see is not the next one's choice
            for (kind, _), style in self._styles.items():
                style.visible["annotate"] &= kind != "annotator"
        self.video, self.annotator, self.annotation = video, annotator, annotation
        playhead.frames = list(video.frames) if video else []
        if not same_video or playhead.frame not in playhead.frames:
            playhead.frame, playhead.direction, selection.range = next(iter(playhead.frames), 0), 1, None
        if annotation and selection.region not in annotation.regions:
            selection.region = max(annotation.regions, key=annotation.height, default=None)
        self.layers = self._make_layers(video) if video else []
        self.remarks.report("Reading", video.remarks if video else ())
        for signal in (self.video_changed, self.layers_changed, self.selection_changed, self.frame_changed):
            signal.emit()

    def show_read_labels(self, annotation: Annotation) -> None:
        """It takes the place of `unread`. Whatever the user is looking at or playing goes on."""
        self.unread = None
        if self._reviewed or self.video is None:
            self.show(self.video, self.user, annotation, self.colleagues)
            return
        self.annotation = self._users_annotation = annotation
        if self.selection.region not in annotation.regions:
            self.selection.region = max(annotation.regions, key=annotation.height, default=None)
        self.update_layers(self.video, self.colleagues, None)
        self.selection_changed.emit()

    def _make_layers(self, video: OpenVideo) -> list[Layer]:
        others = {name: x for name, x in self.colleagues.items() if name != self.annotator and not has_only_reviewed(x)}
        if self.reviewer and self._users_annotation and has_labels(self._users_annotation):
            others[self.reviewer] = AnnotationSegmentation(self._users_annotation, video.frames, self.reviewer)
        own = AnnotationSegmentation(self.annotation, video.frames, self.annotator) if self.annotation else None
        return make_layers(video, self.annotator, own or self.unread, others, self._styles)
