"""Readings as staff chart them: "98%", "120/80", "Alert" or "nasal cannula"."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.config.catalogue import VARIABLES
from pipelines.config.mapping import BLOOD_PRESSURE, PRESSURES
from pipelines.config.units import SPELT, plain_unit
from pipelines.sources.formats.spelling import BOUND_SIGNS
from pipelines.sources.formats.words import OXYGEN_DEVICE, SUPPLEMENTAL_OXYGEN, avpu, on_oxygen

_PAIRED = (BLOOD_PRESSURE, "bp", "nibp", "ibp", "abp", "nbp", "arterial_bp", "art_bp")
_IN_WORDS = (OXYGEN_DEVICE, SUPPLEMENTAL_OXYGEN, "avpu")
_UNITS = {*SPELT.values(), *(unit for each in VARIABLES.values() for unit in each.all_units)}

_PLAIN = r"[+-]?[.,]?\d[\d.,]*(?:[eE][+-]?\d+)?"
_NUMBER = r"[+\-\u2212]?(?:[1-9]\d{0,2}(?:[ .,'\u00a0\u202f]\d{3})+(?:[.,]\d+)?|\d*[.,]?\d+)"
_WITH_UNIT = re.compile(
    rf"(?P<bound>{BOUND_SIGNS})?(?P<number>{_NUMBER})(?![\d.,])\s*(?P<unit>.+)", re.IGNORECASE
)
_MEAN = rf"(?:\s*\(\s*{_NUMBER}\s*\))?"
_PAIR = re.compile(rf"({_NUMBER})\s*/\s*({_NUMBER}){_MEAN}\s*([^\d\s(][^\d(]*?)?{_MEAN}")


class _Reading(NamedTuple):
    variable: str | None
    cell: str | None
    unit: str | None


@dataclass(frozen=True)
class Charted:
    """A row for each reading, whose cell holds only its number, or words that are none."""

    rows: np.ndarray
    """The row that each came from. A blood pressure gives two."""
    variable: pa.Array
    cell: pa.Array
    unit: pa.Array

    def ids(self, event_ids: pa.Array) -> pa.Array:
        """A row's second reading must not count as a correction of its first."""
        ids = event_ids.take(self.rows)
        is_second = np.diff(self.rows, prepend=-1) == 0
        return pc.if_else(is_second, pc.binary_join_element_wise(ids, PRESSURES[1], ":"), ids)


def charted(variable: pa.Array, cell: pa.Array, unit: pa.Array, is_mapped: bool) -> Charted:
    """`variable` and `unit` are in their plain spellings, and `cell` is as it is stored.

    Unless it `is_mapped`, a plain number under a name such as `bp` is the hospital's own variable.
    """
    is_special = pc.is_in(variable, pa.array([*_PAIRED, *_IN_WORDS]))
    if pa.types.is_string(cell.type):
        coded = cell.dictionary_encode()
        has_words = pc.match_substring_regex(coded.dictionary, r"[^\d.,+\-]").take(coded.indices)
        is_special = pc.or_(is_special, has_words.fill_null(False))
    elif not is_mapped:
        is_special = pc.and_(is_special, cell.is_null())
    rows, special = np.arange(len(cell)), np.flatnonzero(is_special)
    if not len(special):
        return Charted(rows, variable, cell, unit)
    if not pa.types.is_string(cell.type):
        coded = cell.cast(pa.string()).dictionary_encode()
        cell = pa.array(map(_exact, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)
    given = pa.table([variable, cell, unit], names=list(_Reading._fields))

    # Few rows differ from all others, and only those are read in Python.
    keys = (each.take(special).fill_null("\0") for each in given.columns)
    codes = pc.binary_join_element_wise(*keys, "\x1f").combine_chunks().dictionary_encode().indices
    _, firsts, which = np.unique(codes, return_index=True, return_inverse=True)
    found = [_read(_Reading(**each), is_mapped) for each in given.take(special[firsts]).to_pylist()]
    sizes = np.array(list(map(len, found)))
    read = pa.Table.from_pylist([r._asdict() for each in found for r in each], given.schema)

    counts, starts = np.ones_like(rows), rows.copy()
    counts[special], starts[special] = sizes[which], len(rows) + (sizes.cumsum() - sizes)[which]
    rows = np.repeat(rows, counts)
    result = pa.concat_tables([given, read]).take(starts[rows] + (np.diff(rows, prepend=-1) == 0))
    return Charted(rows, *(each.combine_chunks() for each in result.columns))


@lru_cache(2**14)
def _read(given: _Reading, is_mapped: bool) -> tuple[_Reading, ...]:
    variable, text = given.variable, re.sub(r'^"(.*)"$', r"\1", (given.cell or "").strip()).strip()
    if "\n" in (given.cell or "").rstrip():  # It may have swallowed rows, and is refused later.
        return (given,)
    if re.fullmatch(_PLAIN, text) and not (
        is_mapped and variable in (BLOOD_PRESSURE, OXYGEN_DEVICE)
    ):
        return (given._replace(unit=None) if is_mapped and variable == "avpu" else given,)
    if variable in _PAIRED:
        pair = _PAIR.fullmatch(text)
        return tuple(
            _with_unit(name, "", pair[at], pair[3], given.unit)
            if pair
            else _Reading(name, None, given.unit)
            for at, name in enumerate(PRESSURES, start=1)
        )
    if variable in _IN_WORDS:
        level = avpu(text) if variable == "avpu" else on_oxygen(text)
        name = "avpu" if variable == "avpu" else SUPPLEMENTAL_OXYGEN
        return (_Reading(name, None if level is None else str(level), None),)
    parts = _WITH_UNIT.fullmatch(text)
    if parts and re.search(r"(?![eE][+-]?\d+$)[^\W\d]|[%°℃℉]", parts["unit"]):
        return (_with_unit(variable, parts["bound"], parts["number"], parts["unit"], given.unit),)
    return (given,)


def _with_unit(
    variable: str | None, bound: str | None, number: str, written: str | None, stated: str | None
) -> _Reading:
    """No number, if the text after it is no unit of the variable's, or contradicts the `stated`."""
    could_be_thousands = re.fullmatch(r"\D?[1-9]\d{0,2}[.,]\d{3}", number)
    cell = (bound or "") + (number if could_be_thousands else _exact(number))
    if not written or (written in "°º" and variable == "temperature"):
        return _Reading(variable, cell, stated)
    unit = plain_unit(written.strip("()[].") if plain_unit(written) not in _UNITS else written)
    if known := VARIABLES.get(variable or ""):
        scales = {name: (each.factor, each.zero) for name, each in known.all_units.items()}
        fits = unit in scales and scales.get(stated or unit) == scales[unit]
    else:
        fits = unit in _UNITS and stated in (None, unit)
    return _Reading(variable, cell, unit) if fits else _Reading(variable, None, stated)


def _exact(number: str) -> str:
    """With no decimal mark, so that no setting of that can misread it."""
    parts = re.fullmatch(r"([+\-\u2212]?\d*)[.,](\d+)(?:e([+-]?\d+))?", number)
    return f"{parts[1]}{parts[2]}e{int(parts[3] or 0) - len(parts[2])}" if parts else number
