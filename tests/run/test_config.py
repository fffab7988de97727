import json
import subprocess
import sys
from pathlib import Path

import pytest
from bop_eval.cli.main import COMMANDS
from bop_eval.run.config import method_from_overrides, read_config
from bop_eval.run.reference import reference
from harness_tools import REPOSITORY

from zs6d_bop.errors import InputError
from zs6d_bop.method import Method


def leaves(node, prefix=""):
    for name, value in node.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{name}.") if "_target_" in value else ()
        elif name != "_target_":
            yield prefix + name, value


def test_no_overrides_give_the_librarys_default_method():
    assert read_config([]).method() == Method()


@pytest.mark.parametrize("choices", [["dataset=lmo"], ["dataset=tless", "method=paper", "scorer=bop_toolkit"]])
def test_every_key_can_be_typed(choices):
    tree = read_config(choices).tree
    typed = [f"{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in leaves(tree)]
    assert len(typed) > 40
    assert read_config([*choices, *typed]).tree == tree


def test_a_tilde_that_names_no_user_is_part_of_the_path():
    assert read_config(["out=~no-such-user/run"]).settings().out == Path("~no-such-user/run")


def test_a_method_picks_groups_unless_the_user_does():
    assert read_config(["method=paper"]).choices["backbone"] == "dino_vits8"
    config = read_config(["method=paper", "backbone=dinov2_small", "detector=gt", "dataset=lmo"])
    assert (config.choices["detector"], config.choices["renderer"]) == ("gt", "blenderproc")
    method = config.method()
    assert (method.backbone.weights, method.backbone.stride, method.refiner) == ("facebook/dinov2-small", None, None)
    assert method.views.min_elevation > 0 > read_config(["method=paper", "dataset=ycbv"]).method().views.min_elevation
    assert read_config(["method=paper", "refiner=default"]).method().refiner == Method().refiner


def test_shared_keys_reach_every_part_and_yield_to_its_own():
    method = method_from_overrides(["device=cpu", "segmenter.weights=here", "verifier.segmenter.weights=there"])
    assert {method.backbone.device, method.detector.segmenter.device, method.verifier.segmenter.device} == {"cpu"}
    assert (method.detector.segmenter.weights, method.verifier.segmenter.weights) == ("here", "there")


@pytest.mark.parametrize("text", ["a b,c=d (é)", "123", "true", "${HOME}/[x]", "it's", r"C:\data\new"])
def test_paths_stay_as_typed(text):
    config = read_config([f"out={text}", f"dataset.path={text}"])
    assert (config.settings().out, config.settings().dataset.path) == (Path(text), text)


def test_a_path_alone_chooses_its_group():
    choices = read_config(["method=paper", "dataset.path=set", "detector.path=masks.json"]).choices
    assert (choices["dataset"], choices["detector"]) == ("folder", "file")


def test_hydras_own_spellings_work():
    config = read_config(["out='a,b'", "+limit=3", "~refiner"])
    assert (config.settings().out, config.settings().limit, config.method().refiner) == (Path("a,b"), 3, None)


def test_labels_name_a_swapped_backbone():
    labels = read_config(["method=paper", "backbone.weights=facebook/dinov2-small", "matcher.pairs=8"]).labels()
    assert labels["backbone"] == "dino_vits8 (weights=facebook/dinov2-small)"
    assert labels["method"] == "paper (matcher.pairs=8)"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("datset=lmo", "did you mean dataset?"),
        ("views.cuont=3", "did you mean views.count?"),
        ("every.x=1", "unknown key every.x"),
        ("dataset=lm0", "dataset must be one of"),
        ("lmo", "expected key=value"),
        ("every=1.5", "every must be a whole number"),
        ("limit=0", "limit must be 1 or more"),
        ("seed=1,2", "seed must be a whole number"),
        ("device=gpu", "auto or cpu or cuda"),
        ("views=null", "views cannot be null"),
        ("detector=file", "add detector.path="),
        ("detector=file detector.path=absent.json", "absent.json"),
        ("method=paper refiner.shading=false", "add refiner=default"),
        ("dataset=folder", "dataset.path=DIR"),
        ("dataset.path=absent", "absent does not exist"),
        ("estimator=mine", "estimator._target_"),
        ("estimator._target_=absent.Class", "No module named 'absent'"),
        ("backbone.layer=99", "backbone.layer must be from"),
        ("backbone.weights=.", "needs a model's config.json"),
    ],
)
def test_a_fault_gets_one_line_before_anything_is_written(workspace, zs6d, arguments, message):
    assert message in zs6d("eval", *arguments.split(), fails=True)
    assert not (workspace / "results").exists()


@pytest.mark.parametrize("override", ["every=5", "detector=gt"])
def test_predict_refuses_what_needs_a_data_set(override):
    with pytest.raises(InputError):
        method_from_overrides([override])


def test_help_shows_examples_and_does_not_wait_for_torch():
    script = f"""
import contextlib, sys
from bop_eval.cli.main import main
for command in [[], *([name] for name in {list(COMMANDS)})]:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
assert "torch" not in sys.modules
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.count("examples:") == len(COMMANDS) + 1


def test_the_reference_is_in_step_with_the_code():
    assert (REPOSITORY / "docs" / "config.md").read_text(encoding="utf-8") == reference(), "run: make docs"
