import errno
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from bop_eval.cli.main import main
from bop_eval.predict.output import claimed
from PIL import Image

CAMERA = "100,100,39.5,29.5"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "my things, é=1"
    (folder / "photos").mkdir(parents=True)
    trimesh.creation.box([0.05, 0.03, 0.01]).export(folder / "brick.stl")
    photograph(folder / "photos/a.png", 35)
    photograph(folder / "photos/c.png", 45)
    return folder


def photograph(path, left):
    image = np.zeros((60, 80), np.uint8)
    image[27:33, left : left + 10] = 255
    Image.fromarray(image).save(path)


def command(folder, *more):
    paths = {"--mesh": "brick.stl", "--image": "photos", "--out": "out"}
    words = [str(word) for option, name in paths.items() for word in (option, folder / name)]
    return ["predict", *words, "--units", "m", "--camera", CAMERA, *map(str, more)]


def sideways(folder):
    return {pose["image"]: round(pose["t"][0]) for pose in json.loads((folder / "out/poses.json").read_text())}


def test_one_bad_image_does_not_lose_the_others(blob_pipeline, folder, capsys):
    (folder / "photos/b.png").write_text("not a picture")
    assert main(command(folder)) == 1
    output = capsys.readouterr()
    assert "b.png: this is not a readable image" in output.err and "the same in 4 poses" in output.out
    assert sideways(folder) == {"a.png": 0, "c.png": 50}
    assert list(json.loads((folder / "out/poses.json").read_text())[0]) == ["image", "object", "R", "t", "confidence"]
    assert len(json.loads((folder / "out/symmetries.json").read_text())["brick"]["symmetries_discrete"]) == 3
    assert sorted(path.name for path in folder.glob("out/*.jpg")) == ["a.png.overlay.jpg", "c.png.overlay.jpg"]

    photograph(folder / "photos/b.png", 25)
    assert main(command(folder)) == 0
    assert sideways(folder) == {"a.png": 0, "b.png": -50, "c.png": 50}


@pytest.mark.parametrize("change", ["setting", "photo", "fewer photos", "foreign"])
def test_different_results_are_replaced_only_when_asked(blob_pipeline, folder, capsys, change):
    assert main(command(folder)) == 0
    more = {"setting": ["seed=1"], "fewer photos": ["--image", folder / "photos/a.png"]}.get(change, [])
    if change == "photo":
        photograph(folder / "photos/a.png", 25)
    if change == "foreign":
        (folder / "out/inputs.json").unlink()
    before = {path: path.read_bytes() for path in folder.glob("out/*")}
    assert main(command(folder, *more)) == 1 and "--overwrite" in capsys.readouterr().err
    assert before == {path: path.read_bytes() for path in folder.glob("out/*")}
    assert main(command(folder, *more, "--overwrite")) == 0
    assert {path.name.removesuffix(".overlay.jpg") for path in folder.glob("out/*.jpg")} == set(sideways(folder))


def test_a_folder_in_use_is_left_alone(folder, capsys):
    with claimed(folder / "out"):
        assert main(command(folder)) == 1
    assert "another run" in capsys.readouterr().err


def test_a_folder_of_masks(blob_pipeline, folder, capsys):
    (folder / "masks").mkdir()
    photograph(folder / "masks/a.png", 15)
    assert main(command(folder, "--mask", folder / "masks")) == 1
    assert sideways(folder) == {"a.png": -100} and "c.png is missing" in capsys.readouterr().err


@pytest.mark.parametrize("fault", ["brick.stl", "K.txt", "mask.png", "a.png"])
def test_bad_input_gets_one_line_before_torch_loads(folder, fault):
    more = ["--image", folder / "photos/a.png"]
    if fault == "K.txt":
        (folder / fault).write_text("0 0 0 0 0 0 0 0 0")
        more += ["--camera", folder / fault]
    elif fault == "mask.png":
        Image.new("L", (40, 40), 255).save(folder / fault)
        more += ["--mask", folder / fault]
    else:
        next(folder.rglob(fault)).write_bytes(b"")
    script = "import sys; sys.modules['torch'] = None; from bop_eval.cli.main import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-c", script, *command(folder, *more)], capture_output=True)
    assert done.returncode == 1 and done.stderr.count(b"\n") == 1 and fault.encode() in done.stderr
    assert not (folder / "out").exists()


def test_a_full_disk_loses_no_earlier_result(blob_pipeline, folder, capsys, monkeypatch):
    def half_written(path, data):
        with path.open("wb") as file:
            file.write(data[:9])
        raise OSError(errno.ENOSPC, "No space left on device")

    assert main(command(folder)) == 0
    before = {path: path.read_bytes() for path in (folder / "out").iterdir()}
    photograph(folder / "photos/b.png", 25)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", half_written)
        assert main(command(folder)) == 1
    assert "No space left" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in (folder / "out").iterdir()} == before
    assert main(command(folder)) == 0
    assert sideways(folder) == {"a.png": 0, "b.png": -50, "c.png": 50}
