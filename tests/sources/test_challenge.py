"""Challenge 2012's layout."""

import shutil

import pytest
from hospital import Sql

from pipelines.runtime.errors import UserError

RECORD = """\
Time,Parameter,Value
00:00,RecordID,{id}
00:00,Age,54
00:00,Gender,0
00:00,Height,-1
00:00,ICUType,3
00:59,SysABP,100
00:59,NISysABP,120
01:00,Temp,-17.8
01:00,Na,140
47:59,HR,70
48:00,HR,90
"""
OUTCOMES = "RecordID,SAPS-I,SOFA,Length_of_stay,Survival,In-hospital_death\n{id},6,1,5,3,{died}\n"


@pytest.fixture
def sets(tmp_path):
    for letter, id, died in ("a", 132539, 1), ("b", 142675, 0):
        (tmp_path / f"sets/set-{letter}").mkdir(parents=True)
        (tmp_path / f"sets/set-{letter}/{id}.txt").write_text(RECORD.format(id=id))
        (tmp_path / f"sets/Outcomes-{letter}.txt").write_text(OUTCOMES.format(id=id, died=died))
    return tmp_path / "sets"


def pack(folder, form):
    archive = shutil.make_archive(folder, form, folder.parent, folder.name)
    shutil.rmtree(folder)
    return folder.parent / archive


@pytest.mark.parametrize("form", [None, "gztar", "zip"])
def test_sets_are_read_packed_or_not(sets, workspace, form):
    one = pack(sets / "set-a", form) if form else sets / "set-a"
    assert Sql(sets, workspace).query("cohort")["label"].tolist() == [1, 0]
    sql = Sql(one, workspace, protocol="clinical", hours=48)
    [stay] = sql.query("cohort").itertuples()
    assert (stay.stay_id, stay.age, stay.sex, stay.care_unit) == (132539, 54, "female", "Medical")
    assert sql.query("hourly").to_numpy()[:, 1:].tolist() == [
        [0, "systolic_bp", 110],
        [1, "sodium", 140],
        [47, "heart_rate", 70],
    ]


def test_a_missing_record_is_counted_in_the_attrition(sets, workspace):
    with (sets / "Outcomes-a.txt").open("a") as outcomes:
        outcomes.write("132540,6,1,5,3,0\n")
    sql = Sql(sets, workspace)
    assert sql.left_out() == {132540: "No ICU stay, or no entry time"}
    assert sql.query("checked_admissions")["has_patient"].all()


def test_only_training_needs_outcomes(sets, workspace):
    (sets / "Outcomes-b.txt").unlink()
    with pytest.raises(UserError, match=r"no Outcomes-b\.txt"):
        Sql(sets, workspace).query("cohort")
    assert len(Sql(sets, workspace, is_prediction=True).query("cohort")) == 2


def test_a_record_without_an_outcome_is_not_a_survivor(sets, workspace):
    (sets / "set-a/132540.txt").write_text(RECORD.format(id=132540))
    assert Sql(sets, workspace).query("checked_outcomes")["n_blank"].item() == 1


def test_an_edited_record_is_read_again(sets, workspace):
    Sql(sets, workspace).query("cohort")
    (sets / "set-a/132539.txt").write_text(RECORD.format(id=132539).replace("Age,54", "Age,55"))
    assert Sql(sets, workspace).query("cohort")["age"].tolist() == [55, 54]


@pytest.mark.parametrize(
    ("old", "new"), [("HR,90\n", "H"), ("47:59", "4759"), ("Na,140", "Na,x"), ("RecordID", "Id")]
)
def test_a_damaged_record_is_refused_without_its_id(sets, workspace, old, new):
    (sets / "set-a/132540.txt").write_text(RECORD.format(id=132540).replace(old, new))
    with pytest.raises(UserError, match=r"set-a.*damaged\D+2 ") as raised:
        Sql(sets, workspace).query("cohort")
    assert "132540" not in str(raised.value)


@pytest.mark.parametrize("form", ["gztar", "zip"])
def test_a_cut_archive_is_refused(sets, workspace, form):
    archive = pack(sets / "set-a", form)
    archive.write_bytes(archive.read_bytes()[:-30])
    with pytest.raises(UserError, match=f"{archive.name} is cut off"):
        Sql(sets, workspace).query("cohort")


def test_it_labels_only_mortality(sets, workspace):
    with pytest.raises(UserError, match=r"'mrsa'.*mortality"):
        Sql(sets, workspace, "mrsa").query("cohort")


def test_a_record_that_falls_silent_is_still_followed_to_the_windows_end(sets, workspace):
    (sets / "set-a/132540.txt").write_text(RECORD.format(id=132540).split("47:59")[0])
    stays = Sql(sets, workspace, is_prediction=True).query("cohort")
    assert stays["n_hours"].tolist() == [10, 10, 10]
