"""Each cue moves the way that its name says when one thing about a true pose is spoilt."""

import cv2
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from stage_tools import bracket, model_of, photograph, spotted_ball, turned

from benchmarks.trials.fitting import SIGNS, fit
from zs6d_bop.records import Photo, Pose
from zs6d_bop.verify.confidence import weights
from zs6d_bop.verify.cues import picture_cues

R, T = turned(np.eye(3), (130, 25, -30)), np.array([50.0, -30, 500])


def cues(make=bracket, rotation=R, t=T, repaint=lambda rgb: rgb, remask=lambda mask: mask):
    photo, mask = photograph(make(), R, T)
    photo = Photo(np.ascontiguousarray(repaint(photo.rgb)), photo.K)
    return picture_cues(photo, [Pose("it", rotation, t, 1.0, remask(mask))], {"it": model_of(make)})[0]


def grown(mask):
    return cv2.dilate(mask.view(np.uint8), np.ones((15, 15))).view(bool)


def halved(mask):
    return mask & (np.arange(mask.shape[1]) < np.median(np.nonzero(mask)[1]))


def covered(rgb):
    """The half that `halved` takes off the mask."""
    _, mask = photograph(bracket(), R, T)
    return np.where(np.arange(640)[:, None] < np.median(np.nonzero(mask)[1]), rgb, np.uint8([40, 160, 220]))


def erased(rgb):
    return np.where(halved(photograph(bracket(), R, T)[1])[..., None], rgb, np.uint8(40))


def striped(rgb):
    return np.where(np.arange(rgb.shape[1])[:, None] // 12 % 2, rgb, rgb[..., ::-1])


@pytest.mark.parametrize(
    ("cue", "change", "spoilt"),
    [
        ("tight", -0.3, {"t": T * 1.15}),
        ("spill", 1.5, {"remask": grown}),
        ("visible", -0.4, {"remask": halved}),
        ("bare", 0.3, {"remask": halved, "repaint": covered}),
        ("backdrop", 0.2, {"remask": halved, "repaint": erased}),
        ("cut", 0.2, {"t": np.array([260.0, -30, 500])}),
        ("hue", -0.1, {"repaint": lambda rgb: rgb[..., ::-1]}),
        ("pattern_gap", 0.1, {"repaint": striped}),
    ],
)
def test_a_spoilt_pose_mask_or_photo_moves_its_cue(cue, change, spoilt):
    assert (cues(**spoilt)[cue] - cues()[cue]) / change > 1


def test_an_outline_off_its_mask_is_not_bare_where_the_object_goes_on_nor_on_the_backdrop_where_it_is_covered():
    assert cues(remask=halved)["bare"] < 0.15
    assert cues(remask=halved, repaint=covered)["backdrop"] < 0.05


@pytest.mark.parametrize("cue", ["shading", "slopes"])
def test_a_turned_ball_keeps_its_outline_and_loses_its_shading(cue):
    true, spun = cues(spotted_ball), cues(spotted_ball, turned(R, (0, 0, 120)))
    assert spun["tight"] == pytest.approx(true["tight"], abs=0.05)
    assert spun[cue] < true[cue] - 0.1


def test_the_shares_of_a_mask_are_the_true_ones():
    _, mask = photograph(bracket(), R, T)
    assert cues(remask=halved)["visible"] == pytest.approx(0.5, abs=0.06)
    beyond = 1 - mask.sum() / grown(mask).sum()
    assert np.exp(cues(remask=grown)["spill"]) - 0.02 == pytest.approx(beyond, abs=0.04)


@pytest.mark.parametrize("model", SIGNS)
def test_each_shipped_weight_has_the_sign_that_physics_gives_it(model):
    shipped = weights()[model]
    assert shipped.keys() == {"bias", *SIGNS[model]}
    assert all(sign * shipped[cue] >= 0 for cue, sign in SIGNS[model].items())


def test_the_fit_recovers_a_known_model_and_holds_a_weight_of_the_wrong_sign_at_zero():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(3, 2, (20_000, 2)), columns=["a", "b"])
    right = pd.Series(random.random(len(rows)) < expit(1 + 0.5 * rows.a - rows.b))
    assert fit(rows, {"a": 1, "b": -1}, right) == pytest.approx({"bias": 1, "a": 0.5, "b": -1}, abs=0.08)
    assert fit(rows, {"a": 1, "b": 1}, right)["b"] == 0
