"""CNOS (Nguyen et al., 2023): SAM proposes masks, and each goes to the object whose templates it is most like."""

from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path

import numpy as np
import torch

from zs6d_bop.cache import cached
from zs6d_bop.clock import onboarding
from zs6d_bop.errors import InputError
from zs6d_bop.fingerprint import file_digest
from zs6d_bop.geometry.icosphere import Icosphere
from zs6d_bop.io.files import expanded
from zs6d_bop.io.masks import bounding_box
from zs6d_bop.protocols import Catalogue
from zs6d_bop.records import Arrays, Counts, Detection, ObjectId, Photo

from .descriptors import PROPOSAL_BACKGROUND, ClsDescriber, tight_crop
from .pbr import pbr_crops, pbr_files
from .proposals import SamProposals

VIEWS = Icosphere(42)
TEMPLATE_SOURCES = ("own", "pbr", "pose")


@dataclass(frozen=True)
class CnosDetector:
    sam: SamProposals = field(default_factory=SamProposals)
    descriptor: ClsDescriber = field(default_factory=ClsDescriber)
    templates: str = "own"  # own (42 rendered views), pbr (42 crops of training images), or pose (the matcher's views)
    dataset_root: Path | None = None  # the folder that holds train_pbr; null is the run's data set
    top_templates: int = 5  # an object's score is the mean of so many best cosines
    threshold: float = 0.15  # the score that a detection must exceed
    most_detections: int = 100  # in one photo, before the suppression below
    box_nms: float = 0.25  # of an object's detections whose boxes overlap by this IoU, the worse is dropped

    def __post_init__(self) -> None:
        if self.templates not in TEMPLATE_SOURCES:
            raise InputError(f"detector.templates must be one of {', '.join(TEMPLATE_SOURCES)}, not {self.templates!r}")
        if min(self.top_templates, self.most_detections) < 1:
            raise InputError("detector.top_templates and detector.most_detections must be at least 1")

    @property
    def identity(self) -> object:
        settings = [getattr(self, setting.name) for setting in fields(CnosDetector) if setting.name != "dataset_root"]
        files = pbr_files(self._pbr_folder, VIEWS) if self.templates == "pbr" else []
        return settings, [file_digest(file) for file in files]

    def prepare(self) -> None:
        if self.templates == "pbr" and not self._pbr_folder.is_dir():
            raise InputError(
                f"detector.templates=pbr needs {self._pbr_folder}; download it or set detector.dataset_root"
            )
        _ = self.sam.network, self.descriptor.backbone.network

    @property
    def _pbr_folder(self) -> Path:
        return expanded(self.dataset_root or "") / "train_pbr"

    def __call__(self, photo: Photo, counts: Counts, catalogue: Catalogue) -> list[Detection]:
        """Every object of the catalogue competes for a mask, as published, whether it is looked for or not."""
        templates = {name: self.onboard(name, catalogue) for name in catalogue}
        packed = _proposals(photo.rgb, self.sam)["masks"]
        masks = [np.unpackbits(bits, 1, photo.rgb.shape[1]).view(bool) for bits in packed]
        if not masks:
            return []
        crops = [tight_crop(photo.rgb, mask, PROPOSAL_BACKGROUND) for mask in masks]
        descriptors = _proposal_descriptors(crops, self.descriptor)["descriptors"]
        return [found for found in self.classify(masks, descriptors, templates) if found.object in counts]

    def onboard(self, name: ObjectId, catalogue: Catalogue) -> np.ndarray:
        """(templates, C) unit vectors."""
        if self.templates == "pbr":
            return _pbr_templates(self._pbr_folder, name, self.descriptor)
        own = catalogue.variant(VIEWS if self.templates == "own" else None, self.descriptor.backbone)
        return own.templates(name, self.descriptor)["descriptors"]

    def classify(
        self, masks: list[np.ndarray], descriptors: np.ndarray, templates: dict[ObjectId, np.ndarray]
    ) -> list[Detection]:
        """The detections among the proposals, best first."""
        from torchvision.ops import batched_nms  # type: ignore[import-untyped]

        cosines = (np.sort(descriptors @ views.T, axis=1) for views in templates.values())
        scores = np.stack([ranked[:, -self.top_templates :].mean(1) for ranked in cosines], 1)
        winners, best = scores.argmax(1), scores.max(1)
        kept = np.argsort(-best, kind="stable")[: self.most_detections]
        kept = kept[best[kept] > self.threshold]
        boxes = torch.tensor([bounding_box(masks[i]) for i in kept], dtype=torch.float32).view(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        left = batched_nms(boxes, torch.from_numpy(best[kept]).float(), torch.from_numpy(winners[kept]), self.box_nms)
        names = list(templates)
        return [Detection(names[winners[i]], masks[i], float(best[i])) for i in kept[left.numpy()]]


@cached("detections", compress=True)
def _proposals(rgb: np.ndarray, sam: SamProposals) -> Arrays:
    """Stored on their own, since they take most of the time and do not depend on the objects."""
    return {"masks": np.array([np.packbits(mask, 1) for mask in sam(rgb)])}


@cached("detections")
def _proposal_descriptors(crops: list[np.ndarray], describer: ClsDescriber) -> Arrays:
    return describer(crops)


@cache
@onboarding()
def _pbr_templates(folder: Path, name: ObjectId, describer: ClsDescriber) -> np.ndarray:
    return cached("templates")(ClsDescriber.__call__)(describer, pbr_crops(folder, name, VIEWS))["descriptors"]
