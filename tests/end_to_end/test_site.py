"""The manual's site, opened from the file system with no network."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    options = "--quiet", "--fail-on-warning", "--conf-dir", CHECKOUT / "docs"
    subprocess.run([sys.executable, "-m", "sphinx", *options, CHECKOUT, folder], check=True)
    return folder


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-background-networking", "--disable-component-update"],
        )


@pytest.fixture
def tab(browser, site):
    """It fails the test if a page asks for anything that is not a file of the site."""
    tab, asked, failed = browser.new_page(offline=True), [], []
    tab.on("request", lambda request: asked.append(request.url))
    tab.on("requestfailed", lambda request: failed.append(request.url))
    tab.on("pageerror", lambda error: failed.append(error.message))
    yield tab
    tab.close()
    assert [url for url in asked if not url.startswith((site.as_uri(), "data:"))] == []
    assert failed == []


def test_the_home_page_leads_to_every_page_and_to_the_notebook(site, tab):
    tab.goto((site / "index.html").as_uri())
    links = {each.get_attribute("href") for each in tab.locator(".sidebar-tree a").all()}
    pages = {f"docs/{path.stem}.html" for path in (CHECKOUT / "docs").glob("*.md")}
    assert links == pages | {"CHANGELOG.html", "CONTRIBUTING.html"}
    notebook = site / tab.locator("a[href$='alarm.ipynb']").first.get_attribute("href")
    assert notebook.read_bytes() == (CHECKOUT / "examples/alarm.ipynb").read_bytes()


def test_the_reference_has_every_public_name(site, tab):
    tab.goto((site / "docs/api.html").as_uri())
    public = json.loads((CHECKOUT / "tests/public_surface.json").read_text())["python"]
    shown = tab.eval_on_selector_all("dt.sig", "entries => entries.map(each => each.id)")
    assert {name.replace(":", ".") for name in public} - {*shown} == set()


def test_a_search_finds_a_function(site, tab):
    tab.goto((site / "index.html").as_uri())
    tab.fill("input.sidebar-search", "load_model")
    tab.press("input.sidebar-search", "Enter")
    tab.get_by_role("link", name="pipelines.api.load_model").click()
    tab.wait_for_url("**/docs/api.html#pipelines.api.load_model")
