"""The folder that holds studies, ingested sources and Dagster's history."""

import fcntl
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import tomlkit
from filelock import FileLock, Timeout

from pipelines.config.names import checked_name
from pipelines.config.studies_file import StudiesFile
from pipelines.config.study import Study, changed, parse_study
from pipelines.runtime.errors import UserError
from pipelines.runtime.files import bundled, write_text

FORMAT = 1
ROOT_VARIABLE = "EARLYWARD_WORKSPACE"
DEFAULT_ROOT = "earlyward-workspace"

_SPELT_OUT = ("source", "task", "protocol", "hours", "seed", "min_age", "schedule", "timezone")
_NEW_STUDIES_FILE = f"""\
# Earlyward's studies. Edit freely: the command line and the Dagster UI both read this file.
# A flag given to `earlyward run` or `earlyward extract` is saved here.
# docs/studies.md lists every setting.
format = {FORMAT}
"""


def default_root() -> Path:
    return Path(os.environ.get(ROOT_VARIABLE, DEFAULT_ROOT))


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def open(cls, root: Path) -> "Workspace":
        """Open a workspace, making it first if need be."""
        workspace = cls(root.expanduser().resolve())
        # Dagster puts the path in a database URL as it stands, and would write elsewhere.
        if found := re.search(r"\?|%[0-9A-Fa-f]{2}", str(workspace.root)):
            raise UserError(
                f"A workspace's path cannot hold {found[0]!r}, as {workspace.root} does. "
                "Choose another `workspace`."
            )
        if not workspace.studies_file.exists():
            write_text(workspace.studies_file, _NEW_STUDIES_FILE)
        if (stored := workspace.studies().format) not in (None, FORMAT):
            raise UserError(
                f"{workspace.root} is a workspace of format {stored}, and this Earlyward reads "
                f"format {FORMAT}. Upgrade Earlyward, or choose another `workspace`."
            )
        dagster_yaml = workspace.dagster_home / "dagster.yaml"
        if not dagster_yaml.exists():
            workspace._make_private()
            write_text(dagster_yaml, bundled("dagster.yaml").read_text(encoding="utf-8"))
        return workspace

    @classmethod
    def existing(cls, root: Path) -> "Workspace":
        if not cls(root.expanduser()).studies_file.exists():
            raise UserError(f"{root} is not a workspace. Name the one that holds the study.")
        return cls.open(root)

    @property
    def studies_file(self) -> Path:
        return self.root / "studies.toml"

    @property
    def dagster_home(self) -> Path:
        return self.root / "dagster"

    @property
    def sources(self) -> Path:
        return self.root / "sources"

    @property
    def trials(self) -> Path:
        return self.root / "trials"

    def study_folder(self, name: str) -> Path:
        return self.root / "studies" / checked_name(name)

    def reproduction(self, paper: str) -> Path:
        return self.root / "reproductions" / paper / "report.html"

    @property
    def signs_of_life(self) -> Path:
        return self.dagster_home / "alive"

    def runs_under_way(self) -> list[Path]:
        """A file named after each run that has not reported its end."""
        return list(self.signs_of_life.glob("*-????????????"))

    def studies(self) -> StudiesFile:
        return StudiesFile.read(self.studies_file)

    def study(self, name: str) -> Study:
        return self.studies().study(name)

    def save_study(self, name: str, changes: Mapping[str, Any]) -> None:
        """Add a study with its main settings spelt out, or change one. Comments are kept."""
        with FileLock(self.root / ".studies.lock"):
            self.studies().require_readable()
            document = tomlkit.parse(self.studies_file.read_text(encoding="utf-8-sig"))
            studies = document.setdefault("studies", tomlkit.table(is_super_table=True))
            if name in studies:
                settings = changed(studies[name].unwrap(), changes)
                parse_study(name, settings)
                if settings == studies[name].unwrap():
                    return
                for key in studies[name].keys() - settings.keys():
                    del studies[name][key]
                studies[name].update(changed({}, changes))
            else:
                settings = parse_study(name, changed({}, changes)).model_dump()
                studies[name] = changed({key: settings[key] for key in _SPELT_OUT}, changes)
            write_text(self.studies_file, tomlkit.dumps(document))

    @contextmanager
    def reserve(self, name: str, wait: bool = False) -> Iterator[None]:
        """Hold a study for one run. The operating system frees the lock if the run dies."""
        with ExitStack() as held:
            try:
                lock = FileLock(self.study_folder(name) / ".lock")
                held.enter_context(lock.acquire(blocking=wait))
                with self._steps_lock(name) as steps:
                    fcntl.flock(steps, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            except (Timeout, BlockingIOError):
                raise UserError(f"Study {name} is already running. Wait for it to end.") from None
            yield

    @contextmanager
    def step_under_way(self, name: str) -> Iterator[None]:
        """A step in its own process can outlive its run. No other run starts until it has ended."""
        with self._steps_lock(name) as steps:
            fcntl.flock(steps, fcntl.LOCK_SH)
            yield

    def _steps_lock(self, name: str) -> IO[bytes]:
        self.study_folder(name).mkdir(parents=True, exist_ok=True)
        return (self.study_folder(name) / ".steps.lock").open("a+b")

    def _make_private(self) -> None:
        """Keep patient data from other users and from git."""
        ours = {"studies", "sources", "dagster"}
        # A folder that holds other work keeps its own permissions and git rules.
        shared = {path.name for path in self.root.glob("[!.]*")} - ours - {self.studies_file.name}
        for folder in [self.root / name for name in ours] if shared else [self.root]:
            self.keep_private(folder)

    @staticmethod
    def keep_private(folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        folder.chmod(0o700)
        if not (folder / ".gitignore").exists():
            write_text(folder / ".gitignore", "*\n")
