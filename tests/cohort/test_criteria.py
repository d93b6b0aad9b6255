"""Criteria on a source's own columns and in the user's SQL, and mistakes in them."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hospital import Sql
from onsets import ALARM, onset_tables, write
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression

from pipelines.cohort.criteria import rules_of
from pipelines.cohort.hourly import Hourly
from pipelines.cohort.selection import select_stays
from pipelines.config.study import Study, parse_study
from pipelines.evaluation.groups import groupings
from pipelines.evaluation.population import attrition
from pipelines.evaluation.sample_size import to_develop, to_validate
from pipelines.runtime.errors import UserError
from pipelines.serving.for_sharing import shared_cohort


def where(*conditions, **more):
    return {"include": [{"name": f"C{n}", "where": c, **more} for n, c in enumerate(conditions)]}


def cohort_of(source, workspace, task="shock", **settings):
    with Sql(source, workspace, task, **settings).reading() as reading:
        return select_stays(reading.query, reading.request, reading.source.origin)


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    stays, events = onset_tables(60, prevalence=0).values()
    n = np.arange(60)
    stays = stays.assign(**{"Body Mass": 5 + 2 * n, "Payer": np.where(n % 3, "State", "Own")})
    stays["Smoker"] = np.where(n % 2, "yes", "no")
    return write(
        {"stays": stays, "events": events}, tmp_path_factory.mktemp("export") / "ward"
    ), stays


@pytest.mark.parametrize("is_mapped", [False, True])
def test_any_column_of_an_export_is_a_criterion_or_a_subgroup(
    export, workspace, tmp_path, is_mapped
):
    folder, stays = export
    mapping = tmp_path / "mapping.toml"
    mapping.write_text(
        '[stays]\ntable = "stays.csv"\nstay_id = "stay_id"\nsubject_id = "subject_id"\n'
        'start_time = "start_time"\nshock = "shock"\n[[events]]\ntable = "events.csv"\n'
        'stay_id = "stay_id"\ntime = "time"\nvariable = "variable"\nvalue = "value"\n'
        'variables = { heart_rate = "heart_rate" }\n'
    )
    rules = where('"Body Mass" > 20 AND smoker', "payer IN ('State', 'Own')")
    settings = {"mapping": str(mapping)} if is_mapped else {}
    found = cohort_of(folder, workspace, cohort=rules, subgroups=["Payer"], **settings)
    expected = stays[(stays["Body Mass"] > 20) & (stays["Smoker"] == "yes")]
    assert dict(found.stays[["stay_id", "payer"]].to_numpy()) == dict(
        expected[["stay_id", "Payer"]].to_numpy()
    )
    assert found.in_hindsight == []
    flow = attrition(found, 1)
    assert flow[["step", "left_out"]][1:].to_numpy().tolist() == [
        ["Did not meet: C0", 60 - len(expected)],
        ["Did not meet: C1", 0],
    ]


def test_a_query_says_when_it_is_known_or_is_known_in_hindsight(export, workspace):
    def query(name, known, stays, **more):
        text = f"SELECT stay_id {known} FROM first_stays WHERE CAST(stay_id AS INT) {stays}"
        return {"name": name, "sql": "a.sql", "query": text, **more}

    later = ", HOURS_AFTER(time_zero, 2.5) AS known_at"
    rules = {
        "include": [query("timed", later, "<= 40"), query("coded", "", "> 5")],
        "exclude": [
            query("too late", later, "> 0", within_hours=2),
            query("open", later.replace("2.5", "3"), "> 30"),
            query("in time", later, "= 6"),
            {"name": "withheld", "is_withheld": True},
        ],
    }
    found = cohort_of(export[0], workspace, protocol="alarm", cohort=rules)
    assert sorted(found.stays["stay_id"]) == [*range(7, 31)]
    assert set(found.stays["first_hour"]) == {2}
    assert found.in_hindsight == ["coded", "open", "withheld"]
    assert attrition(found, 1)["left_out"].tolist() == [0, 20, 5, 0, 10, 1]


@pytest.mark.parametrize(
    ("condition", "more", "is_late"),
    [
        ("age > 65 AND insurance = 'Medicare'", {}, False),
        ("admission_diagnosis LIKE 'Sepsis%'", {}, False),
        ("glossary = 1", {}, False),
        ("length_of_stay_hours > 48", {}, True),
        ("diagnoses LIKE '% A41%'", {}, True),
        ("icu_los > 2 OR age > 80", {}, True),
        ("shock = 0", {}, True),
        ("final_code = 'A41'", {"known": "at_discharge"}, True),
        ("symptom_duration > 2", {"known": "at_time_zero"}, False),
    ],
)
def test_what_is_known_only_at_discharge(condition, more, is_late):
    [rule] = rules_of(Study(**ALARM, cohort=where(condition, **more)))
    assert rule.is_known_at_discharge == is_late


@pytest.mark.parametrize(
    "condition",
    [
        "age > 1; DROP TABLE stays",
        "age > (SELECT 1 FROM read_csv('a.csv'))",
        "pg_read_file('a') = ''",
        "stay_id IN (SELECT stay_id FROM admissions)",
        "age > $hours",
        "age > 1) OR (TRUE",
        "age + 1",
        "age > 'old'",
    ],
)
def test_a_where_is_one_condition(condition):
    with pytest.raises(UserError, match="“C0”"):
        rules_of(Study(**ALARM, cohort=where(condition)))


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"cohort": where("payor = 'State'")}, "nearest is 'payer'"),
        ({"subgroups": ["smokr"]}, "nearest is 'smoker'"),
        ({"cohort": where("died_in_hospital = 0")}, "no column 'died_in_hospital'"),
        ({"subgroups": ["start_time"]}, "start_time"),
        ({"cohort": where("age > 20", "age > 200")}, "“C1” leaves no stay"),
        ({"cohort": {"time_zero": {"variable": "heart_rate", "at_least": 290}}}, "time_zero"),
    ],
)
def test_a_mistake_is_named(export, workspace, settings, named):
    with pytest.raises(UserError, match=named):
        cohort_of(export[0], workspace, **settings)


def test_an_unknown_variable_is_refused_before_mimic_is_read(small_source, workspace):
    with pytest.raises(UserError, match="nearest is 'lactate'"):
        Sql(small_source, workspace, cohort={"time_zero": {"variable": "lactat"}}).reading()


@pytest.mark.parametrize(
    ("cohort", "named"),
    [
        ({"time_zero": "admission"}, "hospital_admission"),
        ({"time_zero": {"variable": "lactate", "at_least": 3, "at_most": 2}}, "at_most"),
        ({"include": [{"name": "a", "variable": "lactate"}]}, "within_hours"),
        ({"include": [{"name": "a", "sql": "../other.sql"}]}, "sql"),
        ({"include": [{"name": "a", "where": "age > 1", "variable": "lactate"}]}, "one of"),
    ],
)
def test_a_wrong_setting_is_named(cohort, named):
    with pytest.raises(UserError, match=named):
        parse_study("a", {"task": "any", "cohort": cohort})


def test_a_criterion_that_names_a_patient_leaves_neither_in_a_model_nor_in_a_report():
    private = (
        '"Subject ID" NOT IN (7654321)',
        "COALESCE(stay_id, 0) <> 7654321",
        "mrn <> 'A7654321'",
    )
    study = Study(**ALARM, cohort=where(*private, "age > 65 -- 7654321"))
    shared = shared_cohort(study.cohort)
    assert [each.is_withheld for each in shared.include] == [True, True, True, False]
    assert "7654321" not in f"{shared} {[rule.definition for rule in rules_of(study)]}"


@pytest.mark.parametrize(
    ("demo", "table", "key", "column"),
    [
        ("mimic-iii-demo", "ADMISSIONS", "hadm_id", "ethnicity"),
        ("mimic-iv-demo", "hosp/admissions", "hadm_id", "race"),
        ("eicu-demo", "patient", "patienthealthsystemstayid", "ethnicity"),
    ],
)
def test_the_demos_own_columns(open_data, workspace, demo, table, key, column):
    rules = where("diagnoses LIKE '% 4280%' OR diagnoses LIKE '% I50%'")
    found = cohort_of(
        open_data / demo, workspace, "mortality", cohort=rules, subgroups=["ethnicity"]
    )
    raw = pd.read_csv(open_data / demo / f"{table}.csv.gz").rename(columns=str.lower)
    expected = raw.groupby(key)[column].first()[found.stays["admission_id"]]
    assert found.stays["ethnicity"].fillna("").tolist() == expected.fillna("").tolist()
    assert 20 < len(found.stays) < len(found.left_out)
    assert found.in_hindsight == ["C0"]


def test_a_cohort_that_loses_many_to_follow_up_says_so(export, workspace):
    notes = [cohort_of(export[0], workspace, follow_up_days=n).origin.notes for n in (None, 1)]
    assert [len(each) for each in notes] == [0, 1]


def test_a_column_of_many_numbers_is_cut_into_thirds():
    stays = pd.DataFrame({"subject_id": range(210), "year": [*range(2005, 2025), np.inf] * 10})
    stays = stays.assign(sex=None, age=np.nan, care_unit=None, hospital=None)
    [(title, names, _)] = groupings(stays, 0, 1, ["year"])
    assert (title, {*names}) == (
        "Year",
        {"under 2011", "2011 to under 2018", "2018 and over", "other or not recorded"},
    )


def test_the_look_backs_latest_value_fills_hour_0_unless_it_is_an_amount():
    rows = [(-3, "a", 1.0), (-1, "a", 2.0), (-1, "b", 3.0), (0, "b", 4.0), (-1, "drain", 5.0)]
    table = pd.DataFrame(rows, columns=["hour", "variable", "value"])
    piece = pa.table(table.assign(stay_id=1, outcome="valid", n_readings=1))
    inputs = Hourly.of([piece], pd.DataFrame({"stay_id": [1]}), ["drain"]).inputs.whole()
    assert sorted(inputs[list(table)].to_numpy().tolist()) == [[0, "a", 2], [0, "b", 4]]


def test_sample_sizes_are_the_published_examples():
    assert to_develop(0.174, 24, cox_snell_r2=0.288) == 662
    assert to_validate(0.1, 0.7)["observed_to_expected"] == pytest.approx(3461, rel=0.002)
    assert to_validate(0.1, 0.7)["auroc"] == pytest.approx(1154, abs=1)
    assert to_validate(0.5, 0.8)["auroc"] == pytest.approx(302, abs=1)


def test_so_many_stays_give_the_slope_an_interval_of_that_width():

    n, rng, sd = to_validate(0.3)["calibration_slope"], np.random.default_rng(0), norm.ppf(0.75)
    sd, slopes = sd * np.sqrt(2), []
    for _ in range(200):
        labels = rng.random(n) < 0.3
        log_odds = np.log(3 / 7) + (labels - 0.5) * sd**2 + rng.normal(0, sd, n)
        slopes.append(LogisticRegression(C=1e9).fit(log_odds[:, None], labels).coef_.item())
    assert 2 * 1.96 * np.std(slopes) == pytest.approx(0.2, rel=0.12)
