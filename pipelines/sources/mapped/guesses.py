"""What a heading or a test's name probably stands for."""

import re

from pipelines.config.catalogue import VARIABLES
from pipelines.config.eicu import EICU_NAMES
from pipelines.config.mapping import BLOOD_PRESSURE
from pipelines.config.units import plain_unit
from pipelines.sources.formats.words import OXYGEN_DEVICE

_KEYS = {
    "stay_id": r"(icu ?)?stay( id)?|encounter.*|visit( id| no| number)?|episode.*|"
    r"admission (id|no|number)|hadm id|csn|case( id| no)?",
    "subject_id": r"subject( id)?|patient( id| no| number)?|mrn|pat id|"
    r"person id|hospital (no|number)|nhs.*",
    "start_time": r"(icu|unit) ?(in|admi\w+|entry).*|start.*|in ?time|"
    r"admi(t|tted|ssion)( (date ?time|time|date|at))?",
    "end_time": r"(icu|unit) ?(out|discharge\w*|exit).*|end.*|out ?time|"
    r"discharged?( (date ?time|time|date|at))?",
    "birth_date": r"dob|birth ?date|date of birth|born",
    "age": r"age( .*)?",
    "sex": r"sex|gender",
    "care_unit": r"(care )?unit|ward|department",
    "hospital": r"hospital|site|centre|center",
    "date": r"(\w+ )?(date|day)",
    "time": r"(\w+ ?)?(date ?time|time(stamp)?|clock)|time of day|"
    r"(taken|recorded|observed|collected|charted|drawn|sampled)( at)?",
    "known": r"(resulted|reported|verified)( at| time)?|result time|store ?time|"
    r"known( at| time)?",
    "event_id": r"(event|result|observation|obs|reading|measurement) ?(id|no|number)",
    "variable": r"(test|variable|analyte|parameter|item|component|code)( name| code)?",
    "value": r"(numeric )?(result|value)( value)?",
    "unit": r"units?|uom",
}  # fmt: skip
_OTHER_NAMES = {
    "heart_rate": "pulse|pulse rate", "respiratory_rate": "rr|resp rate|respirations",
    "spo2": "sats|sat|o2 sat|oxygen sat", "creatinine": "crea|creat|cr", "lactate": "lac|lact",
    "hemoglobin": "hb|haemoglobin", "platelets": "plt", "white_cells": "wcc|leukocytes",
    "glucose": "gluc|glu", "bilirubin": "bili", "urea_nitrogen": "urea",
    "avpu": "acvpu|consciousness",
    OXYGEN_DEVICE: "oxygen device|o2 device|o2 delivery|oxygen delivery|o2 delivery device",
    BLOOD_PRESSURE: "bp|nibp|blood pressure",
}  # fmt: skip


def words_of(heading: str) -> str:
    """Without a unit in brackets."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"[(\[].*", "", heading).lower()))


_VARIABLES = (
    {words_of(name): variable for (_, name), variable in EICU_NAMES.items()}
    | {
        words_of(name): each.name
        for each in VARIABLES.values()
        for name in (*each.challenge, each.title, each.name)
    }
    | {name: variable for variable, names in _OTHER_NAMES.items() for name in names.split("|")}
)


def guess_columns(headings: list[str], *keys: str) -> dict[str, str]:
    """Each key's heading. No heading serves twice."""
    found: dict[str, str] = {}
    for key in keys:
        fits = (each for each in headings if re.fullmatch(_KEYS[key], words_of(each)))
        if heading := next((each for each in fits if each not in found.values()), None):
            found[key] = heading
    return found


def guess_variable(name: str) -> tuple[str, str | None] | None:
    """The variable, and the unit if the name has one of its units in brackets."""
    if not (variable := _VARIABLES.get(words_of(name))):
        return None
    unit = re.search(r"[(\[](.+)[)\]]", name)
    is_known = (
        unit and variable in VARIABLES and plain_unit(unit[1]) in VARIABLES[variable].all_units
    )
    return variable, unit[1] if unit and is_known else None
