"""Recurrent networks that classify a time series before it ends.

EARLIEST and its two fixed-step baselines, from "Adaptively-Halting RNN for Tunable Early Time
Series Classification" (Hartvigsen, 2018). Equation numbers in this package are that thesis's.
"""

from earliest_model._base import fit_together
from earliest_model._classifiers import EarliestClassifier, LstmFhClassifier, LstmSClassifier
from earliest_model._stream import Decision

__all__ = ["Decision", "EarliestClassifier", "LstmFhClassifier", "LstmSClassifier", "fit_together"]
