"""What every source of pictures offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from ..arrays import Picture, Shape
from ..frames import Frames


class PictureSource(ABC):
    """The pictures of one video. Use an instance from one thread at a time."""

    path: Path
    frames: Frames
    shape: Shape
    rate: float = 25.0
    pixel_aspect: float = 1.0
    """A pixel's width over its height on screen. Labels are always in stored pixels."""
    fingerprint: str = ""
    """Changes when a video file is replaced by another."""

    @abstractmethod
    def read(self, frame: int) -> Picture: ...

    def read_up_to(self, frame: int, most: int) -> Iterator[tuple[int, Picture]]:
        """`frame`, after up to `most` earlier frames if they come at little extra cost: for playing backward."""
        yield frame, self.read(frame)

    @abstractmethod
    def twin(self) -> "PictureSource":
        """The same pictures, for another thread or process."""

    def close(self) -> None:  # noqa: B027 - only some sources hold a file open
        """Release the file; a later read opens it again."""
