"""Writing H.264 in MP4, which browsers and common players open."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from .frames import SteadyClock

MARK = "zs6d track"  # its comment, by which a file is known as ours
TICK = Fraction(1, 90_000)  # seconds
LONGEST_PAUSE = 60.0  # seconds; a longer one is a jump of the source's clock
# It is written in fragments that play even if the command is killed, and becomes an ordinary MP4 when it is closed.
_CONTAINER = {"movflags": "hybrid_fragmented+frag_keyframe", "flush_packets": "1"}
_ENCODER = {"preset": "ultrafast", "crf": "22", "colorspace": "smpte170m", "color_range": "tv"}


class Movie:
    def __init__(self, path: Path, size: tuple[int, int], rate: float) -> None:
        """`size` is the pictures' width and height, and `rate` their usual number a second."""
        rate = min(max(rate, 0.1), 1000)
        self._container = av.open(f"file:{path}", "w", format="mp4", options=_CONTAINER)
        self._container.metadata["comment"] = MARK
        self._stream = self._container.add_stream("libx264", Fraction(rate).limit_denominator(1001), _ENCODER)
        encoder = self._stream.cctx
        encoder.width, encoder.height = (side + side % 2 for side in size)  # H.264's colour comes in pairs of pixels
        encoder.pix_fmt = "yuv420p"
        encoder.time_base = self._stream.time_base = TICK
        encoder.gop_size = max(round(rate), 1)  # a fragment for each second
        encoder.thread_count = 1
        self._clock = SteadyClock(rate, LONGEST_PAUSE)

    def add(self, rgb: np.ndarray, time: float) -> None:
        """It plays at the speed of life, also where frames were dropped."""
        height, width = rgb.shape[:2]
        if height % 2 or width % 2:
            rgb = cv2.copyMakeBorder(rgb, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        planes = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420), np.uint8)  # by BT.601, as the stream states
        frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
        frame.pts, frame.time_base = round(self._clock(time) / TICK), TICK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode(None))


def is_ours(path: Path) -> bool:
    try:
        with av.open(f"file:{path}", format="mp4") as container:
            return container.metadata.get("comment") == MARK
    except av.FFmpegError:
        return False
