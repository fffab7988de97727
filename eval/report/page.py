"""report.html: one file that works offline."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from zs6d_bop.errors import InputError
from zs6d_bop.io.files import write_atomically

from ..datasets.targets import Task
from ..scoring.evaluation import Evaluation
from ..scoring.precision import Precision, Scores
from ..scoring.thresholds import THRESHOLDS
from .detection_cases import FAULTS, MOST_FALSE, OUTCOMES
from .diagnosis import CAUSES, STAGES
from .gallery import gallery
from .pictures import TEMPLATE_SIDE
from .subjects import Choices, Subject, read_subjects

CURVES = {  # title, and the unit of the threshold
    "vsd": ("VSD", "share of visible pixels that disagree"),
    "mssd": ("MSSD", "surface distance, in diameters"),
    "mspd": ("MSPD", "projection distance, in pixels"),
}


def write_report(
    inputs: Sequence[Path],
    out: Path,
    data: Path | None = None,
    targets: str | None = None,
    split: str | None = None,
    sensor: str | None = None,
    task: Task | None = None,
) -> None:
    """`inputs` are runs' folders and result files. A run is scored on its own targets unless others are named."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report's name must end in .html, and {out} does not")
    by_dataset = defaultdict(list)
    for subject in read_subjects(inputs, Choices(data, targets, split, sensor, task)):
        by_dataset[subject.dataset.root, subject.dataset.split, subject.dataset.sensor, subject.task].append(subject)
    groups = list(by_dataset.values())
    results = [
        {
            "name": subject.name,
            "group": group,
            "place": place,
            "scored": subject.evaluation is not None,
            "task": subject.task,
        }
        for group, subjects in enumerate(groups)
        for place, subject in enumerate(subjects)
    ]
    meanings = {"causes": OUTCOMES | CAUSES, "detectionCauses": OUTCOMES, "faults": FAULTS, "stages": STAGES}
    templates = Environment(loader=PackageLoader(__package__, "assets"), autoescape=True, undefined=StrictUndefined)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    page = templates.get_template("page.html").render(
        sections=[
            (_detection_section if subjects[0].task == "detection" else _section)(subjects) for subjects in groups
        ],
        most_false=MOST_FALSE,
        causes=CAUSES,
        stages=STAGES,
        gallery=gallery(groups) | meanings | {"results": results, "side": TEMPLATE_SIDE},
    )
    write_atomically(out, page.encode(errors="replace"))  # a file's name need not be valid Unicode


def _section(subjects: Sequence[Subject]) -> dict[str, Any]:
    """All that the page says of one data set, but the gallery."""
    scored = {subject: subject.evaluation for subject in subjects if isinstance(subject.evaluation, Evaluation)}
    evaluations = list(scored.values())
    with_depth = all(evaluation.ar is not None for evaluation in evaluations)
    paired = [
        (subject, *evaluation.difference(evaluations[0]))
        for subject, evaluation in list(scored.items())[1:]
        if with_depth and evaluation.shares_targets(evaluations[0])
    ]
    dataset = subjects[0].dataset
    published = [dataset.published_for(evaluation.target_images, len(evaluation)) for evaluation in evaluations]
    return {
        "dataset": dataset,
        "task": "localisation",
        "published": published[0] if published and all(published) else {},
        "subjects": subjects,
        "scored": list(scored),
        "measure": "AR" if with_depth else "Mean MSSD and MSPD recall",
        "paired": paired,
        "curves": [
            {
                "title": title,
                "unit": unit,
                "thresholds": THRESHOLDS[metric].tolist(),
                "recalls": [(each.found[metric].sum(0) / max(len(each), 1)).tolist() for each in evaluations],
            }
            for metric, (title, unit) in CURVES.items()
            if all(metric in evaluation.found for evaluation in evaluations)
        ],
        "by_object": _breakdown([evaluation.by("object") for evaluation in evaluations]),
        "by_visibility": _breakdown([evaluation.by("visibility") for evaluation in evaluations]),
        "causes": [Counter(case.cause for case in subject.cases) for subject in scored],
    }


def _detection_section(subjects: Sequence[Subject]) -> dict[str, Any]:
    scored = {subject: subject.evaluation for subject in subjects if isinstance(subject.evaluation, Precision)}
    precisions = list(scored.values())
    curves = {
        "every pose": ("All objects together, and an absent object's poses are false too.", Precision.pooled_curve),
        "MSSD": ("The mean over objects and thresholds. The area is BOP's mAP.", lambda each: each.curve("mssd")),
        "MSPD": ("The mean over objects and thresholds. The area is BOP's mAP.", lambda each: each.curve("mspd")),
    }
    return {
        "dataset": subjects[0].dataset,
        "task": "detection",
        "subjects": subjects,
        "scored": list(scored),
        "measure": "BOP25 mAP" if subjects[0].dataset.spec.industrial else "BOP24 mAP",
        "paired": [
            (subject, *precision.difference(precisions[0]))
            for subject, precision in list(scored.items())[1:]
            if precision.shares_targets(precisions[0])
        ],
        "curves": [
            {"title": title, "note": note, "precisions": [curve(each).tolist() for each in precisions]}
            for title, (note, curve) in curves.items()
        ],
        "by_object": _breakdown([precision.by_object() for precision in precisions]),
        "outcomes": [precision.outcomes() for precision in precisions],
    }


def _breakdown(parts: Sequence[Mapping[str, Scores]]) -> list[dict[str, Any]]:
    """`parts` are each result's scores, by label."""
    labels = sorted({label for part in parts for label in part}, key=lambda label: (len(label), label))
    return [
        {
            "label": label,
            "targets": " / ".join(dict.fromkeys(str(len(part[label])) for part in parts if label in part)),
            "recalls": [part[label].overall() if label in part else None for part in parts],
        }
        for label in labels
    ]
