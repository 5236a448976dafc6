"""A read-only table of plain text that stays quick with thousands of rows."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QPixmap, QStandardItemModel
from PySide6.QtWidgets import QHeaderView, QTreeView

from ...core.report.tables import Cell, cell_text
from .basic import plain_tip
from .theme import ACCENT

Index = QModelIndex | QPersistentModelIndex
_ROLE = Qt.ItemDataRole


class ComputedModel(QStandardItemModel):
    """It holds no items: a subclass gives `data`. Qt keeps the size, which a tree asks for several times per row."""

    def reset(self, rows: int, columns: int) -> None:
        self.beginResetModel()
        with QSignalBlocker(self):
            self.setRowCount(rows)
            self.setColumnCount(columns)
        self.endResetModel()


class _Model(ComputedModel):
    def __init__(self) -> None:
        super().__init__()
        self.headings: Sequence[str] = ()
        self.rows: Sequence[Sequence[Cell]] = ()
        self.pictures: dict[int, QPixmap] = {}
        self.link_column: int | None = None
        """Its cells do something when they are clicked, and look like links."""

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _ROLE.DisplayRole) -> Any:
        return self.headings[section] if role == _ROLE.DisplayRole else None

    def data(self, index: Index, role: int = _ROLE.DisplayRole) -> Any:
        if role == _ROLE.DecorationRole:
            return self.pictures.get(index.row()) if index.column() == 0 else None
        if role == _ROLE.ForegroundRole and index.column() == self.link_column:
            return QColor(ACCENT)
        if role not in (_ROLE.DisplayRole, _ROLE.ToolTipRole):
            return None
        text = cell_text(self.rows[index.row()][index.column()])
        return text if role == _ROLE.DisplayRole else plain_tip(text)


class Table(QTreeView):
    """Sorting and filtering are the owner's business: Qt's proxy would call into Python for every comparison."""

    row_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.content = _Model()
        self.content.setParent(self)  # or a garbage collection would delete it, on whichever thread that runs
        self.setModel(self.content)
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)
        self.setEditTriggers(QTreeView.EditTrigger.NoEditTriggers)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.header().setResizeContentsPrecision(30)
        self.clicked.connect(lambda index: self.row_chosen.emit(index.row()))

    def show_rows(
        self, headings: Sequence[str], rows: Sequence[Sequence[Cell]], pictures: dict[int, QPixmap] | None = None
    ) -> None:
        model, place = self.content, self.verticalScrollBar().value()
        model.headings, model.rows, model.pictures = headings, rows, pictures or {}
        model.reset(len(rows), len(headings))
        self.header().resizeSections(QHeaderView.ResizeMode.ResizeToContents)
        self.verticalScrollBar().setValue(place)
