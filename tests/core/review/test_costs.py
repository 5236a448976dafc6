"""A failure's cost is what the chosen metric gains when it alone is repaired."""

import json

import numpy as np
import pytest
from pytest import approx

import tubelab
from tests.core.review.test_inspection import plant
from tests.samples import moving_boxes, write_masks
from tubelab.core.metrics.registry import METRICS
from tubelab.core.review import volume_mistakes

TRUTH = moving_boxes(12, (120, 160), (1, 2, 3))
ROWS = np.array([(frame, n, 50 * n + frame, 20, 30, 60) for frame in range(1, 31) for n in (1, 2, 3)], float)


def first_figure(scores, metric):
    (video,) = scores["videos"].values()
    return video[metric].get(next(iter(METRICS[metric].figures)))


def write_rows(path, rows):
    np.savetxt(path, np.column_stack([rows, np.tile([1, -1, -1, -1], (len(rows), 1))]), "%g", ",")
    return path


def with_fault(kind):
    rows, late = ROWS.copy(), ROWS[:, 0] > 20
    chosen = late & (ROWS[:, 1] == 1)
    if kind == "id-switch":
        rows[late, 1] = np.array([0, 2, 1, 3])[ROWS[late, 1].astype(int)]
    rows[chosen, 1] += 8 * (kind == "fragmented")
    rows[chosen, 3] += 30 * (kind == "boundary")
    invented = ROWS[chosen] + np.array([0, 8, 0, 200, 0, 0])
    return rows[~chosen] if kind == "missed" else np.vstack([rows, invented]) if kind == "spurious" else rows


@pytest.mark.parametrize("metric", ["hota", "clear", "identity", "box-iou"])
@pytest.mark.parametrize(
    ("kind", "truth_ids"),
    [("id-switch", [1, 2]), ("fragmented", [1]), ("missed", [1]), ("boundary", [1]), ("spurious", [])],
)
def test_a_planted_fault_in_boxes(tmp_path, metric, kind, truth_ids):
    paths = write_rows(tmp_path / "truth.txt", ROWS), write_rows(tmp_path / "result.txt", with_fault(kind))
    lost = 1 - first_figure(tubelab.evaluate(*paths, [metric]), metric)
    found = [
        (f["kind"], f["truth_ids"], f["first_frame"], f["last_frame"], f["cost"])
        for f in tubelab.failures(*paths, metric=metric)
    ]
    assert found == ([] if (metric, kind) == ("box-iou", "spurious") else [(kind, truth_ids, 20, 29, approx(lost))])


@pytest.mark.parametrize("metric", ["jf", "iou", "bpr", "fbms", "hota", "stq"])
@pytest.mark.parametrize("kind", ["missed", "boundary"])
def test_a_planted_fault_in_masks(metric, kind):
    result = plant(kind, TRUTH, 7)
    (found,) = tubelab.failures(TRUTH, result, metric=metric)
    assert (found["kind"], found["truth_ids"], found["metric"]) == (kind, [1], metric)
    assert found["cost"] == approx(1 - first_figure(tubelab.evaluate(TRUTH, result, [metric]), metric), abs=1e-12)


@pytest.mark.parametrize("metric", ["hota", "identity"])
def test_gaps_that_share_a_price_cost_what_each_does_alone(tmp_path, metric, monkeypatch):
    rng, close = np.random.default_rng(0), ROWS * [1, 1, 0.4, 1, 1, 1]
    found = close + rng.normal(0, 2, close.shape) * [0, 0, 1, 1, 0, 0]
    found[found[:, 0] > 15, 1] += 10
    kept = rng.random(len(found)) < 0.7
    paths = write_rows(tmp_path / "truth.txt", close), write_rows(tmp_path / "result.txt", found[kept])
    shared = tubelab.failures(*paths, metric=metric)
    monkeypatch.setattr(METRICS[metric], "heeds_order", True)
    alone = tubelab.failures(*paths, metric=metric)
    assert sum(each["kind"] == "missed" for each in shared) > 10
    costs = [{(each["text"], each["first_frame"]): each["cost"] for each in side} for side in (shared, alone)]
    assert costs[0] == approx(costs[1])


def test_boxes_are_priced_in_hota_by_default_and_a_perfect_result_has_no_failure(tmp_path, cli):
    truth, result = write_rows(tmp_path / "truth.txt", ROWS), write_rows(tmp_path / "result.txt", with_fault("missed"))
    assert "Cost in HOTA" in cli("failures", truth, result, "--jobs", 1).out
    assert cli("failures", truth, truth, "--jobs", 1).out == "No failures.\n"


def test_against_another_result_only_what_that_gets_right_is_listed(tmp_path, cli):
    first = plant("missed", TRUTH, 7)
    second = np.where((TRUTH == 3) & (np.arange(12) < 3)[:, None, None], 0, first)
    truth, a, b = (write_masks(tmp_path / name, each) for name, each in (("truth", TRUTH), ("a", first), ("b", second)))
    assert len(tubelab.failures(truth, b)) == 2
    cli("failures", truth, b, "--against", a, "--json", tmp_path / "found.json", "--jobs", 1)
    (found,) = json.loads((tmp_path / "found.json").read_text())
    assert (found["kind"], found["truth_ids"], found["last_frame"]) == ("missed", [3], 2)
    assert tubelab.failures(TRUTH, first, against=second) == []


def test_tracking_failures_are_ranked_by_what_the_whole_dataset_would_gain(tmp_path):
    """The short video loses a larger share of its own score, and the long one more detections."""
    videos = {"long": (ROWS, with_fault("missed")), "short": (ROWS[:3], ROWS[:2])}
    for place, side in enumerate(("truth", "result")):
        (tmp_path / side).mkdir()
        for name, rows in videos.items():
            write_rows(tmp_path / side / f"{name}.txt", rows[place])
    paths = tmp_path / "truth", tmp_path / "result"
    before, (first, second) = tubelab.evaluate(*paths, ["hota"]), tubelab.failures(*paths)
    write_rows(tmp_path / "result/long.txt", ROWS)
    assert first["video"] == "long"
    assert first["cost"] < second["cost"]
    assert first["dataset_cost"] == approx(tubelab.evaluate(*paths, ["hota"])["hota"]["hota"] - before["hota"]["hota"])


def test_a_gap_is_not_filled_with_an_id_that_is_elsewhere_on_those_frames(tmp_path):
    result = ROWS.copy()
    strays = (ROWS[:, 0] > 20) & (ROWS[:, 1] == 1)
    result[strays, 3] += 200
    filled = np.vstack([result, ROWS[strays] + np.array([0, 8, 0, 0, 0, 0])])
    truth, *paths = (write_rows(tmp_path / f"{n}.txt", rows) for n, rows in enumerate((ROWS, result, filled)))
    before, after = (tubelab.evaluate(truth, path, ["hota"])["hota"]["hota"] for path in paths)
    costs = {each["text"]: each["cost"] for each in tubelab.failures(truth, paths[0]) if each["kind"] == "missed"}
    assert costs == {"Region 1 is missed on 10 frames": approx(after - before)}


def test_a_metric_that_ignores_the_truth_is_refused():
    with pytest.raises(tubelab.InputError, match="failures have no cost"):
        tubelab.failures(TRUTH, TRUTH, metric="length")


def test_faults_that_are_priced_together_cost_what_each_does_alone(monkeypatch):
    tiles = np.kron(np.arange(1, 13).reshape(3, 4), np.ones((14, 14), int))
    truth = np.stack([np.roll(tiles, frame, 1) for frame in range(6)])
    result = np.roll(truth, 3, 2)
    result[3:] = np.array([0, 7, 2, 0, 4, 5, 6, 1, 8, 9, 9, 11, 12])[result[3:]]

    def costs():
        found = tubelab.failures(truth, result, metric="jf")
        return {(each["text"], each["first_frame"]): each["cost"] for each in found}

    together = costs()
    monkeypatch.setattr(volume_mistakes, "SemiSupervisedJF", type(None))
    assert len(together) > 8
    assert together == approx(costs())


def test_failures_in_j_and_f_score_the_video_once_however_many_there_are(monkeypatch):
    truth = np.zeros((80, 20, 20), int)
    truth[:, 2:9, 2:9], truth[25:, 11:18, 11:18] = 1, 2
    result = truth.copy()
    result[::10] = 0
    scorings, score_video = [], METRICS["jf"].score_video
    monkeypatch.setattr(METRICS["jf"], "score_video", lambda *given: scorings.append(1) or score_video(*given))
    found = tubelab.failures(truth, result, metric="jf")
    assert len(scorings) == 1
    # Object 1 is scored on frames 1 to 78, and object 2 on 26 to 78.
    assert [each["cost"] for each in found] == approx([1 / 53 / 2] * 5 + [1 / 78 / 2] * 7)
