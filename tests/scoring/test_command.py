"""`zs6d score` from the outside."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from bop_eval.cli.main import main
from bop_eval.datasets.truth import GroundTruth
from bop_eval.scoring import score
from bop_eval.scoring.results import write_results
from toy_bop import LUMP, edit_json, true_estimates

from zs6d_bop.io.masks import BopDetection, write_detections
from zs6d_bop.records import Detection


@pytest.fixture
def files(toy, tmp_path, monkeypatch):
    """A perfect result, and one that has only the first scene."""
    monkeypatch.setenv("BOP_PATH", str(toy.root.parent))
    paths = tmp_path / "all_toy-test.csv", tmp_path / "half_toy-test.csv"
    write_results(paths[0], true_estimates(toy))
    write_results(paths[1], true_estimates(toy)[:12])
    return paths


@pytest.fixture
def printed(capsys):
    def run(*arguments):
        assert main(["score", *map(str, arguments)]) == 0
        out = capsys.readouterr().out
        return json.loads(out) if "--json" in arguments else out

    return run


def test_one_result(files, printed):
    text = printed(files[1], "--metrics", "all", "--by", "all")
    assert all(part in text for part in ("3 of 6 target images have rows", "AR 0.5000", "ADD(-S)", "BOP24", "90-100%"))
    recalls = {f"bop19_average_recall{part}": 0.5 for part in ("", "_mspd", "_mssd", "_vsd")}
    assert printed(files[1], "--json") == recalls | {"bop19_average_time_per_image": 2.25}
    assert printed(files[1], "--json", "--by", "scene")["by_scene"]["2"]["bop19_average_recall"] == 0


def test_two_results_give_their_mean_and_difference(files, printed):
    text, scores = printed(*files), printed(*files, "--json")
    assert "0.7500" in text and "+0.5000" in text
    assert scores["mean"]["bop19_average_recall"] == 0.75
    low, high = scores["paired"]["ar"]["interval"]
    assert 0 < low < scores["paired"]["ar"]["difference"] == 0.5 < high < 1


def test_without_depth_it_says_why_and_prints_no_ar(toy, files, printed):
    shutil.rmtree(toy.scene_folder(1) / "depth")
    text = printed(files[0])
    assert "MSSD 1.0000" in text and "needs depth images" in text and "\nAR " not in text
    assert "bop19_average_recall" not in printed(*files, "--json")["mean"]


def test_errors_go_to_a_new_file_only(files, printed, tmp_path):
    printed(files[1], "--errors", tmp_path / "errors.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "errors.csv"), score(files[1], metrics=()))
    before = files[0].read_bytes()
    assert main(["score", str(files[1]), "--errors", str(files[0])]) == 1
    assert files[0].read_bytes() == before


@pytest.mark.parametrize(("name", "advice"), [("poses.csv", "--data DIR"), ("mine_icbin-test.csv", "set BOP_PATH")])
def test_an_unknown_data_set_gives_one_line(files, capsys, name, advice):
    assert main(["score", str(files[0].rename(files[0].with_name(name)))]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert advice in line


def test_it_starts_without_the_heavy_libraries(files):
    program = "import sys; from bop_eval.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    out = subprocess.run([sys.executable, "-c", program, "score", files[0]], capture_output=True, text=True).stdout
    assert "AR 1.0000" in out
    assert not {"torch", "pandas", "hydra", "cv2", "trimesh"} & set(out.split())


def true_detections(dataset):
    truth = GroundTruth(dataset)
    return [
        BopDetection.of(*image, Detection(gt.obj_id, truth.visible_mask(image, gt.gt_id), 0.9), 0.5)
        for image in dataset.targets()
        for gt in truth.instances(image)
    ]


def test_coco_scores_honour_ignore(toy, printed, tmp_path):
    path, detections = tmp_path / "masks.json", true_detections(toy)

    def precisions(some):
        write_detections(path, some)
        scores = printed(path, "--data", toy.root, "--json")
        return [scores["segm_AP"], scores["bbox_AP"]]

    assert detections[0].category_id == LUMP
    assert precisions([]) == [0, 0]
    assert precisions(detections) == pytest.approx([1, 1])
    assert precisions(detections[1:]) == pytest.approx([(84 / 101 + 2) / 3] * 2)  # five of six lumps
    edit_json(toy.scene_folder(1) / "scene_gt_info.json", lambda info: info["0"][0].update(visib_fract=0.05))
    assert precisions(detections[1:]) == precisions(detections) == pytest.approx([1, 1])


def test_boxes_alone_against_a_scenes_coco_file(toy, printed, tmp_path):
    box = {"image_id": 0, "category_id": LUMP, "bbox": [0, 0, 10, 10], "area": 100}
    hidden = box | {"bbox": [50, 50, 10, 10], "ignore": True}
    for scene_id, annotations in {1: [box, hidden], 2: []}.items():
        (toy.scene_folder(scene_id) / "scene_gt_coco.json").write_text(json.dumps({"annotations": annotations}))
    found = {"scene_id": 1, "image_id": 0, "category_id": LUMP, "score": 1, "bbox": [0, 0, 10, 7.2]}
    (tmp_path / "boxes.json").write_text(json.dumps([found]))
    scores = printed(tmp_path / "boxes.json", "--data", toy.root, "--json")
    assert scores["bbox_AP"] == pytest.approx(0.5)  # an IoU of 0.72 passes five of the ten thresholds
    assert "segm_AP" not in scores


def test_a_mask_of_another_size_is_refused(toy, capsys, tmp_path):
    write_detections(tmp_path / "masks.json", [BopDetection.of(1, 0, Detection(LUMP, np.ones((4, 6), bool), 1), 1)])
    assert main(["score", str(tmp_path / "masks.json"), "--data", str(toy.root)]) == 1
    assert "is 6x4, but that image is 320x240" in capsys.readouterr().err
