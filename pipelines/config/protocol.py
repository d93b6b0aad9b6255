"""A protocol: how stays become series, which models learn from them, and how they are judged."""

import pkgutil
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pipelines.config import protocols

Gaps = Literal["training mean", "carried forward"]


@dataclass(frozen=True)
class Design:
    """The rules for the data."""

    n_variables: int | None
    """How many of the most charted vital signs are used. None uses every variable and feature."""
    times_by_when_known: bool
    """Whether a value counts from when it was stored, if that was after it was charted."""
    exclusions: tuple[str, ...]
    """The columns of `sql/screening.sql` that leave a stay out, after those that always do."""
    balances_classes: bool
    gaps: Gaps
    follow_up: str = "window"
    """Which hours are predicted for: a folder of `sql/follow_up/`, and a `features.follow_up`."""
    needs: tuple[str, ...] = ()
    """What a source must offer for training: see `Table.only_for`."""
    prediction_hours: int | None = None
    """How many hours of a new stay are predicted for, if not the study's `hours`."""


@dataclass(frozen=True)
class Wording:
    """How reports say which moment a figure is from. Each text is a template for `str.format`."""

    auroc_moment: str = " at hour {hours}"
    rate_moment: str = " at the call"
    whole_run: str = "After its full window"
    rates: str = "had a sensitivity of {sensitivity} and a specificity of {specificity} at the call"
    titles: Mapping[str, str] = field(default_factory=dict)
    """The measures that go by another title."""
    if_no_skill: str = " Early calls may therefore match late ones only because both are poor."
    scope: str = "It reads the first {study.hours} hours."
    """What the model predicts from, or for."""


@dataclass(frozen=True)
class Protocol:
    """Its code is named as "module:object" and not imported.

    A command therefore loads only what it uses. `studies.freshness` follows these names.
    """

    summary: str
    defaults: Mapping[str, Any]
    """The settings whose defaults differ from `Study`'s."""
    design: Design
    families: tuple[str, ...]
    """Each a `models.family.Family`."""
    calls: str
    """A subclass of `decisions.calls.Caller`, which acts on a model's risks."""
    evaluator: str
    """A subclass of `protocols.evaluator.Evaluator`."""
    report: str
    """A function from `reporting.report.Results` to its `Contents`."""
    model: str = "pipelines.protocols.window_model:WindowModel"
    """The subclass of `models.calibrated.CalibratedModel` that fits a family's learners."""
    optional_families: tuple[str, ...] = ()
    optional_if: str = ""
    """The setting under `training` that asks for those. So does `deploy`, if it names one."""
    wording: Wording = Wording()
    targets: tuple[str, ...] = ()
    """The settings under `alarm` that can set its threshold."""
    deployable: tuple[str, ...] = ()
    """The families that `training.deploy` can name. The first is expected to be the best."""
    halting_rules: tuple[str, ...] = ("optimal",)
    max_hours: int = 168

    def modules(self, with_report: bool) -> set[str]:
        """Those that it names, in any field."""
        values = [value for key, value in vars(self).items() if with_report or key != "report"]
        texts = [each for v in values for each in (v if isinstance(v, tuple) else [v])]
        names = (re.fullmatch(r"([\w.]+):\w+", each) for each in texts if isinstance(each, str))
        return {name[1] for name in names if name}


def protocol_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(protocols.__path__)]


def protocol_named(name: str) -> Protocol:
    if name not in protocol_names():
        raise ValueError(f"choose {' or '.join(protocol_names())}")
    return pkgutil.resolve_name(f"{protocols.__name__}.{name}:PROTOCOL")
