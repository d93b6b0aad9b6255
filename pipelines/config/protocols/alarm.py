"""A stay is watched hour by hour, and the question is whether the outcome will begin soon."""

from dataclasses import replace

from pipelines.config.alarm import TARGETS
from pipelines.config.protocol import Protocol
from pipelines.config.protocols import clinical

PROTOCOL = Protocol(
    summary="an alarm at any hour before the onset",
    defaults={"hours": 336, "repeats": 3, "training": {"folds": 4, "risk_epochs": 8, "trees": 300}},
    design=replace(clinical.PROTOCOL.design, exclusions=("existing_case",), follows_the_stay=True),
    families=(
        "pipelines.training.families.hourly:BOOSTED_TREES",
        "pipelines.training.families.hourly:LSTM",
        "pipelines.training.families.hourly:BLEND",
        "pipelines.training.families.hourly:LOGISTIC_REGRESSION",
        "pipelines.training.families.hourly:HOUR_ALONE",
        "pipelines.training.families.hourly:WITHOUT_HOUR",
        "pipelines.training.families.hourly:WITHOUT_ORDERING",
    ),
    calls="pipelines.training.calls:HourlyAlarm",
    evaluator="pipelines.evaluation.alarm:AlarmEvaluator",
    report="pipelines.reporting.alarm:contents",
    own_family="pipelines.training.families.hourly:own_family",
    targets=TARGETS,
    deployable=("blend", "boosted_trees", "lstm", "logistic_regression"),
    max_hours=24 * 90,
)
