"""Exporting from the window: the same work as `tubelab export`, in another process."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QDialogButtonBox, QFileDialog, QFormLayout, QLineEdit, QWidget

from ..core.errors import counted
from ..core.formats.export import Exported, ExportOptions, export
from ..core.formats.table import FORMATS, WRITABLE
from ..core.labels import edits
from ..core.labels.subsets import SUBSETS
from ..core.progress import Progress
from ..viewer.widgets import Choice, Dialog, column, icon_button, label, row
from .session import Session


class ExportDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, show_checks: Callable[[], object]) -> None:
        super().__init__(parent, "Export ground truth", "Export")
        self._session, state = session, session.state
        assert session.project is not None and state.video is not None
        self._base = session.project.root.with_suffix("")
        self.format = Choice({name: f"{FORMATS[name].title} ({name})" for name in WRITABLE})
        self.format.show_value("masks")
        self.annotator = Choice()
        self.videos = Choice({state.video.name: f"This video ({state.video.name})", None: "All videos"})
        self.subset = Choice({None: "Everything"} | {name: name for name in SUBSETS})
        self.folder = QLineEdit()
        self.folder.setMinimumWidth(360)
        self.frames = QCheckBox("Also write the video's pictures")
        self.overwrite = QCheckBox("Replace files that are there")
        states = state.annotation.frame_states() if state.annotation else None
        unreviewed = len(states.unreviewed) if states else 0
        self.accept_masks = QCheckBox(f"Accept the propagated masks on {counted(unreviewed, 'frame')} first")
        self.accept_masks.setEnabled(unreviewed > 0)
        form = QFormLayout()
        for title, widget in (
            ("Format", self.format),
            ("Annotator", self.annotator),
            ("Videos", self.videos),
            ("Subtask", self.subset),
        ):
            form.addRow(title, widget)
        form.addRow("Folder", row(self.folder, icon_button("open", "Choose a folder", self._browse)))
        for box in (self.frames, self.overwrite, *([self.accept_masks] if unreviewed else [])):
            form.addRow("", box)
        summary = ""
        if states:
            summary = f"{state.annotator} has {counted(len(states.finished), 'finished frame')} in this video."
            summary += f" {counted(len(states.partial), 'partial frame')} will be left out." if states.partial else ""
        checks = self.buttons.addButton("Checks…", QDialogButtonBox.ButtonRole.ActionRole)
        checks.setToolTip("Unlabelled key frames, gaps, specks, unset attributes and unreviewed masks")
        checks.clicked.connect(self.reject)
        checks.clicked.connect(lambda: show_checks())
        layout = column(label(summary, "muted", wrap=True), self.buttons, margin=14, spacing=10)
        layout.insertLayout(0, form)
        self.setLayout(layout)
        self.format.chosen.connect(self._format_chosen)
        self.accepted.connect(self._export)
        self._format_chosen()

    def _format_chosen(self) -> None:
        state, name = self._session.state, str(self.format.value)
        people = [layer for layer in state.layers if layer.is_annotator]
        options: dict[object, str] = {None: "All annotators"} if FORMATS[name].annotators else {}
        has_work = (layer.name for layer in people if layer.segmentation and layer.segmentation.frames)
        first = state.annotator if state.annotation and state.annotation.entries else next(has_work, state.annotator)
        self.annotator.offer(options | {layer.name: layer.name for layer in people}, None if options else first)
        if not self.folder.isModified():
            self.folder.setText(f"{self._base}-{name}")

    def _browse(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Export to", str(self._base.parent)):
            self.folder.setText(chosen)
            self.folder.setModified(True)

    def _export(self) -> None:
        session, folder = self._session, Path(self.folder.text()).expanduser()
        library, state = session.library, session.state
        assert library is not None
        if self.accept_masks.isChecked():
            session.edit(lambda annotation: edits.accept(annotation, None))
        annotator, video, subset = (
            choice.value and str(choice.value) for choice in (self.annotator, self.videos, self.subset)
        )
        options = ExportOptions(
            str(self.format.value),
            [str(annotator)] if annotator else [],
            [str(video)] if video else None,
            str(subset) if subset else None,
            frames=self.frames.isChecked(),
            overwrite=self.overwrite.isChecked(),
        )

        def work(progress: Progress) -> Exported:
            dataset = library.as_dataset()  # in the job, since it reads the linked folders
            return session.once_saved(partial(export, dataset, folder, options))(progress)

        def tell(done: Exported) -> None:
            message = f"Exported {counted(done.frames, 'frame')} to {folder}."
            if done.remarks:
                state.problem.emit(" ".join([message, *done.remarks]))
            else:
                state.hint.emit(message)

        session.jobs.start("Exporting", work, tell)
