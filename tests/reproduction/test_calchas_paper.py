"""The waveform problem, the judging of claims, and `earlyward reproduce calchas`."""

import re

import numpy as np
import pandas as pd
import pytest
from hospital import earlyward
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from pipelines.reproduction.calchas.claims import Accuracies, paper_claims, variation_claims
from pipelines.reproduction.calchas.experiments import (
    AUTO,
    BAYES,
    LOGISTIC,
    PAPER,
    TREE,
    TUNED_LOGISTIC,
    VARIANCES,
    Design,
)
from pipelines.reproduction.calchas.report import report_page
from pipelines.reproduction.calchas.waveform import PAIRS, TRIANGLES, bayes_labels, waveforms

LEVELS = {BAYES: 0.865, AUTO: 0.86, LOGISTIC: 0.83, TUNED_LOGISTIC: 0.87, PAPER: 0.8, TREE: 0.71}


def made_up_runs(n_runs=5, **changes):
    rows = [
        (method, variance, run, level + (run - 2) / 1000, 0.1)
        for method, level in (LEVELS | changes).items()
        for variance in VARIANCES
        for run in range(n_runs)
    ]
    return pd.DataFrame(rows, columns=["method", "variance", "run", "accuracy", "fit_seconds"])


def made_up_novelty(worst):
    return pd.DataFrame({"method": AUTO, "left_out": [1, 2, 3], "auroc": [0.9, worst, 0.8]})


def verdicts(claims):
    return " ".join(claim.verdict for claim in claims)


def test_without_noise_step_11_tells_the_first_class_as_the_paper_says():
    X, y = waveforms(300, np.random.default_rng(0), 0)
    assert (TRIANGLES.argmax(axis=1) + 1).tolist() == [7, 15, 11]
    np.testing.assert_array_equal(np.isclose(X[:, 10], 2), y == 1)
    np.testing.assert_array_equal(bayes_labels(X, 0), y)


@pytest.mark.parametrize("variance", [0.5, 8])
def test_the_bayes_rule_matches_numerical_integration(variance):
    X, _ = waveforms(400, np.random.default_rng(0), variance)
    u = (np.arange(1000)[:, None] + 0.5) / 1000
    distances = [cdist(X, u * a + (1 - u) * b, "sqeuclidean") for a, b in TRIANGLES[PAIRS]]
    slow = logsumexp(-np.array(distances) / (2 * variance), axis=2).argmax(axis=0) + 1
    np.testing.assert_array_equal(bayes_labels(X, variance), slow)


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (made_up_runs(), "holds holds holds holds holds fails"),
        (made_up_runs(n_runs=2), "holds holds holds unclear unclear fails"),
        (made_up_runs(**{PAPER: 0.6, TREE: 0.65, BAYES: 0.9}), "fails " * 5 + "holds"),
    ],
    ids=["as published", "too few runs", "the reverse"],
)
def test_the_papers_claims_follow_the_numbers(runs, expected):
    assert verdicts(paper_claims(Accuracies(runs))) == expected


def test_the_targets_follow_the_numbers():
    good = variation_claims(Accuracies(made_up_runs()), made_up_novelty(0.7))
    bad = variation_claims(Accuracies(made_up_runs(**{AUTO: 0.82})), made_up_novelty(0.55))
    assert verdicts(good) == "holds fails holds fails holds holds"
    assert verdicts(bad) == "fails fails fails fails fails fails"


def test_five_runs_that_do_not_overlap_give_the_exact_p_value():
    assert Accuracies(made_up_runs()).p_value(PAPER, TREE, 1) == pytest.approx(2 / 252)


def test_the_page_is_self_contained():
    page = report_page(Design(), made_up_runs(), made_up_novelty(0.7))
    assert "5 of 6 hold" in page
    assert "quick run" not in page
    assert page.count("<img") == 5
    links = re.findall(r'(?:src|href)="([^"]*)', page)
    assert all(link.startswith(("data:", "#")) for link in links)


@pytest.mark.slow
def test_the_command_reproduces_the_paper(tmp_path):
    result = earlyward("reproduce", "calchas", "--workspace", tmp_path)
    assert result.exit_code == 0, result.output
    page = (tmp_path / "reproductions" / "calchas" / "report.html").read_text()
    judged = dict(map(reversed, re.findall(r">(\w+)</span></td>\s*<td[^>]*>([^<]+)", page)))
    assert len(judged) == 12
    for claim in (
        "At variance 1, CALCHAS reaches 77%.",
        "At variance 1, CALCHAS beats the tree.",
        "At variance 1, it reaches 85%.",
        "Without noise, it reaches 99%.",
        "It is never behind the tree or logistic regression.",
    ):
        assert judged[claim] == "holds"
