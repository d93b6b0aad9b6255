"""What a source holds that no variable reads."""

from collections.abc import Collection, Mapping

import pandas as pd

from pipelines.config.catalogue import VARIABLES, VITAL_SIGNS

PLACES = {"chart": "Charted", "lab": "Laboratory", "output": "Outputs"}
_ROWS_TO_JUDGE, _LISTED = 10, 10


def unread_items(items: pd.DataFrame, names: Mapping[str, str], min_cell: int) -> pd.DataFrame:
    """`place, item, share`: the commonest of each place, then the rest. From `source_items`."""
    rows = []
    for place, own in items.groupby("place"):
        unread = own[own["variable"].isna()].sort_values("n_rows", ascending=False)
        is_common = unread["n_patients"].fillna(unread["n_rows"]) >= min_cell
        listed, total = unread[is_common].dropna(subset="item")[:_LISTED], own["n_rows"].sum()
        counts = {
            f"{names[item]} ({item})" if item in names else item: n
            for item, n in zip(listed["item"], listed["n_rows"], strict=True)
        }
        counts["All other unread items"] = unread["n_rows"].sum() - listed["n_rows"].sum()
        title = PLACES[str(place)]
        rows += [(title, item, round(n / total, 3)) for item, n in counts.items() if n]
    return pd.DataFrame(rows, columns=["place", "item", "share"])


def yields(items: pd.DataFrame, readings: pd.DataFrame, read: Collection[str]) -> pd.DataFrame:
    """One row: whether the laboratory's rows gave any result, and the chart's any vital sign.

    Each is null if there are too few such rows to judge, or if the study reads none.
    """
    labs = [name for name, each in VARIABLES.items() if each.lab and not each.chart]
    found = {}
    for column, place, names in ("has_labs", "lab", labs), ("has_vitals", "chart", VITAL_SIGNS):
        held, own = items[items["place"] == place], readings[readings["variable"].isin(names)]
        is_known = held["variable"].notna() if place == "lab" else held["variable"].isin(names)
        n_read, n_blank = own["n_rows"].sum(), own["n_without_number"].sum()
        is_judged = held["n_rows"].sum() >= _ROWS_TO_JUDGE and not {*read}.isdisjoint(names)
        is_blank = n_blank == n_read >= _ROWS_TO_JUDGE
        found[column] = bool(is_known.any() and not is_blank) if is_judged else None
    return pd.DataFrame([found])


NO_YIELD = {
    "has_labs": "The source has laboratory rows, and none gives a result that Earlyward knows.",
    "has_vitals": "The source has charted rows, and none gives a vital sign that Earlyward knows.",
}
NO_YIELD_FIX = (
    "The source may write its codes, names or numbers differently. Describe them in a mapping."
)
