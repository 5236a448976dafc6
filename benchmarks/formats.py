"""Every writer and reader, as whole commands, on 1080p frames with three real objects."""

import shutil
import sys
import time
from timeit import repeat

import numpy as np

from tubelab.core.formats.images.mask_images import write_mask
from tubelab.core.formats.registry import FORMATS, writable_formats
from tubelab.core.labels.runs import LabelMap

from .common import TUBELAB, cost_of, peer, show

LENGTHS = 30, 300
"""In frames. The difference shows what a frame costs, and whether memory grows."""
_READ = """
import sys, pathlib
from tubelab.core.formats.registry import read_dataset
for clip in read_dataset(pathlib.Path(sys.argv[1])).clips.values():
    found = clip.as_result()
    for frame in found.frames:
        found.labels(frame) if found.has_regions else found.instances(frame)
"""


def maps_of(bench):
    return [
        LabelMap.from_array(each).resized((1080, 1920))
        for each in bench.sequences("DAVIS2017_432x240")["dogs-jump"].truth
    ]


def project_of(bench, frames):
    folder, project, maps = bench.scratch / str(frames) / "clip", bench.scratch / f"{frames}.tubelab", maps_of(bench)
    if not project.exists():
        folder.mkdir(parents=True)
        for frame in range(frames):
            write_mask(folder / f"{frame:05d}.png", maps[frame % len(maps)], "palette")
        cost_of(TUBELAB, "import", folder, project, "--annotator", "a")
    return project


def beside_pillow(bench):
    from PIL import Image

    from tubelab.core.formats.writing.export import ExportOptions, export
    from tubelab.core.project.sources import read_source

    project, arrays = project_of(bench, 100), [each.to_array(np.uint8) for each in maps_of(bench)]

    def pillow():
        for frame in range(100):
            image = Image.fromarray(arrays[frame % len(arrays)])
            image.putpalette(bytes(range(256)) * 3)
            image.save(bench.scratch / f"{frame:05d}.png")

    def tubelab():
        export(read_source(project), bench.scratch / "masks", ExportOptions("masks", overwrite=True))

    ours, theirs = (min(repeat(work, timer=time.process_time, repeat=3, number=1)) for work in (tubelab, pillow))
    show("Export of 100 masks, CPU", ours, "s", peer=theirs, target="2 times")


def every_format(bench):
    """CPU seconds and peak memory. A track for every pixel of 1080p is past the limit of `fbms-tracks`."""
    print(f"{'':14}" + "".join(f"{f'{verb} {frames}':>18}" for frames in LENGTHS for verb in ("write", "read")))
    for name in (name for name in writable_formats() if name != "fbms-tracks"):
        costs, out = [], bench.scratch / "out"
        for frames in LENGTHS:
            costs.append(cost_of(TUBELAB, "export", project_of(bench, frames), out, "--format", name))
            costs.append(cost_of(sys.executable, "-c", _READ, out) if FORMATS[name].reader else None)
            shutil.rmtree(out)
        print(
            f"{name:14}"
            + "".join(f"{each.cpu:8.2f} s{each.megabytes:5.0f} MB" if each else " " * 18 for each in costs),
            flush=True,
        )


def other_readers(bench):
    """TrackEval and vos-benchmark need a build of OpenCV that clashes with ours, so this is not among the tests."""
    for name in ("mot", "mots", "youtube-vis", "davis"):
        cost_of(TUBELAB, "export", project_of(bench, 100), bench.scratch / name, "--format", name)
    expected = sum(len(maps[frame % len(maps)].region_ids()) for maps in [maps_of(bench)] for frame in range(100))
    found = peer("read_exports", bench.scratch)
    assert found == {"mot": expected, "mots": expected, "youtube-vis": expected, "davis": 100}, (found, expected)
    print(f"TrackEval finds all {expected} objects in MOT, MOTS and YouTube-VIS; vos-benchmark scores DAVIS 100")


SECTIONS = other_readers, beside_pillow, every_format
