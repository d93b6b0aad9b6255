"""MIMIC on a real PostgreSQL server, read by a role that may only read."""

import os
import socket

import pandas as pd
import pytest
from hospital import Hospital, Sql, earlyward
from postgres import PASSWORD

from pipelines.cohort.engines.postgres import PostgresSession
from pipelines.config.address import split_password
from pipelines.runtime.errors import UserError
from pipelines.studies.steps.extract import CHECKS

EVERY_QUERY = (*CHECKS, "checked_cultures", "screening", "hourly_values")


@pytest.fixture
def signed_in(monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)


@pytest.fixture(scope="module")
def synthetic(server, small_source):
    return server.load("synthetic", {"public": small_source}, inherit=True)


@pytest.fixture
def tiny(server, tmp_path, signed_in):
    """A database that a test may spoil, and a way to do so."""
    files = Hospital().admit(987654321 // 10).write(tmp_path / "files")
    url = server.load("tiny", {"mimiciii": files})
    yield url, lambda statement: server.execute("tiny", statement)
    server.execute("postgres", "DROP DATABASE tiny")


def assert_same(url, folder, workspace, names=EVERY_QUERY, **settings):
    found, expected = (
        Sql(each, workspace, "mrsa", **settings).queries(*names) for each in (url, folder)
    )
    for name in names:
        pd.testing.assert_frame_equal(found[name], expected[name], rtol=1e-12, obj=name)


@pytest.mark.parametrize("protocol", ["thesis", "clinical"])
def test_postgres_agrees_with_duckdb(synthetic, small_source, workspace, signed_in, protocol):
    settings = {"protocol": protocol, "count_resistant_cultures": True}
    assert_same(synthetic, small_source, workspace, **settings)
    assert_same(
        synthetic,
        small_source,
        workspace,
        ["cohort", "hourly"],
        is_prediction=True,
        **settings,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("demo", "schemas"),
    [
        ("mimic-iii-demo", {"mimiciii": ""}),
        ("mimic-iv-demo", {"mimiciv_hosp": "hosp", "mimiciv_icu": "icu"}),
    ],
)
def test_postgres_agrees_with_duckdb_on_the_demos(
    server, open_data, workspace, signed_in, demo, schemas
):
    folders = {schema: open_data / demo / module for schema, module in schemas.items()}
    url = server.load(demo.replace("-", "_"), folders)
    for protocol in "thesis", "clinical":
        assert_same(url, open_data / demo, workspace, protocol=protocol)
        cohorts = [
            Sql(each, workspace, protocol=protocol).query("cohort")
            for each in (url, open_data / demo)
        ]
        pd.testing.assert_frame_equal(*cohorts)


def test_a_password_in_the_url_is_used_and_never_kept(server, synthetic, workspace, monkeypatch):
    monkeypatch.delenv("PGPASSWORD", raising=False)
    extract = ["extract", "--task", "mortality", "--workspace", workspace.root]
    with monkeypatch.context() as patch:
        patch.setattr(
            os, "putenv", lambda name, _: name != b"PGPASSWORD" or pytest.fail("It is set")
        )
        result = earlyward(*extract, "--source", server.url("synthetic"))
    assert result.exit_code == 0, result.output
    assert workspace.study("mortality-thesis").source == synthetic
    assert "PGPASSWORD" not in os.environ
    files = [path.read_bytes() for path in workspace.root.rglob("*") if path.is_file()]
    assert not any(
        b"nted" in each for each in [*files, result.output.encode()] if b"secret" in each
    )

    assert "PGPASSWORD" in earlyward(*extract).output
    wrong = earlyward(*extract, "--source", server.url("synthetic", "mistaken")).output
    assert "authentication failed" in wrong
    assert "mistaken" not in wrong

    pgpass = workspace.root.parent / "pgpass"
    pgpass.write_text(f"*:*:*:reader:{PASSWORD}\n")
    pgpass.chmod(0o600)
    monkeypatch.setenv("PGPASSFILE", str(pgpass))
    assert earlyward(*extract).exit_code == 0


@pytest.mark.parametrize(
    ("url", "plain", "password"),
    [
        ("postgresql://u:p%40@h:1/d", "postgresql://u@h:1/d", "p@"),
        ("postgresql://u:12/a@b:c@h/d", "postgresql://u@h/d", "12/a@b:c"),
        (
            "postgresql://u@h:1/d?password=p&sslmode=require",
            "postgresql://u@h:1/d?sslmode=require",
            "p",
        ),
        ("postgresql://h:1/d?user=a@b", "postgresql://h:1/d?user=a@b", None),
        ("/data/a:b@c", "/data/a:b@c", None),
    ],
)
def test_a_password_is_found_wherever_it_stands(url, plain, password):
    assert split_password(url) == (plain, password)


def test_a_password_in_the_studies_file_is_refused_unseen(workspace):
    with workspace.studies_file.open("a") as file:
        file.write('[studies.a]\ntask = "mrsa"\nsource = "postgresql://u:secret@127.0.0.1/d"\n')
    with pytest.raises(UserError, match="take the password out") as raised:
        workspace.study("a")
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (
            "REVOKE SELECT ON mimiciii.chartevents FROM reader",
            "permission to read mimiciii.chartevents",
        ),
        ("REVOKE USAGE ON SCHEMA mimiciii FROM reader", "permission to read mimiciii.patients"),
        ("DROP TABLE mimiciii.icustays", "has no table icustays"),
        ("TRUNCATE mimiciii.chartevents", "mimiciii.chartevents at .* has no rows"),
        ("ALTER TABLE mimiciii.patients DROP dob", "mimiciii.patients at .* has no column dob"),
        (
            "ALTER TABLE mimiciii.patients ALTER subject_id TYPE text USING subject_id || 'x'",
            "refused a query on patients.*invalid text",
        ),
        ("ALTER TABLE mimiciii.icustays ALTER intime TYPE timestamptz", "state a time zone"),
        ("DROP SCHEMA mimiciii CASCADE", "holds no source that Earlyward knows"),
    ],
)
def test_a_fault_in_the_database_is_named(tiny, workspace, spoil, cause):
    url, execute = tiny
    execute(spoil)
    with pytest.raises(UserError, match=cause) as raised:
        Sql(url, workspace).query("cohort")
    assert "98765432" not in str(raised.value)


def test_two_builds_need_a_schema(tiny, workspace):
    url, execute = tiny
    for table in "patients", "admissions", "icustays", "chartevents":
        execute(f"CREATE TABLE public.{table} (LIKE mimiciii.{table})")
    with pytest.raises(UserError, match=r"mimiciii.*public.*`schema`"):
        Sql(url, workspace).query("cohort")
    assert len(Sql(url, workspace, schema="mimiciii").query("cohort")) == 1


def test_a_schema_may_be_called_raw(tiny, workspace):
    url, execute = tiny
    execute("ALTER SCHEMA mimiciii RENAME TO raw")
    assert len(Sql(url, workspace).query("cohort")) == 1


def interrupt_between_queries(monkeypatch, action):
    run = PostgresSession.run

    def run_and_interrupt(session, statement):
        result = run(session, statement)
        action()
        return result

    monkeypatch.setattr(PostgresSession, "run", run_and_interrupt)


def test_all_queries_see_one_moment_and_a_write_changes_the_state(tiny, workspace, monkeypatch):
    url, execute = tiny
    sql = Sql(url, workspace)

    def state():
        reading = sql.reading()
        return reading.request.state(reading.source)

    before = state()
    assert state() == before
    interrupt_between_queries(
        monkeypatch, lambda: execute("UPDATE mimiciii.chartevents SET valuenum = 99")
    )
    assert sql.queries("cohort", "hourly")["hourly"]["value"].tolist() == [80]
    assert state() != before


def test_a_dropped_connection_is_named(tiny, workspace, monkeypatch):
    url, execute = tiny
    drop = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = 'reader'"
    interrupt_between_queries(monkeypatch, lambda: execute(drop))
    with pytest.raises(UserError, match=r"dropped while reading patients.*chartevents"):
        Sql(url, workspace).queries("cohort", "hourly")


def test_a_refused_connection_is_named(workspace):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"postgresql://reader:secret@127.0.0.1:{deaf.getsockname()[1]}/mimic"
        result = earlyward("run", "--source", url, "--workspace", workspace.root)
    assert result.exit_code == 1
    assert "Connection refused" in result.output
    assert "secret" not in result.output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("demo", "schemas"),
    [
        ("mimic-iii-demo", {"public": ""}),
        ("mimic-iv-demo", {"mimiciv_hosp": "hosp", "mimiciv_icu": "icu"}),
    ],
)
def test_the_concepts_give_the_same_rows(server, open_data, workspace, signed_in, demo, schemas):
    folders = {schema: open_data / demo / module for schema, module in schemas.items()}
    url = server.load(f"concepts_{len(schemas)}", folders)
    names = "kdigo_stages", "sofa", "outcomes"
    found, expected = (
        Sql(each, workspace, "sepsis", protocol="alarm").queries(*names)
        for each in (url, open_data / demo)
    )
    for name in names:
        assert len(expected[name]) > 40
        pd.testing.assert_frame_equal(found[name], expected[name], obj=name)
