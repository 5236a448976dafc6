"""The window's end of the tools' process, and getting a model before its first use."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QDialogButtonBox, QFileDialog, QWidget

from ...core.assist.engines import FALLBACK_ENGINE
from ...core.assist.requests import AssistRequest, RequestQueue
from ...core.assist.service import Assistance
from ...core.errors import InputError
from ...core.models.catalogue import Model
from ...core.models.prepare import make_ready
from ...core.runtime.jobs import run_in_process
from ...core.runtime.progress import Progress
from ...viewer.model.jobs import Jobs
from ...viewer.model.remote import RemoteObject
from ...viewer.model.state import ViewState
from ...viewer.widgets.basic import Dialog, column, label
from ...viewer.widgets.wording import in_window_terms


class Assistant(QObject):
    """Sends the tools' questions to the process that holds the models. The context owns it."""

    changed = Signal()
    """It may have become busy, or idle."""

    def __init__(self, state: ViewState, jobs: Jobs, dialog_parent: QWidget) -> None:
        super().__init__()
        self._state, self._jobs, self._dialog_parent = state, jobs, dialog_parent
        self._remote = RemoteObject(Assistance)
        self.queue = RequestQueue(self._remote, lambda: self.weights, self.changed.emit)
        self._remote.lost.connect(self.queue.process_lost)
        state.video_changed.connect(self._turn_to_video)
        self._getting: set[Model] = set()
        self._closed = False

    @property
    def weights(self) -> Path | None:
        folder = os.environ.get("TUBELAB_WEIGHTS")
        return Path(folder) if folder else None

    @property
    def busy(self) -> bool:
        return self.queue.busy

    def _turn_to_video(self) -> None:
        self.queue.turn_to(self._state.video.pictures if self._state.video else None)

    def has_picture(self) -> bool:
        video = self._state.video
        return bool(video and video.pictures and self._state.frame in video.pictures.frames)

    def call(
        self, asker: object, method: str, *arguments: object, then: Callable[[Any], object] = lambda _: None
    ) -> None:
        """A method of `Assistance`, on the open video. Only the answer to the asker's latest call is passed on."""
        if not self._closed and self._state.video and (source := self._state.video.pictures):
            self.queue.submit(AssistRequest(asker, source, method, arguments, then, self._state.problem.emit))

    def give_up(self) -> None:
        self._remote.close()
        self.queue.abandon("The model was stopped.")

    def close(self) -> None:
        self._closed = True
        self._remote.close()

    def with_models(
        self, models: Sequence[Model], then: Callable[[], object], without: Callable[[], object] | None = None
    ) -> None:
        if models:
            self.with_model(models[0], partial(self.with_models, models[1:], then, without), without)
        else:
            then()

    def with_model(self, model: Model, then: Callable[[], object], without: Callable[[], object] | None = None) -> None:
        """Asks before it downloads. `without` offers the fallback engine in the model's place."""
        if model.is_prepared():
            then()
        elif model in self._getting:
            self._state.hint.emit(f"{model.title} is on its way.")
        else:
            self._ask(model, then, without, "")

    def _ask(
        self, model: Model, then: Callable[[], object], without: Callable[[], object] | None, failure: str
    ) -> None:
        dialog = Dialog(self._dialog_parent, f"Get {model.title}", "Try again" if failure else "Download")
        text = (
            f"This needs {model.title}, a download of {model.megabytes} MB from huggingface.co/{model.repository}. "
            "It is kept for next time and runs on this computer: your videos go nowhere."
        )
        role = QDialogButtonBox.ButtonRole.ActionRole

        def get(folder: Path | None) -> None:
            def work(progress: Progress) -> str:
                try:
                    run_in_process(partial(make_ready, model, folder), progress)
                except InputError as error:
                    return str(error)
                return ""

            def finish(problem: str) -> None:
                if problem:
                    self._ask(model, then, without, problem)
                else:
                    then()

            self._getting.add(model)
            self._jobs.start(f"Getting {model.title}", work, finish, always=lambda: self._getting.discard(model))

        def choose_folder() -> None:
            if folder := QFileDialog.getExistingDirectory(dialog, f"The folder with {model.title}'s model.safetensors"):
                dialog.reject()
                get(Path(folder))

        dialog.buttons.addButton("From a folder…", role).clicked.connect(choose_folder)
        if without:
            button = dialog.buttons.addButton(f"Use {FALLBACK_ENGINE.title.lower()} instead", role)
            button.clicked.connect(dialog.reject)
            button.clicked.connect(lambda: without())
        dialog.accepted.connect(lambda: get(self.weights))
        dialog.setLayout(
            column(
                label(text, wrap=True), label(in_window_terms(failure), "warning", wrap=True), dialog.buttons, margin=14
            )
        )
        dialog.open()
