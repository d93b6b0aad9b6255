"""Where a source is, with a database's password kept out of everything that is stored or shown."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from pipelines.runtime.errors import UserError

SYNTHETIC = "synthetic"
MAPPING_FILE = "mapping.toml"

# Greedy, because people paste passwords that hold an unescaped @, / or #.
_BEFORE_HOST = re.compile(r"^([^:]+://[^:/]*):(?!\d+/[^@]*\?[^@]*=[^@]*@)(.*)@", re.DOTALL)
_IN_QUERY = re.compile(r"(?<=[?&])password=([^&]*)&?", re.IGNORECASE)


def is_url(source: str) -> bool:
    return "://" in source


def split_password(source: str) -> tuple[str, str | None]:
    """The source without its password, and that password."""
    if not is_url(source):
        return source, None
    password = None
    if found := _IN_QUERY.search(source):
        source, password = _IN_QUERY.sub("", source).rstrip("?&"), unquote(found[1])
    if found := _BEFORE_HOST.match(source):
        source, password = f"{found[1]}@{source[found.end() :]}", unquote(found[2])
    return source, password


@dataclass(frozen=True)
class Address:
    source: str
    """As it may be stored: a path, or a URL without its password."""
    schema: str | None = None
    password: str | None = field(default=None, repr=False)
    mapping: str | None = None

    def mapping_in(self, root: Path) -> Path | None:
        """The one that was named, or else the folder's own. A relative path starts at `root`."""
        if self.mapping:
            return root / Path(self.mapping).expanduser()
        own = root / Path(self.source).expanduser() / MAPPING_FILE
        return own if not is_url(self.source) and own.is_file() else None

    @classmethod
    def given(
        cls, source: str | Path, schema: str | None = None, mapping: str | Path | None = None
    ) -> "Address":
        """From a source as a user typed it."""
        if not isinstance(source, str | os.PathLike):  # Its text could be a patient's rows.
            raise UserError(
                f"This source is a {type(source).__name__}. Give a path, a URL, or data frames by "
                'their names: {"stays": …, "events": …}.'
            )
        source, named = str(source), str(Path(mapping).expanduser().resolve()) if mapping else None
        if re.search(r"(^|\s)(password|dbname)\s*=|^postgres\w*:(?!//)", source):
            raise UserError("Give a database as a URL: postgresql://USER@HOST:PORT/DATABASE")
        if re.search(r"[?&]sslpassword=", source):
            raise UserError("A URL is stored, so put sslpassword in a connection service file.")
        if source == SYNTHETIC or is_url(source):
            source, password = split_password(source)
            return cls(source, schema, password, named)
        return cls(str(Path(source).expanduser().resolve()), schema, mapping=named)
