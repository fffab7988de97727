"""This checkout against an earlier commit, side by side, through the commands. Needs BOP_PATH and a quiet machine."""

import argparse
import statistics
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from bop_eval.run.folder import RunFolder
from bop_eval.studies.formats import markdown
from bop_eval.studies.tables import Printed

from .process import CHECKOUT, timed
from .workbench import OBJECT, Run, Workbench, camera_text

IMAGES = 8
PHOTOS = 3


def tree_of(commit: str, folder: Path) -> Path:
    """A folder for PYTHONPATH, with the packages under the names that they are installed as."""
    archive = subprocess.run(["git", "archive", commit], cwd=CHECKOUT, capture_output=True, check=True).stdout
    tarfile.TarFile(fileobj=BytesIO(archive)).extractall(folder)
    (folder / "eval").rename(folder / "bop_eval")
    (folder / "conf").rename(folder / "zs6d_bop" / "conf")
    return folder


def figures(bench: Workbench, environment: dict[str, str]) -> dict[str, float]:
    """The first command of each kind only compiles and onboards."""
    targets = bench.untuned(IMAGES + 1)
    first, *later = targets
    for images in ([first], later):
        out, key = bench.folder(), bench.targets_key({image: targets[image] for image in images})
        run = Run(timed("eval", "dataset=lmo", key, f"out={out}", "report=false", environment=environment), out)
    hypotheses = statistics.mean(len(RunFolder(out).image(image).findings.hypotheses) for image in later)

    inputs = ["--mesh", bench.lmo.mesh_path(OBJECT), "--units", "mm", "--image", photos := bench.folder()]
    inputs += ["--camera", camera_text(bench.lmo.K(first))]
    for image in later[:PHOTOS]:
        bench.lmo.photo_path(image).copy_into(photos)

    def predict(_: object = None) -> float:
        return timed("predict", *inputs, "--out", bench.folder(), environment=environment).seconds

    predict()
    alone = predict()
    with ThreadPoolExecutor(2) as pool:
        together = max(pool.map(predict, range(2)))
    return {
        "an LM-O image, s": run.image_seconds,
        "hypotheses refined in an image": hypotheses,
        "refining a hypothesis, ms": 1000 * run.stage_seconds["refine"] / hypotheses,
        f"zs6d predict on {PHOTOS} photos, s": alone,
        "two of those at once, s": together,
        "two at once, against one alone": together / alone,
        "peak memory of zs6d eval, MB": run.process.megabytes,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--caches", type=Path, nargs=2, metavar=("THEN", "NOW"), help="with templates, and no images")
    arguments = parser.parse_args()
    with TemporaryDirectory() as work:
        bench = Workbench(Path(work), [])
        caches = arguments.caches or [bench.folder(), bench.folder()]
        tree = tree_of(arguments.commit, bench.folder())
        then = figures(bench, {"ZS6D_CACHE": str(caches[0]), "PYTHONPATH": str(tree), "PYTHONSAFEPATH": "1"})
        now = figures(bench, {"ZS6D_CACHE": str(caches[1])})
    rows = [
        {"what": what, arguments.commit: f"{old:.4g}", "now": f"{now[what]:.4g}", "ratio": f"{old / now[what]:.2f}"}
        for what, old in then.items()
    ]
    print(markdown(Printed("", rows)))


if __name__ == "__main__":
    main()
