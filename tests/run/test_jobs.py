import os
from collections import Counter
from functools import partial

import pytest
from bop_eval.run.jobs import run_jobs
from bop_eval.run.settings import Cluster
from harness_tools import COARSE, poses_in

from zs6d_bop.errors import InputError

FRAGILE = """
import os
from pathlib import Path
from depth_estimator import DepthCentroid

class Fragile(DepthCentroid):
    def __call__(self, task):
        with open("calls.log", "a") as log:
            print(task.photo.identity, file=log)
        if task.counts[3] == 2 and not Path("died").exists():  # the odd images, and so the second shard
            Path("died").touch()
            os._exit(9)
        return super().__call__(task)
"""
CROWD = """
import os, time
from pathlib import Path

def count(number):
    Path(f"{number}.running").touch()
    time.sleep(0.3)
    present = len(list(Path().glob("*.running")))
    Path(f"{number}.running").unlink()
    return number, present
"""


def test_shards_give_a_single_processs_poses(workspace, zs6d, monkeypatch):
    run = ["eval", *COARSE, "detector=gt", "limit=2", "dataset.path=cache/datasets/demo"]
    zs6d(*run, "cluster.workers=2", "out=sharded")
    monkeypatch.setenv("ZS6D_CACHE", str(workspace / "another cache"))
    zs6d(*run, "out=single")
    assert poses_in("sharded") == poses_in("single") != []


def test_a_lost_shard_is_redone_alone(workspace, zs6d, caplog):
    (workspace / "fragile.py").write_text(FRAGILE)
    zs6d("eval", "estimator._target_=fragile.Fragile", "detector=gt", "report=false", "cluster.shards=2", "out=run")
    assert "Job 2 of 2 was lost (exit code 9)" in caplog.text
    assert sorted(Counter((workspace / "calls.log").read_text().split()).values()) == [1, 1, 1, 1, 1, 2]
    assert {row[1] for row in poses_in("run")} == set(range(6))


def test_the_pool_is_bounded_and_keeps_the_order(workspace, monkeypatch):
    (workspace / "crowd.py").write_text(CROWD)
    monkeypatch.syspath_prepend(workspace)
    from crowd import count

    values = run_jobs([partial(count, number) for number in range(5)], Cluster(workers=2), "cpu", lambda done: None)
    assert [number for number, _ in values] == [0, 1, 2, 3, 4]
    assert max(present for _, present in values) <= 2


def test_a_job_that_always_dies_ends_the_run():
    with pytest.raises(InputError, match="lost 3 times"):
        run_jobs([partial(os._exit, 1)], Cluster(), "cpu", lambda done: None)


def test_a_fault_in_a_job_is_passed_on():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        run_jobs([partial(divmod, 1, 0)], Cluster(), "cpu", lambda done: None)
