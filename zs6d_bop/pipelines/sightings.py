"""Looking for one view's hypotheses in the others: how far along its line of sight each lies, and on which pixels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..clock import stage
from ..detect.from_poses import masks_from_poses, silhouette
from ..geometry.regions import overlap
from ..networks.segmenter import Sam2Segmenter
from ..objects.model import Models
from ..placement import Placement
from ..records import Photo, Pose
from ..scene.rig import in_frame
from ..verify.confidence import probability
from ..verify.cues import picture_cues
from ..verify.joint import evidence, log_odds

SLIDE_ERROR, SENSED_SLIDE_ERROR = 0.04, 0.01  # the deviation of one view's distance, as a share of it; with depth
SLIDE_STEP = 0.04  # diameters
MOST_STEPS = 14  # to each side
SHARED_MASK = 0.85  # share of each of two silhouettes that lies in the other, from which they get one mask
FEWEST_PIXELS = 60
WHOLLY_SEEN = {
    "bare": 1.0,
    "visible": 1.0,
}  # the cues of a pose whose mask is its silhouette


def carried(pose: Pose, camera: Placement) -> Pose:
    """Into another camera's frame. What only its own photo could say of it stays behind."""
    cues = {**pose.cues, "sensed": 0.0}
    return replace(camera.to_camera(pose), mask=None, matches=None, exact_mask=False, cues=cues)


def slid(poses: Sequence[Pose], others: Sequence[tuple[Photo, Placement]], models: Models) -> list[Pose]:
    """Each along its line of sight, to where the other photos show it best. Their cameras are placed in its frame."""
    with stage("views"):
        tries, scores = [], []
        for pose in poses:
            mesh = models[pose.object].low_poly
            centre = pose.R @ mesh.centre + pose.t
            error = SENSED_SLIDE_ERROR if pose.cues.get("sensed") else SLIDE_ERROR
            steps = int(np.clip(2 * error * np.linalg.norm(centre) / (SLIDE_STEP * mesh.diameter), 2, MOST_STEPS))
            deviations = np.linspace(-2, 2, 2 * steps + 1)
            tries.append([replace(pose, t=pose.t + error * deviation * centre) for deviation in deviations])
            scores.append(-(deviations**2) / 2)
        for photo, camera in others:
            anywhere = np.ones(photo.rgb.shape[:2], bool)
            for slides, score in zip(tries, scores):
                there = [replace(carried(pose, camera), mask=anywhere) for pose in slides]
                shown = [i for i, pose in enumerate(there) if in_frame(photo, pose, models[pose.object].low_poly)]
                for i, cues in zip(shown, picture_cues(photo, [there[i] for i in shown], models)):
                    score[i] += evidence(log_odds(probability("ranking", {**there[i].cues, **cues})), cues["cut"])
        return [slides[int(score.argmax())] for slides, score in zip(tries, scores)]


def with_masks(photo: Photo, poses: Sequence[Pose], models: Models, segmenter: Sam2Segmenter) -> list[Pose | None]:
    """None for a pose outside the photo. Poses with one silhouette get one mask, which is then no reason to win."""
    with stage("remask"):
        prompts: list[Pose] = []
        numbers: list[int | None] = []
        for pose in poses:
            mesh = models[pose.object].low_poly
            drawn = silhouette(photo, pose, mesh) if in_frame(photo, pose, mesh) else None
            if drawn is None or np.count_nonzero(drawn) < FEWEST_PIXELS:
                numbers.append(None)
                continue
            alike = (i for i, prompt in enumerate(prompts) if min(overlap(drawn, prompt.region)) > SHARED_MASK)
            numbers.append(next(alike, len(prompts)))
            if numbers[-1] == len(prompts):
                prompts.append(replace(pose, mask=drawn, cues=WHOLLY_SEEN, id=len(prompts)))
        masks = {prompt.id: prompt.mask for prompt in masks_from_poses(photo, prompts, models, segmenter)}
    return [replace(pose, mask=masks[number]) if number in masks else None for pose, number in zip(poses, numbers)]
