"""What can be done to the selected region."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QColor
from PySide6.QtWidgets import QColorDialog

from ...core.labels import edits
from ...core.labels.annotation import Annotation
from ...core.labels.regions import CHOICES, MOTION, RIGIDITY, Region, Value
from ..commands import Command, Menus
from ..scope_dialog import ScopeDialog

if TYPE_CHECKING:
    from ..window import MainWindow


class RegionMenu:
    def __init__(self, window: "MainWindow") -> None:
        self._window, self._session, self._state = window, window.session, window.state

    def selected(self) -> Region | None:
        return self._state.annotation.regions.get(self._state.region or 0) if self._state.annotation else None

    def _edit(self, make: Callable[[Annotation, int], edits.Edit]) -> bool:
        region = self.selected()
        return region is not None and self._session.edit(lambda annotation: make(annotation, region.id))

    def change(self, label: str, **fields: object) -> None:
        self._edit(lambda annotation, region: edits.change_region(annotation, region, label, **fields))

    def _new(self) -> None:
        if annotation := self._state.annotation:
            region = edits.fresh_region(annotation)
            if self._session.edit(lambda _: edits.add_region(region)):
                self._state.select_region(region.id)
                self._state.set_mode("annotate")

    def toggle_hidden(self) -> None:
        self._state.hidden ^= {self._state.region or 0}
        self._state.look_changed.emit()

    def toggle_locked(self) -> None:
        if region := self.selected():
            self.change("Unlock" if region.locked else "Lock", locked=not region.locked)

    def choose_colour(self) -> None:
        if region := self.selected():
            colour = QColorDialog.getColor(QColor(region.colour), self._window, "Region colour")
            if colour.isValid():
                self.change("Change colour", colour=colour.name())

    def set_attribute(self, attribute: str, value: Value | None) -> None:
        """Over the selected range of frames, or else the whole video."""
        frames = self._state.range
        if self._edit(lambda annotation, region: edits.set_attribute(annotation, region, attribute, value, frames)):
            where = f" on frames {frames[0]}–{frames[-1]}" if frames else ""
            self._state.hint.emit(f"{attribute.capitalize()}: {value or 'unset'}{where}")

    def _cycle(self, attribute: str) -> None:
        if region := self.selected():
            values = [*CHOICES[attribute], None]
            current = region.value(attribute, self._state.range[0] if self._state.range else self._state.frame)
            self.set_attribute(attribute, values[(values.index(current) + 1) % len(values) if current in values else 0])

    def _step(self, direction: int) -> None:
        if self._state.annotation and (region := self.selected()):
            stacked = self._state.annotation.stacked()
            self._state.select_region(stacked[(stacked.index(region) + direction) % len(stacked)].id)

    def _choose(self, region: int) -> None:
        if self._state.annotation and region in self._state.annotation.regions:
            self._state.select_region(region)
        else:
            self._state.hint.emit(f"There is no region with id {region}.")

    def _with_partner(
        self, verb: str, question: str, make: Callable[[Annotation, int, int, range | None], edits.Edit]
    ) -> None:
        def act(frames: range | None, partner: int | None) -> None:
            self._edit(lambda annotation, region: make(annotation, region, partner or region, frames))

        ScopeDialog(self._window, self._state, verb, act, question).open()

    def _delete(self, frames: range | None, partner: int | None = None) -> None:
        self._edit(lambda annotation, region: edits.delete(annotation, region, frames))

    def _split(self) -> None:
        if annotation := self._state.annotation:
            new = edits.fresh_region(annotation).id
            if self._edit(lambda annotation, region: edits.split(annotation, region, self._state.frame)):
                self._state.select_region(new)

    def menus(self) -> Menus:
        state = self._state

        def command(name: str, text: str, tip: str, run: Callable[[], object], icon: str = "") -> Command:
            return Command(name, text, tip, run, icon, self.selected)

        def has_partner() -> bool:
            return state.annotation is not None and len(state.annotation.regions) > 1

        def restack(steps: int) -> None:
            self._edit(lambda annotation, region: edits.restack(annotation, region, steps))

        def mark_absent() -> None:
            self._edit(lambda annotation, region: edits.mark_absent(annotation, region, state.frame))

        return {
            "&Region": [
                Command(
                    "new-region",
                    "New region",
                    "Start a region on top of the others.",
                    self._new,
                    "add",
                    lambda: state.annotation,
                ),
                command(
                    "rename-region",
                    "Rename",
                    "Or double-click its name or class.",
                    lambda: self._window.regions.rename(),
                ),
                command("colour-region", "Colour…", "Choose the region's colour.", self.choose_colour),
                command("hide-region", "Hide or show", "A hidden region cannot be painted over.", self.toggle_hidden),
                command(
                    "lock-region",
                    "Lock or unlock",
                    "A locked region cannot be changed or painted over.",
                    self.toggle_locked,
                ),
                None,
                command(
                    MOTION,
                    "Moving, static, unset",
                    "In turn; over the selected range if there is one.",
                    partial(self._cycle, MOTION),
                ),
                command(
                    RIGIDITY,
                    "Rigid, non-rigid, unset",
                    "In turn; over the selected range if there is one.",
                    partial(self._cycle, RIGIDITY),
                ),
                None,
                command(
                    "raise-region", "Raise", "Move the region up the stack, to cover more.", partial(restack, 1), "up"
                ),
                command("lower-region", "Lower", "Move the region down the stack.", partial(restack, -1), "down"),
                None,
                Command(
                    "merge",
                    "Merge…",
                    "Give this region's pixels to another.",
                    partial(self._with_partner, "Merge", "into", edits.merge),
                    "merge",
                    has_partner,
                ),
                Command(
                    "swap",
                    "Swap…",
                    "Exchange two regions' masks, as after a mix-up of ids.",
                    partial(self._with_partner, "Swap", "with", edits.swap),
                    "swap",
                    has_partner,
                ),
                command(
                    "split", "Split from this frame", "From here onward it becomes a new region.", self._split, "split"
                ),
                None,
                command("mark-absent", "Absent on this frame", "Say that the region cannot be seen here.", mark_absent),
                command(
                    "delete-here",
                    "Delete on this frame",
                    "Other frames keep the region.",
                    lambda: self._delete(range(state.frame, state.frame + 1)),
                ),
                command(
                    "delete-region",
                    "Delete…",
                    "On this frame, over a range or from the whole video.",
                    lambda: ScopeDialog(self._window, state, "Delete", self._delete).open(),
                    "delete",
                ),
            ],
            "&Region/Select": [
                command("region-above", "Region above", "The next one up in the list.", partial(self._step, 1)),
                command("region-below", "Region below", "The next one down in the list.", partial(self._step, -1)),
                *(
                    Command(f"region-{n}", f"Region {n}", f"Select the region with id {n}.", partial(self._choose, n))
                    for n in range(1, 10)
                ),
            ],
        }
