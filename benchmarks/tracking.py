"""HOTA, CLEAR and the identity measures beside TrackEval and motrics, and how long a small `evaluate` takes."""

import shutil
import time

import numpy as np

from tubelab.core.evaluation.alignment import align_video, of_one_size
from tubelab.core.evaluation.live.scorer import LiveScorer
from tubelab.core.evaluation.pairing import PairOptions
from tubelab.core.evaluation.video import score_video
from tubelab.core.formats.registry import read_dataset
from tubelab.core.metrics.registry import find_metrics

from .common import PEER_PYTHON, ROOT, TUBELAB, cost_of, peer, show

METRICS = find_metrics("hota,clear,identity")
TRACKERS = {"MOT17": "MPNTrack", "MOTS": "track_rcnn", "KITTI-MOTS": "track_rcnn"}
FIGURES = "hota", "mota", "idf1"
PEERS = {"TrackEval": ("10 times", "3 times"), "motrics": ("2 times", "2 times")}
"""With the targets from parsed files and as a whole command."""
REPEATS = 3


def parsed(truth, result):
    """By video: the result and the truths."""
    results = read_dataset(result).clips
    return {name: (results[name].as_result(None), clip.as_truth()) for name, clip in read_dataset(truth).clips.items()}


def scored(videos):
    """The CPU seconds, and the figures by video and class."""
    began, scores = time.process_time(), {}
    for name, sides in videos.items():
        result, truths, _ = align_video(*sides, PairOptions())
        video = score_video(name, result, of_one_size(truths), METRICS)
        for metric, key in zip(METRICS, FIGURES, strict=True):
            for kind, figures in metric.combine([video])["classes"].items():
                scores.setdefault((name, kind), []).append(figures[key])
    return time.process_time() - began, scores


def least_cost(*command):
    """Of several runs, the least of each figure. The first may have to compile."""
    costs = [cost_of(*command) for _ in range(REPEATS)]
    return costs[0]._make(map(min, zip(*costs, strict=True)))


def peers(bench):
    for kind, tracker in TRACKERS.items():
        paths = bench.need(f"Tracking/{kind}/truth"), bench.need(f"Tracking/{kind}/{tracker}")
        # The files are parsed anew each time, so that nothing is left over from the run before.
        seconds, scores = min((scored(parsed(*paths)) for _ in range(REPEATS)), key=lambda run: run[0])
        whole = least_cost(TUBELAB, "evaluate", *paths, "--no-cache", "--jobs", 1)  # as the peers run
        for name, (from_parsed, as_command) in PEERS.items():
            theirs = peer("trackers", name, kind, *paths, REPEATS)
            expected = {(video, category): figures for video, category, *figures in theirs["scores"]}
            apart = max(np.abs(np.subtract(figures, expected[key])).max() for key, figures in scores.items())
            assert apart < (1e-6 if name == "TrackEval" else 0.005), f"{kind}: {name}'s scores differ by {apart}"
            cost = least_cost(PEER_PYTHON, ROOT / "benchmarks/peer_runs/trackers.py", name, kind, *paths, 1)
            show(
                f"{kind}, {name}: parsed files to scores, CPU", seconds, "s", peer=theirs["seconds"], target=from_parsed
            )
            show(f"{kind}, {name}: whole command, CPU", whole.cpu, "s", peer=cost.cpu, target=as_command)
            show(f"{kind}, {name}: whole command, wall", whole.wall, "s", peer=cost.wall)
            show(f"{kind}, {name}: largest difference in a score", apart)


def write_crowd(folder, frames=3000, objects=200):
    """People who wander through 1080p, and a tracker that misses a tenth of them and often changes their ids."""
    rng, shape = np.random.default_rng(0), (frames, objects)
    corners = np.abs((rng.random((objects, 2)) * 1800 + np.cumsum(rng.normal(0, 3, (*shape, 2)), axis=0)) % 1800 - 900)
    boxes = np.concatenate([corners * (2, 1), np.broadcast_to((60, 150), (*shape, 2))], axis=-1).reshape(-1, 4)
    numbers, ids = np.indices(shape) + 1
    new_ids = ids + objects * np.cumsum(rng.random(shape) < 0.005, axis=0)
    true = np.column_stack([numbers.ravel(), ids.ravel(), boxes, np.ones((len(boxes), 3))])
    found = np.column_stack([numbers.ravel(), new_ids.ravel(), rng.normal(boxes, 4), np.full((len(boxes), 4), -1)])
    for name, rows in (("truth/crowd/gt/gt.txt", true), ("result/crowd.txt", found[rng.random(len(found)) < 0.9])):
        (folder / name).parent.mkdir(parents=True)
        np.savetxt(folder / name, rows, "%.6g", ",")
    return folder / "truth", folder / "result"


def crowd(bench):
    cost = cost_of(TUBELAB, "evaluate", *write_crowd(bench.scratch), "--no-cache")
    show("3,000 frames of 200 boxes, whole command, CPU", cost.cpu, "s")
    show("Its memory", cost.megabytes, "MB", target="under 1,000")


def start(bench):
    masks = bench.scratch / "masks"
    masks.mkdir()
    for path in sorted(bench.need("DAVIS2017/Annotations/480p/bmx-trees").glob("*.png"))[:5]:
        shutil.copy(path, masks)
    jobs = {
        "boxes of MOT15": (bench.need("Tracking/MOT15/truth"), bench.need("Tracking/MOT15/MPNTrack")),
        "five masks, J and F": (masks, masks, "--metrics", "jf"),
        "five masks, BPR and VPR": (masks, masks, "--metrics", "bpr,vpr"),
    }
    for job, words in jobs.items():
        for how, options in (("scored", ["--no-cache"]), ("from the cache", [])):
            cost = least_cost(TUBELAB, "evaluate", *words, *options)
            show(f"evaluate, {job}, {how}, CPU", cost.cpu, "s", target="under 0.35")
            show(f"evaluate, {job}, {how}, wall", cost.wall, "s")


def live(bench):
    videos = parsed(bench.need("Tracking/MOT17/truth"), bench.need("Tracking/MOT17/MPNTrack"))
    result, truths, _ = align_video(*videos["MOT17-02-FRCNN"], PairOptions())
    began = time.process_time()
    scorer = LiveScorer({"result": result, **truths}, "result", metrics=METRICS)
    scorer.finish()
    show("Live scores of MOT17-02, at first, CPU", time.process_time() - began, "s")
    ledgers, began = scorer.ledgers[0].values(), time.process_time()
    for frame in result.frames:
        for ledger in ledgers:
            scorer.frame_figures(ledger, frame)
    show("A frame's figures in all three metrics", (time.process_time() - began) / len(result.frames) * 1000, "ms")
    began = time.process_time()
    for position in range(20):
        for ledger in ledgers:
            ledger.forget(position)
        scorer.focus(position + 1, 0)
        scorer.finish()
    show("All scores again after a frame has changed", (time.process_time() - began) / 20 * 1000, "ms")


SECTIONS = peers, crowd, start, live
