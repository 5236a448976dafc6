"""The main window: makes the parts and joins them."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import cast

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QApplication,
    QDialogButtonBox,
    QDockWidget,
    QMainWindow,
    QStackedWidget,
    QTabWidget,
    QWidget,
)

from ..core.errors import counted
from ..core.runtime.system import return_free_memory
from ..viewer.canvas.views import Views
from ..viewer.panels.layers import LayersPanel
from ..viewer.panels.objects import ObjectsPanel
from ..viewer.panels.remarks import RemarksPanel
from ..viewer.panels.scores import ScoresPanel
from ..viewer.panels.slices import SlicePanel
from ..viewer.panels.status import Banner, StatusBar
from ..viewer.panels.tube_inspector import TubeInspector
from ..viewer.timeline.timeline import Timeline
from ..viewer.widgets.basic import Dialog, ask, column, label
from ..viewer.widgets.timers import Throttle
from .actions.assist import AssistActions
from .actions.classes import ClassActions
from .actions.cuts import CutActions
from .actions.edit import EditActions
from .actions.file import FileActions
from .actions.fine_work import FineWorkActions
from .actions.help import HelpActions
from .actions.inspect import InspectActions
from .actions.key_frames import KeyFrameActions
from .actions.region import RegionActions
from .actions.rescue import RescueActions
from .actions.review import ReviewActions
from .actions.scores import ScoreActions
from .actions.team import TeamActions
from .actions.tube import TubeActions
from .actions.view import ViewActions
from .commands import HELD_KEY_COMMAND, Command, Commands
from .context import Context
from .dialogs.commands import KeyOverview, Palette
from .dialogs.place import ask_place
from .layout import ScrollingPanel, fit_to_screen, fold_scores, is_smaller_screen, screen_size, size_panels
from .panels.bars import TransportBar
from .panels.comment_card import CommentCard
from .panels.failures import FAILURE_LISTS, FailuresPanel
from .panels.findings import FindingsPanel
from .panels.guide_line import GuideLine
from .panels.regions import RegionsPanel
from .panels.toolbar import MainToolbar
from .panels.videos import VideosPanel
from .preferences import Preferences
from .tools.toolbox import Toolbox
from .workflow import labelling_steps

_WELCOME = "Drop a video, a folder of frames or a dataset here.\n\nThen click an object, and Tubelab follows it."
_AREA = Qt.DockWidgetArea
_DOCKS = ("Videos", "Regions and layers", "Scores", "Timeline")


def _import_for_tools(progress: object) -> None:
    """The first stroke needs these, and the first frame does not. `numpy.unique` loads the second."""
    for name in ("cv2", "numpy.ma"):
        import_module(name)


class MainWindow(QMainWindow):
    """Lays out the canvas and the panels around one `Context`, and gives them the menus."""

    closed = Signal()

    def __init__(self, preferences: Preferences) -> None:
        super().__init__()
        self.context = context = Context(self, preferences)
        self.state, self.session = context.state, context.session
        self._listed_videos: tuple[Path, bool] | None = None
        self._error_view: str | None = None
        self._closed = False
        self.views = Views(self.state, context.frame_loader)
        self.canvas = self.views.main
        self.canvas.placeholder = _WELCOME
        self.toolbox = Toolbox(context, self.canvas)
        self.comment_card = CommentCard(context, self.canvas)
        self._review_actions = ReviewActions(context, self.toolbox)
        self.banner = Banner(self.canvas)
        self.status = StatusBar(self.canvas, context.jobs)
        self.file_actions, self.rescue_actions = FileActions(context), RescueActions(context)
        self.region_actions = RegionActions(context, self.toolbox)
        self._assist_actions = AssistActions(context, self.toolbox)
        self._key_frames = KeyFrameActions(context)
        self.help_actions = HelpActions(context)
        self._docks = {title: QDockWidget(title, self) for title in _DOCKS}
        self.commands = Commands(self.menuBar(), self._all_commands(), preferences, lambda: self.toolbox.tool.settle())
        self._lay_out()
        self._connect()
        self.commands.refresh()
        self._show_title()

    def _all_commands(self) -> dict[str, Command]:
        def panel_command(dock: QDockWidget) -> Command:
            return Command(lambda: dock.setHidden(not dock.isHidden()), checked=lambda: not dock.isHidden())

        return {
            **self.file_actions.commands(),
            **self.rescue_actions.commands(),
            **EditActions(self.context, self.toolbox).commands(),
            **FineWorkActions(self.context, self.toolbox).commands(),
            **CutActions(self.context).commands(),
            **self.region_actions.commands(),
            **ClassActions(self.context).commands(),
            **TubeActions(self.context, self.toolbox).commands(),
            **self._assist_actions.commands(),
            **ViewActions(self.context, self.canvas).commands(),
            **self._key_frames.commands(),
            **InspectActions(self.context, self.views).commands(),
            **ScoreActions(self.context).commands(),
            **TeamActions(self.context).commands(),
            **self._review_actions.commands(),
            **{f"panel-{title.lower()}": panel_command(dock) for title, dock in self._docks.items()},
            "tube-links": Command(lambda: self._show_panel(self.tube_inspector), self.state.selected_tube),
            "tone": Command(lambda: self.transport.viewing.open(), lambda: self.state.video),
            **self.help_actions.commands(),
            "quit": Command(self.quit),
            "close-window": Command(self.quit),
            "minimise": Command(self.showMinimized),
            "palette": Command(lambda: Palette(self, self.commands).open()),
            "keys": Command(lambda: KeyOverview(self, self.commands).open()),
        }

    def _dock(self, title: str, widget: QWidget, area: Qt.DockWidgetArea) -> QDockWidget:
        dock = self._docks[title]
        dock.setObjectName(title)
        dock.setTitleBarWidget(QWidget())
        dock.setWidget(widget)
        self.addDockWidget(area, dock)
        return dock

    def _lay_out(self) -> None:
        self.toolbar = MainToolbar(self.commands, self.context, self.toolbox)
        self.context.guidance.next_steps.append(lambda: labelling_steps(self.context, self.toolbox.name))
        self.guide_line = GuideLine(self.commands, self.context, self.toolbox, self.canvas)
        self.transport = TransportBar(self.commands, self.state, self.context.playback)
        self.timeline = Timeline(self.state)
        self.timeline.show_marks(self._key_frames.marks, self.session.settings_changed)
        self.timeline.show_marks(self._review_actions.marks, self.state.colleague_changed)
        self.videos = VideosPanel(self.context)
        self.regions = RegionsPanel(self.context, self.commands, self.region_actions)
        self.layers = LayersPanel(self.state, [self.commands["add-result"], self.commands["add-tubes"]])
        self.scores = ScoresPanel(self.state, self.context.scoring, self.context.jobs)
        self.tabs = QTabWidget()
        self.tabs.tabBar().setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.addTab(self.regions, "Regions")
        self.tabs.addTab(self.layers, "Layers")
        self.object_scores = ObjectsPanel(self.state, self.context.scoring)
        self.tabs.addTab(self.object_scores, "Object scores")
        self.findings, self.slices = (
            FindingsPanel(self.context, self.canvas, self.commands),
            SlicePanel(self.state, self.context.jobs),
        )
        self.failures = FailuresPanel(self.context, self.canvas)
        self._lower, lower_tabs = QStackedWidget(), self.transport.tabs
        self.remarks = RemarksPanel(self.state)
        lower = {
            "Timeline": self.timeline,
            "Failures": self.failures,
            "Findings": self.findings,
            "Slice": self.slices,
            "Remarks": self.remarks,
        }
        lower["Tube"] = self.tube_inspector = TubeInspector(self.state, self.canvas)
        for title, panel in lower.items():
            lower_tabs.addTab(title)
            self._lower.addWidget(panel)
        lower_tabs.currentChanged.connect(self._lower.setCurrentIndex)
        lower_tabs.tabBarClicked.connect(
            lambda place: (
                self.findings.refresh()
                if place == self._lower.indexOf(self.findings) and not self.findings.findings
                else None
            )
        )
        self._lower.setMinimumWidth(1)  # so that its widest panel does not widen the window
        bottom = QWidget()
        bottom.setLayout(column(self.transport, self._lower, spacing=0))
        self.addToolBar(self.toolbar)
        self.addToolBarBreak()
        self.addToolBar(self.guide_line)
        self.setCentralWidget(self.views)
        self.setStatusBar(self.status)
        self.setCorner(Qt.Corner.BottomRightCorner, _AREA.RightDockWidgetArea)
        self._videos_dock = self._dock("Videos", self.videos, _AREA.LeftDockWidgetArea)
        self._side_docks = [
            self._dock(title, widget, _AREA.RightDockWidgetArea)
            for title, widget in (("Regions and layers", self.tabs), ("Scores", ScrollingPanel(self.scores)))
        ]
        self._lower_dock = self._dock("Timeline", bottom, _AREA.BottomDockWidgetArea)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setAcceptDrops(True)
        if not self.restoreGeometry(self.context.preferences.geometry):
            fit_to_screen(self)
        preferences = self.context.preferences
        if not self.restoreState(preferences.layout) or is_smaller_screen(self, preferences.layout_screen):
            size_panels(self, *self._docks.values())
        self.insertToolBarBreak(self.guide_line)  # a layout that was saved without the line has no row for it
        self._videos_dock.hide()
        self.canvas.setFocus()

    def _connect(self) -> None:
        context, state, session = self.context, self.state, self.session
        session.choose_place = lambda root: ask_place(
            self, root, f"{root.parent} cannot be written: where should the project go?"
        )
        recent = self.commands.menu("&File/Open recent")
        recent.aboutToShow.connect(lambda: self.file_actions.fill_recent(recent))
        self.commands.menu("&Assist").aboutToShow.connect(
            lambda: self.commands.extend("&Assist/Engine and quality", self._assist_actions.plugin_commands())
        )
        context.findings_asked.connect(self._list_findings)
        context.slice_asked.connect(self._show_slice)
        context.layers_asked.connect(lambda: self.tabs.setCurrentWidget(self.layers))
        context.object_scores_asked.connect(self._show_object_scores)
        context.timeline_asked.connect(lambda: self._show_panel(self.timeline))
        context.remarks_asked.connect(lambda: self._show_panel(self.remarks))
        context.command_asked.connect(self.commands.run)
        context.problems_dismissed.connect(self.banner.dismiss)
        self.status.remarks.clicked.connect(lambda: self._show_panel(self.remarks))
        session.opened.connect(self._opened)
        context.saving.status_changed.connect(self.status.show_saved)
        for signal in (state.display_changed, state.layers_changed):
            signal.connect(self._follow_error_view)
        state.layers_changed.connect(lambda: fold_scores(self, *self._side_docks, folded=len(state.layers) < 2))
        state.problem.connect(self.banner.add)
        state.video_changed.connect(self.banner.dismiss)
        session.leaving.connect(self.status.hint.clear)
        session.leaving.connect(self.canvas.setFocus)  # which keeps a name or a value that is being typed
        self.canvas.tool_pressed.connect(self.context.playback.stop)
        context.assistant.changed.connect(self._show_model_state)
        context.neighbours.changed.connect(self._show_model_state)
        context.editing.awaited_changed.connect(self._show_model_state)
        context.editing.awaited_changed.connect(self.canvas.update)
        self.status.waiting_cancelled.connect(self._stop_waiting)
        self.layers.removal_asked.connect(self.file_actions.remove_result)
        self._refresh_soon = Throttle(self, self.commands.refresh)
        for signal in (state.frame_changed, state.labels_changed, state.display_changed, self.toolbox.changed):
            signal.connect(self._refresh_soon.ask)
        for signal in (context.guidance.changed, context.neighbours.changed):
            signal.connect(self._refresh_soon.ask)
        state.selection_changed.connect(self.commands.refresh)
        for change in (state.selection_changed, state.layers_changed, self.transport.tabs.currentChanged):
            change.connect(self._offer_tube_inspector)
        self._offer_tube_inspector()
        self.when_idle(return_free_memory, 1000)
        self.context.jobs.changed.connect(self._show_placeholder)
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._focus_changed)
        QTimer.singleShot(50, self, lambda: self.context.jobs.start("", _import_for_tools, lambda _: None))

    def when_idle(self, work: Callable[[], object], milliseconds: int) -> None:
        """Runs `work` whenever the user has paused for so long."""
        idle, state = Throttle(self, work, milliseconds), self.state
        for signal in (state.frame_changed, state.labels_changed, state.display_changed, self.canvas.hovered):
            signal.connect(idle.put_off)
        self.session.leaving.connect(idle.put_off)

    def _focus_changed(self, old: QWidget | None, new: QWidget | None) -> None:
        """Enter and Esc belong to a text field while it has the focus; afterwards keys go to the canvas again."""
        if new is None and self.isActiveWindow():
            self.canvas.setFocus()
        self.commands.refresh()

    def _follow_error_view(self) -> None:
        """Asking for a view that needs colleagues' work leads to Inspect mode, and going back ends that view."""
        state, before, self._error_view = self.state, self._error_view, self.state.display.error_view
        needs_colleagues = state.display.error_view == "disagreement" or (
            state.display.error_view and not self.context.scoring.subject
        )
        if (
            needs_colleagues
            and state.display.is_independent
            and any(layer.kind == "annotator" for layer in state.layers)
        ):
            if state.display.error_view == before:
                state.display.error_view = None
                state.display_changed.emit()
            else:
                state.set_mode("inspect")

    def _offer_tube_inspector(self) -> None:
        """Its tab takes room only while there are links to inspect, or while it is open."""
        tabs, place, tube = self.transport.tabs, self._lower.indexOf(self.tube_inspector), self.state.selected_tube()
        tabs.setTabVisible(place, bool(tube and tube.links) or tabs.currentIndex() == place)

    def _show_panel(self, panel: QWidget) -> None:
        """One of those below the canvas."""
        self._lower_dock.show()
        self.transport.tabs.setCurrentIndex(self._lower.indexOf(panel))

    def _list_findings(self, kind: str) -> None:
        panel = self.failures if kind in FAILURE_LISTS else self.findings
        self._show_panel(panel)
        panel.list(kind)

    def _show_object_scores(self) -> None:
        self._docks["Regions and layers"].show()
        self.tabs.setCurrentWidget(self.object_scores)

    def _show_slice(self, pixel: tuple[int, int], along_x: bool) -> None:
        self.slices.cut(pixel, along_x=along_x)
        self._show_panel(self.slices)

    def _opened(self) -> None:
        project = self.session.project
        if project and (listed := (project.root, len(project.videos) > 1)) != self._listed_videos:
            self._listed_videos = listed
            self.canvas.fit()
            self._videos_dock.setVisible(listed[1])
            self.transport.tabs.setCurrentIndex(self._lower.indexOf(self.timeline))
        self._show_placeholder()
        self.canvas.setFocus()
        self.commands.refresh()
        self._show_title()

    def _show_placeholder(self) -> None:
        if self.state.video is None:
            resting = _WELCOME if self.session.project is None else "This video cannot be shown."
            self.canvas.placeholder = (
                "Opening…" if any(not job.cancellable for job in self.context.jobs.running) else resting
            )
            self.canvas.update()

    def _show_title(self) -> None:
        project, video = self.session.project, self.state.video
        parts = [
            video.name if video else "",
            *([project.root.name, project.settings.note] if project else []),
            "Tubelab",
        ]
        self.setWindowTitle(" – ".join(filter(None, parts)).replace("[*]", "[*][*]"))

    def _show_model_state(self) -> None:
        kept = len(self.context.editing.awaited)
        text = f"The model is busy: {counted(kept, 'mask')} to come" if kept else "The model is busy"
        if self.context.neighbours.updating and not kept:
            self.status.show_waiting("Updating the frames beside your correction")
        else:
            self.status.show_waiting(text if self.context.assistant.busy else "")

    def _stop_waiting(self) -> None:
        if self.context.neighbours.updating and not self.context.editing.awaited:
            self.context.neighbours.stop()
        else:
            self.context.assistant.give_up()

    def _is_held_key(self, event: QKeyEvent) -> bool:
        return QKeySequence(event.keyCombination()) in map(QKeySequence, self.commands.keys(HELD_KEY_COMMAND))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._is_held_key(event) and not event.isAutoRepeat():
            self.canvas.pan_key_down, self.canvas.has_panned = True, False

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if self.canvas.pan_key_down and not event.isAutoRepeat():
            self.canvas.pan_key_down = False
            if not self.canvas.has_panned:
                self.commands.run(HELD_KEY_COMMAND)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.file_actions.drop([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def quit(self) -> None:
        if self._may_stop_jobs():
            self.close()

    def _may_stop_jobs(self) -> bool:
        titles = [job.title for job in self.context.jobs.running if job.title and job.cancellable and not job.cancelled]
        return not titles or ask(self, f"Still running: {', '.join(titles)}.\n\nStop and quit?", "Stop and quit")

    def _wait_for_model(self) -> bool:
        """Whether every input that was kept has got its mask, or the user does without."""
        editing, proposals = self.context.editing, self.context.proposals
        failures = len(proposals.unanswered)
        editing.finish_drawing()
        if not editing.awaited:
            return True
        dialog = Dialog(self, "Tubelab", "Quit and lose them")
        dialog.buttons.button(QDialogButtonBox.StandardButton.Cancel).setDefault(True)
        dialog.setLayout(
            column(label("Waiting for the model to finish the masks that you kept…"), dialog.buttons, margin=14)
        )

        def check() -> None:
            if len(proposals.unanswered) > failures:
                dialog.reject()
            elif not editing.awaited:
                dialog.accept()

        editing.awaited_changed.connect(check)
        try:
            return bool(dialog.exec())
        finally:
            editing.awaited_changed.disconnect(check)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._closed:
            return
        self.canvas.setFocus()
        if (event.spontaneous() and not self._may_stop_jobs()) or not self._wait_for_model():
            event.ignore()
            return
        self.context.propagator.stop()
        self.context.neighbours.stop()
        error = self.context.saving.flush()
        if error and not ask(
            self, f"Your last edits are not saved: {error}\n\nQuit and lose them?", "Quit and lose them"
        ):
            event.ignore()
            return
        self.context.preferences.geometry = bytes(self.saveGeometry().data())
        self.context.preferences.layout = bytes(self.saveState().data())
        self.context.preferences.layout_screen = screen_size(self)
        self.context.preferences.brush_size = self.toolbox.settings.brush_size
        self.context.preferences.save()
        self._closed = True
        self.context.close()
        self.timeline.stop()
        self.closed.emit()
