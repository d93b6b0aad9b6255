"""What can be predicted."""

import re
from dataclasses import dataclass, replace

from pipelines.config.catalogue import SOFA_INPUTS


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
    made_of: tuple[str, ...] = ()
    """The variables that its label reads."""
    must_be_recorded: tuple[tuple[str, ...], ...] = ()
    """Groups of those. At a hospital with no reading of a group, every stay would look negative."""
    sql: str = ""
    """Its label's text, if that is the workspace's own."""
    is_given: bool = False
    """Whether the source labels it itself, in the staging file `given_in`."""
    given_in: str = "given_outcomes"
    may_be_unknown: bool = False
    """Whether its label is blank for a stay in which nothing could have shown the outcome."""
    variants: tuple[tuple[str, "Task"], ...] = ()
    """The task that it becomes when a study switches a setting on."""
    parts: tuple["Task", ...] = ()
    """The tasks of which it is whichever comes first."""
    is_routine: bool = True
    """Whether `run` takes it up when no task is named."""

    @property
    def leading(self) -> "Task":
        """The part for which a source's stays are read: a death, since that also ends a stay."""
        return max(self.parts, key=lambda it: (it.is_given, it.is_death), default=self)

    @property
    def read_variables(self) -> tuple[str, ...]:
        return () if self.is_given else self.made_of

    @property
    def is_death(self) -> bool:
        """A user's own task is known to be a death by its name alone."""
        return bool(
            re.search(r"(?<![a-z])die[sd]|death|dead|deceas|mortal|expired", self.name, re.I)
        )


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

_SEPSIS_3 = (
    "The label is Sepsis-3: an antibiotic begun in the stay, with a culture up to 72 hours before "
    "or 24 after, and a SOFA of 2 or more from 48 hours before that suspicion to 24 after. It "
    "begins when both hold, so it follows the staff's own actions."
)
_SEPSIS = Task(
    "sepsis",
    "sepsis",
    "No sepsis",
    "Sepsis",
    needs=("labs", "outputs", "infusions", "prescriptions", "cultures", "culture_times"),
    caveat=f"{_SEPSIS_3} A screening swab counts as a culture, as it does in mimic-code.",
    made_of=(*SOFA_INPUTS, "antibiotic", "culture"),
    must_be_recorded=(("antibiotic",), ("culture",), ("creatinine", "platelets")),
)
_VASOPRESSORS = ("norepinephrine", "epinephrine", "dopamine", "phenylephrine", "vasopressin")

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
        Task(
            "aki",
            "acute kidney injury",
            "No kidney injury",
            "Kidney injury",
            needs=("labs", "outputs", "discharges"),
            caveat="The label is the first KDIGO stage of 1 or more by the end of the stay: "
            "creatinine up 0.3 mg/dL in 48 hours or 1.5-fold in 7 days, urine under 0.5 mL/kg/h "
            "for 6 hours, or dialysis. A patient on long-term dialysis is an existing case. A stay "
            "with no urine to judge and no pair of creatinines to compare is left out.",
            made_of=("creatinine", "urine", "weight", "height", "dialysis"),
            may_be_unknown=True,
        ),
        replace(
            _SEPSIS,
            caveat=f"{_SEPSIS_3} A screening swab does not count as a culture.",
            variants=(("count_screening_swabs", _SEPSIS),),
        ),
        Task(
            "ventilation",
            "invasive ventilation",
            "Not ventilated",
            "Ventilated",
            needs=("discharges",),
            caveat="The label is the first invasive ventilation in the stay, so it follows the "
            "staff's own decision. A patient who is ventilated at time zero is an existing case.",
            made_of=("ventilated",),
            must_be_recorded=(("ventilated",),),
            is_routine=False,
        ),
        Task(
            "vasopressors",
            "the start of vasopressors",
            "No vasopressor",
            "Vasopressor",
            needs=("infusions", "discharges"),
            caveat="The label is the first norepinephrine, epinephrine, dopamine, phenylephrine or "
            "vasopressin in the stay, so it follows the staff's own decision. A patient who has "
            "one at time zero is an existing case.",
            made_of=_VASOPRESSORS,
            must_be_recorded=(_VASOPRESSORS,),
            is_routine=False,
        ),
        Task(
            "icu_transfer",
            "transfer to an ICU",
            "Not transferred",
            "Transferred",
            needs=("wards", "discharges"),
            caveat="The label is a stay of the same patient in an ICU that begins during the ward "
            "stay, or within six hours of its end. A care unit is an ICU if its name says so.",
            is_routine=False,
        ),
    )
}


REGISTERED = "registered_outcomes"
"""The `given_in` of a task that a mapping looks up in a table of its own."""


def task_of_column(name: str) -> Task:
    return Task(
        name, f"the outcome “{name}”", "Without the outcome", "With the outcome", is_given=True
    )


USUAL_HORIZON = 24
HORIZONS = {"sepsis": 6}
"""How many hours ahead an alarm looks unless the study says, whoever labels the task."""
JUDGED_BY_UTILITY = ("sepsis",)
"""Their threshold has the highest Challenge 2019 utility, unless the study sets a target."""
