import json
import shutil

import numpy as np
import pytest
from bop_eval.datasets.spec import known_spec
from bop_eval.datasets.targets import ImageId, write_targets
from bop_eval.scoring.evaluate import evaluate
from bop_eval.scoring.names import dataset_for, result_name
from PIL import Image
from toy_bop import BOX, CONE, LUMP, edit_json, open_set, true_estimates

from zs6d_bop.errors import InputError

FIRST = ImageId(1, 0)


def test_targets_are_thinned_by_image(toy, tmp_path):
    assert list(toy.targets(every=2, limit=2)) == [(1, 0), (1, 2)]
    assert toy.targets()[FIRST] == {LUMP: 1, BOX: 2, CONE: 1}
    write_targets(tmp_path / "some.json", toy.targets(every=4))
    assert toy.targets(tmp_path / "some.json") == toy.targets(every=4)


def test_without_a_targets_file_nothing_comes_from_the_ground_truth(toy):
    estimates = true_estimates(toy)
    (toy.root / "test_targets_bop19.json").unlink()
    assert toy.targets() == {image: {LUMP: None, BOX: None, CONE: None} for image in toy.images()}
    assert evaluate(toy, estimates).ar == 1
    (toy.root / "test_targets_bop24.json").write_text(json.dumps([{"scene_id": 2, "im_id": 1}]))
    assert list(toy.targets()) == [(2, 1)]


def test_the_estimators_side_needs_no_annotation(toy):
    for scene in (toy.scene_folder(1), toy.scene_folder(2)):
        for path in scene.glob("scene_gt*"):
            path.unlink()
    toy.require_inputs(toy.targets())
    assert toy.photo(FIRST).rgb.shape == (240, 320, 3)
    assert len(toy.symmetries(BOX).discrete) == 3
    with pytest.raises(InputError, match="cannot be scored"):
        evaluate(toy, [])


def test_a_set_like_itodd_is_found_by_the_results_name(toy, tmp_path, monkeypatch):
    photo, depth = toy.photo(FIRST).rgb, toy.depth(FIRST)
    for folder, pixels in {"gray": photo[..., 0], "depth": (depth * 10).round().astype(np.uint16)}.items():
        (toy.scene_folder(1) / folder).mkdir(exist_ok=True)
        Image.fromarray(pixels).save(toy.scene_folder(1) / folder / "000000.tif")
    (toy.scene_folder(1) / "depth" / "000000.png").unlink()
    shutil.rmtree(toy.scene_folder(1) / "rgb")
    (toy.root / "test").rename(toy.root / "val")
    monkeypatch.setenv("BOP_PATH", str(toy.root.rename(toy.root.with_name("itodd")).parent))
    dataset = dataset_for(tmp_path / "my_method_itodd-val_v2.csv")
    assert (dataset.split, dataset.spec.vsd_delta, dataset.is_symmetric(3)) == ("val", 5, True)
    np.testing.assert_array_equal(dataset.photo(FIRST).rgb, photo)
    np.testing.assert_array_equal(dataset.depth(FIRST), depth)
    assert open_set(dataset.root).spec.vsd_delta == 5
    with pytest.raises(InputError, match="no folder for the split test"):
        dataset_for(tmp_path / "mine_itodd-test.csv")


@pytest.mark.parametrize(
    ("folder", "split", "name"),
    [
        ("tless", "test_primesense", "a-b_tless-test.csv"),
        ("tless", "test_kinect", "a-b_tless-test-kinect.csv"),
        ("hb", "val_primesense", "a-b_hb-val-primesense.csv"),
        ("my_parts-2", "test", "a-b_myparts2-test.csv"),
    ],
)
def test_a_results_name_leads_back_to_its_split(toy, tmp_path, folder, split, name):
    (toy.root / "test").rename(toy.root / split)
    root = toy.root.rename(toy.root.with_name(folder))
    dataset = dataset_for(tmp_path / name, root)
    assert (dataset.split, result_name("a_b", dataset)) == (split, name)


def test_a_result_is_not_scored_on_another_known_set(toy, tmp_path):
    with pytest.raises(InputError, match=r"result on YCB-V, but .* holds LM-O"):
        dataset_for(tmp_path / "mine_ycbv-test.csv", toy.root.rename(toy.root.with_name("lmo")))


def test_the_seven_core_sets_have_configs():
    specs = [known_spec(name) for name in ("lmo", "ycbv", "tless", "tudl", "icbin", "itodd", "hb")]
    assert all(spec.split and spec.image_size and spec.symmetric_ids is not None for spec in specs)
    assert known_spec("folder") is None


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("test/000001/scene_gt.json", lambda gt: gt.pop("1"), "scene_gt.json has no entry for image 1"),
        ("test/000001/scene_gt.json", lambda gt: gt["0"][0]["cam_R_m2c"].pop(), "scene_gt.json is not in BOP's"),
        ("test/000001/scene_gt_info.json", lambda info: info["0"].pop(), "scene_gt_info.json is not in BOP's"),
        ("test/000001/scene_camera.json", lambda cameras: cameras["0"].pop("cam_K"), "lacks the entry 'cam_K'"),
        ("models_eval/models_info.json", lambda info: info["1"].update(diameter=0), "diameter of object 1"),
        ("test_targets_bop19.json", lambda targets: targets[0].update(obj_id=9), "names object 9"),
        ("test_targets_bop19.json", list.clear, "holds no target"),
    ],
)
def test_a_damaged_file_is_named(toy, file, damage, message):
    estimates = true_estimates(toy)
    edit_json(toy.root / file, damage)
    with pytest.raises(InputError, match=message):
        evaluate(open_set(toy.root), estimates)


def test_a_missing_photo_is_found_before_a_run(toy):
    toy.photo_path(ImageId(2, 2)).unlink()
    with pytest.raises(InputError, match="photo of image 2 of scene 2"):
        toy.require_inputs(toy.targets())
