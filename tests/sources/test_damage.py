"""Each kind of damage gets one message that names its file and shows no row."""

import gzip
import re

import pandas as pd
import pytest
from hospital import ENTRY, Hospital, Sql, earlyward

from pipelines.runtime.errors import UserError
from pipelines.sources.formats import csv_file

PLANTED = 987654321


@pytest.fixture(params=[0, csv_file.SIFT_FROM_BYTES], ids=["sifted", "parsed whole"])
def source(tmp_path, monkeypatch, request):
    monkeypatch.setattr(csv_file, "SIFT_FROM_BYTES", request.param)
    hospital = Hospital().admit(PLANTED)
    for n in range(300):
        hospital.chart(PLANTED, ENTRY, 60 + n / 7, item=211 + n % 2)
    return hospital.write(tmp_path / "source")


def refusal(source, workspace):
    with pytest.raises(UserError) as raised:
        Sql(source, workspace).query("cohort")
    assert str(PLANTED) not in str(raised.value)
    assert not list(workspace.sources.rglob("*chartevents*"))
    return str(raised.value)


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def stored(text):
    return gzip.compress(text, compresslevel=0)


LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"
DAMAGE = {
    "cut gzip": (".csv.gz", lambda text: gzip.compress(text)[:-200], "is cut off"),
    "gzip without its end": (".csv.gz", lambda text: gzip.compress(text)[:-4], "is cut off"),
    "flipped digit": (
        ".csv.gz",
        lambda t: flipped(stored(t), stored(t).index(b",60.0,") + 1),
        "corrupted",
    ),
    "flipped comma": (
        ".csv.gz",
        lambda t: flipped(stored(t), stored(t).index(b",60.0,")),
        "corrupted",
    ),
    "not gzip": (".csv.gz", lambda text: text, "not a gzip file"),
    "cut row": (".csv", lambda text: text[:-30], "row 302 has 4 cells"),
    "short row of another item": (".csv", lambda t: t.replace(b"212,", b"212\n", 1), "row 4 has 3"),
    "cut quote": (".csv", lambda text: text + b'1,1,211,"2150', "row 303 opens a quote"),
    "short row, not UTF-8": (".csv", lambda t: t + b"1,S\xfcd\n", "row 303 is not UTF-8"),
    "cell not UTF-8": (".csv", lambda t: t.replace(b",62.0,", b",\xb5,"), "row 17 is not UTF-8"),
    "no column": (".csv", lambda text: text.replace(b"VALUENUM", b"V"), "no column valuenum"),
    "column twice": (".csv", lambda t: t.replace(b"ICUSTAY_ID", b"itemid"), "more than one column"),
    "header only": (".csv", lambda text: text.splitlines(True)[0], "header but no rows"),
    "no header": (".csv", lambda text: text.split(b"\n", 1)[1], "has no header"),
    "empty": (".csv", lambda text: b"", "is empty"),
    "login page": (".csv.gz", lambda text: b"\n<!DOCTYPE html><title>Login</title>", "login page"),
    "pointer": (".csv.gz", lambda text: LFS, "Git LFS pointer"),
    "long line": (".csv", lambda text: text + b"x" * 2**23, "row 303 is longer than the limit"),
    "word for a number": (
        ".csv",
        lambda t: t.replace(b",62.0,", b",high,"),
        "row 17, column valuenum",
    ),
    "wrong date": (".csv", lambda t: t.replace(b"06-15", b"02-30", 1), "row 2, column charttime"),
    "not Parquet": (".parquet", lambda text: text, "is not Parquet"),
}


@pytest.mark.parametrize(("ending", "spoil", "cause"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_file_is_refused_by_name(source, workspace, ending, spoil, cause):
    chart = source / "CHARTEVENTS.csv"
    text = chart.read_bytes()
    chart.unlink()
    chart.with_suffix(ending).write_bytes(spoil(text))
    message = refusal(source, workspace)
    assert f"CHARTEVENTS{ending} " in message
    assert cause in message


@pytest.mark.parametrize("spoil", [lambda d: d[:-20], lambda d: d.replace(b"ITEMID", b"\xc9TEMID")])
def test_damaged_parquet_is_refused(source, workspace, spoil):
    chart = source / "CHARTEVENTS.csv"
    chart.with_suffix(".parquet").write_bytes(spoil(pd.read_csv(chart).to_parquet()))
    chart.unlink()
    assert "CHARTEVENTS.parquet is cut off" in refusal(source, workspace)


def test_parts_with_different_columns_are_refused(source, workspace):
    chart = pd.read_csv(source / "CHARTEVENTS.csv")
    (source / "CHARTEVENTS.csv").unlink()
    (parts := source / "chartevents").mkdir()
    chart.to_parquet(parts / "a.parquet")
    chart.drop(columns="STORETIME").to_parquet(parts / "b.parquet")
    assert re.search(r"b\.parquet.*columns.*a\.parquet", refusal(source, workspace))


@pytest.mark.parametrize("table", ["CHARTEVENTS", "PATIENTS", "ICUSTAYS"])
def test_a_missing_table_is_named(source, workspace, table):
    (source / f"{table}.csv").unlink()
    assert re.search(f"no file.* {table.lower()}", refusal(source, workspace))


def test_a_folder_of_something_else_is_refused(tmp_path, workspace):
    assert "holds no source" in refusal(tmp_path, workspace)
    assert "is not a folder" in refusal(tmp_path / "absent", workspace)


def test_rows_keep_their_values_and_numbers_across_blocks(source, workspace, monkeypatch):
    expected = Sql(source, workspace).query("hourly")
    monkeypatch.setattr(csv_file, "MAX_LINE_BYTES", 200)
    chart = source / "CHARTEVENTS.csv"
    text = chart.read_bytes().replace(b",,212,", b',"a\nb",212,', 40)
    chart.write_bytes(text)
    pd.testing.assert_frame_equal(Sql(source, workspace).query("hourly"), expected)
    chart.write_bytes(text + b"1,2\n")
    with pytest.raises(UserError, match="row 343 has 2 cells"):
        Sql(source, workspace).query("cohort")


def test_a_window_past_the_limit_is_refused(workspace):
    result = earlyward("extract", "--hours", 169, "--workspace", workspace.root)
    assert (result.exit_code, "168" in result.output) == (1, True)
    assert workspace.studies().settings == {}
