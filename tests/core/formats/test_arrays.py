"""Labels as NumPy arrays and TIFF stacks."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.core.formats.test_mask_images import ONE, TWO, labels_in, only_video, remarks_on
from tests.samples import pictures_of, write_masks
from tubelab.core.errors import InputError
from tubelab.core.formats.registry import read_dataset
from tubelab.core.formats.writing.export import ExportOptions, export
from tubelab.core.labels.runs import IGNORE
from tubelab.core.video.open import open_video


@pytest.mark.parametrize("compression", [None, "lzw", "packbits", "zstd", "zlib", "lzma"])
@pytest.mark.parametrize("pages", [1, 4, 12])
def test_tiff_stacks_however_compressed_or_appended(tmp_path, compression, pages):
    for part in np.split(TWO, len(TWO) // pages):
        tifffile.imwrite(
            tmp_path / "a.tif", part.squeeze(), append=True, compression=compression, photometric="minisblack"
        )
    assert np.array_equal(labels_in(tmp_path / "a.tif"), TWO)


def _read_as_labels_and_as_video(path, message):
    for read in (labels_in, open_video):
        with pytest.raises(InputError, match=f"a.tif: {message}"):
            read(path)


@pytest.mark.parametrize("writer", ["pillow", "plain", "zlib", "imagej"])
@pytest.mark.parametrize("page", [1, 2, 11])
def test_a_stack_that_is_cut_short_is_not_read_as_a_shorter_one(tmp_path, writer, page):
    path, (first, *rest) = tmp_path / "a.tif", map(Image.fromarray, TWO)
    if writer == "pillow":
        first.save(path, save_all=True, append_images=rest)
    else:
        tifffile.imwrite(path, TWO, imagej=writer == "imagej", compression="zlib" if writer == "zlib" else None)
    with tifffile.TiffFile(path) as tiff:
        end = tiff.pages[page].offset
    whole = path.read_bytes()
    for length in (end, len(whole) // 2):
        path.write_bytes(whole[:length])
        _read_as_labels_and_as_video(path, "is truncated or damaged")


@pytest.mark.parametrize("cut", ["a", "b", "c"])
@pytest.mark.parametrize("holds", ["labels", "photographs"])
def test_a_stack_that_is_cut_after_its_first_page_is_no_frame_beside_whole_ones(tmp_path, holds, cut):
    pages = TWO if holds == "labels" else np.random.default_rng(0).integers(0, 256, (4, 64, 64, 3), np.uint8)
    first, *rest = map(Image.fromarray, pages)
    for name in "abc":
        first.save(tmp_path / f"{name}.tif", save_all=True, append_images=rest)
    path = tmp_path / f"{cut}.tif"
    with tifffile.TiffFile(path) as tiff:
        end = tiff.pages[1].offset
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(InputError, match=f"{cut}.tif: is truncated or damaged"):
        clip = read_dataset(tmp_path).clips[cut]
        clip.as_truth() if holds == "labels" else open_video(clip.pictures)


def _point_last_page_at(path, offset):
    with tifffile.TiffFile(path) as tiff:
        pointer, first = tiff.pages.next_page_offset, tiff.pages.first.offset
    with path.open("r+b") as file:
        file.seek(pointer)
        file.write((offset or first).to_bytes(4, "little"))


@pytest.mark.parametrize("pages", [1, 2, 150])
@pytest.mark.parametrize("bigtiff", [False, True])
def test_pages_that_lead_back_to_the_first_are_refused(tmp_path, pages, bigtiff):
    tifffile.imwrite(tmp_path / "a.tif", np.ones((pages, 8, 8), np.uint8), bigtiff=bigtiff)
    _point_last_page_at(tmp_path / "a.tif", None)
    _read_as_labels_and_as_video(tmp_path / "a.tif", "is truncated or damaged")


def test_too_many_pages_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("tubelab.core.images.MAX_FRAMES", 5)
    tifffile.imwrite(tmp_path / "a.tif", TWO, byteorder=">")
    _read_as_labels_and_as_video(tmp_path / "a.tif", "has more than the limit of 5 pages")


def test_single_pictures_need_not_end_their_list_of_pages(tmp_path):
    for frame, labels in enumerate(TWO):
        Image.fromarray(labels).save(tmp_path / f"{frame}.tif")
        _point_last_page_at(tmp_path / f"{frame}.tif", 10**8)
    assert np.array_equal(labels_in(tmp_path), TWO)


def test_stacks_from_pillow_and_imagej(tmp_path):
    first, *rest = map(Image.fromarray, TWO)
    first.save(tmp_path / "pillow.tif", save_all=True, append_images=rest, compression="tiff_lzw")
    tifffile.imwrite(tmp_path / "imagej.tif", TWO[:, None, None], imagej=True)
    tifffile.imwrite(tmp_path / "large.tif", TWO[:, None], imagej=True, truncate=True)
    for name in ("pillow", "imagej", "large"):
        assert np.array_equal(labels_in(tmp_path / f"{name}.tif"), TWO), name


def test_a_stack_of_photographs_is_a_video(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", pictures_of(ONE))
    for path in (tmp_path, tmp_path / "a.tif"):
        assert read_dataset(path).format == "video"
        assert read_dataset(path).clips["a"].pictures == tmp_path / "a.tif"


@pytest.mark.parametrize("save", [np.save, np.savez_compressed])
@pytest.mark.parametrize("axes", [np.s_[:], np.s_[None], np.s_[..., None]])
def test_an_array_per_frame_is_one_video(tmp_path, save, axes):
    for video in "ab":
        (tmp_path / video).mkdir()
        for number, frame in enumerate(TWO, 5):
            save(tmp_path / video / f"frame_{number}", frame[axes])
    np.save(tmp_path / "a/scores.npy", np.arange(3))
    assert np.array_equal(labels_in(tmp_path / "a"), TWO)
    assert list(only_video(tmp_path / "a").frames) == list(range(5, 17))
    assert list(read_dataset(tmp_path).clips) == ["a", "b"]
    assert "scores.npy" in remarks_on(tmp_path)


def test_an_archive_of_frames_keeps_their_names(tmp_path):
    np.savez(tmp_path / "a.npz", **{f"{5 * number:05d}": frame for number, frame in enumerate(TWO)})
    assert list(only_video(tmp_path / "a.npz").frames) == list(range(0, 60, 5))


def test_stacks_with_numbers_for_names_are_videos(tmp_path):
    for name in ("0001", "0002"):
        np.save(tmp_path / name, TWO)
    assert list(read_dataset(tmp_path).clips) == ["0001", "0002"]


def test_a_stray_array_does_not_hide_masks(tmp_path):
    np.save(write_masks(tmp_path / "a", TWO) / "scores.npy", np.ones((12, 2, 5)))
    np.save(tmp_path / "scores.npy", np.ones((12, 2, 5)))
    write_masks(tmp_path / "b", TWO)
    assert np.array_equal(labels_in(tmp_path / "a"), TWO)
    assert "scores.npy" in remarks_on(tmp_path / "a")
    assert list(read_dataset(tmp_path).clips) == ["a", "b"]


def test_255_means_what_it_does_in_images(tmp_path):
    np.save(tmp_path / "white.npy", 255 * ONE)
    np.save(tmp_path / "void.npy", np.where(TWO == 2, 255, TWO))
    assert np.array_equal(labels_in(tmp_path / "white.npy"), ONE)
    assert np.array_equal(labels_in(tmp_path / "void.npy") == IGNORE, TWO == 2)


def test_a_replaced_stack_overrules_attributes_json(tmp_path):
    export(read_dataset(write_masks(tmp_path / "clip", TWO)), tmp_path / "out", ExportOptions("npy"))
    np.save(tmp_path / "out/clip.npy", TWO[:5])
    assert np.array_equal(labels_in(tmp_path / "out"), TWO[:5])
    assert "5 frames" in remarks_on(tmp_path / "out")
