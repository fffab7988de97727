"""Prints Markdown tables on the default method. Needs BOP_PATH."""

import argparse
from dataclasses import replace

import numpy as np
from bop_eval.studies.formats import markdown
from bop_eval.studies.tables import Printed

from zs6d_bop.records import RIGHT_WITHIN

from .running import Outcome, run_trials
from .trial import Trial

TUNING = Trial("lmo", (0, 5))
type Rows = list[dict[str, str]]

# Each row keeps the switches of those above it.
STEPS = {
    "one wave of coarse poses, verified": ("refiner=null",),
    "silhouette refinement": ("refiner.shading=0", "refiner.matches=0"),
    "inner evidence: shading and matches": (),
}
SEARCH = {
    "equivalent poses as one": "verifier.merge=false",
    "masks from poses": "verifier.remask=false",
    "poses turned over, tilted and copied": "verifier.variants=false",
    "later waves on what is in doubt": "verifier.waves=1",
    "objects compete for pixels": "verifier.compete=false",
    "turned crops of doubtful masks": "verifier.turn_crops=false",
    "a shared plane": "verifier.support=0",
}


def _compared(outcome: Outcome, base: Outcome) -> dict[str, str]:
    change, low, high = outcome.evaluation().difference(base.evaluation())
    return {"AR": f"{outcome.evaluation().ar:.3f}", "change (95%)": f"{change:+.3f} ({low:+.3f} to {high:+.3f})"}


def steps() -> Rows:
    off = list(SEARCH.values())
    settings = {name: (*keys, *off) for name, keys in STEPS.items()}
    settings |= {name: tuple(off[i + 1 :]) for i, name in enumerate(SEARCH)}
    outcomes = run_trials([replace(TUNING, overrides=keys) for keys in settings.values()])
    return [
        {"step": name, **_compared(outcome, before), "seconds after detection": f"{outcome.seconds:.2f}"}
        for name, outcome, before in zip(settings, outcomes, [outcomes[0], *outcomes])
    ]


def _against_plain(trials: dict[str, Trial]) -> Rows:
    plain, *others = run_trials([TUNING, *trials.values()])
    rows = [{"condition": name, **_compared(outcome, plain)} for name, outcome in zip(trials, others)]
    return [{"condition": "as given", "AR": f"{plain.evaluation().ar:.3f}"}, *rows]


def robustness() -> Rows:
    return _against_plain(
        {
            "photos upside down": replace(TUNING, quarter_turns=2),
            "meshes without colour": replace(TUNING, colourless=True),
            "meshes in a random frame and origin": replace(TUNING, reframed=True),
        }
    )


def alone() -> Rows:
    single = replace(TUNING, alone=True)
    return _against_plain({"one mesh at a time": single, "and without colour": replace(single, colourless=True)})


def absent() -> Rows:
    """With no count, so that the threshold decides."""
    together = Trial("ycbv", strangers="lmo", counted=False)
    strangers = {
        "LM-O's objects in the YCB-V photos": together,
        "the same, one at a time": replace(together, alone=True),
        "the same, one at a time and without colour": replace(together, alone=True, colourless=True),
    }
    present, *others = run_trials([replace(TUNING, counted=False), *strangers.values()])
    rows = []
    for name, outcome in zip(strangers, others):
        reported = len({(image, pose.object) for image, pose in outcome.poses()})
        rows.append(_share(f"{name}: reported", reported, len(outcome.findings) * len(outcome.trial.objects)))
    poses, visible = present.frame(), int((present.evaluation().instances["visibility"] > 0.7).sum())
    found = poses[(poses.visibility > 0.7) & (poses.mssd < RIGHT_WITHIN)].drop_duplicates(["im_id", "gt_id"])
    rows.append(_share("LM-O tuning targets over 70% visible: found", len(found), visible))
    rows.append(
        _share("poses reported on those photos: more than a diameter off", np.isinf(poses.mssd).sum(), len(poses))
    )
    return rows


def _share(case: str, some: int, total: int) -> dict[str, str]:
    return {"case": case, "count": f"{some} of {total}", "share": f"{some / total:.1%}"}


if __name__ == "__main__":
    tables = {table.__name__: table for table in (steps, robustness, alone, absent)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=tables)
    for chosen in parser.parse_args().tables:
        print(markdown(Printed(chosen, tables[chosen]())), flush=True)
