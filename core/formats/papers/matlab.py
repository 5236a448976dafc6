"""The variables of VSB100's and BSDS's `.mat` files."""

from pathlib import Path
from typing import Any

import numpy as np

from ...arrays import Array
from ...errors import MAX_LEVELS, MAX_PIXELS, InputError, blame, check_count, check_shape
from ...images import reuse_large_blocks
from ...labels.runs import IGNORE, LabelMap
from .mat_stream import unpacked

_VARIABLES = ("groundTruth", "segs", "ucm2")
_DEEPEST = 3


def _from_hdf5(node: Any, path: Path, depth: int = 0) -> Any:
    """In the form that scipy gives. Links to other files are not followed."""
    import h5py

    check_count(depth, _DEEPEST, "levels of nesting", path)
    if isinstance(node, h5py.Group):
        names = [
            name for name in ("Segmentation", "Boundaries") if isinstance(node.get(name, getlink=True), h5py.HardLink)
        ]
        record = np.empty((1, 1), [(name, object) for name in names])
        record[0, 0] = tuple(_from_hdf5(node[name], path, depth + 1) for name in names)
        return record
    if node.attrs.get("MATLAB_empty"):
        return np.zeros((0, 0))
    if node.external or node.is_virtual:
        raise InputError(f"{path}: refers to other files")
    check_count(node.size, MAX_LEVELS if node.dtype == object else 4 * MAX_PIXELS, "values in one array", path)
    if node.dtype != object:
        return node[()].T
    cell = np.empty(node.size, object)
    for place, reference in enumerate(node[()].ravel()):
        cell[place] = _from_hdf5(node.file[reference], path, depth + 1)
    return cell


def _load_hdf5(path: Path) -> tuple[str, Any]:
    import h5py

    with blame(f"{path}: not a readable MAT file", KeyError, TypeError, RuntimeError), h5py.File(path) as file:
        for name in _VARIABLES:
            if isinstance(file.get(name, getlink=True), h5py.HardLink):
                return name, _from_hdf5(file[name], path)
    raise InputError(f"{path}: holds none of the variables groundTruth, segs and ucm2")


def _load(path: Path, *, true_types: bool) -> tuple[str, Any]:
    from scipy.io import matlab  # slow to import

    damage = matlab.MatReadError, TypeError, LookupError, UnboundLocalError, NotImplementedError, ZeroDivisionError
    with blame(f"{path}: not a readable MAT file", *damage), path.open("rb") as file:
        if (version := file.read(10)) == b"MATLAB 7.3":
            return _load_hdf5(path)
        if version != b"MATLAB 5.0":
            raise InputError(f"{path}: not a MAT file of version 5 or later")
        with unpacked(file, _VARIABLES) as plain:
            content = matlab.loadmat(plain, variable_names=_VARIABLES, mat_dtype=true_types)
    for name in _VARIABLES:
        if name in content:
            return name, content[name]
    raise InputError(f"{path}: holds none of the variables groundTruth, segs and ucm2")


def _has_largest_value(array: Any) -> bool:
    if not isinstance(array, np.ndarray) or not array.size:
        return False
    if array.dtype.names:
        return "Segmentation" in array.dtype.names and _has_largest_value(array["Segmentation"])
    if array.dtype == object:
        return any(map(_has_largest_value, array.flat))
    return bool(array.dtype.kind == "u" and array.max() == np.iinfo(array.dtype).max)


def load_variable(path: Path) -> tuple[str, Any]:
    """The name and value of the file's variable.

    MATLAB stores doubles in the narrowest integer type that fits. Widening them takes eight times the memory, so it is
    done only where it decides whether a 255 is an id or "ignore".
    """
    reuse_large_blocks()
    name, value = _load(path, true_types=False)
    if name == "ucm2" or _has_largest_value(value):
        del value
        return _load(path, true_types=True)
    return name, value


def cells(value: Any, path: Path) -> list[Any]:
    if not isinstance(value, np.ndarray):
        raise InputError(f"{path}: expected a cell array")
    return list(value.ravel(order="F")) if value.dtype == object or value.dtype.names else [value]


def to_labels(array: Any, path: Path) -> LabelMap:
    """The largest value of an unsigned type, and any negative value, mean "ignore"."""
    check_shape(np.shape(array), path)
    with blame(path):
        labels = LabelMap.from_array(array)
    return labels.replacing({np.iinfo(array.dtype).max: IGNORE}) if array.dtype.kind == "u" else labels


def to_matrix(labels: LabelMap) -> Array:
    largest = int(labels.values[labels.values != IGNORE].max(initial=0))
    return labels.to_array(np.min_scalar_type(largest + 1))


def save_cell(path: Path, name: str, items: list[Any]) -> None:
    from scipy.io import savemat

    cell = np.empty((1, len(items)), object)
    for place, item in enumerate(items):
        cell[0, place] = item
    with blame(path):
        savemat(path, {name: cell}, do_compression=True)
