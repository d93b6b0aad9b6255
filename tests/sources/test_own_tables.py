"""A hospital's two tables, as people really save them."""

import re
import sys
from datetime import datetime
from decimal import Decimal

import pandas as pd
import pytest
from hospital import Sql, earlyward

from pipelines.config.catalogue import VARIABLES
from pipelines.runtime.errors import UserError
from pipelines.sources.formats import csv_file
from pipelines.studies.planning import plan_studies

STAYS = """\
stay_id,subject_id,start_time,end_time,age,sex,ward,sepsis,readmitted
1,7,2024-03-13 08:00:00,2024-03-15 08:00:00,61.5,F,North,1,0
2,8,2024-04-01 23:30:00,,45,male,South,0,1
"""
EVENTS = """\
stay_id,time,variable,value
1,2024-03-13 08:00:00,heart_rate,80.5
1,2024-03-13 08:59:00,heart_rate,90.5
1,2024-03-13 13:00:00,na,1234.5
1,2024-03-13 13:00:00,heart_rate,400
2,2024-04-02 00:30:00,pain_score,-3
2,2024-04-02 00:30:00,heart_rate,refused
"""
HOURLY = [(1, 0, "heart_rate", 85.5), (1, 5, "na", 1234.5), (2, 1, "pain_score", -3)]


def dates(spelling):
    def respell(found):
        return datetime.fromisoformat(found[0]).strftime(spelling)

    return lambda text: re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", respell, text)


def cells(change):
    return lambda text: re.sub(r"[^,\n]+", lambda found: change(found[0]), text)


SAME = {
    "clean": str,
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": cells(lambda cell: f'"{cell.replace(".", ",")}"'),
    "thousands": lambda text: text.replace("1234.5", '"1,234.5"'),
    "tabs": lambda text: text.replace(",", "\t"),
    "pipes": lambda text: text.replace(",", "|"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "upper case": str.upper,
    "words for names": lambda text: text.replace("_", " ").title(),
    "padding": cells(lambda cell: f"  {cell} "),
    "padding before quotes": cells(lambda cell: f' "{cell}"'),
    "empty rows": lambda text: text.replace("\n", "\n\n,,,\n   \n"),
    "title": lambda text: "Export of stay_id, by ward\n\n" + text,
    "trailing separators": lambda text: text.replace("\n", ",,\n"),
    "ids from pandas": lambda text: re.sub(r"(?m)^(\d),", r"\1.0,", text),
    "SQL Server's open end": lambda text: text.replace(",,", ",9999-12-31 23:59:59.9999999,"),
    "yes and no": lambda text: text.replace(",1,0\n", ",Yes,No\n").replace(",0,1\n", ",no,TRUE\n"),
    "day first": dates("%d/%m/%Y %H:%M"),
    "month first": dates("%m/%d/%Y %I:%M %p"),
    "dots": dates("%d.%m.%Y %H:%M:%S"),
    "month's name": dates("%d-%b-%Y %H:%M"),
    "ISO with a zone": dates("%Y-%m-%dT%H:%M:%S+02:00"),
}


def write(folder, stays=STAYS, events=EVENTS):
    folder.mkdir(exist_ok=True)
    (folder / "stays.csv").write_bytes(stays.encode())
    (folder / "Events.CSV").write_bytes(events.encode())
    return folder


def hourly(source, workspace, **settings):
    means = Sql(source, workspace, "sepsis", **settings).query("hourly")
    return list(means.itertuples(index=False, name=None))


@pytest.mark.parametrize("save", SAME.values(), ids=SAME)
def test_a_variant_gives_the_clean_result(tmp_path, workspace, save):
    source = write(tmp_path / "source", save(STAYS), save(EVENTS))
    assert hourly(source, workspace) == HOURLY
    cohort = Sql(source, workspace, "Sepsis").query("cohort")
    assert cohort[["stay_id", "subject_id", "label", "age", "sex"]].to_numpy().tolist() == [
        [1, 7, 1, 61.5, "female"],
        [2, 8, 0, 45, "male"],
    ]
    plans = plan_studies(workspace, None, {"source": str(source)})
    assert list(plans) == ["sepsis-thesis", "readmitted-thesis"]


def test_parquet_gives_the_same(tmp_path, workspace):
    source = write(tmp_path / "source")
    for path in list(source.iterdir()):
        table = pd.read_csv(path, engine="pyarrow", keep_default_na=False, na_values=[""])
        table.assign(notes=[[1]] * len(table)).to_parquet(path.with_suffix(".parquet"))
        path.unlink()
    assert hourly(source, workspace) == HOURLY
    assert len(plan_studies(workspace, None, {"source": str(source)})) == 2


def test_day_and_month_are_never_guessed(tmp_path, workspace):
    spell = dates("%d/%m/%Y %H:%M")
    source = write(
        tmp_path / "source", *(spell(t.replace("-03-1", "-03-0")) for t in (STAYS, EVENTS))
    )
    with pytest.raises(UserError, match=r"stays\.csv row 2, column start_time.*date_order"):
        hourly(source, workspace)
    assert hourly(source, workspace, date_order="day-first") == HOURLY


def test_a_mark_that_could_be_either_is_never_guessed(tmp_path, workspace):
    events = "stay_id;time;variable;value\n1;2024-03-13 08:00:00;na;1,234\n"
    source = write(tmp_path / "source", STAYS.replace("61.5", "61"), events)
    with pytest.raises(UserError, match=r"row 2, column value.*decimal_mark"):
        hourly(source, workspace)
    assert hourly(source, workspace, decimal_mark=",") == [(1, 0, "na", 1.234)]
    assert hourly(source, workspace, decimal_mark=".") == [(1, 0, "na", 1234)]


def test_a_mark_that_first_shows_late_in_a_file_is_read(tmp_path, workspace, monkeypatch):
    monkeypatch.setattr(csv_file, "MAX_LINE_BYTES", 400)
    events = EVENTS.replace("\n", "\n" + "1,2024-03-19 08:00:00,heart_rate,80\n" * 10, 1)
    assert hourly(write(tmp_path / "source", events=events), workspace) == HOURLY


@pytest.mark.parametrize("blank", ["NULL", "#N/A", "<NA>", r"\N"])
def test_a_word_for_missing_is_no_variable_and_no_sex(tmp_path, workspace, blank):
    events = EVENTS + f"1,2024-03-13 08:00:00,{blank},5\n"
    source = write(tmp_path / "source", STAYS.replace(",F,", f",{blank},"), events)
    assert hourly(source, workspace) == HOURLY
    assert Sql(source, workspace, "sepsis").query("cohort")["sex"].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2024-03-13 08:59:00", "45364.37", "row 3, column time, is not a date"),
        ("2024-03-13 08:59:00", "13/03/24 08:59", "four-digit year"),
        ("08:59:00", "08:59:00Z", "time zone"),
        ("08:59:00", "08:59:00\0", "row 3, column time, is not a date"),
        ("90.5", '"90,5"', "row 3, column value, is not a number"),
        ("90.5", "90,5", "row 3 has 5 cells"),
        ("2024-03-13 08:59:00", "now", "row 3, column time, is not a date"),
        ("80.5\n1,2024-03-13 08:59:00,heart_rate,90.5", '"\n1,2024-03-13,heart_rate,"', "stray"),
        ("\n2,", "\n1.23457E+11,", "id in scientific notation"),
        ("\n2,", "\n1e+05,", "id in scientific notation"),
    ],
)
def test_a_doubtful_cell_is_refused(tmp_path, workspace, old, new, cause):
    with pytest.raises(UserError, match=cause):
        hourly(write(tmp_path / "source", events=EVENTS.replace(old, new)), workspace)


def test_events_without_a_time_of_day_are_refused(tmp_path, workspace):
    with pytest.raises(UserError, match="no time of day"):
        hourly(write(tmp_path / "source", events=dates("%Y-%m-%d")(EVENTS)), workspace)


def test_nan_is_no_age_and_a_stray_word_hides_no_task(tmp_path, workspace):
    stays = STAYS.replace(",45,", ",NaN,") + "3,9,2024-03-13 08:00:00,,95,M,North,1,?\n"
    source = write(tmp_path / "source", stays)
    ages = Sql(source, workspace, "sepsis").query("first_stays")["age"]
    assert ages.fillna(-1).tolist() == [61.5, -1, 90]
    assert "readmitted-thesis" in plan_studies(workspace, None, {"source": str(source)})


def test_a_warehouses_types_are_read(tmp_path, workspace):
    source = write(tmp_path / "source")
    stays = pd.read_csv(source / "stays.csv").assign(version=b"\xff\x00")
    for name in "stay_id", "sepsis":
        stays[name] = [Decimal(f"{value}.0000000000") for value in stays[name]]
    stays.to_parquet(source / "stays.parquet")
    (source / "stays.csv").unlink()
    assert hourly(source, workspace) == HOURLY
    assert len(plan_studies(workspace, None, {"source": str(source)})) == 2


def test_text_that_parquet_stores_as_bytes_is_text(tmp_path, workspace):
    source = write(tmp_path / "source")
    stays = pd.read_csv(source / "stays.csv", dtype=str).map(str.encode, na_action="ignore")
    bands = pd.interval_range(0, 2)  # Nothing can read these as text, and nothing needs to.
    stays.assign(subject_id=[b"\xff\0", b"\0"], band=bands).to_parquet(source / "stays.parquet")
    (source / "stays.csv").unlink()
    cohort = Sql(source, workspace, "sepsis").query("cohort")
    assert cohort[["stay_id", "subject_id"]].to_numpy().tolist() == [[1, "ff00"], [2, "00"]]
    assert len(plan_studies(workspace, None, {"source": str(source)})) == 2
    with pytest.raises(UserError, match=r"column band.*type"):
        Sql(source, workspace, "band").query("cohort")


def test_a_mean_of_valid_readings_is_valid(tmp_path, workspace):
    events = EVENTS.splitlines(keepends=True)[0] + "1,2024-03-13 08:00:00,fio2,0.2\n" * 3
    [(*_, mean)] = hourly(write(tmp_path / "source", events=events), workspace)
    assert mean >= VARIABLES["fio2"].low


def test_ids_may_be_text_and_keep_their_zeros(tmp_path, workspace):
    stays, events = (t.replace("\n1,", "\n007,").replace("\n2,", "\n7,") for t in (STAYS, EVENTS))
    found = hourly(write(tmp_path / "source", stays, events), workspace)
    assert [stay for stay, *_ in found] == ["007", "007", "7"]


def test_a_task_must_be_a_column(tmp_path, workspace):
    source = write(tmp_path / "source")
    result = earlyward(
        "extract", "--source", source, "--task", "age", "--workspace", workspace.root
    )
    assert result.exit_code == 1
    assert "Choose sepsis or readmitted" in result.output
    with pytest.raises(UserError, match=r"row 2\b.*ward.*whole number"):
        Sql(source, workspace, "ward").query("cohort")


def test_a_tasks_name_stays_text(tmp_path, workspace):
    task = "=x'); DROP TABLE <b>"
    source = write(tmp_path / "source", STAYS.replace("sepsis", task))
    assert Sql(source, workspace, task).query("cohort")["label"].tolist() == [1, 0]
    [name] = plan_studies(workspace, None, {"source": str(source), "task": task})
    assert re.fullmatch(r"x_DROP_TABLE_b_\w{4}-thesis", name)


@pytest.mark.parametrize(("lacking", "advice"), [("extra", r"\.\[spark\]"), ("Java", "Java 17")])
def test_spark_says_what_to_install(tmp_path, workspace, monkeypatch, lacking, advice):
    monkeypatch.setitem(sys.modules, "pyspark", None if lacking == "extra" else sys)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(UserError, match=advice):
        hourly(write(tmp_path / "source"), workspace, engine="spark")
