"""Where a report has each item of TRIPOD+AI (Collins and others, BMJ 2024), in our own words."""

import pandas as pd

_AUTHOR = "The author must supply it."

# An item, its subject, the table that it rests on, and where it is.
# fmt: off
_ITEMS = (
    ("1", "Title", "", _AUTHOR),
    ("2", "Abstract", "", "The opening answer gives the results. The author must write the rest."),
    ("3a–c", "Context, intended use and users, known inequalities", "", _AUTHOR),
    ("4", "Objectives", "", _AUTHOR),
    ("5a", "Sources of data", "", "Settings, versions and data. The author must justify them."),
    ("5b", "Dates of the data", "", f"{_AUTHOR} No report holds a date."),
    ("6a", "Setting and centres", "", _AUTHOR),
    ("6b", "Eligibility", "attrition", "Who is in the cohort"),
    ("6c", "Treatments received", "", _AUTHOR),
    ("7", "Preparation and quality checks", "", "Methods; Who is in the cohort"),
    ("8a", "Outcome and horizon", "", "Methods"),
    ("8b–c", "Who assessed the outcome, and blinding", "", _AUTHOR),
    ("9a–b", "Predictors, and when they were known", "", "Methods; Settings, versions and data"),
    ("9c", "Who assessed the predictors", "", _AUTHOR),
    ("10", "Sample size", "cohort", "Who is in the cohort. The author must say why it suffices."),
    ("11", "Missing data", "baseline", "Methods; Who is in the cohort"),
    ("12a–c", "Partitions, handling of predictors, model building", "choices", "Methods"),
    ("12d, 23b", "Differences between clusters", "subgroups", "Subgroups, and any forest plot"),
    ("12e", "Measures of performance", "", "Methods"),
    ("12f, 24", "Updating of the model", "recalibration", "Before and after recalibration"),
    ("12g", "How predictions were computed", "", "Methods, and the exported model"),
    ("13", "Class imbalance", "", "Methods"),
    ("14", "Fairness", "subgroups", "Subgroups, by sex and age. The author must add other groups."),
    ("15", "Output and thresholds", "risk", "At the threshold, or At the operating point"),
    ("16, 20c", "Training against evaluation data", "shift", "What differs from the training data"),
    ("17", "Ethical approval", "", _AUTHOR),
    ("18a–e", "Funding, conflicts, protocol, registration, sharing of data", "", _AUTHOR),
    ("18f", "Code", "", "Settings, versions and data. Share the study's part of studies.toml."),
    ("19", "Patient and public involvement", "", _AUTHOR),
    ("20a", "Flow of participants", "attrition", "The flow diagram under Who is in the cohort"),
    ("20b", "Characteristics of participants", "baseline", "Who is in the cohort"),
    ("21", "Participants and outcomes in each analysis", "test_set", "The opening; splits.parquet"),
    ("22", "The full model", "", "The file from `earlyward models STUDY export`"),
    ("23a", "Performance, with intervals", "risk", "Discrimination and calibration; summary.csv"),
    ("25, 26", "Interpretation and limitations", "", f"{_AUTHOR} The notices name some."),
    ("27a–c", "Use in care, and next steps", "", _AUTHOR),
)
# fmt: on


def checklist(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """`item, subject, where`. It points to nothing that this report lacks."""
    lacking = "Not in this report. The author must supply it, if it applies."
    updated = {"recalibration": "How the model was adapted"} if "finetuning" in tables else {}
    rows = [
        (
            item,
            subject,
            where if not table or len(tables.get(table, ())) else updated.get(table, lacking),
        )
        for item, subject, table, where in _ITEMS
    ]
    return pd.DataFrame(rows, columns=["item", "subject", "where"])
