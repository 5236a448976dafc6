"""Small and large inputs through the command line and Python, as whole processes and by the wall clock."""

import os
import shutil
import sys
from unittest.mock import patch

import numpy as np
from PIL import Image

from tubelab.core.formats.images.mask_images import write_mask
from tubelab.core.labels.runs import LabelMap

from .common import TUBELAB, cost_of, show
from .tracking import write_crowd


def make_dataset(root, videos, frames, shape, regions):
    """In DAVIS's layout. Files are links to a few real ones."""
    picture = np.random.default_rng(0).integers(0, 255, (shape[0] // 8, shape[1] // 8, 3), np.uint8)
    root.mkdir()
    Image.fromarray(picture).resize(shape[::-1]).save(root / "picture.jpg")
    columns = int(np.ceil(regions**0.5))
    tiles = LabelMap.from_array(np.resize(np.arange(regions) + 1, (columns, columns))).resized(shape).to_array()
    for shift in range(12):
        write_mask(root / f"{shift}.png", LabelMap.from_array(np.roll(tiles, 4 * shift, 1)), "16-bit")
    for video in range(videos):
        for frame in range(frames):
            for kind, name in (
                ("data/JPEGImages", "picture.jpg"),
                ("data/Annotations", f"{frame % 10}.png"),
                ("result", f"{frame % 10 + 2}.png"),
            ):
                (folder := root / kind / f"v{video}").mkdir(parents=True, exist_ok=True)
                (folder / f"{frame:05d}{name[-4:]}").hardlink_to(root / name)
    return root / "data", root / "result"


_DECODE = """
import sys, pathlib, PIL.Image
for path in (path for folder in sys.argv[1:] for path in pathlib.Path(folder).rglob("*.png")):
    PIL.Image.open(path).load()
"""
CASES = {
    "240p, 30 frames, 2 regions, first run": (1, 30, (240, 426), 2),
    "1080p, 30 frames, 40 regions": (1, 30, (1080, 1920), 40),
    "4K, 30 frames, 40 regions": (1, 30, (2160, 3840), 40),
    "1080p, 30 frames, 500 regions": (1, 30, (1080, 1920), 500),
    "240p, 10,000 frames": (1, 10_000, (240, 426), 2),
    "240p, 1,000 videos": (1000, 3, (240, 426), 2),
}


_OTHER_METRICS = "iou,fbms,hota,clear,identity,ap,vpq,stq"
_ARRAYS = """
import itertools, sys, numpy, PIL.Image, tubelab
root, videos, frames = sys.argv[1], *map(int, sys.argv[2:])
arrays = [numpy.asarray(PIL.Image.open(f"{root}/{shift}.png")) for shift in range(4)]
truths, results = itertools.cycle(arrays[:2]), itertools.cycle(arrays[2:])
"""
_PYTHON = {
    "read_labels": 'tubelab.read_labels(f"{root}/data", "v0")',
    "Evaluator": """
scorer = tubelab.Evaluator(["jf", "vpr"])
for video, _ in itertools.product(range(videos), range(frames)):
    scorer.update(next(results), next(truths), video=video)
scorer.compute()""",
    "edit": """
with tubelab.edit(f"{root}/data/JPEGImages/v0", annotator="a", project=f"{root}/edited.tubelab") as work:
    for frame in work.frames:
        work.set_labels(frame, next(truths))""",
    "sweep": """
def stand_in(pictures, setting: int = 0):
    return itertools.islice(results, len(pictures))
tubelab.sweep(f"{root}/data", stand_in, vary={"setting": [1]}, metrics=["vpr"], jobs=1)""",
}


def _show_costs(title, calls):
    """Seconds by the clock, then CPU seconds and the largest process's memory."""
    print(title)
    for name, command in calls.items():
        cost = cost_of(*command)
        print(f"  {name:22}{cost.wall:7.2f} s   CPU {cost.cpu:6.2f} s {cost.megabytes:6.0f} MB", flush=True)


def _time_cases(bench, cases, calls_for):
    with patch.dict(os.environ, TUBELAB_CACHE=str(bench.scratch / "cache")):
        for title, case in cases.items():
            truth, result = make_dataset(root := bench.scratch / "case", *case)
            python = {name: (sys.executable, "-c", _ARRAYS + code, root, *case[:2]) for name, code in _PYTHON.items()}
            _show_costs(title, calls_for(truth, result, python))
            shutil.rmtree(root)


def _main_calls(truth, result, python):
    scoring, project = (TUBELAB, "evaluate", truth, result), truth.with_name("imported.tubelab")
    return {
        "Pillow only decodes": (sys.executable, "-c", _DECODE, truth, result),
        "J and F": scoring,
        "J and F, cached": scoring,
        "BPR and VPR": (*scoring, "--metrics", "bpr,vpr"),
        "failures in J&F": (TUBELAB, "failures", truth, result, "--metric", "jf"),
        "import": (TUBELAB, "import", truth, project),
        "export": (TUBELAB, "export", project, truth.with_name("exported")),
        "read_labels": python["read_labels"],
    }


def sizes(bench):
    first = make_dataset(bench.scratch / "first", 1, 3, (1080, 1920), 500)
    cost_of(TUBELAB, "evaluate", *first, "--metrics", "jf,bpr,vpr", "--no-cache")  # so that the kernels are compiled
    cases = {title.removesuffix(", first run"): case for title, case in CASES.items()}
    del cases["1080p, 30 frames, 40 regions"]  # it lies between two others
    _time_cases(bench, cases, _main_calls)


def _further_calls(truth, result, python):
    scoring = TUBELAB, "evaluate", truth, result
    return {
        "info": (TUBELAB, "info", truth),
        "eight other metrics": (*scoring, "--metrics", _OTHER_METRICS),
        "report on two results": (*scoring, truth, "--metrics", "vpr", "--report", truth.with_name("report")),
        "convert": (TUBELAB, "export", result, truth.with_name("converted"), "--format", "youtube-vis"),
        **{name: python[name] for name in ("Evaluator", "edit", "sweep")},
    }


def features(bench):
    """On shorter inputs, since there are many."""
    cases = {
        "4K, 10 frames, 40 regions": (1, 10, (2160, 3840), 40),
        "1080p, 10 frames, 500 regions": (1, 10, (1080, 1920), 500),
        "240p, 1,000 frames": (1, 1000, (240, 426), 2),
        "240p, 100 videos": (100, 3, (240, 426), 2),
    }
    _time_cases(bench, cases, _further_calls)


def crowd(bench):
    truth, result = write_crowd(root := bench.scratch / "crowd", 500, 200)
    calls = {
        "info": (TUBELAB, "info", truth),
        "HOTA, CLEAR, identity": (TUBELAB, "evaluate", truth, result, "--no-cache"),
        "failures in HOTA": (TUBELAB, "failures", truth, result),
        "import": (TUBELAB, "import", truth, root / "imported.tubelab", "--annotator", "a"),
        "export": (TUBELAB, "export", root / "imported.tubelab", root / "exported", "--format", "mot"),
    }
    _show_costs("500 frames of 200 boxes", calls)


def commands(bench):
    show("`tubelab --help`", min(cost_of(TUBELAB, "--help").wall for _ in range(5)), "s", target="0.2")
    show("`tubelab demo`", cost_of(TUBELAB, "demo", bench.scratch / "demo.tubelab", "--no-window").wall, "s")
    words = bench.vsb100 / "Groundtruth", bench.vsb100 / "Ucm2", "--jobs", 1
    evaluate = min(cost_of(TUBELAB, "evaluate", *words, "--no-cache").wall for _ in range(2))
    show("`failures` over `evaluate`, VSB100", cost_of(TUBELAB, "failures", *words).wall / evaluate, target="at most 2")


SECTIONS = commands, sizes, features, crowd
