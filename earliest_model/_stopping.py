"""What the stopping classifiers share: a risk model inside, and a rule learnt on held-out cases."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags

from earliest_model._base import EarlyClassifier, Plan, State
from earliest_model._classifiers import LstmRiskClassifier
from earliest_model._convolution import ConvolutionClassifier
from earliest_model._data import (
    RandomState,
    Series,
    SeriesLike,
    Shapes,
    as_series,
    check_number,
    check_state,
    encode_labels,
    hold_last,
    own_generator,
)
from earliest_model._inputs import TrainingSets
from earliest_model._prefixes import Prefixes
from earliest_model._stream import Reader

Rule = Callable[[np.ndarray], np.ndarray]
"""From probabilities (cases, k, classes) at the first k steps, to where to halt (cases, k)."""


class HeldOut(NamedTuple):
    """Cases, as scored by a risk model that was not trained on them."""

    path: np.ndarray  # (cases, timesteps, classes); a short series keeps its last probabilities
    labels: np.ndarray  # (cases,), class indices
    lengths: np.ndarray  # (cases,)
    steps: np.ndarray | None = None  # if the path is only at these counts of steps


def cheapest_call(probabilities: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The class of least expected cost, where `costs` are for getting each true class wrong."""
    return (probabilities * costs).argmax(axis=-1)


class StoppingClassifier(EarlyClassifier):
    """A risk model and a halting rule. A subclass says what to hold out, and learns the rule."""

    estimator: Any
    miss_cost: float
    false_alarm_cost: float
    random_state: RandomState

    _takes_left_out_scores: ClassVar[bool] = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        with suppress(AttributeError):  # it need not be a scikit-learn estimator, even if frozen
            tags.input_tags.allow_nan = self.estimator.__sklearn_tags__().input_tags.allow_nan
        return tags

    @abstractmethod
    def _check_settings(self) -> None:
        """Refuse a wrong setting before training, not after."""

    @abstractmethod
    def _hold_out(self, by_class: list[np.ndarray]) -> list[np.ndarray]:
        """Given each class's shuffled cases, those to keep from each risk model."""

    @abstractmethod
    def _summarise(self, held_out: HeldOut) -> State:
        """Counts from which the rule follows for any trade-off. They hold no case's record."""

    @abstractmethod
    def _summary_shapes(self, summary: State, n_timesteps: int, n_classes: int) -> Shapes:
        """The shapes that a stored summary must have."""

    @abstractmethod
    def _rule(self) -> Rule:
        """The rule for the current settings."""

    def _costs(self, n_classes: int) -> np.ndarray:
        """(classes,): the cost of a wrong call on a case of each class."""
        miss = check_number("miss_cost", self.miss_cost, allow_zero=False)
        false_alarm = check_number("false_alarm_cost", self.false_alarm_cost, allow_zero=False)
        if n_classes > 2 and miss != false_alarm:
            raise ValueError(
                f"Expected 2 classes with unequal miss_cost and false_alarm_cost, got {n_classes}. "
                "Leave both costs at 1, or merge the classes into two."
            )
        return np.array([false_alarm] + [miss] * (n_classes - 1))

    def _plan(self, X: SeriesLike, y: ArrayLike, prepared: TrainingSets) -> Plan:
        self._check_settings()
        series = as_series(X)
        classes, labels = encode_labels(y, len(series.values))
        self._costs(len(classes))
        template, cases = self._template(_suits_an_lstm(series)), np.arange(len(labels))
        if isinstance(template, FrozenEstimator):
            classes, labels = _in_terms_of(template, classes, labels)
            return Plan([], partial(self._learn, [template], [cases], series, classes, labels))

        rng = own_generator(self.random_state)
        by_class = [rng.permutation(cases[labels == label]) for label in range(len(classes))]
        if min(map(len, by_class)) < 2:
            raise ValueError(
                "Expected at least 2 cases of each class, one to train on and one to hold out, got "
                "a class of 1. Add cases of that class, or leave it out."
            )
        if isinstance(template, ConvolutionClassifier) and self._takes_left_out_scores:
            return Plan(
                [],
                partial(self._learn_alone, _seeded_clone(template, rng), series, classes, labels),
            )
        held_out = _leaving_a_longest(self._hold_out(by_class), series.lengths)
        members = [_seeded_clone(template, rng) for _ in held_out]
        parts = [
            _plan_member(member, series.take(rest).as_given(), classes[labels[rest]], prepared)
            for member, held in zip(members, held_out, strict=True)
            for rest in [np.setdiff1d(cases, held)]
        ]

        def finish() -> None:
            for part in parts:
                part.finish()
            for member in members:
                _check_order(member, classes)
            self._learn(members, held_out, series, classes, labels)

        return Plan([trainee for part in parts for trainee in part.trainees], finish)

    def set_params(self, **params: Any) -> Self:
        """A setting such as `estimator__epochs` chooses the default that has it."""
        nested = {name.partition("__")[2] for name in params if name.startswith("estimator__")}
        if nested and params.get("estimator", self.estimator) is None:
            lstm = LstmRiskClassifier()
            params["estimator"] = (
                lstm if nested <= {*lstm.get_params()} else ConvolutionClassifier()
            )
        return super().set_params(**params)

    def _template(self, is_for_an_lstm: bool) -> Any:
        if self.estimator is None:
            return LstmRiskClassifier() if is_for_an_lstm else ConvolutionClassifier()
        if not hasattr(self.estimator, "predict_proba_path"):
            is_plain = isinstance(self.estimator, BaseEstimator) and hasattr(
                self.estimator, "predict_proba"
            )
            if is_plain and not isinstance(self.estimator, FrozenEstimator):
                return Prefixes(self.estimator)
            raise TypeError(
                "Expected an estimator with predict_proba_path(X), which gives (cases, timesteps, "
                f"classes), or one with predict_proba, got {type(self.estimator).__name__}."
            )
        if isinstance(self.estimator, type):
            raise TypeError(
                f"Expected an estimator, got a class. Pass {self.estimator.__name__}()."
            )
        if not hasattr(self.estimator, "fit"):
            raise TypeError(
                f"Expected an estimator with fit(X, y), got {type(self.estimator).__name__}. If it "
                "needs no training, wrap it in sklearn.frozen.FrozenEstimator."
            )
        return self.estimator

    def _learn(
        self,
        members: list[Any],
        held_out: list[np.ndarray],
        series: Series,
        classes: np.ndarray,
        labels: np.ndarray,
    ) -> None:
        _, n_timesteps, n_variables = series.values.shape
        paths = [
            _path(member, series.values[cases], series.is_flat, len(classes))
            for member, cases in zip(members, held_out, strict=True)
        ]
        cases = np.concatenate(held_out)
        lengths = series.lengths[cases]
        path = hold_last(np.concatenate(paths), lengths, n_timesteps)
        self._summary = self._summarise(HeldOut(path, labels[cases], lengths))
        self.estimators_, self.classes_, self._is_flat = members, classes, series.is_flat
        self.n_timesteps_, self.n_variables_ = n_timesteps, n_variables

    def _learn_alone(
        self, member: ConvolutionClassifier, series: Series, classes: np.ndarray, labels: np.ndarray
    ) -> None:
        """Leave-one-out scores stand in for folds, so one model learns from every case."""
        path, steps = member._fit_held_out(series, classes, labels), member._learnt["steps"]
        lengths = np.searchsorted(steps, series.lengths, side="right")
        self._summary = self._summarise(
            HeldOut(hold_last(path, lengths, len(steps)), labels, lengths, steps)
        )
        self.estimators_, self.classes_, self._is_flat = [member], classes, series.is_flat
        _, self.n_timesteps_, self.n_variables_ = series.values.shape

    def _reader(self) -> Reader:
        self._check_settings()
        costs = self._costs(len(self.classes_))
        return _RuleReader(self.estimators_, self._is_flat, self._rule(), costs)

    def _state(self) -> State:
        state = {f"rule.{name}": array for name, array in self._summary.items()}
        for index, member in enumerate(self.estimators_):
            if not isinstance(member, FrozenEstimator):
                own = _storable(member).state_dict()
                state |= {f"estimator.{index}.{name}": array for name, array in own.items()}
        return state | {"is_flat": np.array(self._is_flat)}

    def _load(self, state: State, n_timesteps: int, n_variables: int, n_classes: int) -> None:
        template = self._template(is_for_an_lstm="estimator.0.dilations" not in state)
        is_frozen = isinstance(template, FrozenEstimator)
        by_member: dict[str, State] = defaultdict(dict)
        for name in [name for name in state if name.startswith("estimator.") and not is_frozen]:
            _, index, own_name = name.split(".", 2)
            by_member[index][own_name] = state.pop(name)
        summary = {name.removeprefix("rule."): array for name, array in state.items()}
        shapes = self._summary_shapes(summary, n_timesteps, n_classes)
        check_state(state, {f"rule.{k}": shape for k, shape in shapes.items()} | {"is_flat": ()})
        if not (is_frozen or by_member):
            raise ValueError(
                "Expected a state with its risk model, got a rule alone. Load it into a model "
                "whose estimator is the FrozenEstimator that the rule was learnt for."
            )
        members = [
            _storable(clone(template, safe=False)).load_state_dict(by_member[str(index)])
            for index in range(len(by_member))
        ]
        self.estimators_, self._is_flat = members or [template], bool(state["is_flat"])
        self._summary = {name: summary[name] for name in shapes}


def _suits_an_lstm(series: Series) -> bool:
    """It needs many cases, and the more the longer they are."""
    n_cases, n_timesteps, _ = series.values.shape
    return n_cases >= max(200, n_timesteps**2)


class _RuleReader(Reader):
    """A wrapped model from elsewhere need not stream, and then scores the whole prefix again."""

    def __init__(
        self, members: Sequence[Any], is_flat: bool, rule: Rule, costs: np.ndarray
    ) -> None:
        self._members, self._is_flat, self._rule, self._costs = members, is_flat, rule, costs
        self._earlier: list[np.ndarray] = []
        self._readers = [each._reader() for each in members if isinstance(each, EarlyClassifier)]

    def read(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._readers:
            latest = np.mean([reader.read(steps)[0] for reader in self._readers], axis=0)
            path = kept = np.concatenate([*self._earlier, latest], axis=1)
        else:
            kept = np.concatenate([*self._earlier, steps], axis=1)
            path = np.mean(
                [_path(m, kept, self._is_flat, len(self._costs)) for m in self._members], axis=0
            )
        self._earlier, new = [kept], np.s_[:, -steps.shape[1] :]
        return path[new], self._rule(path)[new]

    def call(self, probabilities: np.ndarray) -> np.ndarray:
        return cheapest_call(probabilities, self._costs)


def _path(estimator: Any, values: np.ndarray, is_flat: bool, n_classes: int) -> np.ndarray:
    X = np.copy(values[:, :, 0] if is_flat else values)  # the estimator may work in place
    path = np.asarray(estimator.predict_proba_path(X), float)
    if path.shape != (expected := (*values.shape[:2], n_classes)):
        raise ValueError(
            f"Expected the estimator's predict_proba_path to give shape {expected}, one "
            f"probability for each case, timestep and class, got {path.shape}."
        )
    if not (path.min() >= 0 and np.abs(np.einsum("ntc->nt", path) - 1).max() < 1e-3):
        raise ValueError(
            "Expected the estimator's predict_proba_path to give finite probabilities that sum "
            "to 1 over the classes, got other numbers. Check its input for gaps."
        )
    return path


def _in_terms_of(
    frozen: FrozenEstimator, classes: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The fitted model's classes, of which the held-out cases may lack some."""
    known = np.array(getattr(frozen, "classes_", classes))
    position = {label: index for index, label in enumerate(known.tolist())}
    if n_unknown := len(set(classes.tolist()) - position.keys()):
        raise ValueError(
            f"Expected only labels that the frozen estimator was trained on, got {n_unknown} "
            "others. Encode y as it was in training."
        )
    return known, np.array([position[label] for label in classes.tolist()])[labels]


def _check_order(member: Any, classes: np.ndarray) -> None:
    own, expected = np.ravel(getattr(member, "classes_", classes)).tolist(), classes.tolist()
    if own != expected and set(own) == set(expected):
        raise ValueError(
            "Expected the estimator's classes_ to be sorted, got another order. Order them, and "
            "the last axis of its predict_proba_path, as numpy.unique(y) does."
        )


def _leaving_a_longest(held_out: list[np.ndarray], lengths: np.ndarray) -> list[np.ndarray]:
    """Keep a series of full length in each training set, or its model could not read one."""
    longest = np.flatnonzero(lengths == lengths.max())
    kept = [held[held != longest[0]] if np.isin(longest, held).all() else held for held in held_out]
    return [held for held in kept if len(held)]


def _seeded_clone(template: Any, rng: np.random.Generator) -> Any:
    if not hasattr(template, "get_params"):
        return deepcopy(template)
    member = clone(template)
    seeds = [name for name in member.get_params() if name.split("__")[-1] == "random_state"]
    return member.set_params(**{name: int(rng.integers(2**31)) for name in seeds})


def _plan_member(member: Any, X: SeriesLike, y: np.ndarray, prepared: TrainingSets) -> Plan:
    if isinstance(member, EarlyClassifier):
        return member._plan(X, y, prepared)
    return Plan([], partial(member.fit, X, y))


def _storable(estimator: Any) -> Any:
    if not (hasattr(estimator, "state_dict") and hasattr(estimator, "load_state_dict")):
        raise TypeError(
            f"Expected an estimator with state_dict and load_state_dict, got "
            f"{type(estimator).__name__}. Fit and store it yourself, and wrap it in "
            "sklearn.frozen.FrozenEstimator: the state is then the rule alone."
        )
    return estimator
