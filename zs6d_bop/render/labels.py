"""Text beside things in a picture: large enough to read, inside the picture, and clear of each other."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

type Colour = tuple[int, int, int]
type Box = tuple[int, int, int, int]  # left, top, width, height

SMALLEST_TEXT = 13  # pixels; it grows with a large picture, which is seen shrunk
LINES_ACROSS = 48  # the picture's longer side, in heights of the text
_WEIGHT = 500
_DARK = (15, 15, 15)
# The places that are tried, the best first: each way from the box, at 0 to 11 heights of a label away from it.
_WAYS = ((0, -1), (0, 1), (1, 0), (-1, 0), (0.7, -0.7), (-0.7, -0.7), (0.7, 0.7), (-0.7, 0.7))
_DIRECTIONS, _RINGS = np.tile(_WAYS, (12, 1)), np.repeat(np.arange(12), len(_WAYS))
_HIDING_COST = 20  # a label would go so many heights away to hide nothing, where it would lie wholly on a thing


def draw_labels(picture: np.ndarray, labels: Sequence[tuple[str, Colour, Box]], things: np.ndarray) -> None:
    """Each text on its colour, above its box if that covers none of the `things` ((H, W) bool). One that has to stand
    further away gets a line to its box's middle. Earlier labels get the better places."""
    if not labels:
        return
    height, width = picture.shape[:2]
    size = max(SMALLEST_TEXT, round(max(height, width) / LINES_ACROSS))
    pad = round(size / 4)
    covered = cv2.integral(things.view(np.uint8))
    texts = [_shortened(text, size, width - 2 * pad) for text, _, _ in labels]
    places: list[Box] = []
    for text, (_, colour, box) in zip(texts, labels):
        place, beside = _best_place(box, _width(text, size) + 2 * pad, size + pad, covered, places)
        places.append(place)
        if not beside:
            start, end = ((left + across // 2, top + down // 2) for left, top, across, down in (box, place))
            cv2.line(picture, start, end, colour, max(size // 16, 1), cv2.LINE_AA)
    for text, (_, colour, _), place in zip(texts, labels, places):
        left, top, _, down = place
        cv2.rectangle(picture, place, colour, cv2.FILLED)
        cv2.putText(picture, text, (left + pad, top + down - pad - 1), _DARK, _font(), size, _WEIGHT)


@cache
def _font() -> cv2.FontFace:
    return cv2.FontFace("sans")


def _width(text: str, size: int) -> int:
    return cv2.getTextSize((0, 0), text, (0, 0), _font(), size, _WEIGHT)[2]


def _shortened(text: str, size: int, room: int) -> str:
    """It loses its start, since the id and the confidence stand last."""
    text = "".join(letter if letter.isprintable() else "?" for letter in text).replace(" ", "  ")  # its spaces are thin
    shown = text
    while _width(shown, size) > room and len(text) > 4:
        text = text[1:]
        shown = "…" + text
    return shown


def _best_place(box: Box, across: int, down: int, covered: np.ndarray, taken: Sequence[Box]) -> tuple[Box, bool]:
    """And whether it is beside the box. `covered` is the integral image of what a label should not hide."""
    left, top, width, height = box
    middle = np.array([left + (width - across) / 2, top + (height - down) / 2])
    touching = np.array([width + across, height + down]) / 2 + down / 4
    corners = middle + _DIRECTIONS * (touching + _RINGS[:, None] * down)
    room = np.maximum([covered.shape[1] - 1 - across, covered.shape[0] - 1 - down], 0)
    x, y = corners.clip(0, room).round().astype(int).T
    right, bottom = np.minimum(x + across, covered.shape[1] - 1), np.minimum(y + down, covered.shape[0] - 1)
    hidden = covered[bottom, right] - covered[y, right] - covered[bottom, x] + covered[y, x]
    costs = _HIDING_COST * hidden / (across * down) + np.arange(len(x)) / len(_WAYS)
    for other_x, other_y, other_across, other_down in taken:
        costs[
            (x <= other_x + other_across) & (other_x <= right) & (y <= other_y + other_down) & (other_y <= bottom)
        ] += 1e3
    best = costs.argmin()
    return (int(x[best]), int(y[best]), across, down), best < 4
