"""A silent trial's folder: its settings, and how far it has come."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from pydantic import BaseModel, ValidationError

from pipelines.config.names import checked_name
from pipelines.config.study import Study
from pipelines.runtime.errors import UserError
from pipelines.runtime.files import write_text
from pipelines.storage.workspace import Workspace

_Stored = TypeVar("_Stored", bound=BaseModel)

FORMAT = 1
SETTINGS = "trial.json"
QUIET_HOURS = 3
"""A feed is quiet if no open stay has had a reading for so long."""


class TrialSettings(BaseModel):
    format: int = FORMAT
    model: str
    """Its name and version when the trial began."""
    site: Study
    """Only what it says of the source, the outcome's name there and the schedule counts."""
    is_scheduled: bool


class LoggedStay(BaseModel):
    next_hour: int = 0
    last_alert: int | None = None
    """The hour of the latest alert that was logged."""
    n_values: int = 0
    """The hourly values that the source had for the logged hours."""
    ended_at: datetime | None = None
    """It is set once the stay's last hour has been logged."""
    is_gone: bool = False
    """Whether it has no end, and has had no reading for a week."""


class TrialState(BaseModel):
    """All that a step needs of the earlier ones. Times are on the source's clock."""

    n_parts: int = 0
    """Of the log."""
    has_text_ids: bool = False
    is_replay: bool = False
    started_at: datetime | None = None
    last_step: datetime | None = None
    closed_before: datetime | None = None
    """Stays that ended before this are never looked at again."""
    stays: dict[str, LoggedStay] = {}
    lost_since: datetime | None = None
    """When the open stays began to lack readings that they had had."""
    tables: list[str] = []
    whole_files: list[str] = []
    """The text files that were last seen to end with a line break."""
    stepped_at: datetime | None = None
    """When the last step really ran."""
    n_open: int = 0
    hours_quiet: float = 0
    """At the last step, since the latest reading of any open stay."""

    @property
    def is_quiet(self) -> bool:
        return self.hours_quiet >= QUIET_HOURS

    @property
    def is_sound(self) -> bool:
        return not (self.is_quiet or self.lost_since)

    @property
    def feed(self) -> str:
        if self.is_quiet:
            return (
                "The feed has gone quiet: no open stay has had a reading for "
                f"{self.hours_quiet:.0f} hours."
            )
        if self.lost_since:
            return "The source has lost earlier readings of open stays, so their risks may be off."
        return "The feed is live." if self.n_open else "The source has no open stay."


@dataclass(frozen=True)
class Trial:
    workspace: Workspace
    name: str

    @classmethod
    def all_in(cls, workspace: Workspace) -> list[Self]:
        paths = sorted(workspace.trials.glob(f"*/{SETTINGS}"))
        return [cls(workspace, path.parent.name) for path in paths]

    @classmethod
    def existing(cls, workspace: Workspace, name: str) -> Self:
        if name not in (names := [each.name for each in cls.all_in(workspace)]):
            advice = f"Choose {' or '.join(names)}." if names else "Use `earlyward trial start`."
            raise UserError(f"{workspace.root} has no trial named {name!r}. {advice}")
        return cls(workspace, name)

    @property
    def folder(self) -> Path:
        return self.workspace.trials / checked_name(self.name)

    @property
    def model_file(self) -> Path:
        return self.folder / "model.safetensors"

    @cached_property
    def settings(self) -> TrialSettings:
        found = self._read(SETTINGS, TrialSettings)
        if found.format != FORMAT:
            raise UserError(f"Trial {self.name} is of format {found.format}. Upgrade Earlyward.")
        return found

    def state(self) -> TrialState:
        return self._read("state.json", TrialState)

    def save(self, state: TrialState) -> None:
        write_text(self.folder / "state.json", state.model_dump_json(exclude_defaults=True))

    def _read(self, name: str, kind: type[_Stored]) -> _Stored:
        try:
            return kind.model_validate_json((self.folder / name).read_bytes())
        except ValidationError:
            raise UserError(f"{self.folder / name} is damaged. Restore it from a backup.") from None
