"""Names as people write them, and as Earlyward keeps them."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator

from pipelines.runtime.errors import UserError

_LONGEST_LABEL = 80


def plain_name(text: str) -> str:
    """`Stay ID` and `STAY_ID` both mean `stay_id`."""
    plain = unicodedata.normalize("NFKC", re.sub(r"[\0\ufeff\u200b]", "", text))
    return re.sub(r"[\s_-]+", "_", plain.strip().lower())


Name = Annotated[str, AfterValidator(plain_name)]


def one_line(label: str) -> str:
    label = " ".join(label.split())
    if not label or len(label) > _LONGEST_LABEL or not label.isprintable():
        raise ValueError(f"give a name of up to {_LONGEST_LABEL} characters")
    return label


def checked_name(name: str) -> str:
    """A study's name becomes a folder and a Dagster partition, so it is kept plain."""
    if not re.fullmatch(r"\w([\w.-]{0,78}\w)?", name):
        raise UserError(
            f"{name!r} cannot name a study. Use up to 80 letters, digits and underscores, "
            "with hyphens or dots between them."
        )
    return name


def nearest(wrong: str, choices: Iterable[str]) -> str:
    """A sentence, after a space, that offers the choice that is most like it. Or nothing."""
    by_name = {plain_name(choice): choice for choice in choices}
    found = difflib.get_close_matches(plain_name(wrong), by_name, n=1, cutoff=0.5)
    return f" The nearest is {by_name[found[0]]!r}." if found else ""
