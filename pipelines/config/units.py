"""Units as laboratories spell them."""

import re
import unicodedata
from typing import NamedTuple


class Unit(NamedTuple):
    """A value in it is `(value - zero) * factor` in the catalogue's unit."""

    name: str
    factor: float = 1
    zero: float = 0

    def convert(self, value: float) -> float:
        return (value - self.zero) * self.factor


_SPELLINGS = {
    "/min": "bpm 1/min min-1 min^-1 permin perminute beats/min beatsperminute {beats}/min b/min "
    "breaths/min breathsperminute {breaths}/min br/min brpm rpm insp/min resp/min",
    "%": "percent pct vol%",
    "fraction": "frac ratio decimal proportion l/l 1",
    "mmhg": "mm[hg] torr",
    "c": "cel celsius centigrade",
    "f": "[f] fahrenheit",
    "k": "kelvin",
    "points": "point score {score}",
    "mg/dl": "mg% mg/100ml",
    "g/dl": "gm/dl g% g/100ml",
    "mmol/l": "mm",
    "umol/l": "um",
    "meq/l": "mval/l",
    "iu/l": "u/l units/l [iu]/l ui/l",
    "ug/l": "ng/ml",
    "ng/l": "pg/ml",
    "k/ul": "10^9/l 109/l 10^3/ul 103/ul 10^3/mm3 103/mm3 k/mm3 k/cumm 1000/ul thou/ul "
    "thousand/ul /nl giga/l gpt/l",
    "/ul": "cells/ul /mm3 cells/mm3 /cumm",
    "ug/kg/min": "mcg/kg/min mcgkgmin",
    "units/min": "u/min iu/min",
    "units/h": "u/h iu/h u/hr units/hr units/hour",
    "s": "sec secs second seconds",
    "ml": "cc millilitres milliliters",
    "l": "litres liters",
    "kg": "kgs kilograms",
    "lb": "lbs pounds [lb_av]",
    "in": "inch inches [in_i]",
    "m": "metres meters",
    "ph": "[ph] units phunits",
}
SPELT = {spelling: unit for unit, text in _SPELLINGS.items() for spelling in text.split()}
"""Other spellings of a unit, once they are tidied."""


def plain_unit(text: str) -> str:
    """One spelling for each unit: `µmol/L`, `umol/l` and `mcmol/L` are all `umol/l`."""
    unit = re.sub(r"\s", "", unicodedata.normalize("NFKD", text).lower())
    unit = re.sub(r"^[°˚o](?=[cf])|deg(rees?|\.)?|^[x×*](?=10)", "", unit)
    unit = re.sub(r"μ|micro|mc(?=[gklm])", "u", unit)
    unit = re.sub(r"(?<=10)(\*\*?|e)(?=\d)", "^", unit.replace("m^3", "m3"))
    return SPELT.get(unit, unit)
