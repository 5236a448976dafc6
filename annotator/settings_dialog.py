"""The project's guidelines, classes, own attributes and assignments."""

from PySide6.QtWidgets import QFormLayout, QLineEdit, QPlainTextEdit, QSpinBox, QWidget

from ..core.errors import InputError
from ..core.labels.regions import CHOICES, AttributeSpec
from ..viewer.widgets import Choice, Dialog, column, label, row
from .session import Session


def _items(text: str) -> list[str]:
    return list(dict.fromkeys(item.strip() for item in text.split(",") if item.strip()))


def parse_attributes(text: str) -> tuple[AttributeSpec, ...]:
    """A line each: `name: flag`, `name: text`, or `name: one, two, three`."""
    specs: dict[str, AttributeSpec] = {}
    for line in filter(str.strip, text.splitlines()):
        name, _, kind = (part.strip() for part in line.partition(":"))
        if not name or not _items(kind) or "=" in name or name in (*CHOICES, *specs, "class"):
            raise InputError(f"“{line}” needs a name of its own, a colon, and then flag, text or its choices")
        specs[name] = (
            AttributeSpec(name, "flag" if kind == "flag" else "text")
            if kind in ("flag", "text")
            else AttributeSpec(name, "choice", tuple(_items(kind)))
        )
    return tuple(specs.values())


class SettingsDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, "Project settings", "Save")
        assert session.project is not None
        self._session, self._project, settings = session, session.project, session.project.settings
        self.guidelines = QPlainTextEdit(settings.guidelines)
        self.step = QSpinBox(minimum=1, maximum=10_000, value=settings.key_frame_step)
        self.classes = QLineEdit(", ".join(settings.classes), placeholderText="person, car, dog")
        lines = (f"{spec.name}: {', '.join(spec.choices) or spec.kind}" for spec in settings.attributes)
        self.attributes = QPlainTextEdit(
            "\n".join(lines), placeholderText="occluded: flag\npose: standing, sitting\nnote: text"
        )
        video = session.state.video.name if session.state.video else ""
        self.assignees = QLineEdit(
            ", ".join(settings.assignments.get(video, [])), placeholderText="annotators, with commas"
        )
        self.reach = Choice({video: "this video", None: "all videos"})
        self.problem, form = label("", "warning", wrap=True), QFormLayout()
        for title, widget in (
            ("Guidelines", self.guidelines),
            ("Key frame every", self.step),
            ("Classes", self.classes),
            ("Attributes", self.attributes),
        ):
            form.addRow(title, widget)
        form.addRow("Assigned to", row(self.assignees, self.reach))
        layout = column(self.problem, self.buttons, margin=14)
        layout.insertLayout(0, form)
        self.setLayout(layout)
        self.resize(600, 440)

    def accept(self) -> None:
        project = self._project
        try:
            attributes = parse_attributes(self.attributes.toPlainText())
            project.reread_settings()
            videos = project.videos if self.reach.value is None else filter(None, [str(self.reach.value)])
            assignments = project.settings.assignments | {video: _items(self.assignees.text()) for video in videos}
            project.change_settings(
                guidelines=self.guidelines.toPlainText(),
                key_frame_step=self.step.value(),
                classes=tuple(_items(self.classes.text())),
                attributes=attributes,
                assignments={video: names for video, names in assignments.items() if names},
            )
        except InputError as error:
            self.problem.setText(str(error))
            return
        if self._session.find_a_place():
            self._session.jobs.start("", lambda _: project.save(), lambda _: self._session.settings_changed.emit())
        super().accept()
