"""Find stays that are copies of each other, under whatever ids and at whatever times."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from pipelines.cohort.places import columns_among, runs_of_stays, with_places
from pipelines.cohort.pooling import SOURCE
from pipelines.config.catalogue import VITAL_SIGNS
from pipelines.runtime.batches import Batches

_RUN, _MAX_VALUES = 8, 160
"""Stays are compared by runs of so many hourly values, among their first so many."""
_MARGIN = 4
"""In nats: two real stays share a run that counts about once in fifty cohorts."""
_ALIKE = 0.03


def patient_groups(stays: pd.DataFrame, hourly: Batches) -> pd.DataFrame:
    """For each stay, `is_copy`, and the `subject_id` that it shares with its copies' patients."""
    pairs = [_copied_pairs(stays, hourly)]
    if SOURCE in stays:
        # Two editions of one database time their laboratory results differently.
        vitals = hourly.map(lambda batch: batch[batch["variable"].isin(VITAL_SIGNS)])
        pairs += [_copied_pairs(stays, vitals), _same_entries(stays, vitals)]
    original, copy = np.concatenate(pairs, axis=1)
    patient, ids = pd.factorize(stays["subject_id"], sort=True)
    links = coo_array(
        (np.ones(len(copy)), (patient[original], patient[copy])), shape=(len(ids),) * 2
    )
    group = connected_components(links, directed=False)[1]
    first = pd.Series(range(len(ids))).groupby(group).transform("min").to_numpy()
    is_copy = np.isin(np.arange(len(stays)), copy)
    return pd.DataFrame({"subject_id": ids[first[patient]], "is_copy": is_copy})


def _copied_pairs(stays: pd.DataFrame, hourly: Batches) -> tuple[np.ndarray, np.ndarray]:
    """Two stays are copies if they share a third of the runs of the one that has fewer."""
    batches = list(_telling_runs(stays, hourly))
    n_runs = _counts(batches, "stay", len(stays))
    hashes = np.concatenate([each["run"] for each in batches])
    hashes.sort()
    repeated = pd.Index(np.unique(hashes[1:][hashes[1:] == hashes[:-1]]))
    runs = pd.concat(each[repeated.get_indexer(each["run"]) >= 0] for each in batches)
    runs = runs.assign(original=runs.groupby("run")["stay"].transform("min"))
    shared = runs[runs["stay"] != runs["original"]].value_counts(["original", "stay"]).reset_index()
    original, copy, count = shared.to_numpy(int).T
    is_copy = 3 * count >= np.minimum(n_runs[original], n_runs[copy])
    return original[is_copy], copy[is_copy]


def _same_entries(stays: pd.DataFrame, vitals: Batches) -> tuple[np.ndarray, np.ndarray]:
    """Stays of two sources that began at the same moment, and whose mean vital signs are alike.

    They may share no run of values, if only one source says when a value became known.
    """
    entries = stays[[SOURCE, "time_order"]].assign(stay=np.arange(len(stays)))
    entries = entries.drop_duplicates([SOURCE, "time_order"], keep=False)  # Made-up clocks.
    pairs = entries.merge(entries, on="time_order").query("stay_x < stay_y")
    first, second = pairs["stay_x"].to_numpy(), pairs["stay_y"].to_numpy()
    means = pd.concat(
        batch["value"].groupby([stay, columns_among(VITAL_SIGNS, batch)]).mean()
        for batch, stay in with_places(stays, vitals)
    )
    by_stay = means.unstack().reindex(range(len(stays))).to_numpy()
    apart = np.abs(by_stay[first] / by_stay[second] - 1)
    n_alike, n_unlike = (apart <= _ALIKE).sum(axis=1), (apart > _ALIKE).sum(axis=1)
    is_copy = (n_alike >= 4) & (n_unlike <= 1)
    return first[is_copy], second[is_copy]


def _telling_runs(stays: pd.DataFrame, hourly: Batches) -> Iterator[pd.DataFrame]:
    """`stay, run`: a hash of each run of values that is too unlikely to be shared by chance."""
    numbers = dict[str, int]()
    batches = [_first_values(*each, numbers) for each in with_places(stays, hourly)]
    n_of_variable = _counts(batches, "variable", len(numbers))
    n_of_token = pd.concat(each["token"].value_counts(sort=False) for each in batches)
    n_of_token = n_of_token.groupby(level=0, sort=False).sum()
    while batches:
        rows = batches.pop()
        stay, variable, token = (rows[name].to_numpy() for name in ("stay", "variable", "token"))
        code = n_of_token.index.get_indexer(pd.Index(token))
        surprise = np.log(n_of_variable[variable] / n_of_token.to_numpy()[code])
        # A value that merely stays as it was, as a paced heart's does, is no news.
        surprise[pd.Series(code).groupby([stay, variable]).diff().to_numpy() == 0] = 0
        run, total = np.zeros(len(token), np.uint64), np.zeros(len(token))
        for step in range(min(_RUN, len(token))):
            is_same_stay = stay[step:] == stay[: len(stay) - step]
            run[: len(stay) - step] += token[step:] * np.uint64(2 * step + 1) * is_same_stay
            total[: len(stay) - step] += surprise[step:] * is_same_stay
        is_telling = rows["starts_run"] & (total >= 2 * np.log(max(len(stays), 2)) + _MARGIN)
        yield pd.DataFrame({"stay": stay[is_telling], "run": run[is_telling]}).drop_duplicates()


def _counts(batches: list[pd.DataFrame], column: str, n: int) -> np.ndarray:
    return reduce(np.add, (np.bincount(each[column], minlength=n) for each in batches))


def _first_values(batch: pd.DataFrame, stay: np.ndarray, numbers: dict[str, int]) -> pd.DataFrame:
    """A `token` stands for a value of a variable. `numbers` gains the variables that are new."""
    starts, lengths = runs_of_stays(batch)
    is_early = np.arange(_MAX_VALUES) < lengths[:, None]
    rows = (starts[:, None] + np.arange(_MAX_VALUES))[is_early]
    codes, names = pd.factorize(batch["variable"].take(rows))
    variable = np.array([numbers.setdefault(n, len(numbers)) for n in names], np.uint16)[codes]
    # A stay with fewer values than a run has the one run of them all.
    n_runs = (is_early.sum(axis=1, keepdims=True) - _RUN).clip(0) + 1
    columns = {
        "stay": stay[rows],
        "variable": variable,
        "token": pd.util.hash_array(batch["value"].to_numpy()[rows].round(6)) + variable,
        "starts_run": (np.arange(_MAX_VALUES) < n_runs)[is_early],
    }
    return pd.DataFrame(columns, copy=False)
