"""Results do not depend on the number of threads, and the user's own thread settings are left as they were."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from bop_eval.run.config import method_from_overrides
from stage_tools import bracket, photograph
from threadpoolctl import threadpool_info, threadpool_limits

from zs6d_bop import Estimator
from zs6d_bop.networks.parallel import tensor_map

SCRIPT = """
import sys, threading
import numpy as np
from bop_eval.run.config import method_from_overrides
from stage_tools import bracket, photograph, turned
from zs6d_bop.cache import OBJECT_KINDS, Cache
from zs6d_bop.objects.model import ObjectModel
from zs6d_bop.runner import Job, Runner

keys = ["views.count=40", "segmenter.size=512", "detector.heat.patches_across=40", "verifier.waves=1"]
runner = Runner({1: ObjectModel(bracket)}, method_from_overrides(keys), Cache(kinds=OBJECT_KINDS))
photo, _ = photograph(bracket(), turned(np.eye(3), (50, 20, 10)), np.array([60.0, -30, 600]))
result = runner.result(Job(lambda: photo, {1: 1}))
arrays = {"masks": [found.mask for found in result.detections], "scores": [found.score for found in result.detections]}
for group, poses in vars(result.findings).items():
    arrays[group] = [[*pose.R.flat, *pose.t, pose.confidence, *pose.cues.values()] for pose in poses]
for path in runner.cache.folder.rglob("*.npz"):
    arrays |= {f"{path.parent.name} {path.stem} {name}": array for name, array in np.load(path).items()}
np.savez(sys.argv[1], **{name: array for name, array in arrays.items() if not name.endswith("_seconds")})
print(sum(thread.name.startswith("zs6d") for thread in threading.enumerate()))
"""


def test_one_thread_and_three_give_the_same_templates_masks_and_poses(tmp_path):
    def arrays_with(threads):
        settings = {"OMP_NUM_THREADS": threads, "ZS6D_CACHE": str(tmp_path / threads)}
        settings["PYTHONPATH"] = os.pathsep.join(sys.path)
        command = [sys.executable, "-c", SCRIPT, tmp_path / f"{threads}.npz"]
        assert subprocess.check_output(command, env=os.environ | settings, text=True).strip() == threads
        with np.load(command[-1]) as arrays:
            return dict(arrays)

    one, three = arrays_with("1"), arrays_with("3")
    assert len(one["poses"]) == 1 and len(one["hypotheses"]) > 1
    assert {"templates", "samples", "symmetries"} < {name.split()[0] for name in one}
    assert one.keys() == three.keys()
    assert [name for name in one if not np.array_equal(one[name], three[name])] == []


def thread_settings():
    blas = {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}
    return torch.get_num_threads(), cv2.getNumThreads(), blas


@pytest.fixture
def users_settings():
    torch_threads, opencv_threads, _ = thread_settings()
    torch.set_num_threads(2)
    cv2.setNumThreads(3)
    with threadpool_limits(2, "blas"):
        yield thread_settings()
    torch.set_num_threads(torch_threads)
    cv2.setNumThreads(opencv_threads)


class Onlooker:
    """A detector that finds nothing, and notes the settings that it runs under."""

    def __init__(self):
        self.seen = []

    def __call__(self, photo, counts, catalogue):
        self.seen.append(thread_settings())
        if counts["bracket"] == 2:
            raise KeyboardInterrupt
        return []

    def onboard(self, name, catalogue):
        self.seen.append(thread_settings())


def test_the_users_settings_are_back_after_a_call(users_settings):
    onlooker, (photo, mask) = Onlooker(), photograph(bracket(), np.eye(3), np.array([0, 0, 600.0]))
    method = method_from_overrides(["views.count=4", "refiner=null", "verifier=null"])
    estimator = Estimator({"bracket": bracket()}, replace(method, detector=onlooker))
    estimator(photo.rgb, photo.K, mask=mask)
    assert thread_settings() == users_settings
    with pytest.raises(KeyboardInterrupt):
        estimator(photo.rgb, photo.K, count=2)
    assert thread_settings() == users_settings
    with ThreadPoolExecutor(1) as later:  # a new thread takes the count that any thread last gave torch
        assert later.submit(thread_settings).result() == users_settings
    assert onlooker.seen == [(1, 1, {1})] * 2


def test_a_plugin_keeps_the_libraries_threads(users_settings):
    keys = ["views.count=4", "refiner=null", "verifier=null", f"detector._target_={__name__}.Onlooker"]
    method, (photo, _) = method_from_overrides(keys), photograph(bracket(), np.eye(3), np.array([0, 0, 600.0]))
    Estimator({"bracket": bracket()}, method)(photo.rgb, photo.K)
    assert method.detector.seen == [users_settings] * 2


def test_a_task_stays_on_one_thread_after_tasks_of_its_own(users_settings):
    def task(_):
        tensor_map(abs, range(2), torch.device("cpu"))
        return torch.get_num_threads()

    assert tensor_map(task, range(4), torch.device("cpu")) == [1] * 4
