"""Asking who is annotating: once, and again on first opening a project that has assigned its videos to others."""

from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QComboBox, QDialogButtonBox

from ...core.errors import InputError
from ...core.project.opening import OpenRequest
from ...core.project.project import Project
from ...viewer.widgets.basic import Dialog, column, label
from ..context import Context


class NameDialog(Dialog):
    def __init__(self, context: Context, project: Project) -> None:
        super().__init__(context.dialog_parent, "Your name", "Start")
        self._context, self._project = context, project
        self.buttons.button(QDialogButtonBox.StandardButton.Cancel).setText("Not now")
        self.name, self.problem = QComboBox(editable=True), label("", "warning", wrap=True)
        self.name.addItems(known := project.known_names())
        self.name.setEditText("" if project.assignees() else context.preferences.annotator)
        text = "Your work is saved under your name, apart from everybody else's."
        text += " Pick yours from the project's list, or type a new one." if known else ""
        self.setLayout(column(label(text, wrap=True), self.name, self.problem, self.buttons, margin=14))
        self.setMinimumWidth(400)
        self.name.setFocus()

    def accept(self) -> None:
        context = self._context
        try:
            name = self._project.annotator_name(self.name.currentText())
        except InputError:
            self.problem.setText("Type a name of up to 60 characters.")
            return
        context.preferences.annotator, context.preferences.has_given_name = name, True
        context.preferences.save()
        super().accept()
        context.state.set_mode("annotate")
        if name != context.state.user:
            context.opening.switch_annotator(name)


class NameQuestion(QObject):
    """Opens the dialog when it is due. Somebody who only looks at results is not asked until they go to Annotate."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._context, self._is_due = context, False
        context.opening.begun.connect(self._begun)
        context.state.display_changed.connect(self._ask_if_due)

    def _begun(self, request: OpenRequest, is_first_visit: bool) -> None:
        context, project = self._context, self._context.session.project
        self._is_due = False
        if project and not request.annotator and context.state.user not in project.known_names():
            is_assigned = bool(project.assignees())
            self._is_due = not context.preferences.has_given_name or (is_assigned and is_first_visit)
            self._ask_if_due(in_any_mode=is_assigned)

    def _ask_if_due(self, *, in_any_mode: bool = False) -> None:
        context, project = self._context, self._context.session.project
        if self._is_due and project and (in_any_mode or context.state.display.mode == "annotate"):
            self._is_due = False
            QTimer.singleShot(0, self, lambda: NameDialog(context, project).open())  # once the window shows
