"""What is saved is what gets read: by colleagues, on other systems, and after merging copies."""

import json
import os
import shutil
import sqlite3
import tracemalloc
import unicodedata
from contextlib import closing
from pathlib import PurePosixPath, PureWindowsPath

import numpy as np
import pytest

import tubelab.core as tubelab
from tests.core.project.test_recovery import FORMAT_1, work
from tests.core.project.test_storage import add, start
from tests.samples import SHAPE, moving_boxes, pictures_of, write_frames, write_masks, write_video
from tubelab.core.formats.registry import FORMATS
from tubelab.core.labels.annotation import Annotation, Comment, Key, RegionMask
from tubelab.core.labels.boxes import Box
from tubelab.core.labels.editing import edits
from tubelab.core.labels.regions import Region
from tubelab.core.labels.runs import Mask
from tubelab.core.labels.tubes import Tube
from tubelab.core.naming import folded
from tubelab.core.project.intake.importing import import_source
from tubelab.core.project.project import Project
from tubelab.core.project.sources import open_project
from tubelab.core.project.storage import store
from tubelab.core.project.storage.annotators import read_work
from tubelab.core.project.workspace import Workspace

LABELS = moving_boxes()


@pytest.fixture
def project(tmp_path, cli):
    cli("import", write_frames(tmp_path / "clip", LABELS), tmp_path / "p.tubelab")
    return tmp_path / "p.tubelab"


def saved(project, annotator="ann", video="clip"):
    return Annotation(SHAPE, read_work(Project(project).annotator_folder(annotator), video))


def edit(project, changes, annotator="ann"):
    workspace, document = start(project, annotator)
    document.apply(edits.Edit("Edit", changes))
    assert workspace.close() == (0, "")


def square(left, state="drawn"):
    pixels = np.zeros(SHAPE, bool)
    pixels[5:15, left : left + 10] = True
    return RegionMask(Mask.from_array(pixels).pack(), state)


def painted(region, lefts, name=None):
    made = Region(region, name, "#102030") if name else Region.plain(region)
    return {Key("region", 0, region): made} | {Key("mask", n, region): square(left) for n, left in lefts.items()}


def move_to_another_computer(project, *, is_open=False):
    file = project / "annotators/ann/owner.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"machine": "far-away", "open": is_open}))


def refuse(path, data):
    raise PermissionError(13, "Access is denied")


@pytest.mark.parametrize("where", ["here", "elsewhere", "open elsewhere"])
@pytest.mark.parametrize("fault", ["refused", "gone", "damaged"])
def test_readers_get_the_saved_work_whatever_became_of_the_published_copy(project, monkeypatch, where, fault):
    work(project, "ann", 1)
    snapshot = project / "annotators/ann/published/clip.sqlite"
    with monkeypatch.context() as patch:
        if fault == "refused":
            patch.setattr(store, "write_whole", refuse)
        work(project, "ann", 2)
    if fault != "refused":
        snapshot.unlink() if fault == "gone" else snapshot.write_bytes(b"x" * 5000)
    if where != "here":
        move_to_another_computer(project, is_open=where == "open elsewhere")
    assert list(saved(project).regions) == [1, 2]
    start(project, take_over=True)[0].close()
    (project / "annotators/ann/work.sqlite").unlink()
    assert list(saved(project).regions) == [1, 2]


def test_work_that_has_not_arrived_is_an_error_and_a_snapshot_that_came_first_counts(project, tmp_path, cli):
    work(project, "ann", 1)
    folder = project / "annotators/ann"
    old = shutil.copytree(folder, tmp_path / "old")
    work(project, "ann", 2)
    shutil.copy(old / "work.sqlite", folder)
    assert work(project, "ann") == [1, 2]
    shutil.copy(old / "work.sqlite", folder), shutil.copy(old / "published/clip.sqlite", folder / "published")
    assert "finish syncing" in cli.refusal("export", project, tmp_path / "out")


@pytest.mark.parametrize(
    ("path", "address"),
    [
        (PureWindowsPath(r"\\nas\share\a b\work.sqlite"), "file:////nas/share/a%20b/work.sqlite?mode=rw"),
        (PureWindowsPath(r"Z:\50%\work.sqlite"), "file:///Z:/50%25/work.sqlite?mode=rw"),
        (PurePosixPath("/a?b#é"), "file:///a%3Fb%23%C3%A9?mode=rw"),
    ],
)
def test_sqlite_addresses_name_no_host(path, address):
    assert store.sqlite_address(path, "rw") == address


def test_sqlite_opens_an_address_like_that_of_a_share(tmp_path):
    folder = tmp_path / ("a #%41&é" + "?" * (os.name != "nt"))
    folder.mkdir()
    share = PureWindowsPath(f"/{folder.as_posix()}/work.sqlite")
    with closing(sqlite3.connect(store.sqlite_address(share, "rwc"), uri=True)) as database:
        database.execute("CREATE TABLE t (n)")
    assert [path.name for path in folder.iterdir()] == ["work.sqlite"]


def test_no_two_files_differ_only_in_case_or_normalisation(tmp_path, cli):
    project, names = tmp_path / "p.tubelab", ["Clip", "clip", "é", unicodedata.normalize("NFD", "É")]
    for number, name in enumerate(names):
        cli("import", write_frames(tmp_path / str(number) / name, LABELS[number:]), project)
        masks = write_masks(tmp_path / f"m{number}" / name, LABELS[number:])
        cli("import", masks, project, "--annotator", names[2 + number % 2], "--video", name)
    datasets = open_project(project)[0]
    for name in names:
        datasets.add_computed(masks, name, "result", "clip")
    datasets.project.save()
    assert set(Project(project).links) == set(names)
    paths = [folded(str(path)) for path in project.rglob("*")]
    assert len(set(paths)) == len(paths)
    assert [len(tubelab.read_labels(project, name)) for name in names] == [6, 5, 4, 3]


def test_format_1_with_names_that_differ_in_case_keeps_both(tmp_path):
    root = shutil.copytree(FORMAT_1, tmp_path / "old") / "p.tubelab"
    (root / "videos/Clip.json").write_text((root / "videos/clip.json").read_text().replace('"clip"', '"Clip"'))
    if len(Project(root).videos) == 1:
        pytest.skip("this file system ignores case")
    shutil.copytree(root / "annotators/synthetic", root / "annotators/Synthetic")
    datasets = open_project(root)[0]
    with Workspace(datasets.project, "synthetic") as workspace:
        add(workspace.document(datasets.open("Clip")), 7)
    assert [list(saved(root, "synthetic", video).regions) for video in ("Clip", "clip")] == [[7], [1, 300, 301]]
    assert not saved(root, "Synthetic", "Clip").regions
    assert len({folded(path.name) for path in (root / "videos").iterdir()}) == len(Project(root).videos) == 2


@pytest.mark.parametrize("name", [None, "synthetic", "bob"])
def test_importing_a_project_keeps_all_of_the_work(tmp_path, cli, name):
    source = shutil.copytree(FORMAT_1, tmp_path / "old") / "p.tubelab"
    edit(source, {Key("mask", 1, 1): None, Key("done", 1): None}, "synthetic")
    cli("import", source, tmp_path / "new.tubelab", *(["--annotator", name] if name else []))
    found = saved(tmp_path / "new.tubelab", name or "synthetic")
    assert dict(found.items()) == dict(saved(source, "synthetic").items())
    assert found.frame_states() == ([0], [1], [2])
    assert Project(tmp_path / "new.tubelab").settings.classes == ("dog",)


def test_a_copy_with_another_video_of_the_same_name_stays_apart(project, tmp_path, cli):
    other = tmp_path / "other/p.tubelab"
    cli("import", write_frames(tmp_path / "other/clip", LABELS[:, ::-1]), other)
    work(project, "ann", 1), work(other, "ann", 2)
    for _ in range(2):
        cli("import", other, project)
        assert {name: list(saved(project, video=name).regions) for name in Project(project).videos} == {
            "clip": [1],
            "clip 2": [2],
        }


def test_changes_to_different_frames_merge_and_deletions_count(project, tmp_path, cli):
    edit(project, painted(1, {0: 0, 1: 0, 2: 0, 3: 0}) | {Key("mask", 4, 1): square(0, "propagated")})
    copy = shutil.copytree(project, tmp_path / "copy.tubelab")
    edit(project, {Key("mask", 0, 1): square(20), Key("mask", 1, 1): None, Key("mask", 4, 1): square(5, "propagated")})
    edit(copy, {Key("mask", 2, 1): square(30), Key("mask", 3, 1): None, Key("mask", 4, 1): square(9)})
    cli("import", copy, project)
    edit(copy, {Key("mask", 2, 1): square(40)})
    cli("import", copy, project), cli("import", project, copy)
    for side in (project, copy):
        assert saved(side).entries == {0: {1: square(20)}, 2: {1: square(40)}, 4: {1: square(9)}}
        assert Project(side).annotators() == ["ann"]


@pytest.mark.parametrize(
    ("ours", "theirs", "regions"),
    [
        (painted(1, {0: 0}), painted(1, {1: 3}), 1),
        (painted(1, {0: 0}), painted(1, {1: 50}), 2),
        (painted(1, {0: 0}, "dog"), painted(1, {1: 3}, "cat"), 2),
        (painted(1, {0: 0}, "dog"), painted(1, {1: 50}, "dog"), 1),
    ],
)
def test_regions_made_on_both_sides_are_one_only_if_they_are_one_object(project, tmp_path, cli, ours, theirs, regions):
    copy = shutil.copytree(project, tmp_path / "copy.tubelab")
    edit(project, ours | {Key("tube", 0, 1): Tube(1, {0: Box(0, 0, 5, 5)})})
    edit(copy, theirs | {Key("tube", 0, 1): Tube(1, {1: Box(9, 9, 5, 5)})})
    assert ("now region 2" in cli("import", copy, project).err) == (regions == 2)
    edit(copy, {Key("mask", 2, 1): square(7)} | painted(2, {5: 65}, "bird"))
    cli("import", copy, project)
    merged = saved(project)
    assert {frame: list(entries) for frame, entries in merged.entries.items()} == {
        0: [1],
        1: [regions],
        2: [regions],
        5: [regions + 1],
    }
    assert list(merged.tubes) == list(range(1, regions + 1))


def test_a_true_conflict_keeps_both_and_says_where(project, tmp_path, cli):
    edit(project, painted(1, {0: 0, 1: 0}))
    copy = shutil.copytree(project, tmp_path / "copy.tubelab")
    edit(project, {Key("mask", 1, 1): square(20)})
    edit(copy, {Key("mask", 1, 1): square(30), Key("mask", 2, 1): square(40)})
    assert "frame 1 of clip on both sides" in cli("import", copy, project).err
    assert cli("import", copy, project).err == ""
    assert [saved(project).entry(n, 1) for n in (1, 2)] == [square(20), square(40)]
    assert saved(project, "ann (copy)").entry(1, 1) == square(30)


def test_copies_that_parted_in_format_1_merge(tmp_path, cli):
    ours = shutil.copytree(FORMAT_1, tmp_path / "old") / "p.tubelab"
    theirs = shutil.copytree(ours, ours.with_name("copy.tubelab"))
    edit(ours, {Key("mask", 0, 1): square(20)}, "synthetic"), edit(theirs, {Key("mask", 1, 1): square(30)}, "synthetic")
    cli("import", theirs, ours)
    assert [saved(ours, "synthetic").entry(n, 1) for n in (0, 1)] == [square(20), square(30)]
    assert Project(ours).annotators() == ["synthetic"]


@pytest.mark.parametrize(
    ("format", "pictures"),
    [(name, []) for name, each in FORMATS.items() if each.reader and each.writer]
    + [(name, ["--frames"]) for name in ("masks", "coco", "davis", "npy")],
)
def test_a_corrected_export_updates_its_video(tmp_path, cli, format, pictures):
    project, labels = tmp_path / "p.tubelab", moving_boxes(4, ids=(1,))
    cli("import", write_video(tmp_path / "clip.mp4", pictures_of(labels)), project)
    cli("import", write_frames(tmp_path / "another", labels[:2]), project)
    cli("import", write_masks(tmp_path / "m", labels[:3]), project, "--annotator", "ann", "--video", "clip")
    cli("export", project, tmp_path / "out", "--format", format, "--videos", "clip", *pictures)
    datasets = open_project(project)[0]
    with Workspace(datasets.project, "ann") as workspace:
        later = {Key("mask", n, 1): square(60) for n in (1, 3)} | {Key("comment", 0, 1): Comment(0, 0, 0, "?", "")}
        workspace.document(datasets.open("clip")).apply(edits.Edit("", later))
    cli("import", tmp_path / "out", project, "--annotator", "ann", "--overwrite")
    found = saved(project)
    assert list(Project(project).videos) == ["another", "clip"]
    assert (found.entry(3, 1), list(found.comments)) == (square(60), [1])
    assert found.tubes if format == "mot" else found.mask(1, 1).box()[0] < 20


def test_importing_many_videos_does_not_hold_a_picture_of_each(tmp_path, monkeypatch):
    for video in range(12):
        write_frames(tmp_path / f"data/JPEGImages/v{video}", moving_boxes(1, (600, 800)))
        write_masks(tmp_path / f"data/Annotations/v{video}", moving_boxes(1, (600, 800)))
    held, write = [], store.Store.write
    monkeypatch.setattr(
        store.Store, "write", lambda *given: held.append(tracemalloc.get_traced_memory()[0]) or write(*given)
    )
    import_source(tmp_path / "data/Annotations/v0", tmp_path / "first.tubelab")  # which loads the modules
    held.clear()
    tracemalloc.start()
    try:
        import_source(tmp_path / "data", tmp_path / "all.tubelab")
    finally:
        tracemalloc.stop()
    assert max(held) < 4 * 600 * 800 * 3
    assert len(list((tmp_path / "all.tubelab/fingerprints").iterdir())) == 12
