"""The measures beside their peers, on VSB100's annotations and DAVIS's masks."""

import statistics

import cv2
import numpy as np
from PIL import Image
from scipy.io import savemat
from skimage.segmentation import felzenszwalb

import tubelab.core as tubelab

from .common import PEER_PYTHON, TUBELAB, best_seconds, cost_of, peer, show

SIZES = {(481, 321): "gokart", (960, 540): "penguins", (1920, 1080): "horse_gate"}
LEVELS = 20


def hierarchy(bench, size, chosen=slice(None)):
    """A frame's four annotations, and 20 levels of a graph-based segmentation of its picture, from fine to coarse."""
    video = SIZES[size]
    truths = [tubelab.read_labels(bench.vsb100, video, f"annotator{n}") for n in range(1, 5)]
    name = next(iter(truths[0]))
    picture = np.array(Image.open(bench.vsb100 / "Images" / video / f"{name}.jpg"))
    levels = [felzenszwalb(picture, scale, 1.2, int(scale)) + 1 for scale in np.geomspace(120, 2500, LEVELS)[chosen]]

    def resized(maps):
        return np.stack([cv2.resize(each.astype(np.uint16), size, interpolation=cv2.INTER_NEAREST) for each in maps])

    arrays = resized(levels), resized(truth[name] for truth in truths)
    np.savez(bench.scratch / "arrays.npz", *arrays)
    return arrays


def bpr(bench):
    ratios = []
    for size in SIZES:
        # The peer needs many minutes for all levels at 1080p, so both sides get the three coarsest there.
        levels, truths = hierarchy(bench, size, slice(-3, None) if size == (1920, 1080) else slice(None))
        pairs = sum(counts.recall_hits for counts in tubelab.bpr_levels(levels, truths))
        ours = best_seconds(lambda a=levels, b=truths: tubelab.bpr_levels(a, b))
        theirs = peer("measures", "bpr", bench.scratch / "arrays.npz")
        assert abs(pairs / theirs["pairs"] - 1) < 0.005
        show(f"BPR at {size}, against the peer's matching alone", ours, "s", peer=theirs["matching"])
        ratios.append((theirs["matching"] / ours, theirs["seconds"] / ours))
    alone, whole = map(statistics.geometric_mean, zip(*ratios, strict=True))
    show("BPR, geometric mean, against the peer's matching alone", alone, "times", target="100")
    show("BPR, geometric mean, with scikit-image thinning for the peer", whole, "times")


def vpr(bench):
    for size in SIZES:
        levels, truths = hierarchy(bench, size)
        ours = best_seconds(lambda a=levels, b=truths: tubelab.vpr_levels(a, b))
        show(
            f"VPR at {size}",
            ours,
            "s",
            peer=peer("measures", "vpr", bench.scratch / "arrays.npz")["seconds"],
            target="15 times",
        )


def jf(bench):
    truth = np.stack(list(tubelab.read_labels(bench.need("DAVIS2017")).values())).astype(np.uint8)
    for width, height in ((432, 240), (854, 480), (1920, 1080)):
        scaled = np.stack([cv2.resize(frame, (width, height), interpolation=cv2.INTER_NEAREST) for frame in truth])
        result = np.roll(scaled, height // 100, axis=1)
        np.savez(bench.scratch / "arrays.npz", result, scaled)
        ours = best_seconds(lambda a=result, b=scaled: tubelab.jf(a, b))
        show(
            f"J and F of arrays at {height}p",
            ours,
            "s",
            peer=peer("measures", "jf", bench.scratch / "arrays.npz")["seconds"],
            target="10 times",
        )
    for side, masks in (("truth", truth), ("result", np.roll(truth, 5, axis=1))):
        for frame in range(3000):
            path = bench.scratch / side / f"v{frame // 75}" / f"{frame % 75:05d}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            image = Image.fromarray(masks[frame % 75])
            image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, *[255] * 759])
            image.save(path)
    folders = bench.scratch / "truth", bench.scratch / "result"
    code = "import sys, os; from vos_benchmark.benchmark import benchmark;"
    code += "benchmark(sys.argv[1:2], sys.argv[2:], num_processes=os.cpu_count())"
    ours = cost_of(TUBELAB, "evaluate", *folders, "--metrics", "jf", "--no-cache")
    theirs = cost_of(PEER_PYTHON, "-c", code, *folders)
    show("J and F of 3,000 frames, whole command, all cores", ours.wall, "s", peer=theirs.wall, target="2.5 times")


def vsb100(bench):
    command = (
        TUBELAB,
        "evaluate",
        bench.vsb100 / "Groundtruth",
        bench.vsb100 / "Ucm2",
        "--jobs",
        1,
        "--no-cache",
        "--metrics",
        "bpr,vpr",
    )
    cost = min(cost_of(*command) for _ in range(3))
    show("BPR and VPR of 36 videos, whole command, CPU", cost.cpu, "s", target="under 3")
    show("Memory for 36 videos", cost.megabytes, "MB")
    show("Memory for 1 video", cost_of(*command, "--videos", "salsa").megabytes, "MB")


def large_hierarchy(bench):
    rows, columns = np.indices((1080, 1920), np.uint32)
    levels = np.empty((1, 50), object)
    for place, side in enumerate(np.linspace(6, 300, 50).astype(np.uint32)):
        levels[0, place] = rows // side * 400 + columns // side + 1
    truths = np.array([[{"Segmentation": (rows // (300 + 50 * n) + 1).astype(np.uint8)} for n in range(4)]])
    for kind, content in (("Groundtruth", {"groundTruth": truths}), ("Ucm2", {"segs": levels})):
        (bench.scratch / "large" / kind / "v").mkdir(parents=True)
        for frame in range(3):
            savemat(bench.scratch / "large" / kind / f"v/image{frame:03d}.mat", content, do_compression=True)
    cost = cost_of(TUBELAB, "evaluate", bench.scratch / "large", bench.scratch / "large", "--no-cache")
    show("Memory for 1080p, 50 levels, 57,600 regions", cost.megabytes, "MB", target="under 1,000")


SECTIONS = bpr, vpr, jf, vsb100, large_hierarchy
