"""The short cuts that make reading quick give what the long way gives."""

import io
import os
import zlib
from collections import Counter

import cv2
import numpy as np
import pytest
from PIL import Image

from tubelab.core.errors import InputError
from tubelab.core.formats.images import mask_images
from tubelab.core.formats.images.mask_images import Header, MaskImage, write_mask
from tubelab.core.formats.images.png import read_plain
from tubelab.core.formats.registry import read_dataset
from tubelab.core.labels.runs import LabelMap

NOISE = np.random.default_rng(0).integers(0, 256, (9, 13, 4), np.uint8)
SAMPLES = {"grey": NOISE[..., 0], "16-bit": NOISE.view(np.uint16)[..., 0], "rgb": NOISE[..., :3], "rgba": NOISE}


def read_by_pillow(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(mask_images, "read_plain", lambda content: None)
        return MaskImage.read(path)


@pytest.mark.parametrize("filters", ["FILTER_NONE", "FILTER_SUB", "FILTER_UP", "FILTER_AVG", "ALL_FILTERS"])
@pytest.mark.parametrize("kind", SAMPLES)
def test_every_filter_and_depth_reads_as_in_pillow(kind, filters, tmp_path, monkeypatch):
    options = [cv2.IMWRITE_PNG_FILTER, getattr(cv2, f"IMWRITE_PNG_{filters}")]
    (path := tmp_path / "mask.png").write_bytes(cv2.imencode(".png", SAMPLES[kind], options)[1].tobytes())
    assert read_plain(path.read_bytes())
    assert MaskImage.read(path) == read_by_pillow(path, monkeypatch)


@pytest.mark.parametrize("options", [{}, {"transparency": 0}, {"bits": 4}, {"exif": "turned"}])
def test_palette_images_read_as_in_pillow(options, tmp_path, monkeypatch):
    image = Image.fromarray(NOISE[..., 0] % 16)
    image.putpalette(b"IDAT" * 192 if "transparency" in options else bytes(range(256)) * 3)
    if "exif" in options:
        options = {"exif": (exif := Image.Exif())}
        exif[0x0112] = 6
    image.save(path := tmp_path / "mask.png", **options)
    found = MaskImage.read(path)
    assert found == read_by_pillow(path, monkeypatch)
    assert found.values.shape == ((13, 9) if "exif" in options else (9, 13))
    assert Header.read(path) in (found.header, Header("unknown"))


@pytest.mark.parametrize(
    ("encoding", "largest"), [("palette", 255), ("grey", 255), ("16-bit", 65535), ("rgb", 2**24 - 1)]
)
def test_other_libraries_read_what_is_written(encoding, largest, tmp_path):
    ids = np.random.default_rng(0).integers(0, largest, (9, 13), endpoint=True).repeat(3, axis=1)
    write_mask(path := tmp_path / "mask.png", LabelMap.from_array(ids), encoding)
    with Image.open(path) as image:
        image.verify()
    found = np.asarray(Image.open(io.BytesIO(path.read_bytes())))
    assert np.array_equal(found @ [65536, 256, 1] if encoding == "rgb" else found, ids)
    assert cv2.imread(str(path)).shape[:2] == ids.shape


def test_a_changed_or_missing_byte_never_gives_other_labels(tmp_path):
    write_mask(path := tmp_path / "mask.png", labels := LabelMap.from_array(NOISE[..., 0] % 3), "grey")
    whole, refused = path.read_bytes(), 0
    for place in range(len(whole)):
        for content in (whole[:place], whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :]):
            if (plain := read_plain(content)) is None:
                refused += 1
            else:
                assert LabelMap.from_array(plain[1]) == labels
    assert refused > len(whole)


def test_more_pixels_than_the_header_says_are_not_unpacked():
    Image.new("L", (4, 4)).save(file := io.BytesIO(), "PNG")
    packed = zlib.compress(bytes(1 << 24))
    assert read_plain(file.getvalue()[:33] + len(packed).to_bytes(4) + b"IDAT" + packed + bytes(4)) is None


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.png"):
        Header.read(tmp_path / "gone.png")


def test_recognising_does_not_list_a_folder_for_every_format(tmp_path, monkeypatch):
    (folder := tmp_path / "masks" / "video").mkdir(parents=True)
    for frame in range(3):
        write_mask(folder / f"{frame}.png", LabelMap.from_array(NOISE[..., 0] % 3), "palette")
    listed, scandir = Counter(), os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.update([os.fspath(path)]) or scandir(path))
    clip = read_dataset(folder.parent).clips["video"]
    assert listed[str(folder)] <= 2  # one of them stops at the first mask
    write_mask(folder / "3.png", LabelMap.from_array(NOISE[..., 0] % 3), "palette")
    assert len(clip.as_result().frames) == 4
