import pickle
import random

import numpy as np
import pytest

from tubelab.core.labels.annotation import Annotation, Key, RegionMask
from tubelab.core.labels.annotation_segmentation import AnnotationSegmentation
from tubelab.core.labels.boxes import Box
from tubelab.core.labels.editing.verdicts import content_digest
from tubelab.core.labels.runs import LabelMap, Mask
from tubelab.core.labels.tubes import BoxDetails, Tube

SHAPE, FRAMES = (6, 8), {n: str(n) for n in range(5)}


def random_change(rng):
    frame, region = rng.choice(list(FRAMES)), rng.randint(1, 3)
    if rng.random() < 0.7:
        mask = Mask.from_box(SHAPE, (0, 0, rng.choice([0, 3, 8, 8]), 6))
        entry = RegionMask(mask.pack(), rng.choice(["drawn", "drawn", "propagated"]))
        return {Key("mask", frame, region): rng.choice([entry, entry, entry, None])}
    frames = rng.sample(list(FRAMES), rng.randint(1, 3))
    details = {frames[0]: BoxDetails(unreviewed=rng.random() < 0.5)}
    tube = Tube(region, {n: Box(rng.randint(0, 1), 0, 2, 2) for n in frames}, details=details)
    return rng.choice([{Key("tube", 0, region): tube}, {Key("tube", 0, region): None}, {Key("done", frame): None}])


def derived(view):
    work = view.annotation
    boxed = {frame: set(ids) for frame, ids in work.tubes_by_frame().items()}
    waiting = {frame: set(ids) for frame, ids in work.unreviewed_boxes().items()}
    by_state = [{state: set(frames) for state, frames in work.frames_by_state(n).items()} for n in (1, 2, 3)]
    return by_state, view.frames, view.states, boxed, waiting, content_digest(work), [work.labels(n) for n in FRAMES]


@pytest.mark.parametrize("every_pixel", [False, True])
def test_what_is_kept_between_edits_equals_what_a_fresh_annotation_gives(every_pixel):
    rng, work = random.Random(0), Annotation(SHAPE, every_pixel=every_pixel)
    view = AnnotationSegmentation(work, FRAMES, "").as_boxes()
    for _ in range(500):
        earlier = AnnotationSegmentation(work.copy(), FRAMES, "").as_boxes()
        before = derived(view)
        work.apply(random_change(rng))
        assert derived(view) == derived(AnnotationSegmentation(pickle.loads(pickle.dumps(work)), FRAMES, "").as_boxes())
        assert derived(earlier) == before


def test_a_tube_with_numpys_numbers_can_be_sent_to_another_process():
    tube = Tube(np.int64(3), {np.int32(7): Box(*np.arange(4, dtype=np.float32))}, score=np.float64(0.5))
    assert pickle.loads(pickle.dumps(tube)) == Tube(3, {7: Box(0, 1, 2, 3)}, score=0.5)


def test_later_masks_cover_earlier_ones_however_many_there_are():
    pixels, expected = np.random.default_rng(0).random((100, *SHAPE)) < 0.1, np.zeros(SHAPE)
    for region, each in enumerate(pixels, 1):
        expected[each] = region
    masks = {region: Mask.from_array(each) for region, each in enumerate(pixels, 1)}
    assert np.array_equal(LabelMap.from_masks(SHAPE, masks).to_array(), expected)
