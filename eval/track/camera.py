"""Frames of a live camera. Only the latest is kept, so poses never fall behind the world."""

import threading
import time
from collections.abc import Generator

import cv2
import numpy as np

from zs6d_bop.errors import InputError

from .frames import Frame, Source, SourceOptions

PATIENCE = 10.0  # seconds without a frame, after which the camera counts as gone


class LiveCamera(Source):
    live = True

    def __init__(self, index: int, options: SourceOptions) -> None:
        super().__init__(f"camera {index}", options)
        self.index = index
        self._changed = threading.Condition()
        self._latest: tuple[int, float, np.ndarray] | None = None  # its number, time and BGR pixels
        self._running = False

    def frames(self) -> Generator[Frame]:
        capture = self._opened()
        self._running = True
        reader = threading.Thread(target=self._read, args=(capture,), daemon=True)
        reader.start()
        try:
            while latest := self._next():
                number, seconds, bgr = latest
                yield Frame(number, seconds, self.shot(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)))
            self.note_fault(f"{self.name} gives no more frames")
        finally:
            self._running = False
            reader.join(1)  # a driver that hangs must not keep the command from ending

    def _opened(self) -> cv2.VideoCapture:
        assert self.calibration is not None
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # each driver would add its lines
        capture = cv2.VideoCapture(self.index)
        cv2.utils.logging.setLogLevel(level)
        if not capture.isOpened():
            raise InputError(f"{self.name} cannot be opened; is it plugged in, and not in use by another program?")
        if self.calibration.size:
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, self.calibration.size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self.calibration.size[1])
        if self.options.rate:
            capture.set(cv2.CAP_PROP_FPS, self.options.rate)
        return capture

    def _next(self) -> tuple[int, float, np.ndarray] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._latest or not self._running, PATIENCE)
            latest, self._latest = self._latest, None
        return latest

    def _read(self, capture: cv2.VideoCapture) -> None:
        number, epoch = 0, time.time() - time.monotonic()  # Unix time that never jumps
        try:
            while self._running:
                delivered, bgr = capture.read()
                if not delivered:
                    break
                with self._changed:
                    self._latest = number, epoch + time.monotonic(), bgr
                    self._changed.notify()
                number += 1
        finally:
            with self._changed:
                self._running = False
                self._changed.notify()
            capture.release()
