import json
import os
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from tests.systems import IS_WINE

os.environ["QT_QPA_PLATFORM"] = "offscreen"
if sys.platform == "win32":  # without a screen, Qt finds no fonts there, and takes every letter for a wide box
    os.environ["QT_QPA_FONTDIR"] = str(distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf"))
if IS_WINE:  # it reports success for a link that it has not made, so a downloaded model would be missing
    os.environ["HF_HUB_DISABLE_SYMLINKS"] = "1"
STRESS = bool(os.environ.get("TUBELAB_STRESS"))

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=1000 if STRESS else 60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache():
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("TUBELAB_CACHE", folder)
        yield


@pytest.fixture(autouse=True)
def private_settings(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TUBELAB_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the research datasets")
    return folder


@pytest.fixture(scope="session")
def vsb100(shared):
    return shared / "data/VSB100/Evaluation/Algorithm_ochsbrox"


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path):
    """Runs a command in this process, and checks that it exits with `code`."""
    from tubelab.main import main

    def run(*words, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(word) for word in words])
        outcome = Outcome(stopped.value.code, *capsys.readouterr())
        assert outcome.code == code, outcome.err
        return outcome

    def scores(*words, command="evaluate"):
        run(command, *words, "--json", tmp_path / "scores.json", *([] if "--jobs" in words else ["--jobs", "1"]))
        return json.loads((tmp_path / "scores.json").read_text(encoding="utf-8"))

    def refusal(*words):
        lines = run(*words, code=2).err.splitlines()
        assert len(lines) == 1, lines
        return lines[0]

    run.scores, run.refusal = scores, refusal
    return run


@pytest.fixture(scope="session")
def demo_original(tmp_path_factory, private_cache):
    from tubelab.core.demo.build import build_demo

    folder = tmp_path_factory.mktemp("demo") / "demo.tubelab"
    build_demo(folder)
    return folder


@pytest.fixture
def demo(demo_original, tmp_path):
    import shutil

    return Path(shutil.copytree(demo_original, tmp_path / "demo.tubelab"))
