"""The commands around the estimator."""

from collections.abc import Iterator

from bop_eval.scoring.results import read_results, write_results

from .process import CHECKOUT, timed
from .scoring import usual_results
from .workbench import Timing, Workbench


def report(bench: Workbench) -> Iterator[Timing]:
    """On another method's LM-O results, so that no network has to run."""
    results, every = usual_results()[0], bench.lmo.targets()
    estimates = read_results(results)

    def written(step: int) -> Timing:
        targets, folder = dict(list(every.items())[::step]), bench.folder()
        write_results(folder / results.name, [row for row in estimates if (row.scene_id, row.im_id) in targets])
        page, options = folder / "report.html", ["--targets", bench.targets_file(targets)]
        process = timed("report", folder / results.name, *options, "--out", page, environment={})
        return Timing.of(
            f"zs6d report, {len(targets)} images", process, f"a page of {page.stat().st_size / 1e6:.1f} MB"
        )

    written(len(every))  # compiles
    yield (base := written(10))
    yield written(1).against(base)


def demo(bench: Workbench) -> Iterator[Timing]:
    cache = bench.cache(onboarded=False) | {"MAKEFLAGS": ""}  # or it would inherit the keys of `make bench`
    make = "make", "--no-print-directory", "-C", CHECKOUT
    for state in ("empty cache", "again"):
        keys = [f"out={bench.folder()}", *bench.overrides]
        yield Timing.of(f"make eval, the demo set, {state}", timed("eval", *keys, environment=cache, program=make))


def sweep(bench: Workbench) -> Iterator[Timing]:
    targets, cache = bench.untuned(bench.few_images), bench.cache(onboarded=True)
    keys = ["tables=pairs", "method=default", "dataset=lmo", "detector=gt", bench.targets_key(targets)]
    bench.onboard(targets, "dataset=lmo")
    for state in ("templates cached", "again"):
        process = timed("sweep", *keys, f"out={bench.folder()}", "overwrite=true", *bench.overrides, environment=cache)
        yield Timing.of(f"zs6d sweep, 6 pair counts on {len(targets)} images, {state}", process)
