"""Exporting from the window: the same work as `tubelab export`, in another process."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QCheckBox, QDialogButtonBox, QFileDialog, QFormLayout, QLayout, QLineEdit

from ...core.errors import counted
from ...core.formats.registry import FORMATS, writable_formats
from ...core.formats.writing.export import ExportCount, Exported, ExportOptions, count_export, export
from ...core.labels.annotation_segmentation import AnnotationSegmentation, LeftOut, with_box_frames
from ...core.labels.subsets import SUBSETS
from ...core.project.editor import Editor
from ...core.runtime.progress import Progress
from ...viewer.model.jobs import Job
from ...viewer.widgets.basic import Choice, Dialog, column, icon_button, label, row
from ...viewer.widgets.timers import Throttle
from ...viewer.widgets.wording import or_reason
from ..context import Context
from ..controllers.guidance import Advice, Step
from .export_summary import ExportSummary


class _Preferring(NamedTuple):
    annotator: str


_ASSIGNEES = object()


class ExportDialog(Dialog):
    def __init__(self, context: Context) -> None:
        super().__init__(context.dialog_parent, "Export ground truth", "Export")
        self._context, session = context, context.session
        self._session, state = session, session.state
        assert session.project is not None
        assert state.video is not None
        self._base = session.project.root.with_suffix("")
        self._picked: object = None
        self._counting: Job | None = None
        self.summary = ExportSummary(
            review=partial(self._leave_for, "next-doubt"),
            accept=lambda: context.editing.run(Editor.accept),
            check=partial(self._leave_for, "checks"),
        )
        self.format = Choice({name: f"{FORMATS[name].title} ({name})" for name in writable_formats()})
        self.format.show_value("masks")
        self.annotator = Choice(characters=30)
        self.videos = Choice({state.video.name: f"This video ({state.video.name})", None: "All videos"})
        self.subset = Choice({None: "Everything"} | {name: name for name in SUBSETS})
        self.folder = QLineEdit()
        self.folder.setMinimumWidth(440)
        self.approved = QCheckBox("Only work that is approved")
        self.frames = QCheckBox("Also write the video's pictures")
        self.overwrite = QCheckBox("Replace these videos in the folder, and keep the others")
        self.taken = label("This folder is not empty. Nothing in it is replaced unless you tick the box.", "warning")
        self._lay_out()
        self._count_soon = Throttle(self, self._count, 300)
        state.labels_changed.connect(self._count_soon.ask)
        self.format.chosen.connect(self._format_chosen)
        self.videos.chosen.connect(self._offer_annotators)
        self.annotator.chosen.connect(self._annotator_chosen)
        for signal in (self.format.chosen, self.videos.chosen, self.annotator.chosen, self.approved.toggled):
            signal.connect(self._count)
        self.folder.textChanged.connect(self._look_at_folder)
        self.overwrite.toggled.connect(self._look_at_folder)
        self.finished.connect(self._stop_counting)
        self.finished.connect(lambda: state.labels_changed.disconnect(self._count_soon.ask))
        self.accepted.connect(self._export)
        self._format_chosen()
        self._count()

    def _lay_out(self) -> None:
        form = self._form = QFormLayout()
        for title, widget in (
            ("Format", self.format),
            ("Annotator", self.annotator),
            ("Videos", self.videos),
            ("Subtask", self.subset),
        ):
            form.addRow(title, widget)
        form.addRow("Folder", row(self.folder, icon_button("open", "Choose a folder", self._browse)))
        for option in (self.approved, self.frames, self.overwrite, self.taken):
            form.addRow("", option)
        project, layers = self._session.project, self._session.state.layers
        is_team = bool(project and len({*project.known_names(), self._session.state.user}) > 1)
        has_videos = bool(project and len(project.videos) > 1)
        form.setRowVisible(self.approved, is_team)
        form.setRowVisible(self.videos, has_videos)
        form.setRowVisible(self.annotator, is_team or has_videos or sum(layer.is_annotator for layer in layers) > 1)
        checks = self.buttons.addButton("Checks…", QDialogButtonBox.ButtonRole.ActionRole)
        checks.setToolTip("Missing classes, unlabelled key frames, gaps, specks and more, each with its fix")
        checks.clicked.connect(partial(self._leave_for, "checks"))
        layout = column(self.summary, self.buttons, margin=14, spacing=10)
        layout.insertLayout(1, form)
        layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.setLayout(layout)

    def _leave_for(self, command: str, *ignored: object) -> None:
        self.reject()
        self._context.command_asked.emit(command)

    def _format_chosen(self) -> None:
        self._offer_annotators()
        if not self.folder.isModified():
            self.folder.setText(f"{self._base}-{self.format.value}")

    def _annotator_chosen(self, value: object) -> None:
        self._picked = value

    def _offer_annotators(self) -> None:
        """Unless the user has picked somebody, the first choice is one that leaves no labelled video out."""
        state, project = self._session.state, self._session.project
        people = [layer for layer in state.layers if layer.is_annotator]
        has_work = (layer.name for layer in people if layer.segmentation and layer.segmentation.frames)
        first = state.annotator if state.has_own_labels else next(has_work, state.annotator)
        names = [first, *(layer.name for layer in people)]
        options: dict[object, str] = {}
        if FORMATS[str(self.format.value)].annotators:
            options[None] = "All annotators"
        elif self.videos.value is None:
            options[_Preferring(first)] = f"{first}, or else whoever labelled the video"
        default = next(iter(options), first)
        if project and project.assignees():
            default = _ASSIGNEES if self.videos.value is None else default
            options[_ASSIGNEES] = "Each video's assignee"
        if project and self.videos.value is None:
            names += project.annotators()
        self.annotator.offer(options | {name: name for name in names}, self._picked or default)

    def _browse(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Export to", str(self._base.parent)):
            self.folder.setText(chosen)
            self.folder.setModified(True)

    def _look_at_folder(self) -> None:
        is_taken = False
        with suppress(OSError, RuntimeError):  # the path may be half typed
            is_taken = any(Path(self.folder.text()).expanduser().iterdir())
        self._form.setRowVisible(self.taken, is_taken and not self.overwrite.isChecked())

    def _options(self) -> ExportOptions:
        annotator, video, subset = (choice.value for choice in (self.annotator, self.videos, self.subset))
        return ExportOptions(
            str(self.format.value),
            [annotator] if isinstance(annotator, str) else [],
            [str(video)] if video else None,
            str(subset) if subset else None,
            frames=self.frames.isChecked(),
            overwrite=self.overwrite.isChecked(),
            preferred=annotator.annotator if isinstance(annotator, _Preferring) else None,
            assigned=annotator is _ASSIGNEES,
            approved=self.approved.isChecked(),
        )

    def _stop_counting(self) -> None:
        self._count_soon.stop()
        if self._counting:
            self._counting.cancelled = True

    def _count(self) -> None:
        self._stop_counting()
        self.summary.setEnabled(False)  # until it is true again
        self._label_button(None)
        context, datasets, options = self._context, self._session.datasets, self._options()
        assert datasets is not None

        def work(progress: Progress) -> ExportCount:
            return context.saving.once_saved(partial(count_export, datasets.as_dataset(), options))(progress)

        job = self._counting = context.jobs.start(
            "", partial(or_reason, work), lambda count: None if job.cancelled else self._show(count)
        )

    def _show(self, count: ExportCount | str) -> None:
        state, chosen = self._session.state, self.annotator.value
        self.summary.setEnabled(True)
        if isinstance(count, str):
            self.summary.show_message(count)
            return
        is_own = chosen == state.annotator if isinstance(chosen, str) else True
        own = LeftOut()
        if is_own and state.annotation and state.video and not self._session.why_not_editable():
            own = LeftOut.of([with_box_frames(AnnotationSegmentation(state.annotation, state.video.frames, ""))])
        self.summary.show_count(count, own)
        self._label_button(count)

    def _label_button(self, count: ExportCount | None) -> None:
        button = self.buttons.button(QDialogButtonBox.StandardButton.Ok)
        button.setText(f"Export {counted(count.frames, 'frame')}" if count and count.frames else "Export")
        button.setEnabled(count is None or count.videos > 0)

    def _export(self) -> None:
        context, state, folder = self._context, self._session.state, Path(self.folder.text()).expanduser()
        datasets, options = self._session.datasets, self._options()
        assert datasets is not None

        def work(progress: Progress) -> Exported:
            dataset = datasets.as_dataset()  # in the job, since it reads the linked folders
            done = context.saving.once_saved(partial(export, dataset, folder, options))(progress)
            return Exported(done.videos, done.frames, [*dataset.remarks, *done.remarks])

        def tell(done: Exported) -> None:
            sentence = f"Exported {counted(done.frames, 'frame')} to {folder}."
            show = partial(QDesktopServices.openUrl, QUrl.fromLocalFile(folder.absolute()))
            state.hint.emit(sentence)
            context.guidance.announce(Advice(sentence, [Step("Show the folder", show)]))
            state.remarks.report("Export", done.remarks)
            if done.remarks:
                context.remarks_asked.emit()

        context.jobs.start("Exporting", work, tell)
