"""ZS6D's retrieval and matching (Ausserlechner et al., arXiv 2309.11986)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from PIL import Image

from ..cache import cached
from ..clock import onboarding
from ..errors import InputError
from ..io.masks import bounding_box
from ..networks.backbone import VitBackbone
from ..networks.vit import FACETS
from ..objects.patches import patch_centres
from ..objects.views import TEMPLATE_FILL, TEMPLATE_SIZE
from ..protocols import Catalogue
from ..records import Arrays, Matches, ObjectId, Photo, Ranking
from .paper_features import POOLINGS, GlobalDescriber, activations, local_features, overlapping, patch_descriptors
from .paper_pairs import cluster_leaders, mutual_neighbours

SIZES = (32, 448)  # pixels at which crops can be matched; the cost grows with the fourth power


@dataclass(frozen=True, eq=False)
class Square:
    """A square of the photo around a mask, framed as the templates are. It may reach beyond the photo."""

    corner: np.ndarray  # (2,) its top left pixel
    side: int

    @classmethod
    def around(cls, mask: np.ndarray) -> Square:
        left, top, width, height = bounding_box(mask)
        side = round(max(width, height) / TEMPLATE_FILL)
        return cls(np.array([left - (side - width) // 2, top - (side - height) // 2]), side)

    def cut(self, image: np.ndarray) -> np.ndarray:
        left, top = self.corner.tolist()
        return np.asarray(Image.fromarray(image).crop((left, top, left + self.side, top + self.side)))


@dataclass(frozen=True, eq=False)
class Query:
    square: Square
    size: int  # pixels at which it is matched
    features: Arrays  # the global "descriptor" and the local features


@dataclass(frozen=True)
class PaperMatcher:
    top_views: int = 1  # retrieved for each mask
    templates: int | None = None  # use only the first so many views
    pairs: int | None = 20  # the clusters of k-means, each of which gives one pair; null keeps every pair
    facet: str = "key"  # key, query, value or token
    retrieval_layer: int = 9  # the block that gives the global descriptor, counted from 0
    # the global descriptor: flat (all tokens joined), sketch (that in 384 numbers), mean or cls
    pooling: str = "sketch"
    matching_layer: int = 11  # the block that gives patch descriptors, counted from 0
    matching_size: int | None = TEMPLATE_SIZE  # pixels; null matches at the crop's own size
    bin_levels: int = 2  # rings of log-binning: 2 joins 17 vectors, and 0 turns it off
    saliency: float = 0.05  # both patches of a pair need this much CLS attention, on a scale of 0 to 1

    def __post_init__(self) -> None:
        for key, choices in (("facet", FACETS), ("pooling", POOLINGS)):
            if getattr(self, key) not in choices:
                raise InputError(f"matcher.{key} must be one of {', '.join(choices)}, not {getattr(self, key)!r}")
        for key, least in (("top_views", 1), ("templates", 1), ("pairs", 4)):
            if getattr(self, key) is not None and getattr(self, key) < least:
                raise InputError(f"matcher.{key} must be at least {least}, not {getattr(self, key)}")
        for key, (low, high) in (("matching_size", SIZES), ("bin_levels", (0, 4)), ("saliency", (0, 1))):
            if getattr(self, key) is not None and not low <= getattr(self, key) <= high:
                raise InputError(f"matcher.{key} must be from {low} to {high}, not {getattr(self, key)}")

    @property
    def describer(self) -> GlobalDescriber:
        return GlobalDescriber(self.retrieval_layer, self.facet, self.pooling)

    def onboard(self, name: ObjectId, catalogue: Catalogue) -> np.ndarray:
        """(views, C) global descriptors. A view's patches wait until it is retrieved, since most never are."""
        backbone = self._backbone(catalogue)
        if (self.templates or 0) > len(catalogue.cameras(name)):
            raise InputError(
                f"matcher.templates is more than the {len(catalogue.cameras(name))} views; raise views.count"
            )
        return catalogue.variant(backbone=backbone).templates(name, self.describer)["descriptors"][: self.templates]

    def queries(
        self, photo: Photo, masks: Sequence[np.ndarray], catalogue: Catalogue, quarter_turns: int = 0
    ) -> list[Query]:
        """Never turned, since the paper's views are upright."""
        return [self._query(photo, mask, catalogue) for mask in masks]

    def retrieve(self, sought: Sequence[tuple[Query, ObjectId]], catalogue: Catalogue) -> list[Ranking]:
        return [self._retrieve(*one, catalogue) for one in sought]

    def match(self, sought: Sequence[tuple[Query, ObjectId, Ranking]], catalogue: Catalogue) -> Iterator[list[Matches]]:
        return (self._match(*one, catalogue) for one in sought)

    def _retrieve(self, query: Query, name: ObjectId, catalogue: Catalogue) -> Ranking:
        descriptors = self.onboard(name, catalogue)
        cosines = np.einsum("vc,c->v", descriptors, query.features["descriptor"], dtype=np.float64)
        return [(int(view), float(cosines[view])) for view in np.argsort(-cosines, kind="stable")[: self.top_views]]

    @torch.inference_mode()
    def _match(self, query: Query, name: ObjectId, views: Ranking, catalogue: Catalogue) -> list[Matches]:
        backbone = self._backbone(catalogue)
        seen = patch_descriptors(query.features, self.bin_levels, backbone.target)
        side = round(len(seen) ** 0.5)
        centres = (patch_centres(np.argwhere(np.ones((side, side))), backbone) + 0.5) / query.size  # 0..1
        pixels = query.square.corner + centres * query.square.side - 0.5
        columns, rows = (centres * TEMPLATE_SIZE).astype(int).T
        matches = []
        for view, similarity in views:
            with onboarding():  # only put off
                picture = catalogue.views(name, slice(view, view + 1))
                template = self._template(picture.rgb[0], query.size, catalogue)
            drawn = patch_descriptors(template, self.bin_levels, backbone.target)
            here, there = mutual_neighbours(seen, drawn)
            saliency = np.stack([query.features["saliency"][here], template["saliency"][there]])
            kept = np.flatnonzero((saliency.min(0) >= self.saliency) & picture.mask[0, rows[there], columns[there]])
            joined = torch.cat([seen[here[kept]], drawn[there[kept]]], 1)
            kept = kept[cluster_leaders(joined, saliency.mean(0)[kept], self.pairs or len(kept))]
            points = picture.coordinates[0, rows[there[kept]], columns[there[kept]]].astype(np.float64)
            matches.append(Matches(view, pixels[here[kept]], points, similarity))
        return matches

    def _backbone(self, catalogue: Catalogue) -> VitBackbone:
        backbone = overlapping(catalogue.backbone)
        for key in ("retrieval_layer", "matching_layer"):
            if not 0 <= getattr(self, key) < backbone.network.depth:
                raise InputError(
                    f"matcher.{key} must be from 0 to {backbone.network.depth - 1}, not {getattr(self, key)}"
                )
        return backbone

    def _query(self, photo: Photo, mask: np.ndarray, catalogue: Catalogue) -> Query:
        backbone, square = self._backbone(catalogue), Square.around(mask)
        crop = square.cut(photo.rgb * mask[..., None])
        size = self.matching_size or int(np.clip(square.side, *SIZES))
        return Query(square, size, _query_features(crop, size, backbone, self.describer, self.matching_layer))

    def _template(self, rgb: np.ndarray, size: int, catalogue: Catalogue) -> Arrays:
        # At a crop's own size, a template's features are seldom of use to another query.
        describe = cached("templates" if self.matching_size else "queries")(_template_features)
        return describe(rgb, size, self._backbone(catalogue), self.matching_layer, self.facet)


@cached("queries")
def _query_features(
    crop: np.ndarray, size: int, backbone: VitBackbone, describer: GlobalDescriber, layer: int
) -> Arrays:
    blocks = activations(_resized(crop, TEMPLATE_SIZE), backbone, backbone.network.depth - 1)
    descriptor = describer.pool(blocks)[0]
    if size != TEMPLATE_SIZE:
        blocks = activations(_resized(crop, size), backbone, backbone.network.depth - 1)
    return {"descriptor": descriptor} | local_features(blocks, layer, describer.facet, backbone)


def _template_features(rgb: np.ndarray, size: int, backbone: VitBackbone, layer: int, facet: str) -> Arrays:
    blocks = activations(_resized(rgb, size), backbone, backbone.network.depth - 1)
    return local_features(blocks, layer, facet, backbone)


def _resized(image: np.ndarray, size: int) -> np.ndarray:
    """A batch of one."""
    return np.array(Image.fromarray(image).resize((size, size), Image.Resampling.LANCZOS))[None]
