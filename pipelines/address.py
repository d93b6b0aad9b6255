"""A database's URL, and keeping its password out of everything that is stored or shown."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from pipelines.errors import UserError

SYNTHETIC = "synthetic"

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


@contextmanager
def given_source(source: str | None) -> Iterator[str | None]:
    """A --source as it may be stored. Its password lasts for the block, as PGPASSWORD."""
    if source is None or source == SYNTHETIC:
        yield source
        return
    if re.search(r"(^|\s)(password|dbname)\s*=|^postgres\w*:(?!//)", source):
        raise UserError("Give a database as a URL: postgresql://USER@HOST:PORT/DATABASE")
    if re.search(r"[?&]sslpassword=", source):
        raise UserError("A URL is stored, so put sslpassword in a connection service file.")
    source, password = split_password(source)
    earlier = os.environ.get("PGPASSWORD")
    if password:
        os.environ["PGPASSWORD"] = password
    try:
        yield source if is_url(source) else str(Path(source).expanduser().resolve())
    finally:
        os.environ.pop("PGPASSWORD", None)
        if earlier is not None:
            os.environ["PGPASSWORD"] = earlier
