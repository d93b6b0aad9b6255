"""Reading the UCR archive's files."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pipelines.reproduction.earliest.sweeps import split_rows
from pipelines.reproduction.earliest.ucr import read_archive
from pipelines.runtime.errors import UserError

HEADER = "# A comment\n@problemName Toy\n@classLabel true 1 2\n@data\n"
TS = "".join(f"{i},0.5,-1e-3:{1 + i % 2}\n" for i in range(20))
TSV = "".join(f"{1 + i % 2}.0\t{i}\t0.5\t-1e-3\r\n" for i in range(20, 40))


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return [folder / name for name in files]


def test_the_two_formats_pool(tmp_path):
    files = write(tmp_path, {"Toy_TRAIN.ts": HEADER + TS, "Toy_TEST.tsv": "\ufeff" + TSV})
    archive = read_archive([*files, files[0]])
    assert archive.name == "Toy"
    assert_array_equal(archive.X[:, :, 0], [[i, 0.5, -0.001] for i in range(40)])
    assert_array_equal(archive.y, ["1", "2"] * 20)


def test_a_series_in_both_formats_is_never_read_twice(tmp_path):
    files = write(tmp_path, {"Toy_TRAIN.ts": HEADER + TS, "Toy_TRAIN.tsv": TSV})
    assert len(read_archive([tmp_path]).y) == 20
    with pytest.raises(UserError, match="2 times"):
        read_archive(files)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ts", HEADER + TS + "1,?,3:1", "Line 25 .* none missing"),
        ("a.ts", HEADER + TS + "1,NaN,3:1", "Line 25 .* none missing"),
        ("a.ts", HEADER + TS + "1,2", "Line 25 .* a label after a colon"),
        ("a.ts", HEADER + TS + "1,2:1", r"Line 25 .* \(2, 1\)"),
        ("a.ts", HEADER + TS + "1,2,3:7", "Line 25 .* @classLabel"),
        ("a.ts", HEADER, "no series"),
        ("a.ts", HEADER + TS[: TS.index("19,")], "at least 10 series"),
        ("a.tsv", TSV.replace("\t", ","), "Line 1 .* tab-separated"),
        ("a.csv", TSV, "not a .ts or .tsv file"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused_with_its_place(tmp_path, name, text, message):
    with pytest.raises(UserError, match=message):
        read_archive(write(tmp_path, {name: text}))


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"holds no \.ts"):
        read_archive([tmp_path])


def test_splits_are_80_10_10_and_differ_by_repeat():
    y = np.arange(1096) % 2
    first, second = split_rows(y, 0), split_rows(y, 1)
    assert [len(rows) for rows in first] == [876, 110, 110]
    assert_array_equal(np.sort(np.concatenate(first)), np.arange(1096))
    assert set(first[2]) != set(second[2])


@pytest.mark.parametrize(
    ("name", "shape"), [("ItalyPowerDemand", (1096, 24, 1)), ("BasicMotions", (80, 100, 6))]
)
def test_the_real_files(open_data, name, shape):
    archive = read_archive([open_data / "ucr" / name])
    assert (archive.name, archive.X.shape) == (name, shape)
