"""A paper's claim, and what the runs say of it."""

from typing import Literal, NamedTuple

Verdict = Literal["holds", "partly holds", "unclear", "fails", "not tested"]
Judgement = tuple[Verdict, str]
"""A verdict and its evidence."""


class Claim(NamedTuple):
    text: str
    verdict: Verdict
    evidence: str
    rule: str = ""
    """How it is judged, if the text does not say."""


def verdict_of(*conditions: bool) -> Verdict:
    return "holds" if all(conditions) else "partly holds" if any(conditions) else "fails"
