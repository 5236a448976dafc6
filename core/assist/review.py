"""Which propagated masks most need a person's eye."""

from collections.abc import Collection

import numpy as np

from ..labels.annotation import Annotation

_UNKNOWN_CONFIDENCE = 0.5
_REACH = 4
"""A correction also mends about so many frames on each side."""


def doubts(annotation: Annotation) -> dict[int, float]:
    """For each frame with propagated masks, 1 minus the lowest confidence among them."""
    lowest = {
        frame: min(
            (
                _UNKNOWN_CONFIDENCE if e.confidence is None else e.confidence
                for e in entries.values()
                if e.state == "propagated"
            ),
            default=None,
        )
        for frame, entries in annotation.entries.items()
    }
    return {frame: 1 - confidence for frame, confidence in sorted(lowest.items()) if confidence is not None}


def most_doubtful(annotation: Annotation, seen: Collection[int] = ()) -> int | None:
    """The frame whose correction should gain most: a doubtful one among doubtful neighbours, and not next to `seen`."""
    doubt = doubts(annotation)
    if not doubt:
        return None
    frames, labelled = np.array(list(doubt)), annotation.labelled_frames()
    places = np.searchsorted(labelled, frames)
    values = np.zeros(len(labelled))
    values[places] = list(doubt.values())
    weights = np.exp(-np.abs(np.arange(-2 * _REACH, 2 * _REACH + 1)) / _REACH)
    gains = np.convolve(values, weights)[places + 2 * _REACH] + values[places]
    for frame in seen:
        gains = gains * np.minimum(1, np.abs(frames - frame) / (2 * _REACH))
    return int(frames[np.argmax(gains)])
