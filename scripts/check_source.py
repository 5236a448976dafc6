"""Runs mypy and import-linter, which need to find the checkout under the package's name."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONFIG = str(ROOT / "pyproject.toml")
PACKAGES = [word for name in ("core", "viewer", "annotator") for word in ("-p", f"tubelab.{name}")]

with tempfile.TemporaryDirectory() as folder:
    Path(folder, "tubelab").symlink_to(ROOT)
    commands = [
        [
            sys.executable,
            "-m",
            "mypy",
            "--config-file",
            CONFIG,
            f"--cache-dir={ROOT}/.mypy_cache",
            *PACKAGES,
            "-m",
            "tubelab.main",
        ],
        [str(Path(sys.executable).with_name("lint-imports")), "--config", CONFIG, "--no-cache", "--no-logo"],
    ]
    environment = os.environ | {"PYTHONPATH": folder}
    sys.exit(max(subprocess.run(command, cwd=folder, env=environment).returncode for command in commands))
