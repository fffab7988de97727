"""Masks from prompts, by SAM 2."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import cv2
import numpy as np
import torch
from torch import Tensor

from ..cache import once_per_photo
from ..errors import InputError
from ..geometry.regions import without_specks
from ..records import Photo
from ..threads import chunks, thread_map
from .checkpoint import checkpoint
from .parallel import tensor_map
from .runtime import activation_dtype, choose_device, choose_dtype, normalise, runtime_identity
from .sam2_decoder import BOX_END, BOX_START, INSIDE, Sam2Decoder
from .sam2_encoder import ImageEmbedding, Sam2Encoder

CONTEXT_TOKENS = 4  # kept around a box when only that part of the picture is decoded
NEAR_TOKENS = 11  # decoded to each side of a point, before the whole picture is
SMALL_BOX = 72  # of the network's pixels
CLOSE_UP_SIZE, CLOSE_UP_BOXES = 320, 2.2  # a close-up's side in those pixels, and in boxes
TOKENS_PER_BATCH = {"cpu": 1100, "cuda": 65536}


@dataclass(frozen=True)
class Sam2Segmenter:
    weights: str = "facebook/sam2.1-hiera-tiny"  # a Hugging Face model, or a local folder with one
    size: int = 1024  # pixels along the longer side of what the network sees
    device: str = "auto"
    precision: str = "auto"

    @property
    def identity(self) -> object:
        return runtime_identity(self.weights, self.device, self.precision), self.size

    def prepare(self) -> None:
        if not 256 <= self.size <= 2048:
            raise InputError(f"segmenter.size must be from 256 to 2048, not {self.size}")
        _load(self.weights, self.device, self.precision)

    def around_points(self, photo: Photo, pixels: np.ndarray) -> list[list[np.ndarray]]:
        """For each of the (N, 2) pixels, up to three (H, W) masks that hold it: a detail, a part and a whole."""
        decode = partial(self._decode, _embedding(photo, self), photo.rgb.shape[1::-1])
        near = decode(pixels[:, None], [INSIDE], NEAR_TOKENS, slice(1, 4))
        # One cut mask alone is mostly the table or the wall. More of them show a large thing.
        large = [i for i, choices in enumerate(near) if sum(cut for _, cut in choices) > 1]
        whole = dict(zip(large, decode(pixels[large, None], [INSIDE], self.size, slice(1, 4))))
        return [[mask for mask, cut in whole.get(i, choices) if not cut] for i, choices in enumerate(near)]

    def in_boxes(self, photo: Photo, prompts: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each (2 + n, 2) prompt, the (H, W) mask that fills the box of its first two pixels and holds the rest."""
        if not prompts:
            return []
        embedding, size, side = _embedding(photo, self), photo.rgb.shape[1::-1], _side(photo, self)

        def in_box(prompt: np.ndarray) -> np.ndarray:
            if max(size) > side and (prompt[1] - prompt[0]).max() * side / max(size) < SMALL_BOX:
                return self._in_close_up(photo, prompt)
            return self._in_box(embedding, size, prompt)

        return tensor_map(in_box, prompts, embedding.tokens.device)

    def _in_close_up(self, photo: Photo, prompt: np.ndarray) -> np.ndarray:
        """The whole photo was shrunk for the network, so a small object gets a picture of its own."""
        size = np.array(photo.rgb.shape[1::-1])
        side = min(max(round(CLOSE_UP_BOXES * (prompt[1] - prompt[0]).max()), 32), size.min())
        corner = (prompt[:2].mean(0) - side / 2).round().astype(int).clip(0, size - side)
        part = np.s_[corner[1] : corner[1] + side, corner[0] : corner[0] + side]
        mask = np.zeros(size[::-1], bool)
        mask[part] = self._in_box(_encoded(photo.rgb[part], CLOSE_UP_SIZE, self), (side, side), prompt - corner)
        return mask

    def _in_box(self, embedding: ImageEmbedding, size: Sequence[int], prompt: np.ndarray) -> np.ndarray:
        labels = [BOX_START, BOX_END] + [INSIDE] * (len(prompt) - 2)
        [[(mask, _)]] = self._decode(embedding, size, prompt[None], labels, CONTEXT_TOKENS, slice(0, 1))
        return mask

    def _decode(
        self,
        embedding: ImageEmbedding,
        photo_size: Sequence[int],
        pixels: np.ndarray,
        labels: list[int],
        margin: int,
        outputs: slice,
    ) -> list[list[tuple[np.ndarray, bool]]]:
        """Each of the (N, n, 2) prompts' masks, from the tokens within `margin` of it, and whether those cut it."""
        if not len(pixels):
            return []
        _, decoder = _load(self.weights, self.device, self.precision)
        size, grid = np.array(photo_size), np.array(embedding.tokens.shape[1::-1])
        points = ((pixels + 0.5) / size).clip(0, 1)
        first, last = ((ends * grid).astype(int) for ends in (points.min(1), points.max(1)))
        # A batch needs parts of one shape, so a part at the picture's edge moves inward.
        span = np.minimum((last - first).max(0) + 2 * margin + 1, grid)
        starts, device = (first - margin).clip(0, grid - span), embedding.tokens.device

        def logits(some: Sequence[int]) -> Tensor:
            parts = [(slice(y, y + span[1]), slice(x, x + span[0])) for x, y in starts[some]]
            prompts = torch.tensor(points[some], dtype=torch.float32, device=device)
            return decoder(embedding, parts, prompts, torch.tensor([labels], device=device))[:, outputs]

        batches = chunks(range(len(points)), max(TOKENS_PER_BATCH[device.type] // int(span.prod()), 1))
        return thread_map(
            lambda part: [_mask(cells, part[0], part[0] + span, grid, size) for cells in part[1]],
            zip(starts, torch.cat(tensor_map(logits, batches, device)).cpu().numpy()),
        )


@once_per_photo
def _embedding(photo: Photo, segmenter: Sam2Segmenter) -> ImageEmbedding:
    return _encoded(photo.rgb, _side(photo, segmenter), segmenter)


def _side(photo: Photo, segmenter: Sam2Segmenter) -> int:
    """Of what the network sees. A part of a picture keeps the scale of the whole, and so costs less."""
    return min(max(round(segmenter.size * photo.extent), CLOSE_UP_SIZE), segmenter.size)


@torch.inference_mode()
def _encoded(rgb: np.ndarray, longer_side: int, segmenter: Sam2Segmenter) -> ImageEmbedding:
    height, width = rgb.shape[:2]
    shape = [max(round(side * longer_side / max(height, width) / 32), 1) * 32 for side in (width, height)]
    resized = cv2.resize(rgb, shape, interpolation=cv2.INTER_CUBIC if shape[0] > width else cv2.INTER_AREA)
    encoder, _ = _load(segmenter.weights, segmenter.device, segmenter.precision)
    return encoder(normalise(resized[None], choose_device(segmenter.device)))


def _mask(
    logits: np.ndarray, start: np.ndarray, stop: np.ndarray, grid: np.ndarray, size: np.ndarray
) -> tuple[np.ndarray, bool]:
    """The photo's mask from the logits of the tokens `start` to `stop`, and whether it reaches an edge of those."""
    # From the photo's pixels in the decoded part to the logits' cells, with centres on integers in both.
    scale = 4 * grid / size
    low, high = np.round(start * size / grid).astype(int), np.round(stop * size / grid).astype(int)
    to_cells = np.column_stack([np.diag(scale), (low + 0.5) * scale - 0.5 - 4 * start])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    part = cv2.warpAffine(logits, to_cells, tuple(high - low), flags=flags, borderMode=cv2.BORDER_REPLICATE) > 0
    part = without_specks(part)
    mask = np.zeros(size[::-1], bool)
    mask[low[1] : high[1], low[0] : high[0]] = part
    edges = np.array([part[:, 0].sum(), part[0].sum(), part[:, -1].sum(), part[-1].sum()])
    return mask, bool(edges[np.concatenate([start > 0, stop < grid])].sum() > 4)


@cache
def _load(weights: str, device: str, precision: str) -> tuple[Sam2Encoder, Sam2Decoder]:
    target, dtype = choose_device(device), choose_dtype(precision, device)
    with checkpoint(weights, "SAM 2") as (config, state):
        return Sam2Encoder(config, state, target, dtype), Sam2Decoder(config, state, target, activation_dtype(dtype))
