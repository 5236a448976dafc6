"""The methods with levels, with their defaults on WholeFrame. Tuned and held-out clips are reported apart."""

from contextlib import closing
from itertools import product
from pkgutil import resolve_name

import numpy as np
from imageio.v3 import imwrite

import tubelab.core as tubelab
from tubelab.core.formats.registry import read_dataset
from tubelab.core.labels.runs import IGNORE
from tubelab.core.methods.context import MethodContext
from tubelab.core.methods.inputs import read_truth
from tubelab.core.methods.registry import METHODS

from .common import TUBELAB, cost_of, long_video, show
from .splits import HELD_OUT, VSB100_HELD_OUT, part_of

SCORED = slice(5, None, 10)
"""As in VSB100, only some frames are scored. The methods that treat each frame alone see only these."""
FRAME_BY_FRAME = "per-frame", "oracle"
ON_UNSEEN = "baseline", "swa", "everything"
"""ice and paris were looked at while `everything` was changed, so it is also tested on data that was not."""
ROWS = [
    *((name, {}) for name in ("baseline", "supervoxels", "spectral", "swa", "everything", *FRAME_BY_FRAME)),
    ("supervoxels", {"window": 10}),
]


def _only(frames, video, folder):
    if not folder.exists():
        folder.mkdir()
        for frame in frames:
            imwrite(folder / f"{frame:05d}.png", video.read(frame))
    return tubelab.open_video(folder)


def _counts(name, values, video, frames, truths):
    """By level, for BPR and for VPR. `truths` has each annotator's `Segmentation`, and the frames of it to score."""
    method = METHODS[name]
    context = MethodContext(video, truth=truths[0][0])
    result = resolve_name(method.function)(context, method.parse(values)).segmentation
    levels = [np.stack([result.labels(n, level).to_array() for n in frames]) for level in range(len(result.levels))]
    true = [np.stack([truth.labels(frame).to_array() for frame in scored]) for truth, scored in truths]
    return tubelab.bpr_levels(levels, true), tubelab.vpr_levels(levels, true, ignore=IGNORE)


def clip_counts(bench, clip, name, values, scored=SCORED):
    with closing(tubelab.open_video(clip.pictures)) as video:
        truth = read_truth(clip, video, None, [])
        frames = list(truth.frames)[scored]
        seen = _only(frames, video, bench.scratch / clip.name) if name in FRAME_BY_FRAME else video
        return _counts(name, values, seen, frames, [(truth, frames)])


def report(title, by_clip):
    bpr, vpr = map(tubelab.summarise, zip(*by_clip.values(), strict=True))
    show(f"{title}: VPR ODS", vpr.ods.f)
    print(f"   OSS {vpr.oss.f:.3f}, AP {vpr.ap:.3f}; BPR ODS {bpr.ods.f:.3f}, OSS {bpr.oss.f:.3f}, AP {bpr.ap:.3f}")


def whole_frames(bench):
    clips = read_dataset(bench.need("WholeFrame")).clips.values()
    for name, values in ROWS:
        title = f"{name} {values or ''}".strip()
        by_clip = {clip.name: clip_counts(bench, clip, name, values) for clip in clips}
        for part in ("tuned on", "held out"):
            report(f"{title}, {part}", {clip: by_clip[clip] for clip in by_clip if part_of("WholeFrame", clip) == part})
        report(f"{title}, all", by_clip)


def unseen_pictures(bench):
    """The first annotated frame of VSB100's held-out videos, each as a video of its own, against all its annotators."""
    clips = read_dataset(bench.vsb100 / "Groundtruth").clips
    for name in ON_UNSEEN:
        by_clip = {}
        for clip in sorted(clips)[VSB100_HELD_OUT]:
            truths = [(truth, list(truth.frames)[:1]) for truth in clips[clip].as_truth().values()]
            with closing(tubelab.open_video(bench.vsb100 / "Images" / clip)) as video:
                first = list(video.frames)[:1]
                by_clip[clip] = _counts(name, {}, _only(first, video, bench.scratch / clip), first, truths)
        report(f"{name}, unseen pictures", by_clip)


def unseen_clips(bench):
    """Only some objects are labelled in these, so all the rest is one true region."""
    groups = {
        "DAVIS 2017 and FBMS": {"DAVIS2017_mp4": SCORED, "moseg_dataset": slice(None)},
        "DAVIS 2016 train": {"DAVIS_train_mp4": SCORED},
    }
    for (title, datasets), name in product(groups.items(), ON_UNSEEN):
        by_clip = {}
        for dataset, scored in datasets.items():
            clips = read_dataset(bench.need(dataset)).clips
            by_clip |= {clip: clip_counts(bench, clips[clip], name, {}, scored) for clip in sorted(HELD_OUT[dataset])}
        report(f"{name}, held out of {title}", by_clip)


def _cost(bench, method, video, *options):
    out = bench.scratch / f"{method}-{video.name}"
    return cost_of(TUBELAB, "segment", video, "--method", method, "--out", out, "--no-cache", *options)


def cost(bench):
    """Whole commands on 480p, with nothing from the cache."""
    video = bench.sequences("DAVIS")["car-shadow"].video
    for method in ("supervoxels", "spectral", "swa", "baseline", "everything"):
        spent = _cost(bench, method, video.path)
        show(f"{method}: CPU per frame", spent.cpu / len(video.frames), "s")
        show("  memory", spent.megabytes, "MB")


def memory(bench):
    """The first length fills one window. The three methods without a model differ only in a graph of bounded size."""
    dog = bench.sequences("DAVIS")["dog"].video
    for frames in (121, 241):
        video = long_video(dog, bench.scratch / str(frames), frames)
        for method in ("swa", "everything"):
            show(f"{method}, {frames} frames: memory", _cost(bench, method, video).megabytes, "MB")


SECTIONS = whole_frames, unseen_pictures, unseen_clips, cost, memory
