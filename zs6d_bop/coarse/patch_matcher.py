"""The default retrieval and matching, on whitened patch features of a crop around the mask."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import cv2
import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from ..fingerprint import fingerprint
from ..geometry.camera import Window, project
from ..onboard.catalogue import TEMPLATE_FILL, TEMPLATE_SIZE, Catalogue
from ..onboard.patches import PatchDescriber, covered, patch_centres, patch_means
from ..onboard.templates import Templates
from ..protocols import Backbone
from ..records import Arrays, Matches, ObjectId, Photo

SHORTLIST = 32  # views that the index passes on to the exact comparison
WORDS_PER_PATCH = 3
SOFTNESS = 0.05  # of the blend that places a match between template patches, in cosine
CROPS_PER_BATCH = 32


@dataclass(frozen=True, eq=False)
class Query:
    features: Tensor  # (n, C) of the patches on the mask
    pixels: np.ndarray  # (n, 2) their centres in the photo
    cells: Tensor  # (n, 2) their rows and columns in the crop


@dataclass(frozen=True)
class PatchMatcher:
    VERSION: ClassVar[int] = 2

    top_views: int = 12  # retrieved for each mask; the verifier tries the later ones only when in doubt
    templates: int | None = None  # use only the first so many views
    pairs: int | None = None  # use only the best so many matches
    describer: PatchDescriber = field(default_factory=PatchDescriber)

    def __post_init__(self) -> None:
        for key, least in (("top_views", 1), ("templates", 1), ("pairs", 4)):
            if getattr(self, key) is not None and getattr(self, key) < least:
                raise InputError(f"matcher.{key} must be at least {least}, not {getattr(self, key)}")

    def onboard(self, name: ObjectId, catalogue: Catalogue) -> Templates:
        templates = Templates.of(name, self.describer, catalogue)
        if (self.templates or 0) > len(templates.rows):
            raise InputError(f"matcher.templates is more than the {len(templates.rows)} views; raise views.count")
        return templates

    def queries(
        self, photo: Photo, masks: Sequence[np.ndarray], catalogue: Catalogue, quarter_turns: int = 0
    ) -> list[Query]:
        backbone, queries = catalogue.backbone, []
        for start in range(0, len(masks), CROPS_PER_BATCH):
            some = masks[start : start + CROPS_PER_BATCH]
            key = fingerprint(self.VERSION, photo, [np.packbits(mask) for mask in some], backbone, quarter_turns)
            stored = catalogue.store.fetch("queries", key, partial(_describe, photo, some, backbone, quarter_turns))
            for rows in np.split(np.arange(len(stored["pixels"])), stored["ends"][:-1]):
                features, cells = (torch.from_numpy(stored[k][rows]).to(backbone.target) for k in ("features", "cells"))
                queries.append(Query(features.float(), stored["pixels"][rows], cells.float()))
        return queries

    @torch.inference_mode()
    def retrieve(self, query: Query, name: ObjectId, catalogue: Catalogue) -> list[tuple[int, float]]:
        templates = self.onboard(name, catalogue)
        whitened = templates.whiten(query.features)
        words = (whitened @ templates.words.T).topk(min(WORDS_PER_PATCH, len(templates.words)), dim=1)
        votes = whitened.new_zeros(len(templates.words))
        rough = votes.index_add_(0, words.indices.flatten(), words.values.flatten()) @ templates.answers
        rough = rough[: self.templates]
        shortlist = rough.topk(min(max(SHORTLIST, 2 * self.top_views), len(rough))).indices
        best = templates.similarities(whitened, shortlist).amax(2).mean(1).topk(min(self.top_views, len(shortlist)))
        return list(zip(shortlist[best.indices].tolist(), best.values.tolist()))

    @torch.inference_mode()
    def match(
        self, query: Query, name: ObjectId, views: list[tuple[int, float]], catalogue: Catalogue
    ) -> list[Matches]:
        templates = self.onboard(name, catalogue)
        chosen = torch.tensor([view for view, _ in views], device=query.features.device)
        rows = templates.rows[chosen]
        similarity = templates.similarities(templates.whiten(query.features), chosen)  # (views, n, patches)
        # A template patch that many query patches like says little about any of them.
        similarity -= similarity.topk(min(5, len(query.cells)), dim=1).values.mean(1, keepdim=True) / 2
        similarity[:, :, 1:] -= 2.0 * (rows[:, None, 1:] == rows[:, None, :-1])  # padding
        best, there = similarity.max(2)
        back = similarity.max(1).indices.gather(1, there)
        drift = (query.cells[back] - query.cells).norm(dim=-1)  # patches between a round trip's start and its end

        # A patch is 14 pixels wide. Blending the best one's neighbours places the match within it.
        cells = templates.cells[rows].float()
        near = torch.cdist(cells.gather(1, there[..., None].expand(-1, -1, 2)), cells) < 1.5
        points = (similarity / SOFTNESS).masked_fill(~near, -torch.inf).softmax(2) @ templates.points[rows]

        order = (drift / 10 - best).argsort(dim=1, stable=True)
        counts = (drift < 2.5).sum(1).clamp(min=8).tolist()
        return [
            Matches(view, query.pixels[kept], view_points[kept].astype(np.float64), view_similarity)
            for (view, view_similarity), view_points, ranked, count in zip(
                views, points.cpu().numpy(), order.cpu().numpy(), counts
            )
            for kept in [ranked[: self.pairs or count]]
        ]


def _describe(photo: Photo, masks: Sequence[np.ndarray], backbone: Backbone, quarter_turns: int) -> Arrays:
    windows = [Window.around_mask(mask, photo.K, TEMPLATE_SIZE, TEMPLATE_FILL).rolled(quarter_turns) for mask in masks]
    covers = np.stack([w.cover(mask, photo.K) for w, mask in zip(windows, masks)])
    crops = np.stack([window.crop(photo.rgb, photo.K, cv2.INTER_CUBIC) for window in windows])
    inside = covers[..., None] > 127
    wanted = covered(patch_means(inside, backbone)[..., 0])
    features = backbone.patches(crops * inside, wanted)[torch.from_numpy(wanted)]
    cells = [np.argwhere(grid) for grid in wanted]
    pixels = [
        project(np.column_stack([patch_centres(some, backbone), np.ones(len(some))]), window.to_photo(photo.K))
        for window, some in zip(windows, cells)
    ]
    return {
        "features": features.half().cpu().numpy(),
        "pixels": np.concatenate(pixels),
        "cells": np.concatenate(cells),
        "ends": np.cumsum(wanted.sum((1, 2))),
    }
