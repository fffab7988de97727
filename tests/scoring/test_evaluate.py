import shutil

import numpy as np
import pytest
from bop_eval.datasets.targets import ImageId
from bop_eval.scoring.evaluate import evaluate
from bop_eval.scoring.evaluation import Evaluation
from bop_eval.scoring.frame import error_frame
from bop_eval.scoring.matching import INSTANCE
from bop_eval.scoring.pose_detection import evaluate_detection
from bop_eval.scoring.precision import FALSE, RIGHT, precision_curve
from toy_bop import BOX, LUMP, edit_json, noisy_estimates, open_set, true_estimates

from zs6d_bop.errors import InputError

FIRST = ImageId(1, 0)


def shifted(estimate, x, **changes):
    return estimate._replace(t=estimate.t + np.array([x, 0, 0]), **changes)


def test_true_poses_score_one(toy):
    evaluation = evaluate(toy, true_estimates(toy), metrics=["add", "pose"])
    assert len(evaluation) == 24
    assert list(evaluation.recalls().values()) == [1] * 11
    assert evaluation.seconds_per_image == 2.25
    assert not evaluation.notes
    assert set(evaluate_detection(toy, true_estimates(toy), toy.targets()).parts().values()) == {1}


def test_an_empty_result_scores_zero(toy):
    evaluation = evaluate(toy, [], metrics=["add", "pose"])
    assert set(evaluation.recalls().values()) == {0}
    assert (evaluation.images_with_rows, evaluation.target_images, evaluation.seconds_per_image) == (0, 6, -1)
    assert set(evaluate_detection(toy, [], toy.targets()).parts().values()) == {0}
    assert error_frame(toy, [], metrics=["add", "pose"]).empty


@pytest.mark.parametrize("seed", range(3))
def test_row_order_does_not_matter_when_scores_differ(toy, seed):
    estimates = noisy_estimates(toy, seed, copies=3)
    shuffled = [estimates[i] for i in np.random.default_rng(seed).permutation(len(estimates))]
    first, second = (evaluate(toy, some, metrics=["add", "pose"]) for some in (estimates, shuffled))
    assert 0.1 < first.ar < 0.9
    assert first.scores() == second.scores()
    assert (
        evaluate_detection(toy, estimates, toy.targets()).scores()
        == evaluate_detection(toy, shuffled, toy.targets()).scores()
    )


def test_only_the_best_scores_count_and_ties_keep_the_files_order(toy):
    right, targets = true_estimates(toy)[0], {FIRST: {LUMP: 1}}
    wrong = shifted(right, 200)
    assert evaluate(toy, [right, wrong], targets).ar == 1
    assert evaluate(toy, [wrong, right], targets).ar == 0
    assert evaluate(toy, [wrong, right._replace(score=2)], targets).ar == 1
    frame = error_frame(toy, [wrong, right, right._replace(obj_id=BOX)], targets)
    assert frame[["est_id", "gt_id", "counted", "ar"]].values.tolist() == [[0, 0, 1, 0], [1, 0, 0, 1], [0, -1, 0, 0]]


def test_an_instance_is_matched_once(toy):
    box = true_estimates(toy)[1]
    assert evaluate(toy, [box, box], {FIRST: {BOX: 2}}).ar == 0.5


def test_the_most_visible_instances_are_the_targets(toy):
    _, more_visible, less_visible, _ = true_estimates(toy)[:4]
    assert evaluate(toy, [more_visible], {FIRST: {BOX: 1}}).ar == 1
    assert evaluate(toy, [less_visible], {FIRST: {BOX: 1}}).ar == 0


def test_recalls_of_a_known_shift(toy):
    millimetres = 0.22 * toy.diameter(LUMP)
    evaluation = evaluate(toy, [shifted(true_estimates(toy)[0], millimetres)], {FIRST: {LUMP: 1}}, ["add", "pose"])
    recalls = evaluation.recalls()
    assert (recalls["mssd"], recalls["add_recall"], recalls["5deg_5cm_recall"]) == (0.6, 0, 1)
    assert recalls["add_auc"] == pytest.approx(1 - millimetres / 100, abs=5e-4)
    assert evaluation.medians() == pytest.approx({"rotation_deg": 0, "translation_mm": millimetres}, abs=1e-5)


def test_without_depth_there_is_no_ar(toy):
    whole = evaluate(toy, noisy_estimates(toy, 0)).recalls()
    for folder in ("depth", "rgb"):
        shutil.rmtree(toy.scene_folder(2) / folder)
    evaluation = evaluate(toy, noisy_estimates(toy, 0))
    assert evaluation.recalls() == {"mssd": whole["mssd"], "mspd": whole["mspd"]}
    assert "3 of the 6 target images" in evaluation.notes[0]
    assert not {"ar", "vsd"} & set(error_frame(toy, noisy_estimates(toy, 0)))


def test_breakdowns(toy):
    evaluation = evaluate(toy, [row for row in true_estimates(toy) if row.obj_id == BOX and row.scene_id == 1])

    def recalls(breakdown):
        return {label: part.ar for label, part in evaluation.by(breakdown).items()}

    assert recalls("object") == {"1": 0, "2": 0.5, "3": 0}
    assert recalls("scene") == {"1": 0.5, "2": 0}
    assert recalls("visibility") == {"0-30%": 0, "50-70%": 0.5, "70-90%": 0.5, "90-100%": 0}


def outcomes(right, per_image):
    instances = np.array([(1, i // per_image, 1, i % per_image, 1.0) for i in range(len(right))], INSTANCE)
    return Evaluation(instances, dict.fromkeys(("vsd", "mssd", "mspd"), np.array(right, float)[:, None]))


def test_the_interval_resamples_images_and_not_instances():
    low, high = outcomes(np.repeat(np.arange(400) % 2, 5), per_image=5).interval()
    assert (low, high) == pytest.approx((0.5 - 1.96 * 0.025, 0.5 + 1.96 * 0.025), abs=0.005)


def test_the_paired_interval_sees_only_what_differs():
    base = np.arange(400) % 2
    better = np.where(np.arange(400) < 40, 1, base)
    error = 1.96 * np.sqrt(0.05 * 0.95 / 400)
    assert outcomes(better, 1).difference(outcomes(base, 1)) == pytest.approx(
        (0.05, 0.05 - error, 0.05 + error), abs=0.004
    )
    with pytest.raises(InputError, match="same targets"):
        outcomes(base, 1).difference(outcomes(base, 2))


def test_average_precision_by_hand():
    def average_precision(right, instances):
        return precision_curve(
            np.where(right, RIGHT, FALSE).astype(np.int8)[:, None], np.ones(len(right)), float(instances)
        ).mean()

    assert average_precision(np.array([True, False, True]), 2) == pytest.approx((51 + 50 * 2 / 3) / 101)
    assert average_precision(np.array([False, True]), 4) == pytest.approx(26 / 2 / 101)


def test_pose_detection_ignores_hidden_instances_and_takes_100_rows_an_image(toy):
    edit_json(toy.scene_folder(1) / "scene_gt_info.json", lambda info: info["0"][1].update(visib_fract=0.05))
    dataset, (lump, hidden, box, cone) = open_set(toy.root), true_estimates(toy)[:4]

    def precision(*estimates):
        return evaluate_detection(dataset, estimates, {FIRST: {}}).overall()

    assert precision(lump, box, cone) == precision(lump, hidden, box, cone) == 1
    assert precision(lump, shifted(hidden, 300), box, cone) == pytest.approx((1 + 0.5 + 1) / 3)
    assert precision(*[lump] * 99, box, cone) == pytest.approx(2 / 3)
