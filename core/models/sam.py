"""SAM 2.1's parts (Ravi et al. 2024), on any window of a picture at any resolution."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

import cv2
import numpy as np

from ..arrays import Array, Bools, Picture, Shape
from ..labels.shaping.crops import Crop
from ..runtime.progress import Progress, no_progress
from .catalogue import SAM2
from .positions import frequencies, rotary_turns, sines
from .prompts import Prompt
from .runtime import Network, network_input
from .units import TRAINED_SIDE, UNIT, encoder_inputs, extent, gather, scatter

MOST_POINTERS = 16
OUTSIDE = -16
"""The logit where the network did not look."""
_STRIDE = 16


@dataclass(frozen=True)
class Features:
    """The encoder's three scales over a window, each 1 × channels × rows × columns."""

    window: Crop
    coarse: Array
    fine: Array
    middle: Array
    units: Bools
    """The parts of the window that the network looks at."""
    centre: tuple[float, float] | None = None
    """The object's x and y in the picture, if it is not in the middle of the window. Positions count from there, so
    that memories from other windows lie on top of the object."""

    @property
    def grid(self) -> Shape:
        return self.coarse.shape[2], self.coarse.shape[3]

    def at_input_size(self, values: Array) -> Array:
        """Values that cover the window, at the resolution that the encoder saw."""
        size = self.grid[1] * _STRIDE, self.grid[0] * _STRIDE
        method = cv2.INTER_AREA if values.shape[1] > size[0] and values.shape[0] > size[1] else cv2.INTER_LINEAR
        return cv2.resize(values.astype(np.float32, copy=False), size, interpolation=method)

    def at_picture_size(self, logits: Array) -> Array:
        """Logits that cover the window, with one for each of its pixels."""
        return cv2.resize(logits, self.window.size[::-1], interpolation=cv2.INTER_CUBIC)

    def only(self, units: Bools) -> "Features":
        """One object's part of a shared encoding."""
        rows, columns = extent(units)
        height, width = np.divide(self.window.size, units.shape)
        corners = np.multiply([columns.start, rows.start, columns.stop, rows.stop], [width, height] * 2)
        window = Crop(self.window.shape, *(corners.round().astype(int) + self.window.corner * 2).tolist())
        scales = ((self.coarse, 2), (self.fine, 8), (self.middle, 4))
        coarse, fine, middle = (scale[:, :, *extent(units, side)] for scale, side in scales)
        return Features(window, coarse, fine, middle, units[rows, columns])

    @property
    def side(self) -> int:
        """Of the square picture in which the network takes the window to lie, in cells."""
        return max(2 * TRAINED_SIDE, *self.grid)

    def placed(self, points: Array) -> Array:
        """From x and y in the video's picture to those in that square."""
        window = self.window
        centre = self.centre or ((window.left + window.right) / 2, (window.top + window.bottom) / 2)
        return np.asarray((points - centre) * self.grid[::-1] / window.size[::-1] + self.side / 2)

    @cached_property
    def cells(self) -> Array:
        """The x and y of each chosen cell's centre in that square, unit after unit."""
        indices = gather(np.indices(self.grid)[::-1].transpose(1, 2, 0), self.units).reshape(-1, 2)
        return np.asarray(indices + 0.5 + self.placed(np.array(self.window.corner)))


class Answer(NamedTuple):
    """One of the decoder's masks."""

    logits: Array
    """Over the window, at a quarter of the input's resolution."""
    quality: float
    pointer: Array
    presence: float
    """A logit: below 0, the object is not in the window."""


class Memory(NamedTuple):
    """A frame with an object's mask, as a token for each of `Features.cells`."""

    tokens: Array
    positions: Array
    turns: Array


def _channels_first(values: Array) -> Array:
    return values.transpose(2, 0, 1)[None]


def _of_units(scale: Array, units: Bools) -> Array:
    return gather(scale[0].transpose(1, 2, 0), units)


def _sines(features: Features, channels: int) -> Array:
    return sines((features.cells[:, ::-1] + 0.5) / features.side, channels)


class Sam:
    def __init__(self, weights: Path | None = None, progress: Progress = no_progress) -> None:
        self._network = Network(SAM2, weights, progress)
        self._tables = self._network.tables

    def _fourier(self, points: Array) -> Array:
        """Of x and y from 0 to 1."""
        directions = self._tables["shared_image_embedding.positional_embedding"]
        angles = (2 * np.pi * (2 * points - 1)).astype(np.float32) @ directions
        return np.concatenate([np.sin(angles), np.cos(angles)], axis=-1)

    def encode(self, picture: Picture, window: Crop, shape: Shape) -> Features:
        """`shape` is the resolution, in multiples of 32."""
        return self.encode_units(picture, window, np.ones((shape[0] // UNIT, shape[1] // UNIT), bool))

    def encode_units(self, picture: Picture, window: Crop, units: Bools) -> Features:
        """Lays the grid of `units` over the window, and spends time only on the chosen ones."""
        image = network_input(window.of(picture), (units.shape[0] * UNIT, units.shape[1] * UNIT))
        scales = self._network.run("encode", **encoder_inputs(image[0], units))
        coarse, fine, middle = (_channels_first(scatter(values, units)) for values in scales)
        return Features(window, coarse, fine, middle, units)

    def _decode(self, features: Features, coarse: Array, prompts: Array, hint: Array | None) -> list[Answer]:
        """`coarse` is for the chosen units. The decoder mixes no neighbours, so it can take them as one column."""
        units = features.units
        if hint is None:
            dense = self._tables["prompt_encoder.no_mask_embed.weight"]
        else:
            (embedded,) = self._network.run("embed_mask", mask=hint[None, None].astype(np.float32))
            dense = _of_units(embedded, units)
        scales = {
            "coarse": coarse + dense,
            "fine": _of_units(features.fine, units),
            "middle": _of_units(features.middle, units),
            "position": self._fourier(features.cells / features.side).reshape(coarse.shape),
        }
        padding = self._tables["prompt_encoder.not_a_point_embed.weight"]
        masks, quality, pointers, presence = self._network.run(
            "decode",
            **{name: _channels_first(values.reshape(-1, *values.shape[2:])) for name, values in scales.items()},
            prompts=np.concatenate([prompts if len(prompts) else padding, padding]),
        )
        logits = (scatter(mask.reshape(-1, 8, 8, 1), units, OUTSIDE)[..., 0] for mask in masks)
        return [Answer(each, float(quality[n]), pointers[n], float(presence[0])) for n, each in enumerate(logits)]

    def prompt(
        self, features: Features, points: Sequence[Prompt], hint: Array | None, attended: Array | None = None
    ) -> list[Answer]:
        """From points (x and y in the picture, and their kind), an earlier answer's logits, and what `attend` gave.

        The first answer is for unambiguous prompts; the other three are alternatives.
        """
        rows = np.array(points, np.float32).reshape(-1, 3)
        prompts = self._fourier(features.placed(rows[:, :2] + 0.5) / features.side)
        prompts += self._tables["prompt_encoder.point_embed.weight"][rows[:, 2].astype(int)]
        if attended is None:
            attended = _of_units(features.coarse, features.units) + self._tables["no_memory_embedding"]
        return self._decode(features, attended, prompts, hint)

    def pointer_of(self, features: Features, mask: Array) -> Array:
        """The object pointer for a mask given at the input's resolution."""
        blocks = mask.reshape(len(mask) // 4, 4, -1, 4)
        hint = np.einsum("aibj,ij->ab", blocks, self._tables["mask_downsample.weight"][0, 0])
        coarse = _of_units(features.coarse, features.units)
        answers = self._decode(features, coarse, np.zeros(0), hint + self._tables["mask_downsample.bias"])
        return max(answers[1:], key=lambda answer: answer.quality).pointer

    def memorise(self, features: Features, mask: Array) -> Memory:
        """`mask` is from 0 to 1, at the input's resolution."""
        (encoded,) = self._network.run("memorise", coarse=features.coarse, mask=(20 * mask - 10)[None, None])
        tokens = _of_units(encoded, features.units).reshape(-1, 64)
        return Memory(tokens, _sines(features, 64), rotary_turns(features.cells - 0.5))

    def recall(
        self, features: Features, memories: Sequence[tuple[int, Memory]], pointers: Sequence[tuple[int, Array]]
    ) -> list[Answer]:
        """Find the remembered object. Memories and pointers come with their age in frames; a key frame's is 0."""
        return self._decode(features, self.attend(features, memories, pointers), np.zeros(0), None)

    def attend(
        self, features: Features, memories: Sequence[tuple[int, Memory]], pointers: Sequence[tuple[int, Array]]
    ) -> Array:
        """The chosen units' coarse features, conditioned on the memories."""
        ages = self._tables["memory_temporal_positional_encoding"][:, 0]
        angles = (
            np.array([age for age, _ in pointers], np.float32)[:, None]
            / (MOST_POINTERS - 1)
            * frequencies(64).repeat(2)
        )
        name = "temporal_positional_encoding_projection_layer"
        times = (
            np.hstack([np.sin(angles), np.cos(angles)]) @ self._tables[f"{name}.weight"].T
            + self._tables[f"{name}.bias"]
        )
        pieces = np.reshape([pointer for _, pointer in pointers], (-1, 64))
        tokens = np.concatenate([*(memory.tokens for _, memory in memories), pieces])
        positions = np.concatenate(
            [*(memory.positions + ages[age - 1] for age, memory in memories), times.repeat(4, axis=0)]
        )
        unturned = rotary_turns(np.zeros((len(pieces), 2)))
        (found,) = self._network.run(
            "attend",
            tokens=_of_units(features.coarse, features.units).reshape(1, -1, 256) + 0.1 * _sines(features, 256),
            turns=rotary_turns(features.cells - 0.5),
            memory=tokens[None],
            placed_memory=(tokens + positions)[None],
            memory_turns=np.concatenate([*(memory.turns for _, memory in memories), unturned], axis=1),
        )
        return found.reshape(-1, 2, 2, 256)


_LOADED: WeakValueDictionary[Path | None, Sam] = WeakValueDictionary()


def load_sam(weights: Path | None = None, progress: Progress = no_progress) -> Sam:
    """Clicks and trackers in one process share the network, for as long as any of them holds it."""
    sam = _LOADED[weights] = _LOADED.get(weights) or Sam(weights, progress)
    return sam
