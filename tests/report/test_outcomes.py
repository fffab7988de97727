"""The outcome that each target gets, and the files that a run's folder is read from."""

import shutil
from collections import Counter

import numpy as np
import pytest
from bop_eval.report.evidence import write_run_record
from bop_eval.report.subjects import Choices, read_subjects
from bop_eval.scoring.results import write_results
from scipy.spatial.transform import Rotation
from toy_bop import BOX, CONE, HEIGHT, LUMP, WIDTH, K, true_estimates

from zs6d_bop.errors import InputError
from zs6d_bop.records import Pose
from zs6d_bop.render.overlay import PALETTE, draw_poses

AT_OR_BEHIND = [(0, 0, 0), (0.1, 0.05, 0.55), (0, 0, -550), (200, 0, 5), (0, 0, 15)]  # the second is in metres


def causes(toy, tmp_path, estimates):
    write_results(tmp_path / "some.csv", estimates)
    (subject,) = read_subjects([tmp_path / "some.csv"], Choices(toy.root))
    return [case.cause for case in subject.cases if case.row is not None]


def test_each_failure_gets_its_cause(run):
    (subject,) = read_subjects([run], Choices())
    lumps = [case.cause for case in subject.cases if case.obj_id == LUMP]
    assert lumps == ["place", "rotation", "distance", "imprecise", "behind", "right"]
    others = Counter((case.obj_id, case.cause) for case in subject.cases if case.obj_id != LUMP)
    assert others == {(BOX, "right"): 12, (CONE, "missed"): 6}


@pytest.mark.parametrize(
    ("further_mm", "degrees", "cause"),
    [
        (581, 28, "distance"),
        (1975, 120, "distance"),
        (-300, 120, "distance"),
        (30, 28, "distance"),
        (20, 0, "distance"),
        (20, 120, "rotation"),
        (0, 28, "imprecise"),
    ],
)
def test_the_cause_agrees_with_the_numbers(toy, tmp_path, further_mm, degrees, cause):
    lump = true_estimates(toy)[0]  # about 85 mm long
    R = lump.R @ Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    t = lump.t * (1 + further_mm / np.linalg.norm(lump.t))
    assert causes(toy, tmp_path, [lump._replace(R=R, t=t)]) == [cause]


@pytest.mark.parametrize("t", AT_OR_BEHIND)
def test_a_pose_at_or_behind_the_camera_is_an_outcome_of_its_own(toy, tmp_path, t):
    lump, box = true_estimates(toy)[:2]
    assert causes(toy, tmp_path, [lump._replace(t=np.array(t, float)), box]) == ["behind", "right"]


@pytest.mark.parametrize("wild", [0, 4])
def test_a_wild_pose_does_not_take_the_instance_of_a_near_one(toy, tmp_path, wild):
    box = true_estimates(toy)[1]
    near = box._replace(t=box.t + np.array([0, 25, 0]), score=0.1)
    assert causes(toy, tmp_path, [box._replace(t=box.t * wild, score=1.0), near]) == [
        "imprecise",
        "place" if wild else "behind",
    ]


@pytest.mark.parametrize("t", AT_OR_BEHIND)
def test_an_overlay_leaves_out_poses_at_or_behind_the_camera(toy, t):
    photo, box = np.full((HEIGHT, WIDTH, 3), 90, np.uint8), true_estimates(toy)[1]
    good, bad = Pose(BOX, box.R, box.t, 1.0), Pose(LUMP, np.eye(3), np.array(t, float), 1.0)
    alone = draw_poses(photo, K, [good], toy.mesh, [PALETTE[1]], ["box"], axes=True)
    assert (alone != photo).any()
    assert (draw_poses(photo, K, [bad, good], toy.mesh, labels=["lump", "box"], axes=True) == alone).all()


def test_a_users_own_csv_in_a_runs_folder_is_not_taken_for_its_results(run, toy, tmp_path):
    folder = shutil.copytree(run, tmp_path / "run")
    (folder / "coarse").mkdir()
    for name in ("notes.csv", "flawed_toy-test.errors.csv", "coarse/notes.csv"):
        (folder / name).write_text("a,b\n1,2\n")
    assert read_subjects([folder], Choices())[0].name == "flawed_toy-test"
    write_results(folder / "another_toy-test.csv", [])
    with pytest.raises(InputError, match="has 2; name a CSV"):
        read_subjects([folder], Choices())
    write_run_record(folder, toy, toy.targets(), {}, {}, results=folder / "flawed_toy-test.csv")
    assert read_subjects([folder], Choices())[0].name == "flawed_toy-test"
