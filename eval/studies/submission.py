"""A submission to BOP: one configuration on several sets, each checked, with a table of their scores."""

import logging
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import fmean

from zs6d_bop.errors import InputError
from zs6d_bop.io.files import expanded

from ..datasets.spec import CORE_SETS
from ..progress import console
from ..run.config import Config, options, read_config, split_overrides
from ..run.evaluate import Outcome
from ..run.files import write_json, write_text
from ..run.launch import carry_out, checked
from ..run.outputs import OutputFolder, json_in
from ..run.values import Typed, read_value
from ..scoring.evaluation import Evaluation
from ..scoring.submission import check_submission
from ..scoring.tables import format_table
from . import formats
from .plan import deciding_arguments, default_folder, listed
from .tables import Printed

FORMAT = 1
RECORD, TABLE = "submission.json", "submission.md"
FIT = "fit to submit"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """How one set stands."""

    status: str = "not run yet"
    problems: list[str] = field(default_factory=list)  # the cause of a failure, or the check's errors and warnings
    results: str | None = None  # the CSV, within the submission's folder
    images: int | None = None
    measure: str | None = None  # None without ground truth
    score: float | None = None
    seconds_per_image: float | None = None  # None when unknown
    notes: list[str] = field(default_factory=list)


class SubmissionFolder(OutputFolder):
    """Each set's run is in a folder of its own, and the files that are fit to upload lie beside the table."""

    KIND = "submission"

    def recognised(self) -> list[str]:
        return []

    def require_own(self, arguments: list[str], overwrite: bool) -> None:
        self.require_free([RECORD, TABLE])
        earlier = json_in(self.path / RECORD)
        if earlier and earlier["arguments"] != arguments and not overwrite:
            raise InputError(f"{self.path} holds a different submission; choose another out=DIR, or add overwrite=true")

    def write(self, arguments: list[str], entries: Mapping[str, Entry]) -> None:
        sets = {name: asdict(entry) for name, entry in entries.items()}
        write_json(
            self.draft / RECORD, {"format": FORMAT, "arguments": arguments, "sets": sets, "mean": _mean(entries)}
        )
        remarks = "".join(f"- {formats.markdown_text(line)}\n" for line in _remarks(entries))
        command = " ".join(shlex.join(["zs6d", "submit", *arguments]).splitlines())
        write_text(self.draft / TABLE, f"{formats.markdown(Printed('', _rows(entries)))}\n{remarks}\n    {command}\n")
        for entry in entries.values():
            if entry.status == FIT and entry.results:
                shutil.copyfile(self.path / entry.results, self.draft / Path(entry.results).name)
        self.replace_all = True
        self.publish()


def submit(overrides: Sequence[str]) -> bool:
    """Whether every set's file is fit to submit."""
    given = split_overrides(overrides)
    arguments = sorted(deciding_arguments(given))
    out = read_value("out", Typed(given.pop("out", "null")), Path | None) or default_folder("submission", arguments)
    overwrite = read_value("overwrite", Typed(given.pop("overwrite", "false")), bool)
    by_set = _overrides_by_set(given)
    for own in by_set.values():  # a slip in a key would fail every set alike
        config = read_config(own)
        config.settings(), config.method()
    folder, entries = SubmissionFolder(out), dict.fromkeys(by_set, Entry())
    with folder.locked():
        folder.require_own(arguments, overwrite)
        for number, (name, own) in enumerate(by_set.items(), 1):
            console.print(f"Set {number} of {len(by_set)}: {name}")
            entries[name] = _entry(read_config([*own, f"out={out / name}", f"overwrite={overwrite}"]), out)
            folder.write(arguments, entries)
    print(format_table(_rows(entries)), "", *_remarks(entries), f"Table and result files: {out}", sep="\n")
    return all(entry.status == FIT for entry in entries.values())


def _overrides_by_set(given: Mapping[str, str]) -> dict[str, list[str]]:
    """A set is a preset, a folder, or a name under BOP_PATH. `lmo/every=5` is `every=5` for that set alone."""
    if "dataset.path" in given:
        raise InputError("dataset.path would be the same for every set; list the folders, as in dataset=lmo,DIR")
    by_set = {}
    for chosen in listed(given["dataset"]) if "dataset" in given else CORE_SETS:
        path = expanded(chosen.strip("'\""))
        if chosen in options("dataset"):
            name, own = chosen, [f"dataset={chosen}"]
        elif path.is_dir() or path.name != chosen:
            name, own = path.resolve().name, [f"dataset.path={path}"]
        else:
            name, own = chosen, ["dataset=folder", f"dataset.name={chosen}"]
        if name in by_set:
            raise InputError(f"dataset lists two sets named {name}")
        own += [f"{key}={value}" for key, value in given.items() if key != "dataset" and "/" not in key]
        own += [f"{key.partition('/')[2]}={value}" for key, value in given.items() if key.startswith(f"{name}/")]
        by_set[name] = own
    if not by_set:
        raise InputError("dataset lists no set; name some, as in dataset=lmo,ycbv")
    for key in given:
        if "/" in key and key.partition("/")[0] not in by_set:
            raise InputError(f"{key} is for none of the sets {', '.join(by_set)}")
    return by_set


def _entry(config: Config, out: Path) -> Entry:
    try:
        (outcome,) = carry_out([config], [checked(config)])
        dataset = outcome.dataset
        problems = check_submission(
            outcome.csv, dataset.root, None, dataset.split, dataset.sensor, config.settings().task
        )
    except (InputError, OSError) as error:
        log.warning("This set failed: %s", error)
        return Entry("failed", [str(error)])
    except Exception as error:  # a fault in a plug-in or in our code, which the other sets may not meet
        log.exception("This set failed")
        return Entry("failed", [f"{type(error).__name__}: {' '.join(str(error).split())}"])
    problems.sort(key=lambda problem: not problem.fatal)
    return Entry(
        "not fit to submit" if any(problem.fatal for problem in problems) else FIT,
        [f"{'error' if problem.fatal else 'warning'}: {problem}" for problem in problems],
        outcome.csv.relative_to(out).as_posix(),
        len(outcome.targets),
        _measure(outcome),
        None if outcome.final is None else outcome.final.overall(),
        outcome.detection_seconds + outcome.pose_seconds if outcome.detection_seconds >= 0 else None,
        outcome.notes,
    )


def _measure(outcome: Outcome) -> str | None:
    if isinstance(outcome.final, Evaluation) and outcome.final.ar is None:
        return "AR without VSD"
    return None if outcome.final is None else outcome.final.MEASURE


def _mean(entries: Mapping[str, Entry]) -> dict[str, float]:
    """Over the sets that have a score, so that it never passes for the mean of all."""
    scored = [entry for entry in entries.values() if entry.score is not None]
    if not scored:
        return {"sets": 0}
    mean = {"sets": len(scored), "score": fmean(entry.score or 0.0 for entry in scored)}
    times = [entry.seconds_per_image for entry in scored if entry.seconds_per_image is not None]
    return mean | ({"seconds_per_image": fmean(times)} if len(times) == len(scored) else {})


def _rows(entries: Mapping[str, Entry]) -> list[dict[str, str]]:
    def number(value: float | None, form: str) -> str:
        return "-" if value is None else f"{value:{form}}"

    rows = [
        {
            "set": name,
            "images": number(entry.images, "d"),
            "measure": entry.measure or ("no ground truth" if entry.results else "-"),
            "score": number(entry.score, ".4f"),
            "s per image": number(entry.seconds_per_image, ".3g"),
            "check": entry.status,
        }
        for name, entry in entries.items()
    ]
    mean = _mean(entries)
    label = "mean" if mean["sets"] == len(entries) else f"mean of the {mean['sets']} scored, of {len(entries)}"
    cells = {"score": number(mean.get("score"), ".4f"), "s per image": number(mean.get("seconds_per_image"), ".3g")}
    return [*rows, {"set": label, **cells}]


def _remarks(entries: Mapping[str, Entry], most_problems: int = 3) -> list[str]:
    lines = []
    for name, entry in entries.items():
        lines += [f"{name}: {'; '.join(entry.notes)}"] if entry.notes else []
        lines += [f"{name}: {problem}" for problem in entry.problems[:most_problems]]
        if len(entry.problems) > most_problems:
            lines.append(f"{name}: {len(entry.problems) - most_problems} more, which {RECORD} lists")
    return lines
