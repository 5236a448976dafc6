"""All videos of the project, with progress and scores. It fills in while it is open."""

from collections.abc import Callable
from functools import partial

import msgspec
from natsort import natsort_keygen
from PySide6.QtCore import QModelIndex, QSize, Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QCheckBox, QInputDialog, QLineEdit, QPushButton

from ...core.errors import InputError, counted
from ...core.evaluation.overview_rows import THUMBNAIL, Columns, Row, Total
from ...core.project.progress import WorkProgress
from ...core.report.tables import Cell, cell_text
from ...core.runtime.jobs import call_by_name, stream_from_process
from ...viewer.model.jobs import Job
from ...viewer.widgets.basic import Choice, Dialog, column, label, row
from ...viewer.widgets.tables import Table
from ...viewer.widgets.timers import Throttle
from ...viewer.widgets.wording import in_window_terms
from ..context import Context
from .team_totals import TeamTotals

_DEFAULT_METRICS = "Default metrics"


def _total_text(total: Total) -> str:
    figures = ", ".join(f"{heading} {cell_text(value)}" for heading, value in total.figures.items())
    return f"{total.result} on {counted(total.videos, 'video')}: {figures}"


def _work_text(work: WorkProgress) -> str:
    status = "handed in" if work.status == "done" else work.status
    comments = f", {counted(work.open_comments, 'open comment')}" if work.open_comments else ""
    return f"{work.finished_frames}, {status}{comments}"


def _button(text: str, tip: str, clicked: Callable[[], object]) -> QPushButton:
    button = QPushButton(text, autoDefault=False)
    button.setToolTip(tip)
    button.clicked.connect(lambda: clicked())
    return button


class DatasetView(Dialog):
    def __init__(self, context: Context) -> None:
        super().__init__(context.dialog_parent, "Dataset")
        self._context, session = context, context.session
        assert session.datasets is not None
        self._session, self._project = session, session.datasets.project
        self.rows = {name: Row(name) for name in self._project.videos}
        self.order: list[str] = []
        self._thumbnails: dict[str, QPixmap] = {}
        self._results = [link.name for link in self._project.links.values() if link.role == "result"]
        self._sort, self._descending = "Video", False
        self.search = QLineEdit(placeholderText="Filter by name, status, class or attribute, such as camera=moving")
        self.first, self.second = (Choice({name: name for name in self._results}, "", 12) for _ in "AB")
        self.second.setCurrentIndex(min(1, len(self._results) - 1))
        self._headings: list[str] = []
        self.totals: dict[str, Total] = {}
        self._job: Job | None = None
        self.metric_choice = Choice({None: _DEFAULT_METRICS}, "Show all figures of one metric", 14)
        self.metric_choice.setVisible(False)
        self.table, self._count, self.summary = Table(), label("", "muted"), label(wrap=True)
        self.table.setIconSize(QSize(*THUMBNAIL))
        self.table.setStyleSheet(f"QTreeView::item {{ height: {THUMBNAIL[1] + 2}px; }}")
        self.table.header().setSectionsClickable(True)
        self.table.header().setSortIndicatorShown(True)
        self.colleagues = QCheckBox("Show what draws on colleagues' labels")
        self.colleagues.setToolTip(
            "Scores, classes and attributes. Annotate mode hides them; progress is always shown."
        )
        self.colleagues.setChecked(not session.state.display.is_independent)
        self.colleagues.toggled.connect(self.fill)
        self.team = TeamTotals()
        worklist = context.worklist
        self.next_video = _button(
            "My next video", "Returned work comes first.", partial(self._leave_for, worklist.open_next_video)
        )
        self.next_review = _button(
            "Next to review", "Work that was handed in.", partial(self._leave_for, worklist.open_next_review)
        )
        self.assign_button = _button("Assign…", "All videos that the filter shows.", self._ask_assignees)
        self._count.setMinimumWidth(1)
        comparison = [label("A"), self.first, label("B"), self.second] if len(self._results) > 1 else []
        self.setLayout(
            column(
                row(self.search, self.assign_button, self.next_review, self.next_video, spacing=8),
                row(self.metric_choice, *comparison, None, spacing=8),
                self.table,
                self.team,
                self.summary,
                row(self._count, None, self.colleagues, self.buttons, spacing=8),
                margin=10,
            )
        )
        self.resize(context.dialog_parent.size() * 0.85)
        self._soon = Throttle(self, self.fill, 400)
        self.search.textChanged.connect(self.fill)
        for choice in (self.first, self.second):
            choice.chosen.connect(lambda: self.sort_by(self._difference, toggle=False))
        self.metric_choice.chosen.connect(self._survey)
        self.table.header().sectionClicked.connect(lambda place: self.sort_by(self.table.content.headings[place]))
        self.table.clicked.connect(self._open)
        self.fill()
        context.saving.flush()
        self._survey(context.scoring.metric)
        self.finished.connect(self._stop)

    @property
    def _difference(self) -> str:
        """The heading of the column that compares two results."""
        return f"A − B\n{next(iter(self._headings), '')}"  # noqa: RUF001

    def _stop(self) -> None:
        if self._job:
            self._job.cancelled = True

    def _survey(self, metric: str | None) -> None:
        self._stop()
        assert self._session.datasets is not None
        survey = partial(call_by_name, "evaluation.overview:survey", self._session.datasets, metric)
        work = partial(stream_from_process, survey)
        self._job = self._context.jobs.stream("Reading the dataset", work, partial(self._add, metric))

    def _start_columns(self, metric: str | None, columns: Columns) -> None:
        was_by_difference = self._sort == self._difference
        self._headings, self.totals = columns.headings, {}
        self._sort = self._difference if was_by_difference else self._sort
        self.rows = {name: msgspec.structs.replace(each, scores={}) for name, each in self.rows.items()}
        self.metric_choice.offer(dict[object, str]([(None, _DEFAULT_METRICS), *columns.offered.items()]), metric)
        self.metric_choice.setVisible(bool(self._results))

    def _add(self, metric: str | None, found: Columns | Row | Total) -> None:
        if isinstance(found, Columns):
            self._start_columns(metric, found)
        elif isinstance(found, Total):
            self.totals[found.result] = found
        else:
            self._add_row(found)
        self._soon.ask()

    def _add_row(self, found: Row) -> None:
        known = self.rows[found.video]
        scores, problem = known.scores | found.scores, known.problem or found.problem
        self.rows[found.video] = (
            msgspec.structs.replace(known, scores=scores, problem=problem) if found.scores else found
        )
        if found.thumbnail:
            self._thumbnails[found.video] = QPixmap()
            self._thumbnails[found.video].loadFromData(found.thumbnail)

    def sort_by(self, heading: str, *, toggle: bool = True) -> None:
        self._sort, self._descending = heading, toggle and heading == self._sort and not self._descending
        self.fill()

    def _is_hidden(self, each: Row) -> bool:
        return not self.colleagues.isChecked() and bool(each.finished.keys() - {self._session.state.user})

    def _cells(self, each: Row, annotators: list[str]) -> dict[str, Cell]:
        work = {x.annotator: x for x in each.work}
        if self._is_hidden(each):
            each = msgspec.structs.replace(each, scores={}, attributes=[])
        cells: dict[str, Cell] = {"Video": each.video}
        if len(self._results) > 1 and self._headings:
            a, b = (
                each.scores.get(str(choice.value), {}).get(self._headings[0]) for choice in (self.first, self.second)
            )
            cells[self._difference] = None if a is None or b is None else a - b
        for name in self._results:
            cells |= {f"{name}\n{heading}": each.scores.get(name, {}).get(heading) for heading in self._headings}
        for name in annotators:
            cells[f"{name}\nframes"] = _work_text(work[name]) if name in work else each.finished.get(name) or None
        return cells | {"Attributes": in_window_terms(each.problem) or ", ".join(each.attributes)}

    def fill(self) -> None:
        work = [x for each in self.rows.values() for x in each.work]
        labellers = (name for each in self.rows.values() for name, frames in each.finished.items() if frames)
        annotators = sorted({*labellers, *(each.annotator for each in work)})
        self.team.show_work(work)
        words = self.search.text().casefold().split()
        tables = (self._cells(each, annotators) for each in self.rows.values())
        shown = [
            cells
            for cells in tables
            if all(word in " ".join(c for c in cells.values() if isinstance(c, str)).casefold() for word in words)
        ]
        by = natsort_keygen(lambda cells: cells.get(self._sort) or 0)
        shown.sort(key=by, reverse=self._descending)
        shown.sort(key=lambda cells: cells.get(self._sort) is None)
        self.order = [str(cells["Video"]) for cells in shown]
        headings = list(self._cells(Row(""), annotators))
        pictures = {place: self._thumbnails[name] for place, name in enumerate(self.order) if name in self._thumbnails}
        self.table.show_rows(headings, [list(cells.values()) for cells in shown], pictures)
        order = Qt.SortOrder.DescendingOrder if self._descending else Qt.SortOrder.AscendingOrder
        self.table.header().setSortIndicator(headings.index(self._sort) if self._sort in headings else 0, order)
        self._count.setText(
            f"{len(shown):,} of {len(self.rows):,} videos. Click one to open it, or an annotator’s cell to review it."
        )
        totals = () if any(map(self._is_hidden, self.rows.values())) else self.totals.values()
        self.summary.setText("\n".join(map(_total_text, totals)))
        self.summary.setToolTip("Hierarchies score at their best level.")

    def _leave_for(self, go: Callable[[], object]) -> None:
        self.accept()
        go()

    def _open(self, index: QModelIndex) -> None:
        video, heading = self.order[index.row()], self.table.content.headings[index.column()]
        work = next((x for x in self.rows[video].work if heading == f"{x.annotator}\nframes"), None)
        if work is None:
            self._leave_for(partial(self._context.opening.show_video, video))
        else:
            colleague = None if work.annotator == self._session.state.user else work.annotator
            self._leave_for(partial(self._context.worklist.open_work, video, colleague))

    def _ask_assignees(self) -> None:
        videos = self.order
        question = f"Assign the {counted(len(videos), 'shown video')} to (names with commas, or none for nobody):"
        names, accepted = QInputDialog.getText(self, "Assign", question)
        if accepted:
            self.assign(videos, [name for name in names.split(",") if name.strip()])

    def assign(self, videos: list[str], names: list[str]) -> None:
        project, session = self._project, self._session
        try:
            project.assign(dict.fromkeys(videos, names))
        except InputError as error:
            session.tell(str(error))
            return
        if session.find_a_place():
            self._context.jobs.start("", lambda _: project.save(), lambda _: session.settings_changed.emit())
        metric = self.metric_choice.value
        self._survey(None if metric is None else str(metric))
