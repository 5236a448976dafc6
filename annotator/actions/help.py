"""The guide, and the tour of the demo."""

from functools import partial
from typing import NamedTuple

from ...core.demo import NOTE, SHORE, VIDEO
from ..commands import Command
from ..context import Context
from ..controllers.guidance import Advice, Step
from ..dialogs.name import NameDialog


class _Stop(NamedTuple):
    sentence: str
    video: str
    commands: tuple[str, ...]
    """They bring the window to what the sentence describes."""


_STOPS = (
    _Stop("The colours are a synthetic annotator's labels, on every fourth frame. Space plays.", VIDEO, ("annotate",)),
    _Stop(
        "The thin outlines and the boxes are an algorithm's result. Its scores are on the right.", VIDEO, ("inspect",)
    ),
    _Stop("Below are the result's failures, the costliest first. Click one to see it.", VIDEO, ("inspect", "failures")),
    _Stop(
        "Two synthetic annotators labelled every pixel here. Below is where they differ.",
        SHORE,
        ("inspect", "differences"),
    ),
    _Stop("Now label the horse yourself. This line will always say what comes next.", VIDEO, ("annotate",)),
)


class Tour:
    """Leads through the demo on the line above the canvas. It changes no labels."""

    def __init__(self, context: Context) -> None:
        self._context, self._session = context, context.session
        self._stops: list[_Stop] = []
        self._place = 0
        self.is_wanted = False
        """Whether it starts when the demo next opens."""
        context.opening.begun.connect(self._start_if_wanted)
        context.guidance.notices.append(self._advice)
        context.session.opened.connect(lambda: None if self.is_in_demo else self.end())

    @property
    def is_in_demo(self) -> bool:
        project = self._session.project
        return project is not None and project.settings.note == NOTE

    def start(self) -> None:
        """A demo that an earlier version made has only one video."""
        if (project := self._session.project) and (stops := [stop for stop in _STOPS if stop.video in project.videos]):
            self._stops, self.is_wanted = stops, False
            self._context.preferences.has_seen_tour = True
            self._context.preferences.save()
            self._go(0)

    def _start_if_wanted(self) -> None:
        if self.is_in_demo and self.is_wanted:
            self.start()

    def end(self) -> None:
        self._stops = []
        self._context.guidance.changed.emit()

    def _run(self, *commands: str) -> None:
        for name in commands:
            self._context.command_asked.emit(name)
        self._context.guidance.changed.emit()

    def _go(self, place: int) -> None:
        self._place, stop, video = place, self._stops[place], self._context.state.video
        self._context.timeline_asked.emit()
        if video and video.name == stop.video:
            self._run(*stop.commands)
        else:
            self._context.opening.open_video(stop.video, partial(self._run, *stop.commands))

    def _begin_labelling(self) -> None:
        """Under the user's own name, where there are no labels yet, and with the results out of the way."""
        self.end()
        for layer in self._context.state.layers:
            layer.style.visible["annotate"] &= layer.kind != "result"
        context, project = self._context, self._session.project
        begin = partial(context.opening.switch_annotator, context.preferences.annotator, remember=False)
        if context.preferences.has_given_name or project is None:
            begin()
        else:
            dialog = NameDialog(context, project)
            dialog.rejected.connect(begin)
            dialog.open()

    def _advice(self) -> Advice | None:
        if not self._stops:
            return None
        is_last = self._place + 1 == len(self._stops)
        onward = (
            Step("Start labelling", self._begin_labelling)
            if is_last
            else Step("Next", partial(self._go, self._place + 1))
        )
        title = f"Tour {self._place + 1} of {len(self._stops)}"
        return Advice(
            self._stops[self._place].sentence, title=title, next_steps=[onward, Step("End the tour", self.end)]
        )


class HelpActions:
    def __init__(self, context: Context) -> None:
        self._context, self.tour = context, Tour(context)

    def _show_guide(self) -> None:
        from ..dialogs.guide import GuideWindow

        parent = self._context.dialog_parent
        window = next((each for each in parent.findChildren(GuideWindow) if each.isVisible()), None) or GuideWindow(
            parent
        )
        window.show()
        window.raise_()
        window.activateWindow()

    def _take_tour(self) -> None:
        if self.tour.is_in_demo:
            self.tour.start()
        else:
            self.tour.is_wanted = True
            self._context.command_asked.emit("demo")

    def commands(self) -> dict[str, Command]:
        return {"guide": Command(self._show_guide), "demo-tour": Command(self._take_tour)}
