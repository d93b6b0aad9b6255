"""The bedside observations that are charted in words. Unknown words are never guessed at."""

import re

OXYGEN_DEVICE, SUPPLEMENTAL_OXYGEN = "oxygen_device", "supplemental_oxygen"

_AVPU = (
    "a|alert",
    "c|(new )?confus(ed|ion)",
    "v|voice|verbal",
    "p|pain",
    "u|unresponsive",
)
_AIR = (
    r"(on |breathing )?((room|ambient) ?)?air|r ?a|a|none|nil|no|n|false|"
    r"(no|off|not on)( supplemental)? (oxygen|o2|device)|none room air|room air none"
)
_OXYGEN = (
    r"yes|y|true|(on |supplemental )?(oxygen|o2)|(.* )?("
    r"cannulae?|cannulas|prongs|nasal specs|nc|(face ?)?mask|venturi|ventimask|reservoir|"
    r"non ?rebreath(er|e|ing)?|nrbm?|(high|hi) ?flow|hfnc|hfno|hhfnc|optiflow|airvo|vapotherm|"
    r"oxymizer|oxymask|face tent|trach(eostomy)? collar|t piece|cpap|bipap|niv|nippv|"
    r"vent|ventilator|ventilated|ventilation|endotracheal tube|ett|intubated"
    r")( .*)?|\d+( \d+)? ?(l|lpm|l min)( ?(nc|o2))?"
)
_IN_DOUBT = r"\b(no|not|off|none|air|ra|removed|refused|declined|weaned|standby)\b|^0+( 0+)? ?l"


def avpu(cell: str) -> int | None:
    """From 0 for alert to 4 for unresponsive."""
    text = _plain(cell).removeprefix("responds to ")
    return next((level for level, words in enumerate(_AVPU) if re.fullmatch(words, text)), None)


def on_oxygen(cell: str) -> int | None:
    """0 for room air and 1 for a device. "Mask off" and "CPAP on air" are neither."""
    text = _plain(cell)
    if re.fullmatch(_AIR, text):
        return 0
    return 1 if re.fullmatch(_OXYGEN, text) and not re.search(_IN_DOUBT, text) else None


def _plain(cell: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", cell.lower()))
