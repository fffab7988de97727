"""A table's picture: its score and time, its stages, or its calibration."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from zs6d_bop.io.files import replacing

from ..run.evaluate import Outcome
from .measure import ALL, is_curve, reliability
from .plan import Variant
from .study import Table
from .tables import measures, series

PANEL = (5.2, 3.6)  # inches
STYLE: Any = {
    "text.parse_math": False,  # names stay text
    "font.size": 9,
    "legend.frameon": False,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def write_plot(path: Path, table: Table, frame: pd.DataFrame, runs: Sequence[tuple[Variant, Outcome]]) -> None:
    along, groups = list(table.axes)[-1], series(table, frame)
    panels: list[Callable[[Axes], None]] = [partial(_curves if is_curve(table) else _bars, along, groups)]
    if is_curve(table) and "time" in table.show:
        panels.append(partial(_time_curves, along, groups))
    if "stages" in table.show:
        panels = [partial(_stages, table, frame)]
    if "calibration" in table.show:
        panels = [partial(_reliability, runs)]
    with rc_context(STYLE), replacing(path) as partial_path:
        figure = Figure(figsize=(PANEL[0] * max(len(panels), 1.3), PANEL[1]), layout="constrained")
        figure.suptitle(f"{table.title} ({', '.join(frame.data.unique())})")
        for draw, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0]):
            axes.grid(alpha=0.25)
            draw(axes)
        figure.savefig(partial_path, format="png", dpi=130)


def _curves(along: str, groups: dict[str, pd.DataFrame], axes: Axes) -> None:
    for name, rows in groups.items():
        axes.plot(rows[along].astype(float), rows.score, "o-", label=name)
        axes.fill_between(rows[along].astype(float), rows.score_low, rows.score_high, alpha=0.18, linewidth=0)
    _scale(along, groups, axes, f"{measures(pd.concat(groups))}, with its 95% band")


def _time_curves(along: str, groups: dict[str, pd.DataFrame], axes: Axes) -> None:
    for name, rows in groups.items():
        axes.plot(rows[along].astype(float), rows.pose_seconds, "o-", label=name)
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    _scale(along, groups, axes, "seconds per image, from masks to final poses")


def _scale(along: str, groups: dict[str, pd.DataFrame], axes: Axes, quantity: str) -> None:
    ticks = {float(name): name for rows in groups.values() for name in rows[along]}
    if 0 < 8 * min(ticks) <= max(ticks):
        axes.set_xscale("log")
        axes.minorticks_off()
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set(xlabel=along, ylabel=quantity)
    axes.legend()


def _bars(along: str, groups: dict[str, pd.DataFrame], axes: Axes) -> None:
    names = list(dict.fromkeys(name for rows in groups.values() for name in rows[along]))
    height = 0.8 / len(groups)
    for number, (name, rows) in enumerate(groups.items()):
        places = np.array([names.index(point) for point in rows[along]]) + (number + 0.5) * height - 0.4
        errors = np.abs([rows.score - rows.score_low, rows.score_high - rows.score])
        axes.barh(places, rows.score, 0.9 * height, xerr=errors, label=name, error_kw={"linewidth": 0.8})
    axes.set_yticks(range(len(names)), names)
    quantity = f"{measures(pd.concat(groups))}, with its 95% interval"
    axes.set(xlabel=quantity, ylabel=along, xlim=(0, 1), ylim=(len(names) - 0.5, -0.5))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _stages(table: Table, frame: pd.DataFrame, axes: Axes) -> None:
    runs = frame[frame.objects == ALL].drop_duplicates(list(table.axes))
    names, start = runs[list(table.axes)].agg(", ".join, axis=1), np.zeros(len(runs))
    for column, seconds in runs.filter(regex="^stage_").fillna(0).items():
        axes.barh(names, seconds, 0.6, left=start, label=str(column).removeprefix("stage_"))
        start = start + seconds.to_numpy()
    axes.invert_yaxis()
    axes.set_xlabel("seconds per image")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _reliability(runs: Sequence[tuple[Variant, Outcome]], axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for variant, outcome in runs:
        bins = reliability(outcome)
        axes.plot(bins.confidence, bins.right, "o-", label=", ".join(variant.point.values()))
        for confidence, right, count in zip(bins.confidence, bins.right, bins.poses):
            axes.annotate(str(count), (confidence, right), (0, 6), textcoords="offset points", ha="center", fontsize=7)
    axes.set(xlabel="confidence; the numbers count poses", ylabel="share of right poses")
    axes.legend()
