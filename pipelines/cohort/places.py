"""Find the stays of hourly values. A stay's rows follow each other, so each is looked up once."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd


def runs_of_stays(hourly: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of one stay's rows starts, and how long it is."""
    ids, is_first = hourly["stay_id"].array, np.ones(len(hourly), bool)
    is_first[1:] = ids[1:] != ids[:-1]
    starts = np.flatnonzero(is_first)
    return starts, np.diff(starts, append=len(hourly))


def with_places(
    stays: pd.DataFrame, hourly: Iterable[pd.DataFrame]
) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
    """Each batch, with each row's stay by its place in `stays`, or -1."""
    ids = pd.Index(stays["stay_id"])
    for batch in hourly:
        starts, lengths = runs_of_stays(batch)
        found = ids.get_indexer(pd.Index(batch["stay_id"].iloc[starts].to_numpy()))
        yield batch, found.astype(np.int32).repeat(lengths)


def columns_among(variables: Iterable[str], hourly: pd.DataFrame) -> np.ndarray:
    """Each row's variable, by its place among these, or -1."""
    coded = hourly["variable"].astype("category").cat
    return pd.Index(variables).get_indexer(coded.categories)[coded.codes.to_numpy()]
