"""Phrases that every protocol's headline uses."""

import math

from pipelines.reporting.formats import Row, interval, known, number, only
from pipelines.reporting.report import Results


def on_test_stays(results: Results) -> str:
    n_stays = only(results.tables["test_set"]).n_stays
    return f"On {number(n_stays, 0) if known(n_stays) else 'its few'} test stays"


def auroc_of(row: Row, decimals: int = 3) -> str:
    return f"an AUROC of {number(row.value, decimals)} (95% interval {interval(row, decimals)})"


def too_few(results: Results) -> str:
    """Begins a sentence on what a test set with a small class cannot show."""
    return (
        f"Fewer than {results.study.min_cell} test patients are in the rarer class, which is too "
        "few to say"
    )


def says_something(share: Row) -> bool:
    """Whether it has a value, or a range that is narrower than 0 to 100%."""
    return known(share.value) or share.low > 0 or share.high < 1


def amount(row: Row, decimals: int = 1) -> str:
    """The value, or the range of one that is rounded."""
    if known(row.value) or not known(row.low):
        return number(row.value, decimals)
    steps = 10**decimals
    ends = math.floor(round(row.low * steps, 6)), math.ceil(round(row.high * steps, 6))
    return " to ".join(number(end / steps, decimals) for end in ends)
