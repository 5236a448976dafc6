"""Taking in what models and results propose: masks from clicks and scribbles, whole regions, and attributes."""

from collections.abc import Callable, Sequence
from functools import partial

from ...core.assist.proposals import Proposal
from ...core.errors import counted
from ...core.labels.editing.adopting import FoundRegion, adopt
from ...core.labels.regions import Suggestions
from ...core.project.editor import Editor
from ...core.runtime.jobs import run_in_process
from ...viewer.model.jobs import Jobs
from ...viewer.model.layers import Layer
from ..session import Session
from .editing import Editing

ADOPTING = "Adopting"
"""The job's title."""


class Proposals:
    """Turns answers into edits, however late they come. The context owns it."""

    def __init__(self, session: Session, editing: Editing, jobs: Jobs) -> None:
        self._session, self._state, self._editing, self._jobs = session, session.state, editing, jobs
        self.unanswered: list[Proposal] = []
        """Kept inputs on which the model failed."""
        session.editor_replaced.connect(self.forget_unanswered)

    def keep(self, proposal: Proposal) -> None:
        """It becomes an edit now, even if its mask is still to come."""
        proposal.on_change = partial(self._answered, proposal, self._session.editor)
        if not self._editing.run_beside_drawing(Editor.apply, proposal.edit, proposal):
            proposal.withdraw()
        self._say_if_empty(proposal)

    def retry_unanswered(self) -> None:
        again, self.unanswered = self.unanswered, []
        for proposal in again:
            self.keep(proposal)

    def forget_unanswered(self) -> None:
        self.unanswered = []

    def _say_if_empty(self, proposal: Proposal) -> None:
        if proposal.found_nothing:
            self._state.hint.emit(f"{proposal.label} found nothing on frame {proposal.stroke.frame}.")

    def _answered(self, proposal: Proposal, editor: Editor | None) -> None:
        if editor is None or not editor.history.holds(proposal):  # it was undone
            return
        if proposal.failure:
            self.unanswered.append(proposal)
            name = proposal.stroke.region.name if proposal.stroke.region else "The region"
            dropped = " What waited for it was not done." if self._editing.held_back else ""
            self._editing.held_back.clear()
            self._session.tell(
                f"{name} got no mask on frame {proposal.stroke.frame}: {proposal.failure.rstrip('.')}. "
                f"Enter tries again.{dropped}"
            )
        self._say_if_empty(proposal)
        self._editing.take_in_answers()

    def keep_found(
        self, label: str, then: Callable[[], object] = lambda: None
    ) -> Callable[[Sequence[FoundRegion]], None]:
        """Where a background job that starts now hands in the regions that it finds."""
        return self._session.for_this_work(label, partial(self._add_found, label, self._state.selection.region, then))

    def _add_found(
        self, label: str, selected_before: int | None, then: Callable[[], object], found: Sequence[FoundRegion]
    ) -> None:
        """It leaves a drawing open, and the selection alone if the user has gone on to something else."""
        state, draft = self._state, self._editing.draft()
        if found and draft and draft.region:
            self._editing.run_beside_drawing(Editor.reserve_region, draft.region)
        may_select = draft is None and state.selection.region == selected_before
        added = self._editing.run_beside_drawing(Editor.add_found, found, label)
        if added is None:
            return
        then()
        if added.ids:
            if may_select:
                here = state.annotation.masks(state.frame) if state.annotation else {}
                state.selection.select_region(next((n for n in added.ids if here.get(n)), added.ids[0]))
            state.hint.emit(f"{label}: {counted(len(added.ids), 'region')} to review. Shift+J accepts all.")
        else:
            state.hint.emit(f"{label}: there is nothing to add.")
        if added.frames_left_out:
            frames = counted(added.frames_left_out, "frame")
            self._session.tell(f"{label} left out {frames} marked done. Edit ▸ Reopen frames opens them.")

    def adopt(self, layer: Layer, region: int | None, then: Callable[[], object] = lambda: None) -> None:
        """One of a layer's regions or, with None, all. `then` is called once they have been added."""
        if layer.segmentation:
            work = partial(adopt, layer.segmentation, region, layer.level)
            self._jobs.start(ADOPTING, partial(run_in_process, work), self.keep_found("Adopt", then))

    def suggest_attributes(self) -> None:
        state, editor = self._state, self._session.editor

        def show(suggestions: Suggestions) -> None:
            state.analysis.suggestions = suggestions
            state.selection_changed.emit()
            state.hint.emit(
                "Suggestions are marked with ? in the list of regions."
                if suggestions.camera
                else "Motion cannot be measured without consecutive pictures."
            )

        if editor and editor.video.pictures:
            show_here = self._session.for_this_work("The suggestion of attributes", show)
            self._jobs.start("Measuring motion", partial(run_in_process, editor.suggestion_work()), show_here)
