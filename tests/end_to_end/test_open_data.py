"""Real, open data against figures from an independent row-by-row computation."""

import re

import pandas as pd
import pytest
from hospital import earlyward

pytestmark = pytest.mark.slow

FIVE = {"heart_rate", "respiratory_rate", "systolic_bp", "diastolic_bp", "mean_bp"}


def figures(study):
    labels = pd.read_parquet(study / "cohort.parquet")["label"]
    hourly = pd.read_parquet(study / "hourly.parquet")
    assert set(hourly["variable"]) >= FIVE
    assert hourly["variable"].nunique() in ([5] if "thesis" in study.name else range(28, 70))
    heart_rate = hourly.loc[hourly["variable"] == "heart_rate", "value"]
    return len(labels), labels.sum(), len(heart_rate), round(heart_rate.mean(), 3)


def test_the_mimic_iii_demo(open_data, tmp_path):
    source = ["--source", open_data / "mimic-iii-demo", "--workspace", tmp_path]
    for command, task, n_positive in ("extract", "mrsa", 11), ("run --quick", "mortality", 38):
        result = earlyward(*command.split(), *source, "--task", task)
        assert result.exit_code == 0, result.output
        study = tmp_path / "studies" / f"{task}-thesis"
        assert figures(study) == (125, n_positive, 1115, 86.492)
    assert pd.read_csv(study / "metrics.csv").groupby(["model", "repeat"]).ngroups == 6 * 10
    report = (study / "report.html").read_text()
    assert "too small" in report.partition('class="answer"')[0]
    assert "synthetic" not in report.lower()


def test_the_mimic_iii_demo_under_the_clinical_protocol(open_data, tmp_path):
    source = ["--source", open_data / "mimic-iii-demo", "--workspace", tmp_path]
    result = earlyward("run", *source, "--protocol", "clinical", "--quick", "--repeats", 2)
    assert result.exit_code == 0, result.output
    assert figures(tmp_path / "studies/mortality-clinical") == (123, 36, 868, 86.610)
    assert figures(tmp_path / "studies/mrsa-clinical") == (118, 6, 837, 86.996)


def test_the_mimic_iv_demo_whose_mrsa_cohort_is_too_small(open_data, tmp_path):
    result = earlyward("extract", "--source", open_data / "mimic-iv-demo", "--workspace", tmp_path)
    assert re.search(r"Error.*mrsa-thesis.*too small", result.output)
    assert figures(tmp_path / "studies/mortality-thesis") == (128, 15, 1183, 90.233)
    assert figures(tmp_path / "studies/mrsa-thesis")[0] == 128


def test_challenge_2012_under_the_thesis_protocol(open_data, tmp_path):
    source = ["--source", open_data / "physionet-2012", "--workspace", tmp_path]
    result = earlyward("run", *source, "--quick", "--repeats", 2)
    assert result.exit_code == 0, result.output
    hourly = pd.read_parquet(tmp_path / "studies/mortality-thesis/hourly.parquet")
    assert set(hourly["variable"]) == FIVE - {"respiratory_rate"} | {"temperature"}
    assert hourly["stay_id"].nunique() > 7800
