"""Classifiers that call a time series before it ends.

EARLIEST and its two fixed-step baselines are from "Adaptively-Halting RNN for Tunable Early Time
Series Classification" (Hartvigsen, 2018). Equation numbers in this package are that thesis's. The
two stopping classifiers add a halting rule to any model that gives probabilities at each step.
"""

from earliest_model._base import fit_together
from earliest_model._certified import CertifiedStoppingClassifier
from earliest_model._classifiers import (
    EarliestClassifier,
    LstmFhClassifier,
    LstmRiskClassifier,
    LstmSClassifier,
)
from earliest_model._convolution import ConvolutionClassifier
from earliest_model._optimal import OptimalStoppingClassifier
from earliest_model._stream import Decision

__all__ = [
    "CertifiedStoppingClassifier",
    "ConvolutionClassifier",
    "Decision",
    "EarliestClassifier",
    "LstmFhClassifier",
    "LstmRiskClassifier",
    "LstmSClassifier",
    "OptimalStoppingClassifier",
    "fit_together",
]
