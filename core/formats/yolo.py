"""YOLO segmentation, for training: per frame, a line `class x y x y ...` for each piece of each region."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

from ..files import safe_name
from .sidecar import VideoNotes
from .writer import ExportVideo, Writer


class YoloWriter(Writer):
    def __init__(self, folder: Path, *, single: bool, advance: Callable[[], None]) -> None:
        super().__init__(folder, single=single, advance=advance)
        self._classes: dict[str, int] = {}

    def add(self, video: ExportVideo) -> VideoNotes:
        import cv2

        self.remark("YOLO holds outlines only: ids and holes are left out, and so are pieces under three points.")
        folder = self.make_folder("labels", video.folder_name)
        for frame, name in video.sole.frames.items():
            lines = []
            for region, mask in self.without_ignore(self.labels(video, frame)).masks().items():
                kind = self._classes.setdefault(video.sole.region(region).category or "object", len(self._classes))
                for outline in cv2.findContours(
                    mask.to_array().view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
                )[0]:
                    points = ((outline[:, 0] + 0.5) / mask.shape[::-1]).ravel()
                    lines += [f"{kind} {' '.join(f'{value:.6f}' for value in points)}\n"] if len(outline) >= 3 else []
            (folder / f"{safe_name(name)}.txt").write_text("".join(lines))
        self.write_pictures(video, ["images", video.folder_name], ".jpg")
        return self.notes(video, folder)

    def finish(self) -> None:
        names = "".join(
            f"  {number}: {json.dumps(name, ensure_ascii=False)}\n" for name, number in self._classes.items()
        )
        (self.folder / "data.yaml").write_text(f"train: images\nval: images\nnames:\n{names}", encoding="utf-8")
