"""`multiview=true`, with plug-ins whose answers are known."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from bop_eval.datasets.truth import GroundTruth
from bop_eval.run.rows import shown_in_image
from bop_eval.scoring.results import read_results
from harness_tools import CHEAP, only_csv, poses_in, scores_in, snapshot
from toy_bop import edit_json, open_set
from toy_rig import write_rig

from zs6d_bop.records import Pose

TRIANGULATOR = """
import json
import numpy as np
from zs6d_bop.records import Pose

class Triangulator:
    # Meets the lines of sight through the centres of the first masks of object 2.
    NEEDS = ("detections", "views")

    def __call__(self, task):
        with open("seen.jsonl", "a") as seen:
            print(json.dumps([[view.photo.rgb.shape[1], view.depth is not None] for view in task.views]), file=seen)
        across, origins = [], []
        for view in task.views:
            y, x = np.nonzero(next(found.mask for found in view.detections if found.object == 2))
            ray = view.photo.R.T @ np.linalg.solve(view.photo.K, [x.mean(), y.mean(), 1])
            across.append(np.eye(3) - np.outer(ray, ray) / (ray @ ray))
            origins.append(across[-1] @ -view.photo.R.T @ view.photo.t)
        return [Pose(2, np.eye(3), np.linalg.lstsq(sum(across), sum(origins))[0], 1.0)]
"""
RIG = ["dataset.path=rig", "multiview=true", "detector=gt", "report=false"]
VIEWS = ["eval", "estimator._target_=triangulator.Triangulator", *RIG]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    return write_rig(tmp_path_factory.mktemp("rigs") / "rig", "itoddmv")


@pytest.fixture
def rig(written, workspace):
    """Three grey cameras of different sizes, of which the first has depth."""
    (workspace / "triangulator.py").write_text(TRIANGULATOR)
    return open_set(shutil.copytree(written, workspace / "rig"))


def seen(workspace):
    return json.loads((workspace / "seen.jsonl").read_text().splitlines()[-1])


def misses(folder, dataset):
    """For each row, the mm to the nearest instance of its object."""
    truth = GroundTruth(dataset)
    return [
        min(np.linalg.norm(row.t - one.t) for one in truth.instances(row.image) if one.obj_id == row.obj_id)
        for row in read_results(only_csv(folder))
    ]


def test_an_estimator_gets_all_views_and_its_poses_come_back_in_the_scored_camera(rig, workspace, zs6d):
    assert "up to 3 views at once" in zs6d(*VIEWS, "depth=true", "task=detection", "report=true", "out=all")
    assert seen(workspace) == [[160, True], [200, False], [144, False]]
    assert only_csv("all").name == "triangulator_rig-val_gtmasks-rgbd-detection-multiview-sensor-3dlong.csv"
    assert len(misses("all", rig)) == 4 and max(misses("all", rig)) < 12

    zs6d(*VIEWS, "dataset.sensor=cam1", "dataset.sensors=[3dlong,cam0]", "out=others")
    assert seen(workspace) == [[160, False], [200, False]]
    assert len(misses("others", rig)) == 4 and max(misses("others", rig.seen_by("cam1"))) < 12


def test_a_cameras_pose_is_in_the_cache_key_and_shards_split_by_group(rig, workspace, zs6d):
    everything = [*VIEWS, "depth=true", "task=detection"]
    zs6d(*everything, "out=first")
    edit_json(
        rig.scene_folder(2) / "scene_camera_cam1.json", lambda cameras: cameras["1"].update(cam_t_w2c=[0, 30, 600])
    )
    zs6d(*everything, "out=moved")
    assert [old != new for old, new in zip(poses_in("first"), poses_in("moved"))] == [False, False, False, True]
    shutil.rmtree(workspace / "cache" / "store-v1")
    zs6d(*everything, "cluster.shards=2", "out=shards")
    assert poses_in("shards") == poses_in("moved")
    assert len((workspace / "seen.jsonl").read_text().splitlines()) == 4 + 1 + 4


@pytest.fixture
def one_camera(workspace):
    """A set whose scenes' images 0, 1 and 2 are the rig's three views of one bin."""
    rig, root = open_set(write_rig(workspace / "rig")), workspace / "still"
    shutil.copytree(rig.root, root, ignore=shutil.ignore_patterns("val*"))
    for scene_id in (1, 2):
        scene, tables = root / "test" / f"{scene_id:06d}", {}
        for im_id, sensor in enumerate(("photoneo", "cam1", "cam2")):
            for path in rig.scene_folder(scene_id).glob(f"*_{sensor}/000001*"):
                folder = scene / path.parent.name.removesuffix(f"_{sensor}")
                folder.mkdir(parents=True, exist_ok=True)
                shutil.copy(path, folder / f"{im_id:06d}{path.name[6:]}")
            for path in rig.scene_folder(scene_id).glob(f"*_{sensor}.json"):
                tables.setdefault(path.name.replace(f"_{sensor}", ""), {})[im_id] = json.loads(path.read_text())["1"]
        for name, table in tables.items():
            (scene / name).write_text(json.dumps(table))
    groups = [{"scene_id": scene_id, "im_id": [["default", im_id] for im_id in range(3)]} for scene_id in (1, 2)]
    groups.append({"scene_id": 2, "im_id": [["default", 2], ["default", 0]]})
    (root / "test_targets_multiview_bop25.json").write_text(json.dumps(groups))
    return open_set(root)


def test_a_single_view_estimators_poses_are_joined_and_every_image_gets_them(one_camera, zs6d):
    keys = ["eval", *CHEAP, "dataset.path=still", "task=detection"]
    zs6d(*keys, "out=alone")
    zs6d(*keys, "multiview=true", "out=together")
    rows = read_results(only_csv("together"))
    assert len(rows) == 6 * 7 > len(poses_in("alone"))  # each image also gets the part that is hidden in it
    assert max(misses("together", one_camera)) < 35
    assert len({row.time for row in rows}) <= 2 and scores_in("together")["bop24_mAP"] > 0


def test_a_study_pairs_one_view_with_several(one_camera, zs6d):
    zs6d(
        "sweep",
        *CHEAP,
        "dataset.path=still",
        "multiview=false,true",
        "targets=test_targets_multiview_bop25.json",
        "out=tables",
    )
    frame = pd.read_csv("tables/sweep.csv")
    assert frame.gain[1] == pytest.approx(frame.ar[1] - frame.ar[0], abs=1e-4) and "3 views" in frame.notes[1]


def test_an_image_gets_no_row_for_what_is_outside_it_nor_a_hidden_one_past_its_count(rig):
    places = {
        "hidden": (0, 0, 900),
        "front": (0, 0, 400),
        "aside": (150, 0, 600),
        "outside": (900, 0, 600),
        "behind": (0, 0, -400),
    }
    poses = {
        Pose(1, np.eye(3), np.array(t, float), 0.9 - 0.01 * rank): name for rank, (name, t) in enumerate(places.items())
    }
    image = rig.images()[0]

    def shown(count):
        return [poses[pose] for pose in shown_in_image(list(poses), rig.K(image), (160, 120), {1: count}, rig.mesh)]

    assert shown(None) == shown(3) == ["hidden", "front", "aside"] and shown(2) == shown(1) == ["front", "aside"]


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        (lambda camera: camera.pop("cam_R_w2c"), [], "image 1 of scene 2 has no cam_R_w2c"),
        (lambda camera: camera.update(cam_R_w2c=[1, 0, 0, 0, 1, 0, 0, 0, -1]), [], "is not a rotation"),
        (
            len,
            ["depth=true", "dataset.sensors=[cam0,cam1]"],
            "no view in the group of cam0's image 0 of scene 1 has a depth",
        ),
        (len, ["dataset.sensors=[cam3]"], "may hold 3dlong, cam0, cam1, not 'cam3'"),
        (len, ["dataset.sensors=[cam0]", "multiview=false"], "is for multiview=true"),
        (len, ["dataset.path=cache/datasets/demo"], "lacks test_targets_multiview_bop25.json"),
    ],
)
def test_a_fault_gets_one_line_before_any_work(rig, workspace, zs6d, change, keys, message):
    edit_json(rig.scene_folder(2) / "scene_camera_cam0.json", lambda cameras: change(cameras["1"]))
    assert message in zs6d(*VIEWS, *keys, fails=True)
    assert not snapshot(workspace, "seen.jsonl")
