"""The paper's claims and this project's targets, each judged by the runs."""

from collections.abc import Sequence

import pandas as pd
from scipy.stats import PermutationMethod, mannwhitneyu

from pipelines.reproduction.calchas.experiments import (
    AUTO,
    BAYES,
    LOGISTIC,
    PAPER,
    TREE,
    TUNED_LOGISTIC,
    VARIANCES,
)
from pipelines.reproduction.claim import Claim, Judgement, verdict_of

SIGNIFICANCE = 0.05
_NEAR = 0.02  # how far a replicated accuracy may lie from a published one


class Accuracies:
    """The runs' accuracies. A summary has a row for each method and a column for each variance."""

    def __init__(self, runs: pd.DataFrame) -> None:
        self._runs = runs.set_index(["method", "variance"])["accuracy"].sort_index()
        grouped = runs.groupby(["method", "variance"])["accuracy"]
        self.mean, self.standard_error = grouped.mean().unstack(), grouped.sem().unstack()

    def p_value(self, method: str, rival: str, variance: float) -> float:
        """Of Wilcoxon's two-sided rank-sum test, exact even with ties."""
        samples = (self._runs.loc[name, variance] for name in (method, rival))
        return float(mannwhitneyu(*samples, method=PermutationMethod()).pvalue)

    def at_least(self, method: str, variance: float, target: float) -> Judgement:
        mean = self.mean[variance][method]
        return verdict_of(mean >= target), f"{mean:.1%}"

    def near(self, method: str, variance: float, target: float) -> Judgement:
        mean = self.mean[variance][method]
        return verdict_of(abs(mean - target) <= _NEAR), f"{mean:.1%}"

    def beats(self, method: str, rival: str, variances: Sequence[float]) -> Judgement:
        """Unclear if it is ahead everywhere, but not significantly so."""
        verdict, evidence = self.keeps_up(method, [rival], variances)
        p = max(self.p_value(method, rival, variance) for variance in variances)
        if verdict == "holds" and p >= SIGNIFICANCE:
            verdict = "unclear"
        return verdict, f"{evidence}, p {'≤' if len(variances) > 1 else '='} {p:.3f}"

    def keeps_up(
        self,
        method: str,
        rivals: list[str],
        variances: Sequence[float] = VARIANCES,
        allowance: float = 0.0,
    ) -> Judgement:
        means = self.mean[list(variances)]
        leads = means.loc[method] - means.loc[rivals].max()
        least = float(leads.to_numpy().min())
        evidence = f"{100 * abs(least):.1f} points {'behind' if least < 0 else 'ahead'}"
        if len(variances) > 1:
            evidence += f" at worst (σ²={leads.idxmin():g})"
        return verdict_of(least >= -allowance), evidence


def paper_claims(runs: Accuracies) -> list[Claim]:
    noisy = [variance for variance in VARIANCES if variance > 0.5]
    return [
        Claim("At variance 1, CALCHAS reaches 77%.", *runs.at_least(PAPER, 1, 0.77)),
        Claim("At variance 1, a tree gets about 72%.", *runs.near(TREE, 1, 0.72)),
        Claim("At variance 1, the best possible is about 86%.", *runs.near(BAYES, 1, 0.86)),
        Claim("At variance 1, CALCHAS beats the tree.", *runs.beats(PAPER, TREE, [1])),
        Claim("It beats the tree at every variance above 0.5.", *runs.beats(PAPER, TREE, noisy)),
        Claim("Without noise, the tree beats CALCHAS.", *runs.beats(TREE, PAPER, [0])),
    ]


def variation_claims(runs: Accuracies, novelty: pd.DataFrame) -> list[Claim]:
    least = novelty[novelty["method"] == AUTO].groupby("left_out")["auroc"].mean().min()
    return [
        Claim("At variance 1, it reaches 85%.", *runs.at_least(AUTO, 1, 0.85)),
        Claim("Without noise, it reaches 99%.", *runs.at_least(AUTO, 0, 0.99)),
        Claim(
            "It is never behind the tree or logistic regression.",
            *runs.keeps_up(AUTO, [TREE, LOGISTIC]),
        ),
        Claim(
            "It is never behind logistic regression with a tuned penalty.",
            *runs.keeps_up(AUTO, [TUNED_LOGISTIC]),
        ),
        Claim(
            "It is always within one point of the best possible.",
            *runs.keeps_up(AUTO, [BAYES], allowance=0.01),
        ),
        Claim(
            "Novelty finds each unseen class with an AUROC of at least 0.6.",
            verdict_of(least >= 0.6),
            f"{least:.3f} at worst",
        ),
    ]
