"""DuckDB joins in the order that the SQL is written in, so a larger source gets the same plan.

These tests read the plans, and fail if one would grow worse than in proportion to the readings.
"""

import json
from contextlib import contextmanager

import pytest
from hospital import Sql

from pipelines.cohort.engines.embedded import DuckDBSession

pytestmark = pytest.mark.slow
QUERIES = "checked_readings", "screening", "hourly_values"


def operators(node):
    yield node
    for child in node.get("children", []):
        yield from operators(child)


def n_rows(node):
    return node["intermediate_rows"]


@pytest.fixture
def plans(monkeypatch, tmp_path):
    """The operators of every statement that is run, with the rows that each gave."""
    found, keep, run = [], DuckDBSession.keep, DuckDBSession.run

    @contextmanager
    def profiled(session):
        path = tmp_path / "profile.json"
        session.connection.execute(f"SET enable_profiling = json; SET profiling_output = '{path}'")
        yield
        found.extend(operators(*json.loads(path.read_text())["operator"]))

    def kept(session, name, statement):
        with profiled(session):
            session.connection.execute(statement.sql("duckdb")).fetchall()
        return keep(session, name, statement)

    def ran(session, statement):
        with profiled(session):
            session.connection.execute(statement.sql("duckdb")).fetchall()
        return run(session, statement)

    monkeypatch.setattr(DuckDBSession, "keep", kept)
    monkeypatch.setattr(DuckDBSession, "run", ran)
    return found


@pytest.mark.parametrize(
    ("source", "task", "protocol"),
    [
        ("mimic-iii-demo", "mrsa", "thesis"),
        ("mimic-iii-demo", "aki", "alarm"),
        ("mimic-iv-demo", "sepsis", "alarm"),
        ("eicu-demo", "aki", "alarm"),
    ],
)
def test_no_join_holds_the_readings(source, task, protocol, plans, open_data, workspace):
    sql = Sql(open_data / source, workspace, task, protocol=protocol)
    n_readings = sql.queries(*QUERIES)["checked_readings"]["n_rows"].sum()
    joins = [each for each in plans if "JOIN" in each["type"] or each["type"] == "CROSS_PRODUCT"]
    assert len(joins) > 20
    for join in joins:
        held, said = n_rows(join["children"][1]), join["extra_info"]
        if join["type"] == "HASH_JOIN":
            assert held < n_readings / 5, said
        elif "DELIM" not in join["type"]:  # Any other compares each row with all that it holds.
            assert held <= 200, said


def test_no_pattern_is_tried_on_every_chart_row(plans, open_data, workspace):
    sql = Sql(open_data / "mimic-iii-demo", workspace, "mrsa")
    n_readings = sql.queries(*QUERIES)["checked_readings"]["n_rows"].sum()
    filters = [each for each in plans if each["type"] == "FILTER"]
    assert filters
    for each in filters:
        if "regexp" in each["extra_info"]["Expression"] and n_rows(each) < n_readings / 2:
            assert n_rows(each["children"][0]) < n_readings / 2, each["extra_info"]
