"""Agreement with bop_toolkit: with its recorded output on real data, and with a live one where that is named."""

import json
import os
import sys

import numpy as np
import pandas as pd
import pytest
from bop_eval.scoring import score
from bop_eval.scoring.evaluate import evaluate
from bop_eval.scoring.files import score_file
from bop_eval.scoring.names import dataset_for
from bop_eval.scoring.pose_detection import evaluate_detection
from bop_eval.scoring.results import read_results, write_results
from bop_eval.scoring.submission import check_submission
from bop_eval.scoring.toolkit import SCRIPT, ToolkitScorer
from toy_bop import true_estimates

from zs6d_bop.errors import InputError

RESULTS = ("megapose_lmo-test", "keypoints_lmo-test", "megapose_tless-test")
TUNING = "test_targets_tune.json"
needs_toolkit = pytest.mark.skipif(
    not os.environ.get("BOP_TOOLKIT_PATH"), reason="needs BOP_TOOLKIT_PATH and BOP_TOOLKIT_PYTHON"
)


def data_of(reference, name):
    return reference / "tless" if "tless" in name else None


@pytest.mark.parametrize("name", RESULTS)
def test_bop19_scores(reference, name):
    scores = score_file(reference / f"{name}.csv", data_of(reference, name)).scores()
    expected = json.loads((reference / f"{name}.scores.json").read_text())
    assert scores == pytest.approx(expected, abs=1e-4)
    for key in ("bop19_average_recall_mssd", "bop19_average_recall_mspd", "bop19_average_time_per_image"):
        assert scores[key] == pytest.approx(expected[key], abs=1e-12)


@pytest.mark.parametrize("name", RESULTS)
def test_per_estimate_errors(reference, name):
    ids = ["scene_id", "im_id", "obj_id", "est_id", "gt_id"]
    expected = pd.read_csv(reference / f"{name}.errors.csv", index_col=ids).sort_index()
    frame = score(reference / f"{name}.csv", data_of(reference, name), metrics=(), every_pair=True)
    frame = frame[frame.counted].set_index(ids).sort_index()[expected.columns]
    assert frame.index.equals(expected.index)
    np.testing.assert_allclose(frame[["mssd_mm", "mspd_px"]], expected[["mssd_mm", "mspd_px"]], rtol=1e-5)
    assert ((frame - expected).filter(like="vsd").abs() < 0.01).to_numpy().mean() >= 0.999


# The figures below are the output of bop_toolkit cea62d6, with its own fork of pycocotools.


def test_add_and_bop24_on_lmo(reference):
    scores = score_file(reference / "megapose_lmo-test.csv", targets_file=TUNING, metrics=["add", "bop24"]).scores()
    expected = {"add_recall": 94 / 285, "adds_recall": 170 / 285, "add(-s)_recall": 118 / 285}
    expected |= {"bop24_mAP": 0.479229893903, "bop24_mAP_mssd": 0.418942171693, "bop24_mAP_mssd_mm": 0.114188666183}
    assert {key: scores[key] for key in expected} == pytest.approx(expected, abs=1e-11)


def test_rotation_and_translation_errors_on_lmo(reference):
    frame = score(reference / "megapose_lmo-test.csv", targets=TUNING, metrics=["pose"], every_pair=True)
    assert [frame.rotation_deg.mean(), frame.translation_mm.mean()] == pytest.approx([68.058896914, 304.116091405])


def test_bop24_with_repeated_objects(reference):
    path = reference / "megapose_tless-test.csv"
    dataset = dataset_for(path, reference / "tless")
    scores = evaluate_detection(dataset, read_results(path), dataset.targets(limit=4)).scores()
    assert [scores["bop24_mAP_mssd"], scores["bop24_mAP_mspd"]] == pytest.approx([0.434148059239, 0.603430080403])


def test_coco_on_lmo(reference):
    scores = score_file(reference.parent / "detections" / "cnos-sam_lmo-test.json", targets_file=TUNING).scores()
    expected = {"segm_AP": 0.335397587887, "segm_AR100": 0.471085373275, "segm_AP_small": 0.027227722772}
    expected |= {"bbox_AP": 0.348543730177, "bbox_AR100": 0.485233143923, "bbox_AP_large": 0.533163102024}
    assert {key: scores[key] for key in expected} == pytest.approx(expected, abs=1e-11)


@needs_toolkit
def test_the_toolkit_accepts_our_csv_and_feeds_the_same_tables(reference, tmp_path):
    path, estimates = tmp_path / "rewritten_tless-test.csv", read_results(reference / "megapose_tless-test.csv")
    write_results(path, estimates)
    dataset = dataset_for(path, reference / "tless")
    targets = dataset.targets(limit=3)
    theirs, ours = ToolkitScorer()(dataset, path, targets), evaluate(dataset, estimates, targets)
    assert theirs.scores() == pytest.approx(ours.scores(), abs=1e-3)
    np.testing.assert_array_equal(theirs.instances, ours.instances)
    np.testing.assert_array_equal(theirs.found["mssd"], ours.found["mssd"])


@needs_toolkit
def test_the_check_fails_on_every_damaged_file_that_the_toolkit_rejects(toy, tmp_path, monkeypatch):
    monkeypatch.delenv("BOP_PATH", raising=False)
    write_results(tmp_path / "clean", [row._replace(R=np.eye(3), t=row.t.round()) for row in true_estimates(toy)[:2]])
    clean, random = (tmp_path / "clean").read_text(), np.random.default_rng(0)
    paths = [tmp_path / f"mine_lmo-test_{number}.csv" for number in range(2000)]
    for path in paths:
        at, inserted = random.integers(len(clean) + 1), random.choice(["", *',;"\n\r\t .-+_e07\ufeff\u00a0'])
        path.write_bytes((clean[:at] + inserted + clean[at + random.integers(2) :]).encode())
    program = """import sys, pathlib; from bop_toolkit_lib.inout import check_bop_results
for path in pathlib.Path(sys.argv[1]).glob("*.csv"):
    if not check_bop_results(path)[0]: path.with_suffix(".rejected").touch()"""
    ToolkitScorer().run(["-c", program, str(tmp_path)], tmp_path)
    rejected = [path for path in paths if path.with_suffix(".rejected").exists()]
    assert 500 < len(rejected) < len(paths)
    assert all(any(problem.fatal for problem in check_submission(path)) for path in rejected)


def test_a_toolkit_that_cannot_run_is_explained(toy, tmp_path, monkeypatch):
    for variable in ("BOP_TOOLKIT_PATH", "BOP_TOOLKIT_PYTHON"):
        monkeypatch.delenv(variable, raising=False)
    checkout = tmp_path / "checkout"
    (checkout / SCRIPT).parent.mkdir(parents=True)
    (checkout / SCRIPT).touch()
    for path, python, message in [
        (None, sys.executable, "scorer.path=DIR"),
        (tmp_path, sys.executable, "not a checkout"),
        (checkout, None, "scorer.python=FILE"),
        (checkout, tmp_path / "python", "not a program"),
        (checkout, sys.executable, "No module named 'bop_toolkit_lib'"),
    ]:
        with pytest.raises(InputError, match=message):
            ToolkitScorer(path, python).check()
    with pytest.raises(InputError, match="only BOP's own sets"):
        ToolkitScorer().check(toy)
