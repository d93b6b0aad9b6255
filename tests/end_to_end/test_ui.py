"""The Dagster UI, in a real browser."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from hospital import earlyward
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent

expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-background-networking", "--disable-component-update"],
        )


@contextmanager
def serving(browser, command, **options):
    """Start a server on a free port, and give a page that reaches it and nothing else."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = subprocess.Popen([*command, "--port", str(port)], start_new_session=True, **options)
    try:
        for _ in range(240):
            with socket.socket() as probe:
                if server.poll() is not None or probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.5)
        page = browser.new_page(
            base_url=f"http://127.0.0.1:{port}", viewport={"width": 1600, "height": 1000}
        )
        page.set_default_timeout(90_000)
        page.route(lambda url: "//127.0.0.1:" not in url, lambda route: route.abort())
        yield page
        page.close()
        server.terminate()
        server.wait(60)
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)


def test_a_command_line_run_shows_and_materialize_completes_a_study(
    browser, workspace, small_source
):
    workspace.save_study(
        "demo",
        {"source": str(small_source), "task": "mrsa", "repeats": 2, "training": {"epochs": 3}},
    )
    assert earlyward("extract", "--study", "demo", "--workspace", workspace.root).exit_code == 0
    report = workspace.study_folder("demo") / "report.html"
    assert not report.exists()

    with serving(browser, [BIN / "earlyward", "ui", "--workspace", workspace.root]) as page:
        page.goto("/runs")
        expect(page.get_by_text("extract_study").first).to_be_visible()
        expect(page.get_by_text("Success", exact=True)).to_have_count(1)

        page.goto("/locations/pipelines.definitions/jobs/run_study")
        page.get_by_role("button", name="Materialize all").click()
        page.get_by_role("button", name="All", exact=True).click()
        page.get_by_test_id("launch-button").click()
        expect(page.get_by_role("dialog")).to_have_count(0)
        page.goto("/runs")
        expect(page.get_by_text("Success", exact=True)).to_have_count(2, timeout=240_000)
    assert report.exists()


def test_dagster_dev_in_the_checkout_offers_the_synthetic_studies(browser, tmp_path):
    environment = os.environ | {"EARLYWARD_WORKSPACE": str(tmp_path)}
    environment.pop("DAGSTER_HOME", None)
    with serving(browser, [BIN / "dagster", "dev"], cwd=CHECKOUT, env=environment) as page:
        for _ in range(12):  # The sensor lists them on its first tick.
            page.goto("/assets/report?view=partitions")
            page.wait_for_timeout(5000)
            if page.get_by_text("mrsa-thesis").count():
                break
        expect(page.get_by_text("mortality-thesis").first).to_be_visible()
