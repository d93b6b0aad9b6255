"""studies.toml, read study by study, so that a mistake in one stops no other."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pipelines.config.study import Study, WrongSetting, parse_study
from pipelines.runtime.errors import UserError

_STUDY_HEADING = re.compile(r"""\s*\[+\s*studies\s*\.\s*(?:"([^"]*)"|'([^']*)'|([\w-]+))""")
_HEADING = re.compile(r"\s*\[+\s*[A-Za-z_]")
_TOP_LEVEL = {"format", "studies", "variables"}


@dataclass
class StudiesFile:
    path: Path
    lines: list[tuple[str, str]]
    """Each line, after the study that it belongs to. Outside any study, that is ""."""
    format: object = None
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Of each study that is valid TOML, as written."""
    variables: object = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    """What is wrong with the others, and with the part outside any study."""

    @classmethod
    def read(cls, path: Path) -> Self:
        owner, lines = "", []
        try:
            text = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise UserError(f"{path} is not valid TOML. Save it in UTF-8.") from None
        for line in text.split("\n"):
            if _HEADING.match(line):
                found = _STUDY_HEADING.match(line)
                owner = "".join(found.groups("")) if found else ""
            lines.append((owner, line))
        file = cls(path, lines)
        for owner in dict(lines):
            file._parse(owner)
        return file

    @property
    def names(self) -> list[str]:
        return [name for name in self.settings | self.unreadable if name]

    def require_readable(self) -> Self:
        if self.unreadable:
            raise UserError("\n".join(self.unreadable.values()))
        return self

    def study(self, name: str) -> Study:
        if name in self.unreadable:
            raise UserError(self.unreadable[name])
        if name not in self.settings:
            raise UserError(f"{self.path} has no study named {name!r}.")
        try:
            return self.parse(name, self.settings[name])
        except WrongSetting as wrong:
            owner = "" if wrong.key.startswith("own_variables") else name
            raise UserError(f"{wrong} See {self._place(owner, wrong.key)}.") from None

    def parse(self, name: str, settings: Mapping[str, Any]) -> Study:
        """With what the workspace adds to every study, so that an edit of that makes it stale."""
        task, cohort = settings.get("task"), settings.get("cohort")
        added: dict[str, Any] = {"label": self._label(task), "own_variables": self.variables}
        added["first_of"] = {str(n): self._label(n) for n in task} if isinstance(task, list) else {}
        if isinstance(cohort, dict):
            added["cohort"] = {
                key: list(map(self._with_query, each)) if isinstance(each, list) else each
                for key, each in cohort.items()
            }
        return parse_study(name, {**settings, **added})

    def labels(self) -> dict[str, Path]:
        """The tasks that the workspace defines."""
        return {path.stem: path for path in sorted(self.path.parent.glob("sql/labels/[!.]*.sql"))}

    def mistakes(self) -> dict[str, str]:
        found = dict(self.unreadable)
        for name in self.settings:
            try:
                self.study(name)
            except UserError as error:
                found[name] = str(error)
        return found

    def _label(self, task: object) -> str | None:
        path = self.labels().get(str(task))
        return path.read_text(encoding="utf-8-sig") if path else None

    def _with_query(self, criterion: object) -> object:
        if not (isinstance(criterion, dict) and "sql" in criterion):
            return criterion
        path = self.path.parent / str(criterion["sql"])
        is_there = path.suffix == ".sql" and path.is_file()
        return criterion | {"query": path.read_text(encoding="utf-8-sig") if is_there else None}

    def _parse(self, owner: str) -> None:
        # The other lines are blanked, which keeps the numbers true.
        text = "\n".join(line if each == owner else "" for each, line in self.lines)
        try:
            document = tomllib.loads(text + "\n")
        except tomllib.TOMLDecodeError as error:
            self.unreadable[owner] = f"{self.path} is not valid TOML: {error}."
            return
        studies = document.get("studies", {})
        strays = [key for key in document if key not in _TOP_LEVEL]
        if isinstance(studies, dict):
            self.settings |= {k: v for k, v in studies.items() if isinstance(v, dict)}
            strays += [key for key in studies if key not in self.settings]
        else:
            strays.append("studies")
        self.variables = document.get("variables", self.variables)
        self.format = document.get("format", self.format)
        if strays:
            self.unreadable[owner] = (
                f"There is a setting outside any study, at {self._place(owner, strays[0])}. "
                "Put each one under a [studies.NAME] heading."
            )

    def _place(self, owner: str, key: str) -> str:
        """The line that sets the key, or else the owner's first."""
        own = [(n, line) for n, (each, line) in enumerate(self.lines, 1) if each == owner]
        for part in reversed(key.split(".")):
            for number, line in own:
                if re.search(rf"^[^#]*(?<!\w){re.escape(part)}[\"']?\s*[=.\]]", line):
                    return f"line {number} of {self.path}"
        return f"line {own[0][0]} of {self.path}" if own else str(self.path)
