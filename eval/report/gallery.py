"""The gallery's data: photos, and on each every result's cases as shapes that the page filters and draws."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from zs6d_bop.errors import InputError
from zs6d_bop.fingerprint import fingerprint
from zs6d_bop.io.masks import Rle, decode_rle
from zs6d_bop.threads import thread_map

from ..datasets.targets import ImageId
from ..datasets.truth import GroundTruth
from ..scoring.matching import pose_matrices
from . import pictures
from .diagnosis import Case, failed_stage, template_degrees
from .evidence import ImageEvidence, PoseEvidence, read_evidence
from .subjects import Subject

MOST_BYTES = 23_000_000  # leaves the page under 25 MB, the usual limit of an attachment
IMAGES_PER_BATCH = 16
COLOURS = {"right": (60, 225, 110), "unjudged": (90, 170, 255)}
WRONG = (255, 75, 75)
MOST_SHADED = 0.5  # of the photo: a larger pose is only outlined, or it would hide the others

type Json = dict[str, Any]


def gallery(groups: Sequence[Sequence[Subject]]) -> Json:
    """`groups` are the results on each data set. When not all photos fit, a seeded random sample of them does."""
    painters = [_Painter(subjects) for subjects in groups]
    wanted = [(number, image) for number, painter in enumerate(painters) for image in painter.images]
    order = np.random.default_rng(0).permutation(len(wanted))
    photos: dict[int, Json] = {}
    templates: dict[str, str] = {}
    spent = 0
    for batch in np.array_split(order, len(order) // IMAGES_PER_BATCH + 1):
        for i, (photo, used) in zip(batch, thread_map(lambda i: painters[wanted[i][0]].photo(wanted[i][1]), batch)):
            spent += len(json.dumps(photo, separators=(",", ":"))) + sum(
                len(used[key]) for key in used.keys() - templates
            )
            if spent <= MOST_BYTES:
                photos[i] = photo | {"group": wanted[i][0]}
                templates |= used
        if spent > MOST_BYTES:
            break
    return {"photos": [photos[i] for i in sorted(photos)], "templates": templates, "wanted": len(wanted)}


class _Painter:
    def __init__(self, subjects: Sequence[Subject]) -> None:
        self.subjects, self.dataset = subjects, subjects[0].dataset
        self.truth, self.mesh = GroundTruth(self.dataset), cache(self.dataset.mesh)
        self.images = sorted({image for subject in subjects for image in subject.targets})
        self.cases: dict[tuple[Subject, ImageId], list[Case]] = defaultdict(list)
        self.rows: dict[tuple[Subject, ImageId], list[int]] = defaultdict(list)
        for subject in subjects:
            for case in subject.cases:
                self.cases[subject, case.image].append(case)
            for row, estimate in enumerate(subject.estimates):
                self.rows[subject, estimate.image].append(row)
        self.templates: dict[str, str] = {}

    def photo(self, image: ImageId) -> tuple[Json, dict[str, str]]:
        """The photo with a list of cases for each result, and the templates that those refer to."""
        size = self.dataset.image_size(image)
        cases: list[list[Json]] = []
        for subject in self.subjects:
            rows = self.rows[subject, image]
            evidence = read_evidence(subject.folder, image) if subject.folder else None
            if evidence and len(evidence.poses) != len(rows):
                raise InputError(f"the CSV in {subject.folder} was changed after its run; name the CSV itself instead")
            cases.append([])
            for case in self.cases[subject, image]:
                own = evidence.poses[rows.index(case.row)] if evidence and case.row is not None else None
                explained = self._explained(case, evidence, own) if evidence else {}
                cases[-1].append(self._drawn(case, subject, size) | explained)
        exists = self.dataset.image_path(image, *self.dataset.photo_folders)
        picture = pictures.data_uri(self.dataset.photo(image).rgb, 65) if exists else None
        used = {
            case["template"]: self.templates[case["template"]] for some in cases for case in some if "template" in case
        }
        return {"scene": image.scene_id, "image": image.im_id, "size": size, "picture": picture, "cases": cases}, used

    def _drawn(self, case: Case, subject: Subject, size: tuple[int, int]) -> Json:
        mesh, K = self.mesh(case.obj_id, True), self.dataset.K(case.image)
        numbers, drawn = dict(case.errors), dict[str, Any](object=case.obj_id, cause=case.cause)
        drawn["id"] = case.row if case.instance is None else case.instance.gt_id  # names it in the page's address
        if case.fault:
            drawn |= {"id": f"row{case.row}", "fault": case.fault}
        if case.instance is not None:
            numbers["visibility"] = case.instance.visibility
            drawn["truth"] = pictures.silhouette(mesh, pose_matrices([case.instance])[0], K, size)
        if case.row is not None:
            estimate = subject.estimates[case.row]
            pose, numbers["score"] = pose_matrices([estimate])[0], estimate.score
            if "behind" not in (case.cause, case.fault) and (shape := pictures.silhouette(mesh, pose, K, size)):
                drawn["pose"] = shape
                if math.prod(shape["box"][2:]) <= MOST_SHADED * math.prod(size):
                    shape["shading"] = pictures.shading(mesh, pose, K, shape["box"], COLOURS.get(case.cause, WRONG))
        return drawn | {name: float(f"{value:.4g}") for name, value in numbers.items() if math.isfinite(value)}

    def _explained(self, case: Case, evidence: ImageEvidence, own: PoseEvidence | None) -> Json:
        """The mask, template and matches of the case's pose. A missed target shows the detection nearest to it."""
        explained = self._template(case, own) if own else {}
        if own is None:
            masks = [mask for obj_id, mask in evidence.detections if obj_id == case.obj_id]
        else:
            masks = [own.mask] if own.mask else []
        ious = self._overlaps(case, masks)
        if masks and (own or (ious and max(ious) > 0)):
            explained["mask"] = pictures.outline(decode_rle(masks[int(np.argmax(ious)) if ious else 0]))
        if ious is not None and (masks or own is None):
            explained["iou"] = round(max(ious, default=0.0), 2)
            if case.cause != "right":
                explained["stage"] = failed_stage(max(ious, default=0.0), explained.get("templateDegrees"))
        return explained

    def _overlaps(self, case: Case, masks: Sequence[Rle]) -> list[float] | None:
        """None where the set has no true masks."""
        if case.instance is None or not self.dataset.in_scene(case.image.scene_id, "mask_visib").is_dir():
            return None
        true = self.truth.visible_mask(case.image, case.instance.gt_id)
        return [int((mask & true).sum()) / max(int((mask | true).sum()), 1) for mask in map(decode_rle, masks)]

    def _template(self, case: Case, own: PoseEvidence) -> Json:
        if own.template is None:
            return {}
        mesh, R, t = self.mesh(case.obj_id, False), np.array(own.template["R"]), np.array(own.template["t"])
        camera, key = pictures.template_camera(mesh, R, t), fingerprint(mesh.identity, R, t)[:12]
        if key not in self.templates:
            self.templates[key] = pictures.template_picture(mesh, camera)
        in_template = pictures.template_pixels(camera, np.reshape(own.points, (-1, 3)))
        matches = np.hstack([np.reshape(own.pixels, (-1, 2)) + 0.5, in_template]).round().astype(int).tolist()
        shown = {"template": key, "view": own.template["view"], "matches": matches, "matchCount": own.match_count}
        if case.instance is not None:
            shown["templateDegrees"] = round(template_degrees(R, case.instance, self.dataset.symmetries(case.obj_id)))
        return shown
