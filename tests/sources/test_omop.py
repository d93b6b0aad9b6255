"""OMOP's traps on a few hand-built patients, and its demo against MIMIC-IV's."""

import pandas as pd
import pytest
from hospital import Sql
from postgres import PASSWORD

BIG = -(2**63) + 1  # A float cannot tell these ids from their neighbours.
DAY, HEART_RATE, TEMPERATURE, CREATININE, LOCAL = "2150-06-15", 3027018, 3020891, 3016723, 2 * 10**9
SPAN = "{0}_start_date {0}_start_datetime {0}_end_date {0}_end_datetime"


def table(columns, *rows):
    return pd.DataFrame(rows, columns=columns.split(), dtype=object)


def span(start, end):
    return DAY, f"{DAY} {start}", DAY, f"{DAY} {end}"


def measured(person, visit, time, concept, value, unit=0, source=0):
    return person, visit, DAY, time and f"{DAY} {time}", concept, value, unit, source


def write_omop(folder, destination="discharge_to_concept_id", has_details=True):
    """The first patient changes beds and dies. The third only visits a clinic."""
    a, b, c = BIG, BIG + 1, BIG + 2
    tables = {
        "person": table(
            "person_id gender_concept_id year_of_birth", *((id, 8532, 2080) for id in (a, b, c))
        ),
        "visit_occurrence": table(
            f"visit_occurrence_id person_id visit_concept_id {SPAN.format('visit')} {destination}",
            (a, a, 9201, *span("01:00", "23:00"), 4216643),
            (b, b, 9201, *span("02:00", "22:00"), 0),
            (c, c, 9202, *span("08:00", "09:00"), 0),
        ),
        "measurement": table(
            "person_id visit_occurrence_id measurement_date measurement_datetime "
            "measurement_concept_id value_as_number unit_concept_id measurement_source_concept_id",
            measured(a, a, "08:30", HEART_RATE, 80),
            measured(a, a, "11:30", TEMPERATURE, 98.6, 9289),
            measured(a, None, "09:30", CREATININE, 176.8, 8749),
            measured(a, a, None, HEART_RATE, 150),
            measured(b, b, "08:30", HEART_RATE, 60),
            measured(b, b, "09:30", 0, 70, source=LOCAL),
            measured(c, c, "08:30", HEART_RATE, 90),
        ),
        "death": table("person_id death_date death_datetime", (a, DAY, f"{DAY} 00:00")),
        "visit_detail": table(
            "visit_detail_id visit_occurrence_id visit_detail_concept_id "
            + SPAN.format("visit_detail"),
            *[
                (1, a, 32037, *span("08:00", "10:00")),
                (2, a, 40481392, *span("10:00", "23:00")),
                (3, b, 38004207, *span("03:00", "04:00")),
                (4, b, 32037, *span("08:00", "21:00")),
            ]
            * has_details,
        ),
    }
    folder.mkdir()
    for name, rows in tables.items():
        rows.to_csv(folder / f"{name}.csv", index=False)
    return folder


def read(source, workspace, **settings):
    settings = {"variables": ["heart_rate", "temperature", "creatinine"]} | settings
    found = Sql(source, workspace, **settings).queries("cohort", "hourly")
    hourly = found["hourly"].set_index(["stay_id", "hour", "variable"])["value"].round(2)
    return found["cohort"], hourly.to_dict()


@pytest.mark.parametrize("destination", ["discharge_to_concept_id", "discharged_to_concept_id"])
def test_beds_become_stays_and_units_are_converted(tmp_path, workspace, destination):
    cohort, hourly = read(write_omop(tmp_path / "omop", destination), workspace)
    assert cohort[["stay_id", "subject_id", "label"]].to_numpy().tolist() == [
        [1, BIG, 1],
        [4, BIG + 1, 0],
    ]
    assert hourly == {
        (1, 0, "heart_rate"): 80,
        (1, 1, "creatinine"): 2,
        (1, 3, "temperature"): 37,
        (4, 0, "heart_rate"): 60,
    }


def test_wards_alone_and_a_local_concept(tmp_path, workspace):
    source = write_omop(tmp_path / "omop", has_details=False)
    cohort, hourly = read(source, workspace, concepts={"heart_rate": [LOCAL]})
    assert cohort["stay_id"].tolist() == [BIG, BIG + 1]
    assert hourly[BIG + 1, 7, "heart_rate"] == 70


@pytest.mark.slow
def test_the_demo_on_postgres_is_as_in_files(server, open_data, workspace, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    url = server.load("omop", {"cdm": open_data / "omop-demo"})
    for protocol in "thesis", "clinical":
        found, expected = (
            Sql(each, workspace, protocol=protocol).queries("cohort", "hourly")
            for each in (url, open_data / "omop-demo")
        )
        for name, rows in expected.items():
            pd.testing.assert_frame_equal(found[name], rows, rtol=1e-12)


def test_the_demo_has_mimic_ivs_deaths_and_hourly_values(open_data, workspace):
    names = ["heart_rate", "temperature", "creatinine"]
    omop, mimic = (
        Sql(open_data / name, workspace, variables=names).queries("cohort", "hourly")
        for name in ("omop-demo", "mimic-iv-demo")
    )
    [file] = (open_data / "omop-demo").glob("visit_occurrence.*")
    visits = pd.read_csv(file, index_col="visit_occurrence_id")["visit_source_value"]
    known_as = omop["cohort"]["admission_id"].map(visits).str.partition("|")[2].astype(int)
    omop["cohort"]["admission_id"] = known_as
    found, expected = (
        each["hourly"][each["hourly"]["variable"].isin(names)]
        .merge(each["cohort"])[["admission_id", "label", "variable", "hour", "value"]]
        .sort_values(["admission_id", "variable", "hour"], ignore_index=True)
        for each in (omop, mimic)
    )
    pd.testing.assert_frame_equal(found, expected, rtol=1e-3)
    assert (len(omop["cohort"]), omop["cohort"]["label"].sum()) == (128, 15)
