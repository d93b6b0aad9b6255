"""The sieve may keep any line, but drops only whole rows of other items."""

import csv
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.sources.formats.sieve import Sieve

WANTED = (51, 211, 220045)

odd_cells = ['"a,b"', '"211"', '""', "", "211.0", " 211", "0211", "x" * 70, "2:1", '"a\nb"']
cells = st.sampled_from(["51", "211", "220045", "5", "1211", "123456789", "99999999", *odd_cells])
rows = st.lists(cells, min_size=3, max_size=5).map(lambda row: ",".join(row) + "\n")


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.lists(rows, min_size=1, max_size=8), st.integers(0, 3))
def test_only_whole_rows_of_other_items_are_dropped(lines, position):
    sifted = Sieve(",", 4, position, WANTED).sift(memoryview("".join(lines).encode()))
    remaining = sifted.to_pybytes().decode()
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
    sifted = Sieve(",", 5, 2, WANTED).sift(memoryview("".join(lines).encode()))
    assert sifted.to_pybytes().decode() == "".join(lines[1::2])
