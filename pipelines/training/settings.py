"""How a study's models are trained. It loads no heavy library, since every command reads it."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

Cost = Annotated[float, Field(ge=0, allow_inf_nan=False)]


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
    time_cost: Cost = 0.1
    """An operating point has the least class-balanced error + time_cost × earliness."""

    def quick(self) -> "Training":
        """A few of the settings, briefly."""
        lambdas = sorted(self.lambdas)
        few = sorted({lambdas[0], lambdas[len(lambdas) // 2], lambdas[-1]})
        return self.model_copy(update={"epochs": min(self.epochs, 10), "lambdas": few})
