"""The window on small and large inputs: how long each action takes, and the longest that it holds the window up."""

import sys

from PIL import Image

from .common import run_module
from .scale import CASES, make_dataset
from .scale_run import Timing
from .tracking import write_crowd

BLOCK_MILLISECONDS = 50
WHOLE_DATASET = "opening", "inspecting", "team", "exporting", "reopening"
WHOLE_VIDEO = "opening", "painting", "whole_regions", *WHOLE_DATASET[1:]
EVERYTHING = *WHOLE_VIDEO, "fine_work", "every_pixel", "dividing", "propagating"
"""The groups of actions in `scale_run.py`. A large input gets those whose cost depends on what is large in it."""


def make_crowd(root, frames):
    """A MOT sequence of 200 boxes a frame, with pictures."""
    truth, result = write_crowd(root, frames)
    Image.effect_noise((240, 135), 40).resize((1920, 1080)).convert("RGB").save(root / "picture.jpg")
    (pictures := truth / "crowd/img1").mkdir()
    for frame in range(1, frames + 1):
        (pictures / f"{frame:06d}.jpg").hardlink_to(root / "picture.jpg")
    return truth, result


def report(title, paths, groups):
    figures = {name: Timing(*each) for name, each in run_module(sys.executable, "scale_run", *paths, *groups).items()}
    blocking = sorted(figures, key=lambda name: -figures[name].block)
    listed = [name for name in blocking if figures[name].block > BLOCK_MILLISECONDS] or blocking[:1]
    print(title)
    slow = {name: each.done for name, each in figures.items() if each.done > BLOCK_MILLISECONDS}
    print("  ms until done:", ", ".join(f"{name} {done:.0f}" for name, done in slow.items()))
    print(
        f"  longest blocks in ms, with their CPU time (target: {BLOCK_MILLISECONDS}):",
        ", ".join(f"{name} {figures[name].block:.0f} ({figures[name].block_cpu:.0f})" for name in listed),
        flush=True,
    )


def masks(bench):
    for number, (title, (videos, frames, shape, regions)) in enumerate(CASES.items()):
        if (shape[0], regions) != (1080, 40):  # 4K with as many regions stands for it
            groups = WHOLE_DATASET if videos > 1 else WHOLE_VIDEO if frames > 100 else EVERYTHING
            paths = make_dataset(bench.scratch / str(number), videos, frames, shape, regions)
            report(title.removesuffix(", first run"), paths, groups)


def crowd(bench):
    report("1080p, 1,000 frames of 200 boxes", make_crowd(bench.scratch / "crowd", 1000), WHOLE_VIDEO)


SECTIONS = masks, crowd
