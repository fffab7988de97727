"""Everything that is wrong with a result file as a submission to BOP, which is stricter than scoring it here."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

from zs6d_bop.errors import InputError
from zs6d_bop.io.files import blamed_on
from zs6d_bop.io.masks import BopDetection, read_detections

from ..datasets.bop import BopDataset
from ..datasets.scene_checks import check_truth
from ..datasets.targets import ImageId, Targets, Task
from ..datasets.truth import GroundTruth
from .names import BOP_SPLITS, NAME_FORM, dataset_for, holds_detections, task_of
from .plausibility import broken_rotations, odd_translations, uneven_times, unknown_objects
from .results import COLUMNS, HEADER, DetectionRow, Estimate, Problem, Row, lines_of, parse_rows, read_text

MOST_UNREADABLE = 10_000  # rows, after which the file is given up
_NAME = re.compile(r"[^_.,]+_(?P<dataset>[^_.,-]+)-(?P<split>[^_.,]+)(?:_[^.,]*)?\.(?i:csv|json|json\.gz)")


def check_submission(
    path: Path,
    data: Path | None = None,
    targets: str | None = None,
    split: str | None = None,
    sensor: str | None = None,
    task: Task | None = None,
) -> list[Problem]:
    """In the order of their lines. Those that are not fatal are warnings."""
    rows: Sequence[Row]
    if holds_detections(path):
        detections = read_detections(path, need_masks=False)
        rows = [
            DetectionRow(ImageId(found.scene_id, found.image_id), found.category_id, found.time, number)
            for number, found in enumerate(detections, 1)
        ]
        problems = [] if rows else [Problem(0, "there is no detection in the file")]
    else:
        detections = []
        with blamed_on(path):
            rows, problems = _read_poses(path)
    problems += [*_name_problems(path), *uneven_times(rows)]
    if unknown := next((row for row in rows if row.time < 0), None):
        problems.append(Problem(unknown.line, "a negative time makes the whole result's time unknown", fatal=False))
    try:
        dataset = dataset_for(path, data, split, sensor)
    except InputError as error:
        if data is not None or targets is not None:
            raise
        problems.append(Problem(0, f"the ids were not checked, because {error}", fatal=False))
    else:
        task = task or task_of(path, dataset)
        wanted, truth = dataset.targets(targets, task=task), GroundTruth(dataset)
        if truth.covers(wanted):
            check_truth(truth, wanted)
        problems += [*_id_problems(dataset, rows, wanted), *_size_problems(dataset, detections, wanted)]
        if dataset.spec.industrial and not dataset.has_usual_sensor:
            problems.append(Problem(0, f"the rows are for {dataset.sensor}, but BOP scores another sensor's images"))
        if task == "detection" and not detections:
            problems += _surplus_rows(dataset, rows)
    if detections:
        problems = [problem._replace(counted_in="detection") for problem in problems]
    return sorted(problems, key=lambda problem: problem.line)


def _read_poses(path: Path) -> tuple[list[Estimate], list[Problem]]:
    text = read_text(path)
    estimates: list[Estimate] = []
    problems: list[Problem] = []
    for row in parse_rows(text):
        if isinstance(row, Estimate):
            estimates.append(row)
        elif len(problems) < MOST_UNREADABLE:
            problems.append(row)
        else:
            raise InputError(f"over {MOST_UNREADABLE:,} rows cannot be read, as in {problems[0]}")
    if not estimates and not problems:
        problems.append(Problem(0, "there is no estimate in the file"))
    unreadable = {problem.line for problem in problems}
    problems += islice((each for each in _layout_problems(text) if each.line not in unreadable), MOST_UNREADABLE)
    return estimates, [*problems, *broken_rotations(estimates), *odd_translations(estimates)]


def _size_problems(dataset: BopDataset, detections: Sequence[BopDetection], targets: Targets) -> Iterator[Problem]:
    image_size = cache(dataset.image_size)
    for number, found in enumerate(detections, 1):
        if found.segmentation and (image := ImageId(found.scene_id, found.image_id)) in targets:
            (height, width), size = found.segmentation["size"], image_size(image)
            if (width, height) != size:
                yield Problem(number, f"the mask is {width}x{height}, but {image} is {size[0]}x{size[1]}")


def _surplus_rows(dataset: BopDataset, rows: Sequence[Row]) -> Iterator[Problem]:
    limit = dataset.spec.most_estimates
    for image, count in Counter(row.image for row in rows).items():
        if count > limit:
            yield Problem(0, f"{image} has {count} rows, and only the {limit} best count", fatal=False)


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
    for number, line in enumerate(lines_of(text), 1):
        fields = line.split(",", len(COLUMNS))
        if number == 1 and HEADER in line:
            continue
        if not line.strip(", \t\n"):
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


def _id_problems(dataset: BopDataset, estimates: Sequence[Row], targets: Targets) -> Iterator[Problem]:
    yield from unknown_objects(dataset, estimates)
    scenes = {image.scene_id for image in targets}
    strangers = [estimate for estimate in estimates if estimate.image not in targets]
    images = set(dataset.images()) if strangers else set()
    scenes |= {image.scene_id for image in images}
    for estimate in strangers:
        if estimate.image.scene_id not in scenes:
            yield Problem(estimate.line, f"{dataset.title} has no scene {estimate.image.scene_id} in {dataset.split}")
        elif estimate.image in images:
            yield Problem(estimate.line, f"{estimate.image} is not a target, so the row is ignored", fatal=False)
        else:
            yield Problem(estimate.line, f"{dataset.title} has no {estimate.image} in {dataset.split}")
    if missing := targets.keys() - {estimate.image for estimate in estimates}:
        message = f"{len(missing)} of the {len(targets)} target images have no row, such as {min(missing)}"
        yield Problem(0, message, fatal=False)
