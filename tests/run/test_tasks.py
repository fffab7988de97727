"""Runs with depth, and runs of 6D detection."""

import json

import numpy as np
import pandas as pd
import pytest
from bop_eval.run.config import read_config
from bop_eval.scoring.results import read_results
from harness_tools import CHEAP, only_csv, poses_in, scores_in
from PIL import Image
from toy_bop import WALL, edit_json, write_set
from toy_rig import write_rig

PLUGINS = """
import numpy as np
from zs6d_bop.records import Pose

class Probe:
    def __call__(self, task):
        depth = task.photo.depth
        assert task.depth is depth and (depth is None or depth.dtype == np.float32)
        return [Pose(1, np.eye(3), [0, 0, 1] if depth is None else depth[0, :3], 1.0)]

class Guesser:
    def __call__(self, task):
        assert list(task.counts) == list(task.catalogue) and set(task.counts.values()) == {None}
        return [Pose(1, np.eye(3), [0, 0, 500 + guess], guess / 250) for guess in range(250)]
"""
PROBE = ["eval", "estimator._target_=plugins.Probe", "dataset.path=toy", "limit=1", "report=false"]


@pytest.fixture
def toy(workspace):
    (workspace / "plugins.py").write_text(PLUGINS)
    return write_set(workspace / "toy")


def test_depth_reaches_the_method_in_millimetres_and_only_on_request(toy, zs6d):
    assert "RGB-D" not in zs6d(*PROBE, "out=rgb") and poses_in("rgb")[0][5] == [0, 0, 1]
    assert "RGB-D" in zs6d(*PROBE, "depth=true", "out=rgbd") and poses_in("rgbd")[0][5] == [WALL] * 3
    assert only_csv("rgbd").name == "probe_toy-test_partial-rgbd.csv"

    edit_json(toy.scene_folder(1) / "scene_camera.json", lambda cameras: cameras["0"].update(depth_scale=0.11))
    zs6d(*PROBE, "depth=true", "out=scaled")
    assert poses_in("scaled")[0][5] == pytest.approx([1.1 * WALL] * 3)

    path = toy.scene_folder(1) / "depth" / "000000.png"
    steps = np.array(Image.open(path), np.float32)
    steps[0, :3] = np.nan, np.inf, -5
    Image.fromarray(steps).save(path.with_suffix(".tif"))
    path.unlink()
    zs6d(*PROBE, "depth=true", "out=holes")
    assert poses_in("holes")[0][5] == [0, 0, 0]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "the depth of image 2 of scene 2 is missing from"),
        (lambda path: Image.new("L", (320, 240)).save(path), "000002.png: it is an 8-bit or colour picture"),
        (lambda path: Image.new("I;16", (320, 180)).save(path), "000002.png is 320x180"),
    ],
)
def test_bad_depth_is_refused_before_the_first_image(toy, workspace, zs6d, damage, message):
    damage(toy.scene_folder(2) / "depth" / "000002.png")
    assert message in zs6d(*PROBE, "limit=6", "depth=true", fails=True)
    assert not (workspace / "results").exists()


def test_detection_is_told_nothing_and_keeps_the_best_up_to_the_limit(toy, workspace, zs6d):
    edit_json(toy.root / "test_targets_bop19.json", lambda targets: targets.pop(0))
    guesser = ["eval", "estimator._target_=plugins.Guesser", "task=detection", "limit=1", "report=false"]
    zs6d(*guesser, "dataset.path=toy", "out=toy run")
    assert [row.score for row in read_results(only_csv("toy run"))] == [guess / 250 for guess in range(249, 149, -1)]
    write_rig(workspace / "xyzibd", "xyzibd")
    zs6d(*guesser, "dataset.path=xyzibd", "out=bin")
    assert len(poses_in("bin")) == 200


def test_a_detection_run_is_scored_by_map_and_reported(workspace, zs6d):
    printed = zs6d("eval", *CHEAP, "task=detection", "report=true", "out=run")
    scores = scores_in("run")
    assert only_csv("run").name == "depthcentroid_demo-test_gtmasks-rgbd-detection.csv"
    assert 0 < scores["bop24_mAP"] < 1 and f"BOP24 mAP {scores['bop24_mAP']:.4f}" in printed
    assert scores.items() <= json.loads(zs6d("score", only_csv("run"), "--json")).items()
    assert "Precision against recall" in (workspace / "run" / "report.html").read_text(encoding="utf-8")


def test_detection_reports_doubtful_poses_unless_told_otherwise():
    def threshold(*overrides):
        return read_config(overrides).method().verifier.threshold

    assert (
        threshold("task=detection") == 0 < threshold() and threshold("task=detection", "verifier.threshold=0.5") == 0.5
    )
    assert threshold("task=detection", "method=paper", "verifier=default") == 0
    assert read_config(["task=detection"]).method().verifier.doubtful and not read_config([]).method().verifier.doubtful
    for overrides in (["method=paper"], ["verifier=null"]):
        assert read_config(["task=detection", *overrides]).method().verifier is None


def test_a_study_compares_map_and_keeps_it_apart_from_ar(workspace, zs6d):
    printed = zs6d("sweep", *CHEAP, "task=localisation,detection", "estimator.behind=0.2,0.5", "out=tables")
    frame = pd.read_csv("tables/sweep.csv").set_index("task")
    told, untold = frame.loc["localisation"], frame.loc["detection"]
    assert told["map"].isna().all() and untold.ar.isna().all() and "mAP first comes within" in printed
    assert untold.gain.iloc[1] == pytest.approx(untold["map"].diff().iloc[1], abs=1e-4) != 0
    zs6d("eval", *CHEAP, "task=detection", "out=run")
    assert untold["map"].iloc[0] == pytest.approx(scores_in("run")["bop24_mAP"], abs=1e-4)


def test_a_run_on_another_sensor_says_so(workspace, zs6d):
    write_rig(workspace / "ipd")
    keys = ["eval", *CHEAP, "dataset=ipd", "dataset.path=ipd", "dataset.split=val", "task=detection", "report=true"]
    zs6d(*keys, "out=usual")
    assert "sensor cam1" in zs6d(*keys, "dataset.sensor=cam1", "out=other")
    assert only_csv("other").name == "depthcentroid_ipd-val_gtmasks-rgbd-detection-sensor-cam1.csv"
    assert 0 in {row[2] for row in poses_in("usual")} and poses_in("usual") != poses_in("other")
    assert scores_in("other").items() <= json.loads(zs6d("score", only_csv("other"), "--data", "ipd", "--json")).items()
