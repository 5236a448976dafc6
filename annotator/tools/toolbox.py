"""The table of tools, and which one is in hand."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QCursor

from ...viewer.canvas.canvas import Canvas, CanvasTool
from ..commands import caption_of
from ..context import Context
from .adopt import Adopt
from .base import Tool, ToolSettings
from .boxes import BoxTool
from .brush import Brush, Eraser, IgnoreBrush
from .clean_up import CleanUpTool
from .clicks import Fill, Picker, pick_region
from .comments import CommentTool
from .dividing import Divide
from .moving import MoveTool
from .outlines import Lasso, Polygon
from .proposals import ClickToSegment, Scribble
from .scissors import Scissors
from .superpixels import SuperpixelBrush
from .vertices import OutlineTool

LARGEST_BRUSH = 1001


TOOLS: dict[str, type[Tool]] = {
    "brush": Brush,
    "eraser": Eraser,
    "polygon": Polygon,
    "lasso": Lasso,
    "scissors": Scissors,
    "outline": OutlineTool,
    "move": MoveTool,
    "clean-up": CleanUpTool,
    "fill": Fill,
    "pick": Picker,
    "ignore": IgnoreBrush,
    "segment": ClickToSegment,
    "divide": Divide,
    "superpixels": SuperpixelBrush,
    "scribble": Scribble,
    "adopt": Adopt,
    "box": BoxTool,
    "comment": CommentTool,
}
"""By the name of the command that chooses the tool."""
REVIEW_TOOLS = ("comment", "pick")
"""Those that change no labels."""


class Toolbox(QObject):
    """The tools of one window, which owns it. It gives the canvas the one in hand."""

    changed = Signal()

    def __init__(self, context: Context, canvas: Canvas) -> None:
        super().__init__()
        self._state, self._canvas = context.state, canvas
        self.settings = ToolSettings(context.preferences.brush_size)
        self.tools = {name: make(context, canvas, self.settings) for name, make in TOOLS.items()}
        self.name = "brush"
        self._panning = CanvasTool()
        self._comments_in_inspect = False
        self._before_review: str | None = None
        self._state.display_changed.connect(self._hand_over)
        self._annotation = self._state.annotation
        for signal in (self._state.video_changed, self._state.layers_changed):
            signal.connect(self._video_changed)
        for signal in (self._state.frame_changed, self._state.selection_changed):
            signal.connect(self._follow_user)
        context.editing.finishing.connect(lambda: self.tool.finish())
        context.editing.draft = lambda: self.tool.draft
        canvas.clicked.connect(self._clicked)
        canvas.view_changed.connect(self._follow_cursor)
        self._hand_over()

    @property
    def tool(self) -> Tool:
        return self.tools[self.name]

    def _video_changed(self) -> None:
        """Drawings are kept before other work opens. One that was begun meanwhile has no place in that work."""
        if self._annotation is not self._state.annotation:
            self._annotation = self._state.annotation
            self.tool.cancel()
        if self._state.reviewer and self._before_review is None:
            self._before_review, self.name = self.name, "comment"
            self._hand_over()
        elif self._before_review and not self._state.reviewer:
            self.name = self._before_review
            self._before_review = None
            self._hand_over()

    def _follow_user(self) -> None:
        """Going to another frame or region keeps the drawing where it was begun."""
        state, draft = self._state, self.tool.draft
        if draft and (
            draft.frame != state.frame or (draft.region and state.selection.region not in (None, draft.target))
        ):
            if draft.region and not draft.erase:
                state.hint.emit(f"Kept for {draft.region.name} on frame {draft.frame}. Undo takes it back.")
            self.tool.finish()

    def _clicked(self, pixel: tuple[int, int]) -> None:
        pick_region(self._state, pixel)
        self._state.select_tube_at(pixel)

    def choose(self, name: str) -> None:
        if self._state.reviewer and name not in REVIEW_TOOLS:
            return
        self._state.hint.emit(caption_of(name).tip)
        if name != self.name:
            self.tool.finish()
            self.name = name
        if name == "comment" and self._state.display.mode == "inspect":  # Annotate would hide what it is about
            self._comments_in_inspect ^= True
        elif self._state.display.mode != "annotate":
            self._state.set_mode("annotate")
        self._hand_over()
        self.tool.activate()

    def _hand_over(self) -> None:
        is_annotating = self._state.display.mode == "annotate"
        self._comments_in_inspect &= not is_annotating
        tool = self.tool if is_annotating or self._comments_in_inspect else self._panning
        if tool is not self._canvas.tool:
            self._canvas.tool.hover(None)
            self._canvas.set_tool(tool)
            self.tool.finish()
            self._follow_cursor()
        self.changed.emit()

    def set_brush_size(self, size: int) -> None:
        """Sizes are odd, so that the brush is centred on the pixel under the cursor."""
        self.settings.brush_size = min(max(size, 1), LARGEST_BRUSH) | 1
        self.tool.size_changed()
        self._follow_cursor()
        self.changed.emit()

    def resize_brush(self, direction: int) -> None:
        if not self.tool.resize(direction):
            size = self.settings.brush_size
            self.set_brush_size(size + direction * max(2, size // 10 * 2))

    def toggle_protection(self) -> None:
        self.settings.protect ^= True
        self._canvas.refresh()  # a proposal's preview depends on it
        self.tool.protection_changed()
        self.changed.emit()

    def _follow_cursor(self) -> None:
        if self._canvas.underMouse():
            self._canvas.tool.hover(self._canvas.pixel_at(self._canvas.mapFromGlobal(QCursor.pos()).toPointF()))
