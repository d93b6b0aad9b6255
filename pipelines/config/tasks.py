"""What can be predicted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Task:
    """An outcome, labelled by the file of its name in `sql/labels/`."""

    name: str
    outcome: str
    """In words, to follow "predict"."""
    negative: str
    positive: str
    needs: tuple[str, ...] = ()
    """What a source must offer for the label: see `Table.only_for`."""
    caveat: str = ""
    is_given: bool = False
    """Whether the source labels it itself, in its staging's `given_outcomes`."""
    variants: tuple[tuple[str, "Task"], ...] = ()
    """The task that it becomes when a study switches a setting on."""


_MRSA_OR_CULTURE = Task(
    "mrsa",
    "a positive MRSA screen or culture",
    "No MRSA found",
    "MRSA found",
    needs=("cultures", "resistance"),
    caveat="The label counts organism 80293, which is a positive screening swab, and any "
    "culture of oxacillin-resistant S. aureus, so it mixes carriage with infection. "
    "Admissions that were never screened or cultured count as negative.",
)

TASKS = {
    task.name: task
    for task in (
        Task("mortality", "death in hospital", "Survived", "Died", needs=("deaths",)),
        Task(
            "mrsa",
            "a positive MRSA screen",
            "No positive screen",
            "Positive screen",
            needs=("cultures",),
            caveat="Organism 80293 is a positive screening swab, which shows carriage and not "
            "infection. Admissions that were never screened count as negative.",
            variants=(("count_resistant_cultures", _MRSA_OR_CULTURE),),
        ),
    )
}


def task_of_column(name: str) -> Task:
    return Task(
        name, f"the outcome “{name}”", "Without the outcome", "With the outcome", is_given=True
    )


USUAL_HORIZON = 24
HORIZONS = {"sepsis": 6}
"""How many hours ahead an alarm looks unless the study says, whoever labels the task."""
JUDGED_BY_UTILITY = ("sepsis",)
"""Their threshold has the highest Challenge 2019 utility, unless the study sets a target."""
