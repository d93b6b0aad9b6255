"""Split a cohort 80/10/10 by patient, and balance the classes in each split if asked."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipelines.cohort.copies import patient_groups
from pipelines.cohort.holdouts import (
    BY_HOSPITAL,
    folds_by,
    held_out,
    n_hospitals,
    periods,
    validation_hospitals,
)
from pipelines.runtime.batches import Batches
from pipelines.runtime.errors import UserError

SPLITS = TRAIN, VALIDATION, TEST = "train", "validation", "test"
N_TENTHS = 10
HELD_OUT_SHARE = 1 / N_TENTHS


@dataclass(frozen=True)
class Splits:
    drawn: pd.DataFrame
    """`repeat, stay_id, split`"""
    groups: pd.DataFrame
    """For each stay of the cohort, `is_copy`, and the `subject_id` that it was split by."""
    final: int | None = None
    """If each place is left out in turn, a last repeat on all of them makes the deployed model."""

    @property
    def tested(self) -> pd.DataFrame:
        """Of the repeats whose results are reported."""
        return self.drawn[self.drawn["repeat"] != self.final]


def split_cohort(
    stays: pd.DataFrame,
    hourly: Batches,
    repeats: int | None,
    seed: int,
    balance: bool,
    by: str = "random",
    test_on: Sequence[str] = (),
) -> Splits:
    """Stays that are copies of each other count as one patient's."""
    groups = patient_groups(stays, hourly)
    grouped = stays.assign(subject_id=groups["subject_id"])
    if repeats:
        return Splits(draw_splits(grouped, repeats, seed, balance, by, test_on), groups)
    n_places = int(folds_by(grouped, by).max()) + 1
    tested = draw_splits(grouped, n_places, seed, balance, by)
    final = draw_splits(grouped, 1, seed, balance).assign(repeat=n_places)
    return Splits(pd.concat([tested, final], ignore_index=True), groups, n_places)


def draw_splits(
    cohort: pd.DataFrame,
    repeats: int,
    seed: int,
    balance: bool = True,
    by: str = "random",
    test_on: Sequence[str] = (),
) -> pd.DataFrame:
    """One row per repeat and drawn stay: `repeat, stay_id, split`.

    As in 10-fold cross-validation, each repeat tests another tenth of the patients.
    """
    drawn = []
    for repeat in range(repeats):
        turn = repeat % N_TENTHS
        salt = f"{seed}/{repeat - turn}/patient"
        if by == "random":
            split = cohort["subject_id"].map(_split_patients(_strata(cohort), salt, turn))
        elif by == "time":
            split = _by_time(cohort, periods(cohort, repeat))
        else:
            split = _by_place(cohort, by, held_out(cohort, by, repeat, test_on), salt, turn)
        stays = cohort.assign(repeat=repeat, split=split).dropna(subset="split")
        if len(stays[["split", "label"]].drop_duplicates()) < 2 * len(SPLITS):
            tested = stays.loc[stays["split"] == TEST, by].unique() if by == "source" else []
            which = f"the repeat that tests {tested[0]}" if len(tested) else f"repeat {repeat}"
            raise UserError(
                f"Split by {by}, {which} lacks a class in training, validation or test. "
                "In studies.toml, choose another `split`, fewer `repeats`, or what to `test_on`."
            )
        drawn.append(_balance(stays, salt=f"{seed}/{repeat}/stay") if balance else stays)
    splits = pd.concat(drawn)[["repeat", "stay_id", "split"]]
    return splits.sort_values(["repeat", "stay_id"], ignore_index=True)


def draw_halves(cohort: pd.DataFrame, seed: int) -> np.ndarray:
    """Whether each stay is in the second of two halves, by patient and stratified."""
    ever = cohort.groupby("subject_id")["label"].max()
    ever = ever.iloc[_hash_order(ever.index, f"{seed}/half")]
    return cohort["subject_id"].map(ever.groupby(ever).cumcount() % 2 == 1).to_numpy(bool)


def nested_shares(cohort: pd.DataFrame, seed: int) -> np.ndarray:
    """For each stay, the least share of the patients that includes it, stratified by outcome."""
    ever = cohort.groupby("subject_id")["label"].max()
    ever = ever.iloc[_hash_order(ever.index, f"{seed}/share")]
    return (
        cohort["subject_id"].map(ever.groupby(ever).rank(method="first", pct=True)).to_numpy(float)
    )


def _by_time(cohort: pd.DataFrame, period: pd.Series) -> pd.Series:
    """A patient belongs to the split of their first stay, and their stays in later ones to none."""
    period = period.clip(lower=-2)
    is_with_first = period == period.groupby(cohort["subject_id"]).transform("min")
    return period.map({-2: TRAIN, -1: VALIDATION, 0: TEST}).where(is_with_first)


def _by_place(cohort: pd.DataFrame, by: str, is_test: pd.Series, salt: str, turn: int) -> pd.Series:
    """A patient's stays at other places than the one that holds them out are in no split."""
    others = cohort[~cohort["subject_id"].isin(cohort.loc[is_test, "subject_id"])]
    if others["subject_id"].nunique() < cohort.loc[~is_test, "subject_id"].nunique() / 10:
        raise UserError(
            f"Split by {by}, the patients to test are also those of the other places, "
            "under the same ids or as copies of their stays. Hardly anyone is left to train on."
        )
    if by in BY_HOSPITAL:
        order = _hash_order(pd.RangeIndex(n_hospitals(others)), f"{salt}/{turn}")
        if (is_aside := validation_hospitals(others, order)).any():
            is_seen = others["subject_id"].isin(others.loc[is_aside, "subject_id"])
            split = pd.Series(TRAIN, others.index).mask(is_seen).mask(is_aside, VALIDATION)
            return split.reindex(cohort.index).mask(is_test, TEST)
    split_of = _split_patients(_strata(others), salt, turn).replace(TEST, TRAIN)
    return cohort["subject_id"].map(split_of).mask(is_test, TEST)


def _strata(cohort: pd.DataFrame) -> pd.Series:
    """Of patients, such that a share of each stratum gives every split both classes."""
    labels = cohort.groupby("subject_id")["label"]
    ever, always = labels.max(), labels.min()
    n_positive, n_negative = int(ever.sum()), int((ever == 0).sum())
    if min(n_positive, n_negative) >= len(SPLITS):
        return ever
    # With many stays each, nearly every patient may have had the outcome in one and not in another.
    if (ever != always).sum() >= len(SPLITS):
        return ever + always
    raise UserError(
        f"The cohort is too small to split: of its patients, {n_positive} had the outcome and "
        f"{n_negative} did not. Training, validation and test each need both kinds, so at "
        f"least {len(SPLITS)} of each. Use a larger source."
    )


def _split_patients(strata: pd.Series, salt: str, turn: int) -> pd.Series:
    strata = strata.iloc[_hash_order(strata.index, salt)]
    split = pd.Series(TRAIN, index=strata.index)
    for own in strata.groupby(strata).indices.values():
        tenths = _tenths(len(own))
        # A stratum with fewer than ten patients has fewer tenths, which come round again.
        split.iloc[own[tenths[(turn + 1) % len(tenths)]]] = VALIDATION
        split.iloc[own[tenths[turn % len(tenths)]]] = TEST
    return split


def _tenths(n_patients: int) -> list[np.ndarray]:
    """The first two are rounded alike, and the other eight share the rest."""
    size = max(1, round(n_patients * HELD_OUT_SHARE))
    first, second, rest = np.split(np.arange(n_patients), [size, 2 * size])
    return [each for each in (first, second, *np.array_split(rest, N_TENTHS - 2)) if len(each)]


def _balance(stays: pd.DataFrame, salt: str) -> pd.DataFrame:
    """In each split, keep the rarer class and draw as many stays of the other."""
    stays = stays.iloc[_hash_order(pd.Index(stays["stay_id"]), salt)]
    n_rarer = stays.groupby(["split", "label"]).size().groupby("split").min()
    return stays[stays.groupby(["split", "label"]).cumcount() < stays["split"].map(n_rarer)]


def _hash_order(ids: pd.Index, salt: str) -> np.ndarray:
    """A shuffle in which two ids keep their order, whatever other ids come or go."""
    hashes = b"".join(hashlib.sha256(f"{salt}/{id}".encode()).digest()[:8] for id in ids.tolist())
    return np.argsort(np.frombuffer(hashes, ">u8"), kind="stable")
