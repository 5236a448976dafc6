"""A project that wants every pixel labelled."""

import pickle

import cloudpickle
import numpy as np
import pytest

import tubelab
from tests.samples import write_frames
from tubelab.core.labels.annotation import Key, RegionMask
from tubelab.core.labels.annotation_segmentation import LeftOut
from tubelab.core.labels.editing import partition
from tubelab.core.labels.editing.edits import Edit
from tubelab.core.labels.editing.shapes import connected_area
from tubelab.core.labels.editing.strokes import Stroke
from tubelab.core.labels.runs import LabelMap, Mask, covered_area
from tubelab.core.project import long_edits
from tubelab.core.project.project import Project
from tubelab.core.project.sources import LinkedDatasets
from tubelab.core.runtime.progress import no_progress

SHAPE = 40, 60


def area(*part):
    pixels = np.zeros(SHAPE, bool)
    pixels[part] = True
    return pixels


def thirds():
    return np.tile(np.repeat([1, 2, 3], 20), (SHAPE[0], 1))


@pytest.fixture
def root(tmp_path):
    clip = write_frames(tmp_path / "clip", np.stack([thirds()] * 3).astype(np.uint8))
    with tubelab.edit(clip, annotator="ann", project=tmp_path / "p.tubelab") as work:
        work.set_labels(0, thirds())
        work.require_every_pixel()
    return tmp_path / "p.tubelab"


@pytest.fixture
def work(root):
    with tubelab.edit(root, annotator="ann") as opened:
        yield opened


def is_partition(work, frame=0):
    return (sum(mask.to_array().astype(int) for mask in work.editor.annotation.masks(frame).values()) == 1).all()


def test_erasing_gives_pixels_to_the_neighbour_and_is_one_step(work):
    stroke = Stroke(0, work.regions[2], erase=True)
    work.editor.apply_stroke(stroke, Mask.from_array(area(np.s_[5:15], np.s_[2:24])))  # mostly over region 1
    assert np.array_equal(work.labels(0), np.where(area(np.s_[5:15], np.s_[:24]), 1, thirds()))
    work.undo()
    assert np.array_equal(work.labels(0), thirds())


def test_erasing_over_other_regions_takes_from_the_one_most_covered(work):
    stroke = Stroke(0, work.regions[3], erase=True)
    work.editor.apply_stroke(stroke, Mask.from_array(area(np.s_[:], np.s_[18:26])))
    assert np.array_equal(work.labels(0), np.where(area(np.s_[:], np.s_[:26]), 1, thirds()))


def test_a_hole_goes_to_the_nearest_other_region(work):
    work.paint(1, 0, area(np.s_[10:13], np.s_[1:4]), erase=True)
    assert np.array_equal(work.labels(0), np.where(area(np.s_[10:13], np.s_[1:4]), 2, thirds()))


@pytest.mark.parametrize("remove", [lambda work: work.delete(2), lambda work: work.mark_absent(2, 0)])
def test_the_neighbours_share_a_region_that_is_removed(work, remove):
    remove(work)
    assert np.array_equal(work.labels(0), np.where(area(np.s_[:], np.s_[:30]), 1, 3))
    assert work.finished_frames == [0]


def test_a_locked_neighbour_gets_nothing(work):
    work.set_locked(1)
    work.delete(2)
    assert np.array_equal(work.labels(0), np.where(thirds() == 1, 1, 3))


def test_a_border_moves_for_both_sides(work):
    work.paint(3, 0, area(np.s_[:], np.s_[30:40]))
    assert is_partition(work)
    assert work.editor.annotation.mask(0, 2).area == 400


def test_random_edits_keep_the_partition(work):
    random = np.random.default_rng(0)
    for _ in range(60):
        (top, left), region = random.integers(0, 35, 2), int(random.integers(1, 4))
        work.paint(region, 0, area(np.s_[top : top + 9], np.s_[left : left + 25]), erase=random.random() < 0.5)
        assert is_partition(work)


def test_erasing_beside_an_unlabelled_part_leaves_the_pixels_unlabelled(work):
    work.set_labels(1, np.where(thirds() == 3, 0, thirds()))
    work.paint(2, 1, area(np.s_[:], np.s_[36:40]), erase=True)
    assert np.array_equal(work.labels(1), np.where(area(np.s_[:], np.s_[36:]), 0, thirds()))


def test_a_frame_with_gaps_is_not_finished_and_the_export_says_so(root):
    with tubelab.edit(root, annotator="ann") as work:
        work.set_labels(1, np.where(area(np.s_[:10]), 0, thirds()))
        work.set_labels(2, np.where(area(np.s_[:10]), -1, thirds()))
        annotation = work.editor.annotation
        assert [work.coverage(frame) for frame in range(3)] == [1, 0.75, 1]
        assert work.finished_frames == pickle.loads(pickle.dumps(annotation)).frame_states().finished == [0, 2]
    (truth,) = LinkedDatasets(Project(root)).as_dataset().clips["clip"].as_truth().values()
    assert list(truth.frames) == [0, 2]
    assert LeftOut.of([truth]).remarks() == ["Left out 1 frame with gaps (this project wants every pixel labelled)."]


def test_the_setting_takes_effect_at_once(work):
    work.set_labels(1, np.where(area(np.s_[:10]), 0, thirds()))
    assert work.finished_frames == [0]
    work.require_every_pixel(False)
    assert work.finished_frames == [0, 1]
    work.delete(2)
    assert work.coverage(0) == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    "edit",
    [
        lambda work: work.move_mask(2, 0, 7, 5),
        lambda work: work.clean_up("shrink", 2, regions=2),
        lambda work: work.clean_up("grow", 2, regions=1),
        lambda work: work.paint_outline(3, 0, [(5, 5), (30, 5), (30, 30)]),
        lambda work: work.move_vertex(2, 0, (20, 0), (30, 0)),
        lambda work: work.split_by_line(0, [(0, 10), (19, 12)]),
        lambda work: work.merge_on_frame(0, [3], 1),
        lambda work: work.swap(1, 3),
    ],
)
def test_edits_of_every_kind_keep_the_partition(work, edit):
    edit(work)
    assert not np.array_equal(work.labels(0), thirds())
    assert is_partition(work)


def test_propagation_leaves_no_gaps(work):
    work.propagate(engine="flow")
    work.accept()
    assert work.finished_frames == [0, 1, 2]


def test_covered_area_is_that_of_the_union():
    pixels = np.random.default_rng(1).random((4, *SHAPE)) < 0.3
    assert covered_area(map(Mask.from_array, pixels)) == pixels.any(axis=0).sum()
    assert covered_area([]) == 0


@pytest.mark.parametrize("seam", [1, 2])
def test_fill_does_not_leak_along_a_seam(seam):
    labels = np.ones(SHAPE, np.uint8)
    labels[5:15, 5:15] = labels[5:15, 40:50] = labels[9 : 9 + seam, 15:40] = 0
    labels[15:18, 7] = 0  # a sharp corner
    filled = connected_area(LabelMap.from_array(labels), (8, 8)).to_array()
    assert np.array_equal(filled, (labels == 0) & area(np.s_[:], np.s_[:15]))
    assert connected_area(LabelMap.from_array(labels), (20, 9)).area == 25 * seam


def test_scattered_specks_go_to_their_own_nearest_neighbour_in_a_few_passes(work, monkeypatch):
    specks = area(slice(1, None, 3), slice(21, 39, 3)) & ~area(slice(None), slice(29, 32))
    passes, nearest = [], partition._nearest
    monkeypatch.setattr(partition, "_nearest", lambda *given: passes.append(1) or nearest(*given))
    remaining = RegionMask(Mask.from_array((thirds() == 2) & ~specks).pack())
    work.editor.apply(lambda _: Edit("Erase", {Key("mask", 0, 2): remaining}))
    assert np.array_equal(work.labels(0), np.where(specks, np.where(np.arange(60) < 30, 1, 3), thirds()))
    assert len(passes) <= 3 < specks.sum()


def test_a_long_edit_is_prepared_elsewhere_and_follows_what_changed_meanwhile(work, monkeypatch):
    def act(editor):
        return editor.delete(2)

    for frame in (1, 2):
        work.set_labels(frame, thirds())
    assert long_edits.preparation(work.editor, act) is None
    monkeypatch.setattr(long_edits, "_QUICK_PIXELS", 0)
    divided = pickle.loads(cloudpickle.dumps(long_edits.preparation(work.editor, act)))(no_progress)
    assert 2 in work.regions
    work.set_labels(1, np.where(thirds() == 3, 2, thirds()))
    frames, inherited = [], partition._inherited
    monkeypatch.setattr(partition, "_inherited", lambda *given: frames.append(1) or inherited(*given))
    assert long_edits.make_prepared(work.editor, act, pickle.loads(pickle.dumps(divided)))
    assert [np.unique(work.labels(frame)).tolist() for frame in range(3)] == [[1, 3], [1], [1, 3]]
    assert len(frames) == 1
