"""What can be done to the selected region."""

from collections.abc import Callable
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog

from ...core.labels.regions import CHOICES, Region, Value
from ...core.project.editor import Editor
from ...core.project.long_edits import is_slow_to_restack
from ..commands import Command
from ..context import Context
from ..dialogs.scope import ScopeDialog
from ..tools.toolbox import Toolbox

T = TypeVar("T")
P = ParamSpec("P")


class RegionActions:
    def __init__(self, context: Context, toolbox: Toolbox) -> None:
        self._context, self._state, self._editing, self._toolbox = context, context.state, context.editing, toolbox
        self._selection = context.state.selection

    def selected(self) -> Region | None:
        return self._state.annotation.regions.get(self._selection.region or 0) if self._state.annotation else None

    def edit(self, act: Callable[Concatenate[Editor, int, P], T], *arguments: P.args, **options: P.kwargs) -> T | None:
        """Calls one of the editor's methods for the selected region."""
        region = self.selected()
        return self._editing.run(act, region.id, *arguments, **options) if region else None

    def _new(self) -> None:
        if region := self._editing.run(Editor.add_region):
            self._selection.select_region(region)
            self._state.set_mode("annotate")

    def _selected_ids(self) -> list[int]:
        return [region.id for region in self._state.selected_regions()]

    def _select_all(self) -> None:
        if self._state.annotation:
            self._selection.select_region(self._selection.region, self._state.annotation.regions)

    def toggle_hidden(self) -> None:
        hidden = self._state.display.hidden
        (hidden.difference_update if self._selection.region in hidden else hidden.update)(self._selected_ids())
        self._state.display_changed.emit()

    def toggle_locked(self) -> None:
        if region := self.selected():
            self._editing.run(Editor.set_locked, self._selected_ids(), not region.locked)

    def _choose_colour(self) -> None:
        if region := self.selected():
            colour = QColorDialog.getColor(QColor(region.colour), self._context.dialog_parent, "Region colour")
            if colour.isValid():
                self._editing.run(Editor.set_colour, region.id, colour.name())

    def set_attribute(self, attribute: str, value: Value | None) -> None:
        self.attribute_setter(attribute)(value)

    def attribute_setter(self, attribute: str) -> Callable[[Value | None], None]:
        """For the regions that are selected now, over the selected range of frames or else the whole video."""
        regions, frames = self._selected_ids(), self._selection.range

        def set_value(value: Value | None) -> None:
            is_changed = (
                self._editing.run(Editor.set_attribute, regions, attribute, value, frames) if regions else False
            )
            if is_changed:
                where = f" on frames {frames[0]}–{frames[-1]}" if frames else ""
                self._state.hint.emit(f"{attribute.capitalize()}: {value or 'unset'}{where}")

        return set_value

    def _cycle(self, attribute: str) -> None:
        if region := self.selected():
            values, frames = [*CHOICES[attribute], None], self._selection.range
            current = region.value(attribute, frames[0] if frames else self._state.frame)
            self.set_attribute(attribute, values[(values.index(current) + 1) % len(values) if current in values else 0])

    def _select_neighbour(self, direction: int) -> None:
        if self._state.annotation and (region := self.selected()):
            stacked = self._state.annotation.stacked()
            self._selection.select_region(stacked[(stacked.index(region) + direction) % len(stacked)].id)

    def _select(self, region: int) -> None:
        if self._state.annotation and region in self._state.annotation.regions:
            self._selection.select_region(region)
        else:
            self._state.hint.emit(f"There is no region with id {region}.")

    def _ask_partner(self, verb: str, joint: str, act: Callable[[Editor, int, int, range | None], bool]) -> None:
        def finish(region: int, frames: range | None, partner: int | None) -> None:
            annotation, other = self._state.annotation, partner or region
            is_slow = annotation is not None and is_slow_to_restack(annotation, (region, other), frames)
            self._context.background_edits.run(verb, lambda editor: act(editor, region, other, frames), is_slow=is_slow)

        ScopeDialog(self._context.dialog_parent, self._state, verb, finish, joint).open()

    def _ask_delete(self) -> None:
        def finish(region: int, frames: range | None, partner: int | None) -> None:
            self._context.background_edits.run("Delete region", lambda editor: editor.delete(region, frames))

        ScopeDialog(self._context.dialog_parent, self._state, "Delete", finish).open()

    def _split(self) -> None:
        if new := self.edit(Editor.split, self._state.frame):
            self._selection.select_region(new)

    def _remove(self, title: str, act: Callable[[Editor, int], bool], hint: str = "") -> None:
        """Takes the selected region from some frames. Its pixels may have to go to the neighbours."""
        if region := self.selected():
            say = partial(self._state.hint.emit, hint)
            self._context.background_edits.run(title, lambda editor: act(editor, region.id), say)

    def _mark_absent(self) -> None:
        if frames := self._selection.range:
            hint = f"Absent on the selected frames {frames[0]}–{frames[-1]}. Esc clears the range."
            self._remove("Mark absent", partial(Editor.mark_absent, frame=frames), hint)
        else:
            self._remove("Mark absent", partial(Editor.mark_absent, frame=self._state.frame))

    def _delete_here(self) -> None:
        self._remove("Delete region", partial(Editor.delete, frames=range(self._state.frame, self._state.frame + 1)))

    def _limit(self, act: Callable[[Editor, int, int], bool], verb: str, side: str) -> None:
        if region := self.selected():
            frame, hint = self._state.frame, f"{region.name} {verb} here, and is gone from all {side} frames."
            self._remove(f"{verb.capitalize()} here", lambda editor, number: act(editor, number, frame), hint)

    def commands(self) -> dict[str, Command]:
        state, selected = self._state, self.selected

        def has_partner() -> bool:
            return state.annotation is not None and len(state.annotation.regions) > 1

        def removal(remove: Callable[[], object]) -> Command:
            """While something is being drawn, these keys remove its last point instead."""
            return Command(lambda: self._toolbox.tool.take_back() or remove(), lambda: state.annotation, repeats=False)

        return {
            "new-region": Command(self._new, lambda: state.annotation),
            "rename-region": Command(self._context.renaming_asked.emit, selected),
            "colour-region": Command(self._choose_colour, selected),
            "hide-region": Command(self.toggle_hidden, selected),
            "lock-region": Command(self.toggle_locked, selected),
            **{attribute: Command(partial(self._cycle, attribute), selected) for attribute in CHOICES},
            "raise-region": Command(lambda: self.edit(Editor.restack, 1), selected),
            "lower-region": Command(lambda: self.edit(Editor.restack, -1), selected),
            "merge": Command(partial(self._ask_partner, "Merge", "into", Editor.merge), has_partner),
            "swap": Command(partial(self._ask_partner, "Swap", "with", Editor.swap), has_partner),
            "split": Command(self._split, selected),
            "mark-absent": removal(self._mark_absent),
            "starts-here": Command(partial(self._limit, Editor.start_at, "starts", "earlier"), selected),
            "ends-here": Command(partial(self._limit, Editor.end_at, "ends", "later"), selected),
            "delete-here": removal(self._delete_here),
            "delete-region": Command(self._ask_delete, selected),
            "all-regions": Command(self._select_all, selected),
            "region-above": Command(partial(self._select_neighbour, 1), selected),
            "region-below": Command(partial(self._select_neighbour, -1), selected),
            **{f"region-{n}": Command(partial(self._select, n)) for n in range(1, 10)},
        }
