"""Real, open data against figures from an independent row-by-row computation."""

import pandas as pd
import pytest
from hospital import earlyward

pytestmark = pytest.mark.slow

FIVE = {"heart_rate", "respiratory_rate", "systolic_bp", "diastolic_bp", "mean_bp"}


def figures(study):
    labels = pd.read_parquet(study / "cohort.parquet")["label"]
    hourly = pd.read_parquet(study / "hourly.parquet")
    assert set(hourly["variable"]) == FIVE
    heart_rate = hourly.loc[hourly["variable"] == "heart_rate", "value"]
    return len(labels), labels.sum(), len(heart_rate), round(heart_rate.mean(), 3)


def test_the_mimic_iii_demo(open_data, tmp_path):
    result = earlyward("run", "--source", open_data / "mimic-iii-demo", "--workspace", tmp_path)
    assert result.exit_code == 0, result.output
    for task, n_positive in ("mortality", 38), ("mrsa", 11):
        study = tmp_path / "studies" / f"{task}-thesis"
        assert figures(study) == (125, n_positive, 1115, 86.492)
        assert len(pd.read_csv(study / "metrics.csv")) == 6 * 10 * 10
        report = (study / "report.html").read_text()
        assert "too small to mean anything" in report
        assert "synthetic" not in report.lower()
