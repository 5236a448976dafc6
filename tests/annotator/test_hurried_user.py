"""A random user who never waits for the model, against a reference in which every answer is there at once."""

import random
from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np
import pytest
from PySide6.QtWidgets import QApplication

from tests.annotator.late_model import cells, rectangle, signed
from tests.samples import SHAPE, STRESS, moving_boxes, write_frames, write_masks
from tubelab.core.labels.annotation import Annotation
from tubelab.core.project.storage.annotators import read_work

FRAMES = 4


@dataclass(eq=False)
class Input:
    kind: str
    frame: int = 0
    region: int = 0
    area: np.ndarray | None = None
    box: tuple | None = None
    span: range | None = None


def replay(inputs):
    """The regions, and the masks by frame and region. A later region lies on top."""
    regions, masks = set(), {}
    for each in inputs:
        place = each.frame, each.region
        if each.kind == "copy":
            masks = {(each.frame + 1, n): mask for (frame, n), mask in masks.items() if frame == each.frame} | masks
            continue
        regions.add(each.region)
        if each.kind == "absent":
            masks |= {(frame, each.region): np.zeros(SHAPE, bool) for frame in each.span or [each.frame]}
        elif each.area is not None:
            masks |= {
                (f, n): mask & ~each.area for (f, n), mask in masks.items() if f == each.frame and n > each.region
            }
            masks[place] = masks.get(place, False) | each.area
    return regions, masks


def summary(regions, masks):
    return set(regions), {place: np.flatnonzero(mask).tolist() for place, mask in masks.items()}


def summary_of(annotation):
    places = ((frame, region) for frame, entries in annotation.entries.items() for region in entries)
    return summary(annotation.regions, {place: annotation.mask(*place).to_array() for place in places})


@dataclass
class Work:
    """One annotator's, on one video."""

    inputs: list = field(default_factory=list)
    undone: list = field(default_factory=list)
    undoable: int = 0


class HurriedUser:
    def __init__(self, user, model, rng, result):
        self.user, self.state, self.model, self.rng, self.result = user, user.state, model, rng, result
        self.works, self.draft, self.has_died = defaultdict(Work), None, False

    @property
    def work(self):
        return self.works[self.state.annotator, self.state.video.name]

    def note(self, new):
        self.work.inputs.append(new)
        self.work.undone.clear()
        self.work.undoable += 1

    def move_on(self):
        draft, self.draft = self.draft, None
        if draft:
            self.note(draft)

    def changes_something(self, new):
        """An edit that changes nothing is no undo step, so the user makes none."""
        inputs = [*self.work.inputs, *filter(None, [self.draft])]
        return summary(*replay(inputs)) != summary(*replay([*inputs, new]))

    def draw(self):
        rng, user, video, frame = self.rng, self.user, self.state.video.name, self.state.frame
        key = rng.choice("SSSSGPQBU")
        user.keys("I", key)
        self.move_on()
        left, top = rng.randrange(3, 50), rng.randrange(3, 35)
        right, bottom = left + rng.randrange(6, 25), top + rng.randrange(6, 20)
        corners, whole = (
            [(left, top), (right, top), (right, bottom), (left, bottom)],
            rectangle(left, top, right, bottom),
        )
        area = {
            "S": signed(whole, video, frame),
            "G": signed(whole, video, frame),
            "B": rectangle(left, top, right, top),
            "U": cells(video, frame) == cells(video, frame)[top, left],
        }.get(key, whole)
        new = Input(key, frame, self.state.selection.region or 1, area, (left, top, right, bottom))
        if not self.changes_something(new):
            return
        if key == "P":
            for corner in [*corners, (1, 58)]:
                user.drag(corner)
            user.keys("Backspace")
        else:
            user.drag(*{"S": corners[::2], "B": corners[:2], "U": corners[:1]}.get(key, corners))
        self.draft = new
        if key in "QBU":
            self.move_on()

    def enter(self):
        self.user.keys("Return")
        self.move_on()

    def escape(self):
        self.user.keys("Esc")
        self.draft = None

    def new_region(self):
        self.move_on()
        region = max(replay(self.work.inputs)[0], default=0) + 1
        self.user.keys("M")
        self.note(Input("region", region=region))
        assert self.state.selection.region == region

    def go_elsewhere(self):
        before = self.state.frame, self.state.selection.region
        self.user.keys(self.rng.choice(["Left", "Right", "Home", "End", "1", "2", "5", "Up", "Down"]))
        if (self.state.frame, self.state.selection.region) != before:
            self.move_on()

    def inspect(self):
        self.user.keys("Ctrl+2", "Ctrl+1")
        self.move_on()

    def look_around(self):
        self.user.keys(*self.rng.choice([("+", "Ctrl+F"), ("O",), ("Shift+I",)]))

    def mark_absent(self):
        new = Input("absent", self.state.frame, self.state.selection.region, span=self.state.selection.range)
        if self.draft is None and self.state.selection.region and self.changes_something(new):
            self.user.keys("Backspace")
            self.note(new)

    def copy(self):
        new = Input("copy", self.state.frame)
        if self.state.frame < FRAMES - 1 and self.changes_something(new):
            self.user.keys("C")
            self.move_on()
            self.note(new)

    def undo(self):
        if self.draft is None and self.work.undoable:
            self.user.keys("Ctrl+Z")
            self.work.undone.append(self.work.inputs.pop())
            self.work.undoable -= 1

    def redo(self):
        if self.draft is None and self.work.undone:
            self.user.keys("Ctrl+Y")
            self.work.inputs.append(self.work.undone.pop())
            self.work.undoable += 1

    def has_result(self):
        return any(layer.kind == "result" for layer in self.state.layers)

    def change_results(self):
        if had_result := self.has_result():
            self.user.window.file_actions.remove_result("result")
        else:
            self.user.window.file_actions.add_result(self.result)
        # Not until idle: the list of videos may be waiting for an answer that the model still owes.
        self.user.until(lambda: self.has_result() != had_result)

    def open_other_work(self):
        self.move_on()
        self.work.undone.clear()
        annotator, video = self.state.annotator, self.state.video.name
        if self.rng.random() < 0.7:
            self.user.keys("PgDown" if video == "a" else "PgUp")
            video = "b" if video == "a" else "a"
        else:
            annotator = "bob" if annotator == "ann" else "ann"
            self.user.context.opening.switch_annotator(annotator)
        if self.user.context.editing.awaited:
            self.draw()
            self.move_on()
        self.let_the_model_finish()
        self.user.idle()
        assert (self.state.annotator, self.state.video.name) == (annotator, video)

    def model_answers(self):
        if self.model.calls:
            self.has_died &= self.model.calls[0][0] == "open"
            self.model.answer()

    def model_dies(self):
        """Twice on one request would count as a failure."""
        if not self.has_died:
            self.has_died = bool(self.model.calls)
            self.model.die()

    def model_fails(self):
        """The user is told, and tries again with Enter. The mask then goes on top of what was done meanwhile."""
        if not (self.model.calls and self.model.calls[0][0] == "segment"):
            return
        frame, _, (start, end), _ = self.model.calls[0][1]
        asked = [each for each in self.work.inputs if (each.frame, each.box) == (frame, (*start[:2], *end[:2]))]
        self.model.fail()
        self.has_died = False
        if asked:
            assert f"Region {asked[-1].region} got no mask on frame {frame}" in self.user.problems
            if self.draft:
                self.enter()
            self.user.keys("Return")
            self.note(replace(asked[-1]))
            asked[-1].area, self.work.undoable = None, 0
            self.let_the_model_finish()

    def let_the_model_finish(self):
        self.model.answer_all()
        self.has_died = False

    def check(self):
        if not self.user.context.editing.awaited:
            assert summary_of(self.state.annotation) == summary(*replay(self.work.inputs))

    def act(self):
        weights = {
            self.draw: 22,
            self.enter: 8,
            self.escape: 2,
            self.new_region: 4,
            self.go_elsewhere: 12,
            self.inspect: 1,
            self.look_around: 2,
            self.mark_absent: 4,
            self.copy: 3,
            self.undo: 8,
            self.redo: 6,
            self.change_results: 0.5,
            self.open_other_work: 2,
            self.let_the_model_finish: 3,
            self.model_answers: 16,
            self.model_dies: 2,
            self.model_fails: 4,
        }
        self.rng.choices(list(weights), list(weights.values()))[0]()
        QApplication.processEvents()
        self.check()


@pytest.mark.stress
@pytest.mark.parametrize("seed", range(30 if STRESS else 2))
def test_every_kept_input_lands_where_it_was_made(late_model, open_window, cli, tmp_path, seed):
    project = tmp_path / "p.tubelab"
    for place, video in enumerate("ab"):
        cli("import", write_frames(tmp_path / video, moving_boxes(FRAMES, ids=(1, 2 + place))), project)
        write_masks(tmp_path / "result" / video, moving_boxes(FRAMES))
    user = open_window(project)
    user.window.toolbox.set_brush_size(1)
    hurried = HurriedUser(user, late_model, random.Random(seed), tmp_path / "result")
    for _ in range(600 if STRESS else 300):
        hurried.act()
    hurried.move_on()
    folders = {name: user.session.project.annotator_folder(name) for name in ("ann", "bob")}
    with late_model.answering_slowly():
        user.close()
    assert sum(len(work.inputs) for work in hurried.works.values()) > 30
    for (annotator, video), work in hurried.works.items():
        saved = Annotation(SHAPE, read_work(folders[annotator], video))
        assert summary_of(saved) == summary(*replay(work.inputs))
