"""Asks over which frames an edit reaches, and with which other region."""

from collections.abc import Callable

from PySide6.QtWidgets import QRadioButton, QWidget

from ...viewer.model.state import ViewState
from ...viewer.widgets.basic import Choice, Dialog, column, label, row
from ...viewer.widgets.theme import swatch


class ScopeDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        state: ViewState,
        verb: str,
        act: Callable[[int, range | None, int | None], None],
        joint: str = "",
    ) -> None:
        """With `joint`, such as "into", a second region is asked for."""
        super().__init__(parent, f"{verb} region", verb)
        assert state.annotation is not None
        assert state.selection.region is not None
        annotation, selected = state.annotation, state.selection.region
        others = [region for region in reversed(state.annotation.stacked()) if region.id != state.selection.region]
        self.partner = Choice({region.id: region.name for region in others}, characters=16)
        for place, region in enumerate(others):
            self.partner.setItemIcon(place, swatch(region.colour))
        frame, chosen = state.frame, state.selection.range
        span = f"{chosen[0]}–{chosen[-1]}" if chosen else "Shift-drag on the timeline"
        scopes = {
            f"On this &frame ({frame})": range(frame, frame + 1),
            "From this frame &onward": range(frame, state.frames[-1] + 1),
            f"Over the selected &range ({span})": chosen,
            "Over the &whole video": None,
        }
        self.scopes = [QRadioButton(text) for text in scopes]
        self.scopes[2].setEnabled(chosen is not None)
        self.scopes[2 if chosen else {"Merge": 3, "Swap": 1}.get(verb, 0)].setChecked(True)
        heading = row(
            label(f"{verb} {state.annotation.regions[state.selection.region].name} {joint}", "heading"),
            *([self.partner] if joint else []),
            None,
            spacing=8,
        )
        self.setLayout(column(heading, *self.scopes, self.buttons, margin=14, spacing=8))

        def finish() -> None:
            frames = next(each for each, button in zip(scopes.values(), self.scopes, strict=True) if button.isChecked())
            act(selected, frames, others[self.partner.currentIndex()].id if joint else None)

        self.accepted.connect(finish)
        self._state, self._annotation = state, annotation
        state.video_changed.connect(self._close_if_stale)

    def _close_if_stale(self) -> None:
        """A video that was still opening has taken the place of the one that the question is about."""
        if self._state.annotation is not self._annotation:
            self.reject()
