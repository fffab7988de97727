"""The report, in headless Chromium."""

import shutil
from collections import Counter

import numpy as np
import pytest
from bop_eval.cli.main import main
from bop_eval.datasets.truth import GroundTruth
from bop_eval.report import gallery
from bop_eval.report.evidence import write_evidence, write_run_record
from bop_eval.report.subjects import read_subjects
from bop_eval.scoring.results import write_results
from playwright.sync_api import expect, sync_playwright
from scipy.spatial.transform import Rotation
from toy_bop import BOX, CONE, LUMP, K, true_estimates, write_set

from zs6d_bop.geometry.camera import project, turn_towards
from zs6d_bop.records import Matches, Pose

MARKUP = "<img src=x onerror=alert(1)>&amp;\"'"
QUIET = ("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update")
TILT = Rotation.from_euler("x", 90, degrees=True).as_matrix()


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    return write_set(tmp_path_factory.mktemp("sets") / "toy")


def flawed_estimates(toy):
    """Every cone is missed, and four of the lumps are each wrong in a way of their own."""
    estimates = true_estimates(toy)
    for row, change in {
        0: lambda lump: {"t": lump.t + np.array([120, 0, 0])},
        4: lambda lump: {"R": lump.R @ TILT},
        8: lambda lump: {"t": lump.t * 1.3},
        12: lambda lump: {"t": lump.t + np.array([0, 25, 0])},
    }.items():
        estimates[row] = estimates[row]._replace(**change(estimates[row]))
    return [estimate for estimate in estimates if estimate.obj_id != CONE]


@pytest.fixture(scope="module")
def run(toy, tmp_path_factory):
    """A run's folder. Each pose's template is that pose's own view, and its mask is the true one."""
    folder, estimates, truth = tmp_path_factory.mktemp("run"), flawed_estimates(toy), GroundTruth(toy)
    write_results(folder / "flawed_toy-test.csv", estimates)
    (folder / "config.yaml").write_text(f"path: </script></pre>{MARKUP}")
    write_run_record(folder, toy, toy.targets(), {"detector": f"</script>{MARKUP}"}, {"detect": 1.5, "match": 0.5})
    for image in toy.targets():
        own, poses = [estimate for estimate in estimates if estimate.image == image], []
        for gt_id, estimate in enumerate(own):
            points = toy.mesh(estimate.obj_id).vertices[:5]
            matches = Matches(gt_id, project(points @ estimate.R.T + estimate.t, K), points, 1.0)
            poses.append(Pose(estimate.obj_id, estimate.R, estimate.t, 1.0, truth.visible_mask(image, gt_id), matches))
        views = [(turn_towards(estimate.t) @ estimate.R, np.array([0, 0, 400.0])) for estimate in own]
        write_evidence(folder, image, poses, [], lambda _, view, views=views: views[view])
    return folder


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Writes a report and opens it. Any console message, error, alert or request then fails the test."""
    page, out, complaints = browser.new_page(), tmp_path / "report.html", []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(complaint))
    page.on("request", lambda request: request.url == out.as_uri() or complaints.append(request.url))

    def open_report(*arguments):
        assert main(["report", *map(str, arguments), "--out", str(out)]) == 0
        page.goto(out.as_uri())
        return page

    yield open_report
    page.close()
    assert not complaints


def test_each_failure_gets_its_cause(run):
    (subject,) = read_subjects([run], None, None, None)
    lumps = [case.cause for case in subject.cases if case.obj_id == LUMP]
    assert lumps == ["place", "rotation", "depth", "imprecise", "right", "right"]
    others = Counter((case.obj_id, case.cause) for case in subject.cases if case.obj_id != LUMP)
    assert others == {(BOX, "right"): 12, (CONE, "missed"): 6}


def test_filters(opened, run):
    page = opened(run)
    cases = page.locator("#cards .case")
    expect(cases).to_have_count(24)
    for cause, part, colour in (
        ("right", "pose", "69, 240, 127"),
        ("depth", "pose", "255, 90, 90"),
        ("missed", "truth", "255, 210, 63"),
    ):
        expect(page.locator(f"#cards .{cause} .{part}").first).to_have_css("stroke", f"rgb({colour})")
    for name, value, count in [
        ("cause", "failed", 10),
        ("object", str(LUMP), 4),
        ("view", "cases", 4),
        ("stage", "template", 1),
        ("cause", "depth", 0),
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
    page.select_option("[name=result]", "1")
    expect(page.locator("#cards .case.right")).to_have_count(24)


def test_names_stay_text(opened, run, toy, tmp_path):
    write_results(tmp_path / f"{MARKUP}.csv", true_estimates(toy))
    page = opened(tmp_path / f"{MARKUP}.csv", run, "--data", toy.root)
    page.locator("#cards .case").first.click()
    for place in (".summary b >> nth=0", ".labels", "pre", "[name=result]", "#detail h4 >> nth=0"):
        expect(page.locator(place)).to_contain_text(MARKUP)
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
