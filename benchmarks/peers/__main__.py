"""`make peers [methods=ppf,fpfh,ours] [frames=tuning] [ppf.NAME=VALUE ...] [key=value ...]`. Needs BOP_PATH.

Other keys go to our own method. The peers' settings were chosen on the tuning frames alone. On Linux, Open3D needs
libusb-1.0. Run it on a machine that is doing nothing else.
"""

import json
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from bop_eval.datasets.targets import ImageId, Targets, write_targets
from bop_eval.scoring.evaluate import evaluate
from bop_eval.scoring.results import Estimate, read_results
from bop_eval.studies.formats import markdown
from bop_eval.studies.tables import Printed

from zs6d_bop.errors import InputError

from ..datasets import YCBV_TUNING_SCENES, dataset_named
from ..timing.process import timed
from .running import run_peer

TITLES = {"ppf": "point-pair features (OpenCV) and ICP", "fpfh": "FPFH, RANSAC and ICP (Open3D)", "ours": "zs6d, RGB-D"}
TLESS_FRAME = ImageId(20, 13)  # the only one whose depth is the sensor's in every copy of the set


def frames(tuning: bool) -> dict[str, Targets]:
    ycbv = dataset_named("ycbv/val").targets()
    if tuning:
        return {"ycbv/val": {image: counts for image, counts in ycbv.items() if image.scene_id in YCBV_TUNING_SCENES}}
    return {"ycbv/val": ycbv, "tless": {TLESS_FRAME: dataset_named("tless").targets()[TLESS_FRAME]}}


def run_ours(name: str, targets: Targets, overrides: Sequence[str], work: Path) -> list[Estimate]:
    write_targets(work / "targets.json", targets)
    dataset = dataset_named(name)
    keys = [f"dataset={dataset.name}", f"dataset.split={dataset.split}", f"targets={work / 'targets.json'}"]
    timed("eval", *keys, "depth=true", "report=false", f"out={work / 'run'}", *overrides, environment={})
    return read_results(next((work / "run").glob("*.csv")))


def row(method: str, name: str, targets: Targets, keys: dict[str, str]) -> dict[str, str]:
    costs = {}
    with TemporaryDirectory() as work:
        if method == "ours":
            overrides = [f"{key}={value}" for key, value in keys.items() if key.partition(".")[0] not in TITLES]
            estimates = run_ours(name, targets, overrides, Path(work))
        else:
            own = {key.partition(".")[2]: json.loads(keys[key]) for key in keys if key.startswith(f"{method}.")}
            outcome = run_peer(method, own, dataset_named(name), targets, Path(work))
            estimates = outcome.estimates
            costs["s an image"] = f"{statistics.mean(outcome.seconds):.1f}"  # also of those without a pose
            costs["CPU s an image"] = f"{statistics.mean(outcome.cpu_seconds):.1f}"
            costs["CPU s to prepare an object"] = f"{statistics.mean(outcome.onboarding):.1f}"
    scores = evaluate(dataset_named(name), estimates, targets)
    counted = {"set": name, "method": TITLES[method], "images": str(len(targets)), "instances": str(len(scores))}
    return counted | {"AR": f"{scores.ar:.3f}", "s an image": f"{scores.seconds_per_image:.1f}"} | costs


def main(arguments: list[str]) -> None:
    keys = {key: value for key, _, value in (given.partition("=") for given in arguments)}
    methods, chosen = keys.pop("methods", ",".join(TITLES)).split(","), keys.pop("frames", "all")
    if unknown := set(methods) - set(TITLES):
        raise InputError(f"methods may name {', '.join(TITLES)}, not {min(unknown)!r}")
    if chosen not in ("all", "tuning"):
        raise InputError(f"frames may be all or tuning, not {chosen!r}")
    rows = []
    for name, targets in frames(chosen == "tuning").items():
        rows += [row(method, name, targets, keys) for method in methods]
    print(markdown(Printed("peers", rows)))


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except InputError as error:
        sys.exit(str(error))
