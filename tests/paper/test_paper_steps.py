"""Binning, pairing and PnP, each against a case whose answer is known."""

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation
from torch.nn import functional

from zs6d_bop.coarse.paper_features import GlobalDescriber, log_bin
from zs6d_bop.coarse.paper_matcher import Square
from zs6d_bop.coarse.paper_pairs import cluster_leaders, mutual_neighbours
from zs6d_bop.coarse.paper_pnp import OpenCvSolver
from zs6d_bop.geometry.camera import project
from zs6d_bop.networks.vit import Facets
from zs6d_bop.records import Matches

K = np.array([[600.0, 0, 320], [0, 600, 240], [0, 0, 1]])


def test_binning_gives_the_published_size():
    assert log_bin(torch.zeros(5, 5, 384), 2).shape == (5, 5, 6528)
    assert log_bin(torch.zeros(5, 5, 384), 0).shape == (5, 5, 384)


@pytest.mark.parametrize(("row", "column"), [(5, 4), (0, 0), (10, 7)])
def test_bins_are_the_neighbours_and_the_means_three_away(row, column):
    values = np.random.default_rng(0).normal(size=(11, 9))

    def mean_near(down, right, radius):
        y, x = np.clip(row + down, 0, 10), np.clip(column + right, 0, 8)
        return values[max(y - radius, 0) : y + radius + 1, max(x - radius, 0) : x + radius + 1].mean()

    steps = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)]
    expected = [mean_near(*step, 0) for step in steps] + [mean_near(3 * y, 3 * x, 1) for y, x in steps if y or x]
    assert sorted(log_bin(torch.tensor(values)[..., None], 2)[row, column].tolist()) == pytest.approx(sorted(expected))


def test_a_one_sided_neighbour_is_no_pair():
    def on_circle(*degrees):
        return torch.tensor([[np.cos(angle), np.sin(angle)] for angle in np.radians(degrees)])

    here, there = mutual_neighbours(on_circle(0, 20, 90), on_circle(100, 5, 200))
    assert (here.tolist(), there.tolist()) == ([0, 2], [1, 0])


def test_each_cluster_keeps_its_most_salient_pair():
    torch.manual_seed(0)
    groups = torch.arange(40) % 2
    descriptors = functional.one_hot(groups, 8) + 0.05 * torch.randn(40, 8)
    saliency = np.where(groups == 0, 0.5, 0.1) + np.arange(40) / 1000
    assert cluster_leaders(descriptors, saliency, 2).tolist() == [38, 39]
    assert cluster_leaders(descriptors[:3], saliency[:3], 20).tolist() == [2, 0, 1]


def test_a_square_at_the_border_is_padded_on_that_side_alone():
    mask = np.zeros((100, 100), bool)
    mask[20:56, :10] = True
    cut = Square.around(mask).cut(mask)
    assert cut.shape == (40, 40)
    assert cut.sum() == cut[2:38, 15:25].sum() == mask.sum()


@pytest.mark.parametrize("seed", range(3))
def test_pnp_recovers_a_pose_among_outliers(seed):
    rng = np.random.default_rng(seed)
    origin = np.array([9000, 0, -4000])
    points, R = rng.uniform(-50, 50, (20, 3)) + origin, Rotation.random(rng=rng).as_matrix()
    t = [30, -20, 600] - R @ origin
    pixels = project(points @ R.T + t, K)
    pixels[:5] += rng.choice([-1, 1], (5, 2)) * rng.uniform(30, 80, (5, 2))
    found_R, found_t, inliers = OpenCvSolver()(Matches(0, pixels, points, 1.0), K, seed)
    assert np.abs(points @ found_R.T + found_t - (points @ R.T + t)).max() < 0.01
    assert inliers == 0.75


@pytest.mark.parametrize("count", [0, 3, 4, 5, 20])
def test_pnp_invents_no_pose_from_one_point(count):
    pixels = np.random.default_rng(0).uniform(0, 400, (count, 2))
    assert OpenCvSolver()(Matches(0, pixels, np.ones((count, 3)), 1.0), K, 0) is None


def test_a_sketch_keeps_the_cosines_of_the_joined_tokens():
    torch.manual_seed(0)
    tokens = torch.randn(200, 384)
    moved = [torch.cat([tokens[:still], tokens[still:].roll(1, 0)]) for still in (200, 150, 50, 0)]
    blocks = [Facets(*[torch.stack(moved)] * 4)]
    sketches, joined, means = (
        GlobalDescriber(0, "key", way).pool(blocks).astype(float) for way in ("sketch", "flat", "mean")
    )
    assert sketches.shape == (4, 384)
    assert joined @ joined[0] == pytest.approx([1, 0.75, 0.25, 0], abs=0.02)
    assert sketches @ sketches[0] == pytest.approx(joined @ joined[0], abs=3 / 384**0.5)
    assert means @ means[0] == pytest.approx(1, abs=0.01)
