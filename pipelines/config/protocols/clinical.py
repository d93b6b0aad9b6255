"""What a ward would see: everything that was known, at natural prevalence."""

from pipelines.config.protocol import Design, Protocol
from pipelines.config.protocols import thesis

SHARED_FAMILIES = [
    "pipelines.models.families.calibrated:BOOSTED_TREES",
]
"""Both this protocol and the alarm protocol train these."""

PROTOCOL = Protocol(
    summary="one call in the first hours, from all that a ward would see",
    # There are far more stays and variables than in the thesis.
    defaults={
        "repeats": 5,
        "training": {
            "epochs": 8,
            "batch_size": 64,
            "lambdas": [0.0, 0.01, 0.025, 0.07, 0.15],
            "lstm_fh_hours": 10,
            "calchas_stays": 1500,
            "risk_epochs": 10,
        },
    },
    design=Design(
        n_variables=None,
        times_by_when_known=True,
        exclusions=("died_in_window", "left_in_window", "outcome_in_window"),
        balances_classes=False,
        gaps="carried forward",
    ),
    families=(
        "pipelines.models.families.window:OPTIMAL_STOPPING",
        *SHARED_FAMILIES,
        "pipelines.models.families.window:BLEND",
    ),
    optional_families=thesis.THESIS_FAMILIES,
    optional_if="thesis_models",
    calls="pipelines.decisions.calls:OneCall",
    evaluator="pipelines.protocols.clinical:ClinicalEvaluator",
    report="pipelines.reporting.clinical:contents",
    targets=("sensitivity", "ppv", "risk"),
    deployable=("blend", "boosted_trees"),
    halting_rules=("optimal", "certified", "certified_per_class"),
)
