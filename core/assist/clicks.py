"""Click and box to segment, with SAM 2.1.

The first answer comes at once, from an encoding of the whole view that was made in the background. A second, sharper
one follows from an encoding of the object's surroundings. Clicks on a mask that is already there use only the latter.
"""

import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array, Picture, Shape
from ..labels.runs import Mask
from ..labels.shaping.crops import Crop
from ..labels.shaping.tidying import blemishes, tidied
from ..models.prompts import BOX_END, BOX_START, POSITIVE, Prompt, box_prompts
from ..models.sam import MOST_POINTERS, Answer, Features, Memory, Sam
from ..video.source import PictureSource
from .correcting.refining import Correction, hint_of
from .correcting.start import Start
from .trackers.protocol import mask_iou
from .trackers.windows import around

VIEW_SHAPE, CLOSE_SHAPE = (672, 672), (448, 448)
_VIEWS_KEPT, _KEYS_KEPT = 12, 16
_ALIKE, _ALIKE_PATCHES = 0.8, 0.6
"""Two alternatives count as one at this IoU of their masks, or of the patches that a correction changes."""
_SAME_OBJECT = 0.5
"""The least IoU of a sharper mask with the one that was shown. Below it, the close-up has found something else."""
_SOFT_HINT = 0.3
"""While further clicks shape a new object, the mask so far counts for less, so that they can overturn it."""
_MOST_LOOKS, _TINY = 3, 0.1
_LARGEST_GROWTH = 3
"""A close-up may take this many times the object's window to reach a click. Farther off, it shows only the click."""


def _holds(window: Crop, prompt: Prompt) -> bool:
    return window.left <= prompt[0] < window.right and window.top <= prompt[1] < window.bottom


def _corners(mask: Mask, margin: int = 0) -> list[Prompt]:
    box = Crop.around(mask, margin)
    return box_prompts(box.left, box.top, box.right, box.bottom)


def _square(shape: Shape, prompt: Prompt, side: float) -> Mask:
    return Mask.from_box(shape, (int(prompt[0] - side // 2), int(prompt[1] - side // 2), int(side), int(side)))


def _clicked(shape: Shape, prompts: Sequence[Prompt]) -> Mask:
    places = np.unique([int(y) * shape[1] + int(x) for x, y, kind in prompts if kind <= POSITIVE]).astype(np.int32)
    return Mask(shape, np.setxor1d(places, places + 1))


def _in_turn(masks: Sequence[Mask], alike: float = _ALIKE) -> list[Mask]:
    """Those that differ, beginning with the first, going on through the larger ones, and then from the smallest."""
    distinct: list[Mask] = []
    for mask in masks:
        if not distinct or (mask and all(mask_iou(mask, other) < alike for other in distinct)):
            distinct.append(mask)
    return sorted(distinct, key=lambda mask: (mask.area < masks[0].area, mask.area))


@dataclass
class _CloseUp:
    frame: int
    picture: Picture
    features: Features
    attended: dict[tuple[tuple[int, bytes], ...], Array] = field(default_factory=dict)
    """By the key frames and masks that were remembered."""


class Clicker:
    """Answers clicks on one video, and caches the encodings of recent views. The assistance process owns it."""

    def __init__(self, sam: Sam, source: PictureSource) -> None:
        self._sam, self._source = sam, source
        self._reading = threading.Lock()
        self._encoder = ThreadPoolExecutor(1)
        self._views: OrderedDict[tuple[int, Crop], Future[Features]] = OrderedDict()
        self._close: _CloseUp | None = None
        self._keys: OrderedDict[tuple[int, bytes], tuple[Memory, Array]] = OrderedDict()

    def _picture(self, frame: int) -> Picture:
        with self._reading:
            return self._source.read(frame)

    def look(self, frames: Sequence[int], corners: Sequence[int]) -> None:
        """Encode these frames in the background, in this order, and cancel the encodings that have not started."""
        view = Crop(self._source.shape, *corners)
        for key in [key for key, future in self._views.items() if future.cancel()]:
            del self._views[key]
        for frame in frames:
            if (frame, view) not in self._views:
                self._views[frame, view] = self._encoder.submit(
                    lambda f=frame: self._sam.encode(self._picture(f), view, VIEW_SHAPE)
                )
            self._views.move_to_end((frame, view))
        while len(self._views) > _VIEWS_KEPT:
            self._views.popitem(last=False)

    def _close_up(self, frame: int, window: Crop, needed: Sequence[Prompt], slack: float = 2) -> _CloseUp:
        """The last one serves again if it holds the `needed` points, and has at most `slack` times the area."""
        close = self._close
        if not (
            close
            and close.frame == frame
            and close.features.window.area <= slack * window.area
            and all(_holds(close.features.window, point) for point in needed)
        ):
            picture = self._picture(frame)
            close = self._close = _CloseUp(frame, picture, self._sam.encode(picture, window, CLOSE_SHAPE))
        return close

    def _ranked(
        self, features: Features, prompts: Sequence[Prompt], earlier: Mask | None, *, like_earlier: bool = False
    ) -> list[Answer]:
        """Those that obey most clicks come first, and among them the best by SAM's own estimate."""
        window = features.window
        hint = hint_of(features, window.of(earlier.to_array())) if earlier else None
        if hint is not None and sum(kind != BOX_END for *_, kind in prompts) > 1:
            hint *= _SOFT_HINT
        ordered = sorted(prompts, key=lambda prompt: prompt[2] not in (BOX_START, BOX_END))
        answers = self._sam.prompt(features, ordered, hint)

        def merit(answer: Answer) -> tuple[int, float]:
            inside = answer.logits > 0
            scale = np.array(inside.shape) / window.size
            obeyed = sum(
                inside[int((y - window.top) * scale[0]), int((x - window.left) * scale[1])] == (kind == POSITIVE)
                for x, y, kind in prompts
                if kind <= POSITIVE
            )
            if hint is None or not like_earlier:
                return obeyed, answer.quality
            return obeyed, answer.quality + (inside & (hint > 0)).sum() / max(1, (inside | (hint > 0)).sum())

        return sorted(answers[1:] if len(prompts) == 1 else answers, key=merit, reverse=True)

    def _mask(self, answer: Answer, features: Features, prompts: Sequence[Prompt]) -> Mask:
        mask = features.window.mask(features.at_picture_size(answer.logits) > 0)
        return tidied(mask, _clicked(mask.shape, prompts))

    def segment(
        self, frame: int, view: Sequence[int], prompts: Sequence[Prompt], earlier: Mask | None = None
    ) -> list[Mask]:
        """The quick first answer and its alternatives, from the encoding of `view`, in which all prompts must lie.

        `earlier` is what was shown before the last prompt.
        """
        self.look([frame], view)
        features = self._views[frame, Crop(self._source.shape, *view)].result()
        answers = self._ranked(features, prompts, earlier)
        return _in_turn([self._mask(answer, features, prompts) for answer in answers])

    def sharpen(self, frame: int, prompts: Sequence[Prompt], mask: Mask) -> Mask:
        """The second answer, from a close-up around `mask`, which is one of those that `segment` has returned."""
        if not mask:
            return mask
        window = around(mask)
        for x, y, _ in prompts:
            window = window.joined(Crop(mask.shape, int(x), int(y), int(x) + 1, int(y) + 1))
        features = self._close_up(frame, window, [*_corners(mask, margin=4), *prompts], slack=1.3).features
        for answer in self._ranked(features, prompts, mask, like_earlier=True):
            if mask_iou(sharper := self._mask(answer, features, prompts), mask) >= _SAME_OBJECT:
                return sharper
        return mask

    def _remembered(self, frame: int, mask: Mask) -> tuple[Memory, Array]:
        if (key := (frame, mask.pack())) not in self._keys:
            features = self._sam.encode(self._picture(frame), around(mask), CLOSE_SHAPE)
            given = features.at_input_size(features.window.pixels(mask))
            self._keys[key] = self._sam.memorise(features, given), self._sam.pointer_of(features, given)
        self._keys.move_to_end(key)
        while len(self._keys) > _KEYS_KEPT:
            self._keys.popitem(last=False)
        return self._keys[key]

    def _attended(self, close: _CloseUp, keys: Mapping[int, Mask]) -> Array | None:
        if not keys:
            return None
        if (name := tuple((frame, mask.pack()) for frame, mask in keys.items())) not in close.attended:
            remembered = {frame: self._remembered(frame, mask) for frame, mask in keys.items()}
            close.attended[name] = self._sam.attend(
                close.features,
                [(0, memory) for memory, _ in remembered.values()],
                [(min(abs(n - close.frame), MOST_POINTERS - 1), pointer) for n, (_, pointer) in remembered.items()],
            )
        return close.attended[name]

    def prepare(self, frame: int, start: Start) -> None:
        """Does ahead of time what a click on this mask will need."""
        if start.mask:
            self._attended(self._close_up(frame, around(start.mask), _corners(start.mask)), start.keys)

    def _window_for(self, start: Start, click: Prompt) -> tuple[Crop, list[Prompt]]:
        """Around the mask, with room beyond the click for what is missing; and the points that must be in view."""
        shape = self._source.shape
        side = max(max(mask.box()[2:]) for mask in ([start.mask] if start.mask else start.keys.values()))
        if start.mask:
            window, needed = around(start.mask), _corners(start.mask)
            if click[2] != POSITIVE:
                return window, needed
            joined = window.joined(Crop.around(_square(shape, click, max(40, side / 2))))
            if joined.area <= _LARGEST_GROWTH * window.area:
                return joined, needed + _corners(_square(shape, click, 1 + side / 8))
        whole_object = _square(shape, click, 1 + 1.3 * side)
        return around(whole_object), _corners(whole_object)

    def _changes(self, frame: int, start: Start, prompts: Sequence[Prompt]) -> tuple[_CloseUp, list[Mask]]:
        """If what the click adds reaches the edge of the close-up, a wider one is taken."""
        click = prompts[-1]
        window, needed = self._window_for(start, click)
        for _ in range(_MOST_LOOKS):
            close = self._close_up(frame, window, needed)
            features, window = close.features, close.features.window
            seen = [prompt for prompt in prompts if _holds(window, prompt)]
            inside, attended = window.of(start.mask.to_array()), self._attended(close, start.keys)
            found = Correction(self._sam, close.picture, features, attended, inside, seen).changes()
            changes = [window.mask(change) for change in found]
            needed = _corners(changes[0], margin=1)
            if click[2] != POSITIVE or all(_holds(window, corner) for corner in needed):
                break
            window = window.joined(around(changes[0], growth=2))
        return close, _in_turn(changes, _ALIKE_PATCHES)

    def refine(self, frame: int, start: Start, prompts: Sequence[Prompt]) -> list[Mask]:
        """`start.mask` as the last of the clicks changes it, and the alternatives. It has the earlier clicks in it."""
        mask, shape, click = start.mask, self._source.shape, prompts[-1]
        adds = click[2] == POSITIVE
        # Away from the click, a drawn mask stays as it is, and a propagated one loses only its smallest blemishes.
        meant = blemishes(mask) - blemishes(mask, _TINY) if start.is_propagated else blemishes(mask)
        meant |= _clicked(shape, prompts) | start.others
        if bool(mask & _clicked(shape, [click])) == adds:  # The mask agrees with the click already.
            return self._readings(frame, start, click, tidied(mask, meant)) if adds else [mask]
        close, changes = self._changes(frame, start, prompts)
        masks = [tidied(mask | change if adds else mask - change, meant) for change in changes]
        if adds and mask and start.is_propagated:  # The track may have jumped to another object.
            answers = self._sam.prompt(close.features, [click], None, self._attended(close, start.keys))
            alone = self._mask(max(answers[1:], key=lambda answer: answer.quality), close.features, [click])
            if alone and mask_iou(alone, masks[0]) < _ALIKE:
                masks.insert(1 if mask_iou(alone, mask) < 1 - _ALIKE else len(masks), alone)
        return masks

    def _readings(self, frame: int, start: Start, click: Prompt, first: Mask) -> list[Mask]:
        """`first`, and then what the click would give on its own."""
        features = self._close_up(frame, around(start.mask), _corners(start.mask)).features
        answers = self._ranked(features, [click], None)
        return _in_turn([first, *(self._mask(answer, features, [click]) for answer in answers)])
