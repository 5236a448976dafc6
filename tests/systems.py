"""What differs between systems. A test that needs what a system lacks is skipped there, with the reason."""

import ctypes
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

import psutil
import pytest

IS_WINE = sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version")
needs_installation = pytest.mark.skipif(
    not any(distributions(name="tubelab")), reason="needs Tubelab installed, and not only on the import path"
)


@cache
def has_symbolic_links():
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        (link := Path(folder, "link")).symlink_to(".")
        return link.is_symlink()
    return False


def symbolic_link(link, target):
    if not has_symbolic_links():
        pytest.skip("needs symbolic links, which Wine lacks and Windows allows only in its developer mode")
    Path(link).symlink_to(Path(target))


def local_cluster(**options):
    if IS_WINE:
        pytest.skip("Dask waits for ever for Windows' coarse clock, which Wine lacks")
    from distributed import LocalCluster

    return LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", **options)


def is_open(path):
    """Whether this process or one of its workers has the file open."""
    if sys.platform == "win32":
        try:
            path.rename(path.with_name("moved")).rename(path)
        except PermissionError:
            return True
        return False
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.Error):
            if str(path.resolve()) in (file.path for file in process.open_files()):
                return True
    return False
