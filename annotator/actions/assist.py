"""Propagation, review and suggested attributes."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from ...core.assist.engines import ENGINES, QUALITIES, Engine
from ...core.assist.review import Doubt, Review
from ...core.assist.trackers.protocol import Quality
from ...core.errors import counted
from ...core.labels.annotation import RegionMask
from ...core.project.editor import Editor
from ...core.registry import plugin_problems
from ...viewer.model.layers import Layer
from ..commands import Caption, Command
from ..context import Context
from ..controllers.guidance import Advice, Step
from ..controllers.levels import level_steps, showing_step, shown_hierarchy
from ..controllers.proposals import ADOPTING
from ..tools.dividing import Divide
from ..tools.proposals import ClickToSegment
from ..tools.toolbox import Toolbox

_DIRECTIONS = {"": (1, -1), "-forward": (1,), "-backward": (-1,)}


class AssistActions:
    def __init__(self, context: Context, toolbox: Toolbox) -> None:
        self._context, self._state, self._toolbox = context, context.state, toolbox
        self._method_parameters: dict[str, dict[str, Any]] = {}
        self._begin_review()
        context.session.editor_replaced.connect(self._begin_review)
        context.guidance.notices.extend([self._explain_doubt, self._offer_level])

    def _begin_review(self) -> None:
        self._review = Review()
        self._doubt: tuple[Doubt, RegionMask | None] | None = None

    def _next_doubt(self) -> None:
        """The mask that it went to before is skipped, unless the user has corrected or accepted it."""
        context, state = self._context, self._state
        context.editing.finish_drawing()
        if (annotation := state.annotation) is None:
            return
        if doubt := self._review.next_doubt(annotation, in_hand=context.neighbours.places):
            self._doubt = doubt, annotation.entry(doubt.frame, doubt.region)
            state.playhead.go_to(doubt.frame)
            state.selection.select_region(doubt.region)
        else:
            self._doubt, left = None, annotation.frame_states().unreviewed
            state.hint.emit(
                "You have skipped all that is left. N begins again." if left else "Every mask has been reviewed."
            )

    def _explain_doubt(self) -> Advice | None:
        """For as long as the mask that the review key led to is shown as it was."""
        state = self._state
        if not (self._doubt and state.annotation and state.display.mode == "annotate"):
            return None
        (frame, region, reason), entry = self._doubt
        if (state.frame, state.selection.region, state.annotation.entry(frame, region)) != (frame, region, entry):
            return None
        left = counted(len(state.annotation.frame_states().unreviewed), "frame")
        steps = [Step("Accept", "accept"), Step("Skip", "next-doubt")]
        sentence = f"{state.annotation.region(region).name}: {reason}."
        if isinstance(self._toolbox.tool, ClickToSegment):
            return Advice(f"{sentence} Click to correct it.", steps, title=f"{left} to review")
        return Advice(sentence, [Step("Correct", "segment"), *steps], title=f"{left} to review")

    def _stop(self) -> None:
        self._context.propagator.stop()
        self._context.neighbours.stop()

    def _choose_another(self, turns: int) -> None:
        if isinstance(tool := self._toolbox.tool, ClickToSegment):
            tool.choose_another(turns)

    def _has_clicks(self) -> bool:
        """Otherwise Tab is left to move the focus."""
        return isinstance(self._toolbox.tool, ClickToSegment) and self._toolbox.tool.draft is not None

    def _quality_command(self, quality: Quality) -> Command:
        propagator = self._context.propagator
        return Command(
            partial(propagator.use_quality, quality),
            lambda: propagator.engine.has_qualities,
            lambda: self._context.preferences.quality == quality,
        )

    def _run_method(self) -> None:
        from ..dialogs.method import MethodDialog

        MethodDialog(self._context, self._method_parameters).open()

    def _scored_result(self) -> Layer | None:
        layer = self._state.layer(self._context.scoring.subject)
        result = layer.segmentation if layer and layer.kind == "result" else None
        return layer if result and result.content != "boundaries" else None

    def _adopt_all(self) -> None:
        level = self._level_to_choose()
        if any(job.title == ADOPTING for job in self._context.jobs.running):
            self._state.hint.emit("Wait until the adopting has finished.")
        elif layer := level or self._scored_result():
            self._state.set_mode("annotate")
            self._context.proposals.adopt(layer, None, partial(self._adopted, layer, is_level=bool(level)))

    def _adopted(self, layer: Layer, *, is_level: bool) -> None:
        """The result is hidden, since it would lie over its own copy. A level's regions are merged next."""
        state, tool = self._state, self._toolbox.tools["divide"]
        for each in state.layers:
            each.style.visible["annotate"] &= each.name != layer.name or each.is_annotator
        state.display_changed.emit()
        is_idle = state.display.mode == "annotate" and not self._toolbox.tool.draft
        if is_level and is_idle and isinstance(tool, Divide) and self._context.assistant.has_picture():
            tool.all_frames.setChecked(True)
            self._toolbox.choose("divide")

    def _divide_video(self) -> None:
        from ...core.methods.registry import METHODS
        from ..dialogs.method import start_method

        method, state = METHODS["everything"], self._state
        if any(job.title == f"Running {method.name}" for job in self._context.jobs.running):
            state.hint.emit("The video is being divided already.")
        elif made := state.layer(("result", method.name)):
            made.style.visible["annotate"] = True
            state.set_mode("annotate")
            state.display_changed.emit()
        else:
            self._context.assistant.with_models(method.models, partial(start_method, self._context, method, {}))

    def _level_to_choose(self) -> Layer | None:
        """A hierarchy that is shown over work which has not begun."""
        state, annotation = self._state, self._state.annotation
        if annotation is None or annotation.has_masks() or annotation.tubes or state.display.mode != "annotate":
            return None
        is_adopting = self._toolbox.name == "adopt"
        return None if is_adopting or self._context.session.why_not_editable() else shown_hierarchy(state)

    def _offer_level(self) -> Advice | None:
        state, layer = self._state, self._level_to_choose()
        if layer is None:
            return None
        return Advice(
            "Choose how fine, and adopt it. Too fine is best: merging is quick.",
            title=f"Level {layer.level + 1} of {len(layer.levels)}",
            next_steps=[
                Step("Adopt this level", "adopt-all"),
                *level_steps(state, layer),
                showing_step("Not now", state, layer, shown=False),
            ],
        )

    def engine_commands(self, engines: Iterable[Engine]) -> dict[str, Command]:
        def command(engine: Engine) -> Command:
            return Command(
                partial(self._context.propagator.use_engine, engine.name),
                checked=lambda: self._context.preferences.engine == engine.name,
                caption=Caption(f"Engine: {engine.title}", engine.summary),
            )

        return {f"engine-{engine.name}": command(engine) for engine in engines}

    def plugin_commands(self) -> dict[str, Command]:
        """This loads the installed plug-ins, which may be slow, so it waits until the user opens the menu."""
        commands = self.engine_commands(ENGINES.values())
        self._state.remarks.report("Plug-ins", plugin_problems())
        return commands

    def commands(self) -> dict[str, Command]:
        context, state = self._context, self._state
        editing, propagator = context.editing, context.propagator

        def has_work() -> object:
            return state.annotation

        def has_pictures() -> object:
            return state.annotation and state.video and state.video.pictures

        return {
            **{
                f"propagate{scope}{way}": Command(
                    partial(propagator.propagate, directions, all_regions=bool(scope)), has_pictures
                )
                for scope in ("", "-all")
                for way, directions in _DIRECTIONS.items()
            },
            "stop": Command(self._stop, lambda: propagator.propagating or context.neighbours.updating),
            "update-neighbours": Command(
                context.neighbours.toggle, checked=lambda: context.preferences.update_neighbours
            ),
            **{f"quality-{quality}": self._quality_command(quality) for quality in QUALITIES},
            "next-alternative": Command(partial(self._choose_another, 1), self._has_clicks),
            "previous-alternative": Command(partial(self._choose_another, -1), self._has_clicks),
            **self.engine_commands(ENGINES.built_in.values()),
            "next-doubt": Command(self._next_doubt, has_work),
            "accept": Command(lambda: editing.run(Editor.accept, range(state.frame, state.frame + 1)), has_work),
            "accept-range": Command(lambda: editing.run(Editor.accept, state.selection.range), has_work),
            "divide-video": Command(self._divide_video, has_pictures),
            "run-method": Command(self._run_method, has_pictures),
            "adopt-all": Command(
                self._adopt_all, lambda: has_work() and (self._level_to_choose() or self._scored_result())
            ),
            "suggest": Command(partial(editing.after_drawing, context.proposals.suggest_attributes), has_pictures),
            "accept-suggestions": Command(
                lambda: editing.run(Editor.accept_suggestions, state.analysis.suggestions),
                lambda: state.analysis.suggestions.camera,
            ),
        }
