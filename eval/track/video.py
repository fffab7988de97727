"""Frames of a video file, through FFmpeg."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from zs6d_bop.errors import InputError
from zs6d_bop.io.shots import Shot

from .folder import depth_files, in_natural_order
from .frames import Frame, Source, SourceOptions, SteadyClock, with_depth

_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")  # FFmpeg would show a text file as a film of a terminal
_MISSING_SECONDS = 0.5  # of the stated duration, from which on a file is taken to be cut off


class VideoFile(Source):
    def __init__(self, path: Path, options: SourceOptions) -> None:
        super().__init__(path, options)
        self.path, self._converter = path, VideoReformatter()
        with self._opened() as (_, stream):
            self.length = stream.frames or None
            self.rate = options.rate or float(stream.average_rate or stream.guessed_rate or self.rate)
        self.depths = in_natural_order(depth_files(options.depth)) if options.depth else []
        self.files = [path, *self.depths]
        if self.depths and self.length not in (None, len(self.depths)):
            raise InputError(f"{options.depth} has {len(self.depths)} depth files, but {path} has {self.length} frames")

    def frames(self) -> Generator[Frame]:
        clock, time = SteadyClock(self.rate), 0.0  # joined files start their times again
        first = True
        with self._opened() as (container, stream):
            for number, picture in self._decoded(container, stream):
                if self.options.rate:
                    time = number / self.options.rate
                elif (stamp := _stamp(picture, container)) is not None:  # or else a usual frame passes
                    time = stamp * float(stream.time_base)
                seconds = round(clock(time), 6)
                try:
                    shot = self.shot(self._as_calibrated(picture))
                except InputError as error:
                    self.note_fault(error, fatal=first)
                    continue
                yield Frame(number, seconds, self._with_depth(shot, number, first))
                first = False

    def _with_depth(self, shot: Shot, number: int, first: bool) -> Shot:
        try:
            if number < len(self.depths):
                shot = with_depth(shot, self.depths[number], self.options.depth_file_scale, self.depths[number])
            elif self.depths:
                raise InputError(f"{self.options.depth} has no depth file for frame {number}")
        except InputError as error:
            self.note_fault(error, fatal=first)
        return shot

    def _as_calibrated(self, picture: av.VideoFrame) -> np.ndarray:
        """Upright as a player shows it, unless the calibration fits only the way that it was stored."""
        stored = self._converter.reformat(picture, format="rgb24", threads=1).to_ndarray()
        upright = np.rot90(stored, round(picture.rotation / 90))
        return stored if self.misfit(upright) and not self.misfit(stored) else upright

    def _decoded(self, container: InputContainer, stream: av.VideoStream) -> Iterator[tuple[int, av.VideoFrame]]:
        """Each with its number. A damaged packet keeps its own, or later frames would get an earlier one's depth."""
        packets, frames, gaps, damaged = 0, 0, 0, False
        lost: list[int | None] = []  # the stamps of damaged packets that no picture has passed yet

        def numbered(pictures: list[av.VideoFrame] | None) -> Iterator[tuple[int, av.VideoFrame]]:
            nonlocal frames, gaps, lost
            for picture in pictures or ():
                stamp = _stamp(picture, container)  # packets come in another order than their pictures
                later = [other for other in lost if other is not None and stamp is not None and other > stamp]
                gaps, lost = gaps + len(lost) - len(later), [*later]
                yield frames + gaps, picture
                frames += 1

        end = 0.0  # seconds; of the sound too, which may go on for longer
        try:
            for packet in container.demux():
                if packet.pts is not None:
                    end = max(end, (packet.pts + (packet.duration or 0)) * float(packet.time_base))
                if packet.stream_index != stream.index:
                    continue
                packets += packet.size > 0
                pictures = None if packet.is_corrupt else _decode(stream, packet)
                if pictures is None:
                    damaged = True
                    lost.append(_stamp(packet, container))
                yield from numbered(pictures)
        except av.FFmpegError:
            damaged = True
            yield from numbered(_decode(stream, None))
        if damaged or _ends_early(container, stream, packets, end):
            stated = f" of its {stream.frames}" if stream.frames else ""
            self.note_fault(f"{self.path}: the video is cut off or damaged, and {frames}{stated} frames could be read")

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        try:
            # Whatever the file's name or contents, such as a playlist's, nothing but files is opened.
            container = av.open(f"file:{self.path}", options={"protocol_whitelist": "file"})
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path}: this is no video, or it is cut off before its index ({error.strerror})"
            ) from None
        with container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or container.format.name in _TEXT_FORMATS:
                raise InputError(f"{self.path}: the file holds no video")
            if stream.cctx is None:
                raise InputError(f"{self.path}: there is no decoder for its video; convert it to H.264")
            yield container, stream


def _stamp(item: av.VideoFrame | av.Packet, container: InputContainer) -> int | None:
    return item.dts if container.format.name == "avi" else item.pts  # AVI stores only the order of decoding


def _decode(stream: av.VideoStream, packet: av.Packet | None) -> list[av.VideoFrame] | None:
    """None if the packet is damaged. Without a packet, the frames that the decoder still holds."""
    try:
        return stream.decode(packet)
    except av.FFmpegError:
        return None


def _ends_early(container: InputContainer, stream: av.VideoStream, packets: int, end: float) -> bool:
    """A file that is cut between two packets reads without an error."""
    if packets >= stream.frames > 0 or not end:
        return False
    if stream.frames and stream.average_rate:  # an AVI also counts frames that were never recorded, so times decide
        return end < (stream.frames - 1.5) / float(stream.average_rate)
    return end < (container.duration or 0) / av.time_base - _MISSING_SECONDS
