"""6D detection, and sets with several sensors: against bop_toolkit's recorded scores, and cases worked by hand."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from bop_eval.datasets.bop import BopDataset
from bop_eval.datasets.groups import ViewId
from bop_eval.datasets.spec import DatasetSpec, known_spec
from bop_eval.datasets.targets import ImageId
from bop_eval.datasets.truth import GroundTruth
from bop_eval.scoring.pose_detection import evaluate_detection
from bop_eval.scoring.results import write_results
from bop_eval.scoring.toolkit import ToolkitScorer
from toy_bop import BOX, CONE, LUMP, edit_json, noisy_estimates, open_set, true_estimates
from toy_rig import SETS, flawed_results, write_rig

from zs6d_bop.errors import InputError

# scores_bop24.json, as bop_toolkit cea62d6's eval_bop24_pose.py wrote it for `flawed_results` on each `write_rig`.
TOOLKIT_SCORES = Path(__file__).with_name("toolkit_detection_scores.json")


@pytest.fixture(scope="module")
def rigs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rigs")
    return {name: write_rig(folder / name, name) for name in SETS}


@pytest.fixture
def rig(rigs, tmp_path):
    """A copy under a name that has no preset."""
    return shutil.copytree(rigs["ipd"], tmp_path / "cell")


@pytest.mark.parametrize("name", SETS)
def test_every_score_is_the_toolkits(rigs, name, tmp_path, zs6d, monkeypatch):
    monkeypatch.setenv("BOP_PATH", str(rigs[name].parent))
    write_results(results := tmp_path / f"flawed_{name}-val.csv", flawed_results(open_set(rigs[name])))
    scores, expected = json.loads(zs6d("score", results, "--json")), json.loads(TOOLKIT_SCORES.read_text())[name]
    assert {key: scores[key] for key in expected} == pytest.approx(expected, abs=1e-9)
    assert "bop19_average_recall_vsd" not in scores
    assert f"BOP25 mAP {expected['bop25_mAP']:.4f}" in zs6d("score", results)


@pytest.mark.skipif(not os.environ.get("BOP_TOOLKIT_PATH"), reason="needs BOP_TOOLKIT_PATH and BOP_TOOLKIT_PYTHON")
def test_a_live_toolkit_reads_the_layout_and_gives_the_same_verdicts(rigs, tmp_path):
    dataset = open_set(rigs["xyzibd"])
    estimates, targets = flawed_results(dataset, seed=1), dataset.targets(task="detection")
    write_results(results := tmp_path / "flawed_xyzibd-val.csv", estimates)
    theirs, ours = ToolkitScorer().detection(dataset, results, targets), evaluate_detection(dataset, estimates, targets)
    np.testing.assert_equal(theirs.verdicts, ours.verdicts)
    assert theirs.scores() == ours.scores()


def test_an_absent_objects_rows_cost_no_map_but_are_counted_as_false(toy):
    for name in ("scene_gt.json", "scene_gt_info.json"):
        edit_json(toy.scene_folder(1) / name, lambda entries: entries["0"].pop())  # the cone
    dataset, first = open_set(toy.root), ImageId(1, 0)
    rows = true_estimates(dataset)
    rows.append(rows[0]._replace(obj_id=CONE, score=0.95))
    precision = evaluate_detection(dataset, rows, dataset.targets(task="detection"))
    assert rows[-1].image == first and precision.overall() == 1
    assert precision.outcomes() == {"right": 23, "missed": 0, "false": 1}
    assert precision.pooled_curve() == pytest.approx(np.full(101, 23 / 24))
    assert "Of the 7 rows that score 0.9 or more, 6 are of an object that is in their image" in precision.notes[-1]


def test_drawing_an_image_twice_is_as_having_it_twice(toy):
    rows = noisy_estimates(toy, 0, copies=2)
    shutil.copytree(toy.scene_folder(2), toy.scene_folder(3))
    twice = rows + [row._replace(scene_id=3) for row in rows if row.scene_id == 2]
    once = evaluate_detection(toy, rows, toy.targets())
    repeated = evaluate_detection(toy, twice, {image: {} for image in toy.images()})
    assert once.overall(np.repeat([1.0, 2.0], 3)) == pytest.approx(repeated.overall())
    assert once.overall() != pytest.approx(repeated.overall())
    low, high = once.interval()
    assert low < once.overall() < high and once.difference(once) == (0, 0, 0)


def test_detection_takes_only_the_images_from_any_targets(toy):
    nothing_told = dict.fromkeys((LUMP, BOX, CONE))
    assert toy.targets(task="detection") == dict.fromkeys(toy.images(), nothing_told)
    (toy.root / "test_targets_bop24.json").write_text('[{"scene_id": 2, "im_id": 1}]')
    assert toy.targets(task="detection") == {(2, 1): nothing_told} and len(toy.targets()) == 6


def test_each_sensor_has_its_own_photos_cameras_and_truth(rigs):
    dataset, image = BopDataset(replace(known_spec("itoddmv"), path=str(rigs["itoddmv"]), split="val")), ImageId(2, 1)
    other = dataset.seen_by("cam0")
    assert dataset.photo(image, with_depth=True).depth.shape == (120, 160)
    assert other.photo(image).rgb.shape == (150, 200, 3) and other.without_depth([image]) == [image]
    in_world = []
    for one in (dataset, other):
        camera, instance = one.world_to_camera(image), GroundTruth(one).instances(image)[2]
        in_world.append(camera.R.T @ (instance.t - camera.t))
        assert GroundTruth(one).visible_mask(image, 2).shape == one.image_size(image)[::-1]
    np.testing.assert_allclose(*in_world)


def test_rows_for_another_sensor_are_scored_on_it_and_are_no_submission(rigs, tmp_path, zs6d):
    dataset = open_set(rigs["ipd"]).seen_by("cam1")
    tagged, plain = tmp_path / "true_ipd-val_sensor-cam1.csv", tmp_path / "true_ipd-val.csv"
    for path in (tagged, plain):
        write_results(path, true_estimates(dataset))

    def precision(*arguments):
        return json.loads(zs6d("score", *arguments, "--data", dataset.root, "--json"))["bop25_mAP_mm"]

    assert precision(tagged) == precision(plain, "--sensor", "cam1") == 1 and precision(plain) == 0
    assert "its sensors are cam1, cam2, photoneo" in zs6d(
        "score", plain, "--data", dataset.root, "--sensor", "x", fails=True
    )


def test_without_a_preset_the_groups_name_the_scored_sensor(rig):
    assert open_set(rig).sensor == "photoneo"
    (rig / "val_targets_multiview_bop25.json").unlink()
    with pytest.raises(InputError, match="has the sensors cam1, cam2, photoneo: name one"):
        open_set(rig)
    groups = BopDataset(DatasetSpec(path=str(rig), sensor="cam2")).groups()
    assert groups[1] == tuple(ViewId(sensor, ImageId(1, 1)) for sensor in ("cam2", "cam1", "photoneo"))


def test_a_spare_camera_file_makes_no_second_sensor(toy):
    shutil.copy(toy.scene_folder(1) / "scene_camera.json", toy.scene_folder(1) / "scene_camera_old.json")
    assert open_set(toy.root).photo_path(ImageId(1, 0)).parent.name == "rgb"


def test_repeated_groups_and_views_count_once(toy):
    views = [["default", 0], ["default", 2], ["default", 0]]
    groups = [{"scene_id": 2, "im_id": views}, {"scene_id": 2, "im_id": views[1:]}]
    (toy.root / "test_targets_multiview_bop25.json").write_text(json.dumps(groups))
    assert toy.groups() == [(("default", (2, 0)), ("default", (2, 2)))]
    assert toy.targets("test_targets_multiview_bop25.json") == {
        image: toy.targets()[image] for image in [(2, 0), (2, 2)]
    }


def test_a_misspelt_sensor_in_a_group_is_named(rig):
    edit_json(rig / "val_targets_multiview_bop25.json", lambda groups: groups[2]["im_id"].append(["Cam1", 0]))
    with pytest.raises(InputError, match="names the sensor 'Cam1', but the set's are cam1, cam2, photoneo"):
        open_set(rig).groups()


def test_the_check_names_an_image_with_more_rows_than_count(rigs, tmp_path, zs6d):
    for name, limit in (("ipd", 100), ("xyzibd", 200)):
        write_results(results := tmp_path / f"flawed_{name}-val.csv", flawed_results(open_set(rigs[name])))
        printed = zs6d("check", results, "--data", rigs[name])
        assert f"only the {limit} best count" in printed and printed.endswith(": fit to submit\n")
