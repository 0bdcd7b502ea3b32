"""The report in headless Chromium."""

import json
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from mink_openset.config import load_recipe
from mink_openset.training.folder import RunFolder
from mink_openset.training.run import train

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
QUIET = "--disable-background-networking", "--disable-component-update", "--disable-sync"
HOSTILE = ['</script><img src=x onerror="document.title=1">', "<b>$a_{$ &amp; %{x} 樹"]

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")


@contextmanager
def opened(path):
    """Fails on any error in the console, and on any request but that for the file."""
    assert path.stat().st_size < 25e6
    with sync_playwright() as driver:
        options = [*QUIET, "--disable-quic", "--enable-unsafe-swiftshader"]
        page = driver.chromium.launch(executable_path=CHROMIUM, args=options).new_page(offline=True)
        errors, requests = [], []
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.set_default_timeout(90_000)
        page.goto(path.as_uri())
        for scene in page.locator(".scene").all():
            scene.locator("canvas").first.wait_for()
        yield page
    assert errors == []
    assert requests == [path.as_uri()]


def titles(page):
    return " | ".join(page.locator(".gtitle").all_text_contents())


def test_training_writes_a_report_that_tells_the_metrics(run):
    metrics = json.loads((run / "metrics.json").read_text())
    with opened(run / "report.html") as page:
        summary = page.locator("#summary").inner_text()
        for figure in metrics["miou"], metrics["auroc"], *metrics["flagged"].values():
            assert f"{figure:.1f}" in summary
        for chart in ("IoU", "Confusion", "ROC", "recall", "msp, with its", "found", "Losses"):
            assert chart in titles(page)
        assert page.locator('[data-title*="Cloud" i], [data-title*="Share" i]').count() == 0
        assert str(run.parents[1]) not in page.content()

        roc = page.evaluate("FIGURES.curves[0].data[0]")
        assert np.trapezoid(roc["y"], roc["x"]) / 100 == pytest.approx(metrics["auroc"], abs=0.2)
        rows = page.evaluate("FIGURES.classes[1].data[0].customdata")
        assert np.sum(rows, 1).tolist() == [3000, 800, 300]

        best, worst = page.locator(".scene").all()
        assert "The worst" in worst.inner_text()
        cloud = best.locator(".cloud")
        first = cloud.screenshot()
        best.get_by_role("button", name="unknown").click()
        assert "of 2,070 points" in best.locator(".legend").inner_text()
        assert (recoloured := cloud.screenshot()) != first
        cloud.drag_to(cloud, source_position={"x": 200, "y": 300}, steps=5)
        assert cloud.screenshot() != recoloured


def test_names_stay_text_and_a_run_with_no_unknown_labels_gets_what_applies(cli, recipe, tmp_path):
    name = "<i>a & 'b\"{{ 1 }}"
    shutil.copytree(recipe.parent / "data/sequences/00", tmp_path / "sequences/00")
    shutil.copytree(recipe.parent / "data/sequences/04", tmp_path / "sequences" / name)
    card = {"layout": "semantickitti", "known": dict(zip(HOSTILE, (2, 64), strict=True))}
    card |= {"ignored": {"rest": [7, 9]}, "splits": {"train": "00", "val": name}}
    changes = {"name": HOSTILE[0], "data.card": card, "data.root": tmp_path, "train.steps": 2}
    train(load_recipe(recipe, changes | {"openset.method": "none"}), RunFolder(tmp_path / "run"))

    written = (path := tmp_path / "run/report.html").read_bytes()
    path.unlink()
    assert cli("report", tmp_path / "run").stdout.strip() == str(path)
    assert len(path.read_bytes()) == pytest.approx(len(written), abs=100)
    with opened(path) as page:
        assert page.title().startswith(HOSTILE[0])
        assert page.locator("img").count() == 0
        assert set(page.locator(".ytick").all_text_contents()[:2]) == {
            HOSTILE[0][:23] + "…",
            HOSTILE[1],
        }
        assert name in page.locator(".scene").first.inner_text()
        assert "was not measured" in page.locator("#summary").inner_text()
        assert "ROC" not in titles(page)
        assert "flagged by mistake" in titles(page)
