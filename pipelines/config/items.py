"""MIMIC's items that are more than a number in their variable's unit."""

ITEM_UNITS = {678: "°F", 223761: "°F", 920: "in"}

SPECIMEN_ITEMIDS = (50800, 52033)
"""They say where a blood gas was drawn, in MIMIC-III and in MIMIC-IV."""

_ROLES = {
    # The chart's items into which the laboratory's results are copied.
    "copy": (811, 1529, 220621, 226537),
    "part of gcs": (184, 220739, 723, 223900, 454, 223901),
    "arterial": (50802, 50817, 50818, 50820, 50821),
    "specimen": SPECIMEN_ITEMIDS,
    "ventilator mode": (720, 223849, 229314),
    "oxygen device": (467, 226732),
    # Any entry means that dialysis is running.
    "running": (152, 227290),
    "irrigant in": (227488,),
    "irrigant out": (227489, 226566),
    # Doses that are not by the kilogram.
    "by the minute": (30044, 30047, 30127),
}
ITEM_ROLES = {itemid: role for role, itemids in _ROLES.items() for itemid in itemids}
"""The SQL in `staging/mimic/` goes by these, and names no itemid."""

_GAS_ANALYSER = {*range(50800, 50829), 52024, 52027, 52028, 52434, 52442, 52452, 52455}
GAS_DELAY_MINUTES, LAB_DELAY_MINUTES = 6, 120
"""In the ICU stays of MIMIC-IV's demo, nine results in ten were stored so soon after their draw."""


def delay_of(itemid: int) -> int:
    """The minutes that a laboratory result takes, for a row that does not say."""
    return GAS_DELAY_MINUTES if itemid in _GAS_ANALYSER else LAB_DELAY_MINUTES


SCREENING_SWABS = (
    "(MRSA|VRE|CRE|CPE|ESBL|AUREUS|AURIS|& A) (SCREEN|SWAB)|INFECTION CONTROL|SURVEILLANCE|"
    "R/O VANCOMYCIN RESISTANT"
)
"""A pattern for the specimens and tests that look for carriage."""

ANTIBIOTICS = (
    "cillin|cef[a-z]|ceph[air]|penem|aztreonam|floxacin|thromycin|vancomycin|clindamycin|daptomycin|"
    "tobramycin|neomycin|streptomycin|fosfomycin|gentamicin|amikacin|cycline|linezolid|"
    "metronidazole|nitrofurantoin|trimethoprim|sulfameth|sulfadiazine|rifampin|colistin|polymyxin|"
    "chloramphenicol|quinupristin|augmentin|bactrim|cipro|flagyl|unasyn|zosyn|zithromax|"
    "ancef|avelox|azactam|cleocin|cubicin|invanz|keflex|levaquin|maxipime|merrem|primaxin|"
    "vancocin|zyvox"
)
"""A pattern for the names of drugs against bacteria."""
