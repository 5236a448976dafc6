"""Random commands write to random places, and some fail halfway. No input changes, and nothing vanishes unasked."""

import os
import random
import shutil
from collections import Counter
from contextlib import nullcontext

import numpy as np
import pytest

import tubelab.core as tubelab
from tests.faults import FAULTS, failing, run_command, snapshot
from tests.samples import STRESS, moving_boxes, write_frames, write_masks
from tests.systems import has_symbolic_links
from tubelab.core.formats.sidecar import read_sidecar
from tubelab.core.formats.writing.staging import JOURNAL
from tubelab.core.project.sources import open_project

VIDEOS, SHAPE = "abc", (24, 40)
FORMATS = ("masks", "masks", "masks-objects", "davis", "youtube-vos", "segtrack", "coco", "youtube-vis", "npy", "mots")


def labels_in(folder, videos):
    return {video: [frame.tolist() for frame in tubelab.read_labels(folder, video).values()] for video in videos}


class World:
    """A working folder with a project, what it links, and some results."""

    def __init__(self, root, seed):
        self.root, self.random = root, random.Random(seed)
        self.project, self.data, self.result = root / "p.tubelab", root / "data", root / "result"
        self.exports, self.figures, self.reports = {}, set(), set()
        self.saved, self.outcomes = {}, Counter()
        for video in VIDEOS:
            write_frames(self.data / "JPEGImages/480p" / video, moving_boxes(3, SHAPE))
            write_masks(self.data / "Annotations/480p" / video, self.new_labels())
            write_masks(self.result / video, self.new_labels())
        open_project(self.data, self.project)[0].project.save()
        for video in VIDEOS:
            self.edit(video)
        self.notes = {root / "notes.json"}
        (root / "notes.json").write_text('{"videos": "mine"}')

    def new_labels(self, frames=3):
        return np.roll(moving_boxes(frames, SHAPE, self.random.choice([(1, 2), (2, 3)])), self.random.randrange(40), 2)

    def edit(self, video=None):
        video, labels = video or self.random.choice(VIDEOS), self.new_labels()
        source = write_masks(self.root.parent / "painted", labels)
        assert run_command("import", source, self.project, "--annotator", "ann", "--video", video, "--overwrite") == 0
        self.saved[video] = labels.tolist()

    def leave_a_note(self):
        folders = [path for top in self.exports for path in (top, *top.glob("[!.]*")) if path.is_dir()]
        if folders := [path for path in folders if not path.is_symlink() and not self.is_original(path)]:
            self.notes.add(note := self.random.choice(sorted(folders)) / "notes.md")
            note.write_text("mine")

    def is_original(self, path):
        return any(path.is_relative_to(top) for top in (self.data, self.result, self.project))

    def target(self, inputs, earlier, fresh):
        """As a user might spell it, and where that really is."""
        choose = self.random.choice
        outputs = sorted({*self.exports, *self.figures, *self.reports})
        place = choose([*[choose(sorted(earlier) or [fresh])] * 4, fresh, choose(inputs), choose(outputs or inputs)])
        relatives = [place.parent if place != self.root else place, place / "inner"]
        place = choose([*[place] * 8, *relatives, *sorted(place.glob("[!.]*"))[:2]])
        spelling = choose(["plain", "plain", "relative", "dots", "link"])
        if spelling == "link" and has_symbolic_links():
            (link := self.root.parent / f"link{self.random.getrandbits(40)}").symlink_to(place)
            return link, place.resolve()
        spelt = {"relative": os.path.relpath(place), "dots": self.data / ".." / os.path.relpath(place)}
        return spelt.get(spelling, place), place.resolve()

    def run(self, words, inputs, target, *, may_replace=()):
        """Whether the command wrote its output."""
        others = [path for path in (self.data, self.result) if path not in inputs]  # later steps need them as they are
        overwrite = self.random.random() < 0.6 and not any(map(target.is_relative_to, others))
        before, fault = snapshot(self.root), self.random.choice([None] * 6 + [*FAULTS])
        code = "killed"
        with failing(fault, self.random.randrange(45), self.root) if fault else nullcontext():
            code = run_command(*words, *["--overwrite"] * overwrite)
        story = f"{words} with {overwrite=} and {fault=} gave {code}"
        assert code in ({0, 2, 130, "killed"} if fault else {0, 2}), story
        for journal in self.root.rglob(JOURNAL):  # the next command that looks there completes what was interrupted
            run_command("export", journal.parent, journal.parent)
        after = snapshot(self.root)
        changed = {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
        lost = changed & before.keys()
        assert not [path for path in changed if any(map(path.is_relative_to, inputs))], story
        assert not [path for path in changed if not path.is_relative_to(target)], story
        assert overwrite or not [path for path in lost if not any(map(path.is_relative_to, may_replace))], story
        assert not lost & (self.notes - {target}), story
        assert code == 0 or fault or not changed, story
        self.outcomes["interrupted" if fault and code else "refused" if code else "written"] += 1
        return code == 0 or bool(changed)

    def record(self, folder, videos):
        for video in videos:  # an export in a video's own folder is that video
            if not (folder / video / "attributes.json").exists():
                self.exports.pop(folder / video, None)
        self.exports[folder] = self.exports.get(folder, {}) | videos
        self.reports.discard(folder)

    def fresh(self, suffix=""):
        return self.root / self.random.choice(["", "deep/er"]) / f"out{self.random.getrandbits(24)}{suffix}"

    def export(self):
        source = self.random.choice([self.project, self.project, self.result])
        inputs = [self.project, self.data] if source == self.project else [source]
        spelt, folder = self.target(inputs, self.exports, self.fresh())
        if folder == self.root or (self.is_original(folder) and not any(map(folder.is_relative_to, inputs))):
            spelt = folder = self.fresh()
        videos = self.random.sample(VIDEOS, self.random.randint(1, 3))
        content = self.saved if source == self.project else labels_in(source, VIDEOS)
        format = self.random.choice(FORMATS)
        if folder in self.exports and self.random.random() < 0.7:
            format = read_sidecar(folder).format
        words = ["export", source, spelt, "--format", format, "--videos", ",".join(videos)]
        if self.run(words + ["--annotator", "ann"] * (source == self.project), inputs, folder):
            self.record(folder, {video: content[video] for video in videos})

    def shorten_a_result(self):
        shutil.rmtree(folder := self.result / self.random.choice(VIDEOS))
        write_masks(folder, self.new_labels(self.random.randint(1, 3)))

    def propagate(self):
        video = self.random.choice(VIDEOS)
        inputs = [self.data / "JPEGImages/480p" / video, self.data / "Annotations/480p" / video]
        spelt, folder = self.target(inputs, self.exports, self.fresh())
        if folder == self.root or (self.is_original(folder) and not any(map(folder.is_relative_to, inputs))):
            spelt = folder = self.fresh()
        given = labels_in(inputs[1], [video])[video]
        if self.run(["propagate", inputs[0], "--masks", inputs[1], "--out", spelt, "--engine", "flow"], inputs, folder):
            self.record(folder, {video: given})

    def score(self):
        inputs = [self.project, self.data]
        spelt, file = self.target(inputs, self.figures, self.fresh(".json"))
        words = ["agreement", self.project, "--metrics", "vpr", "--jobs", 1, "--json", spelt]
        if not file.is_relative_to(self.result) and self.run(words, inputs, file, may_replace=self.figures):
            self.figures.add(file)

    def report(self):
        inputs = [self.data]
        spelt, folder = self.target(inputs, self.reports, self.fresh())
        words = ["evaluate", self.data, self.data, "--metrics", "iou", "--jobs", 1, "--report", spelt]
        if not folder.is_relative_to(self.result) and self.run(words, inputs, folder, may_replace=self.reports):
            self.reports.add(folder)

    def step(self):
        rare = self.edit, self.leave_a_note, self.shorten_a_result, self.propagate, self.score, self.score, self.report
        self.random.choice([*[self.export] * 8, *rare])()

    def check(self):
        for folder, videos in self.exports.items():
            assert labels_in(folder, videos) == videos, folder


@pytest.mark.stress
@pytest.mark.parametrize("seed", range(12 if STRESS else 1))
def test_random_commands_lose_nothing(tmp_path, monkeypatch, seed):
    (root := tmp_path / "work").mkdir()
    monkeypatch.chdir(root)
    world = World(root, seed)
    for _ in range(100 if STRESS else 40):
        world.step()
        world.check()
    assert min(world.outcomes[kind] for kind in ("written", "refused", "interrupted")) > 0
