"""What can be measured and what can be predicted: every itemid, unit and range stands here once.

Itemids and ranges are those of MIT-LCP/mimic-code's concepts.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Variable:
    """A vital sign. Its plausible range excludes both ends, unless `high_is_valid`."""

    name: str
    title: str
    unit: str
    low: float
    high: float
    carevue: tuple[int, ...]
    metavision: tuple[int, ...]
    high_is_valid: bool = False

    @property
    def itemids(self) -> tuple[int, ...]:
        return self.carevue + self.metavision


VITALS = {
    variable.name: variable
    for variable in (
        Variable("heart_rate", "Heart rate", "/min", 0, 300, (211,), (220045,)),
        Variable(
            "respiratory_rate", "Respiratory rate", "/min", 0, 70, (615, 618), (220210, 224690)
        ),
        Variable("spo2", "Oxygen saturation", "%", 0, 100, (646,), (220277,), high_is_valid=True),
        Variable(
            "systolic_bp", "Systolic pressure", "mmHg", 0, 400,
            (51, 442, 455, 6701), (220050, 220179, 225309),
        ),
        Variable(
            "diastolic_bp", "Diastolic pressure", "mmHg", 0, 300,
            (8368, 8440, 8441, 8555), (220051, 220180, 225310),
        ),
        Variable(
            "mean_bp", "Mean pressure", "mmHg", 0, 300,
            (52, 443, 456, 6702), (220052, 220181, 225312),
        ),
        # Items 677 and 679 repeat these rows in the other unit, so they are left out.
        Variable("temperature", "Temperature", "°C", 10, 50, (676, 678), (223762, 223761)),
    )
}  # fmt: skip
FAHRENHEIT_ITEMIDS = (678, 223761)
CHART_ITEMIDS = tuple(itemid for vital in VITALS.values() for itemid in vital.itemids)


@dataclass(frozen=True)
class Task:
    """An outcome, labelled by the file of its name in `sql/labels/`."""

    name: str
    outcome: str
    negative: str
    positive: str
    caveat: str = ""


TASKS = {
    task.name: task
    for task in (
        Task("mortality", "death in hospital", negative="Survived", positive="Died"),
        Task(
            "mrsa",
            "a positive MRSA screen",
            negative="No positive screen",
            positive="Positive screen",
            caveat="Organism 80293 is a positive screening swab, which shows carriage and not "
            "infection. Admissions that were never screened count as negative.",
        ),
    )
}
