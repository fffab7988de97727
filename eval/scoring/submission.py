"""Everything that is wrong with a result file as a submission to BOP, which is stricter than scoring it here."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from zs6d_bop.errors import InputError
from zs6d_bop.io.files import blamed_on

from ..datasets.bop import BopDataset, Targets
from .names import BOP_SPLITS, NAME_FORM, dataset_for
from .plausibility import broken_rotations, odd_translations, uneven_times, unknown_objects
from .results import COLUMNS, HEADER, Estimate, Problem, parse_rows, read_text

_NAME = re.compile(r"[^_.,]+_(?P<dataset>[^_.,-]+)-(?P<split>[^_.,]+)(?:_[^.,]*)?\.csv")


def check_submission(
    path: Path, data: Path | None = None, targets: str | None = None, split: str | None = None
) -> list[Problem]:
    """In the order of their lines. Those that are not fatal are warnings."""
    with blamed_on(path):
        text = read_text(path)
    rows = list(parse_rows(text.removeprefix("\ufeff")))
    estimates = [row for row in rows if isinstance(row, Estimate)]
    problems = [row for row in rows if isinstance(row, Problem)]
    unreadable = {problem.line for problem in problems}
    problems += [problem for problem in _layout_problems(text) if problem.line not in unreadable]
    problems += [*_name_problems(path), *broken_rotations(estimates), *odd_translations(estimates)]
    problems += uneven_times(estimates)
    if not rows:
        problems.append(Problem(0, "there is no estimate in the file"))
    if unknown := next((estimate for estimate in estimates if estimate.time < 0), None):
        problems.append(Problem(unknown.line, "a negative time makes the whole result's time unknown", fatal=False))
    try:
        dataset = dataset_for(path, data, split)
    except InputError as error:
        if data is not None or targets is not None:
            raise
        problems.append(Problem(0, f"the ids were not checked, because {error}", fatal=False))
    else:
        problems += _id_problems(dataset, estimates, dataset.targets(targets))
    return sorted(problems, key=lambda problem: problem.line)


def _name_problems(path: Path) -> Iterator[Problem]:
    name = _NAME.fullmatch(path.name)
    if name is None:
        yield Problem(0, f"the name must be {NAME_FORM}, such as mine_lmo-test.csv")
    elif name["dataset"] not in BOP_SPLITS:
        yield Problem(0, f"the name gives the data set {name['dataset']}, but BOP's are {', '.join(BOP_SPLITS)}")
    elif name["split"] not in (splits := BOP_SPLITS[name["dataset"]]):
        yield Problem(0, f"the name gives the split {name['split']}, but that set's are {', '.join(splits)}")


def _layout_problems(text: str) -> Iterator[Problem]:
    """What our reader forgives and bop_toolkit's does not: it splits each line at commas, and nothing more."""
    for number, line in enumerate(text.removesuffix("\n").split("\n") if text else [], 1):
        fields = line.split(",")
        if number == 1 and HEADER in line:
            continue
        if not line.strip(", \t"):
            yield Problem(number, "bop_toolkit cannot read a blank line")
        elif "scene_id" in line.lower():
            yield Problem(number, f"a header must be the first line, and exactly {HEADER}")
        elif '"' in line:
            yield Problem(number, "bop_toolkit cannot read quoted fields")
        elif line.startswith("\ufeff"):
            yield Problem(number, "bop_toolkit cannot read a byte order mark without a header after it")
        elif len(fields) != len(COLUMNS):
            yield Problem(number, f"bop_toolkit wants exactly {len(COLUMNS)} fields with commas between them")
        elif not all(re.fullmatch(r"\s*\+?\d+\s*", field) for field in fields[:3]):
            yield Problem(number, "bop_toolkit wants the ids as plain integers")


def _id_problems(dataset: BopDataset, estimates: Sequence[Estimate], targets: Targets) -> Iterator[Problem]:
    yield from unknown_objects(dataset, estimates)
    scenes = {image.scene_id for image in targets}
    strangers = [estimate for estimate in estimates if estimate.image not in targets]
    images = set(dataset.images()) if strangers else set()
    scenes |= {image.scene_id for image in images}
    for estimate in strangers:
        if estimate.scene_id not in scenes:
            yield Problem(estimate.line, f"{dataset.title} has no scene {estimate.scene_id} in {dataset.split}")
        elif estimate.image in images:
            yield Problem(estimate.line, f"{estimate.image} is not a target, so the row is ignored", fatal=False)
        else:
            yield Problem(estimate.line, f"{dataset.title} has no {estimate.image} in {dataset.split}")
    if missing := targets.keys() - {estimate.image for estimate in estimates}:
        message = f"{len(missing)} of the {len(targets)} target images have no row, such as {min(missing)}"
        yield Problem(0, message, fatal=False)
