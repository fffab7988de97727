"""The ways in which a sensor lies about one object, put into measured depth."""

from enum import StrEnum

import cv2
import numpy as np
from bop_eval.datasets.bop import BopDataset
from bop_eval.datasets.targets import ImageId
from bop_eval.datasets.truth import GroundTruth, Instance

TOO_FAR = 40.0  # mm
LOST, HOLE = 0.72, 6  # the level of noise below which depth is lost, which is about 85% of it, and its grain in pixels
SHIFT = 3  # pixels


class Fault(StrEnum):
    FAR = f"{TOO_FAR:g} mm too far"
    HOLES = "full of holes"
    SHIFTED = f"shifted by {SHIFT} px"


def victim(dataset: BopDataset, image: ImageId) -> Instance:
    """One of the image's targets."""
    truth = GroundTruth(dataset)
    targets = [one for name, count in dataset.targets()[image].items() for one in truth.valid(image, name, count)]
    return targets[np.random.default_rng(image).integers(len(targets))]


def faulty(depth: np.ndarray, fault: Fault, dataset: BopDataset, image: ImageId) -> np.ndarray:
    if fault is Fault.SHIFTED:
        return np.roll(depth, SHIFT, 1)
    mask = GroundTruth(dataset).visible_mask(image, victim(dataset, image).gt_id)
    mask = cv2.dilate(mask.view(np.uint8), np.ones((5, 5))).view(bool)
    if fault is Fault.FAR:
        return np.where(mask & (depth > 0), depth + np.float32(TOO_FAR), depth)
    noise = cv2.resize(np.random.default_rng(0).random([side // HOLE for side in depth.shape]), depth.shape[::-1])
    return np.where(mask & (noise < LOST), 0, depth)
