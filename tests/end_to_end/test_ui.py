"""The Dagster UI, in a real browser."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import pytest
import requests
from hospital import earlyward
from playwright.sync_api import expect, sync_playwright
from ward import BRIEF, double_heart_rates, write_ward
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from pipelines.api import predict
from pipelines.assets.launch import open_instance
from pipelines.storage.versions import Registry
from pipelines.studies.freshness import UP_TO_DATE

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
checks = "/assets/{}?view=checks&checkDetail={}".format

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
    has_token = "ui" in command
    server = subprocess.Popen(
        [*command, "--port", str(port)],
        start_new_session=True,
        stdout=subprocess.PIPE if has_token else None,
        text=True,
        **options,
    )
    try:
        link = server.stdout.readline().split()[-1] if has_token else "/"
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
        page.goto(link)
        yield page
        if has_token:
            assert_closed_to_others(server.pid, port, link.rpartition("=")[2])
        page.close()
        server.terminate()
        assert server.wait(60) == 0 or not has_token
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)


def assert_closed_to_others(session, port, token):
    """Looks at every process that the server started, and at every socket that those listen on."""
    inodes = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(FileNotFoundError, ProcessLookupError):
            if os.getsid(int(process.name)) == session:
                for name in "cmdline", "environ":
                    assert token.encode() not in (process / name).read_bytes()
                for file in (process / "fd").iterdir():
                    with suppress(FileNotFoundError):
                        inodes.add(str(file.readlink()).removeprefix("socket:[").rstrip("]"))

    def rows(*tables):
        paths = [path for name in tables if (path := Path("/proc/net", name)).exists()]
        return [line.split() for path in paths for line in path.read_text().splitlines()[1:]]

    ports = [row[1] for row in rows("tcp", "tcp6") if row[3] == "0A" and row[9] in inodes]
    assert ports == [f"0100007F:{port:04X}"]
    sockets = {Path(row[7]) for row in rows("unix") if len(row) > 7 and row[6] in inodes}
    assert sockets
    for path in sockets:
        assert any(folder.stat().st_mode & 0o077 == 0 for folder in path.parents)
    for route in "", "graphql", "server_info", "favicon.png", "pages/", "runs?token=wrong":
        assert requests.get(f"http://127.0.0.1:{port}/{route}").status_code == 403
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://127.0.0.1:{port}/graphql", subprotocols=["graphql-ws"])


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
        assert "token" not in page.url
        page.goto("/runs")
        expect(page.get_by_text("extract_study").first).to_be_visible()
        expect(page.get_by_text("Success", exact=True)).to_have_count(1)

        page.goto("/overview/activity/timeline")
        expect(page.get_by_text("extract_study").first).to_be_visible()

        page.goto(checks("imputed_series", "series_resembles_the_current_models"))
        expect(page.get_by_text("not compared", exact=True)).to_be_visible()

        page.goto("/asset-groups")
        page.get_by_role("button", name="Materialize all").click()
        page.get_by_role("button", name="All", exact=True).click()
        page.get_by_role("dialog").get_by_role("button", name="Launch").click()
        expect(page.get_by_role("dialog")).to_have_count(0)
        page.goto("/runs")
        expect(page.get_by_text("Success", exact=True)).to_have_count(2, timeout=240_000)
        assert not (workspace.root / "reproductions").exists()

        page.goto("/assets/report?view=partitions&partition=demo")
        expect(page.get_by_text("too small to mean anything").first).to_be_visible()
        for name in "report.html", "validation.html":
            with page.expect_popup() as opened:
                page.locator(f"a[href$='/demo/models/1/{name}']").first.click()
            expect(opened.value.get_by_role("heading", level=1)).to_be_visible()
            assert page.request.get(opened.value.url).body() == report.with_name(name).read_bytes()
            opened.value.close()

        page.goto("/assets/first_hours?view=partitions&partition=demo")
        page.get_by_text("[Show Markdown]").first.click()
        plot = page.get_by_role("dialog").get_by_role("img", name="plot").bounding_box()
        assert (
            400 < plot["width"] <= page.get_by_role("dialog").locator("..").bounding_box()["width"]
        )
        assert plot["width"] < 700


def eventually(page, path, text, count=1):
    """The daemon and the reload take their time, and a page does not follow them."""
    for attempt in range(20):
        page.goto(path)
        page.wait_for_timeout(5000 + 1000 * attempt)  # A busy machine draws it late.
        if min(page.get_by_text(text).count(), 1) == count:
            return
    pytest.fail(f"{path} never had {count} of {text}")


def test_the_ui_follows_the_studies_file_and_explains_its_checks(browser, workspace, tmp_path):
    def repeated(stays, events):
        return pd.concat([stays, stays[:1]]), events

    sources = {"ward": write_ward(tmp_path / "a"), "bad": write_ward(tmp_path / "b", 200, repeated)}
    for name, source in sources.items():
        without_it = workspace.studies_file.read_text()
        workspace.save_study(name, {"source": str(source), "task": "sepsis", **BRIEF})
        earlyward("extract", "--study", name, "--workspace", workspace.root)

    with serving(browser, [BIN / "earlyward", "ui", "--workspace", workspace.root]) as page:
        page.goto(checks("source_tables", "source_has_no_oddities"))
        for heading in "finding", "variable", "rows", "what was done":
            expect(page.get_by_role("columnheader", name=heading, exact=True)).to_be_visible()
        expect(page.get_by_role("cell", name="count as adults").last).to_be_visible()
        page.goto(checks("source_tables", "source_is_valid"))
        expect(page.get_by_role("cell", name="Remove the repeated").last).to_be_visible()
        with page.expect_popup() as opened:
            page.locator("a[href$='/validation.html']").first.click()
        expect(opened.value.get_by_text("Remove the repeated").first).to_be_visible()
        opened.value.close()

        gone = '[studies.gone]\ntask = "sepsis"\nsource = "nowhere"\n'
        workspace.studies_file.write_text(without_it + gone)
        eventually(page, "/automation", "retrain_gone")
        eventually(page, checks("source_tables", "source_is_valid"), "Remove the repeated", 0)
        expect(page.get_by_text("expectations were checked").first).to_be_visible()
        with open_instance(workspace, []) as instance:
            assert sorted(instance.get_dynamic_partitions("studies")) == ["gone", "ward"]

        page.goto("/assets/source_tables?view=partitions&partition=gone")
        page.get_by_role("button", name="Materialize").first.click()
        page.get_by_role("dialog").get_by_role("button", name="Launch").click()
        expect(page.get_by_role("dialog")).to_have_count(0)
        eventually(page, "/runs?q%5B0%5D=status%3AFAILURE", "gone")
        with open_instance(workspace, []) as instance:
            page.goto(f"/runs/{instance.get_runs(limit=1)[0].run_id}?logs=type%3ASTEP_FAILURE")
        expect(page.get_by_text("is not a folder. Set `source` to").first).to_be_visible()
        expect(page.get_by_text("--source")).to_have_count(0)

        workspace.studies_file.write_text(text := without_it + gone + 'hours = "ten\n')
        eventually(page, "/automation", "MISTAKE_IN_STUDIES_TOML")
        expect(page.get_by_text("retrain_ward")).to_be_visible()
        expect(page.get_by_text("retrain_gone")).to_have_count(0)
        page.goto("/locations/pipelines.definitions/sensors/watch_gone")
        expect(page.get_by_text(f"line {len(text.splitlines())}")).to_be_visible()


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


def test_a_schedule_and_a_sensor_switched_on_in_the_ui_retrain_skip_and_hold_back(
    browser, workspace, tmp_path
):
    source = write_ward(tmp_path / "export")
    settings = {"source": str(source), "task": "sepsis", "schedule": "* * * * *", **BRIEF}
    workspace.save_study("ward", settings | {"settle_seconds": 5})
    assert earlyward("run", "--study", "ward", "--workspace", workspace.root).exit_code == 0
    registry, new_stays = Registry(workspace, "ward"), write_ward(tmp_path / "new", 5)

    def wait_until(has_happened):
        for _ in range(100):
            assert len(predict("ward", new_stays, workspace=workspace.root)) == 5 * BRIEF["hours"]
            if has_happened():
                return
            time.sleep(3)
        pytest.fail("The daemon did not act in five minutes.")

    def export(*arguments):
        """Whole files, as a tick may fall at any moment."""
        for path in sorted(write_ward(tmp_path / "draft", *arguments).iterdir(), reverse=True):
            path.replace(source / path.name)

    def was_skipped():
        with open_instance(workspace, []) as instance:
            return any(
                tick.skip_reason == UP_TO_DATE
                for state in instance.all_instigator_state()
                for tick in instance.get_ticks(state.instigator_origin_id, state.selector_id)
            )

    export(260)
    with serving(browser, [BIN / "earlyward", "ui", "--workspace", workspace.root]) as page:
        page.goto("/locations/pipelines.definitions/schedules/retrain_ward")
        page.locator("label:has(input[type=checkbox])").first.click()
        wait_until(lambda: registry.read().current.number == 2)
        wait_until(was_skipped)
    with serving(browser, [BIN / "earlyward", "ui", "--workspace", workspace.root]) as page:
        switch = page.locator("label:has(input[type=checkbox])").first
        page.goto("/locations/pipelines.definitions/schedules/retrain_ward")
        expect(switch.locator("input")).to_be_checked()  # It is still on after a restart.
        switch.click()
        expect(switch.locator("input")).not_to_be_checked()
        page.goto("/locations/pipelines.definitions/sensors/watch_ward")
        export(260, double_heart_rates)
        switch.click()
        wait_until(lambda: len(registry.read().kept) == 3)
    with open_instance(workspace, []) as instance:
        by_sensor, by_schedule = instance.get_runs(limit=2)
    assert by_sensor.tags["dagster/sensor_name"] == "watch_ward"
    assert by_schedule.tags["dagster/schedule_name"] == "retrain_ward"
    assert registry.read().current.number == 2
    assert "another unit" in registry.read().kept[-1].standing
