import os

import numpy as np
import pytest

from tests.samples import moving_boxes, write_frames, write_masks
from tubelab.core import open_video
from tubelab.core.evaluation import cache as score_cache
from tubelab.core.files import cache_folder
from tubelab.core.methods import context as contexts
from tubelab.core.runtime import disk_cache

LIMIT = 250_000


def cached_bytes(purpose):
    return sum(path.stat().st_size for path in cache_folder(purpose).rglob("[!.]*") if path.is_file())


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TUBELAB_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def stage(tmp_path, monkeypatch):
    """Gives a stage of 100 kB, of which two fit into the cache."""
    monkeypatch.setattr(contexts, "_CACHE_BYTES", LIMIT)
    write_frames(tmp_path / "clip", moving_boxes(2))

    def make(name):
        context = contexts.MethodContext(open_video(tmp_path / "clip"))
        return context.stage(name, None, lambda stage: stage.put(0, data=np.zeros(100_000, np.uint8)))

    return make


def test_the_limit_holds_during_a_run_and_the_longest_unused_go_first(stage):
    first, second = stage("first").folder, stage("second").folder
    os.utime(second, (0, 0))
    stage("third")
    assert first.is_dir()
    assert not second.exists()
    for name in "abcd":
        stage(name)
        assert cached_bytes("stages") <= LIMIT


def test_small_stages_do_not_each_search_the_whole_cache(stage, monkeypatch):
    trims, trim = [], disk_cache._trim
    monkeypatch.setattr(contexts, "_CACHE_BYTES", 1000 * LIMIT)
    monkeypatch.setattr(disk_cache, "_trim", lambda *given: trims.append(given[0]) or trim(*given))
    for name in "abcdef":
        stage(name)
    assert trims.count(cache_folder("stages")) == 1


def test_stages_in_use_outlast_the_limit_only_while_they_are_used(stage):
    held = [stage(name) for name in "abcd"]
    contexts.trim_cache()
    assert [len(each.get(0)["data"]) for each in held] == [100_000] * 4
    held.clear()
    assert 0 < cached_bytes("stages") <= LIMIT


def test_a_killed_run_s_leftovers_go_but_not_a_running_one_s():
    root = cache_folder("stages")
    (root / ".killed.partial").mkdir()
    disk_cache.build(root / "new", lambda scratch: (contexts.trim_cache(), (scratch / "data").touch()))
    assert (root / "new/data").is_file()
    assert not list(root.glob("*.partial"))


def test_cached_scores_keep_their_limit_during_a_run(cli, tmp_path, monkeypatch):
    for video in range(8):
        write_masks(tmp_path / f"masks/{video}", moving_boxes(3))
    cli.scores(tmp_path / "masks", tmp_path / "masks", "--metrics", "iou", "--videos", "0")
    monkeypatch.setattr(score_cache, "_CACHE_BYTES", limit := 3 * cached_bytes("scores"))
    cli.scores(tmp_path / "masks", tmp_path / "masks", "--metrics", "iou")
    assert 0 < cached_bytes("scores") <= limit


def test_old_scores_are_looked_for_once_an_hour(monkeypatch):
    def leave_old_entry():
        (entry := score_cache.cache_folder("scores") / "old").write_bytes(b"scores")
        os.utime(entry, (0, 0))
        score_cache.forget_old_scores()
        return entry.exists()

    assert not leave_old_entry()
    assert leave_old_entry()
    monkeypatch.setattr(score_cache, "_SECONDS_BETWEEN_TRIMS", -1)
    assert not leave_old_entry()
