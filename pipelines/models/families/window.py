"""The calibrated families whose LSTM reads a window of fixed length."""

from pipelines.models.family import Family
from pipelines.models.learners.stacked_lstm import StackedLstm
from pipelines.models.learners.tabular import Additive, Trees

OPTIMAL_STOPPING = Family(
    "optimal_stopping",
    "LSTM with optimal stopping",
    "A calibrated LSTM that halts when waiting costs more than deciding.",
    {"lstm": StackedLstm},
    variants=lambda training, hours: [{"rule": "optimal"}],
)
BLEND = Family(
    "blend",
    "Blend",
    "The boosted trees, the calibrated LSTM and an additive model, weighed out of fold.",
    {"lightgbm": Trees, "lstm": StackedLstm, "additive": Additive},
    builds_on=("boosted_trees", "optimal_stopping"),
)
