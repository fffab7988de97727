import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from zs6d_bop.errors import InputError
from zs6d_bop.geometry.icosphere import Icosphere


def viewpoints(sampler):
    return -sampler.rotations()[:, 2]


def angles_to_nearest(points, others=None):
    cosines = points @ points.T - 2 * np.eye(len(points)) if others is None else points @ others.T
    return np.degrees(np.arccos(cosines.max(1).clip(-1, 1)))


@pytest.mark.parametrize(("count", "edge"), [(12, 63.435), (42, 31.717)])
def test_prefixes_are_whole_icospheres(count, edge):
    points = viewpoints(Icosphere(300))[:count]
    assert angles_to_nearest(points) == pytest.approx(edge, abs=1e-3)
    assert points.sum(0) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("settings", [{}, {"min_elevation": 5}, {"rolls": 6}])
def test_fewer_views_are_a_prefix_of_proper_rotations(settings):
    many = Icosphere(300, **settings).rotations()
    assert np.array_equal(Icosphere(77, **settings).rotations(), many[:77])
    assert np.allclose(many @ many.transpose(0, 2, 1), np.eye(3))
    assert np.allclose(np.linalg.det(many), 1)
    assert len(np.unique(many.round(6) + 0, axis=0)) == 300


@pytest.mark.parametrize("count", [20, 50, 100, 200, 300])
def test_any_prefix_leaves_no_large_gap(count):
    probes = Rotation.random(3000, rng=0).apply([0, 0, 1])
    ideal = np.degrees(np.arccos(1 - 2 / count))  # the radius of equal caps whose areas add up to the sphere's
    assert angles_to_nearest(probes, viewpoints(Icosphere(count))).max() < 1.7 * ideal


def test_the_upper_hemisphere_is_upright_and_starts_at_seven_degrees():
    rotations = Icosphere(301, min_elevation=5).rotations()  # as many as ZS6D's list for LM-O has
    assert 6.5 < np.degrees(np.arcsin(-rotations[:, 2, 2].max())) < 8.5
    up_in_picture = rotations @ [0, 0, 1]
    assert np.allclose(up_in_picture[:, 0], 0)
    assert (up_in_picture[:, 1] <= 1e-9).all()


def test_rolls_cover_all_rotations():
    probes = Rotation.random(500, rng=0).as_quat()
    views = Rotation.from_matrix(Icosphere(504, rolls=12).rotations()).as_quat()
    assert np.degrees(2 * np.arccos(np.abs(probes @ views.T).max(1))).max() < 30


@pytest.mark.parametrize("settings", [{"count": 0}, {"count": 3000}, {"min_elevation": 89}, {"rolls": 0}])
def test_impossible_settings_are_refused(settings):
    with pytest.raises(InputError, match=r"views\."):
        Icosphere(**settings)
