"""`zs6d submit`, on copies of the toy set under the names of BOP's."""

import json
import shutil
from pathlib import Path
from statistics import fmean

import pytest
from bop_eval.cli.main import main
from bop_eval.datasets.spec import CORE_SETS, known_spec
from harness_tools import CHEAP, scores_in, snapshot
from toy_bop import write_set

FICKLE = """
from pathlib import Path
from depth_estimator import DepthCentroid

class Fickle(DepthCentroid):
    def __call__(self, task):
        with open("calls", "a") as calls:
            calls.write(".")
        if Path("stop").exists() and len(Path("calls").read_text()) == 9:
            raise {"^C": KeyboardInterrupt, "bug": ZeroDivisionError}[Path("stop").read_text()]
        return super().__call__(task)
"""


@pytest.fixture
def bop(workspace, monkeypatch):
    """Each set has lost another of its targets, so their scores differ. HB and ITODD have no ground truth."""
    toy = write_set(workspace / "toy")
    for number, name in enumerate(CORE_SETS):
        spec, root = known_spec(name), shutil.copytree(toy.root, workspace / "bop" / name)
        (root / "models").rename(root / (spec.models or "models"))
        for scene in (root / "test").rename(root / spec.split).iterdir():
            (scene / "rgb").rename(scene / (spec.images or "rgb"))
        targets = json.loads((root / "test_targets_bop19.json").read_text())
        (root / "test_targets_bop19.json").write_text(json.dumps(targets[:number] + targets[number + 1 :]))
    for name in ("hb", "itodd"):
        for path in (workspace / "bop" / name).glob("*/*/scene_gt*"):
            path.unlink()
    monkeypatch.setenv("BOP_PATH", str(workspace / "bop"))
    (workspace / "fickle.py").write_text(FICKLE)
    return workspace / "bop"


def statuses():
    return {
        name: entry["status"] for name, entry in json.loads(Path("out/submission.json").read_text())["sets"].items()
    }


def test_the_seven_core_sets_give_seven_files_and_the_mean_of_those_with_truth(bop, zs6d):
    zs6d("eval", *CHEAP, "dataset.path=toy", "out=masks")
    printed = zs6d("submit", CHEAP[0], "report=false", "detector.path=masks/detections.json", "out=out")
    assert {path.name for path in Path("out").glob("*.csv")} == {
        f"depthcentroid_{name}-test_rgbd.csv" for name in CORE_SETS
    }
    recalls = [scores_in(f"out/{name}")["bop19_average_recall"] for name in CORE_SETS if name not in ("hb", "itodd")]
    assert len(set(recalls)) > 1
    for table in (printed, Path("out/submission.md").read_text()):
        (mean,) = (line for line in table.splitlines() if "mean of the 5 scored, of 7" in line)
        assert f"{fmean(recalls):.4f}" in mean and table.count("no ground truth") == 2


def test_a_set_that_fails_stops_no_other_and_leaves_no_file_to_upload(bop, zs6d):
    arguments = ["submit", *CHEAP, "dataset=lmo,tudl,toy,icbin", "task=detection", "icbin/limit=2", "out=out"]
    assert main(arguments) == 1 and len(list(Path("out").glob("*.csv"))) == 3
    (bop / "lmo/test/000002/rgb/000001.png").unlink()
    assert main(arguments) == 1
    fit = "fit to submit"
    assert statuses() == {"lmo": "failed", "tudl": fit, "toy": "not fit to submit", "icbin": fit}
    assert sorted(path.name.split("_")[1] for path in Path("out").glob("*.csv")) == ["icbin-test", "tudl-test"]
    table = Path("out/submission.md").read_text()
    for said in (
        "lmo: the photo of image 1 of scene 2 is missing",
        "gives the data set toy",
        "partial: 2 of 6",
        "| mAP |",
    ):
        assert said in table


@pytest.mark.parametrize(("stop", "code", "after"), [("^C", 130, "not run yet"), ("bug", 1, "failed")])
def test_it_goes_on_where_it_was_stopped(bop, zs6d, stop, code, after):
    arguments = ["submit", *CHEAP, "estimator._target_=fickle.Fickle", "dataset=lmo,tudl", "out=out"]
    arguments.append("tudl/estimator.behind=0.3")  # or the sets would share most results
    Path("stop").write_text(stop)
    assert main(arguments) == code and statuses() == {"lmo": "fit to submit", "tudl": after}
    Path("stop").unlink()
    assert main(arguments) == 0 and len(Path("calls").read_text()) == 6 + 6 + 1


def test_slips_are_refused_before_any_set_and_another_submission_stays(bop, zs6d):
    for key, message in {
        "evry=2": "did you mean every",
        "lm/every=2": "none of the sets",
        "dataset=lmo,lmo": "two sets",
    }.items():
        assert message in zs6d("submit", *CHEAP, key, "out=out", fails=True)
    assert not Path("out").exists()
    zs6d("submit", *CHEAP, "dataset=lmo", "out=out")
    before = snapshot("out", "*.csv")
    assert "a different submission" in zs6d("submit", *CHEAP, "dataset=tudl", "out=out", fails=True)
    assert snapshot("out", "*.csv") == before
