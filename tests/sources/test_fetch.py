"""`earlyward fetch`, against a server on loopback."""

import hashlib
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hospital import earlyward

from pipelines.sources import fetching
from pipelines.sources.fetching import OPEN_DATA


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.split("/", 3)[3]
        start = int(re.sub(r"\D", "", self.headers.get("Range", "0"))) if server.resumes else 0
        server.requests.append((name, start))
        fault = server.faults[name].pop(0) if server.faults.get(name) else None
        if fault == "no answer":
            return None
        if isinstance(fault, int):
            return self.send_error(fault)
        if name not in server.files:
            return self.send_error(404)
        body = server.files[name][start:]
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Type", "text/html" if body.startswith(b"<") else "text/plain")
        self.end_headers()
        return self.wfile.write(body[: len(body) // 2] if fault == "cut short" else body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The seconds that each retry would have waited."""
    found = []
    monkeypatch.setattr(
        type(fetching.RETRY), "sleep", lambda retry, *_: found.append(retry.get_backoff_time())
    )
    return found


@pytest.fixture
def mirror():
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests, server.faults, server.resumes = [], {}, True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def stock(mirror, name):
    files = {file: file.encode() * 20_000 for file in OPEN_DATA[name].files}
    sums = "".join(f"{hashlib.sha256(body).hexdigest()} {file}\n" for file, body in files.items())
    mirror.files = files | {"SHA256SUMS.txt": sums.encode()}
    return files


def stock_records(mirror):
    files = {f"training_set{x}/p1.psv": f"HR|{x}".encode() for x in "AB"}
    served = {f"training/{file}": body for file, body in files.items()}
    sums = "".join(f"{hashlib.sha256(body).hexdigest()} {file}\n" for file, body in served.items())
    indexes = {file.removesuffix("p1.psv"): b'<a href="p1.psv">p1.psv</a>' for file in served}
    mirror.files = served | indexes | {"SHA256SUMS.txt": sums.encode()}
    return files


def fetch(name, port, folder):
    return earlyward("fetch", name, "--output", folder, "--mirror", f"http://127.0.0.1:{port}")


def contents(folder):
    files = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize("name", [name for name, data in OPEN_DATA.items() if data.files])
def test_files_are_fetched_once_and_the_licence_is_shown(mirror, tmp_path, name):
    files = stock(mirror, name)
    result = fetch(name, mirror.server_port, tmp_path)
    assert contents(tmp_path) == files
    assert "Open Data Commons" in result.output
    assert f"{len(files)} of {len(files)} files" in result.output
    mirror.requests.clear()
    assert fetch(name, mirror.server_port, tmp_path).exit_code == 0
    assert mirror.requests == [("SHA256SUMS.txt", 0)]


@pytest.mark.parametrize("resumes", [True, False])
def test_a_dropped_download_goes_on_where_it_stopped(mirror, tmp_path, resumes):
    files = stock(mirror, "mimic-iii-demo")
    mirror.faults["CHARTEVENTS.csv"], mirror.resumes = ["cut short"] * 6, resumes
    result = fetch("mimic-iii-demo", mirror.server_port, tmp_path)
    assert (result.exit_code, "dropped" in result.output) == (1, True)
    assert not (tmp_path / "CHARTEVENTS.csv").exists()
    assert fetch("mimic-iii-demo", mirror.server_port, tmp_path).exit_code == 0
    assert contents(tmp_path) == files
    starts = [start for name, start in mirror.requests if name == "CHARTEVENTS.csv"]
    assert (starts[-1] > starts[1] > 0) == resumes


@pytest.mark.parametrize("fault", [429, 500, 503, "no answer", "cut short"])
@pytest.mark.parametrize("name", ["mimic-iii-demo", "physionet-2019"])
def test_every_download_is_tried_again_after_a_passing_fault(mirror, tmp_path, name, fault):
    files = stock_records(mirror) if name == "physionet-2019" else stock(mirror, name)
    mirror.faults = {file: [fault] * 2 for file in mirror.files}
    assert fetch(name, mirror.server_port, tmp_path).exit_code == 0
    assert contents(tmp_path) == files
    assert not any(mirror.faults.values())


@pytest.mark.parametrize(("status", "expected"), [(503, [0, 2, 4, 8, 16]), (403, [])])
def test_retries_wait_ever_longer_and_end(mirror, tmp_path, waits, status, expected):
    stock(mirror, "mimic-iii-demo")
    mirror.faults["PATIENTS.csv"] = [status] * 99
    result = fetch("mimic-iii-demo", mirror.server_port, tmp_path)
    assert (result.exit_code, f": {status} " in result.output, waits) == (1, True, expected)


def test_the_checksums_of_records_are_read_from_the_projects_own_folder(mirror, tmp_path):
    stock_records(mirror)
    mirror.files["training/training_setB/p1.psv"] = b"other"
    result = fetch("physionet-2019", mirror.server_port, tmp_path)
    assert (result.exit_code, "published checksum" in result.output) == (1, True)
    assert [*contents(tmp_path)] == ["training_setA/p1.psv"]


@pytest.mark.parametrize(("body", "cause"), [(b"other", "checksum"), (b"<html>", "login page")])
def test_a_wrong_file_is_not_kept(mirror, tmp_path, body, cause):
    stock(mirror, "mimic-iii-demo")
    mirror.files["PATIENTS.csv"] = body
    result = fetch("mimic-iii-demo", mirror.server_port, tmp_path)
    assert result.exit_code == 1
    assert re.search(f"PATIENTS.csv.*{cause}", result.output)
    assert contents(tmp_path) == {}


@pytest.mark.parametrize(("name", "exit_code"), [("physionet-2012", 0), ("mimic-iv-demo", 1)])
def test_only_the_challenge_may_lack_checksums(mirror, tmp_path, name, exit_code):
    mirror.files = stock(mirror, name)
    assert fetch(name, mirror.server_port, tmp_path).exit_code == exit_code


def test_a_refused_connection_is_named(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = fetch("mimic-iii-demo", deaf.getsockname()[1], tmp_path)
    assert (result.exit_code, "connection failed" in result.output) == (1, True)


def test_a_folder_of_records_gets_its_name_only_when_it_is_whole(mirror, tmp_path):
    index = b'<a href="../">..</a><a href="p1.psv">p1.psv</a><a href="p2.psv">p2.psv</a>'
    sets = "training/training_setA/", "training/training_setB/"
    mirror.files = dict.fromkeys(sets, index) | {f"{each}p1.psv": b"HR" for each in sets}
    assert "Run this again" in fetch("physionet-2019", mirror.server_port, tmp_path).output
    assert not (tmp_path / "training_setA").exists()
    mirror.files |= {f"{each}p2.psv": b"HR" for each in sets}
    assert fetch("physionet-2019", mirror.server_port, tmp_path).exit_code == 0
    assert {*contents(tmp_path)} == {f"training_set{x}/p{n}.psv" for x in "AB" for n in (1, 2)}


def test_a_file_that_was_not_fetched_is_never_replaced(mirror, tmp_path):
    stock(mirror, "mimic-iii-demo")
    (tmp_path / "PATIENTS.csv").write_text("mine")
    assert fetch("mimic-iii-demo", mirror.server_port, tmp_path).exit_code == 1
    assert contents(tmp_path) == {"PATIENTS.csv": b"mine"}
