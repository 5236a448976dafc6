"""Paints a new region after another until it is killed, and prints each one's id once it is saved."""

import sys
from pathlib import Path

import numpy as np

from tubelab.core.labels.edits import fresh_region
from tubelab.core.labels.runs import Mask
from tubelab.core.labels.strokes import Stroke
from tubelab.core.project.sources import open_library
from tubelab.core.project.workspace import Workspace

library, (name,) = open_library(Path(sys.argv[1]))
workspace, video = Workspace(library.project, sys.argv[2]), library.open(name)
document = workspace.document(video)
for _ in range(20_000):
    region = fresh_region(document.annotation)
    area = Mask(video.shape, np.array([0, 9], np.int32) + region.id % 1000)
    document.apply(Stroke(region.id % len(video.frames), region).edit(document.annotation, area, "Paint"))
    if region.id % 3 == 0 and workspace.flush() == (0, ""):
        print(region.id, flush=True)
