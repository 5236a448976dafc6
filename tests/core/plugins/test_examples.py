import doctest
import json
import re
import runpy
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import tubelab
from tests.samples import moving_boxes, read_masks, write_frames, write_masks
from tubelab.core.evaluation.live.service import ScorerCall, ScoringService
from tubelab.core.files import cache_folder
from tubelab.core.labels.segmentation import InMemory

ROOT = Path(__file__).parents[3]
LABELS = moving_boxes(3, ids=(1,))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    for tool in ("pip", "flit_core"):
        if not find_spec(tool):
            pytest.skip(f"needs {tool} to install the example")
    target = tmp_path_factory.mktemp("site")
    offline = "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"
    words = "install", "--quiet", *offline, "--target", target, ROOT / "examples/plugin"
    subprocess.run([sys.executable, "-m", "pip", *words], check=True)
    return target


@pytest.fixture
def example(installed, use_plugins, tmp_path, monkeypatch):
    use_plugins(site := shutil.copytree(installed, tmp_path / "site"))
    for video in "ab":
        write_frames(tmp_path / "videos" / video, LABELS, suffix=".png")
        write_masks(tmp_path / "truth" / video, LABELS)
        write_masks(tmp_path / "first" / video, LABELS[:1])
    monkeypatch.chdir(tmp_path)
    return site


def test_the_training_loop_learns(capsys):
    runpy.run_path(str(ROOT / "examples/training_loop.py"), run_name="__main__")
    scores = [float(score) for score in re.findall(r"J&F ([\d.]+)", capsys.readouterr().out)]
    assert scores[0] < scores[-1]
    assert scores[-1] > 0.9


@pytest.mark.parametrize("page", ["plugins.md", "python-methods.md"])
def test_the_manual_s_examples_run(page):
    outcome = doctest.testfile(str(ROOT / "docs" / page), module_relative=False, encoding="utf-8")
    assert outcome.attempted > 5
    assert outcome.failed == 0


def test_all_four_kinds_work_on_the_command_line_and_in_workers(example, cli):
    cli("segment", "videos", "--method", "threshold", "--set", "level=150", "--out", "found", "--format", "lists")
    assert json.loads(Path("found/b.lists").read_text())["00002"] == LABELS[2].tolist()
    assert cli.scores("truth", "found", "--metrics", "dice", "--jobs", "2")["dice"]["mean"] == 1
    cli("propagate", "videos", "--masks", "first", "--engine", "colour", "--out", "tracked", "--jobs", "2")
    assert np.array_equal(read_masks(Path("tracked/b"))["00002"], LABELS[2])


def test_they_work_by_name_in_python(example):
    assert np.array_equal(tubelab.segment("videos/a", "threshold")["00001"], LABELS[1])
    assert np.array_equal(tubelab.propagate("videos/a", LABELS[0], engine="colour")["00001"], LABELS[1])
    tubelab.export("truth", "out", "lists")
    assert np.array_equal(tubelab.read_labels("out/a.lists")["00001"], LABELS[1])
    assert tubelab.evaluate([[1, 1, 1, 0]], [[1, 0, 0, 0]], "dice")["dice"]["mean"] == 0.5


def test_the_live_scorer_offers_the_metric_and_scores_with_it(example):
    sides = {"truth": InMemory.from_arrays({0: [[1, 1, 1, 0]]}), "result": InMemory.from_arrays({0: [[1, 0, 0, 0]]})}
    service = ScoringService()
    service.handle(ScorerCall(1, "start", (sides, "result", None, ["dice"])))
    *_, reply = service.work_between_calls()
    assert reply.offered["dice"] == "Dice"
    assert reply.report.scores["dice"].video == {"mean": 0.5}


def test_a_new_version_invalidates_the_caches(example, use_plugins, cli):
    def entries_after_a_run():
        cli("segment", "videos", "--method", "threshold", "--out", "found", "--overwrite")
        cli("propagate", "videos", "--masks", "first", "--engine", "colour", "--out", "tracked", "--overwrite")
        cli.scores("truth", "truth", "--metrics", "dice")
        return [len(list(cache_folder(each).glob("[!.]*"))) for each in ("stages", "results", "scores")]

    assert entries_after_a_run() == [2, 4, 2]
    assert entries_after_a_run() == [2, 4, 2]
    (details,) = example.glob("*.dist-info/METADATA")
    details.write_text(details.read_text().replace("\nVersion: 1.0", "\nVersion: 1.1"))
    use_plugins(example)
    assert entries_after_a_run() == [4, 8, 4]
