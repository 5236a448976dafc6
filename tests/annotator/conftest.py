import pytest

from tests.annotator.late_model import LateModel
from tests.annotator.user import User
from tests.samples import moving_boxes, write_frames
from tubelab.core.models.catalogue import Model
from tubelab.viewer.widgets.theme import apply_theme


@pytest.fixture(scope="session")
def themed(qapp):
    apply_theme(qapp)


@pytest.fixture
def open_window(qtbot, themed, monkeypatch):
    monkeypatch.setattr("tubelab.viewer.panels.status._HINT_MILLISECONDS", 600_000)  # or a slow machine loses hints
    users = []

    def start(path=None, annotator="ann", results=(), **options):
        users.append(User(qtbot))
        if path:
            users[-1].open(path, annotator, tuple(results), **options)
        return users[-1]

    yield start
    for user in users:
        user.close()


@pytest.fixture
def late_model(monkeypatch, open_window):
    """Ask for it before a window opens."""
    model = LateModel()
    monkeypatch.setattr("tubelab.annotator.controllers.assistant.RemoteObject", lambda _: model)
    monkeypatch.setattr(Model, "is_prepared", lambda _: True)
    yield model
    model.answer_all()


@pytest.fixture
def clip(tmp_path):
    return write_frames(tmp_path / "clip", moving_boxes(8))


@pytest.fixture
def user(open_window, clip):
    user = open_window(clip)
    user.window.toolbox.set_brush_size(5)
    return user
