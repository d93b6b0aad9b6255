"""What a trial watches for drift: each input's values and frequency, the risks and the alerts."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import logit

from pipelines.config.catalogue import variable_named
from pipelines.evaluation.weekly_drift import Rows, Signal, drift_table
from pipelines.features.preparation import Preparation

_LEAST_PATIENTS = 11
_OFTEN_CHARTED = 0.2
"""Of the training hours. An input that was so common, and that a whole week lacks, has stopped."""
_SELDOM_CHARTED = 0.01
"""Training says too little about the range of a rarer input."""


def weekly_drift(
    log: pd.DataFrame, values: np.ndarray, prepared: Preparation, min_cell: int
) -> pd.DataFrame:
    """`values` are the inputs of each row of `log`, which has `week` and any known `target`."""
    in_trial = (log["week"] >= 0).to_numpy()
    log, values = log[in_trial], values[in_trial]
    rows = Rows(log["week"].to_numpy(), log["hour"].to_numpy(), pd.factorize(log["subject_id"])[0])
    risks = log["risk"].to_numpy()
    signals = [
        *_of_inputs(rows, values, (log["stay"] >= 0).to_numpy(), prepared),
        Signal("risk", "risks", logit(risks.clip(1e-9, 1 - 1e-9))),
        Signal("alert", "alert_rate", log["alert"].to_numpy(float), is_rate=True),
        Signal("risk", "calibration", log["target"].to_numpy(float), is_rate=True, weights=risks),
    ]
    return drift_table(rows, signals, min_cell)


def _of_inputs(
    rows: Rows, values: np.ndarray, is_listed: np.ndarray, prepared: Preparation
) -> Iterator[Signal]:
    """Nothing is known of the inputs of a stay that the source no longer lists."""

    def patients_by_week(among: np.ndarray) -> np.ndarray:
        counts = pd.Series(rows.patient[among]).groupby(rows.week[among]).nunique()
        return counts.reindex(range(rows.week.max(initial=-1) + 1), fill_value=0).to_numpy()

    n_patients, scores = patients_by_week(is_listed), prepared.normal_scores(values)
    for column, name in enumerate(prepared.variables):
        own, quantiles = values[:, column], prepared.quantiles[:, column]
        is_measured = ~np.isnan(own)
        n_measured = patients_by_week(is_measured)
        # Hospitals differ in their habits, so only what no habit explains is held against training.
        n_usual = patients_by_week(
            (own >= quantiles[0] * (1 - 1e-6)) & (own <= quantiles[-1] * (1 + 1e-6))
        )
        is_judged = quantiles[0] < quantiles[-1] and not variable_named(name).is_amount
        is_judged &= prepared.charted[column] >= _SELDOM_CHARTED
        # All weeks so far must agree, or a mere difference in habit would be flagged now and then.
        is_foreign = (n_usual < n_measured / 10) & (n_usual.cumsum() < n_measured.cumsum() / 10)
        is_foreign &= is_judged & (n_measured >= _LEAST_PATIENTS)
        is_gone = (prepared.charted[column] >= _OFTEN_CHARTED) & (n_measured == 0)
        yield Signal(name, "values", scores[:, column].astype(float), has_failed=is_foreign)
        yield Signal(
            name, "frequency", np.where(is_listed, is_measured, np.nan), is_rate=True,
            has_failed=is_gone & (n_patients >= _LEAST_PATIENTS),
        )  # fmt: skip
