from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMenu

import tubelab
from tests.core.plugins.conftest import install, use_plugins  # noqa: F401 - fixtures
from tests.core.plugins.test_plugins import Speed, of_every_type
from tubelab.annotator.dialogs.parameters import ParameterForm
from tubelab.core.files import safe_name
from tubelab.core.methods.run import run_name

PLUGIN = """
def fill(frames, value: int):
    return [frame[..., 0].astype(int) * 0 + value for frame in frames]
def hold(picture, mask):
    return lambda picture: mask
PLUGINS = [tubelab.make_method(fill), tubelab.make_engine(hold), tubelab.make_format("text", ".text", write=print)]
"""


def test_an_untouched_form_gives_the_defaults(qtbot):
    method = tubelab.make_method(of_every_type)
    qtbot.addWidget(form := ParameterForm(method.parameters, {}))
    assert method.parse(form.values()) == method.parse({})


def test_typed_values_arrive_unmangled_and_are_shown_again(qtbot):
    method = tubelab.make_method(of_every_type)
    qtbot.addWidget(form := ParameterForm(method.parameters, {}))
    typed = {"count": "-9007199254740993", "rate": "2.5e-9", "text": "010", "steps": "4,5", "file": "a b", "limit": "0"}
    for name, text in typed.items():
        form.fields[name].widget.selectAll()
        qtbot.keyClicks(form.fields[name].widget, text)
    qtbot.keyClick(form.fields["speed"].widget, Qt.Key.Key_Down)
    qtbot.keyClick(form.fields["bounded"].widget, Qt.Key.Key_Down)
    meant = {
        "count": -9007199254740993,
        "rate": 2.5e-9,
        "text": "010",
        "steps": [4, 5],
        "file": Path("a b"),
        "limit": 0,
    }
    expected = method.parameters(**meant, speed=Speed.FAST, bounded=-1)
    assert method.parse(form.values()) == expected
    qtbot.addWidget(again := ParameterForm(method.parameters, form.values()))
    assert method.parse(again.values()) == expected


def test_a_plugin_s_method_runs_from_the_window_once_its_value_is_right(install, user, qtbot):  # noqa: F811
    install("filling", PLUGIN)
    install("broken", "1 / 0")
    user.run("run-method")
    dialog = user.dialog()
    user.choose(dialog.method, "fill")
    assert "plug-in broken" in dialog.problem.text()
    dialog.accept()
    assert "value needs a value" in dialog.problem.text()
    qtbot.keyClicks(dialog.form.fields["value"].widget, "70000")
    dialog.accept()
    qtbot.waitUntil(lambda: any(layer.name == "fill (value=70000)" for layer in user.state.layers), timeout=30_000)
    (layer,) = (layer for layer in user.state.layers if layer.name == "fill (value=70000)")
    assert layer.segmentation.labels(0).values.tolist() == [70000]
    user.until(lambda: "Adopt all" in " ".join(user.steps()), 10)
    user.run("adopt-all")
    assert user.labels(0).all()


def test_a_plugin_s_engine_and_format_are_in_the_menus(install, user):  # noqa: F811
    install("filling", PLUGIN)
    for menu in user.window.menuBar().findChildren(QMenu):
        menu.aboutToShow.emit()
    user.keys("N", "B")
    user.drag((10, 10), (30, 10))
    user.run("engine-hold", "propagate")
    assert user.labels(0).any()
    assert (user.labels(7) == user.labels(0)).all()
    user.run("export")
    assert user.dialog().format.findText("text (text)") >= 0


def test_a_rerun_with_other_parameters_or_frames_keeps_the_earlier_results(install, user, qtbot):  # noqa: F811
    def run(value, first=None):
        user.run("run-method")
        dialog = user.dialog()
        user.choose(dialog.method, "fill")
        dialog.form.fields["value"].widget.setText(value)
        if first is not None:
            dialog.first.setValue(first)
            dialog.last.setValue(first - 1)
            dialog.accept()
            assert "no picture" in dialog.problem.text()
            dialog.last.setValue(first + 1)
        dialog.accept()
        user.idle()

    install("filling", PLUGIN)
    run("3")
    run("4", first=5)
    run("3")
    results = {layer.name: layer.segmentation for layer in user.state.layers if layer.kind == "result"}
    assert {name: (list(each.frames), each.labels(5).values.tolist()) for name, each in results.items()} == {
        "fill (value=3)": (list(range(8)), [3]),
        "fill (value=4, frames 5–6)": ([5, 6], [4]),
    }
    assert not user.problems


def test_long_values_give_different_names_that_a_folder_can_have(tmp_path):
    method = tubelab.make_method(of_every_type)
    names = [run_name(method, method.parse({"text": "é/" * 500 + end})) for end in "ab"]
    for name in names:
        (tmp_path / safe_name(name)).mkdir()
    assert len(list(tmp_path.iterdir())) == 2
