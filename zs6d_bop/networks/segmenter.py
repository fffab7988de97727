"""Masks from prompts, by SAM 2."""

from dataclasses import dataclass
from functools import cache
from typing import ClassVar

import cv2
import numpy as np
import torch

from ..errors import InputError
from ..fingerprint import fingerprint
from ..records import Photo
from .checkpoint import checkpoint
from .runtime import choose_device, choose_dtype, normalise, runtime_identity
from .sam2_decoder import BOX_END, BOX_START, INSIDE, Sam2Decoder
from .sam2_encoder import ImageEmbedding, Sam2Encoder

CONTEXT_TOKENS = 4  # kept around a box when only that part of the picture is decoded
NEAR_TOKENS = 11  # decoded to each side of a point, before the whole picture is


@dataclass(frozen=True)
class Sam2Segmenter:
    VERSION: ClassVar[int] = 1

    weights: str = "facebook/sam2.1-hiera-tiny"  # a Hugging Face model, or a local folder with one
    size: int = 1024  # pixels along the longer side of what the network sees
    device: str = "auto"
    precision: str = "auto"

    @property
    def identity(self) -> str:
        return fingerprint(self.VERSION, runtime_identity(self.weights, self.device, self.precision), self.size)

    def prepare(self) -> None:
        if not 256 <= self.size <= 2048:
            raise InputError(f"segmenter.size must be from 256 to 2048, not {self.size}")
        _load(self.weights, self.device, self.precision)

    @torch.inference_mode()
    def embed(self, photo: Photo) -> ImageEmbedding:
        def encode() -> ImageEmbedding:
            height, width = photo.rgb.shape[:2]
            shape = [max(round(side * self.size / max(height, width) / 32), 1) * 32 for side in (width, height)]
            resized = cv2.resize(
                photo.rgb, shape, interpolation=cv2.INTER_CUBIC if shape[0] > width else cv2.INTER_AREA
            )
            encoder, _ = _load(self.weights, self.device, self.precision)
            return encoder(normalise(resized[None], choose_device(self.device)))

        return photo.shared(self, encode)

    def around_point(self, photo: Photo, point: np.ndarray) -> list[np.ndarray]:
        """Three (H, W) masks that hold the pixel: roughly a detail, a part and a whole."""
        masks, cut = self._decode(photo, point[None], [INSIDE], NEAR_TOKENS, slice(1, 4))
        if sum(cut) > 1:  # a large thing: one cut mask alone is mostly the table or the wall
            return self._decode(photo, point[None], [INSIDE], self.size, slice(1, 4))[0]
        return [mask for mask, is_cut in zip(masks, cut) if not is_cut]

    def in_box(self, photo: Photo, box: np.ndarray, inside: np.ndarray) -> np.ndarray:
        """The (H, W) mask of what fills `box`, given as two corners (2, 2), and holds the pixels `inside` (n, 2)."""
        labels = [BOX_START, BOX_END] + [INSIDE] * len(inside)
        return self._decode(photo, np.vstack([box, inside]), labels, CONTEXT_TOKENS, slice(0, 1))[0][0]

    @torch.inference_mode()
    def _decode(
        self, photo: Photo, pixels: np.ndarray, labels: list[int], margin: int, outputs: slice
    ) -> tuple[list[np.ndarray], list[bool]]:
        """Masks from the tokens within `margin` of the prompt, and whether each reaches the edge of those."""
        embedding, (_, decoder) = self.embed(photo), _load(self.weights, self.device, self.precision)
        size, grid = np.array(photo.rgb.shape[1::-1]), np.array(embedding.tokens.shape[1::-1])
        points = ((pixels + 0.5) / size).clip(0, 1)
        start = (points.min(0) * grid - margin).clip(0, grid).astype(int)
        stop = np.ceil(points.max(0) * grid + margin).clip(0, grid).astype(int)
        device = embedding.tokens.device
        logits = decoder(
            embedding,
            (slice(start[1], stop[1]), slice(start[0], stop[0])),
            torch.tensor(points[None], dtype=torch.float32, device=device),
            torch.tensor([labels], device=device),
        )[0, outputs]
        # From the photo's pixels in the decoded part to the logits' cells, with centres on integers in both.
        scale = 4 * grid / size
        low, high = np.round(start * size / grid).astype(int), np.round(stop * size / grid).astype(int)
        to_cells = np.column_stack([np.diag(scale), (low + 0.5) * scale - 0.5 - 4 * start])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        masks, cut = [], []
        for cells in logits.cpu().numpy():
            part = cv2.warpAffine(cells, to_cells, tuple(high - low), flags=flags, borderMode=cv2.BORDER_REPLICATE) > 0
            part = _without_specks(part)
            masks.append(np.zeros(photo.rgb.shape[:2], bool))
            masks[-1][low[1] : high[1], low[0] : high[0]] = part
            edges = np.array([part[:, 0].sum(), part[0].sum(), part[:, -1].sum(), part[-1].sum()])
            cut.append(bool(edges[np.concatenate([start > 0, stop < grid])].sum() > 4))
        return masks, cut


def _without_specks(mask: np.ndarray) -> np.ndarray:
    """Stray islands would widen the crop around a mask, and pinholes would be taken for edges."""
    for value, share in ((True, 0.04), (False, 0.015)):
        _, labels, stats, _ = cv2.connectedComponentsWithStats((mask == value).view(np.uint8))
        small = stats[:, cv2.CC_STAT_AREA] < share * np.count_nonzero(mask)
        small[0] = False
        if small.any():
            mask = mask ^ small[labels]
    return mask


@cache
def _load(weights: str, device: str, precision: str) -> tuple[Sam2Encoder, Sam2Decoder]:
    runtime = choose_device(device), choose_dtype(precision, device)
    with checkpoint(weights, "SAM 2") as (config, state):
        return Sam2Encoder(config, state, *runtime), Sam2Decoder(config, state, *runtime)
