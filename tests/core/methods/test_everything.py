"""The steps of `everything`. Its whole runs are in `test_hierarchies.py`."""

import numpy as np
import pytest
from skimage import data

from tests.samples import moving_boxes, pictures_of
from tubelab.core.assist.partition.tracker import PartitionTracker
from tubelab.core.labels.runs import LabelMap
from tubelab.core.methods.context import Stage
from tubelab.core.methods.hierarchies import everything
from tubelab.core.methods.hierarchies.carrying import with_missing_parts
from tubelab.core.methods.hierarchies.graph import Level, RegionGraph
from tubelab.core.methods.hierarchies.snapping import snapped
from tubelab.core.methods.motion.background import IndependentMotion
from tubelab.core.models.dino import Dino


def stripes(kinds, areas):
    """Parts in a row, with an outline between those of different kinds."""
    kinds, areas = np.array(kinds), np.array(areas) / sum(areas)
    looks = np.hstack([np.zeros((len(kinds), 3)), np.eye(4)[kinds]]) * areas[:, None]
    times, tails = np.zeros(len(kinds), int), np.arange(len(kinds) - 1)
    return RegionGraph(areas, looks, times, times, tails, tails + 1, np.ones(len(tails)), 0.05 + (np.diff(kinds) != 0))


def test_what_looks_alike_joins_across_a_gap_before_a_small_thing_is_lost():
    sky_tower_sky_bird_sky = stripes([0, 0, 1, 0, 2, 0], [30, 20, 10, 20, 0.1, 20])
    (groups,) = everything.levels_of(Level.finest(sky_tower_sky_bird_sky), np.array([3]))
    assert len(set(groups[[0, 1, 3, 5]])) == 1
    assert len(set(groups)) == 3


@pytest.mark.parametrize("pan", [0, 5])
def test_what_moves_is_the_last_to_join_the_scenery(pan):
    parts = np.tile(np.repeat([0, 1, 2], [100, 80, 20]), (120, 1))
    sky_hedge_hare = stripes([0, 1, 1], [100, 80, 20])

    def two_regions(hare_speed):
        flow = np.dstack([pan + hare_speed * (parts == 2), np.zeros(parts.shape)]).astype(np.float32)
        moving = everything.moving_areas(LabelMap.from_array(parts), IndependentMotion.of(flow), 3)
        graph = sky_hedge_hare._replace(contrasts=np.array([0.2, 0.3]), looks=0.3 * sky_hedge_hare.looks)
        return next(everything.levels_of(Level.finest(graph), np.array([2]), moving)).tolist()

    assert two_regions(0) == [0, 1, 1]
    assert two_regions(6) == [0, 0, 1]


def test_flow_that_spills_over_an_outline_leaves_no_halo_in_the_finer_levels():
    graph, counts = stripes([0, 0, 1, 1, 2, 2, 3, 3] * 4, [1] * 32), np.array([16])
    (still,), (spilt,) = (
        everything.levels_of(Level.finest(graph), counts, moving) for moving in (None, graph.areas * ([0, 1, 1, 1] * 8))
    )
    assert spilt.tolist() == still.tolist()


def test_a_region_lasts_through_all_windows_and_only_one_is_held_unmerged(tmp_path, monkeypatch):
    stage, keys, kinds = Stage(tmp_path), range(3 * everything._WINDOW + 1), [0, 0, 1, 1, 2, 2]
    for key in keys:
        earlier, later = np.array([[0, 1, 1, 2, 3, 3, 4, 5, 5], [0, 0, 1, 2, 2, 3, 4, 4, 5]]) + 6 * key + 1
        links = np.array([earlier - 6, later, np.ones(9), np.zeros(9)])[:, : 9 * bool(key)]
        stage.put(key, links=links, **stripes(kinds, [1] * 6)._asdict())
    sizes, original = [], everything.merge_down
    monkeypatch.setattr(
        everything, "merge_down", lambda level, *rest: sizes.append(level.graph.region_count) or original(level, *rest)
    )
    (groups,) = everything.levels_of(everything._volumes(stage, keys, 4), np.array([3]))
    by_key = groups.reshape(len(keys), 6)
    assert (by_key == by_key[0, [0, 0, 2, 2, 4, 4]]).all()
    assert len(set(groups)) == 3
    assert max(sizes) == 6 * everything._WINDOW


def test_a_border_moves_to_the_edge_of_the_picture_and_stays_where_there_is_none():
    colours, labels = np.zeros((6, 30, 3), np.float32), np.tile(np.arange(30, dtype=np.int32) // 10, (6, 1))
    colours[:, 6:] = 50
    found = snapped(labels, colours, np.array([[0] * 3, [50] * 3, [51] * 3], np.float32))
    assert (found == [0] * 6 + [1] * 14 + [2] * 10).all()


def test_a_part_of_the_farther_key_frame_is_taken_whole_or_not_at_all():
    near, far = np.array([[1, 1, 1, 1, 2, 2]]), np.array([[7, 7, 8, 8, 8, 8]])
    assert with_missing_parts(near, far, np.array([[90, 0, 40, 0, 0, 0]])).tolist() == [[7, 7, 1, 1, 2, 2]]


def test_a_forked_tracker_and_its_original_do_not_affect_each_other():
    truth = moving_boxes(7)
    pictures = pictures_of(truth)

    def started():
        tracker = PartitionTracker(pictures.__getitem__, truth.shape[1:], None, "fast")
        tracker.start(3, LabelMap.from_array(truth[3]))
        return tracker

    backward, alone = started(), started()
    forward = backward.fork()
    for step in (1, 2, 3):
        backward.advance(3 - step)
        assert forward.advance(3 + step) == alone.advance(3 + step)


def test_dino_finds_two_views_of_a_cat_more_alike_than_the_cat_and_a_table():
    cat, table = data.chelsea()[50:250, 120:320], data.coffee()[200:, 400:]
    features = Dino().describe(np.hstack([cat, table, cat[:, ::-1]]))
    assert np.linalg.norm(features, axis=0) == pytest.approx(1, abs=1e-4)
    left, middle, right = (each.mean(axis=(1, 2)) for each in np.array_split(features, 3, axis=2))
    assert np.linalg.norm(left - right) < np.linalg.norm(left - middle) / 3


def test_a_large_overlap_where_the_flow_failed_does_not_join_unlike_things(tmp_path):
    stage, rider_grass_trees = Stage(tmp_path), stripes([0, 1, 2], [1, 1, 1])
    graph = rider_grass_trees._replace(contacts=np.array([0.3, 0.3]), contrasts=np.array([0.3, 0.12]))
    rider_onto_grass = np.array([[1, 2, 3, 1], [4, 5, 6, 5], [2, 2, 3, 2], [0, 0, 0, 0]], float)
    stage.put(0, links=np.zeros((4, 0)), **graph._asdict())
    stage.put(1, links=rider_onto_grass, **graph._asdict())
    (groups,) = everything.levels_of(everything._volumes(stage, [0, 1], 3), np.array([2]))
    assert groups.tolist() == [0, 1, 1, 0, 1, 1]
