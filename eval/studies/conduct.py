"""Carrying out a plan, and writing its tables and plots."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from zs6d_bop.errors import InputError
from zs6d_bop.io.files import expanded

from ..progress import console
from ..run.evaluate import Outcome
from ..run.files import write_text
from ..run.folder import files_named_in
from ..run.labels import runtime
from ..run.launch import carry_out, checked
from ..scoring.tables import format_table
from . import formats
from .folder import StudyFolder
from .measure import by_measure, measure
from .plan import Plan, Variant, default_folder
from .plots import write_plot
from .study import Table
from .tables import caption, findings, printed


def conduct(plan: Plan) -> Path:
    """Returns the folder that has the results."""
    folder = StudyFolder(plan.out or default_folder(f"study_{plan.name}", plan.arguments))
    command = shlex.join(["zs6d", "sweep", *plan.arguments])
    variants = {repr(variant.config.tree): variant for some in plan.variants.values() for variant in some}
    configs = [variant.config for variant in variants.values()]
    experiments = [checked(config) for config in configs]
    if lacking := [one.dataset.title for one in experiments if not one.truth.covers(one.targets)]:
        raise InputError(f"{lacking[0]} has no ground truth, so a study on it has nothing to compare")
    names = [", ".join(f"{axis} {name}" for axis, name in variant.point.items()) for variant in variants.values()]
    inputs = [expanded(plan.source)]
    for experiment in experiments:
        inputs += files_named_in(experiment.config.tree, experiment.dataset.root)
    with folder.claimed(plan, inputs):
        local = configs[0].settings().cluster.launcher == "local"  # a login node's hardware says nothing of its jobs'
        if local:
            _print_devices(map(runtime, experiments))
        done = carry_out(
            configs, experiments, lambda number: console.print(f"Run {number + 1} of {len(names)}: {names[number]}")
        )
        if not local:
            _print_devices(outcome.labels["device"] for outcome in done)
        outcomes = dict(zip(variants, done))
        for name, table in plan.study.tables.items():
            runs = [(variant, outcomes[repr(variant.config.tree)]) for variant in plan.variants[name]]
            _write_table(folder.draft / name, table, runs, command)
    return folder.path


def _print_devices(descriptions: Iterable[str]) -> None:
    print(f"Device: {'; '.join(dict.fromkeys(descriptions))}", flush=True)


def _write_table(stem: Path, table: Table, runs: Sequence[tuple[Variant, Outcome]], command: str) -> None:
    frame = measure(table, runs)
    shown, about, found = printed(table, frame, runs), caption(table, frame), findings(table, frame)
    page = [f"## {formats.markdown_text(one.title)}\n\n{formats.markdown(one)}" for one in shown]
    page += ["".join(f"- {formats.markdown_text(line)}\n" for line in found)] if found else []
    page += [
        f"![plot]({stem.name}.png)\n",
        f"{formats.markdown_text(about)}\n",
        f"    {' '.join(command.splitlines())}\n",
    ]
    write_text(stem.with_suffix(".csv"), formats.csv(by_measure(frame)))
    write_text(stem.with_suffix(".md"), "\n".join(page))
    write_text(stem.with_suffix(".tex"), "\n".join(formats.latex(one, about) for one in shown))
    write_plot(stem.with_suffix(".png"), table, frame, runs)
    print(*(f"{one.title}\n\n{format_table(one.rows)}\n" for one in shown), *found, about, "", sep="\n")
