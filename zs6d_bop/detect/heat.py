"""Where in the photo each object's patches are seen."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..colour import lab
from ..onboard.templates import Templates
from ..protocols import Backbone
from ..records import Photo

TILE_PATCHES = 32  # along a tile's side, at most: attention over the whole photo would cost three times as much


@dataclass(frozen=True, eq=False)
class PhotoPatches:
    """A grid of patches that covers the photo exactly."""

    features: Tensor  # (rows, columns, C) unit length, after the photo's mean is removed
    mean: Tensor  # (C,)
    colours: Tensor  # (rows, columns, 3) Lab


def photo_patches(photo: Photo, backbone: Backbone, across: int) -> PhotoPatches:
    """With about `across` patches along the longer side."""

    def compute() -> PhotoPatches:
        size = np.array(photo.rgb.shape[1::-1])
        wanted = size * across / size.max()
        tiles = np.ceil(wanted / TILE_PATCHES).astype(int)
        per_tile = np.maximum(np.round(wanted / tiles), 1).astype(int)
        tile_pixels = (per_tile - 1) * backbone.step + backbone.patch_size
        enlarging = tiles[0] * tile_pixels[0] > size[0]
        interpolation = cv2.INTER_CUBIC if enlarging else cv2.INTER_AREA
        resized = cv2.resize(photo.rgb, tuple(tiles * tile_pixels), interpolation=interpolation)
        cut = np.stack([tile for band in np.vsplit(resized, tiles[1]) for tile in np.hsplit(band, tiles[0])])
        features = backbone.patches(cut).unflatten(0, (tiles[1], tiles[0])).transpose(1, 2).flatten(2, 3).flatten(0, 1)
        colours = lab(cv2.resize(photo.rgb, tuple(tiles * per_tile), interpolation=cv2.INTER_AREA) / 255)
        mean = features.mean((0, 1))
        return PhotoPatches(functional.normalize(features - mean, dim=-1), mean, torch.from_numpy(colours).to(mean))

    return photo.shared(("patches", backbone, across), compute)


@torch.inference_mode()
def likeness(patches: PhotoPatches, templates: Templates, colour_weight: float) -> np.ndarray:
    """(rows, columns): each patch's best cosine with the object's typical patches, less a colour distance."""
    similarity = patches.features.flatten(0, 1) @ functional.normalize(templates.looks - patches.mean, dim=1).T
    if colour_weight:
        scale = patches.mean.new_tensor([0.3, 1, 1]) * colour_weight / 100  # lighting changes L the most
        similarity -= torch.cdist(patches.colours.flatten(0, 1) * scale, templates.look_colours * scale)
    return similarity.amax(1).view(patches.features.shape[:2]).cpu().numpy()
