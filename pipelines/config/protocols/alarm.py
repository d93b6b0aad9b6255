"""A stay is watched hour by hour, and the question is whether the outcome will begin soon."""

from dataclasses import replace

from pipelines.config.alarm import TARGETS
from pipelines.config.protocol import Protocol, Wording
from pipelines.config.protocols import clinical

_TEN_YEARS = 24 * 366 * 10

PROTOCOL = Protocol(
    summary="an alarm at any hour before the onset",
    defaults={"hours": 336, "repeats": 3, "training": {"folds": 4, "risk_epochs": 8, "trees": 400}},
    design=replace(
        clinical.PROTOCOL.design,
        exclusions=("existing_case",),
        follow_up="whole_stay",
        needs=("onsets",),
        prediction_hours=_TEN_YEARS,
    ),
    families=(
        *clinical.SHARED_FAMILIES,
        "pipelines.models.families.calibrated:LOGISTIC_REGRESSION",
        "pipelines.models.families.alarm:HOUR_ALONE",
        "pipelines.models.families.alarm:WITHOUT_HOUR",
        "pipelines.models.families.alarm:WITHOUT_FREQUENCY",
    ),
    optional_families=(
        "pipelines.models.families.alarm:LSTM",
        "pipelines.models.families.alarm:BLEND",
    ),
    optional_if="lstm",
    calls="pipelines.decisions.calls:HourlyAlarm",
    evaluator="pipelines.protocols.alarm:AlarmEvaluator",
    report="pipelines.reporting.alarm:contents",
    model="pipelines.protocols.alarm_model:AlarmModel",
    wording=Wording(
        auroc_moment="",
        rate_moment="",
        whole_run="Hour by hour",
        rates="caught {sensitivity} of the onsets at {alerts_per_100_bed_days} alerts per 100 "
        "bed-days",
        titles={"sensitivity": "Onsets caught", "ppv": "Alerts followed by an onset (PPV)"},
        if_no_skill="",
        scope="Its risk is that of an onset in the next {study.horizon_hours} hours. After an "
        "alert, it raises no other for {study.alarm.snooze_hours} hours.",
    ),
    targets=TARGETS,
    deployable=("boosted_trees", "blend", "lstm", "logistic_regression"),
    max_hours=24 * 90,
)
