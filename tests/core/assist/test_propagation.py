import warnings

import numpy as np
import pytest
from PIL import Image
from skimage import data

import tubelab.core as tubelab
from tests.core.methods.test_methods import CROSSING, film
from tests.samples import read_masks, write_masks
from tubelab.core.assist.attributes import suggest_attributes
from tubelab.core.assist.engines import make_tracker
from tubelab.core.assist.propagation import PropagationPlan, admit, propagate
from tubelab.core.assist.review import most_doubtful
from tubelab.core.assist.trackers.protocol import mask_iou
from tubelab.core.assist.trackers.sam.soft_masks import SoftMask, resolve_overlaps
from tubelab.core.assist.trackers.scaled import enlarged
from tubelab.core.labels.annotation import Annotation, Key, RegionMask
from tubelab.core.labels.regions import Region
from tubelab.core.labels.runs import Mask
from tubelab.core.labels.shaping.crops import Crop
from tubelab.core.models.catalogue import SAM2


def draw(annotation, labels, *frames):
    for frame in frames:
        for region in np.unique(labels[frame])[1:].tolist():
            entry = RegionMask(Mask.from_array(labels[frame] == region).pack())
            annotation.apply({Key("region", id=region): Region.plain(region), Key("mask", frame, region): entry})
    return annotation


def run(annotation, folder):
    video = tubelab.open_video(folder)
    outputs = propagate(
        annotation, video, make_tracker("flow", video.shape), PropagationPlan(list(annotation.regions), "flow")
    )
    return {output.frame for output in outputs}


@pytest.mark.parametrize("engine", ["flow", "sam2"])
def test_masks_of_a_middle_frame_reach_all_frames(engine, tmp_path, cli):
    truth = film(tmp_path / "clip", CROSSING, 7)
    write_masks(tmp_path / "given", truth[3:4], ["00003"])
    said = cli(
        "propagate", tmp_path / "clip", "--masks", tmp_path / "given", "--out", tmp_path / "out", "--engine", engine
    )
    found = np.array(list(read_masks(tmp_path / "out").values()))
    assert np.array_equal(found[3], truth[3])
    assert "12 masks that nobody has reviewed" in said.err
    assert all(((found == n) & (truth == n)).sum() > 0.85 * ((found == n) | (truth == n)).sum() for n in (1, 2))


def test_a_correction_redoes_only_its_stretch(tmp_path):
    truth = film(tmp_path / "clip", [lambda t: (20 + 4 * t, 50)], 16)
    annotation = draw(Annotation(truth.shape[1:]), truth, 0, 8)
    assert run(annotation, tmp_path / "clip") == set(range(16)) - {0, 8}
    assert most_doubtful(annotation).frame not in (0, 8)
    assert not run(annotation, tmp_path / "clip")
    assert run(draw(annotation, truth, 4), tmp_path / "clip") == {1, 2, 3, 5, 6, 7}


@pytest.mark.parametrize("scale", [1, 3])
def test_a_small_region_is_followed_against_a_fast_pan(tmp_path, scale):
    ground, thing = np.tile(data.coffee(), (1, 2, 1)), data.astronaut()[90:130, 200:240]
    truth = np.zeros((5, 360, 640), np.uint8)
    for t in range(5):
        picture, place = ground[:360, 30 * t : 640 + 30 * t].copy(), np.s_[150:190, 200 + 25 * t : 240 + 25 * t]
        picture[place], truth[t][place] = thing, 1
        Image.fromarray(picture).resize((640 * scale, 360 * scale)).save(tmp_path / f"{t}.jpg", quality=95)
    truth = truth.repeat(scale, 1).repeat(scale, 2)
    run(annotation := draw(Annotation(truth.shape[1:]), truth, 0), tmp_path)
    assert mask_iou(annotation.mask(4, 1), Mask.from_array(truth[4])) > 0.65


def test_enlarged_masks_keep_a_slanted_edge_and_leave_no_gap():
    def halves(side):
        upper = np.add(*np.indices((side, side))) < side - 0.5 + side / 20
        return {4: Mask.from_array(upper), 9: Mask.from_array(~upper)}

    large = enlarged(halves(20), (80, 80))
    assert large[4].area + large[9].area == (large[4] | large[9]).area == 80 * 80
    assert np.abs(np.diff(large[4].to_array().sum(axis=1)[12:-8])).max() < 4  # no steps of a whole small pixel


def test_a_frame_divided_into_twenty_regions_stays_divided(tmp_path):
    tiles = (np.arange(20).reshape(4, 5) + 1).repeat(40, 0).repeat(56, 1)
    picture = data.coffee()[:160, :280] // 2 + np.random.default_rng(0).integers(0, 128, (21, 3), np.uint8)[tiles]
    truth = np.array([tiles[:, 2 * t : 240 + 2 * t] for t in range(6)])
    for t in range(6):
        Image.fromarray(picture[:, 2 * t : 240 + 2 * t]).save(tmp_path / f"{t}.png")
    annotation = draw(Annotation(truth.shape[1:]), truth, 1)
    for region in range(1, 21):
        annotation.apply(
            {
                Key("region", id=region): Region.plain(region),
                Key("mask", 1, region): RegionMask(Mask.from_array(truth[1] == region).pack()),
            }
        )
    run(annotation, tmp_path)
    found = np.array([annotation.labels(t).to_array(int) for t in range(6)])
    assert found.all()
    assert (found == truth).mean() > 0.97


def test_suggestions_tell_moving_from_static(tmp_path):
    truth = film(tmp_path / "clip", [lambda t: (20 + 3 * t, 20), lambda t: (150, 100)], 10)
    found = suggest_attributes(
        draw(Annotation(truth.shape[1:]), truth, *range(10)), tubelab.open_video(tmp_path / "clip")
    )
    assert found.camera == "static"
    assert found.regions[2]["motion"] == "static"
    assert found.regions[1] == {"motion": "moving", "rigidity": "rigid"}


def test_a_failed_or_damaged_download_is_reported_and_leaves_nothing(tmp_path, monkeypatch, cli):
    import huggingface_hub

    truth = film(tmp_path / "clip", CROSSING, 2)
    words = (
        "propagate",
        tmp_path / "clip",
        "--masks",
        write_masks(tmp_path / "given", truth[:1]),
        "--out",
        tmp_path / "out",
    )
    monkeypatch.setenv("TUBELAB_CACHE", str(tmp_path / "cache"))

    def offline(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    assert "flow" in cli.refusal(*words)
    (tmp_path / "weights").mkdir()
    (tmp_path / "weights/model.safetensors").write_bytes(b"half a file")
    assert "weights" in cli.refusal(*words, "--weights", tmp_path / "weights")
    assert not SAM2.is_prepared()
    assert not (tmp_path / "out").exists()


def test_review_leads_to_where_a_track_and_its_next_key_frame_disagree(tmp_path):
    truth = film(tmp_path / "clip", CROSSING, 24)
    jumping = np.concatenate([truth[:12] == 1, truth[12:] == 2]).astype(np.uint8)
    annotation = draw(Annotation(truth.shape[1:]), jumping, 0, 7, 17, 23)
    run(annotation, tmp_path / "clip")
    assert 7 < most_doubtful(annotation).frame < 17


def test_the_review_prefers_a_long_doubt_to_a_worse_one_between_two_key_frames():
    annotation, packed = Annotation((2, 2)), Mask.from_array(np.eye(2)).pack()
    for region, doubtful, confidence in ((1, range(5, 8), 0.1), (2, range(30, 45), 0.6)):
        annotation.apply({Key("region", id=region): Region.plain(region)})
        for frame in range(50):
            state = "drawn" if frame in (0, 4, 8) else "propagated"
            annotation.apply(
                {Key("mask", frame, region): RegionMask(packed, state, confidence if frame in doubtful else 1)}
            )
    first = most_doubtful(annotation)
    assert first == (37, 2)
    assert most_doubtful(annotation, [first]) == (6, 1)


def test_a_region_that_only_echoes_a_look_alike_counts_as_hidden():
    window, strong, echo = Crop.whole((20, 20)), np.full((20, 20), -9.0), np.full((20, 20), -9.0)
    strong[2:18, 2:18], echo[2:18, 2:19] = 5, 2
    masks = resolve_overlaps({1: SoftMask(window, echo), 2: SoftMask(window, strong)}, (), (20, 20))
    assert (masks[1].area, masks[2].area) == (0, 256)


def test_a_region_that_is_tracked_again_stays_off_a_look_alike(tmp_path):
    truth = film(tmp_path / "clip", [lambda t: (20 + 4 * t, 50)], 2)
    video, mask = tubelab.open_video(tmp_path / "clip"), Mask.from_array(truth[1])
    tracker = make_tracker("sam2", video.shape)
    for others, is_found in (([], True), ([mask], False)):
        tracker.advance(video.read(0), [], {1: Mask.from_array(truth[0])})
        assert (mask_iou(tracker.advance(video.read(1), [1], {}, others)[1].mask, mask) > 0.5) == is_found


def test_a_frame_marked_done_gains_nothing_even_if_it_is_marked_meanwhile(tmp_path):
    truth = film(tmp_path / "clip", [lambda t: (20 + 4 * t, 50)], 6)
    live = draw(Annotation(truth.shape[1:], {Key("done", 3): True}), truth, 0)
    video = tubelab.open_video(tmp_path / "clip")
    outputs = list(propagate(live.copy(), video, make_tracker("flow", video.shape), PropagationPlan([1], "flow")))
    live.apply({Key("done", 2): True})
    for output in outputs:
        live.apply(admit(live, output))
    assert live.frames_of(1) == {0, 1, 4, 5}
    assert live.frame_states().finished == [0, 2, 3]


def test_an_object_is_not_carried_into_imported_frames_that_lack_it(tmp_path, cli):
    truth = film(tmp_path / "clip", [lambda t: (20 + 2 * t, 30), lambda t: (100 - 2 * t, 70)], 8)
    given = truth[:7].copy()
    given[4:][given[4:] == 2] = 0
    project = tmp_path / "project.tubelab"
    cli("import", tmp_path / "clip", project)
    cli("import", write_masks(tmp_path / "masks", given), project, "--annotator", "ann")
    with tubelab.edit(project, annotator="ann") as work, warnings.catch_warnings(action="ignore"):
        work.propagate(engine="flow")
        assert work.finished_frames == list(range(7))
        assert np.array_equal([work.labels(frame) for frame in range(7)], given)
        assert (work.labels(7) == 1).any()
