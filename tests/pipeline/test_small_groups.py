"""Hospitals that differ only in a small count get the same pages, so no subtraction finds it."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from hospital import Sql
from ward import FIRST_ID, write_ward

from pipelines.cohort.hourly import Hourly
from pipelines.cohort.selection import Cohort
from pipelines.evaluation import population
from pipelines.reporting.flow import attrition_as_text, flow_figure
from pipelines.reporting.validation_page import validation_page
from pipelines.runtime.batches import Batches
from pipelines.storage.workspace import Workspace
from pipelines.studies.steps import extract, validate
from pipelines.studies.steps.publish import cohort_line
from pipelines.validation.counts import count_range, rough_count
from pipelines.validation.drift import Drift, Profile
from pipelines.validation.findings import Validation, findings_table

N_STAYS = 150


def extracted(folder, change, n_stays=N_STAYS, **settings):
    source = write_ward(folder / "source", n_stays, change)
    sql = Sql(source, Workspace.open(folder / "workspace"), "sepsis", hours=4, **settings)
    with sql.reading() as reading:
        tables = extract.survey_tables(reading.source.origin, reading.request, "", reading=reading)
        cohort = extract.select_cohort(tables, tables.request, reading=reading)
        return sql.study, tables, cohort, extract.average_by_hour(tables, cohort, reading=reading)


def everything_shown(folder, n_children, n_positive, n_wild, n_strays):
    def change(stays, events):
        place = stays["stay_id"] - FIRST_ID
        stays = stays.assign(age=np.where(place < N_STAYS, 50, 9), sepsis=(place < n_positive) * 1)
        events = events.assign(value=80.0)
        wild, strays = events[:n_wild].assign(value=999), events[:n_strays].assign(stay_id=5)
        return stays, pd.concat([events, wild, strays])

    folder.mkdir()
    study, tables, cohort, hourly = extracted(folder, change, N_STAYS + n_children)
    findings = {
        "source": validate.validate_source(tables, None),
        "cohort": validate.validate_cohort(cohort, study.min_age, None, study.min_cell),
    }
    profile = Profile.of(cohort.stays, hourly.values, study.min_cell)
    drift = Drift(
        version=1,
        variables=["heart_rate"],
        before=profile.model_copy(update={"prevalence": 0.3, "n_stays": 200 + n_children}),
        now=profile,
        added=None,
        min_cell=study.min_cell,
    )
    validation = Validation(findings=findings, drift=drift)
    described = population.population_tables(cohort, hourly, study.min_cell)
    flow = flow_figure(described["attrition"], described["cohort"])
    return {
        "page": validation_page("ward", study, tables.origin, validation, tables.unread),
        "metadata": findings_table(itertools.chain(*findings.values()), study.min_cell).to_csv(),
        "readings": population.reading_counts(hourly, study.min_cell).to_csv(),
        "terminal": cohort_line(cohort, study.min_cell),
        "flow": " | ".join(each.get_text().replace("\n", " ") for each in flow.axes[0].texts),
    } | {name: table.to_csv() for name, table in described.items()}


def test_nothing_that_is_shown_depends_on_a_small_count(tmp_path):
    one, other = (
        everything_shown(tmp_path / "a", 1, 1, 1, 1),
        everything_shown(tmp_path / "b", 3, 10, 7, 9),
    )
    for name in one:
        assert one[name] == other[name], name
    # The answer survives.
    for part in "151 to 160", "Younger than 16: fewer than 11", "150 stays fewer than 11 with":
        assert part in one["flow"]
    assert re.search(r"\b150 stays\W+fewer than 11\b", one["terminal"])
    assert re.search(r"30%\D+under 8%", one["page"])
    assert "ICU" not in re.sub(r'"data:[^"]*"', "", "".join(one.values()))


@pytest.mark.parametrize("min_cell", [2, 5, 11, 30])
def test_a_rounded_count_stands_for_at_least_as_many_counts_as_a_small_one(min_cell):
    counts = range(1, 12_500)
    groups = [list(g) for _, g in itertools.groupby(counts, lambda n: rough_count(n, min_cell))]
    for group in groups[:-1]:
        low, high = count_range(group[0], min_cell)
        assert low <= group[0] <= group[-1] <= high
        assert len(group) >= min_cell - 1
    assert (rough_count(414_392, 11), rough_count(414_392, 1)) == ("about 410,000", "414,392")


def flow_of(n_stays, *left_out):
    rules = list("abc")[: len(left_out)]
    out = pd.DataFrame({"rule": np.repeat(rules, left_out)}).reset_index(names="subject_id")
    cohort = Cohort(pd.DataFrame({"subject_id": range(n_stays)}), out, rules, None, None, None)
    return attrition_as_text(population.attrition(cohort, min_cell=11)).to_numpy().tolist()


def test_the_flow_keeps_its_large_counts_and_hides_each_small_one():
    for n in range(1, 11):
        assert flow_of(1497, n) == [
            ["Hospital admissions", "", "1,498 to 1,507"],
            ["a", "fewer than 11", "1,497"],
        ]
        assert flow_of(100, n, 30 - n)[1:] == [["a; or b", "30", "100"]]
        assert flow_of(n, 92, 15) == flow_of(1, 92, 15)
    assert [row[1] for row in flow_of(3, 92, 15)] == ["", "91 to 100", "11 to 20"]


def test_coverage_does_not_count_the_few_stays_without_a_value():
    stays = pd.DataFrame({"stay_id": range(60), "subject_id": range(60), "n_hours": 1})
    values = stays.assign(hour=0, variable="spo2", outcome="valid")
    hourly = [Hourly(Batches.of(values[n:40], values[40:]), values[:1]) for n in range(25)]
    shares = [population.coverage(stays, each, 11)["share"].item() for each in hourly]
    assert min(map(shares.count, shares[:11])) > 5
    assert shares == pytest.approx(1 - np.arange(25) / 60, abs=0.101)


@pytest.mark.parametrize(("n_late", "in_source"), [(0, "11 to 20"), (40, "51 to 60")])
def test_the_two_pages_count_the_same_dropped_readings_in_the_same_scope(
    tmp_path, n_late, in_source
):
    def change(stays, events):
        late = events[:n_late].assign(time=lambda rows: rows["time"] + pd.Timedelta(hours=9))
        return stays, pd.concat([events, pd.concat([events[:16], late]).assign(value=999)])

    _, tables, cohort, hourly = extracted(tmp_path, change)
    for min_cell, counts in (11, ("11 to 20", in_source)), (1, ("16", str(16 + n_late))):
        report = population.population_tables(cohort, hourly, min_cell)["dropped_readings"]
        n = tables.checked["checked_readings"]["n_out_of_range"].sum()
        assert (report["rounded"].item(), rough_count(n, min_cell)) == counts
