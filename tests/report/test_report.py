"""What the report shows, in headless Chromium."""

import re
import shutil

import numpy as np
import pytest
from bop_eval.cli.main import main
from bop_eval.datasets.spec import BENCHMARK_SIZES
from bop_eval.report import gallery
from bop_eval.scoring.results import write_results
from playwright.sync_api import expect
from toy_bop import LUMP, true_estimates


def test_filters(opened, run):
    page = opened(run)
    cases = page.locator("#cards .case")
    expect(cases).to_have_count(24)
    for cause, part, colour in (
        ("right", "pose", "69, 240, 127"),
        ("distance", "pose", "255, 90, 90"),
        ("missed", "truth", "255, 210, 63"),
    ):
        expect(page.locator(f"#cards .{cause} .{part}").first).to_have_css("stroke", f"rgb({colour})")
    for name, value, count in [
        ("cause", "failed", 11),
        ("object", str(LUMP), 5),
        ("view", "cases", 5),
        ("stage", "template", 1),
        ("cause", "distance", 0),
        ("stage", "", 1),
        ("object", "", 1),
        ("cause", "missed", 6),
    ]:
        page.select_option(f"[name={name}]", value)
        expect(cases).to_have_count(count)
    expect(page.locator("#count")).to_have_text("6 targets in 6 images.")


def test_a_case_shows_its_mask_template_and_matches_beside_the_other_result(opened, run, toy, tmp_path):
    write_results(tmp_path / "true.csv", true_estimates(toy))
    page = opened(run, tmp_path / "true.csv", "--data", toy.root)
    expect(page.locator(".summary .ar").nth(1)).to_have_text("1.000")
    expect(page.locator(".chart polyline")).to_have_count(6)
    expect(page.locator(".stages")).to_contain_text("1.50")
    page.locator("#cards .rotation").click()
    detail = page.locator("#detail")
    expect(detail.locator("h4")).to_have_text(["flawed_toy-test: rotation", "true: right"])
    expect(detail.locator(".mask")).to_have_count(1)
    expect(detail.locator(".match")).to_have_count(5)
    expect(detail).to_contain_text("IoU 1.00")
    expect(detail).to_contain_text("90° from the true view")
    page.keyboard.press("Escape")
    page.select_option("[name=result]", "true")
    expect(page.locator("#cards .case.right")).to_have_count(24)


def test_published_figures_stand_only_beside_the_whole_benchmark(opened, toy, tmp_path, monkeypatch):
    root, results = shutil.copytree(toy.root, tmp_path / "lmo"), tmp_path / "true_lmo-test.csv"
    write_results(results, true_estimates(toy))
    expect(opened(results, "--data", root).locator(".published")).to_have_count(0)
    monkeypatch.setitem(BENCHMARK_SIZES, "lmo", (6, 24))
    expect(opened(results, "--data", root).locator(".published", has_text="0.298")).to_have_count(1)


def test_names_stay_text(markup, opened, run, toy, tmp_path):
    write_results(tmp_path / f"{markup}.csv", true_estimates(toy))
    page = opened(run, tmp_path / f"{markup}.csv", "--data", toy.root)
    page.select_option("[name=result]", markup)
    page.locator("#cards .case").first.click()
    for place in (
        ".summary b >> nth=1",
        ".curves .legend >> nth=0",
        ".labels",
        "pre",
        "[name=result]",
        "#detail h4 >> nth=0",
    ):
        expect(page.locator(place)).to_contain_text(markup)
    page.reload()  # the name has now been through the address
    expect(page.locator("#detail h4").first).to_contain_text(markup)
    expect(page.locator("img")).to_have_count(0)


@pytest.mark.parametrize(
    ("removed", "shown", "text"),
    [("scene_gt*", ".unjudged", "no ground truth"), ("[dr]*/*.png", ".right", "needs depth images")],
)
def test_a_set_with_parts_missing(opened, toy, tmp_path, removed, shown, text):
    write_results(tmp_path / "true.csv", true_estimates(toy))
    for path in shutil.copytree(toy.root, tmp_path / "toy").glob(f"test/*/{removed}"):
        path.unlink()
    page = opened(tmp_path / "true.csv", "--data", tmp_path / "toy")
    expect(page.locator(f"#cards .case{shown}")).to_have_count(24)
    expect(page.locator("main")).to_contain_text(text)


def test_an_empty_result_has_every_target_missed(opened, toy, tmp_path):
    write_results(tmp_path / "none.csv", [])
    expect(opened(tmp_path / "none.csv", "--data", toy.root).locator("#cards .case.missed")).to_have_count(24)


def test_a_gallery_past_its_budget_says_what_it_leaves_out(opened, run, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_BYTES", 30_000)
    page = opened(run)
    shown = page.locator("#cards figure").count()
    assert 0 < shown < 6
    expect(page.locator("#gallery")).to_contain_text(f"a random {shown} of the 6 images")


def test_it_never_writes_over_a_result(run):
    assert main(["report", str(run), "--out", str(run / "flawed_toy-test.csv")]) == 1


def test_the_page_says_what_made_it(opened, run):
    expect(opened(run).locator("head meta[name=generator]")).to_have_attribute("content", "zs6d-bop")


def test_a_pose_at_the_camera_is_not_drawn_and_has_no_errors(opened, run):
    page = opened(run)
    behind = page.locator("#cards .behind")
    expect(behind.locator(".truth")).to_have_count(1)
    expect(behind.locator(".pose, image")).to_have_count(0)
    behind.click()
    expect(page.locator("#detail")).to_contain_text("at or behind the camera")
    expect(page.locator("#detail dt")).to_have_text(["Visible", "Score"])


def test_a_pose_that_fills_the_photo_leaves_it_visible(opened, toy, tmp_path):
    write_results(tmp_path / "near.csv", [true_estimates(toy)[0]._replace(t=np.array([0, 0, 55.0]))])
    page = opened(tmp_path / "near.csv", "--data", toy.root)
    expect(page.locator("#cards .pose")).to_have_count(1)
    expect(page.locator("#cards .case image")).to_have_count(0)


def test_a_pose_too_far_says_by_how_much(opened, toy, tmp_path):
    box = true_estimates(toy)[1]
    write_results(tmp_path / "far.csv", [box._replace(t=box.t * (1 + 1975 / np.linalg.norm(box.t)))])
    page = opened(tmp_path / "far.csv", "--data", toy.root)
    page.locator("#cards .distance").click()
    expect(page.locator("#detail")).to_contain_text("1,975 mm too far")


def test_a_missed_target_opens_beside_the_result_that_found_it(page, comparison):
    page.goto(comparison)
    page.locator("#cards .missed").first.click()
    expect(page.locator("#detail h4")).to_have_text(["flawed: missed", "true: right"])
    expect(page.locator("#detail .pose")).to_have_count(1)


def test_without_ground_truth_every_pose_opens_and_nothing_is_judged(opened, run, toy, tmp_path):
    write_results(tmp_path / "true.csv", true_estimates(toy))
    for path in shutil.copytree(toy.root, tmp_path / "toy").glob("test/*/scene_gt*"):
        path.unlink()
    page = opened(run, tmp_path / "true.csv", "--data", tmp_path / "toy")
    expect(page.locator("#count")).to_have_text("18 poses in 6 images.")
    expect(page.locator(".labels")).to_contain_text("detector")
    assert not re.search("right|wrong|missed|failure", page.locator("#gallery").inner_text())
    page.get_by_role("button", name="Object 1: behind").click()
    page.reload()
    expect(page.locator("#detail h4")).to_have_text(["flawed_toy-test: behind", "true: not scored"])


def test_a_caption_does_not_change_with_the_filter(page, comparison):
    page.goto(comparison)
    for name, value in [("cause", ""), ("cause", "right"), ("cause", "failed"), ("object", str(LUMP))]:
        page.select_option(f"[name={name}]", value)
        expect(page.locator("#cards figcaption").first).to_have_text("Scene 1, image 02 of 4 right")


def test_each_chart_has_a_legend_that_tells_many_runs_apart(opened, run, tmp_path):
    runs = [shutil.copytree(run, tmp_path / f"run{i}") for i in range(7)]
    page = opened(*runs)

    def colours(marks, name):
        return marks.evaluate_all("(marks, name) => marks.map((mark) => getComputedStyle(mark)[name])", name)

    panels = page.locator(".panel:has(.chart, .by-object, .by-visibility)").all()
    assert len(panels) == 5
    for panel in panels:
        expect(panel.locator(".legend span")).to_have_text([str(each) for each in runs])
        keys = colours(panel.locator(".legend .key"), "backgroundColor")
        marks = colours(panel.locator("polyline"), "stroke") or colours(panel.locator(".bar i"), "backgroundColor")
        assert len(set(keys)) == 7 and marks[:7] == keys


@pytest.mark.parametrize("width", [390, 1280])
def test_two_results_stand_side_by_side(page, comparison, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(comparison)
    page.locator("#cards .rotation").click()
    left, right = (picture.bounding_box() for picture in page.locator("#detail article > figure > svg").all())
    assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"] < width - right["width"]


@pytest.mark.parametrize("width", [390, 768])
def test_nothing_is_cut_off_on_a_narrow_screen(opened, run, toy, tmp_path, width):
    long_name = tmp_path / f"{'long' * 20}.csv"
    write_results(long_name, true_estimates(toy))
    page = opened(run, long_name, "--data", toy.root)
    page.set_viewport_size({"width": width, "height": 800})
    cut_off = """(elements) => elements.filter((element) => element.checkVisibility() && (
        element.getBoundingClientRect().right > innerWidth || element.scrollWidth > element.clientWidth + 1
    )).map((element) => element.outerHTML.slice(0, 200))"""
    expect(page.locator(".interval").first).to_be_visible()
    expect(page.locator(".labels span").first).to_be_visible()
    assert page.locator("html, .panel, td, .labels span, label, figcaption").evaluate_all(cut_off) == []
    page.locator("#cards .rotation").click()
    assert page.locator("dialog, article, dd, figcaption").evaluate_all(cut_off) == []


def test_detection_shows_precision_against_recall_and_false_poses_beside_missed_ones(opened, toy, tmp_path):
    lump, box, *others = true_estimates(toy)
    strays = [lump._replace(t=lump.t + np.array([120, 0, 0]), score=0.99), box._replace(score=0.1)]
    strays += [others[-1]._replace(t=np.zeros(3), score=0.01)] * 12
    write_results(flawed := tmp_path / "flawed_toy-test_detection.csv", [box, *others, *strays])
    write_results(true := tmp_path / "true_toy-test_detection.csv", true_estimates(toy))
    page = opened(flawed, true, "--data", toy.root)
    # Of six lumps five are found, after one false pose: a precision of 5/6 at the 84 recall points up to 5/6.
    expect(page.locator(".summary .ar")).to_have_text([f"{(2 + 5 / 6 * 84 / 101) / 3:.3f}", "1.000"])
    expect(page.locator(".chart.precision polyline")).to_have_count(6)
    expect(page.locator(".outcomes td")).to_have_text([flawed.stem, "23", "1", "14", true.stem, "24", "0", "0"])
    expect(page.locator("#cards figcaption").first).to_contain_text("3 of 4 right, 2 false")
    page.select_option("[name=cause]", "failed")
    expect(page.locator("#count")).to_have_text("1 target and 12 false poses in 2 images.")
    expect(page.locator("#cards figure").first.locator(".missed .truth, .false .pose")).to_have_count(3)
    page.locator(f"#cards .false[data-object='{box.obj_id}']").click()
    page.reload()
    expect(page.locator("#detail h4")).to_have_text([f"{flawed.stem}: false"])
    expect(page.locator("#detail")).to_contain_text("A pose with a higher score has taken its instance.")
