"""Each step of the search, on a scene that only it can solve. Scripts stand in for the networks."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import pytest
import trimesh
from bop_eval.datasets.demo import shapes
from scipy.special import logit
from stage_tools import K, bracket, degrees_between, model_of, on_table, photograph, turned

from zs6d_bop.geometry.camera import project
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.method import Method
from zs6d_bop.objects.catalogue import ObjectCatalogue
from zs6d_bop.pipelines import conclusion
from zs6d_bop.pipelines.settings import SearchSettings
from zs6d_bop.records import Detection, Matches, Photo

R, T = turned(np.eye(3), (130, 25, -30)), np.array([50.0, -30, 550])
PHOTO, MASK = photograph(bracket(), R, T)
CORNER = np.pad(np.ones((40, 40), bool), ((0, 440), (0, 600)))
NEAR, FLIPPED = turned(R, (4, -3, 4)), turned(R, (0, 0, 180))


def moved_bracket():
    """In a frame of its own, or it would be given each settled pose as it is."""
    return shapes.moved(bracket(), (30, 0, 0))


def printed_box():
    """Its shape is the same after a half turn, and its print is not."""
    box = shapes.box(100, 60, 30)
    vertices, faces = trimesh.remesh.subdivide_to_size(box.vertices, box.faces, 4)
    waves = np.sin(vertices @ np.random.default_rng(1).normal(0, 0.2, (3, 3)) + 1)
    return Mesh(vertices, faces.astype(np.int32), (160 + 80 * waves).astype(np.uint8))


@dataclass(frozen=True)
class Scripted:
    """Its matches fit `rotations[quarter turns]` on a mask that touches the object, and nothing on any other."""

    rotations: tuple

    def queries(self, photo, masks, catalogue, quarter_turns=0):
        return [(self.rotations[quarter_turns], (mask & MASK).any()) for mask in masks]

    def retrieve(self, sought, catalogue):
        return [[(0, 0.5), (1, 0.5)] if on_object else [] for (_, on_object), _ in sought]

    def match(self, sought, catalogue):
        for (rotation, _), name, views in sought:
            centre = catalogue.mesh(name).centre
            points = centre + np.random.default_rng(0).uniform(-20, 20, (12, 3))
            pixels = project((points - centre) @ rotation.T + R @ centre + T, K)
            yield [Matches(view, pixels, points, similarity) for view, similarity in views]


class WholeObject:
    def in_boxes(self, photo, prompts):
        return [MASK.copy() for _ in prompts]


@pytest.fixture(autouse=True)
def no_backbone(monkeypatch):
    cues = {"features": 0.5, "misplaced": 0.05}
    monkeypatch.setattr(conclusion, "feature_cues", lambda photo, poses, *_: [cues] * len(poses))


def found(rotations=(NEAR,) * 4, detected=(MASK,), twin=(), make=bracket, photo=PHOTO, count=1, **settings):
    """`detected` and `twin` are the masks of two objects of one shape, best first."""
    method = Method(matcher=Scripted(rotations), verifier=SearchSettings(WholeObject(), **settings))
    masks = {"it": detected} | ({"twin": twin} if twin else {})
    catalogue = ObjectCatalogue({"it": model_of(make), "twin": model_of(moved_bracket)}, None, None, None)
    detections = [Detection(name, mask, 1 - i / 10) for name in masks for i, mask in enumerate(masks[name])]
    return method.locate(photo, dict.fromkeys(masks, count), detections, catalogue)


def test_the_answer_is_nearer_than_the_coarse_pose():
    findings = found()
    assert degrees_between(findings.poses[0].R, R) < degrees_between(findings.coarse[0].R, R) / 2


@pytest.mark.parametrize("on", [True, False])
def test_turned_crops_find_what_upright_ones_miss(on):
    (pose,) = found((FLIPPED, NEAR, FLIPPED, NEAR), turn_crops=on, variants=False).poses
    assert (degrees_between(pose.R, R) < 5) == on


@pytest.mark.parametrize("on", [True, False])
def test_a_box_that_matches_only_upside_down_is_turned_over(on):
    photo, mask = photograph(printed_box(), R, T)
    wrong = R @ turned(np.eye(3), (0, 0, 180))
    (pose,) = found((wrong,) * 4, [mask], make=printed_box, photo=photo, variants=on, remask=False).poses
    assert (degrees_between(pose.R, R) < 5) == on


@pytest.mark.parametrize("on", [True, False])
def test_the_next_part_in_a_row_is_found_in_what_the_first_leaves_of_a_joint_mask(on):
    beside = T + np.array([-130, 0, 0])
    other, second = photograph(bracket(), R, beside)
    photo = Photo(np.where(second[..., None], other.rgb, PHOTO.rgb), K)
    poses = found(detected=[MASK, MASK | second], photo=photo, count=2, variants=on, remask=False, masks=1).poses
    assert min(np.linalg.norm(pose.t - T) for pose in poses) < 10
    assert (min(np.linalg.norm(pose.t - beside) for pose in poses) < 10) == on


@pytest.mark.parametrize("on", [True, False])
def test_a_pose_gets_its_whole_mask_from_a_fragment(on):
    fragment = MASK & (np.arange(640) < np.median(np.nonzero(MASK)[1]))
    (pose,) = found(detected=[fragment], remask=on).poses
    assert np.array_equal(pose.mask, MASK if on else fragment)


@pytest.mark.parametrize("waves", [1, 2])
def test_a_later_wave_reaches_a_mask_that_the_detector_ranks_low(waves):
    assert len(found(detected=[CORNER, MASK], masks=1, waves=waves).poses) == waves - 1


@pytest.mark.parametrize("on", [True, False])
def test_two_objects_compete_for_one_mask(on):
    assert len(found(twin=[MASK], compete=on).poses) == (1 if on else 2)


@pytest.mark.parametrize("on", [True, False])
def test_equal_poses_are_refined_once_and_vote(on):
    hypotheses = found(merge=on, remask=False, variants=False, waves=1).hypotheses
    assert [round(np.exp(pose.cues["votes"])) for pose in hypotheses] == ([2] if on else [1, 1])


@pytest.mark.parametrize("on", [True, False])
def test_settled_pixels_are_not_matched_for_an_object_that_is_unlikely_there(on):
    hypotheses = found(twin=[*[CORNER] * 5, MASK], masks=1, compete=on).hypotheses
    assert any(pose.object == "twin" for pose in hypotheses) != on


def test_a_look_alike_contests_settled_pixels_and_lowers_the_confidence():
    (alone,), (contested,) = (found(twin=twin, masks=1, waves=1).poses for twin in ([CORNER], [CORNER, MASK]))
    assert alone.cues["contest"] == 0 < contested.cues["contest"]
    assert contested.confidence < alone.confidence


@pytest.mark.parametrize("on", [True, False])
def test_a_pose_found_again_on_a_new_mask_gains_odds(on):
    findings = found(merge=on)
    best = logit(max(pose.confidence for pose in findings.hypotheses))
    assert (findings.poses[0].cues["ranking"] > best + 0.1) == on


def test_another_pose_on_the_same_pixels_is_a_rival():
    alone, rivalled = (found(turns * 2, clear=1, variants=False).poses[0] for turns in ((NEAR, NEAR), (NEAR, FLIPPED)))
    assert alone.cues["rivalry"] == 0 < rivalled.cues["rivalry"]


def test_the_shared_plane_has_the_last_word(monkeypatch):
    monkeypatch.setattr(conclusion, "on_shared_plane", lambda poses, _, pull: [replace(p, t=p.t + pull) for p in poses])
    np.testing.assert_allclose(found(support=0.5).poses[0].t - found(support=0).poses[0].t, 0.5)


def test_a_tie_lowers_the_confidence_and_not_the_presence(monkeypatch):
    (clear,) = found(remask=False).poses
    monkeypatch.setattr("zs6d_bop.pipelines.hypotheses.distinct_from", lambda pose, *_: [pose])
    (tied,) = found(remask=False).poses
    assert tied.confidence < clear.confidence <= clear.presence == tied.presence


@pytest.mark.parametrize("shapes", [0, 3])
def test_shape_finds_what_the_matches_miss(shapes):
    photo, _ = on_table(bracket(), R, T)
    (pose,) = found((FLIPPED,) * 4, photo=photo, shapes=shapes, variants=False).poses
    assert (degrees_between(pose.R, R) < 3) == bool(shapes)


def test_depth_that_lies_leaves_the_pose_on_the_part_and_lowers_its_confidence():
    photo, _ = on_table(bracket(), R, T)
    (honest,), (lied,) = (found(photo=replace(photo, depth=photo.depth + far * MASK)).poses for far in (0, 40))
    assert np.linalg.norm(honest.t - T) < 1.5 and honest.confidence > 0.9
    assert np.linalg.norm(lied.t - T) < 8 and lied.confidence < 0.8


def test_a_hole_in_the_depth_gives_the_rgb_result():
    photo, _ = on_table(bracket(), R, T)
    hole = cv2.dilate(MASK.view(np.uint8), np.ones((9, 9)))
    (holed,), (plain,) = found(photo=replace(photo, depth=photo.depth * (1 - hole))).poses, found().poses
    np.testing.assert_allclose(holed.matrix("mm"), plain.matrix("mm"), atol=1e-6)
    assert holed.confidence == pytest.approx(plain.confidence)


@pytest.mark.parametrize(
    ("limits", "there"),
    [
        ({"box": (320, 150, 450, 280)}, True),
        ({"box": (0, 0, 300, 480)}, False),
        ({"within": (450, 650)}, True),
        ({"within": (620, 900)}, False),
    ],
)
def test_only_what_is_within_the_limits_is_reported(limits, there):
    assert len(found(photo=replace(PHOTO, **limits)).poses) == there


def test_a_narrow_range_tries_fewer_masks_and_finds_the_same_pose(monkeypatch):
    tried, retrieve = [], Scripted.retrieve
    monkeypatch.setattr(Scripted, "retrieve", lambda *given: tried.extend(given[1]) or retrieve(*given))
    clutter = [np.roll(CORNER, (40 * row, 40 * column), (0, 1)) for row in (10, 11) for column in range(16)]
    counts, places = [], []
    for within in (None, (0, np.inf), (450, 650)):
        tried.clear()
        (pose,) = found(detected=[MASK, *clutter], photo=replace(PHOTO, within=within), count=2, remask=False).poses
        counts.append(len(tried))
        places.append(pose.t)
    assert counts[0] == counts[1] > 1.2 * counts[2]
    assert np.allclose(places, places[0])
