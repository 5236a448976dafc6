"""`motion`, `multicut` and `trajectories` with their defaults. Tuned and held-out clips are reported apart."""

from collections import defaultdict
from contextlib import closing
from pkgutil import resolve_name

import cv2
import numpy as np

import tubelab.core as tubelab
from tubelab.core.formats.registry import read_dataset
from tubelab.core.frames import pair_with_pictures
from tubelab.core.methods.context import MethodContext
from tubelab.core.methods.motion.background import IndependentMotion
from tubelab.core.methods.parts.flow import flow_at, flow_stage, small_shape
from tubelab.core.methods.registry import METHODS

from .common import TUBELAB, cost_of, long_video, show
from .splits import part_of

FBMS_TARGETS = {"motion": "0.70", "multicut": "0.76", "trajectories": "0.71"}


def clips(bench, whole, held_out_only=()):
    """Each clip's part and name, its context, and its true labels by frame."""
    for dataset in (*whole, *held_out_only):
        for clip in read_dataset(bench.need(dataset)).clips.values():
            if (part := part_of(dataset, clip.name)) == "held out" or dataset in whole:
                with closing(tubelab.open_video(clip.pictures)) as video:
                    truth = clip.as_truth()["truth"]
                    pairs = pair_with_pictures(video.frames, truth.frames, clip.name)
                    labels = {frame: truth.labels(own).to_array(np.int32) for own, frame in pairs.items()}
                    yield part, clip.name, MethodContext(video), labels


def segmented(name, context, frames):
    method = METHODS[name]
    result = resolve_name(method.function)(context, method.parameters()).segmentation
    return np.stack([result.labels(frame).to_array(np.int32) for frame in frames])


def fbms(bench):
    scores = defaultdict(dict)
    for part, clip, context, truth in clips(bench, ["moseg_dataset", "FBMS59"]):
        for method in FBMS_TARGETS:
            scores[method, part][clip] = tubelab.fbms(segmented(method, context, truth), np.stack([*truth.values()]))
    for (method, part), by_clip in sorted(scores.items()):
        precision, recall = np.mean([(each.precision, each.recall) for each in by_clip.values()], axis=0)
        show(f"{method}, {part}: FBMS F", 2 * precision * recall / (precision + recall), target=FBMS_TARGETS[method])
        print(f"   P {precision:.3f}, R {recall:.3f};", *(f"{clip} {each.f:.2f}" for clip, each in by_clip.items()))


def davis(bench):
    """All of the output counts as foreground."""
    scores = defaultdict(dict)
    for part, clip, context, truth in clips(bench, ["DAVIS"], ["DAVIS_train_mp4"]):
        found, true = segmented("motion", context, truth) > 0, np.stack([*truth.values()]) > 0
        both, either = (found & true).sum(axis=(1, 2)), (found | true).sum(axis=(1, 2))
        scores[part][clip] = 100 * np.where(either > 0, both / either.clip(1), 1).mean()
    for part, by_clip in scores.items():
        show(f"motion, {part}: DAVIS J", np.mean([*by_clip.values()]), target="56")
        print("  ", *(f"{clip} {each:.0f}" for clip, each in by_clip.items()), flush=True)


def moving_or_static(bench):
    """On every fifth frame: the true mask should move, and copies of it that are shifted onto the background not."""
    answers = defaultdict(list)
    for part, _, context, truth in clips(bench, ["DAVIS"], ["DAVIS_train_mp4"]):
        flows = flow_stage(context)
        for frame in [frame for frame in truth if truth[frame].any()][::5]:
            motion, mask = IndependentMotion.of(flow_at(flows, frame, small_shape(context))), truth[frame] > 0
            answers[part, "objects"].append(motion.moves(mask))
            clear = cv2.dilate(mask.view(np.uint8), np.ones((31, 31), np.uint8)) == 0
            copies = (np.roll(mask, (n * len(mask) // 3, n * mask.shape[1] // 6), (0, 1)) & clear for n in range(1, 6))
            answers[part, "background"] += [motion.moves(each) for each in copies if each.sum() > 200]
    for (part, kind), moves in sorted(answers.items()):
        show(f"{part}: of {len(moves)} masks on {kind}, called moving", 100 * np.mean(moves), "%")


def _cost(bench, method, video):
    out = bench.scratch / f"{method}-{video.name}"
    return cost_of(TUBELAB, "segment", video, "--method", method, "--out", out, "--no-cache")


def cost(bench):
    """Whole commands on 480p, with nothing from the cache."""
    video = bench.sequences("DAVIS")["car-shadow"].video
    for method in FBMS_TARGETS:
        show(
            f"{method}: CPU per frame", _cost(bench, method, video.path).cpu / len(video.frames), "s", target="under 1"
        )


def memory(bench):
    """The first length fills one window of trajectories."""
    dog = bench.sequences("DAVIS")["dog"].video
    for frames in (120, 400):
        video = long_video(dog, bench.scratch / str(frames), frames)
        for method in FBMS_TARGETS:
            show(f"{method}, {frames} frames: memory", _cost(bench, method, video).megabytes, "MB")


SECTIONS = fbms, davis, moving_or_static, cost, memory
