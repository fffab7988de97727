import errno
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from bop_eval.cli.main import main
from PIL import Image

from zs6d_bop.io.files import claimed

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
    """The options in `more` take the place of the usual ones."""
    usual = {"--mesh": folder / "brick.stl", "--image": folder / "photos", "--out": folder / "out"}
    usual |= {"--units": "m", "--camera": CAMERA}
    words = [word for option, value in usual.items() if option not in more for word in (option, value)]
    return ["predict", *map(str, [*words, *more])]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def sideways(folder):
    return {pose["image"]: round(pose["t"][0]) for pose in json.loads((folder / "out/poses.json").read_text())}


def test_one_bad_image_does_not_lose_the_others(blob_pipeline, folder, capsys):
    (folder / "photos/b.png").write_text("not a picture")
    assert main(command(folder)) == 1
    output = capsys.readouterr()
    assert "b.png: this is not a readable image" in output.err and "the same in 4 poses" in output.out
    assert sideways(folder) == {"a.png": 0, "c.png": 50}
    keys = list(json.loads((folder / "out/poses.json").read_text())[0])
    assert keys == ["image", "object", "R", "t", "confidence", "presence", "position", "quaternion"]
    assert len(json.loads((folder / "out/symmetries.json").read_text())["brick"]["symmetries_discrete"]) == 3
    assert sorted(path.name for path in folder.glob("out/*.jpg")) == ["a.png.overlay.jpg", "c.png.overlay.jpg"]

    photograph(folder / "photos/b.png", 25)
    assert main(command(folder)) == 0
    assert sideways(folder) == {"a.png": 0, "b.png": -50, "c.png": 50}


@pytest.mark.parametrize("change", ["setting", "photo", "fewer photos", "no record"])
def test_different_results_are_replaced_only_when_asked(blob_pipeline, folder, capsys, change):
    assert main(command(folder)) == 0
    more = {"setting": ["seed=1"], "fewer photos": ["--image", folder / "photos/a.png"]}.get(change, [])
    if change == "photo":
        photograph(folder / "photos/a.png", 25)
    if change == "no record":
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


@pytest.mark.parametrize("fault", ["brick.stl", "K.txt", "mask.png", "a.png", "brick"])
def test_bad_input_gets_one_line_before_torch_loads(folder, fault):
    more = ["--image", folder / "photos/a.png"]
    if fault == "K.txt":
        (folder / fault).write_text("0 0 0 0 0 0 0 0 0")
        more += ["--camera", folder / fault]
    elif fault == "brick":
        more += ["--units", "mm"]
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


@pytest.mark.parametrize("earlier", ["nothing", "a run", "a run without a manifest"])
@pytest.mark.parametrize("name", ["poses.json", "symmetries.json", "inputs.json", "b.png.overlay.jpg"])
def test_a_users_file_is_never_replaced(blob_pipeline, folder, zs6d, earlier, name):
    if earlier != "nothing":
        zs6d(*command(folder))
    if earlier == "a run without a manifest":
        (folder / "out/.zs6d-predict.json").unlink()
    photograph(folder / "photos/b.png", 25)
    (folder / "out").mkdir(exist_ok=True)
    (folder / "out" / name).write_text('{"images": ["mine"]}')
    before = contents(folder)
    assert "would replace it" in zs6d(*command(folder, "--overwrite"), fails=True)
    assert contents(folder) == before


def test_a_folder_without_a_manifest_is_continued_and_overwritten(blob_pipeline, folder, zs6d):
    zs6d(*command(folder))
    (folder / "out/.zs6d-predict.json").unlink()
    photograph(folder / "photos/b.png", 25)
    zs6d(*command(folder))
    assert len(sideways(folder)) == 3
    (folder / "out/.zs6d-predict.json").unlink()
    (folder / "out/mine.overlay.jpg").write_text("mine")
    zs6d(*command(folder, "--image", folder / "photos/a.png", "--overwrite"))
    assert sorted(path.name for path in folder.glob("out/*.jpg")) == ["a.png.overlay.jpg", "mine.overlay.jpg"]


def test_an_overlay_that_is_an_input_stays(blob_pipeline, folder, zs6d):
    zs6d(*command(folder))
    overlay = folder / "out/a.png.overlay.jpg"
    picture = overlay.read_bytes()
    (folder / "link.jpg").symlink_to(overlay)
    again = ["--image", folder / "link.jpg", "--overwrite"]
    assert "is an input" in zs6d(*command(folder, *again, "--image", folder / "photos/a.png"), fails=True)
    zs6d(*command(folder, *again))
    assert overlay.read_bytes() == picture and not (folder / "out/c.png.overlay.jpg").exists()


def test_results_can_lie_among_the_photos_and_masks(blob_pipeline, folder, zs6d):
    for _ in range(2):
        printed = zs6d(*command(folder, "--mask", folder / "photos", "--out", folder / "photos"))
    assert printed.count("mm away") == 2


@pytest.mark.parametrize("option", ["--camera", "--out", "--longest-side"])
def test_an_option_with_one_value_cannot_be_given_twice(folder, zs6d, option):
    values = {"--camera": [CAMERA, "90,90,39.5,29.5"], "--out": [folder / "a", folder / "b"]}.get(option, [64, 99])
    assert f"{option} is given twice" in zs6d(*command(folder, option, values[0], option, values[1]), fails=True)


def test_every_image_is_taken_once(blob_pipeline, folder, zs6d):
    photograph(folder / "b.png", 25)
    zs6d(
        *command(folder, "--image", folder / "photos", "--image", folder / "b.png", "--image", folder / "photos/a.png")
    )
    assert sideways(folder) == {"a.png": 0, "b.png": -50, "c.png": 50}


def test_images_of_one_name_keep_their_own_masks_and_overlays(blob_pipeline, folder, zs6d):
    for name, left in {"more/a.png": 5, "masks/more/a.png": 15, "masks/photos/a.png": 25}.items():
        (folder / name).parent.mkdir(parents=True)
        photograph(folder / name, left)
    images = ["--image", folder / "photos/a.png", "--image", folder / "more"]
    zs6d(*command(folder, *images, "--mask", folder / "masks"))
    assert sideways(folder) == {"more/a.png": -100, "photos/a.png": -50}
    assert len(list(folder.glob("out/*/a.png.overlay.jpg"))) == 2


def test_wrong_units_are_refused_with_every_size_unless_confirmed(blob_pipeline, folder, zs6d):
    refusal = zs6d(*command(folder, "--units", "cm"), fails=True)
    assert "cm: 0.5 x 0.3 x 0.1 mm" in refusal and "m: 50 x 30 x 10 mm" in refusal
    assert not (folder / "out").exists()
    zs6d(*command(folder, "--units", "cm", "--true-size"))
    assert len(sideways(folder)) == 2


def test_nothing_is_written_when_only_the_pose_shows_the_units_wrong(blob_pipeline, folder, zs6d, monkeypatch):
    monkeypatch.setattr(blob_pipeline, "depth", 60_000)
    trimesh.creation.box([20, 10, 5]).export(folder / "brick.stl")
    assert "60 m from the camera" in zs6d(*command(folder, "--out", folder / "new/out"), fails=True)
    assert not (folder / "new").exists()


def test_the_device_and_precision_are_printed(blob_pipeline, folder, zs6d):
    assert "Device: cpu, float16\n" in zs6d(*command(folder, "device=cpu", "precision=float16"))
