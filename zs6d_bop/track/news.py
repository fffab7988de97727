"""Signs in the frames that something missing may have come, so that a search is worth its time."""

import cv2
import numpy as np

from .colours import share_map
from .frame import Frame
from .instance import Instance

THUMBNAIL = (96, 72)
CUT = 0.7  # the correlation of two successive thumbnails, below which they show different scenes
MORE_COLOUR = 0.3  # of an object's box: so much more of its colours suggests that it is back
OWN_COLOUR = 0.75  # the share from which a colour is the object's


class News:
    def __init__(self) -> None:
        self._grey: np.ndarray | None = None
        self._most: dict[Instance, float] = {}

    def __call__(self, frame: Frame, lost: list[Instance]) -> bool:
        """Whether there was a cut, or more of a lost instance's colours shows than did since it was lost."""
        thumbnail = cv2.resize(frame.rgb, THUMBNAIL)
        grey = cv2.resize(cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY), (12, 9), interpolation=cv2.INTER_AREA)
        news = self._grey is not None and _differ(self._grey, grey)
        most = {}
        for instance in lost:
            x0, y0, x1, y1 = frame.box(instance.mesh, *instance.last.placement)
            area = min((x1 - x0) * (y1 - y0) / (frame.view.size[0] * frame.view.size[1]), 0.2)
            shown = float((share_map(thumbnail, instance.appearance.colours.overall) > OWN_COLOUR).mean())
            most[instance] = self._most.get(instance, shown)
            if shown > most[instance] + MORE_COLOUR * area:
                news, most[instance] = True, shown
        self._grey, self._most = grey, most
        return news


def _differ(first: np.ndarray, second: np.ndarray) -> bool:
    one, other = first - first.mean(), second - second.mean()
    noise = 4.0**2 * first.size  # so that two blank frames are alike
    return bool(2 * (one * other).sum() + noise < CUT * ((one**2).sum() + (other**2).sum() + noise))
