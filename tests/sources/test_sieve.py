"""The sieve may keep any line, but drops only whole rows of other items."""

import csv
import re

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.runtime.progress import unwatched
from pipelines.sources.formats import csv_file
from pipelines.sources.formats.blocks import Block
from pipelines.sources.formats.sieve import Sieve
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.kinds.mimic import MimicIII

WANTED = (51, 211, 220045)

odd_cells = ['"a,b"', '"211"', '""', "", "211.0", " 211", "0211", "x" * 70, "2:1", '"a\nb"']
cells = st.sampled_from(["51", "211", "220045", "5", "1211", "123456789", "99999999", *odd_cells])
rows = st.lists(cells, min_size=3, max_size=5).map(lambda row: ",".join(row) + "\n")


def sifted(lines, n_cells, position):
    end = "-" * 64  # The sieve leaves a block's last bytes to the parser.
    block = ("".join(lines) + end).encode()
    kept, is_kept = Sieve(",", n_cells, position, WANTED).sift(memoryview(block), b"\n")
    spaced = bytes(Block(kept.data, 1, b"\n", is_kept).with_gaps().data).split(b"\n")
    for found, line, is_there in zip(spaced, block.split(b"\n"), [*is_kept, True], strict=True):
        assert found == (line if is_there else b"")
    return bytes(kept).decode().removesuffix(end)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(rows, min_size=1, max_size=8), st.integers(0, 3))
def test_only_whole_rows_of_other_items_are_dropped(lines, position):
    remaining = sifted(lines, 4, position)
    for line in lines:
        if remaining.startswith(line):
            remaining = remaining.removeprefix(line)
            continue
        [row] = csv.reader([line])
        assert line.count(",") == 3
        assert re.fullmatch(r"\d+", row[position])
        assert int(row[position]) not in WANTED
    assert remaining == ""


def test_mimics_own_rows_are_sifted():
    lines = [f'12345,40124,{item},"Sinus",1\r\n' for item in (212, 211, 220046, 220045, 5, 51)]
    assert sifted(lines, 5, 2) == "".join(lines[1::2])


def test_a_row_of_any_length_is_sifted():
    lines = [f"{item},{'x' * n}\n" for n in range(200) for item in (212, 211)]
    assert sifted(lines, 2, 0) == "".join(lines[1::2])


def test_what_looks_like_a_row_inside_a_quoted_cell_is_kept():
    lines = ["5,a\n", '211,"a\n', "5,b\n", '"\n']
    assert sifted(lines, 2, 0) == "".join(lines[1:])


def test_the_demo_gives_the_same_rows_with_and_without(open_data, monkeypatch):
    [table] = [each for each in MimicIII.tables if each.name == "chartevents"]
    path, found = open_data / "mimic-iii-demo/CHARTEVENTS.csv.gz", []
    for least in 0, 2**40:
        monkeypatch.setattr(csv_file, "SIFT_FROM_BYTES", least)
        found.append(pa.concat_tables(csv_file.read_rows(path, table, Spelling(), unwatched)))
    assert len(found[0]) > 100_000
    kept = [each.filter(each["unread_rows"].is_null()) for each in found]
    assert kept[0].equals(kept[1])
    unread = [each.to_pandas().groupby("itemid")["unread_rows"].sum() for each in found]
    assert unread[0].equals(unread[1])
    assert len(kept[0]) + unread[0].sum() == 758_355
