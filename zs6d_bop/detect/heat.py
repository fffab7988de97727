"""Where in the photo an object's patches are seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..cache import once_per_photo
from ..colour import lab, steady_colours
from ..errors import InputError
from ..networks.parallel import tensor_map
from ..protocols import Backbone, Catalogue
from ..records import ObjectId, Photo
from .effort import share_of_patches
from .prototypes import PrototypeDescriber

TILE_PATCHES = 20  # along a tile's side, at most. Attention's cost grows with a tile's area
FEWEST_ACROSS = 24  # patches on a part of a picture, which otherwise keeps the scale of the whole


@dataclass(frozen=True, eq=False)
class PhotoPatches:
    """A grid of patches that covers the photo exactly."""

    features: Tensor  # (rows, columns, C) unit length, after the photo's mean is removed
    mean: Tensor  # (C,)
    colours: Tensor  # (rows, columns, 3) as `steady_colours` gives them


@dataclass(frozen=True)
class Heat:
    layer: int = -1  # the backbone's block; the last ones know best what a patch shows, and least where
    facet: str = "value"  # query, key, value or token
    patches_across: int = 80  # along the photo's longer side
    colour_weight: float = 1.2  # of the colour distance; colourless meshes have none

    def __post_init__(self) -> None:
        if not 16 <= self.patches_across <= 256:
            raise InputError(f"heat.patches_across must be from 16 to 256, not {self.patches_across}")

    def onboard(self, name: ObjectId, catalogue: Catalogue) -> dict[str, Tensor]:
        return catalogue.tensors(name, PrototypeDescriber(self.layer, self.facet))

    def __call__(self, photo: Photo, names: Sequence[ObjectId], catalogue: Catalogue) -> list[np.ndarray]:
        """(rows, columns) for each object: a patch's best cosine with its prototypes, less a colour distance."""
        objects = [(self.onboard(name, catalogue), catalogue.mesh(name).coloured) for name in names]
        share = photo.extent * share_of_patches(photo, map(catalogue.mesh, names))
        across = min(max(round(self.patches_across * share), FEWEST_ACROSS), self.patches_across)
        patches = _photo_patches(photo, catalogue.backbone, self.layer, self.facet, across)
        heats = tensor_map(lambda one: self._heat(patches, *one), objects, catalogue.backbone.target)
        return list(torch.stack(heats).cpu().numpy()) if heats else []  # one wait for a GPU, whatever their number

    def _heat(self, patches: PhotoPatches, prototypes: dict[str, Tensor], coloured: bool) -> Tensor:
        features = functional.normalize(prototypes["features"] - patches.mean, dim=1)
        similarity = (patches.features.flatten(0, 1) @ features.to(patches.features).T).float()
        # A prototype that resembles much of the photo, such as a plain corner, says little.
        similarity -= similarity[::7].std(0, correction=0)
        if coloured:
            apart = torch.cdist(patches.colours.flatten(0, 1), prototypes["colours"])
            similarity.sub_(apart, alpha=self.colour_weight)
        return similarity.amax(1).view(patches.features.shape[:2])


@once_per_photo
@torch.inference_mode()
def _photo_patches(photo: Photo, network: Backbone, layer: int, facet: str, across: int) -> PhotoPatches:
    backbone = network.at(layer, facet)
    size = np.array(photo.rgb.shape[1::-1])
    wanted = size * across / size.max()
    tiles = np.ceil(wanted / TILE_PATCHES).astype(int)
    per_tile = np.maximum(np.round(wanted / tiles), 1).astype(int)
    tile_pixels = (per_tile - 1) * backbone.step + backbone.patch_size
    interpolation = cv2.INTER_CUBIC if tiles[0] * tile_pixels[0] > size[0] else cv2.INTER_AREA
    resized = cv2.resize(photo.rgb, tuple(tiles * tile_pixels), interpolation=interpolation)
    cut = np.stack([tile for band in np.vsplit(resized, tiles[1]) for tile in np.hsplit(band, tiles[0])])
    features = backbone.patches(cut).unflatten(0, (tiles[1], tiles[0])).transpose(1, 2).flatten(2, 3).flatten(0, 1)
    colours = lab(cv2.resize(photo.rgb, tuple(tiles * per_tile), interpolation=cv2.INTER_AREA) / 255)
    mean = features.mean((0, 1))
    centred = functional.normalize(features - mean, dim=-1).to(backbone.dtype)
    return PhotoPatches(centred, mean, torch.from_numpy(steady_colours(colours)).to(mean))
