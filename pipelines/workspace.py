"""The folder that holds studies, ingested sources and Dagster's history."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from filelock import FileLock, Timeout
from tomlkit.exceptions import TOMLKitError

from pipelines.errors import UserError
from pipelines.files import bundled, write_text
from pipelines.study import Study, checked_name, parse_study

FORMAT = 1
ROOT_VARIABLE = "EARLYWARD_WORKSPACE"
DEFAULT_ROOT = "earlyward-workspace"

_SPELT_OUT = {"source", "task", "protocol", "hours", "seed", "min_age", "schedule", "timezone"}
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
                "Choose another --workspace."
            )
        if not workspace.studies_file.exists():
            write_text(workspace.studies_file, _NEW_STUDIES_FILE)
        workspace._read()  # A newer format is refused before anything is written into it.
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

    def study_folder(self, name: str) -> Path:
        return self.root / "studies" / checked_name(name)

    def builds(self, name: str) -> Path:
        return self.study_folder(name) / "builds"

    def stored_settings(self) -> dict[str, Any]:
        """Each study's settings as written, unchecked, so that one mistake stops one study."""
        return dict(self._read().unwrap().get("studies", {}))

    def study(self, name: str) -> Study:
        stored = self.stored_settings()
        if name not in stored:
            raise UserError(f"{self.studies_file} has no study named {name!r}.")
        return parse_study(name, stored[name])

    def save_study(self, name: str, changes: Mapping[str, Any]) -> None:
        """Add a study with its main settings spelt out, or change one. Comments are kept."""
        with FileLock(self.root / ".studies.lock"):
            document = self._read()
            studies = document.setdefault("studies", tomlkit.table(is_super_table=True))
            if name in studies:
                parse_study(name, {**studies[name].unwrap(), **changes})
                studies[name].update(changes)
            else:
                main = parse_study(name, changes).model_dump(include=_SPELT_OUT)
                studies[name] = {**main, **changes}
            write_text(self.studies_file, tomlkit.dumps(document))

    @contextmanager
    def reserve(self, name: str, wait: bool = False) -> Iterator[None]:
        """Hold a study for one run. The operating system frees the lock if the run dies."""
        lock = FileLock(self.study_folder(name) / ".lock")
        try:
            lock.acquire(blocking=wait)
        except Timeout:
            raise UserError(f"Study {name} is already running. Wait for it to end.") from None
        try:
            yield
        finally:
            lock.release()

    def _make_private(self) -> None:
        """Keep patient data from other users and from git."""
        ours = {"studies", "sources", "dagster"}
        # A folder that holds other work keeps its own permissions and git rules.
        shared = {path.name for path in self.root.glob("[!.]*")} - ours - {self.studies_file.name}
        for folder in [self.root / name for name in ours] if shared else [self.root]:
            folder.mkdir(exist_ok=True)
            folder.chmod(0o700)
            if not (folder / ".gitignore").exists():
                write_text(folder / ".gitignore", "*\n")

    def _read(self) -> tomlkit.TOMLDocument:
        try:
            document = tomlkit.parse(self.studies_file.read_text(encoding="utf-8-sig"))
        except (TOMLKitError, UnicodeDecodeError) as error:
            raise UserError(f"{self.studies_file} is not valid TOML: {error}") from None
        if (found := document.get("format", FORMAT)) != FORMAT:
            raise UserError(
                f"{self.root} is a workspace of format {found}, and this Earlyward reads "
                f"format {FORMAT}. Upgrade Earlyward, or choose another --workspace."
            )
        studies = document.get("studies", {})
        if (
            set(document) - {"format", "studies"}
            or not isinstance(studies, dict)
            or not all(isinstance(settings, dict) for settings in studies.values())
        ):
            raise UserError(
                f"{self.studies_file} has a setting outside any study. "
                "Put each one under a [studies.NAME] heading."
            )
        return document
