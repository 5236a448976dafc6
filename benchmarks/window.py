"""The window beside napari: 1080p H.264, 121 labelled frames, 4 annotators, 2 overlays, a 1600×900 canvas."""

import os
import statistics
import subprocess
import sys
import time

import av
from PIL import Image

from tubelab.core.formats.dataset import Clip, Dataset
from tubelab.core.formats.images.mask_images import write_mask
from tubelab.core.formats.writing.export import ExportOptions, export
from tubelab.core.labels.editing.edits import import_segmentation
from tubelab.core.labels.runs import LabelMap
from tubelab.core.labels.segmentation import InMemory
from tubelab.core.project.sources import open_project
from tubelab.core.project.workspace import Workspace

from . import screen
from .common import PEER_PYTHON, TUBELAB, peer, run_module, show

MARKER = 255, 0, 255


def write_video(path, frames):
    """The same 121 encoded pictures over and over. Only the first of them is a key frame."""
    short = path.with_name("short.mp4")
    if not short.exists():
        with av.open(short, "w") as container:
            stream = container.add_stream(
                "libx264", rate=30, options={"preset": "veryfast", "sc_threshold": "0", "crf": "30"}
            )
            stream.codec_context.width, stream.codec_context.height = screen.WIDTH, screen.HEIGHT
            for frame in range(screen.FRAMES):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(screen.picture(frame), format="rgb24")))
            container.mux(stream.encode())
    with av.open(path, "w") as container:
        stream = None
        for repeat in range(-(-frames // screen.FRAMES)):
            with av.open(short) as source:
                stream = stream or container.add_stream_from_template(source.streams.video[0])
                shift = repeat * source.streams.video[0].duration
                for packet in filter(lambda packet: packet.size, source.demux()):
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    container.mux(packet)


def make_project(folder, frames):
    result = folder / "result"
    if not result.exists():
        result.mkdir()
        for frame in range(screen.FRAMES):
            write_mask(result / f"{frame:05d}.png", LabelMap.from_array(screen.tiles(frame, 170)), "palette")
    write_video(folder / f"{frames}.mp4", frames)
    datasets, (name,) = open_project(folder / f"{frames}.mp4")
    datasets.add_result(result, name)
    video = datasets.open(name)
    for shift, annotator in enumerate("abcd"):
        labels = InMemory.from_arrays({frame: screen.tiles(frame, 240, 3 * shift) for frame in range(screen.FRAMES)})
        with Workspace(datasets.project, annotator) as workspace:
            workspace.document(video).apply(import_segmentation(labels))
    return datasets.project.root


def interaction(bench):
    ours = run_module(sys.executable, "window_run", make_project(bench.scratch, 121))
    theirs = peer("napari_window")
    show("Brush move to screen, median", ours["brush"], "ms", peer=theirs["brush"], target="30 times")
    show("Brush move to screen, 95th percentile", ours["brush95"], "ms", peer=theirs["brush95"], target="10 times")
    show("  while SAM 2.1 propagates: median", ours["busy brush"], "ms")
    show("  95th percentile", ours["busy brush95"], "ms")
    show("Step to a cached frame", ours["step"], "ms", peer=theirs["step"], target="6 times")
    show("End of stroke to new VPR", ours["vpr"], "ms", target="about 10")
    show("End of stroke to new BPR", ours["bpr"], "ms", target="about 50")
    for way in ("forward", "backward"):
        show(f"Playing {way}", ours[way], "fps", target="30")
        show("  until it starts", ours[f"{way} start"], "ms")
    show("Memory, with the scoring process", ours["memory"], "MB", peer=theirs["memory"], target="under 700")
    longer = run_module(sys.executable, "window_run", make_project(bench.scratch, 10_000))
    show("Memory, 10,000 frames", longer["memory"], "MB", target="no more")
    show("  while its cuts and fingerprints are still being found", longer["busy memory"], "MB")
    show("Step to a cached frame, 10,000 frames", longer["step"], "ms")


def levels(bench):
    folder = bench.scratch / "levels"
    folder.mkdir()
    root = make_project(folder, 121)
    datasets, (name,) = open_project(root)
    datasets.project.remove_link("result")
    maps = {
        n: [LabelMap.from_array(screen.tiles(n, 40 + 20 * level)) for level in range(10)] for n in range(screen.FRAMES)
    }
    export(
        Dataset("arrays", root, {name: Clip(name, result=lambda: InMemory(maps))}),
        folder / "hierarchy",
        ExportOptions("vsb100"),
    )
    datasets.add_result(folder / "hierarchy", name)
    datasets.project.save()
    show(
        "Changing the level of ten, with scores",
        run_module(sys.executable, "window_run", root, "levels"),
        "ms",
        target="about 50",
    )


def seconds_to_first_frame(application, command):
    def marker_shows():
        row = application.primaryScreen().grabWindow(0, 0, 350, -1, 1).toImage()
        return any(row.pixelColor(x, 0).getRgb()[:3] == MARKER for x in range(0, row.width(), 40))

    began = time.perf_counter()
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not marker_shows():
            assert process.poll() is None, "the window closed"
            assert time.perf_counter() - began < 90, "the frame never showed"
            time.sleep(0.01)
        elapsed = time.perf_counter() - began
        process.kill()
    time.sleep(0.5)
    return elapsed


def launch(bench):
    from PySide6.QtGui import QGuiApplication

    application = QGuiApplication.instance() or QGuiApplication([])
    os.environ.pop("QT_API", None)
    frame = bench.scratch / "frame.png"
    Image.new("RGB", (screen.WIDTH, screen.HEIGHT), MARKER).save(frame)
    in_napari = (
        "import sys, napari, imageio.v3 as iio, numpy as np; frame = iio.imread(sys.argv[1]); v = napari.Viewer();"
        "v.add_image(frame); v.add_labels(np.zeros(frame.shape[:2], np.uint16)); napari.run()"
    )
    ours, theirs = (
        statistics.median([seconds_to_first_frame(application, [*command, frame]) for _ in range(6)][1:])
        for command in ([TUBELAB], [PEER_PYTHON, "-c", in_napari])
    )
    show("Launch to first frame", ours, "s", peer=theirs, target="2.5 times")


SECTIONS = interaction, levels, launch
