"""Read and pool the `.ts` or `.tsv` files of one data set from the UCR archive."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipelines.runtime.errors import UserError

MIN_PER_CLASS = 10
"""With fewer, a tenth of the data would hold no series of that class."""

_SUFFIXES = (".ts", ".tsv")
_FIX = "Download the file again, or correct that line."


@dataclass(frozen=True, eq=False)
class Archive:
    name: str
    X: np.ndarray
    """(series, timesteps, variables), with a TRAIN file's before its TEST file's."""
    y: np.ndarray


def read_archive(paths: Sequence[Path]) -> Archive:
    files = list(dict.fromkeys(file for path in paths for file in _files(path)))
    stem, count = Counter(file.stem for file in files).most_common(1)[0]
    if count > 1:
        raise UserError(
            f"{stem} is named {count} times, so its series would be in both the training and the "
            "test split. Name one copy of each file."
        )
    series: list[np.ndarray] = []
    labels = []
    for file in files:
        n_before = len(series)
        for where, values, label in _records(file):
            if series and values.shape != series[0].shape:
                raise UserError(
                    f"{where} has (steps, variables) of {values.shape}, and the series before it "
                    f"have {series[0].shape}. Name whole files, all of one data set."
                )
            series.append(values)
            labels.append(label)
        if len(series) == n_before:
            raise UserError(f"{file} holds no series. Download the file again.")

    name = " + ".join(dict.fromkeys(re.sub("_(TRAIN|TEST)$", "", file.stem) for file in files))
    sizes = Counter(labels).values()
    if len(sizes) < 2 or min(sizes) < MIN_PER_CLASS:
        raise UserError(
            f"Splitting 80/10/10 takes 2 or more classes of at least {MIN_PER_CLASS} series. "
            f"{name} has {len(sizes)}, and the smallest has {min(sizes)}. Name both the TRAIN and "
            "the TEST file. In a .tsv file, the label comes first."
        )
    return Archive(name, np.stack(series), np.array(labels))


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        if path.suffix.lower() not in _SUFFIXES:
            raise UserError(f"{path} is not a .ts or .tsv file. Name those files, or their folder.")
        return [path]
    # A folder may hold the same series in both formats.
    for suffix in _SUFFIXES:
        if found := [file for file in path.glob("[!.]*") if file.suffix.lower() == suffix]:
            return sorted(found, key=lambda file: (not file.stem.endswith("TRAIN"), file.name))
    raise UserError(f"{path} holds no .ts or .tsv file. Name the folder ItalyPowerDemand itself.")


def _records(file: Path) -> Iterator[tuple[str, np.ndarray, str]]:
    """Each series's place in the file, values (timesteps, variables) and label."""
    header: dict[str, list[str]] = {}
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        where = f"Line {number} of {file}"
        if not line or line.startswith(("#", "%")):
            continue
        if file.suffix.lower() == ".tsv":
            label, *steps = line.split("\t")
            yield where, _numbers([steps], where, "a label and then tab-separated"), _plain(label)
        elif line.startswith("@"):
            key, *words = line.split()
            header[key.lower()] = words
        else:
            *variables, label = line.split(":")
            fields = [variable.split(",") for variable in variables]
            values = _numbers(fields, where, "a label after a colon and comma-separated")
            declared = [_plain(word) for word in header.get("@classlabel", [])[1:]]
            if _plain(label) not in declared:
                raise UserError(f"{where} has a label that @classLabel does not list. {_FIX}")
            yield where, values, _plain(label)


def _numbers(fields: list[list[str]], where: str, layout: str) -> np.ndarray:
    with suppress(ValueError):
        values = np.array(fields, dtype=float).T
        # Also false for NaN, the archive's mark for a missing value.
        if values.size and (np.abs(values) <= np.finfo(np.float32).max).all():
            return values
    raise UserError(f"{where} should be {layout} finite numbers, with none missing. {_FIX}")


def _plain(label: str) -> str:
    """The archive writes the same label as 1 in one format and as 1.0 in another."""
    try:
        return repr(float(label)).removesuffix(".0")
    except ValueError:
        return label.strip()
