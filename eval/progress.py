"""Progress with the time left: bars on a terminal, and a line now and then in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

SECONDS_BETWEEN_LINES = 30
RATE_SECONDS = 1.0  # over which a rate is measured

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def progress(label: str, total: int | None, rate_of: str = "") -> Iterator[Callable[[float], None]]:
    """Yields a function that takes how much is done. `total` is None where it is not known, and `rate_of` names what
    is counted, to show how many of them are done a second."""
    columns = [TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()]
    columns += [TimeRemainingColumn(), TextColumn("left")] if total else []
    bars = Progress(
        *columns,
        TextColumn("{task.fields[rate]}"),
        console=console,
        disable=not console.is_terminal or total == 0,
        speed_estimate_period=3600,  # one image can take minutes
    )
    start = spoken = measured = time.monotonic()
    done_when_measured, rate = 0.0, ""
    with bars:
        task = bars.add_task(label, total=total, rate=rate)

        def update(done: float) -> None:
            nonlocal spoken, measured, done_when_measured, rate
            now = time.monotonic()
            if rate_of and now - measured > RATE_SECONDS:
                rate = f"{(done - done_when_measured) / (now - measured):.1f} {rate_of} a second"
                measured, done_when_measured = now, done
            bars.update(task, completed=done, rate=rate)
            if not console.is_terminal and done and now - spoken > SECONDS_BETWEEN_LINES:
                spoken, line = now, f"{label}: {int(done)}"
                if total:
                    left = (now - start) * max(total - done, 0) / done
                    line += f"/{total}, about {left // 60:.0f} min {left % 60:.0f} s left"
                console.print(f"{line}, {rate}" if rate else line)

        yield update
