"""Frames of a ROS 1 or ROS 2 bag, each with the depth that is nearest to it in time."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from zs6d_bop.errors import InputError
from zs6d_bop.io.files import blamed_on
from zs6d_bop.io.guards import damage_reported
from zs6d_bop.io.shots import Shot

from .frames import Frame, Source, SourceOptions, with_depth
from .messages import IMAGE_TYPES, INFO_TYPE, calibration_in, colour_of, depth_of, is_depth, seconds_of
from .topics import Kind, Topic, choose

MOST_LAG = 0.05  # seconds between a frame and its depth, and never more than half the time between two frames
_REMEDY = "rosbag reindex, ros2 bag reindex or mcap recover may mend it"

type Stamped = tuple[float, Any]  # seconds, and the message


class Bag(Source):
    def __init__(self, path: Path, options: SourceOptions) -> None:
        super().__init__(path, options)
        self.path = path
        self.files = sorted(file for file in path.iterdir() if _is_part(file)) if path.is_dir() else [path]
        with self._opened() as reader:
            topics, seconds = _topics(reader), reader.duration / 1e9
        with blamed_on(path):
            self.topics = choose(topics, options.topics, not self.calibration, not options.no_depth)
        colour, info, depth = self.topics.colour, self.topics.info, self.topics.depth
        if info:
            with blamed_on(f"{path}: {info.name}"):
                self.calibration = calibration_in(info.first, colour.rectified)
        self.name, self.length = f"{path}: {colour.name}", colour.count
        if colour.count > 1 and seconds > 1e-3:
            self.rate = (colour.count - 1) / seconds
        self.notes.append("Topics: " + ", ".join(topic.name for topic in (colour, depth, info) if topic))
        for topic in self.topics.unregistered:
            self.notes.append(f"{topic.name} is left aside, as it does not seem to be registered to {colour.name}")

    def frames(self) -> Generator[Frame]:
        frames = paired = 0
        with closing(self._messages(self.topics.colour)) as colours, closing(self._messages(self.topics.depth)) as rest:
            depths = _Nearest(rest, min(0.5 / self.rate, MOST_LAG))
            for number, (time, message) in enumerate(colours):
                try:
                    with blamed_on(f"{self.name}: frame {number}"):
                        pixels = colour_of(message)
                except InputError as error:
                    self.note_fault(error)
                    continue
                try:
                    shot = self.shot(pixels)
                except InputError as error:
                    self.note_fault(error, fatal=not frames)
                    continue
                if (depth := depths.at(time)) is not None:
                    shot = self._with_depth(shot, depth, first=not paired)
                    paired += 1
                frames += 1
                yield Frame(number, time, shot)
        if self.topics.depth and frames and not paired:
            self.note_fault(
                f"{self.path}: no depth on {self.topics.depth.name} is stamped within {1000 * depths.lag:.0f} ms of a "
                "colour frame, so none was used; synchronise the two, or give --no-depth"
            )

    def _with_depth(self, shot: Shot, message: Any, first: bool) -> Shot:
        assert self.topics.depth is not None
        called = f"{self.path}: {self.topics.depth.name}"
        try:
            with blamed_on(called):
                values, scale = depth_of(message)
                return with_depth(shot, values, self.options.depth_scale or scale, called)
        except InputError as error:
            self.note_fault(error, fatal=first)
            return shot

    def _messages(self, topic: Topic | None) -> Generator[Stamped]:
        """Each topic has a reader of its own, so that neither waits in memory for the other."""
        if topic is None:
            return
        try:
            with self._opened() as reader:
                yield from _stamped(reader, topic.name)
        except InputError as error:
            self.note_fault(error)

    @contextmanager
    def _opened(self) -> Iterator[AnyReader]:
        types = get_typestore(Stores.LATEST)  # bags of ROS 2 before Iron do not hold their messages' definitions
        try:
            with damage_reported("a ROS bag"), AnyReader([self.path], default_typestore=types) as reader:
                yield reader
        except InputError as error:
            cause = " ".join(str(error).split())
            raise InputError(f"{self.path}: {cause}; {_REMEDY}") from error


class _Nearest:
    """Of messages in the order of time, for times in that order."""

    def __init__(self, messages: Iterator[Stamped], lag: float) -> None:
        self.lag, self._messages = lag, messages
        self._before: Stamped = (-math.inf, None)
        self._after: Stamped = (-math.inf, None)

    def at(self, time: float) -> Any | None:
        while self._after[0] < time:
            self._before, self._after = self._after, next(self._messages, (math.inf, None))
        stamp, message = min(self._before, self._after, key=lambda stamped: abs(stamped[0] - time))
        return message if abs(stamp - time) <= self.lag else None


def _is_part(file: Path) -> bool:
    return file.is_file() and (file.name == "metadata.yaml" or bool({".db3", ".mcap"} & set(file.suffixes)))


def _stamped(reader: AnyReader, topic: str) -> Generator[Stamped]:
    connections = [connection for connection in reader.connections if connection.topic == topic]
    for connection, recorded, data in reader.messages(connections):
        message = reader.deserialize(data, connection.msgtype)
        yield seconds_of(message, recorded), message


def _topics(reader: AnyReader) -> list[Topic]:
    """Those with images or a camera_info."""
    topics = []
    for name, about in reader.topics.items():
        if about.msgtype in (*IMAGE_TYPES, INFO_TYPE) and about.msgcount:
            with closing(_stamped(reader, name)) as messages:
                _, first = next(messages)
            kind: Kind = "camera_info" if about.msgtype == INFO_TYPE else "depth" if is_depth(first, name) else "colour"
            topics.append(Topic(name, kind, about.msgcount, first))
    return topics
