"""The annotator's regions, top of the stack first, with the attributes of the selected one and of the camera."""

from typing import Any

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QModelIndex, QPoint, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QApplication, QHeaderView, QPlainTextEdit, QStackedWidget, QTreeView, QWidget

from ...core.labels.regions import CHOICES, Region
from ...core.project.editor import Editor
from ...viewer.model.state import ViewState
from ...viewer.widgets.basic import column, plain_tip, row, text_button, tool_button
from ...viewer.widgets.colours import region_colour
from ...viewer.widgets.tables import ComputedModel, Index
from ...viewer.widgets.theme import FAINT, MUTED, icon, swatch
from ...viewer.widgets.timers import Throttle
from ..actions.region import RegionActions
from ..commands import Commands
from ..context import Context
from ..dialogs.classes import CLASS_KEYS
from .attribute_form import AttributeForm

ID, NAME, CLASS, ATTRIBUTES, VISIBLE, LOCKED = range(6)
_HEADINGS = ("Id", "Name", "Class", "Attributes", "", "")
_BUTTONS = ("new-region", "raise-region", "lower-region", "merge", "split", "swap", "delete-region")
_ROLE = Qt.ItemDataRole


class RegionModel(ComputedModel):
    def __init__(self, state: ViewState, actions: RegionActions) -> None:
        super().__init__()
        self._state, self._actions = state, actions
        self.regions: list[Region] = []
        self.reset(0, len(_HEADINGS))

    def reload(self) -> None:
        regions = self._state.annotation.stacked()[::-1] if self._state.annotation else []
        before, self.regions = self.regions, regions
        if [region.id for region in regions] != [region.id for region in before]:
            self.reset(len(regions), len(_HEADINGS))

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _ROLE.DisplayRole) -> Any:
        return _HEADINGS[section] if role == _ROLE.DisplayRole else None

    def _text(self, region: Region, place: int) -> str:
        suggested = {
            name: f"{value}?" for name, value in self._state.analysis.suggestions.regions.get(region.id, {}).items()
        }
        values = (region.value(attribute, self._state.frame) or suggested.get(attribute) for attribute in CHOICES)
        likely = self._state.analysis.suggested_classes.get(region.id)
        category = region.category or (f"{likely}?" if likely else "")
        return (str(region.id), region.name, category, ", ".join(map(str, filter(None, values))), "", "")[place]

    def data(self, index: Index, role: int = _ROLE.DisplayRole) -> Any:
        state, region, place = self._state, self.regions[index.row()], index.column()
        if role in (_ROLE.DisplayRole, _ROLE.EditRole):
            return self._text(region, place)
        if role == _ROLE.ToolTipRole:
            return plain_tip(
                self._text(region, place) or {VISIBLE: "Hide or show", LOCKED: "Lock or unlock"}.get(place, "Unset")
            )
        if role == _ROLE.ForegroundRole and region.id not in (state.selection.region, *state.selection.also):
            entry = state.annotation and state.annotation.entry(state.frame, region.id)
            return None if place == NAME and entry and entry.packed else QColor(MUTED)
        if role == _ROLE.DecorationRole and place == NAME:
            return swatch(region_colour(region, state.display.colour_by, state.frame))
        if role == _ROLE.DecorationRole and place == VISIBLE:
            return icon("hidden", FAINT) if region.id in state.display.hidden else icon("visible", MUTED)
        if role == _ROLE.DecorationRole and place == LOCKED:
            return (
                icon("locked")
                if region.locked
                else icon("unlocked", MUTED if region.id == state.selection.region else FAINT)
            )
        return None

    def setData(self, index: Index, value: Any, role: int = _ROLE.EditRole) -> bool:
        self._state.selection.select_region(self.regions[index.row()].id)
        if value.strip():
            self._actions.edit(Editor.rename, value)
        return True


class RegionsPanel(QWidget):
    def __init__(self, context: Context, commands: Commands, actions: RegionActions) -> None:
        super().__init__()
        session = context.session
        self._session, self._state, self._actions, self._commands = session, session.state, actions, commands
        self.model = RegionModel(session.state, actions)
        self.view = self._make_view()
        self.guidelines = QPlainTextEdit(readOnly=True)
        self.guidelines.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.guidelines.setMinimumHeight(70)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.guidelines)
        self._pages.addWidget(self.view)
        self.form = AttributeForm(context, commands, actions)
        self._buttons = QWidget()
        buttons = row(
            *(tool_button(commands[name], 16) for name in _BUTTONS),
            None,
            text_button(commands["set-class"]),
            margin=2,
            spacing=0,
        )
        self._buttons.setLayout(buttons)
        self.setLayout(column(self._pages, self._buttons, self.form, spacing=2))
        self._soon = Throttle(self, self._refresh)
        for signal in (self._state.frame_changed, self._state.labels_changed, self._state.display_changed):
            signal.connect(self._soon.ask)
        self._state.selection_changed.connect(self._refresh)
        commands.menu("&Region/Class").aboutToShow.connect(self._name_class_commands)
        context.renaming_asked.connect(self.rename)
        session.settings_changed.connect(self._refresh)
        self._refresh()

    def _make_view(self) -> QTreeView:
        view = QTreeView()
        view.setModel(self.model)
        view.setRootIsDecorated(False)
        view.setUniformRowHeights(True)
        view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        view.setSelectionMode(QTreeView.SelectionMode.NoSelection)  # `_pressed` selects, and `_refresh` shows it
        view.setMinimumHeight(70)
        view.setEditTriggers(QTreeView.EditTrigger.NoEditTriggers)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        header = view.header()
        header.setStretchLastSection(False)
        header.setMinimumSectionSize(22)
        for place, width in ((ID, 28), (CLASS, 72), (ATTRIBUTES, 128), (VISIBLE, 24), (LOCKED, 24)):
            header.resizeSection(place, width)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        view.pressed.connect(self._pressed)
        view.doubleClicked.connect(self._double_clicked)
        view.customContextMenuRequested.connect(self._show_menu)
        return view

    def _double_clicked(self, index: QModelIndex) -> None:
        if index.column() == NAME:
            self.view.edit(index)
        elif index.column() == CLASS:
            self._commands.run("set-class")

    def _pressed(self, index: QModelIndex) -> None:
        """Hiding or locking a region does not put it in the brush."""
        selection, ids, held = (
            self._state.selection,
            [each.id for each in self.model.regions],
            QApplication.keyboardModifiers(),
        )
        current, clicked, chosen = (
            selection.region,
            ids[index.row()],
            {each.id for each in self._state.selected_regions()},
        )
        if toggle := {VISIBLE: self._actions.toggle_hidden, LOCKED: self._actions.toggle_locked}.get(index.column()):
            selection.select_region(clicked)
            toggle()
            selection.select_region(current, chosen)
        elif held & Qt.KeyboardModifier.ShiftModifier and current in chosen:
            first, last = sorted((ids.index(current), index.row()))
            selection.select_region(current, ids[first : last + 1])
        elif held & Qt.KeyboardModifier.ControlModifier and (chosen := chosen ^ {clicked}):
            selection.select_region(current if current in chosen else min(chosen), chosen)
        elif clicked not in chosen or QApplication.mouseButtons() != Qt.MouseButton.RightButton:
            selection.select_region(clicked)

    def _name_class_commands(self) -> None:
        classes = self._session.project.settings.classes if self._session.project else ()
        for place in range(CLASS_KEYS):
            action = self._commands[f"class-{place + 1}"]
            action.setText(classes[place].replace("&", "&&") if place < len(classes) else f"Class {place + 1}")

    def _show_selection(self) -> None:
        model, rows = self.model, QItemSelection()
        places = {region.id: place for place, region in enumerate(model.regions)}
        chosen = [places[region.id] for region in self._state.selected_regions()]
        if chosen and self.view.currentIndex().row() != chosen[0]:
            self.view.setCurrentIndex(model.index(chosen[0], NAME))
        for place in chosen:
            rows.select(model.index(place, ID), model.index(place, LOCKED))
        self.view.selectionModel().select(rows, QItemSelectionModel.SelectionFlag.ClearAndSelect)

    def _show_menu(self, point: QPoint) -> None:
        self._commands.menu("&Region").popup(self.view.viewport().mapToGlobal(point))

    def rename(self) -> None:
        self._refresh()
        self.view.edit(self.view.currentIndex().siblingAtColumn(NAME))

    def _refresh(self) -> None:
        self.model.reload()
        self._pages.setCurrentIndex(bool(self.model.regions))
        self._show_selection()
        self.view.viewport().update()
        self._buttons.setEnabled(not self._state.reviewer)
        self.form.refresh()
        project = self._session.project
        first = "No regions yet. Press S and click an object, or paint it."
        if self._state.unread:
            first = "The regions are listed once all labels have been read."
        text = f"{first}\n\n{project.settings.guidelines}" if project else "Open a video to begin."
        if text != self.guidelines.toPlainText():
            self.guidelines.setPlainText(text)
