import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from stage_tools import K

from zs6d_bop.geometry.camera import Window, project, rays
from zs6d_bop.geometry.rotations import AllRotations


@pytest.mark.parametrize("count", [25, 100, 600])
def test_any_prefix_of_the_views_covers_all_rotations_nearly_as_well_as_possible(count):
    views = Rotation.from_matrix(AllRotations(600).rotations()[:count]).as_quat()
    probes = Rotation.random(3000, random_state=1).as_quat()
    worst = 2 * np.arccos(np.abs(probes @ views.T).max(1).min())
    least_possible = (6 * np.pi / count) ** (1 / 3)  # balls of this radius have SO(3)'s volume between them
    assert worst < 1.5 * least_possible


def test_fewer_views_are_a_prefix_of_more():
    np.testing.assert_array_equal(AllRotations(40).rotations(), AllRotations(90).rotations()[:40])


def test_a_ball_in_the_photos_corner_is_round_and_centred_in_its_window():
    directions = rays(np.stack(np.meshgrid(np.arange(640.0), np.arange(480.0)), 2), K)
    centre = np.array([0.4, -0.28, 1]) / np.linalg.norm([0.4, -0.28, 1])
    mask = directions @ centre / np.linalg.norm(directions, axis=2) > np.cos(0.07)
    pixels = np.argwhere(Window.around_mask(mask, K, 200, 0.8).cover(mask, K) > 127)
    np.testing.assert_allclose(pixels.mean(0), 99.5, atol=1)
    np.testing.assert_allclose(np.linalg.eigvalsh(np.cov(pixels.T)) ** 0.5, 40, rtol=0.02)


@pytest.mark.parametrize("radius", [10, 200])
def test_a_crop_shows_a_point_where_its_camera_projects_it(radius):
    spot = np.zeros((480, 640), np.float32)
    spot[200, 400] = 1
    window = Window.around(rays(np.array([[395.0 - radius, 204 - radius], [395 + radius, 204 + radius]]), K), 100, 0.9)
    crop = window.crop(cv2.GaussianBlur(spot, (0, 0), 1), K)
    found = np.indices(crop.shape).reshape(2, -1)[::-1] @ crop.ravel() / crop.sum()
    np.testing.assert_allclose(found, project(window.turn @ rays(np.array([400.0, 200]), K), window.K), atol=0.5)


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_a_rolled_windows_crop_is_the_crop_turned(quarter_turns):
    picture = cv2.resize(np.random.default_rng(0).random((24, 32), np.float32), (640, 480))
    window = Window.around(rays(np.array([[400.0, 100], [480, 150]]), K), 100, 0.9)
    turned = np.rot90(window.crop(picture, K), quarter_turns)
    np.testing.assert_allclose(window.rolled(quarter_turns).crop(picture, K), turned, atol=0.01)
