"""Importing a module changes no global setting. Run as a script, this file names the modules that do."""

import gc
import importlib
import logging
import os
import pkgutil
import signal
import subprocess
import sys
import warnings

_LIBRARIES = (
    *("av", "cv2", "h5py", "huggingface_hub", "imageio.v3", "matplotlib.figure", "numba", "onnx", "onnxruntime"),
    *("pycocotools.mask", "pyqtgraph", "scipy.ndimage", "scipy.optimize", "scipy.sparse", "skimage", "tifffile"),
)
"""Some change settings when they are loaded, which is not Tubelab's doing."""


def settings():
    import av.logging
    import cv2
    import matplotlib
    import numba
    import numpy as np
    import pyqtgraph
    from PIL import Image, ImageFile

    opencv_logging = getattr(cv2.utils, "logging", cv2)  # OpenCV 4.12 has these functions at its top level
    return {
        "warnings": (list(warnings.filters), warnings.showwarning, warnings.formatwarning),
        "environment": dict(os.environ),
        "PIL": (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES),
        "OpenCV": (cv2.getNumThreads(), cv2.useOptimized(), opencv_logging.getLogLevel()),
        "PyAV": av.logging.get_level(),
        "pyqtgraph": dict(pyqtgraph.CONFIG_OPTIONS),
        "matplotlib": dict.copy(matplotlib.rcParams),
        "numpy": (np.geterr(), np.get_printoptions(), np.random.get_state()[1].tobytes()),
        "numba": {name: repr(value) for name, value in vars(numba.config).items() if name.isupper()},
        "gc": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "interpreter": (sys.getswitchinterval(), sys.getrecursionlimit(), sys.excepthook, list(sys.path)),
        "signals": (signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)),
        "logging": (
            list(logging.root.handlers),
            {name: each.level for name, each in logging.root.manager.loggerDict.items() if getattr(each, "level", 0)},
        ),
    }


def module_names():
    import tubelab

    yield "tubelab.main"
    for top in ("core", "viewer", "annotator"):
        yield from (each.name for each in pkgutil.walk_packages([f"{tubelab.__path__[0]}/{top}"], f"tubelab.{top}."))


def offenders():
    for library in _LIBRARIES:
        importlib.import_module(library)
    before = settings()
    for name in module_names():
        importlib.import_module(name)
        after = settings()
        yield from (f"{name} changes {kind}" for kind in before if before[kind] != after[kind])
        before = after


def test_importing_changes_no_global_setting():
    outcome = subprocess.run([sys.executable, "-P", __file__], capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stderr
    assert outcome.stdout == ""


if __name__ == "__main__":
    for line in offenders():
        print(line)
