"""The calibrated families that suit any protocol."""

from pipelines.models.family import Family
from pipelines.models.learners.tabular import Linear, Trees

BOOSTED_TREES = Family(
    "boosted_trees",
    "Boosted trees",
    "LightGBM on each variable's latest value, its trend, and how often it was measured.",
    {"lightgbm": Trees},
)
LOGISTIC_REGRESSION = Family(
    "logistic_regression",
    "Logistic regression",
    "A ridge regression on the same features.",
    {"linear": Linear},
)
