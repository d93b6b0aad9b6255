"""CALCHAS: classify time series by the piecewise polynomials that best describe each class."""

from calchas_model._classifier import CalchasClassifier
from calchas_model._disjunct import Disjunct
from calchas_model._stream import Decision

__all__ = ["CalchasClassifier", "Decision", "Disjunct"]
