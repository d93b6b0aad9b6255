"""Find the stays of hourly values. A stay's rows follow each other, so each is looked up once."""

import numpy as np
import pandas as pd


def runs_of_stays(hourly: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of one stay's rows starts, and how long it is."""
    ids, is_first = hourly["stay_id"].array, np.ones(len(hourly), bool)
    is_first[1:] = ids[1:] != ids[:-1]
    starts = np.flatnonzero(is_first)
    return starts, np.diff(starts, append=len(hourly))


def places_among(stays: pd.DataFrame, hourly: pd.DataFrame) -> np.ndarray:
    """Each row's stay, by its place in `stays`, or -1."""
    starts, lengths = runs_of_stays(hourly)
    found = pd.Index(stays["stay_id"]).get_indexer(pd.Index(hourly["stay_id"].iloc[starts]))
    return found.astype(np.int32).repeat(lengths)
