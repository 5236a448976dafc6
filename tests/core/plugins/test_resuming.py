import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import tubelab
from tests.samples import moving_boxes, write_frames, write_masks
from tests.systems import local_cluster
from tubelab.core.runtime import resumable

LABELS = moving_boxes(3)
# Each video is known by its first pixel. The method logs it, and stops the program at the video that STOP_AT names.
LOGGING = """
import os, signal
def logged(frames, level: int = 128):
    video = str(frames[0][0, 0, 0])
    if os.environ.get("STOP_AT") == video:
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
        signal.raise_signal(signal.SIGINT) if os.environ["SIGNAL"] == "interrupt" else os._exit(9)
    with open(os.environ["LOG"], "a") as log:
        log.write(video)
    return [frame[..., 0] > level for frame in frames]
PLUGINS = tubelab.make_method(logged)
"""
SEGMENT = "segment", "videos", "--method", "logged", "--out", "out"


@pytest.fixture
def videos(install, tmp_path, monkeypatch):
    """Gives a function that tells which videos were computed since it was last called."""
    install("logging_method", LOGGING)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOG", str(log := tmp_path / "log"))
    for video in range(3):
        first = write_frames(tmp_path / f"videos/{video}", np.roll(LABELS, video, 1), suffix=".png") / "00000.png"
        write_masks(tmp_path / f"first/{video}", np.roll(LABELS, video, 1)[:1])
        picture = Image.open(first)
        picture.putpixel((0, 0), (video, 0, 0))
        picture.save(first)

    def computed():
        text = log.read_text() if log.exists() else ""
        log.unlink(missing_ok=True)
        return "".join(sorted(text))

    return computed


def masks_in(folder):
    found = {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*.png")}
    assert len(found) == 9
    return found


@pytest.mark.parametrize("stop", ["interrupt", "kill"])
def test_an_interrupted_run_leaves_no_output_and_resumes(videos, cli, stop):
    variables = {"STOP_AT": "2", "SIGNAL": stop, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, Path(tubelab.__file__).with_name("main.py"), *SEGMENT]
    assert subprocess.run(command, env=os.environ | variables).returncode != 0
    assert videos() == "01"
    assert not Path("out").exists()
    assert "Reused 2 videos" in cli(*SEGMENT).err
    assert videos() == "2"
    cli(*SEGMENT[:-1], "fresh", "--no-cache")
    assert videos() == "012"
    assert masks_in("out") == masks_in("fresh")
    assert not list(Path().glob(".*.partial"))


def test_only_what_changed_is_computed_again(videos, cli):
    cli(*SEGMENT)
    videos()
    Image.new("RGB", (80, 60)).save("videos/1/00002.png")
    cli(*SEGMENT, "--overwrite")
    assert videos() == "1"
    assert not np.array(Image.open("out/1/00002.png")).any()
    cli(*SEGMENT, "--overwrite", "--set", "level=9")
    assert videos() == "012"


def test_changed_masks_are_propagated_again(videos, cli):
    words = "propagate", "videos", "--masks", "first", "--engine", "flow", "--out", "out", "--overwrite"
    cli(*words)
    write_masks(Path("first/1"), LABELS[:1] == 2)
    assert "had finished: 0, 2." in cli(*words).err
    assert np.array(Image.open("out/1/00002.png")).max() == 1


def test_the_masks_are_the_same_here_in_workers_and_on_a_cluster(videos, cli):
    words = "propagate", "videos", "--masks", "first", "--engine", "flow", "--no-cache", "--out"
    cli(*words, "here", "--jobs", "1")
    cli(*words, "workers", "--jobs", "2")
    with local_cluster(threads_per_worker=2, processes=False, protocol="tcp") as cluster:
        cli(*words, "cluster", "--scheduler", cluster.scheduler_address)
        cli(*SEGMENT, "--scheduler", cluster.scheduler_address)
    assert masks_in("workers") == masks_in("here")
    assert masks_in("cluster") == masks_in("here")
    assert "Reused 3 videos" in cli(*SEGMENT, "--overwrite").err
    assert not list(Path().rglob(".*.partial"))


def test_the_cache_of_results_is_cut_back_only_once_the_run_is_over(videos, cli, monkeypatch):
    monkeypatch.setattr(resumable, "_CACHE_BYTES", 1)
    cli(*SEGMENT)
    assert masks_in("out")
    assert not list(Path("cache/results").glob("[!.]*"))


@pytest.mark.parametrize(
    ("frames", "megabytes", "jobs"),
    [
        ([100] * 20, 100, 8),
        ([100] * 20, 1000, 2),
        ([100] * 20, 9000, 1),
        ([100] * 20, None, 1),
        ([100] * 3, 100, 3),
        ([5] * 10, 100, 1),
        ([1000, 50, 50], 100, 1),
    ],
)
def test_the_default_number_of_jobs_follows_cores_memory_and_work(monkeypatch, frames, megabytes, jobs):
    import psutil

    memory = psutil.virtual_memory()._replace(available=4 << 30)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(resumable, "cores", lambda: 8)
    assert resumable.suitable_jobs([count * 854 * 480 for count in frames], megabytes) == jobs
