import numpy as np
import pytest
from bop_eval.datasets.bop import BopDataset
from bop_eval.datasets.spec import DatasetSpec
from bop_eval.datasets.truth import GroundTruth

from zs6d_bop.geometry.camera import rays
from zs6d_bop.render.surface import draw_surface


@pytest.fixture(scope="module")
def demo(demo_path):
    return BopDataset(DatasetSpec(path=str(demo_path)))


def test_it_has_every_kind_of_object_and_some_occlusion(demo):
    meshes = [demo.mesh(obj_id) for obj_id in demo.object_ids]
    assert {(mesh.texture is not None, mesh.coloured) for mesh in meshes} == {
        (True, True),
        (False, True),
        (False, False),
    }
    assert max(count for counts in demo.targets().values() for count in counts.values()) == 2
    assert min(one.visibility for image in demo.targets() for one in GroundTruth(demo).instances(image)) < 0.7


def test_masks_and_depth_agree_with_the_written_meshes_and_poses(demo):
    truth, image = GroundTruth(demo), demo.images()[1]
    for one in truth.instances(image):
        surface = draw_surface(demo.mesh(one.obj_id), one.R, one.t, demo.K(image), 480, 640)
        y, x = np.nonzero(truth.visible_mask(image, one.gt_id))
        seen = rays(np.c_[x, y].astype(float), demo.K(image)) * demo.depth(image)[y, x, None]
        assert np.quantile(np.abs((seen - one.t) @ one.R - surface.coordinates[y, x]), 0.99) < 0.2


@pytest.mark.parametrize("obj_id", [3, 4])
def test_the_stated_symmetries_hold(demo, obj_id):
    R, t, K = np.array([[1.0, 0, 0], [0, -0.6, -0.8], [0, 0.8, -0.6]]), np.array([0, 0, 500]), demo.K(demo.images()[0])
    turns = demo.symmetries(obj_id).transforms(5)
    first, *others = (draw_surface(demo.mesh(obj_id), R @ turn[:3, :3], t, K, 480, 640).mask for turn in turns)
    assert others and all((first & other).sum() / (first | other).sum() > 0.99 for other in others)
