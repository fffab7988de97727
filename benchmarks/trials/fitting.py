"""The logistic models, from tables of cues and errors."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from zs6d_bop.records import RIGHT_WITHIN
from zs6d_bop.verify.confidence import WITH_DEPTH

type Signs = Mapping[str, int]  # whether more of a cue speaks for a pose (1), against it (-1), or neither (0)
type Model = dict[str, float]
type Models = dict[str, Model]

RANKING: Signs = {
    **dict.fromkeys(("similarity", "inliers", "votes", "matched", "shading", "slopes", "hue", "tight"), 1),
    **dict.fromkeys(("spill", "stray", "through", "unexplained", "cut", "pattern_gap"), -1),
    **dict.fromkeys(("hidden", "together", "touching", "resting"), 1),
    **dict.fromkeys(("aloof", "sunken"), -1),
    **dict.fromkeys(("colourless", "derived", "copied"), 0),
}
FINALIST: Signs = {"ranking": 1, "features": 1, "misplaced": -1, "spill": -1, "resting": 1, "contest": -1}
SIGNS = {
    "ranking": RANKING,
    "presence": {**FINALIST, "similarity": 1, "colourless": 0},
    "confidence": {**FINALIST, "rivalry": -1, "slack": -1, "told": 1},
    # Each of these weighs the log odds of the model above, as `photo`.
    "ranking" + WITH_DEPTH: {
        **dict.fromkeys(("photo", "confirmed", "stands_out", "covered"), 1),
        "seen_through": -1,
        # Once the shape fits, only the looks tell its turns apart, and the other poses' distances say nothing new.
        **dict.fromkeys(("slopes", "hue"), 1),
        **dict.fromkeys(("pattern_gap", "together"), -1),
        "from_shape": 0,
    },
    "presence" + WITH_DEPTH: {"photo": 1, "ranking": 1, "from_shape": 0},
    "confidence" + WITH_DEPTH: {"photo": 1, "ranking": 1, "rivalry": -1},
}
THERE_WITHIN = 0.5  # diameters between the centres of a pose and an instance
RIDGE = 3.0  # on weights of standardised cues
CHOICE_WEIGHT = 30.0  # of the AR that picking by the odds would score, against the log-loss


def fit(rows: pd.DataFrame, signs: Signs, right: pd.Series, groups: np.ndarray | None = None) -> Model:
    """Ridge logistic regression. With `groups`, it also rewards the odds for picking each group's row of best `ar`."""
    cues, target = rows[list(signs)].to_numpy(float), right.to_numpy(float)
    mean, spread = cues.mean(0), cues.std(0) + 1e-9
    X = np.column_stack([(cues - mean) / spread, np.ones(len(cues))])

    def loss(w: np.ndarray) -> tuple[float, np.ndarray]:
        z = X @ w
        value, slope = (np.logaddexp(0, z) - target * z).sum(), expit(z) - target
        if groups is not None:
            odds, ar = np.exp(z - z.max()), rows.ar.to_numpy()
            share = odds / np.bincount(groups, odds)[groups]
            expected = np.bincount(groups, share * ar)
            value -= CHOICE_WEIGHT * expected.sum()
            slope -= CHOICE_WEIGHT * share * (ar - expected[groups])
        return value + RIDGE / 2 * w[:-1] @ w[:-1], X.T @ slope + RIDGE * np.append(w[:-1], 0)

    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in [*signs.values(), 0]]
    w = minimize(loss, np.zeros(X.shape[1]), jac=True, method="L-BFGS-B", bounds=bounds).x
    per_unit = w[:-1] / spread
    return {"bias": w[-1] - per_unit @ mean, **dict(zip(signs, per_unit))}


def log_odds(model: Model, rows: pd.DataFrame) -> pd.Series:
    weights = pd.Series(model).drop("bias")
    return rows[weights.index] @ weights + model["bias"]


def ranking_model(hypotheses: pd.DataFrame, signs: Signs) -> Model:
    right = hypotheses.mssd < RIGHT_WITHIN
    groups = hypotheses.groupby(["trial", "scene_id", "im_id", "obj_id"]).ngroup().to_numpy()
    order = fit(hypotheses, signs, (right + ((hypotheses.ar - 0.15) / 0.5).clip(0, 1)) / 2, groups)
    # The reward for choosing well makes the odds too sharp, so they are scaled back to probabilities.
    scale = fit(log_odds(order, hypotheses).to_frame("order"), {"order": 1}, right)
    ranking = {name: weight * scale["order"] for name, weight in order.items()}
    ranking["bias"] += scale["bias"]
    return ranking


def fitted(hypotheses: pd.DataFrame, chosen: pd.DataFrame, ranked_by: Models, rgb: Models | None = None) -> Models:
    """`chosen` has each object's `diameter` too. Its cue `ranking` came from the models `ranked_by`.

    Given the `rgb` models, the rows are of runs with depth, and the result has those models' counterparts.
    """
    suffix = WITH_DEPTH if rgb else ""
    if rgb:
        hypotheses, chosen = hypotheses[hypotheses.sensed == 1], chosen[chosen.sensed == 1]

    def seen_by(models: Models | None, name: str, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(photo=log_odds(models[name], rows)) if rgb and models else rows

    ranking = ranking_model(seen_by(rgb, "ranking", hypotheses), SIGNS["ranking" + suffix])
    before = log_odds(ranked_by["ranking" + suffix], seen_by(ranked_by, "ranking", chosen))
    chosen = chosen.assign(ranking=chosen.ranking + log_odds(ranking, seen_by(rgb, "ranking", chosen)) - before)
    models = {"ranking" + suffix: ranking}
    there, right = chosen.translation_mm < THERE_WITHIN * chosen.diameter, chosen.mssd < RIGHT_WITHIN
    for name, truth in (("presence", there), ("confidence", right)):
        models[name + suffix] = fit(seen_by(rgb, name, chosen), SIGNS[name + suffix], truth)
    return {name: {cue: round(float(weight), 3) for cue, weight in model.items()} for name, model in models.items()}
