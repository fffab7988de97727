"""The whole default method, on two objects in two demo images."""

import json
import shutil
import subprocess
import time

import numpy as np
import pytest
from bop_eval.cli.main import main
from bop_eval.datasets.demo.video import turning
from bop_eval.run.folder import RunFolder
from bop_eval.scoring.results import read_results
from harness_tools import COARSE, ZS6D, only_csv, poses_in, scores_in, snapshot

UNFINISHED = shutil.ignore_patterns(".*", "*.lock")  # by another worker


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    targets = tmp_path_factory.mktemp("targets") / "two.json"
    entries = [{"scene_id": 1, "im_id": im, "obj_id": obj, "inst_count": 1} for im in (0, 2) for obj in (1, 3)]
    targets.write_text(json.dumps(entries))
    return ["eval", "views.count=64", f"targets={targets}"]


@pytest.fixture(scope="module")
def plain_run(arguments, tmp_path_factory, demo_path):
    folder = tmp_path_factory.mktemp("plain")
    assert main([*arguments, f"out={folder}"]) == 0
    return folder


def test_a_run_finds_the_objects_and_fills_its_folder(plain_run):
    assert only_csv(plain_run).name == "zs6d-default_demo-test_partial.csv"
    assert scores_in(plain_run)["bop19_average_recall"] > 0.6
    assert scores_in(plain_run)["bop19_average_time_per_image"] > 0
    assert 0.3 < scores_in(plain_run / "coarse")["bop19_average_recall"] < scores_in(plain_run)["bop19_average_recall"]
    assert (plain_run / "report.html").stat().st_size > 10_000
    findings = RunFolder(plain_run).image((1, 0)).findings
    assert [pose.t.tolist() for pose in findings.poses] == [row[5] for row in poses_in(plain_run) if row[1] == 0]
    assert len(findings.hypotheses) > len(findings.poses)


def test_saved_detections_give_the_same_coarse_poses(plain_run, arguments, zs6d, tmp_path):
    saved = ["detector=file", f"detector.path={plain_run / 'detections.json'}", "refiner=null", "verifier=null"]
    zs6d(*arguments, *saved, "report=false", f"out={tmp_path}")
    assert [row[:3] for row in poses_in(tmp_path)] == [row[:3] for row in poses_in(plain_run / "coarse")]
    assert scores_in(tmp_path)["bop19_average_recall"] == pytest.approx(
        scores_in(plain_run / "coarse")["bop19_average_recall"], abs=0.05
    )
    assert min(row.time for row in read_results(only_csv(tmp_path))) > 0


def test_detect_reports_the_recall_of_the_runs_masks(plain_run, arguments, zs6d, tmp_path):
    printed = zs6d("detect", *arguments[1:], f"out={tmp_path}")
    assert (tmp_path / "detections.json").read_bytes() == (plain_run / "detections.json").read_bytes()
    assert "1.000" in printed


def test_predict_gives_the_same_poses(plain_run, demo_path, zs6d, tmp_path):
    K = json.loads((demo_path / "test/000001/scene_camera.json").read_text())["0"]["cam_K"]
    inputs = ["--image", demo_path / "test/000001/rgb/000000.png", "--camera", f"{K[0]},{K[4]},{K[2]},{K[5]}"]
    inputs += [word for obj in (1, 3) for word in ("--mesh", demo_path / f"models/obj_{obj:06d}.ply")]
    zs6d("predict", *inputs, "--units", "mm", "--count", 1, "--out", tmp_path, "views.count=64")
    predicted = {int(pose["object"][4:]): pose for pose in json.loads((tmp_path / "poses.json").read_text())}
    evaluated = RunFolder(plain_run).image((1, 0)).findings.poses
    assert sorted(predicted) == sorted(pose.object for pose in evaluated) == [1, 3]
    for pose in evaluated:
        for name in ("R", "t", "confidence"):
            np.testing.assert_allclose(predicted[pose.object][name], getattr(pose, name), rtol=0, atol=1e-6)


def test_track_follows_the_demo_video(demo_path, zs6d, tmp_path):
    inputs = ["--mesh", demo_path / "models/obj_000001.ply", "--units", "mm", "--camera", demo_path / "camera.json"]
    zs6d("track", *inputs, "--video", demo_path / "video", "--count", 1, "--out", tmp_path, "views.count=64")
    for line, true in zip((tmp_path / "track.jsonl").read_text().splitlines(), turning(1), strict=True):
        (pose,) = json.loads(line)["poses"]
        np.testing.assert_allclose(pose["t"], true.t, atol=10)
        np.testing.assert_allclose(pose["R"], true.R, atol=0.05)


def test_a_copy_without_ground_truth_gives_the_same_poses(plain_run, arguments, workspace, demo_path, zs6d):
    secrets = shutil.ignore_patterns("scene_gt*", "mask*", "depth")
    shutil.copytree(demo_path, workspace / "blind", ignore=secrets)
    shutil.rmtree(workspace / "cache")
    printed = zs6d(*arguments, "dataset.path=blind", "out=run")
    assert "cannot be scored" in printed
    assert not (workspace / "run" / "scores.json").exists()
    assert poses_in("run") == poses_in(plain_run)


def test_a_killed_run_resumes_and_gives_the_same_poses(plain_run, arguments, session_cache, workspace, zs6d):
    images = workspace / "cache" / "store-v1" / "images"
    shutil.copytree(session_cache / "store-v1" / "templates", images.with_name("templates"), ignore=UNFINISHED)
    with subprocess.Popen([*ZS6D, *arguments, "out=run"]) as process:
        while not (finished := snapshot(images, "*.npz")) and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert len(finished) == 1
    assert not list((workspace / "run").glob("*.csv"))
    zs6d(*arguments, "out=run", "report=false")
    assert finished.items() < snapshot(images, "*.npz").items()
    assert poses_in("run") == poses_in(plain_run)


def test_a_run_after_onboard_makes_no_templates(workspace, zs6d):
    keys = [*COARSE, "detector=gt", "limit=1", "views.count=4"]
    assert "Onboarded 5 objects" in zs6d("onboard", *keys)
    templates = snapshot(workspace / "cache" / "store-v1" / "templates", "*.npz")
    zs6d("eval", *keys)
    assert templates and snapshot(workspace / "cache" / "store-v1" / "templates", "*.npz") == templates
