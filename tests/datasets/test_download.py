"""Against a server on loopback that has the hub's layout, and serves the demo set as LM-O."""

import hashlib
import io
import json
import os
import random
import shutil
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

import pytest
from harness_tools import CHEAP, poses_in, snapshot
from toy_rig import write_rig

DETECTIONS = "default_detections/classic_bop23_model_based_unseen/cnos-fastsam/cnos-fastsam_lmo-test_3cb298ea.json"
TEST_ARCHIVE = ("lmo", "lmo_test_bop19.zip")
WITHOUT_PAUSES = """
import sys, time
from bop_eval.cli.main import main

sleep = time.sleep
time.sleep = lambda seconds: print("paused", float(seconds)) if seconds >= 1 else sleep(seconds)
sys.exit(main())
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        files, parts = self.server.files, unquote(urlparse(self.path).path).strip("/").split("/")
        if refusals := self.server.refusals.get(parts[-1]):
            status, headers = refusals.pop(0)
            if status:  # or else the connection closes without an answer
                self.answer(status, b"", **headers)
        elif parts[:3] == ["api", "datasets", "bop-benchmark"] and any(
            repository == parts[3] for repository, _ in files
        ):
            listed = [(path, data) for (repository, path), data in files.items() if repository == parts[3]]
            self.answer(200, json.dumps([self.entry(*one) for one in listed]).encode())
        elif parts[:2] == ["datasets", "bop-benchmark"] and parts[3:5] == ["resolve", "main"]:
            self.answer(302, b"", Location=f"/cdn/{parts[2]}/{'/'.join(parts[5:])}")
        elif parts[0] == "cdn":
            file, start = (parts[1], "/".join(parts[2:])), int(self.headers["Range"].strip("bytes=-"))
            self.server.requests.append((file, start))
            data = files[file][start:]
            faults = self.server.faults.get(file) or [bytes]
            self.answer(206, data, sent=faults.pop(0)(data))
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
    server.requests, server.faults, server.refusals = [], {}, {}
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

    def zs6d(*arguments, fails=False, **variables):
        command = [sys.executable, "-c", WITHOUT_PAUSES, *arguments]
        done = subprocess.run(command, env=environment | variables, capture_output=True, text=True)
        assert (done.returncode != 0) == fails and "Traceback" not in done.stderr, done.stderr
        return done.stderr.splitlines()[-1] if fails else done.stderr + done.stdout

    server.zs6d = zs6d
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_only_the_bop19_files_are_fetched_and_only_once(hub, workspace, demo_path):
    assert "lmo_models.zip (" in hub.zs6d("download", "dataset=lmo")
    assert contents(workspace / "bop" / "lmo", "*/**/*") == contents(demo_path, "[!v]*/**/*")  # all but the video
    wanted = ["lmo_base.zip", "lmo_models.zip", "lmo_test_bop19.zip", DETECTIONS]
    assert [path for (_, path), _ in hub.requests] == wanted
    hub.zs6d("download", "dataset=lmo", "train_pbr=true")
    assert [path for (_, path), _ in hub.requests] == [*wanted, "lm_train_pbr.zip"]
    assert (workspace / "bop" / "lmo" / "train_pbr" / "000000" / "scene_gt.json").is_file()
    assert not snapshot(workspace, "*.zip")


def pauses_in(printed):
    return [float(line.split()[1]) for line in printed.splitlines() if line.startswith("paused")]


def test_passing_faults_are_waited_out(hub, workspace, demo_path):
    hub.refusals["main"] = [(503, {})]  # the list of files
    hub.refusals["lmo_models.zip"] = [(503, {}), (None, {}), (502, {}), (429, {"Retry-After": 40})]
    listing, *backoff, asked_for = pauses_in(hub.zs6d("download", "dataset=lmo"))
    assert (listing, backoff) == (1, [1, 2, 4]) and 40 <= asked_for <= 41
    assert contents(workspace / "bop" / "lmo", "*/**/*") == contents(demo_path, "[!v]*/**/*")  # all but the video


def test_a_connection_that_drops_again_and_again_still_gets_there(hub):
    hub.faults[TEST_ARCHIVE] = [lambda data: data[:100_000]] * 9
    hub.zs6d("download", "dataset=lmo")
    assert [start for file, start in hub.requests if file == TEST_ARCHIVE] == list(range(0, 1_000_000, 100_000))


@pytest.mark.parametrize(
    ("status", "named", "tries"),
    [(404, "404 Not Found", 1), (403, "403 Forbidden", 1), (429, "429 Too Many Requests", 6), (503, "503 Service", 6)],
)
def test_a_lasting_refusal_names_its_status(hub, status, named, tries):
    hub.refusals["lmo_models.zip"] = [(status, {})] * 10
    message = hub.zs6d("download", "dataset=lmo", fails=True)
    assert f"HTTP {named}" in message and "lmo_models.zip" in message and "connection" not in message
    assert 10 - len(hub.refusals["lmo_models.zip"]) == tries


def test_a_slip_in_bop_path_starts_no_download(hub, workspace, demo_path):
    (workspace / "bop" / "LM-O").mkdir()
    for folder, cause in {"bpo": "does not exist", demo_path: "is itself a data set", "bop": "has LM-O but"}.items():
        assert cause in hub.zs6d("download", "dataset=lmo", fails=True, BOP_PATH=str(folder))
    assert "does not exist" in hub.zs6d("eval", "dataset=lmo", fails=True, BOP_PATH="bpo")
    assert not hub.requests and not (workspace / "bpo").exists()


@pytest.fixture
def hb(hub, demo_path):
    """As the real HB, with ground truth in the validation split alone."""
    scenes = contents(demo_path / "test", "**/*")
    blind = {name: data for name, data in scenes.items() if "scene_gt" not in name and "mask" not in name}
    for name, members in {"test_primesense_bop19": blind, "val_primesense": scenes}.items():
        split = name.removesuffix("_bop19")
        hub.files["hb", f"hb_{name}.zip"] = zipped({f"{split}/{path}": data for path, data in members.items()})
    hub.files["hb", "hb_base.zip"] = zipped(contents(demo_path, "*.json", "hb/"))
    hub.files["hb", "hb_models.zip"] = hub.files["lmo", "lmo_models.zip"]
    hub.files["bop_extra", DETECTIONS.replace("lmo", "hb")] = b"[]"
    return hub


def test_a_validation_split_joins_an_existing_set(hb, workspace):
    hb.zs6d("download", "dataset=hb")
    before = snapshot(workspace / "bop" / "hb", "*.*")
    hb.requests.clear()
    assert "\nAR " in hb.zs6d("eval", *CHEAP, "dataset=hb", "dataset.split=val", "out=run")
    assert hb.requests == [(("hb", "hb_val_primesense.zip"), 0)]
    assert before.items() <= snapshot(workspace / "bop" / "hb", "*.*").items()
    assert list((workspace / "run").glob("*_hb-val-primesense*.csv"))


def test_a_validation_split_comes_without_the_test_images(hb, workspace):
    hb.zs6d("download", "dataset=hb", "dataset.split=val_primesense")
    assert [path for (_, path), _ in hb.requests] == ["hb_base.zip", "hb_models.zip", "hb_val_primesense.zip"]
    hb.zs6d("download", "dataset=hb")
    assert (workspace / "bop" / "hb" / "test_primesense" / "000001" / "scene_camera.json").is_file()
    assert "BOP has no split val" in hb.zs6d("download", "dataset=lmo", "dataset.split=val", fails=True)


def test_a_split_that_lacks_a_photo_is_not_added(hb, workspace, demo_path):
    members = contents(demo_path / "test", "**/*", "val_primesense/")
    del members["val_primesense/000001/rgb/000004.png"]
    hb.files["hb", "hb_val_primesense.zip"] = zipped(members)
    hb.zs6d("download", "dataset=hb")
    assert "image 4 of scene 1 is missing" in hb.zs6d("download", "dataset=hb", "dataset.split=val", fails=True)
    assert not (workspace / "bop" / "hb" / "val_primesense").exists()


def test_an_interrupted_download_resumes(hub, workspace):
    hub.faults[TEST_ARCHIVE] = [lambda data: data[:1_000_000]] + [lambda data: b""] * 5
    assert "goes on where it stopped" in hub.zs6d("download", "dataset=lmo", fails=True)
    assert not (workspace / "bop" / "lmo").exists()
    hub.requests.clear()
    hub.zs6d("download", "dataset=lmo")
    assert hub.requests == [(TEST_ARCHIVE, 1_000_000), (("bop_extra", DETECTIONS), 0)]


def test_a_damaged_download_is_dropped(hub):
    hub.faults[TEST_ARCHIVE] = [lambda data: data[::-1]]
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


@pytest.mark.skipif(not shutil.which("zip"), reason="needs Info-ZIP's zip, to make an archive in parts")
def test_an_industrial_set_comes_in_parts_and_in_wrapping_folders(hub, workspace):
    root = write_rig(workspace / "rig", split="test")
    (root / "test" / "noise").write_bytes(random.Random(0).randbytes(150_000))
    subprocess.run(["zip", "-qr", "-s", "64k", workspace / "ipd_test_all.zip", "test"], cwd=root, check=True)
    parts = {("ipd", path.name): path.read_bytes() for path in workspace.glob("ipd_test_all.z*")}
    assert len(parts) > 2
    hub.files |= parts | {
        ("ipd", "ipd_base.zip"): zipped(contents(root, "*.json", "ipd/")),
        ("ipd", "ipd_models.zip"): zipped(contents(root, "models*/*")),
        ("ipd", "ipd_val.zip"): zipped(contents(root / "test", "**/*", "ipd_val/val/")),
    }
    lost = hub.files.pop(("ipd", "ipd_test_all.z02"))
    assert "cannot be unpacked" in hub.zs6d("download", "dataset=ipd", fails=True)
    hub.files["ipd", "ipd_test_all.z02"] = lost
    assert "with all 4 target images" in hub.zs6d("download", "dataset=ipd")
    assert contents(workspace / "bop" / "ipd", "**/*") == contents(root, "**/*")
    hub.zs6d("download", "dataset=ipd", "dataset.split=val")
    assert contents(workspace / "bop" / "ipd" / "val", "**/*") == contents(root / "test", "**/*")


def test_handal_needs_neither_depth_nor_the_targets_of_localisation(hub, workspace, demo_path):
    scenes = {name: data for name, data in contents(demo_path, "test/**/*").items() if "/depth/" not in name}
    hub.files["handal", "handal_test_bop24.zip"] = zipped(scenes)
    hub.files["handal", "handal_models.zip"] = hub.files["lmo", "lmo_models.zip"]
    targets = {"handal/test_targets_bop24.json": '[{"scene_id": 1, "im_id": 2}]'}
    hub.files["handal", "handal_base.zip"] = zipped(targets)
    assert "with all 1 target images" in hub.zs6d("download", "dataset=handal")
