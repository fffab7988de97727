"""The default retrieval and matching, on whitened patch features of a crop around the mask."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import cv2
import numpy as np
import torch
from torch import Tensor

from ..cache import cached
from ..errors import InputError
from ..geometry.camera import Window, project
from ..networks.parallel import tensor_map
from ..objects.patches import PatchDescriber, covered, patch_centres, patch_means
from ..objects.views import TEMPLATE_FILL, TEMPLATE_SIZE
from ..protocols import Backbone, Catalogue
from ..records import Arrays, Matches, ObjectId, Photo, Ranking
from ..threads import chunks, thread_map
from .patch_pairs import best_pairs, view_similarities
from .templates import Templates

SHORTLIST = 32  # views that the index passes on to the exact comparison
LEAST_PAIRS = 8
CROPS_PER_BATCH = 32
QUERIES_PER_BATCH = {"cpu": 1, "cuda": 32}  # padding would only cost a CPU time


@dataclass(frozen=True, eq=False)
class Query:
    features: Tensor  # (n, C) of the patches on the mask
    pixels: np.ndarray  # (n, 2) their centres in the photo
    cells: Tensor  # (n, 2) their rows and columns in the crop


@dataclass(frozen=True)
class PatchMatcher:
    top_views: int = 12  # retrieved for each mask; the verifier tries the later ones only when in doubt
    templates: int | None = None  # use only the first so many views
    pairs: int | None = None  # use only the best so many matches
    describer: PatchDescriber = field(default_factory=PatchDescriber)

    def __post_init__(self) -> None:
        for key, least in (("top_views", 1), ("templates", 1), ("pairs", 4)):
            if getattr(self, key) is not None and getattr(self, key) < least:
                raise InputError(f"matcher.{key} must be at least {least}, not {getattr(self, key)}")

    def onboard(self, name: ObjectId, catalogue: Catalogue) -> Templates:
        templates = Templates(**catalogue.tensors(name, self.describer))
        if (self.templates or 0) > len(templates.lengths):
            raise InputError(f"matcher.templates is more than the {len(templates.lengths)} views; raise views.count")
        return templates

    def queries(
        self, photo: Photo, masks: Sequence[np.ndarray], catalogue: Catalogue, quarter_turns: int = 0
    ) -> list[Query]:
        queries: list[Query] = []
        for batch in chunks(masks, CROPS_PER_BATCH):
            queries += _unpacked(_describe(photo, batch, catalogue.backbone, quarter_turns), catalogue.backbone.target)
        return queries

    def retrieve(self, sought: Sequence[tuple[Query, ObjectId]], catalogue: Catalogue) -> list[Ranking]:
        cases = [(query, self.onboard(name, catalogue)) for query, name in sought]
        return list(_in_batches(self._retrieve, cases, catalogue.backbone.target))

    def match(self, sought: Sequence[tuple[Query, ObjectId, Ranking]], catalogue: Catalogue) -> Iterator[list[Matches]]:
        cases = [(query, self.onboard(name, catalogue), ranking) for query, name, ranking in sought]
        return _in_batches(self._match, cases, catalogue.backbone.target)

    @torch.inference_mode()
    def _retrieve(self, cases: Sequence[tuple[Query, Templates]]) -> list[Ranking]:
        width = max(int(templates.lengths.max()) for _, templates in cases)
        whitened, shortlists, descriptors = [], [], []
        for query, templates in cases:
            whitened.append(templates.whiten(query.features))
            shortlists.append(templates.shortlist(whitened[-1], max(SHORTLIST, 2 * self.top_views), self.templates))
            descriptors.append(templates.descriptors[templates.patches(shortlists[-1], width)])
        views = torch.stack(shortlists)
        best = view_similarities(whitened, torch.stack(descriptors)).topk(min(self.top_views, views.shape[1]))
        return [list(zip(*pair)) for pair in zip(views.gather(1, best.indices).tolist(), best.values.tolist())]

    @torch.inference_mode()
    def _match(self, cases: Sequence[tuple[Query, Templates, Ranking]]) -> list[list[Matches]]:
        chosen = [templates.lengths.new_tensor([view for view, _ in ranking]) for _, templates, ranking in cases]
        width = int(torch.cat([templates.lengths[views] for (_, templates, _), views in zip(cases, chosen)]).max())
        # One row for each query and view.
        whitened, query_cells, patches = [], [], []
        for (query, templates, _), views in zip(cases, chosen):
            whitened += [templates.whiten(query.features)] * len(views)
            query_cells += [query.cells] * len(views)
            rows = templates.patches(views, width)
            patches.append((templates.descriptors[rows], templates.cells[rows], templates.points[rows]))
        paired = best_pairs(whitened, query_cells, *map(torch.cat, zip(*patches)))
        points, order, trusted = (part.cpu().numpy() for part in paired)

        matched: list[list[Matches]] = []
        row = 0
        for query, templates, ranking in cases:
            origin = templates.origin.cpu().numpy()
            matched.append([])
            for view, similarity in ranking:
                count = min(self.pairs or max(trusted[row], LEAST_PAIRS), len(query.pixels))
                kept = order[row, :count]
                matched[-1].append(Matches(view, query.pixels[kept], origin + points[row, kept], similarity))
                row += 1
        return matched


def _in_batches[Case, T](
    work: Callable[[Sequence[Case]], list[T]], cases: Sequence[Case], device: torch.device
) -> Iterator[T]:
    """A GPU's batches are made as they are asked for, so that PnP can work on one during the next."""
    batches = chunks(cases, QUERIES_PER_BATCH[device.type])
    return chain.from_iterable(tensor_map(work, batches, device) if device.type == "cpu" else map(work, batches))


def _unpacked(stored: Arrays, device: torch.device) -> Iterator[Query]:
    lengths = np.diff(stored["ends"], prepend=0).tolist()
    features, cells = (
        torch.from_numpy(stored[part]).to(device).float().split(lengths) for part in ("features", "cells")
    )
    return map(Query, features, np.split(stored["pixels"], stored["ends"][:-1]), cells)


@cached("queries")
def _describe(photo: Photo, masks: Sequence[np.ndarray], backbone: Backbone, quarter_turns: int) -> Arrays:
    def crop(mask: np.ndarray) -> tuple[Window, np.ndarray, np.ndarray]:
        window = Window.around_mask(mask, photo.K, TEMPLATE_SIZE, TEMPLATE_FILL).rolled(quarter_turns)
        inside = window.cover(mask, photo.K)[..., None] > 127
        return window, inside, window.crop(photo.rgb, photo.K, cv2.INTER_CUBIC) * inside

    windows, insides, crops = zip(*thread_map(crop, masks))
    wanted = covered(patch_means(np.stack(insides), backbone)[..., 0])
    features = backbone.patches(np.stack(crops), wanted)[torch.from_numpy(wanted)]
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
