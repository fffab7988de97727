"""The real tracker on drawn frames. Only the networks' search is scripted: it knows the true poses, roughly."""

import threading
from dataclasses import replace
from functools import cache
from itertools import pairwise
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from stage_tools import bracket, degrees_between, printed_ball, turned, washer

from zs6d_bop import Estimator, Tracker
from zs6d_bop.errors import InputError
from zs6d_bop.geometry.mesh import Mesh
from zs6d_bop.records import Findings, Photo, Pose
from zs6d_bop.refine.refiner import Refiner
from zs6d_bop.render.surface import draw_surface
from zs6d_bop.results import ImageResult
from zs6d_bop.runner import Runner
from zs6d_bop.track.silhouettes import filling_its_mask

K = np.array([[420.0, 0, 159.5], [0, 420, 119.5], [0, 0, 1]])
GROUND = cv2.resize(np.random.default_rng(0).uniform(0, 0.4, (20, 26, 3)), (320, 240))
OBLIQUE = turned(np.eye(3), [120, 25, 10])
SHAPES = {"bracket": bracket(), "washer": washer(), "ball": printed_ball()}
SHAPES["ball"] = replace(
    SHAPES["ball"], vertex_colours=np.where(SHAPES["ball"].vertex_colours > 150, 250, 110).astype(np.uint8)
)


@cache
def estimator_of(name, colours=True):
    mesh = SHAPES[name]
    return Estimator({name: mesh if colours else Mesh(mesh.vertices, mesh.faces)})


def at(name, R=OBLIQUE, x=0.0, y=0.0, z=520.0):
    return Pose(name, R, np.array([x, y, z]) - R @ SHAPES[name].centre, 0.9, presence=0.99)


def drawn(poses, seed=0):
    """The frame, with a camera's noise, and its depth."""
    rgb, depth = GROUND.copy(), np.full((240, 320), 900, np.float32)
    for pose in poses:
        surface = draw_surface(SHAPES[pose.object], pose.R, pose.t, K, 240, 320)
        front = surface.depth < depth
        light = 0.4 + 0.6 * (surface.normals[front] @ [0.5, -0.5, -0.7]).clip(0)
        rgb[front], depth[front] = surface.albedo[front] * light[:, None], surface.depth[front]
    rgb = 255 * cv2.GaussianBlur(rgb, (0, 0), 0.7) + np.random.default_rng(seed).normal(0, 3, (240, 320, 1))
    return rgb.clip(0, 255).astype(np.uint8), depth


def is_near(pose, truth, degrees=4, mm=12):
    shift = (pose.R - truth.R) @ SHAPES[truth.object].centre + pose.t - truth.t
    return degrees_between(pose.R, truth.R) < degrees and np.linalg.norm(shift) < mm


@pytest.fixture
def search(monkeypatch):
    script = SimpleNamespace(there=[], shots=[], before=lambda: None)

    def locate(_, shot, *__):
        there = list(script.there)
        script.shots.append(shot)
        script.before()
        return [replace(pose, R=turned(pose.R, [1, -1, 1]), t=pose.t * 1.005) for pose in there]

    monkeypatch.setattr(Estimator, "search", locate)
    monkeypatch.setattr(Estimator, "refine_in", locate)
    monkeypatch.setattr(Tracker, "_by_shape", lambda *_: list(script.there))
    return script


def run(tracker, search, scenes, rate=30):
    """The poses for each scene, which is a list of true poses."""
    results = []
    for i, search.there in enumerate(scenes):
        results.append(tracker(drawn(search.there, i)[0], time=i / rate))
    return results


def tumbling(frames, degrees):
    return [at("bracket", turned(OBLIQUE, np.array([0.5, 0.6, 0.6]) * degrees * i), 3 * i - 30) for i in range(frames)]


@pytest.mark.parametrize("colours", [True, False])
def test_a_tumbling_object_is_followed_after_one_search(search, colours):
    truth, tracker = tumbling(20, 7), estimator_of("bracket", colours).tracker(K, count=1)
    results = run(tracker, search, [[pose] for pose in truth])
    assert all(is_near(pose, true) and pose.id == 1 for (pose,), true in zip(results, truth))
    assert all(0.5 < pose.confidence <= pose.presence <= 1 for (pose,) in results)
    assert tracker.searches == 1


@pytest.mark.parametrize("turn", [[25, 0, 0], [0, -25, 0], [0, 0, 27]])
def test_a_sudden_leap_needs_no_search(search, turn):
    tracker, after = estimator_of("bracket", False).tracker(K, count=1), at("bracket", turned(OBLIQUE, turn), 70, 30)
    (pose,) = run(tracker, search, [[at("bracket", x=-60)]] * 4 + [[after]])[-1]
    assert is_near(pose, after) and tracker.searches == 1


def test_print_shows_a_turn_that_the_outline_does_not(search):
    truth = [at("ball", turned(OBLIQUE, [0, 3 * i, 0])) for i in range(15)]
    (pose,) = run(estimator_of("ball").tracker(K, count=1), search, [[pose] for pose in truth])[-1]
    assert is_near(pose, truth[-1], degrees=2)


def test_a_passing_bar_does_not_drag_the_object(search):
    search.there, tracker = [at("bracket")], estimator_of("bracket").tracker(K, count=1)
    for i in range(30):
        frame = drawn(search.there, i)[0]
        frame[:, 60 + 6 * i : 90 + 6 * i] = 120, 170, 220
        (pose,) = tracker(frame)
        assert is_near(pose, search.there[0], mm=25) and abs(pose.t[0] - search.there[0].t[0]) < 3


def test_a_lost_object_has_no_pose_and_returns_under_its_id(search):
    back = at("bracket", turned(OBLIQUE, [0, 130, 40]), 80, -30)
    tracker = estimator_of("bracket").tracker(K, count=1)
    results = run(tracker, search, [[at("bracket", x=-70)]] * 3 + [[]] * 25 + [[back]] * 3)
    assert not any(results[3:28])
    assert results[-1][0].id == 1 and is_near(results[-1][0], back)
    x0, _, x1, _ = search.shots[1].box
    assert x0 < 159.5 - 70 * 420 / 520 < x1 < 280 and search.shots[2].box is None
    assert tracker.searches < 9  # and not one for each frame


def test_an_unsure_search_is_believed_if_the_lost_instance_looked_like_that(search):
    back = replace(at("bracket", turned(OBLIQUE, [0, 130, 40]), 80, -30), presence=0.2)
    (pose,) = run(estimator_of("bracket").tracker(K, count=1), search, [[at("bracket", x=-70)]] * 3 + [[back]])[-1]
    assert is_near(pose, back)


def test_an_unsure_first_find_is_held_until_a_sure_one_turns_up(search):
    unsure, sure = replace(at("bracket", x=-80), presence=0.3, confidence=0.3), at("bracket", x=80)
    results = run(estimator_of("bracket").tracker(K, count=1), search, [[unsure]] * 2 + [[unsure, sure]] * 2, rate=1)
    assert is_near(results[0][0], unsure) and results[0][0].presence <= 0.3
    assert is_near(*results[-1], sure)


@pytest.mark.parametrize("turn", [[0, 0, 0], [150, 20, 70]])
def test_a_masks_shape_alone_gives_the_pose(turn):
    truth, models = at("bracket", turned(OBLIQUE, turn), 70, -40), estimator_of("bracket").runner.catalogue
    rgb, depth = drawn([truth])
    wrong = replace(at("bracket", np.eye(3), z=800), mask=depth < 900)
    assert is_near(filling_its_mask(Photo(rgb, K), wrong, models, Refiner()), truth)


def test_an_unsure_find_is_fitted_to_its_mask_after_one_search(monkeypatch):
    truth, jobs = at("bracket"), []
    rgb, depth = drawn([truth])
    unsure = [replace(at("bracket", np.eye(3), z=800), mask=depth < 900, presence=0.3)]

    def result(_, job):
        jobs.append(job)
        return ImageResult([], Findings(unsure, unsure, unsure))

    monkeypatch.setattr(Runner, "result", result)
    monkeypatch.setattr(Estimator, "onboard", lambda *_: None)
    (pose,) = estimator_of("bracket").tracker(K, count=1)(rgb)
    assert is_near(pose, truth) and len(jobs) == 1


def test_a_pose_that_the_frame_does_not_bear_out_is_not_tracked(search):
    search.there = [at("bracket")]
    assert estimator_of("bracket").tracker(K, count=1)(np.full((240, 320, 3), 90, np.uint8)) == []
    search.there = [replace(at("bracket"), presence=0.1)]
    assert estimator_of("bracket").tracker(K, count=1)(drawn(search.there)[0]) == []


@pytest.mark.parametrize(("count", "ids", "searches"), [(None, [1, 2], 2), (1, [1], 1)])
def test_later_instances_are_found_unless_the_count_is_reached(search, count, ids, searches):
    first, second = at("bracket", x=-80), at("bracket", x=80)
    tracker = estimator_of("bracket").tracker(K, count=count)
    last = run(tracker, search, [[first]] * 2 + [[second, first]] * 6, rate=2)[-1]
    assert [pose.id for pose in last] == ids and tracker.searches == searches
    assert all(map(is_near, last, (first, second)))


def test_two_instances_keep_their_ids_as_one_passes_behind_the_other(search):
    scenes = [[at("bracket", x=6 * i - 80, y=-20), at("bracket", x=90 - 7 * i, y=35, z=660)] for i in range(26)]
    results = run(estimator_of("bracket").tracker(K, count=2), search, scenes)
    assert all(is_near(pose, scene[pose.id - 1], 8, 30) for poses, scene in zip(results, scenes) for pose in poses)
    assert len(results[-1]) == 2


def test_a_held_object_is_not_found_again_as_its_missing_twin(search):
    tracker = Estimator({"bracket": SHAPES["bracket"], "twin": SHAPES["bracket"]}).tracker(K, count=1)
    search.there = [at("bracket")]
    frame = drawn(search.there)[0]
    tracker(frame, time=0)
    search.there = [replace(at("bracket"), object="twin")]
    assert [pose.object for pose in tracker(frame, time=1)] == ["bracket"] and tracker.searches == 2


def test_a_symmetric_object_neither_spins_nor_flips(search):
    """It truly spins, which no frame shows, and is found again as the equal pose that is upside down."""
    spinning = [[at("washer", OBLIQUE @ turned(np.eye(3), [0, 0, 20 * i]), 2 * i - 60)] for i in range(10)]
    back = at("washer", turned(OBLIQUE, [-35, 0, 0]) @ turned(np.eye(3), [180, 0, 0]), 150, 0, 900)
    results = run(estimator_of("washer").tracker(K, count=1), search, [*spinning, [], [back], [back], [back]])
    assert all(degrees_between(pose.R, results[0][0].R) < 3 for (pose,) in results[:10])
    assert degrees_between(results[-1][0].R, results[9][0].R) == pytest.approx(35, abs=6)


def test_a_still_object_is_steady_and_a_moving_one_does_not_lag(search):
    truth = [at("bracket")] * 20 + [at("bracket", x=2.0 * i) for i in range(1, 6)]
    poses = [pose for (pose,) in run(estimator_of("bracket").tracker(K, count=1), search, [[one] for one in truth])]
    assert np.mean([np.linalg.norm(a.t - b.t) for a, b in pairwise(poses[4:20])]) < 0.3
    assert np.mean([degrees_between(a.R, b.R) for a, b in pairwise(poses[4:20])]) < 0.1
    np.testing.assert_allclose([pose.t[0] - poses[19].t[0] for pose in poses[20:]], [2, 4, 6, 8, 10], atol=0.4)


@pytest.mark.parametrize("unknown", [np.nan, np.uint16(0)])
def test_depth_follows_what_the_colours_do_not_show(search, unknown):
    tracker, truth = estimator_of("bracket").tracker(K, count=1), tumbling(10, 2)
    for pose in truth:
        search.there = [pose]
        depth = drawn([pose])[1].astype(np.result_type(unknown))
        depth[::7] = unknown
        (found,) = tracker(np.zeros((240, 320, 3), np.uint8), depth)
    assert is_near(found, truth[-1], 3, 6) and tracker.searches == 1


def test_a_lens_is_undone(search):
    lens, truth = np.array([-0.3, 0.1, 0, 0]), [at("bracket", x=60.0 + 4 * i, y=40) for i in range(8)]
    grid = np.indices((320, 240), np.float32).T.reshape(-1, 1, 2)
    bend = cv2.undistortPoints(grid, K, lens, P=K).reshape(240, 320, 2)
    tracker = estimator_of("bracket").tracker(K, distortion=lens, count=1)
    for pose in truth:
        search.there = [pose]
        (found,) = tracker(cv2.remap(drawn([pose])[0], bend, None, cv2.INTER_LINEAR))
    assert is_near(found, truth[-1], 3, 6)


def test_results_repeat_and_the_callers_buffer_may_be_reused(search):
    scenes = [[pose] for pose in tumbling(16, 5)[::3]] + [[], [at("bracket")]]
    first = run(estimator_of("bracket").tracker(K, count=1), search, scenes)
    tracker, buffer = estimator_of("bracket").tracker(K, count=1), np.empty((240, 320, 3), np.uint8)
    for i, (search.there, earlier) in enumerate(zip(scenes, first)):
        buffer[:] = drawn(search.there, i)[0]
        assert [pose.t.tolist() for pose in tracker(buffer, time=i / 30)] == [pose.t.tolist() for pose in earlier]


def test_a_rough_start_is_refined_and_makes_one_instance(search):
    truth = at("bracket")
    tracker = estimator_of("bracket").tracker(K, start=[at("bracket", turned(OBLIQUE, [20, 0, 20]), 30, 0, 600)])
    (pose,) = run(tracker, search, [[truth]] * 2)[-1]
    assert is_near(pose, truth) and tracker.searches == 1


def test_a_live_tracker_does_not_wait_and_catches_up(search):
    truth, started, release = tumbling(40, 3), threading.Event(), threading.Event()
    search.before = lambda: (started.set(), release.wait(60))
    search.there = truth[:1]
    with estimator_of("bracket").tracker(K, count=1, live=True) as tracker:
        for i, pose in enumerate(truth[:-1]):
            assert tracker(drawn([pose])[0], time=i / 30) == [] and started.wait(60)
        release.set()
        tracker.close()
        (found,) = tracker(drawn(truth[-1:])[0], time=39 / 30)
    assert is_near(found, truth[-1]) and tracker.searches == 1


def test_a_live_search_that_fails_is_reported(search):
    def refuse():
        raise InputError("wrong units")

    search.before, frame = refuse, drawn([])[0]
    with estimator_of("bracket").tracker(K, live=True) as tracker:
        tracker(frame)
    with pytest.raises(InputError, match="wrong units"):
        tracker(frame)


def test_an_object_that_leaves_the_picture_is_let_go(search):
    results = run(estimator_of("bracket").tracker(K, count=1), search, [[at("bracket", x=25.0 * i)] for i in range(16)])
    assert all(results[:7]) and not any(results[12:])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"frame": np.zeros((244, 320, 3), np.uint8)}, "earlier ones were 320x240"),
        ({"frame": np.zeros((240, 320, 3))}, "uint8"),
        ({"depth": np.ones((100, 100), np.float32)}, "aspect ratio"),
        ({"time": 0.5}, "backwards"),
        ({"time": "now"}, "seconds"),
    ],
)
def test_a_bad_frame_is_refused_and_the_track_goes_on(search, arguments, cause):
    search.there, tracker = [at("bracket")], estimator_of("bracket").tracker(K, count=1)
    frame = drawn(search.there)[0]
    tracker(frame, time=1)
    with pytest.raises(InputError, match=cause):
        tracker(**{"frame": frame} | arguments)
    assert len(tracker(frame)) == 1 and tracker.searches == 1
