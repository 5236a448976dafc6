"""The window on small and large inputs: how long each action takes, and the longest that it holds the window up."""

import sys

from PIL import Image

from .common import run_module
from .scale import CASES, make_dataset
from .scale_run import Timing
from .tracking import write_crowd

BLOCK_MILLISECONDS = 50


def make_crowd(root, frames):
    """A MOT sequence of 200 boxes a frame, with pictures."""
    truth, result = write_crowd(root, frames)
    Image.effect_noise((240, 135), 40).resize((1920, 1080)).convert("RGB").save(root / "picture.jpg")
    (pictures := truth / "crowd/img1").mkdir()
    for frame in range(1, frames + 1):
        (pictures / f"{frame:06d}.jpg").hardlink_to(root / "picture.jpg")
    return truth, result


def report(title, truth, result):
    figures = {name: Timing(*each) for name, each in run_module(sys.executable, "scale_run", truth, result).items()}
    blocking = sorted(figures, key=lambda name: -figures[name].block)
    listed = [name for name in blocking if figures[name].block > BLOCK_MILLISECONDS] or blocking[:1]
    print(title)
    print("  ms until done:", ", ".join(f"{name} {each.done:.0f}" for name, each in figures.items()))
    print(
        f"  longest blocks in ms, with their CPU time (target: {BLOCK_MILLISECONDS}):",
        ", ".join(f"{name} {figures[name].block:.0f} ({figures[name].block_cpu:.0f})" for name in listed),
        flush=True,
    )


def masks(bench):
    for number, (title, case) in enumerate(CASES.items()):
        report(title, *make_dataset(bench.scratch / str(number), *case))


def crowd(bench):
    report("1080p, 1,000 frames of 200 boxes", *make_crowd(bench.scratch / "crowd", 1000))


SECTIONS = masks, crowd
