"""Teams, crashes and damaged files."""

import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import tubelab.core as tubelab
from tests.core.project.test_storage import PAINTER, add, start
from tests.samples import STRESS, moving_boxes, read_masks, write_frames, write_masks
from tubelab.core.labels.editing.comments import threads
from tubelab.core.labels.editing.edits import change_region
from tubelab.core.project.intake.copies import merge_project, rename_annotator, save_copy
from tubelab.core.project.project import Project
from tubelab.core.project.sources import open_project
from tubelab.core.project.storage.annotators import read_work
from tubelab.core.project.storage.backups import back_up
from tubelab.core.project.storage.store import Store

FORMAT_1 = Path(__file__).with_name("format-1")


@pytest.fixture
def project(tmp_path, cli):
    cli("import", write_frames(tmp_path / "clip", moving_boxes()), tmp_path / "p.tubelab")
    return tmp_path / "p.tubelab"


def work(project, annotator, *regions):
    workspace, document = start(project, annotator)
    for region in regions:
        add(document, region)
    assert workspace.close() == (0, "")
    return list(document.annotation.regions)


@pytest.mark.stress
def test_four_annotators_at_once_and_one_is_killed(project):
    seconds = 60 if STRESS else 2
    logs = {name: project.with_name(f"{name}.log") for name in "abcd"}
    painters = {
        name: subprocess.Popen([sys.executable, PAINTER, project, name], stdout=log.open("w"))
        for name, log in logs.items()
    }
    while not all(log.stat().st_size for log in logs.values()):
        assert all(painter.poll() is None for painter in painters.values())
        time.sleep(0.1)
    for names in ("a", "bcd"):
        time.sleep(seconds / 2)
        for name in names:
            assert not painters[name].poll()
            painters[name].kill()
            painters[name].wait()
    for name, log in logs.items():
        assert set(work(project, name)) >= set(range(1, int(log.read_text().split()[-1]) + 1))


@pytest.mark.stress
@pytest.mark.parametrize("command", ["import", "export"])
def test_a_killed_import_or_export_is_whole_or_absent(command, tmp_path, cli):
    rng, labels, project = random.Random(0), moving_boxes(30).repeat(10, 0), tmp_path / "p.tubelab"
    cli("import", write_frames(tmp_path / "clip", labels), project)
    cli("import", write_masks(tmp_path / "masks", labels), project, "--annotator", "first")

    def launch(name):
        words = (
            [tmp_path / "masks", project, "--annotator", name] if command == "import" else [project, tmp_path / name]
        )
        return subprocess.Popen([sys.executable, "-m", "tubelab.main", command, *words])

    begun = time.monotonic()
    assert launch("whole").wait() == 0
    lasts = time.monotonic() - begun
    for name in map("round{}".format, range(50 if STRESS else 2)):
        with launch(name) as process:
            time.sleep(lasts * rng.uniform(0.4, 1))
            process.kill()
        assert len(read_masks(tmp_path / name)) == (300 if (tmp_path / name).exists() else 0)
        masks = [key for key in read_work(project / "annotators" / name, "clip") or () if key.kind == "mask"]
        assert len(masks) in (0, 600)
        assert open_project(project)[0].open("clip").problems == []
    assert work(project, "first") == [1, 2]


def test_a_kill_while_an_annotators_file_is_made_leaves_no_broken_one(project):
    script = """import os, sys, tubelab
from tubelab.core.project.storage import schema
schema._REWRITES[2] = lambda database: os._exit(9)
with tubelab.edit(sys.argv[1], annotator="ann") as work:
    work.add_region("dog")
"""
    assert subprocess.run([sys.executable, "-c", script, project]).returncode == 9
    assert not (project / "annotators/ann/work.sqlite").exists()
    assert read_work(project / "annotators/ann", "clip") is None
    assert work(project, "ann", 1) == [1]


def test_work_comes_back_when_only_the_backups_are_left(project):
    work(project, "ann", 1, 2)
    folder = project / "annotators/ann"
    shutil.rmtree(folder / "backups", ignore_errors=True)
    back_up(Store(folder))
    shutil.rmtree(folder / "published")
    (folder / "work.sqlite").unlink()
    assert work(project, "ann") == [1, 2]


@pytest.mark.parametrize("damage", [lambda data: data[:700], lambda data: b"", lambda data: b"x" * len(data)])
def test_a_damaged_file_is_set_aside_and_the_work_restored(project, damage):
    work(project, "ann", 1, 2)
    file = project / "annotators/ann/work.sqlite"
    file.write_bytes(damaged := damage(file.read_bytes()))
    assert work(project, "ann", 3) == [1, 2, 3]
    (aside,) = file.parent.glob("*damaged*")
    assert aside.read_bytes().startswith(damaged)


def test_work_survives_a_drive_that_vanishes(project, tmp_path):
    work(project, "ann", 1)
    workspace, document = start(project)
    project.rename(tmp_path / "gone")
    add(document, 2)
    assert workspace.flush().error
    save_copy(workspace, tmp_path / "rescued.tubelab")
    workspace.close()
    assert work(tmp_path / "rescued.tubelab", "ann") == [1, 2]
    assert not project.exists()


def test_a_copys_work_comes_in_for_every_annotator(project, tmp_path):
    for name in ("ann", "bob", "cat"):
        work(project, name, 1)
    copy = Path(shutil.copytree(project, tmp_path / "copy.tubelab"))
    work(copy, "ann", 2), work(project, "bob", 3), work(copy, "bob", 4), work(project, "cat", 5), work(copy, "dan", 6)
    for _ in range(2):
        merge_project(Project(project), Project(copy))
        found = {name: work(project, name) for name in Project(project).annotators()}
        assert found == {"ann": [1, 2], "bob": [1, 3, 4], "cat": [1, 5], "dan": [6]}


def test_a_class_that_a_colleague_removes_stays_on_ones_regions(project):
    workspace, document = start(project)
    add(document, 1)
    workspace.project.change_settings(classes=("dog",))
    workspace.project.save()
    colleague = Project(project)
    colleague.change_settings(classes=("cat",))
    colleague.save()
    document.apply(change_region(document.annotation, 1, "Set class", category="dog"))
    assert workspace.close() == (0, "")
    assert Project(project).settings.classes == ("cat",)
    assert [item.category for item in read_work(project / "annotators/ann", "clip").values()] == ["dog"]


def test_renaming_keeps_the_work_and_never_replaces_anothers(project):
    work(project, "ann", 1), work(project, "bob", 2)
    with pytest.raises(tubelab.InputError, match="bob"):
        rename_annotator(Project(project), "ann", "bob")
    rename_annotator(Project(project), "ann", "Änne")
    assert sorted(Project(project).annotators()) == ["bob", "Änne"]
    assert work(project, "Änne") == [1]


def test_a_project_of_format_1_opens_whole(tmp_path):
    root = shutil.copytree(FORMAT_1, tmp_path / "old") / "p.tubelab"
    workspace, document = start(root, "synthetic")
    annotation, settings = document.annotation, workspace.project.settings
    assert np.array_equal([annotation.labels(n).to_array(int) for n in range(3)], moving_boxes(3, ids=(1, 300)))
    region = annotation.regions[300]
    assert (region.name, region.category, region.value("motion", 0), region.value("lit", 1)) == (
        "人",
        "dog",
        "moving",
        True,
    )
    assert (annotation.facts.camera, annotation.facts.status) == ("moving", "done")
    assert annotation.frame_states().unreviewed == [2]
    assert annotation.entry(2, 1).confidence == 0.5
    assert annotation.tubes[301].boxes[1] == (2, 2, 9, 9)
    assert annotation.tubes[301].interpolated == {1}
    assert [thread.first.text for thread in threads({"synthetic": annotation})] == ["Which one?"]
    assert (settings.classes, settings.assignments) == (("dog",), {"clip": ["synthetic"]})
    assert list(open_project(root)[0].open("clip").results) == ["result"]
    assert document.undo()
    assert not threads({"synthetic": annotation})
    assert workspace.close() == (0, "")
