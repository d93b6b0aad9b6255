"""A label and a variable that a user adds in the workspace."""

import pytest
from hospital import ENTRY, HOUR, Hospital, Sql

from pipelines.runtime.errors import UserError
from pipelines.studies.freshness import study_state
from pipelines.studies.run import Run

FEVER = """-- Two lines of
-- comment.
SELECT admission_id, TRUE AS label, charted_at AS occurred_at
FROM Measurements
WHERE variable = 'cvp' AND value > 15;
"""
CVP = '\n[variables.cvp]\nchart = [113]\nunit = "mmHg"\nlow = 0\nhigh = 50\n'


@pytest.fixture
def study(workspace, tmp_path):
    hospital = Hospital().admit(1).admit(2).chart(2, ENTRY + HOUR, 8, 113)
    for hour, value in (2, 0), (3, 500), (20, 16), (30, 18):
        hospital.chart(1, ENTRY + hour * HOUR, value, 113)
    source = str(hospital.write(tmp_path / "files"))
    workspace.save_study("a", {"source": source, "task": "overload", "protocol": "clinical"})
    (workspace.root / "sql/labels").mkdir(parents=True)
    settings = workspace.studies_file.read_text()

    def write(label=FEVER, variable=CVP):
        (workspace.root / "sql/labels/overload.sql").write_text(label)
        workspace.studies_file.write_text(settings + variable)
        sql = Sql(source, workspace)
        sql.study = workspace.study("a")
        return sql

    return write


def test_they_are_read_and_an_edit_of_either_makes_the_study_stale(study, workspace):
    found = study().queries("cohort", "hourly")
    assert found["cohort"]["onset_hour"].fillna(-1).tolist() == [20, -1]
    cvp = found["hourly"].query("variable == 'cvp'")
    assert cvp[["stay_id", "hour", "value"]].to_numpy().tolist() == [[10, 2, 0], [20, 1, 8]]
    states = set()
    for edits in {}, {"label": FEVER.replace("15", "17")}, {"variable": CVP.replace("50", "40")}:
        study(**edits)
        states.add(study_state(Run(workspace, "a"), ""))
    assert len(states) == 3


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ("value >", "valu >", 'overload.sql, line 5: .*"valu"'),
        (
            "Measurements",
            "measurments",
            "line 4: .*can read only .*nearest is 'measurements'",
        ),
        ("Measurements", "read_csv('other.csv')", "can read only"),
        ("Measurements", "raw.patients", "line 4: .*can read only"),
        ("WHERE", "WHERE (", "line 5: this is not SQL"),
        ("15;", "15; SELECT 1", "one SELECT"),
        (FEVER, "DELETE FROM admissions", "one SELECT"),
        ("TRUE AS label", "TRUE AS ill", "must give a column label"),
        ("value > 15", "CAST(variable AS INTEGER) > 15", "fails on these data"),
    ],
)
def test_a_mistake_in_a_label_is_named_with_its_line(study, right, wrong, said):
    with pytest.raises(UserError, match=said):
        study(label=FEVER.replace(right, wrong)).query("cohort")


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ("113", "211", "which is heart_rate's"),
        ("chart", "chrt", r"variables.cvp.chrt.*line \d+"),
        ("cvp", "spo2", "needs a name"),
    ],
)
def test_a_mistake_in_a_variable_is_named(study, right, wrong, said):
    with pytest.raises(UserError, match=said):
        study(variable=CVP.replace(right, wrong))
