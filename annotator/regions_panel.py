"""The annotator's regions, top of the stack first, with the attributes of the selected one and of the camera."""

from functools import partial
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QPoint, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QGridLayout, QHeaderView, QStackedWidget, QTreeView, QWidget

from ..core.labels.regions import CAMERAS, CHOICES, Region
from ..viewer.colours import region_colour
from ..viewer.state import ViewState
from ..viewer.theme import FAINT, MUTED, Segments, column, icon, label, plain_tip, row, swatch, text_button, tool_button
from ..viewer.timers import Throttle
from .commands import Commands
from .menus.edit import EditMenu
from .menus.region import RegionMenu

Index = QModelIndex | QPersistentModelIndex
ID, NAME, CLASS, ATTRIBUTES, VISIBLE, LOCKED = range(6)
_HEADINGS = ("Id", "Name", "Class", "Attributes", "", "")
_BUTTONS = ("new-region", "raise-region", "lower-region", "merge", "split", "swap", "delete-region")
_ROLE = Qt.ItemDataRole


class RegionModel(QAbstractTableModel):
    def __init__(self, state: ViewState, menu: RegionMenu) -> None:
        super().__init__()
        self._state, self._menu = state, menu
        self.regions: list[Region] = []

    def reload(self) -> None:
        regions = self._state.annotation.stacked()[::-1] if self._state.annotation else []
        if [region.id for region in regions] != [region.id for region in self.regions]:
            self.beginResetModel()
            self.regions = regions
            self.endResetModel()
        self.regions = regions

    def rowCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.regions)

    def columnCount(self, parent: Index = QModelIndex()) -> int:  # noqa: B008
        return len(_HEADINGS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _ROLE.DisplayRole) -> Any:
        return _HEADINGS[section] if role == _ROLE.DisplayRole else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        flags = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
        return flags | Qt.ItemFlag.ItemIsEditable if index.column() in (NAME, CLASS) else flags

    def _text(self, region: Region, place: int) -> str:
        suggested = {name: f"{value}?" for name, value in self._state.suggestions.regions.get(region.id, {}).items()}
        values = (region.value(attribute, self._state.frame) or suggested.get(attribute) for attribute in CHOICES)
        return (str(region.id), region.name, region.category, ", ".join(map(str, filter(None, values))), "", "")[place]

    def data(self, index: Index, role: int = _ROLE.DisplayRole) -> Any:
        state, region, place = self._state, self.regions[index.row()], index.column()
        if role in (_ROLE.DisplayRole, _ROLE.EditRole):
            return self._text(region, place)
        if role == _ROLE.ToolTipRole:
            return plain_tip(
                self._text(region, place) or {VISIBLE: "Hide or show", LOCKED: "Lock or unlock"}.get(place, "Unset")
            )
        if role == _ROLE.ForegroundRole and region.id != state.region:
            entry = state.annotation and state.annotation.entry(state.frame, region.id)
            return None if place == NAME and entry and entry.packed else QColor(MUTED)
        if role == _ROLE.DecorationRole and place == NAME:
            return swatch(region_colour(region, state.colour_by, state.frame))
        if role == _ROLE.DecorationRole and place == VISIBLE:
            return icon("hidden", FAINT) if region.id in state.hidden else icon("visible", MUTED)
        if role == _ROLE.DecorationRole and place == LOCKED:
            return icon("locked") if region.locked else icon("unlocked", FAINT)
        return None

    def setData(self, index: Index, value: Any, role: int = _ROLE.EditRole) -> bool:
        self._state.select_region(self.regions[index.row()].id)
        if index.column() == CLASS:
            self._menu.change("Set class", category=value.strip())
        elif value.strip():
            self._menu.change("Rename", name=value.strip())
        return True


class RegionsPanel(QWidget):
    def __init__(self, state: ViewState, commands: Commands, menu: RegionMenu, edit_menu: EditMenu) -> None:
        super().__init__()
        self._state, self._menu, self._commands = state, menu, commands
        self.model = RegionModel(state, menu)
        self.view = self._make_view()
        empty = label("No regions yet. Paint to make the first one.", "muted", wrap=True)
        empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pages = QStackedWidget()
        self._pages.addWidget(empty)
        self._pages.addWidget(self.view)
        self.attributes = {
            name: Segments({value: value.capitalize() for value in values}) for name, values in CHOICES.items()
        }
        self.camera = Segments({camera: camera.capitalize() for camera in CAMERAS})
        self.camera.setToolTip("How the camera moves in this video")
        self.camera.chosen.connect(edit_menu.set_camera)
        self.camera.chosen.connect(self._refresh)
        for name, segments in self.attributes.items():
            segments.setToolTip(commands[name].toolTip())
            segments.chosen.connect(partial(menu.set_attribute, name))
            segments.chosen.connect(self._refresh)
        form = QGridLayout()
        form.setContentsMargins(8, 0, 8, 6)
        form.setVerticalSpacing(4)
        for line, (title, choices) in enumerate(
            (("Region", row(*self.attributes.values(), None, spacing=10)), ("Camera", row(self.camera, None)))
        ):
            form.addWidget(label(title, "muted"), line, 0)
            form.addLayout(choices, line, 1)
        layout = column(
            self._pages,
            row(*(tool_button(commands[name], 16) for name in _BUTTONS), None, margin=2, spacing=0),
            spacing=2,
        )
        self._suggested = label("", "warning")
        self._suggestion_row = QWidget()
        self._suggestion_row.setLayout(row(self._suggested, None, text_button(commands["accept-suggestions"])))
        form.addWidget(self._suggestion_row, 2, 0, 1, 2)
        layout.addLayout(form)
        self.setLayout(layout)
        self._soon = Throttle(self, self._refresh)
        for signal in (state.frame_changed, state.labels_changed, state.look_changed):
            signal.connect(self._soon.ask)
        state.selection_changed.connect(self._refresh)
        self._refresh()

    def _make_view(self) -> QTreeView:
        view = QTreeView()
        view.setModel(self.model)
        view.setRootIsDecorated(False)
        view.setUniformRowHeights(True)
        view.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        view.setMinimumHeight(70)
        view.setEditTriggers(QTreeView.EditTrigger.DoubleClicked)
        view.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        header = view.header()
        header.setStretchLastSection(False)
        header.setMinimumSectionSize(22)
        for place, width in ((ID, 28), (CLASS, 56), (ATTRIBUTES, 104), (VISIBLE, 24), (LOCKED, 24)):
            header.resizeSection(place, width)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        view.pressed.connect(self._pressed)
        view.customContextMenuRequested.connect(self._show_menu)
        return view

    def _pressed(self, index: QModelIndex) -> None:
        """Hiding or locking a region does not put it in the brush."""
        selected = self._state.region
        self._state.select_region(self.model.regions[index.row()].id)
        if toggle := {VISIBLE: self._menu.toggle_hidden, LOCKED: self._menu.toggle_locked}.get(index.column()):
            toggle()
            self._state.select_region(selected)

    def _show_menu(self, point: QPoint) -> None:
        self._commands.menu("&Region").popup(self.view.viewport().mapToGlobal(point))

    def rename(self) -> None:
        self._refresh()
        self.view.edit(self.view.currentIndex().siblingAtColumn(NAME))

    def _refresh(self) -> None:
        state, region = self._state, self._menu.selected()
        self.model.reload()
        self._pages.setCurrentIndex(bool(self.model.regions))
        if region and self.view.currentIndex().row() != (place := self.model.regions.index(region)):
            self.view.setCurrentIndex(self.model.index(place, NAME))
        self.view.viewport().update()
        for name, segments in self.attributes.items():
            segments.setEnabled(region is not None)
            segments.show_value(region and region.value(name, state.frame))
        self.camera.setEnabled(state.annotation is not None)
        self.camera.show_value(state.annotation and state.annotation.facts.camera)
        waiting = (
            state.suggestions.still_open(state.annotation.regions, state.annotation.facts.camera)
            if state.annotation
            else None
        )
        self._suggestion_row.setVisible(bool(waiting and (waiting.regions or waiting.camera)))
        self._suggested.setText(f"Camera {waiting.camera}?" if waiting and waiting.camera else "Marked with ?")
