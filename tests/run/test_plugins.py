import sys

import pytest
from bop_eval.datasets.provide import open_dataset
from bop_eval.datasets.spec import known_spec
from bop_eval.datasets.truth import GroundTruth
from bop_eval.scoring.results import read_results
from harness_tools import CHEAP, COARSE, only_csv, poses_in, scores_in, write_examples

FIXED = """
import numpy as np
from zs6d_bop.records import Pose

class Fixed:
    def __init__(self, file: str = ""):
        self.file = file

    def __call__(self, task):
        from neighbour import X
        from .inner import Y
        assert task.depth is None and task.detections is None
        z = float(open(self.file).read())
        return [Pose(1, np.eye(3), [X, Y, z], 1.0)]
"""


def test_the_how_tos_detector_runs(workspace, zs6d):
    command, _ = write_examples(workspace)
    printed = zs6d(*command, *COARSE, "limit=1", "out=run")
    assert "colour_detector.ColourDetector (tolerance=0.12)" in printed
    assert 3 in {row[2] for row in poses_in("run")}  # the red pawn
    assert scores_in("run")["bop19_average_recall"] > 0.1


def test_the_how_tos_estimator_runs_with_a_report(workspace, zs6d):
    _, command = write_examples(workspace)
    assert "RGB-D" in zs6d(*command, "out=run")
    assert only_csv("run").name == "depthcentroid_demo-test_gtmasks-rgbd.csv"
    assert "RGB-D" in (workspace / "run" / "report.html").read_text(encoding="utf-8")
    truth = GroundTruth(open_dataset(known_spec("demo")))
    for row in read_results(only_csv("run")):
        assert min(abs(row.t - one.t).max() for one in truth.instances(row.image) if one.obj_id == row.obj_id) < 70


def test_an_edit_to_anything_that_a_plugin_uses_reaches_its_results(workspace, zs6d, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (workspace / "mine").mkdir()
    files = {"mine/__init__.py": FIXED, "neighbour.py": "X = 1", "mine/inner.py": "Y = 1", "z.txt": "1"}
    edits = [{}, {"neighbour.py": "X = 2"}, {"mine/inner.py": "Y = 2"}, {"z.txt": "2"}]
    edits.append({"mine/__init__.py": FIXED.replace("z]", "z + 1]")})
    found = []
    for number, edit in enumerate(edits):
        for name, text in (files if number == 0 else edit).items():
            (workspace / name).write_text(text)
        zs6d(
            "eval", "estimator._target_=mine.Fixed", "estimator.file=z.txt", "limit=1", "report=false", f"out={number}"
        )
        found.append(poses_in(str(number))[0][5])
        for module in ("mine", "mine.inner", "neighbour"):
            del sys.modules[module]
    assert found == [[1, 1, 1], [2, 1, 1], [2, 2, 1], [2, 2, 2], [2, 2, 3]]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("def __call__(self, task): return None", "must return a list"),
        ("def __call__(self, task): return [(1, 2)]", "not tuple"),
        ("def __call__(self, task): return [Pose(1, [1, 0, 0], [0, 0, 1], 1)]", "finite 3x3 R"),
        ("def __call__(self, task): return [Pose(1, eye(3), [0, 0, 1], None)]", "finite 3x3 R"),
        ("def __call__(self, task): return [Pose(1, eye(3), [0, 0, [1]], 1)]", "finite 3x3 R"),
        ("def __call__(self, task): return [Pose('mug', eye(3), [0, 0, 1], 1)]", "object 'mug'"),
        ("NEEDS = ['poses']\n    def __call__(self, task): return []", "not 'poses'"),
        ("pass", "__call__"),
    ],
)
def test_a_plugin_that_breaks_the_contract_is_told_how(workspace, zs6d, body, message):
    code = f"from numpy import eye\nfrom zs6d_bop.records import Pose\nclass Bad:\n    {body}\n"
    (workspace / "bad.py").write_text(code)
    assert message in zs6d("eval", "estimator._target_=bad.Bad", "limit=1", fails=True)


def test_a_path_in_place_of_a_module_gets_one_line(zs6d):
    assert "name a MODULE.CLASS" in zs6d("eval", "estimator._target_=./mine.Estimator", fails=True)


def test_a_plugin_that_finds_nothing_scores_nothing(workspace, zs6d):
    (workspace / "idle.py").write_text("class Idle:\n    def __call__(self, task): return []\n")
    zs6d("eval", "estimator._target_=idle.Idle", "limit=1", "out=run")
    assert poses_in("run") == [] and scores_in("run")["bop19_average_recall"] == 0


def test_a_plugins_keys_are_checked(workspace, zs6d):
    assert "did you mean estimator.behind?" in zs6d("eval", *CHEAP, "estimator.behnd=1", fails=True)
