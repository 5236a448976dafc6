import av
import numpy as np
import pytest
from PIL import Image

from tests.samples import write_video
from tubelab.core import InputError, open_video

COUNT = 60


def numbered_pictures():
    """Each shows its number in binary, as broad stripes."""
    bits = (np.arange(COUNT)[:, None] >> np.arange(8) & 1).astype(np.uint8) * 200 + 20
    return np.ascontiguousarray(np.broadcast_to(np.repeat(bits, 16, axis=1)[:, None, :, None], (COUNT, 48, 128, 3)))


def number_in(picture):
    return int((picture[24, 8::16, 1] > 120) @ (1 << np.arange(8)))


UNEVEN = np.cumsum(np.random.default_rng(0).integers(10, 120, COUNT)).tolist()
B_FRAMES = {"x264-params": "bframes=3:b-adapt=0:keyint=12:scenecut=0"}
OPEN_GOP = {"x264-params": "bframes=3:b-adapt=0:keyint=12:scenecut=0:open-gop=1"}


@pytest.mark.parametrize(("name", "how"), [
    ("variable.mp4", {"times": UNEVEN, "options": B_FRAMES}),
    ("variable.mkv", {"times": UNEVEN, "options": B_FRAMES}),
    ("open-gop.mp4", {"options": OPEN_GOP}),
    ("stream.ts", {"options": B_FRAMES}),
    ("reordered.avi", {"options": B_FRAMES}),
    ("mpeg4.avi", {"codec": "mpeg4", "options": {"bf": "2"}}),
    ("mjpeg.avi", {"codec": "mjpeg"}),
    ("raw.h264", {"options": B_FRAMES}),
    ("vp9.webm", {"codec": "libvpx-vp9", "times": UNEVEN, "options": {"g": "15"}}),
    ("視頻 é: 100%.MP4", {}),
])  # fmt: skip
def test_frame_n_is_the_nth_decoded_picture_in_any_order(tmp_path, name, how):
    video = open_video(write_video(tmp_path / name, numbered_pictures(), **how))
    assert list(video.frames) == list(range(COUNT))
    order = [*np.random.default_rng(1).permutation(COUNT).tolist(), *range(COUNT - 1, -1, -1), 5, 5]
    assert [number_in(video.read(frame)) for frame in order] == order


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_rotation_is_applied_once(tmp_path, rotation):
    import cv2

    path = write_video(tmp_path / "phone.mp4", numbered_pictures()[1:4], rotation=rotation)
    video, expected = open_video(path), cv2.VideoCapture(str(path)).read()[1][..., ::-1]
    assert video.shape == expected.shape[:2] == ((48, 128) if rotation == 180 else (128, 48))
    assert np.abs(video.read(0).astype(int) - expected).mean() < 3


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})]
)
def test_a_truncated_video_is_named(tmp_path, name, options):
    noise = np.random.default_rng(0).integers(0, 255, (COUNT, 48, 64, 3), np.uint8)
    path = write_video(tmp_path / name, noise, container_options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=rf"{name}.*truncated"):
        open_video(path)


def test_a_playlist_is_not_followed(tmp_path):
    write_video(tmp_path / "real.ts", numbered_pictures())
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.ts\n")
    with pytest.raises(InputError, match=r"list\.mp4"):
        open_video(tmp_path / "list.mp4")


def test_folders_are_in_natural_order_and_ignore_clutter(tmp_path):
    for number in (1, 2, 10):
        Image.fromarray(numbered_pictures()[number]).save(tmp_path / f"{number}.{'PNG' if number == 2 else 'png'}")
    for clutter in (".DS_Store", "Thumbs.db", "._1.png"):
        (tmp_path / clutter).write_bytes(b"junk")
    video = open_video(tmp_path)
    assert [number_in(video.read(frame)) for frame in video.frames] == [1, 2, 10]


@pytest.mark.parametrize("kind", ["grey", "16-bit", "cmyk", "exif"])
def test_unusual_frames_look_like_plain_ones(tmp_path, kind):
    plain = numbered_pictures()[37]
    if kind == "exif":
        exif = Image.Exif()
        exif[0x0112] = 6
        Image.fromarray(np.rot90(plain)).save(tmp_path / "0.jpg", exif=exif)
    elif kind == "16-bit":
        Image.fromarray(plain[..., 0].astype(np.uint16) * 257).save(tmp_path / "0.png")
    else:
        Image.fromarray(plain).convert("L" if kind == "grey" else "CMYK").save(tmp_path / "0.jpg")
    assert np.abs(open_video(tmp_path).read(0).astype(int) - plain).mean() < 3


def test_a_frame_of_another_size_is_named(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "0.png")
    Image.new("RGB", (9, 8)).save(tmp_path / "1.png")
    with pytest.raises(InputError, match=r"1\.png.*9×8.*8×8"):
        open_video(tmp_path).read(1)


def test_real_files_match_plain_decoding(shared):
    for path in sorted((shared / "data/videos").iterdir()):
        with av.open(str(path)) as container:
            sums = [int(frame.to_ndarray(format="rgb24").sum()) for frame in container.decode(video=0)]
        video, order = open_video(path), np.random.default_rng(0).permutation(len(sums))[:12].tolist()
        assert len(video.frames) == len(sums), path
        assert [int(video.read(frame).sum()) for frame in order] == [sums[frame] for frame in order], path
    assert open_video(shared / "data/videos/carphone_pristine.mp4").pixel_aspect == pytest.approx(128 / 117)
