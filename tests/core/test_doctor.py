import sys
from pathlib import Path

import numpy as np

from tests.systems import needs_installation
from tubelab.core.models.catalogue import SAM2


def facts(cli):
    return {title: text.strip() for title, _, text in (line.partition(":") for line in cli("doctor").out.splitlines())}


@needs_installation
def test_it_describes_the_installation_without_the_users_name(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setenv("TUBELAB_CACHE", str(tmp_path / "cache"))
    found = facts(cli)
    assert [text for text in found.values() if "FAILED" in text] == []
    assert f"numpy {np.__version__}" in found["Libraries"]
    assert "pytest" not in found["Libraries"]
    assert "first use" in found[SAM2.title]
    assert Path(found["Cache"]) == Path("~/cache")


def test_it_goes_on_when_a_library_is_broken(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    found = facts(cli)
    assert "onnxruntime" in found["Compiled code"]
    assert found["GPU"].startswith("FAILED")
    assert "cores" in found["Processor"]
