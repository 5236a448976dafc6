"""Running a segmentation method on the open video. What it finds becomes a result layer."""

from functools import partial
from typing import Any

import msgspec
from PySide6.QtWidgets import QScrollArea, QSpinBox

from ...core.errors import InputError
from ...core.files import files_in, folders_in, safe_name
from ...core.formats.dataset import Clip, Dataset
from ...core.formats.registry import VIDEO
from ...core.formats.writing.export import Exported
from ...core.methods.registry import METHODS, Method
from ...core.methods.run import MethodRequest, run_name, segment_with_one_bar
from ...core.naming import portable_name
from ...core.project.project import Project
from ...core.project.sources import LinkedDatasets
from ...core.registry import plugin_problems
from ...core.runtime.jobs import run_in_process
from ...core.runtime.progress import Progress
from ...viewer.timeline.cut_marks import chosen_cuts
from ...viewer.widgets.basic import Choice, Dialog, column, label, row
from ..context import Context
from ..controllers.guidance import Advice, Step
from .parameters import ParameterForm

_NOTE = (
    "Other parameters or frames give a layer beside the earlier ones, and only the stages that a change affects are "
    "redone. The layers of the stages are those of the latest run."
)


class MethodDialog(Dialog):
    """Asks for a method and its parameters, and starts it as a job. The Assist menu opens one each time."""

    def __init__(self, context: Context, last: dict[str, dict[str, Any]]) -> None:
        """`last` remembers the parameters by method, the latest method last."""
        super().__init__(context.dialog_parent, "Segment this video", "Run")
        self._context, self._last = context, last
        self.method = Choice({name: name for name in METHODS})
        self.method.show_value(next(reversed(last), None))
        self._summary, self._area = label("", "muted", wrap=True), QScrollArea()
        self._area.setWidgetResizable(True)
        self.problem = label("", "warning", wrap=True)
        timeline, selected = context.state.frames, context.state.selection.range
        self.first, self.last = QSpinBox(), QSpinBox()
        for box, end in ((self.first, 0), (self.last, -1)):
            box.setRange(timeline[0], timeline[-1])
            box.setValue((selected or timeline)[end])
        frames = row(label("Frames"), self.first, label("to"), self.last, None, spacing=8)
        note = label(_NOTE, "muted", wrap=True)
        parts = self.method, self._summary, self._area, frames, self.problem, note, self.buttons
        self.setLayout(column(*parts, margin=14))
        self.resize(520, 560)
        self.method.chosen.connect(self._show_parameters)
        self.accepted.connect(self._run)
        self._show_parameters()
        self.method.setFocus()

    def _chosen(self) -> Method:
        return METHODS[str(self.method.value)]

    def _show_parameters(self) -> None:
        method = self._chosen()
        self.form = ParameterForm(method.parameters, self._last.get(method.name, {}))
        self._summary.setText(method.summary)
        self._area.setWidget(self.form)
        self.problem.setText("\n".join(plugin_problems()))

    def _frames(self) -> range | None:
        """None is all of the video's pictures."""
        video, chosen = self._context.state.video, range(self.first.value(), self.last.value() + 1)
        inside = [frame in chosen for frame in (video.pictures.frames if video and video.pictures else ())]
        if not any(inside):
            raise InputError(f"There is no picture from frame {self.first.value()} to frame {self.last.value()}.")
        return None if all(inside) else chosen

    def accept(self) -> None:
        """A wrong value keeps the dialog open, so that nothing has to be typed again."""
        try:
            self._chosen().parse(self.form.values())
            self._frames()
        except InputError as error:
            self.problem.setText(str(error))
        else:
            super().accept()

    def _run(self) -> None:
        method = self._chosen()
        self._last.pop(method.name, None)
        values = self._last[method.name] = self.form.values()
        start = partial(start_method, self._context, method, values, self._frames())
        self._context.assistant.with_models(method.models, start)


def _unlink(project: Project, name: str, video: str) -> None:
    """For a stage that an earlier run had and this one lacks, so that its files are gone."""
    if (link := project.links.get(name)) and video in link.parts:
        if parts := {other: path for other, path in link.parts.items() if other != video}:
            project.put_link(msgspec.structs.replace(link, parts=parts))
        else:
            project.remove_link(name)


def start_method(context: Context, method: Method, values: dict[str, Any], frames: range | None = None) -> None:
    session = context.session
    datasets, video, workspace = session.datasets, session.state.video, session.workspace
    if not (datasets and video and video.pictures and workspace and session.find_a_place()):
        return
    home = datasets.project.root / "results" / safe_name(method.name)
    name = run_name(method, method.parse(values), frames)
    results = home / "videos" if name == method.name else home / "runs" / portable_name(name)
    out, stages = results / portable_name(video.name), home / "stages" / portable_name(video.name)
    videos = Dataset(VIDEO.name, video.pictures.path, {video.name: Clip(video.name, video.pictures.path)})
    cuts = chosen_cuts(session.state)

    def work(progress: Progress) -> Exported:
        workspace.flush()
        datasets.project.save()
        truth = datasets.as_dataset() if method.needs_truth else None
        weights = context.assistant.weights
        request = MethodRequest(
            method.name,
            values,
            truth=truth,
            weights=weights,
            stages=stages,
            overwrite=True,
            in_project=True,
            frames=frames,
            cuts=cuts,
        )
        return run_in_process(partial(segment_with_one_bar, videos, out, request), progress)

    def link(datasets: LinkedDatasets, _: str | None) -> None:
        datasets.add_computed(out, name, "result", video.name)
        written = {path.stem: path for path in [*folders_in(stages), *files_in(stages, [".txt"])]}
        for stage in dict.fromkeys([*method.stages, *written]):
            if path := written.get(stage):
                datasets.add_computed(path, f"{method.name}: {stage}", "stage", video.name)
            else:
                _unlink(datasets.project, f"{method.name}: {stage}", video.name)

    def offer() -> None:
        """A hierarchy has its own advice, on choosing a level."""
        state = context.state
        is_here = state.video and state.video.name == video.name and state.layer(("result", name))
        if is_here and not method.has_levels and state.display.mode == "annotate":
            steps = [Step("Adopt a region", "adopt")]
            if context.scoring.subject == ("result", name):
                steps.append(Step("Adopt all", "adopt-all"))
            context.guidance.announce(
                Advice("Its result is a layer. Adopt regions to make them yours.", steps, title=method.name)
            )

    def finish(done: Exported) -> None:
        if session.datasets is datasets:
            context.opening.change_results("Adding the result", link, offer)
            context.state.remarks.report("Segmenting", done.remarks)

    context.jobs.start(f"Running {name}", work, finish)
