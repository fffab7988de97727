"""Videos and ROS bags with known frames."""

from contextlib import contextmanager

import av
import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from zs6d_bop.geometry.lens import Calibration

WIDTH, HEIGHT = 80, 60
K = np.array([[100.0, 0, 39.5], [0, 100, 29.5], [0, 0, 1]])
CAMERA = Calibration(K, size=(WIDTH, HEIGHT))
EPOCH = 1_700_000_000  # seconds; where the bags' clocks start


def numbered(number, width=WIDTH, height=HEIGHT):
    """Orange above and blue below, with a grey corner that tells its number through any codec."""
    rgb = np.empty((height, width, 3), np.uint8)
    rgb[: height // 2], rgb[height // 2 :] = (220, 120, 30), (30, 90, 200)
    rgb[:16, :16] = 20 + 10 * (number % 22)
    return rgb


def number_on(rgb):
    return round((rgb[4:12, 4:12].mean() - 20) / 10)


def has_its_colours(rgb):
    return abs(rgb[[20, -10], -20].astype(int) - [(220, 120, 30), (30, 90, 200)]).max() < 8


def write_video(path, pictures, rate=25, codec="libx264", options=None, rotation=0, sound_seconds=0):
    with av.open(str(path), "w", options=options or {}) as container:
        sound = container.add_stream("aac", 8000) if sound_seconds else None
        stream = container.add_stream(codec, rate)
        stream.cctx.height, stream.cctx.width = pictures[0].shape[:2]
        stream.cctx.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.cctx.gop_size = 4
        if rotation:
            stream.set_display_rotation(rotation)
        for rgb in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
        container.mux(stream.encode())
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((2, 8000 * sound_seconds), np.float32), "fltp", "stereo")
            silence.sample_rate = 8000
            container.mux([*sound.encode(silence), *sound.encode()])
    return path


def played(path):
    """By OpenCV, whose FFmpeg is not the one that wrote it."""
    capture, pictures = cv2.VideoCapture(str(path)), []
    while (read := capture.read())[0]:
        pictures.append(read[1][..., ::-1])
    return pictures


class BagWriter:
    def __init__(self, writer, ros):
        self.writer, self.ros, self.connections = writer, ros, {}
        self.store = get_typestore(Stores.ROS1_NOETIC if ros == 1 else Stores.ROS2_HUMBLE)

    def image(self, topic, seconds, pixels, encoding, frame="camera", padding=0, late=0):
        height, width = pixels.shape[:2]
        rows = np.pad(np.ascontiguousarray(pixels).view(np.uint8).reshape(height, -1), ((0, 0), (0, padding)))
        fields = {"height": height, "width": width, "encoding": encoding, "step": rows.shape[1], "data": rows.ravel()}
        self._write(topic, "Image", seconds, frame, late, is_bigendian=int(pixels.dtype.byteorder == ">"), **fields)

    def compressed(self, topic, seconds, data, format, frame="camera"):
        self._write(topic, "CompressedImage", seconds, frame, format=format, data=np.frombuffer(data, np.uint8))

    def info(self, topic, K=K, D=(0, 0, 0, 0, 0), P=None, model="plumb_bob", frame="camera", size=(WIDTH, HEIGHT)):
        matrices = {"D": D, "K": K, "R": np.eye(3), "P": np.c_[K if P is None else P, np.zeros(3)]}
        fields = {name if self.ros == 1 else name.lower(): np.array(m, float).ravel() for name, m in matrices.items()}
        fields |= {"roi": self.store.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)}
        fields |= {"width": size[0], "height": size[1], "binning_x": 0, "binning_y": 0}
        self._write(topic, "CameraInfo", 0, frame, distortion_model=model, **fields)

    def _write(self, topic, kind, seconds, frame, late=0, **fields):
        """It is recorded `late` seconds after its stamp."""
        types, kind = self.store.types, f"sensor_msgs/msg/{kind}"
        nanoseconds = EPOCH * 10**9 + round(seconds * 1e9)
        stamp = types["builtin_interfaces/msg/Time"](*divmod(nanoseconds, 10**9))
        header = types["std_msgs/msg/Header"](stamp=stamp, frame_id=frame, **({"seq": 0} if self.ros == 1 else {}))
        if topic not in self.connections:
            self.connections[topic] = self.writer.add_connection(topic, kind, typestore=self.store)
        serialize = self.store.serialize_ros1 if self.ros == 1 else self.store.serialize_cdr
        data = serialize(types[kind](header=header, **fields), kind)
        self.writer.write(self.connections[topic], nanoseconds + round(late * 1e9), data)


@contextmanager
def bag(path, storage="sqlite3"):
    """Of ROS 1 if the name ends in .bag, and else a folder of ROS 2."""
    if path.suffix == ".bag":
        writer = rosbag1.Writer(path)
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
    with writer:
        yield BagWriter(writer, 1 if path.suffix == ".bag" else 2)


class PretendCamera:
    """Stands in for `cv2.VideoCapture`. `pictures` are RGB, and may block as a camera does."""

    def __init__(self, pictures, opens=True):
        self.pictures, self.opens, self.settings, self.released = iter(pictures), opens, {}, False

    def isOpened(self):
        return self.opens

    def set(self, setting, value):
        self.settings[setting] = value

    def read(self):
        rgb = next(self.pictures, None)
        return (False, None) if rgb is None else (True, rgb[..., ::-1].copy())

    def release(self):
        self.released = True
