"""The pages in a browser: on a phone, on a desk and on paper."""

import base64
import re
import shutil

import pandas as pd
import pytest
from hospital import earlyward
from onsets import ALARM, BRIEF, onset_tables, write
from playwright.sync_api import sync_playwright

from pipelines.cohort.hourly import Hourly
from pipelines.cohort.selection import Cohort
from pipelines.reporting.validation_page import validation_page
from pipelines.runtime.batches import Batches
from pipelines.storage.workspace import Workspace
from pipelines.studies.run import Run
from pipelines.studies.steps.record_findings import require_validated
from pipelines.studies.steps.validate import against_current_model

pytestmark = pytest.mark.slow

PAGES = ["report", "validation", "recalibrated", "failed", "drifted"]
PHONE, DESK, A4 = (390, 844), (1280, 800), (718, 1040)
CUT_OFF = """() => [...document.querySelectorAll("td, th")].filter(cell => {
    const edge = cell.closest(".fit").getBoundingClientRect().right;
    return cell.checkVisibility() && (
        cell.getBoundingClientRect().right > edge + 1 || cell.scrollWidth > cell.clientWidth + 1);
}).map(cell => cell.textContent)"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    root = tmp_path_factory.mktemp("pages")
    workspace, tables = Workspace.open(root / "workspace"), onset_tables(600)
    place, folder = ("--workspace", workspace.root), workspace.study_folder

    def run(name, tables):
        source = str(write(tables, root / name))
        workspace.save_study(name, {"source": source, "repeats": 1, "training": BRIEF} | ALARM)
        return earlyward("run", "--study", name, "--quick", *place)

    done = run("ward", tables)
    assert done.exit_code == 0, done.output
    site = write(onset_tables(500, seed=9, prevalence=0.2, first_id=5000), root / "site")
    done = earlyward("recalibrate", "ward", "--source", site, "--as", "site", *place)
    assert done.exit_code == 0, done.output
    twice = pd.concat([tables["stays"], tables["stays"][:3]])
    assert run("broken", tables | {"stays": twice}).exit_code == 1

    ward = Run(workspace, "ward", is_quick=True)
    cohort, hourly = ward.values.load("cohort", Cohort), ward.values.load("hourly_vitals", Hourly)
    values = hourly.values.whole()
    values["value"] *= 1 + (values["variable"] == "heart_rate")
    hourly = Hourly(Batches.of(values), hourly.readings)
    drifted = against_current_model(ward, require_validated(ward).findings, cohort, hourly)
    page = validation_page("ward", ward.study, cohort.origin, drifted, pd.DataFrame())
    (root / "drifted.html").write_text(page, encoding="utf-8")
    return {
        "report": folder("ward") / "report.html",
        "validation": folder("ward") / "validation.html",
        "recalibrated": folder("site") / "report.html",
        "failed": folder("broken") / "validation.html",
        "drifted": root / "drifted.html",
    }


@pytest.fixture(scope="module")
def tab():
    """The pages' scripts are off, since a reader needs none."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-background-networking", "--disable-component-update"],
        )
        yield browser.new_page(java_script_enabled=False, offline=True)


@pytest.fixture
def show(files, tab):
    def show(name, size=DESK, media="screen"):
        tab.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
        tab.emulate_media(media=media)
        tab.goto(files[name].as_uri())
        return tab

    return show


def top(element):
    return element.first.bounding_box()["y"]


@pytest.mark.parametrize("name", PAGES)
def test_no_column_is_cut_off_at_any_width(show, name):
    page = show(name)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for width in 320, 390, 480, 600, 720, 860, 1280:
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(CUT_OFF) == [], width
        assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("name", PAGES)
def test_print_has_every_row_that_the_screen_folds_away(show, name):
    rows = "tbody tr"
    n_on_screen = show(name).locator(f"{rows}:visible").count()
    page = show(name, A4, "print")
    assert n_on_screen < page.locator(f"{rows}:visible").count() == page.locator(rows).count()
    assert page.locator("thead:visible").count() == page.locator("thead").count()
    assert page.evaluate(CUT_OFF) == []


def test_a_folded_section_opens_with_a_click(show):
    page = show("report")
    item = page.get_by_role("cell", name="Ethical approval", include_hidden=True)
    assert not item.is_visible()
    page.locator("h2:has-text('TRIPOD') + details summary").click()
    assert item.is_visible()


def test_a_figures_text_can_be_read_on_a_phone(show):
    images = show("report", PHONE).locator("figure img:visible").all()
    assert len(images) > 2
    for image in images:
        svg = base64.b64decode(image.get_attribute("src").partition(",")[2]).decode()
        # Matplotlib draws a glyph 100 points high, and scales it to the font's size.
        least = 100 * min(map(float, re.findall(r"scale\(([\d.]+) -\1\)", svg)))
        points = float(re.search(r'width="([\d.]+)pt"', svg)[1])
        assert least * image.bounding_box()["width"] / points >= 9


@pytest.mark.parametrize("name", PAGES)
def test_figures_and_tables_are_numbered_and_the_contents_lead_to_each_section(show, name):
    page = show(name)
    for kind, captions in ("Figure", "figcaption"), ("Table", "caption"):
        labels = page.locator(f"{captions} > strong:first-child").all_text_contents()
        assert labels == [f"{kind} {n + 1}." for n in range(page.locator(kind.lower()).count())]
    links = page.locator("nav a").all()
    assert [each.text_content() for each in links] == page.locator("h2").all_text_contents()
    for link in links:
        assert (
            page.locator(f"{link.get_attribute('href')} + h2").text_content() == link.text_content()
        )


def test_the_two_pages_link_to_each_other_and_no_link_is_dead(show, files):
    page = show("report")
    for target in "validation", "report":
        page.locator(f"a[href='{target}.html']").first.click()
        page.wait_for_url(files[target].as_uri())
    for name in "failed", "recalibrated":
        for link in show(name).locator("a[href$='.html']").all():
            assert files[name].with_name(link.get_attribute("href")).exists()


@pytest.mark.parametrize("size", [PHONE, DESK])
@pytest.mark.parametrize("name", ["report", "recalibrated"])
def test_warnings_come_first_and_the_answer_is_on_the_first_screen(show, name, size):
    page = show(name, size)
    answer = page.locator(".answer").first.bounding_box()
    assert top(page.locator(".notice")) < answer["y"] < size[1] * 0.7
    assert size == PHONE or answer["y"] + answer["height"] < size[1]


@pytest.mark.parametrize(
    ("name", "cause"), [("failed", "Stays with a repeated id"), ("drifted", "another unit")]
)
def test_a_page_that_stops_training_or_promotion_gives_the_cause_at_once(show, name, cause):
    page = show(name, PHONE)
    assert top(page.locator(".notice.failed")) < top(page.get_by_text(cause)) < PHONE[1]
