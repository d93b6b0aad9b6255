"""A family of models: one kind, under the name by which a study trains and reports it."""

import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pipelines.config.protocol import Protocol
from pipelines.config.study import Study
from pipelines.config.training import Training
from pipelines.features.preparation import Preparation
from pipelines.features.scores import SCORES
from pipelines.models.calibrated import CalibratedModel
from pipelines.models.learners.own import Own
from pipelines.models.model import Arguments, Learners, Model
from pipelines.runtime.errors import UserError


@dataclass(frozen=True)
class Family:
    """Most are just their `learners`, which the study's protocol cross-fits and calibrates."""

    name: str
    """Of its asset, and of its rows in metrics.csv."""
    title: str
    description: str
    learners: Learners = field(default_factory=dict)
    model: type[Model] = CalibratedModel
    variants: Callable[[Training, int], list[Arguments]] = lambda training, hours: [{}]
    """The arguments that set apart each model to train, given the study's hours."""
    builds_on: tuple[str, ...] = ()
    """The families whose fitted learners it takes over."""

    def sweep(self, training: Training, hours: int) -> list[Arguments]:
        """The arguments of each model to train. Only a change in them retrains it."""
        names = {name for learner in self.learners.values() for name in learner.settings}
        shared = self.model.own_arguments(training) | training.model_dump(include=names)
        return [shared | each for each in self.variants(training, hours)]

    def build(self, arguments: Arguments, preparation: Preparation) -> Model:
        return self.model(arguments, preparation, self.learners)


def built_in_families(protocol: Protocol) -> dict[str, Family]:
    return _named(protocol, [*protocol.optional_families, *protocol.families])


def trained_families(study: Study) -> dict[str, Family]:
    """The built-in ones that this study trains."""
    protocol, training = study.protocol, study.training
    usual = _named(protocol, protocol.families)
    is_asked = getattr(training, protocol.optional_if, False)
    is_deployed = training.deploy in {*protocol.deployable} - {*usual}
    return built_in_families(protocol) if is_asked or is_deployed else usual


def families_of(study: Study) -> dict[str, Family]:
    """Those that the study trains: the protocol's, and then the user's own."""
    taken = {*built_in_families(study.protocol), *SCORES} if study.training.models else set()
    own = {}
    for name, factory in study.training.own_models.items():
        if name in {*taken, "deployed", "best_fixed_hour", "learnt_timing"}:
            raise UserError(f"A built-in model is called {name}. Rename the factory {factory}.")
        own[name] = _own_family(name, factory)
    return trained_families(study) | _under(study.protocol, own)


def _own_family(name: str, factory: str) -> Family:
    return Family(
        name,
        name[0].upper() + name[1:].replace("_", " "),
        f"Your own model, {factory}, on the boosted trees' features, and calibrated.",
        {"own": Own},
        variants=lambda training, hours: [{"factory": factory}],
    )


def _named(protocol: Protocol, names: Sequence[str]) -> dict[str, Family]:
    return _under(protocol, {each.name: each for each in map(pkgutil.resolve_name, names)})


def _under(protocol: Protocol, families: Mapping[str, Family]) -> dict[str, Family]:
    model = pkgutil.resolve_name(protocol.model)
    return {
        name: replace(each, model=model) if each.model is CalibratedModel else each
        for name, each in families.items()
    }
