"""The package as a user installs it, in an environment that borrows only its dependencies from this one."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from bop_eval.cli.main import COMMANDS
from harness_tools import REPOSITORY, poses_in

from zs6d_bop.networks.runtime import weights_folder


def run(*command, **options):
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of what git does not ignore here, so that edits count before they are committed."""
    if not (REPOSITORY / ".git").exists():
        pytest.skip("needs a git checkout")
    folder = tmp_path_factory.mktemp("source")
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=REPOSITORY).split("\0"):
        if (REPOSITORY / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        run("git", *identity, *arguments, cwd=folder)
    return folder


def install(requirement, folder):
    """Returns the new environment's folders of scripts and of packages."""
    venv.create(folder)
    scripts, packages = (Path(sysconfig.get_path(kind, "venv", {"base": folder})) for kind in ("scripts", "purelib"))
    run(sys.executable, "-m", "pip", "--python", folder, "install", "--no-deps", "--no-compile", requirement)
    # A folder named in a .pth file has its own .pth files ignored, so this checkout's editable install stays unseen.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return scripts, packages


def code_in(packages):
    files = (path for path in packages.glob("*/**/*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(packages): path.read_bytes() for path in files if ".dist-info" not in str(path)}


@pytest.fixture(scope="module")
def from_wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, source)
    return install(next(folder.glob("*.whl")), folder / "environment")


def test_a_git_url_installs_what_the_wheel_does(source, from_wheel, tmp_path):
    scripts, packages = install(f"git+{source.as_uri()}", tmp_path / "environment")
    assert code_in(packages) == code_in(from_wheel[1])
    assert {path.parts[0] for path in code_in(packages)} == {"zs6d_bop", "cnos_frontend", "bop_eval"}
    assert "examples:" in run(scripts / "zs6d", "eval", "--help", cwd=tmp_path)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_wheel_has_each_command(from_wheel, tmp_path, command):
    assert f"usage: zs6d {command}" in run(from_wheel[0] / "zs6d", command, "--help", cwd=tmp_path)


def test_the_wheel_holds_no_benchmarks(from_wheel):
    code = code_in(from_wheel[1])
    folders = {part for path in code for part in path.with_suffix("").parts}
    assert "runner" in folders and not folders & {"benchmarks", "bench", "trials", "calibrate", "tests"}
    assert not [path for path, text in code.items() if re.search(rb"(from|import) benchmarks", text)]


def test_eval_and_predict_work_from_any_folder_with_local_weights(from_wheel, workspace, demo_path):
    scripts, packages = from_wheel
    (workspace / "eval.py").write_text("raise SystemExit('the user has a module of this name')")
    assert str(packages) in run(scripts / "python", "-c", "import bop_eval; print(bop_eval.__file__)")
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(workspace / "empty")}
    weights = shutil.copytree(weights_folder("facebook/dinov2-with-registers-small"), workspace / "my weights")
    keys = ["views.count=16", "refiner=null", "verifier=null", f"backbone.weights={weights}"]
    run(scripts / "zs6d", "eval", *keys, "detector=gt", "limit=1", "out=run", env=offline)
    assert len(poses_in("run")) >= 4 and (workspace / "run" / "report.html").is_file()

    scene = demo_path / "test" / "000001"
    inputs = ["--mesh", demo_path / "models" / "obj_000001.ply", "--units", "mm", "--camera", demo_path / "camera.json"]
    inputs += ["--image", scene / "rgb" / "000000.png", "--mask", scene / "mask_visib" / "000000_000000.png"]
    segmenter = f"segmenter.weights={weights_folder('facebook/sam2.1-hiera-tiny')}"
    run(scripts / "zs6d", "predict", *inputs, "--out", "poses", *keys, segmenter, env=offline)
    assert len(json.loads((workspace / "poses" / "poses.json").read_text())) == 1
