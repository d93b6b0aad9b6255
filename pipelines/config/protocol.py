"""A protocol: how stays become series, which models learn from them, and how they are judged."""

import pkgutil
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pipelines.config import protocols

Gaps = Literal["training mean", "carried forward"]


@dataclass(frozen=True)
class Design:
    """The rules for the data."""

    n_variables: int | None
    """So many of the vital signs that are charted most. None is every variable, and the traits."""
    times_by_when_known: bool
    """Whether a value counts from when it was stored, if that was after it was charted."""
    exclusions: tuple[str, ...]
    """The columns of `sql/screening.sql` that leave a stay out, after those that always do."""
    balances_classes: bool
    gaps: Gaps
    follows_the_stay: bool = False
    """Whether every hour until the outcome is predicted for, and not one window."""


@dataclass(frozen=True)
class Protocol:
    """Its code is named as "module:object" and not imported.

    A command therefore loads only what it uses. `steps.freshness` follows these names.
    """

    summary: str
    defaults: Mapping[str, Any]
    """The settings whose defaults differ from `Study`'s."""
    design: Design
    families: tuple[str, ...]
    """Each a `training.family.Family`."""
    calls: str
    """A subclass of `training.calls.Caller`, which acts on a model's risks."""
    evaluator: str
    """A subclass of `evaluation.evaluator.Evaluator`."""
    report: str
    """A function from `reporting.report.Results` to its `Contents`."""
    own_family: str = "pipelines.training.families.calibrated:own_family"
    """A function from a user's "module:factory" and its name to a `Family`."""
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
