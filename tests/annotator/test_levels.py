import numpy as np
from PySide6.QtCore import Qt

from tests.samples import SHAPE, write_vsb


def test_a_level_is_adopted_and_then_a_region_of_a_finer_one(open_window, clip, tmp_path):
    stripes = np.broadcast_to(np.arange(SHAPE[1]), (8, *SHAPE))
    result = write_vsb(tmp_path / "stripes", "clip", levels=[stripes // width + 1 for width in (10, 20, 40)])
    user = open_window(clip, results=[result])
    user.state.set_mode("annotate")
    user.take_step("Coarser")
    user.take_step("Adopt this level")
    user.idle()
    assert len(user.state.annotation.regions) == 2
    assert user.labels(7).all()
    assert "Accept all" in "".join(user.steps())

    user.run("adopt")
    user.take_step("Show stripes")
    for _ in range(3):
        user.take_step("Finer")
    user.drag((15, 30))
    user.idle()
    assert [len(np.unique(row)) for row in (user.labels(7)[0, :10], user.labels(7)[0, 10:20], user.labels(7)[0])] == [
        1,
        1,
        3,
    ]
    assert user.labels(7)[0, 15] == 3
    user.run("undo", "undo")
    assert not user.state.annotation.regions


def test_blank_work_offers_to_divide_the_video(user, late_model, monkeypatch):
    started = []
    monkeypatch.setattr(
        "tubelab.annotator.dialogs.method.start_method", lambda _, method, values: started.append(method)
    )
    user.take_step("Divide video")
    assert [method.name for method in started] == ["everything"]


def test_the_method_is_chosen_by_typing(user, qtbot):
    user.run("run-method")
    dialog = user.dialog()
    qtbot.keyClicks(dialog.focusWidget(), "ev")
    assert dialog.method.value == "everything"
    assert "propose_every" in dialog.form.fields
    assert dialog.method.focusPolicy() & Qt.FocusPolicy.TabFocus
    dialog.reject()


def test_after_adopting_a_level_a_drag_merges_through_the_video(open_window, clip, tmp_path):
    stripes = np.broadcast_to(np.arange(SHAPE[1]), (8, *SHAPE))
    result = write_vsb(tmp_path / "stripes", "clip", levels=[stripes // width + 1 for width in (10, 20)])
    user = open_window(clip, results=[result])
    user.state.set_mode("annotate")
    user.take_step("Finer")
    for _ in range(2):
        user.steps()["Adopt this level"].click()
    assert "Adopt this level" in user.steps()
    user.until(lambda: user.state.annotation.regions)
    count, before = len(user.state.annotation.regions), user.labels(7)
    assert count == len(np.unique(stripes // 10))
    assert user.state.selection.region == before[0, 0]

    user.drag((5, 30), (25, 30))
    assert len(user.state.annotation.regions) == count - 2
    assert all(len(np.unique(user.labels(frame)[:, :30])) == 1 for frame in range(8))
    assert user.state.annotation.entry(7, user.state.selection.region).state == "propagated"
    user.run("undo")
    assert np.array_equal(user.labels(7), before)
    user.run("undo", "cancel")
    assert "Divide video" in user.steps()


def test_dividing_a_divided_video_offers_its_levels_even_from_inspect(open_window, clip, tmp_path):
    levels = [np.ones((8, *SHAPE), int)] * 2
    user = open_window(clip, results=[write_vsb(tmp_path / "everything", "clip", levels=levels)])
    user.state.set_mode("inspect")
    user.run("divide-video", wait=False)
    assert "Adopt this level" in user.steps()
