"""The suites for the cohort."""

import pandas as pd

from pipelines.validation.expect import (
    Suite,
    is_between,
    is_present,
    is_true,
    is_unique,
    must,
    should,
)

RERUN = (
    "This is a fault in Earlyward, not in your data. Run the study again, and report it if it "
    "recurs."
)


def cohort_suites(cohort: pd.DataFrame, min_age: int, min_cell: int = 1) -> list[Suite]:
    has_stays = must(
        is_between("n_stays", 1, None),
        "An empty cohort",
        "Every admission was left out. Check `min_age`, and that the readings and the stays "
        "cover the same dates.",
    )
    suites = [Suite("Cohort", pd.DataFrame({"n_stays": [len(cohort)]}), [has_stays])]
    if cohort.empty:
        return suites
    stays = cohort.assign(is_only_stay=~cohort["subject_id"].duplicated(keep=False))
    stay_rules = (
        must(is_unique("stay_id"), "Repeated stays", RERUN),
        must(is_present("subject_id"), "Stays without a patient", RERUN),
        must(is_between("label", 0, 1), "Labels other than 0 or 1", RERUN),
        must(is_between("age", min_age, None), f"Patients younger than {min_age}", RERUN),
        should(
            is_true("is_only_stay"),
            "Stays of patients with several stays",
            "They are kept. All of a patient's stays go into the same set: training, validation "
            "or test.",
        ),
    )
    suites += [Suite("Eligible stays", stays, stay_rules)]
    sizes = cohort["label"].value_counts().reindex([0, 1], fill_value=0)
    # In 150 stays, "under 1%" alone would tell that a class has one patient at most.
    rare_class = should(
        is_between("n_stays", max(0.01 * len(cohort), min_cell), None),
        "Classes with under 1% of the stays" + f", or fewer than {min_cell}" * (min_cell > 1),
        "The models have few examples to learn from. Check that the outcome's table is complete.",
    )
    return [*suites, Suite("Classes", sizes.to_frame("n_stays"), [rare_class])]
