"""How a study's models are trained. It loads no heavy library, since every command reads it."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

Cost = Annotated[float, Field(ge=0, allow_inf_nan=False)]
PlugIn = Annotated[str, Field(pattern=r"^\w+(\.\w+)*:[A-Za-z_]\w*$")]
"""Such as "module:function"."""


def distinct(values: list[Any]) -> list[Any]:
    if not values or len(set(values)) < len(values):
        raise ValueError("list at least one, and each only once")
    return values


class Training(BaseModel):
    """The settings that change the models and leave the data alone."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    epochs: int = Field(default=50, ge=1, le=10_000)
    batch_size: int = Field(default=32, ge=1, le=100_000)
    lambdas: Annotated[list[Cost], AfterValidator(distinct)] = [
        0.0, 0.006, 0.01, 0.014, 0.019, 0.025, 0.032, 0.045, 0.07, 0.15
    ]  # fmt: skip
    lstm_fh_hours: int | None = Field(default=None, ge=2)
    """The most hours at which an LSTM-FH is trained. None is all."""
    calchas_stays: int | None = Field(default=None, ge=1)
    """The most stays of each class that CALCHAS is given. None is all."""
    thesis_models: bool = False
    """Whether a clinical study also trains EARLIEST, CALCHAS and their baselines, to compare."""
    lstm: bool = False
    """Whether an alarm study also trains an LSTM, and its blend with the trees."""
    folds: int = Field(default=5, ge=2, le=20)
    risk_epochs: int = Field(default=40, ge=1, le=10_000)
    trees: int = Field(default=500, ge=1, le=10_000)
    time_cost: Cost = 0.1
    """An operating point has the least class-balanced error + time_cost × earliness."""
    max_loss: float = Field(default=0.02, gt=0, lt=1)
    confidence: float = Field(default=0.95, gt=0, lt=1)
    halting: Literal["optimal", "certified", "certified_per_class"] = "optimal"
    """The rule that a window study deploys."""
    tune: int = Field(default=0, ge=0, le=1000)
    """How many settings to try for each learner, beside its defaults."""
    models: list[PlugIn] = []
    """Each returns a scikit-learn classifier or, if it takes `n_features`, a PyTorch module."""
    features: list[PlugIn] = []
    """Each is given the observed hourly values, and returns further columns."""
    deploy: str | None = None
    """The family to deploy, whatever the validation split says."""
    use_hour: bool = True
    use_ordering: bool = True
    """Whether an alarm may read the hour of the stay, and the measurement frequency."""
    device: str = Field(default="cpu", pattern=r"^(cpu|mps|cuda(:\d+)?)$")

    @property
    def own_models(self) -> dict[str, str]:
        """Each of `models`, by the name of its factory."""
        return {factory.partition(":")[2]: factory for factory in self.models}

    def quick(self) -> "Training":
        """A few of the settings, briefly."""
        lambdas = sorted(self.lambdas)
        return self.model_copy(
            update={
                "epochs": min(max(self.epochs // 5, 1), 10),
                "lambdas": sorted({lambdas[0], lambdas[len(lambdas) // 2], lambdas[-1]}),
                "lstm_fh_hours": self.lstm_fh_hours and min(self.lstm_fh_hours, 3),
                "calchas_stays": self.calchas_stays and min(self.calchas_stays, 60),
                "folds": 2,
                "tune": min(self.tune, 2),
                "risk_epochs": min(max(self.risk_epochs // 10, 1), 4),
                "trees": min(self.trees, 100),
            }
        )
