"""The calibrated families whose LSTM reads a window of fixed length."""

from pipelines.models.family import Family
from pipelines.models.learners.stacked_lstm import StackedLstm
from pipelines.models.learners.tabular import Additive, Trees

OPTIMAL_STOPPING = Family(
    "optimal_stopping",
    "LSTM with optimal stopping",
    "A calibrated LSTM that predicts as soon as the expected cost of waiting exceeds that of "
    "predicting now.",
    {"lstm": StackedLstm},
    variants=lambda training, hours: [{"rule": "optimal"}],
)
BLEND = Family(
    "blend",
    "Blend",
    "A weighted combination of the boosted trees, the calibrated LSTM and an additive model, "
    "with weights fitted by cross-validation.",
    {"lightgbm": Trees, "lstm": StackedLstm, "additive": Additive},
    builds_on=("boosted_trees", "optimal_stopping"),
)
