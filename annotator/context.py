"""What commands, tools, panels and dialogs may use. None of them knows the window."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from ..viewer.model.frame_loader import FrameLoader
from ..viewer.model.jobs import Jobs
from ..viewer.model.playback import Playback
from ..viewer.model.scoring import Scoring
from ..viewer.model.state import ViewState
from .controllers.assistant import Assistant
from .controllers.background import BackgroundEdits
from .controllers.cuts import CutFinder
from .controllers.editing import Editing
from .controllers.gaps import GapFiller
from .controllers.guidance import Guidance
from .controllers.neighbours import NeighbourUpdater
from .controllers.opening import Opening
from .controllers.propagation import Propagator
from .controllers.proposals import Proposals
from .controllers.reading import LabelReader
from .controllers.reviewing import Reviewing
from .controllers.saving import Saving
from .controllers.watcher import Watcher
from .controllers.worklist import Worklist
from .preferences import Preferences
from .session import Session


class Context(QObject):
    """The models and controllers of one window, which owns it. Its signals ask the window to bring a panel forward."""

    findings_asked = Signal(str)
    """With the name of the list."""
    slice_asked = Signal(object, bool)
    """With the pixel, and whether the slice runs along its row."""
    layers_asked = Signal()
    timeline_asked = Signal()
    object_scores_asked = Signal()
    remarks_asked = Signal()
    renaming_asked = Signal()
    command_asked = Signal(str)
    """With the name of a command to run."""
    problems_dismissed = Signal()

    def __init__(self, dialog_parent: QWidget, preferences: Preferences) -> None:
        super().__init__()
        self.dialog_parent, self.preferences = dialog_parent, preferences
        self.state, self.jobs = ViewState(), Jobs()
        self.scoring = Scoring(self.state)  # first, so that an edit is on its way before the window redraws
        self.frame_loader = FrameLoader(self.state)
        self.playback = Playback(self.state, self.frame_loader)
        self.session = Session(self.state)
        self.guidance = Guidance()
        self.assistant = Assistant(self.state, self.jobs, dialog_parent)
        self.editing = Editing(self.session)
        self.background_edits = BackgroundEdits(self.session, self.editing, self.jobs)
        self.saving = Saving(self.session, self.editing, self.jobs)
        self.opening = Opening(self.session, self.editing, self.saving, self.jobs, preferences)
        self.label_reader = LabelReader(self.session, self.jobs)
        self.proposals = Proposals(self.session, self.editing, self.jobs)
        self.propagator = Propagator(self.session, self.editing, self.assistant, self.jobs, preferences)
        self.neighbours = NeighbourUpdater(self.session, self.editing, self.assistant, self.propagator, preferences)
        self.gap_filler = GapFiller(self.session, self.editing, self.background_edits)
        self.guidance.next_steps.append(self.gap_filler.steps)
        self.cut_finder = CutFinder(self.state, self.jobs)
        self.watcher = Watcher(self.session, self.opening, self.jobs)
        self.reviewing = Reviewing(self.session, self.editing)
        self.worklist = Worklist(self.session, self.opening, self.saving, self.reviewing, self.jobs)
        self.jobs.failed.connect(self.state.problem)

    def close(self) -> None:
        self.opening.remember_place()
        self.watcher.stop()
        self.neighbours.stop()
        self.playback.stop()
        self.jobs.close()
        self.assistant.close()
        if self.session.workspace:
            self.session.workspace.close()
        self.scoring.close()
        self.frame_loader.close()
