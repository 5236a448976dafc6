"""The methods with their defaults. All of their output is scored, and tuned and held-out clips are reported apart."""

import json
import time
from collections import defaultdict
from contextlib import closing
from itertools import product
from pkgutil import resolve_name
from typing import NamedTuple

import cv2
import numpy as np
from scipy import stats

import tubelab.core as tubelab
from tubelab.core.assist.from_boxes import track_tubes
from tubelab.core.formats.registry import read_dataset
from tubelab.core.frames import pair_with_pictures
from tubelab.core.labels.boxes import Box
from tubelab.core.labels.regions import MOTION
from tubelab.core.labels.tubes import Tube
from tubelab.core.methods.context import MethodContext
from tubelab.core.methods.registry import FACTORS, METHODS
from tubelab.core.models.sam import load_sam
from tubelab.core.video.excerpt import excerpt
from tubelab.core.video.reader import Reader

from .assist import TRAINING_CLIPS, track
from .common import TUBELAB, cost_of, long_video, show
from .splits import part_of

VALIDATION_FRAMES, EXCERPT_FRAMES, LAST_FRAMES = slice(40), slice(17), slice(-17, None)
LOOKED_AT = "drift-chicane", "motorbike"
"""These were held out, but their failures have since shaped the rules on what moves."""
SEGTRACK = "SegTrackv2", "SegTrack_v1_jpeg"


class Clip(NamedTuple):
    part: str
    name: str
    context: MethodContext
    truth: dict
    """Label arrays by the video's frame."""


def clips(bench, datasets, chosen=None, without=()):
    """Whole, or the slice `chosen` of their frames."""
    for dataset in datasets:
        for clip in (each for each in read_dataset(bench.need(dataset)).clips.values() if each.name not in without):
            with closing(tubelab.open_video(clip.pictures)) as video:
                truth, frames = clip.as_truth()["truth"], list(video.frames)[chosen or slice(None)]
                pairs = pair_with_pictures(video.frames, truth.frames, clip.name)
                labels = {f: truth.labels(own).to_array(np.int32) for own, f in pairs.items() if f in frames}
                source = excerpt(video, range(frames[0], frames[-1] + 1)) if chosen else video
                part = "looked at" if clip.name in LOOKED_AT else part_of(dataset, clip.name)
                yield Clip(part, clip.name, MethodContext(source), labels)


def validation_clips(bench):
    return clips(bench, ["DAVIS"], VALIDATION_FRAMES, TRAINING_CLIPS)


def held_out_excerpts(bench, chosen=EXCERPT_FRAMES):
    return (clip for clip in clips(bench, ["DAVIS_train_mp4"], chosen) if clip.part != "tuned on")


def run(name, context, **changes):
    method = METHODS[name]
    return resolve_name(method.function)(context, method.parameters(**changes)).segmentation


def both_labels(result, clip):
    return np.stack([result.labels(frame).to_array(np.int32) for frame in clip.truth]), np.stack([*clip.truth.values()])


def mean_j(found, truth):
    either = (found | truth).sum(axis=(1, 2))
    return 100 * np.where(either > 0, (found & truth).sum(axis=(1, 2)) / either.clip(1), 1).mean()


def foreground_scores(result, clip):
    """J with all output as foreground, with the regions marked as moving, and with those mostly inside the truth."""
    found, truth = both_labels(result, clip)
    moving = [n for n, region in result.description.regions.items() if region.attributes.get(MOTION) == "moving"]
    inside = np.bincount(found[truth > 0], minlength=found.max() + 1) > np.bincount(found.ravel()) / 2
    return [mean_j((found > 0) & each, truth > 0) for each in (True, np.isin(found, moving), inside[found])]


def davis(name, chosen, target=""):
    scores = defaultdict(dict)
    for clip in chosen:
        began = time.process_time()
        result = run(name, clip.context)
        seconds = (time.process_time() - began) / len(clip.context.frames)
        scores[clip.part][clip.name] = row = [*foreground_scores(result, clip), seconds]
        print(f"  {clip.name:16}", *(f"{each:6.2f}" for each in row), flush=True)
    for part, by_clip in scores.items():
        everything, moving, picked, seconds = np.mean([*by_clip.values()], axis=0)
        show(f"{name}, {len(by_clip)} clips {part}: J of all output", everything, target=target)
        show("  of the regions marked as moving", moving)
        show("  of the regions that the truth picks", picked)
        show("  CPU per frame", seconds, "s")


def fbms(bench, name, target):
    scores = defaultdict(list)
    for clip in clips(bench, ["moseg_dataset", "FBMS59"]):
        score = tubelab.fbms(*both_labels(run(name, clip.context), clip))
        scores[clip.part].append((score.precision, score.recall))
        print(f"  {clip.name:16} P {score.precision:.3f}, R {score.recall:.3f}", flush=True)
    for part, pairs in scores.items():
        precision, recall = np.mean(pairs, axis=0)
        show(f"{name}, {len(pairs)} clips {part}: FBMS F", 2 * precision * recall / (precision + recall), target=target)


def objects_davis(bench):
    davis("moving-objects", validation_clips(bench), "85")


def objects_fbms(bench):
    fbms(bench, "moving-objects", "0.90")


def objects_excerpts(bench):
    davis("moving-objects", held_out_excerpts(bench))


def objects_last_frames(bench):
    davis("moving-objects", held_out_excerpts(bench, LAST_FRAMES))


def one_object(bench):
    """What `objects_davis` is held against: propagating the first true mask on the two clips that were not tuned on."""
    _loaded, seconds = load_sam(), []
    for clip in (clip for clip in validation_clips(bench) if clip.part != "tuned on"):
        truth, began = np.stack([*clip.truth.values()]).clip(max=1).astype(np.uint8), time.process_time()
        track(clip.context.source, truth, "sam2")
        seconds.append((time.process_time() - began) / len(truth))
    show("propagating one object: CPU per frame", np.mean(seconds), "s")


def tubes(bench):
    davis("tubes", held_out_excerpts(bench))


def tubes_fbms(bench):
    fbms(bench, "tubes", "0.74")


def tubes_sam2(bench):
    davis("tubes-sam2", held_out_excerpts(bench))


def _segtrack(bench, name, **changes):
    ious = {
        clip.name: 100 * tubelab.iou(*both_labels(run(name, clip.context, **changes), clip))[0].iou
        for clip in clips(bench, SEGTRACK)
    }
    show(
        f"{name} {changes or ''}: SegTrack IoU",
        np.mean([*ious.values()]),
        target="51" * (name == "tubes" and not changes),
    )
    print("  ", *(f"{clip} {each:.1f}" for clip, each in ious.items()), flush=True)


def segtrack(bench):
    """Drayer and Brox's Table 3. Each clip has one true object, which is scored against the region that suits it."""
    for name in ("tubes", "tubes-sam2", "moving-objects"):
        _segtrack(bench, name)


def segtrack_ablation(bench):
    for variant in ("tube-cut", "motion", "appearance"):
        _segtrack(bench, "tubes", variant=variant)
    for factor in FACTORS:
        _segtrack(bench, "tubes", **{f"use_{factor}": False})


def ablation(bench):
    """Each change beside the defaults, on the same clips. The interval is Student's, over the clips' differences."""
    changes = {
        "defaults": {},
        **{f"without {factor}": {f"use_{factor}": False} for factor in ("score", "centre")},
        "appearance alone": {"variant": "appearance"},
    }
    scores = defaultdict(list)
    for clip in clips(bench, ["DAVIS_train_mp4"], EXCERPT_FRAMES):
        rows = [foreground_scores(run("tubes", clip.context, **change), clip) for change in changes.values()]
        for part in (clip.part, "all"):
            scores[part].append(rows)
        print(f"  {clip.name:16}", *("/".join(f"{each:.1f}" for each in row) for row in rows), flush=True)
    for (part, rows), (column, counted) in product(scores.items(), enumerate(("all output", "moving", "truth's pick"))):
        values = np.array(rows)[..., column]
        show(f"{len(values)} clips, {part}, {counted}: J", values[:, 0].mean())
        for title, gains in zip([*changes][1:], (values[:, 1:] - values[:, :1]).T, strict=True):
            print(f"  {title:18} {gains.mean():+.1f} ± {stats.t.ppf(0.975, len(gains) - 1) * stats.sem(gains):.1f}")


def class_flips(bench):
    """Three cars pass on these frames. The detector also calls them buses, trucks and phones."""
    with closing(tubelab.open_video(bench.need("videos/car-detection.mp4"))) as video:
        for frames in (range(60, 105), range(188, 229)):
            result = run("tubes", MethodContext(excerpt(video, frames)), variant="tube-cut")
            for n, region in result.description.regions.items():
                seen = [frame for frame in frames if n in result.labels(frame).region_ids()]
                print(f"  {region.name}, {region.attributes[MOTION]}: frames {seen[:1]} to {seen[-1:]}", flush=True)


def many_tubes(bench):
    """The pedestrians of MOT17-04, with their true boxes as tubes. Only segmenting and tracking are timed."""
    folder, sam, seconds = bench.need("MOT17/train/MOT17-04-FRCNN"), load_sam(), {}
    video, boxes = tubelab.open_video(folder / "img1"), defaultdict(dict)
    frames = list(video.frames)
    for frame, person, *box, counts in np.loadtxt(folder / "gt/gt.txt", delimiter=",")[:, :7].tolist():
        if counts and frame <= len(frames):
            boxes[int(person)][frames[int(frame) - 1]] = Box(*box)
    people = [Tube(n, each, interpolated=frozenset(each) - {*frames[::4]}) for n, each in boxes.items()]
    for title, chosen in (("one", people[:1]), ("forty", people[:40])):
        began = time.process_time()
        found = track_tubes(sam, Reader(video), frames, chosen, 0)
        seconds[title] = (time.process_time() - began) / len(frames)
        show(f"{len(chosen)} tubes, as {len(found.tracks)} tracks: CPU per frame", seconds[title], "s")
    show("  forty over one", seconds["forty"] / seconds["one"], "times", target="at most 6")


def _panning(picture, folder, frames=40):
    """Synthetic: a camera that pans and zooms over a still picture, in which nothing moves by itself."""
    folder.mkdir()
    for frame in range(frames):
        zoom = 0.55 + 0.002 * frame
        view = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        cv2.imwrite(str(folder / f"{frame:05d}.jpg"), view[:480, 6 * frame : 6 * frame + 854])
    return folder


def crowded_commands(bench):
    """Whole commands with nothing from the cache, on streets full of things."""
    street = bench.need("MOT17/train/MOT17-04-FRCNN/img1")
    still = _panning(cv2.imread(str(min(street.glob("*.jpg")))), bench.scratch / "still")
    for video in (bench.need("DAVIS_train_mp4/Videos/scooter-gray.mp4"), street, still):
        out = bench.scratch / f"tubes-{video.stem}"
        cost = cost_of(TUBELAB, "segment", video, "--method", "tubes-sam2", "--out", out, "--no-cache")
        (result,) = (clip.as_result() for clip in read_dataset(out).clips.values())
        title = f"{video.name}, {len(result.description.regions)} regions"
        show(f"tubes-sam2 on {title}: CPU per frame", cost.cpu / len(result.frames), "s")
        show("  memory", cost.megabytes, "MB")


def objects_memory(bench):
    """The first length fills one window of trajectories."""
    dog = bench.sequences("DAVIS")["dog"].video
    for frames in (120, 360):
        video, out = long_video(dog, bench.scratch / f"dog{frames}", frames), bench.scratch / f"objects{frames}"
        options = "--method", "moving-objects", "--set", "detect_every=40", "--no-cache"
        cost = cost_of(TUBELAB, "segment", video, "--out", out, *options)
        show(f"moving-objects, {frames} frames: memory", cost.megabytes, "MB")


def segment_and_score(bench, video, truth, method, measure):
    out, scores = bench.scratch / f"{method}-{video.name}", bench.scratch / "scores.json"
    cost = cost_of(
        TUBELAB, "segment", video, "--method", method, "--out", out, *["--truth", truth] * (method == "oracle")
    )
    cost_of(TUBELAB, "evaluate", truth, out, "--metrics", measure, "--json", scores)
    return json.loads(scores.read_text())[measure]["ods"], cost.wall / len(list(video.rglob("*.jpg")))


def per_frame(bench):
    ods, seconds = segment_and_score(bench, bench.vsb100 / "Images", bench.vsb100 / "Groundtruth", "per-frame", "bpr")
    show("per-frame, BPR ODS on VSB100", ods, target="0.62")
    show("  per frame", seconds, "s", target="under 1")


def volumes(bench):
    """Whole clips, but only three: `per-frame` is slow."""
    clips = [bench.sequences("DAVIS")[name] for name in ("car-shadow", "dog-agility", "rollerblade")]
    for method in ("per-frame", "oracle", "baseline", "supervoxels"):
        runs = [segment_and_score(bench, each.video.path, each.first_mask.parent, method, "vpr") for each in clips]
        show(f"{method}, mean of the videos' best VPR F", np.mean(runs, axis=0)[0])
        show("  frames a second, whole command", 1 / np.mean(runs, axis=0)[1])


def memory(bench):
    dog = bench.sequences("DAVIS")["dog"].video
    for method, frames in (("tubes", 200), ("tubes", 2000), ("supervoxels", 2000)):
        video = long_video(dog, bench.scratch / f"{method}{frames}", frames)
        out = bench.scratch / f"out{method}{frames}"
        sparse = ["--set", "detect_every=20"] * (method == "tubes")  # the detector's share is plainly linear
        cost = cost_of(TUBELAB, "segment", video, "--method", method, "--out", out, *sparse)
        show(f"{method}, {frames:,} frames: memory", cost.megabytes, "MB", target="under 2,000")
        show("  per frame", cost.wall / frames, "s")


SECTIONS = (
    *(objects_davis, objects_fbms, objects_excerpts, objects_last_frames, one_object, objects_memory),
    *(tubes, tubes_fbms, tubes_sam2, segtrack, segtrack_ablation, ablation),
    *(class_flips, many_tubes, crowded_commands),
    *(per_frame, volumes, memory),
)
