"""Against a server on loopback that has the hub's layout, and serves the demo set as LM-O."""

import hashlib
import io
import json
import os
import subprocess
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

import pytest
from harness_tools import CHEAP, ZS6D, poses_in, snapshot

DETECTIONS = "default_detections/classic_bop23_model_based_unseen/cnos-fastsam/cnos-fastsam_lmo-test_3cb298ea.json"
TEST_ARCHIVE = ("lmo", "lmo_test_bop19.zip")


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        files, parts = self.server.files, unquote(urlparse(self.path).path).strip("/").split("/")
        if parts[:3] == ["api", "datasets", "bop-benchmark"] and any(repository == parts[3] for repository, _ in files):
            listed = [(path, data) for (repository, path), data in files.items() if repository == parts[3]]
            self.answer(200, json.dumps([self.entry(*one) for one in listed]).encode())
        elif parts[:2] == ["datasets", "bop-benchmark"] and parts[3:5] == ["resolve", "main"]:
            self.answer(302, b"", Location=f"/cdn/{parts[2]}/{'/'.join(parts[5:])}")
        elif parts[0] == "cdn":
            file, start = (parts[1], "/".join(parts[2:])), int(self.headers["Range"].strip("bytes=-"))
            self.server.requests.append((file, start))
            data = files[file][start:]
            self.answer(206, data, sent=self.server.faults.pop(file, bytes)(data))
        else:
            self.answer(404, b"")

    do_HEAD = do_GET

    def entry(self, path, data):
        lfs = {"oid": hashlib.sha256(data).hexdigest(), "size": len(data), "pointerSize": 134}
        return {"type": "file", "oid": "0" * 40, "size": len(data), "path": path, "lfs": lfs}

    def answer(self, status, data, sent=None, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data if sent is None else sent)

    def log_message(self, *arguments):
        pass


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def contents(root, pattern, prefix=""):
    files = (path for path in root.glob(pattern) if path.is_file())
    return {prefix + path.relative_to(root).as_posix(): path.read_bytes() for path in files}


@pytest.fixture
def hub(demo_path, workspace):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.requests, server.faults = [], {}
    server.files = {
        ("lmo", "lmo_base.zip"): zipped(contents(demo_path, "*.json", "lmo/")),
        ("lmo", "lmo_models.zip"): zipped(contents(demo_path, "models*/*")),
        TEST_ARCHIVE: zipped(contents(demo_path, "test/**/*")),
        ("lmo", "lmo_test_all.zip"): b"not wanted",
        ("lm", "lm_train_pbr.zip"): zipped({"train_pbr/000000/scene_gt.json": "{}"}),
        ("bop_extra", DETECTIONS): b"[]",
    }
    (workspace / "bop").mkdir()
    environment = os.environ | {
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "HF_HOME": str(workspace / "hub cache"),
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
        "HF_HUB_OFFLINE": "0",
        "no_proxy": "127.0.0.1",
        "BOP_PATH": str(workspace / "bop"),
    }

    def zs6d(*arguments, fails=False):
        done = subprocess.run([*ZS6D, *arguments], env=environment, capture_output=True, text=True)
        assert (done.returncode != 0) == fails and "Traceback" not in done.stderr, done.stderr
        return done.stderr.splitlines()[-1] if fails else done.stderr + done.stdout

    server.zs6d = zs6d
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_only_the_bop19_files_are_fetched_and_only_once(hub, workspace, demo_path):
    assert "lmo_models.zip (" in hub.zs6d("download", "dataset=lmo")
    assert contents(workspace / "bop" / "lmo", "*/**/*") == contents(demo_path, "*/**/*")
    wanted = ["lmo_base.zip", "lmo_models.zip", "lmo_test_bop19.zip", DETECTIONS]
    assert [path for (_, path), _ in hub.requests] == wanted
    hub.zs6d("download", "dataset=lmo", "train_pbr=true")
    assert [path for (_, path), _ in hub.requests] == [*wanted, "lm_train_pbr.zip"]
    assert (workspace / "bop" / "lmo" / "train_pbr" / "000000" / "scene_gt.json").is_file()
    assert not snapshot(workspace, "*.zip")


def test_an_interrupted_download_resumes(hub, workspace):
    hub.faults[TEST_ARCHIVE] = lambda data: data[:1_000_000]
    assert "goes on where it stopped" in hub.zs6d("download", "dataset=lmo", fails=True)
    assert not (workspace / "bop" / "lmo").exists()
    hub.requests.clear()
    hub.zs6d("download", "dataset=lmo")
    assert hub.requests == [(TEST_ARCHIVE, 1_000_000), (("bop_extra", DETECTIONS), 0)]


def test_a_damaged_download_is_dropped(hub):
    hub.faults[TEST_ARCHIVE] = lambda data: data[::-1]
    assert "damaged" in hub.zs6d("download", "dataset=lmo", fails=True)
    hub.zs6d("download", "dataset=lmo")


def test_an_archive_cannot_write_outside_its_folder(hub, workspace):
    hub.files[TEST_ARCHIVE] = zipped({"../../escaped.txt": "x"})
    assert "outside its folder" in hub.zs6d("download", "dataset=lmo", fails=True)
    assert not snapshot(workspace, "escaped.txt")


def test_a_set_that_lacks_a_target_is_not_installed(hub, workspace, demo_path):
    members = contents(demo_path, "test/**/*")
    del members["test/000001/rgb/000004.png"]
    hub.files[TEST_ARCHIVE] = zipped(members)
    assert "image 4 of scene 1 is missing" in hub.zs6d("download", "dataset=lmo", fails=True)
    assert not (workspace / "bop" / "lmo").exists()


def test_eval_downloads_the_set_and_its_default_detections(hub, workspace, zs6d):
    zs6d("eval", *CHEAP, "out=demo")
    hub.files["bop_extra", DETECTIONS] = (workspace / "demo" / "detections.json").read_bytes()
    hub.zs6d("eval", *CHEAP, "dataset=lmo", "detector=bop_default", "out=lmo")
    assert poses_in("lmo") == poses_in("demo")


def test_a_set_that_cannot_be_had_names_the_remedy(hub):
    assert "set BOP_PATH" in hub.zs6d("eval", "dataset=ycbv", fails=True)


def test_weights_that_cannot_be_had_name_the_remedy(hub, workspace):
    assert "backbone.weights=DIR" in hub.zs6d("eval", "backbone.weights=nobody/nothing", fails=True)
    assert not (workspace / "results").exists()
