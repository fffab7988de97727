"""What the cache gives back, and the time that it counts for."""

import time
from dataclasses import dataclass, replace

import numpy as np
import pytest

from zs6d_bop.cache import Cache, once_per_photo
from zs6d_bop.clock import onboarding, stage, timing
from zs6d_bop.detect.guided import GuidedDetector
from zs6d_bop.detect.heat import Heat
from zs6d_bop.fingerprint import cache_key, fingerprint
from zs6d_bop.method import Method
from zs6d_bop.records import Detection, Findings, Photo, Pose
from zs6d_bop.runner import Job, Runner

WORK = []  # seconds, which only the work below spends
EMBEDDING, DETECTION, LOCATION = 100, 10, 1


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    WORK.clear()
    monkeypatch.setattr(time, "perf_counter", lambda: float(sum(WORK)))


@once_per_photo
def embedding(photo):
    WORK.append(EMBEDDING)
    return photo.rgb[..., 0] > 0


@dataclass(frozen=True)
class Detector:
    embeds: bool = True

    def __call__(self, photo, counts, catalogue):
        WORK.append(DETECTION)
        mask = embedding(photo) if self.embeds else photo.rgb[..., 0] > 0
        return [Detection(1, mask, 0.9, exact=True), Detection(1, ~mask, 0.5)]


@dataclass(frozen=True)
class Locator:
    depth: float

    def locate(self, photo, counts, detections, catalogue):
        with stage("locate"):
            WORK.append(LOCATION)
            embedding(photo)
            embedding(photo)
        t = np.array([0, 0, self.depth])
        poses = [Pose(1, np.eye(3), t, found.score, found.mask, exact_mask=found.exact) for found in detections]
        return Findings(poses, [], [])


def new_photo():
    return Photo(np.eye(4, dtype=np.uint8)[..., None].repeat(3, 2), np.eye(3))


def result_of(folder, depth, detector, photo=new_photo):
    runner = Runner({}, Method(backbone=None, detector=detector), Cache(folder))
    return runner.result(Job(photo, {1: 1}, inputs="the photo", locator=Locator(depth)))


@pytest.mark.parametrize("key", [fingerprint, cache_key])
def test_keys_tell_apart_what_differs(key):
    zeros = np.zeros(4, np.int32)
    parts = [1, 1.0, "1", True, None, [1], [[1]], [1, 1], {1: 1}, zeros, zeros.reshape(2, 2), zeros.view(np.float32)]
    assert len({key(part) for part in parts}) == len(parts)
    assert key({"a": 1, "b": 2}) == key({"b": 2, "a": 1})
    assert key(GuidedDetector()) != key(replace(GuidedDetector(), heat=Heat(colour_weight=1)))


def test_a_cached_entry_counts_for_the_time_that_it_took_and_onboarding_for_none(tmp_path):
    def slow():
        WORK.append(7)
        return {"x": np.arange(3)}

    cache = Cache(tmp_path)
    with timing() as stopwatch:
        for _ in range(2):
            np.testing.assert_array_equal(cache.fetch("kind", "key", slow)["x"], [0, 1, 2])
        with onboarding():
            cache.fetch("kind", "other", slow)
        assert (sum(WORK), stopwatch.now()) == (14, 14)
        cache.fetch("kind", "other", slow)
        assert (sum(WORK), stopwatch.now()) == (14, 21)


def test_exact_masks_stay_exact(tmp_path):
    for depth in (500, 600, 600):  # nothing cached, then the detections, then the whole result
        result = result_of(tmp_path, depth, Detector())
        assert [found.exact for found in result.detections] == [True, False]
        assert [pose.exact_mask for pose in result.findings.poses] == [True, False]
    assert (WORK.count(DETECTION), WORK.count(LOCATION)) == (1, 2)


@pytest.mark.parametrize("same_photo", [False, True])
@pytest.mark.parametrize(
    ("embeds", "seconds"), [(True, (EMBEDDING + DETECTION, LOCATION)), (False, (DETECTION, EMBEDDING + LOCATION))]
)
def test_work_that_stages_share_is_timed_once(tmp_path, embeds, seconds, same_photo):
    photo = new_photo()
    for depth in (500, 600, 600):
        result = result_of(tmp_path, depth, Detector(embeds), (lambda: photo) if same_photo else new_photo)
        assert (result.detection_seconds, result.pose_seconds) == seconds
        assert (result.stages["detect"], result.stages["locate"]) == seconds
    assert [WORK.count(work) for work in (EMBEDDING, DETECTION, LOCATION)] == [1 if same_photo else 2, 1, 2]


def test_shared_work_is_timed_once_for_each_of_several_views():
    views = [Photo(np.full((4, 4, 3), grey, np.uint8), np.eye(3)) for grey in (1, 2)]
    with timing() as watch:
        for photo in 2 * views:
            embedding(photo)
        assert watch.now() == 2 * EMBEDDING
