"""Where a model comes from. All of it may be shown, and it leaves the workspace with the model."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ShownFigure:
    """A measure with its 95% interval. Without a value, it lies between the two bounds."""

    measure: str
    value: float | None
    low: float | None
    high: float | None


@dataclass(frozen=True)
class DataSet:
    name: str
    """The user's label, or else the kind of source. It is never a path."""
    n_stays: int | None = None
    figures: list[ShownFigure] = field(default_factory=list)
    """Of the model, on the stays of this data set that were held out to test it."""
    notices: list[str] = field(default_factory=list)
    """The doubts that arose here and hold wherever the model is used, such as "undertrained"."""
    is_icu: bool = False
    """Whether its stays are known to be ICU stays."""


@dataclass(frozen=True)
class Provenance:
    trained_on: DataSet | None = None
    """A file that an earlier release exported does not say."""
    recalibrated_on: DataSet | None = None
    update: str = "recalibrated"
    """What was done on that second data set. It may be "fine-tuned"."""

    @property
    def notices(self) -> list[str]:
        known = filter(None, (self.trained_on, self.recalibrated_on))
        return [notice for each in known for notice in each.notices]
