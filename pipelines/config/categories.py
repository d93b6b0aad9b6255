"""One vocabulary for the categories that each source spells in its own way."""

import re

# fmt: off
CATEGORIES = {
    "care_unit": {
        "medical-surgical": r"med.*surg|micu.sicu",
        "cardiac surgery": r"cardiac (surg|vasc)|cardiothor|csru|cvicu|cticu|csicu",
        "cardiac": r"coronary|cardiac|ccu",
        "neurological": r"neuro",
        "surgical": r"surg|sicu|trauma",
        "medical": r"medic|micu",
    },
    "ethnicity": {
        "": r"unknown|unable|declined|not specified",
        "hispanic": r"hispanic|latin|south american",
        "black": r"black|african",
        "white": r"white|caucasian|portuguese",
        "asian": r"asian",
        "native american": r"native american|american indian",
    },
    "admission_type": {
        "planned": r"elective|same day",
        "unplanned": r"emer|urgent|observation",
    },
}
"""For each column, the common words and their patterns. The first pattern that matches counts, and
the word "" stands for not recorded. Any other category keeps its name, in lower case."""
# fmt: on


def common_word(column: str, category: str) -> str | None:
    category, patterns = category.lower(), CATEGORIES[column].items()
    return next((word or None for word, each in patterns if re.search(each, category)), category)
