"""Verdicts follow from the scores, and the command writes its report."""

import numpy as np
import pandas as pd
import pytest
from hospital import earlyward

from pipelines.reproduction.earliest import sweeps
from pipelines.reproduction.earliest.claims import judge
from pipelines.reproduction.earliest.results import BASELINES, Results
from pipelines.reproduction.earliest.simple_signal import DISTRIBUTIONS, least_cost

LAMBDAS = (0, 0.014, 0.03, 0.05, 0.15)
FIELDS = ["model", "setting", "earliness", "accuracy", "rmse"]


def scores(lead, steps=(10, 8, 5.5, 3, 1), rmse=(3, 0.5, 2, 4, 7), noise=0.001):
    """Baselines whose accuracy is 0.5 + 0.4 × earliness, and EARLIEST `lead` above that."""
    rows = [(name, k, k / 10, 0.5 + 0.04 * k, 3) for name in BASELINES for k in range(1, 11)]
    rows += [
        ("earliest", lam, k / 10, 0.5 + 0.04 * k + lead, error)
        for lam, k, error in zip(LAMBDAS, steps, rmse, strict=True)
    ]
    table = pd.DataFrame(rows, columns=FIELDS).merge(pd.Series(range(4), name="repeat"), "cross")
    table["accuracy"] += noise * (-1) ** table["repeat"] * (table["model"] == "earliest")
    return table.assign(split="test")


def verdicts(table, name="ItalyPowerDemand"):
    signals = {distribution: Results(distribution, table) for distribution in DISTRIBUTIONS}
    return [claim.verdict for claim in judge(signals, Results(name, table))]


def test_every_claim_can_hold_and_can_fail():
    assert verdicts(scores(lead=0.05)) == ["holds"] * 7
    assert verdicts(scores(lead=-0.05, steps=[5] * 5, rmse=[4] * 5)) == ["fails"] * 7


def test_a_lead_within_chance_is_no_win():
    found = verdicts(scores(lead=0.02, noise=0.1))
    assert (found[0], found[5], found[6]) == ("fails", "fails", "holds")


def test_a_jump_is_not_smooth_control():
    assert verdicts(scores(lead=0.05, steps=(10, 9, 9, 1, 1)))[1] == "partly holds"


def test_halting_that_follows_lambda_without_learning_is_no_control():
    assert verdicts(scores(lead=0))[1] == "fails"


def test_other_data_judge_no_claim():
    assert verdicts(scores(lead=0.05), name="GunPoint")[5:] == ["not tested"] * 2


def test_a_setting_is_chosen_on_validation_series():
    test = scores(lead=0)
    validation = test.assign(split="validation", accuracy=1.0 * np.isclose(test["earliness"], 0.3))
    costs = Results("", pd.concat([test, validation])).costs(time_cost=0.1)
    assert costs["lstm_s"] == pytest.approx(1 - 0.62 + 0.03)


def test_the_least_cost_by_hand():
    assert least_cost("uniform", 0.1) == pytest.approx(0.1 * 0.775)
    assert least_cost("uniform", 10) == pytest.approx(0.45 + 1)


def test_a_bad_file_is_refused_before_any_training(tmp_path, monkeypatch):
    monkeypatch.delattr(sweeps, "run_jobs")
    (tmp_path / "a.ts").write_text("<html>Not found</html>")
    result = earlyward("reproduce", "earliest", "--data", tmp_path, "--workspace", tmp_path / "w")
    assert result.exit_code == 1
    assert "Line 1 of" in result.output


@pytest.mark.slow
@pytest.mark.parametrize("with_data", [False, True])
def test_a_quick_run_writes_its_report(tmp_path, open_data, with_data):
    data = ["--data", open_data / "ucr" / "ItalyPowerDemand"] * with_data
    result = earlyward("reproduce", "earliest", "--quick", "--workspace", tmp_path, *data)
    assert result.exit_code == 0, result.output
    page = (tmp_path / "reproductions" / "earliest" / "report.html").read_text(encoding="utf-8")
    assert page.count('src="data:image/png') == 3 + with_data
    assert ("reproduce earliest --data" in page) != with_data
    assert "quick run" in page.partition("<h2>")[0]
    assert ">nan" not in page
