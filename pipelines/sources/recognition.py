"""Open a source, and tell its kind from its tables."""

import pkgutil
from pathlib import Path

from pipelines.config.address import SYNTHETIC, Address, is_url
from pipelines.runtime.errors import UserError
from pipelines.sources import kinds
from pipelines.sources.formats.folder import ENDINGS, Folder
from pipelines.sources.formats.place import Place
from pipelines.sources.mapped.source import Mapped, MappedPlace
from pipelines.sources.source import Source
from pipelines.sources.synthetic import write_synthetic


def source_kinds() -> list[type[Source]]:
    modules = pkgutil.iter_modules(kinds.__path__, f"{kinds.__name__}.")
    return [kind for module in modules for kind in pkgutil.resolve_name(f"{module.name}:KINDS")]


def open_source(address: Address, root: Path) -> Source:
    """A relative path starts at `root`, which is the workspace."""
    if mapping := address.mapping_in(root):
        return _mapped(address, root, mapping)
    sources = [kind.at(place) for place in _places(address, root) for kind in source_kinds()]
    fits = [(source.likeness(), source) for source in sources if source]
    best = max((likeness for likeness, _ in fits), default=0)
    if best == 0:
        raise _unrecognised(address, root)
    chosen, *rivals = (source for likeness, source in fits if likeness == best)
    if schemas := [
        each.place.schema for each in rivals if each.place.schema != chosen.place.schema
    ]:
        raise UserError(
            f"{address.source} holds a source in {' and '.join([chosen.place.schema, *schemas])}. "
            "Choose one as `schema`."
        )
    return chosen


def _mapped(address: Address, root: Path, mapping: Path) -> Source:
    if is_url(address.source):
        from pipelines.sources.formats.database import schemas_at  # SQLAlchemy is slow to load.

        if not (databases := schemas_at(address)):
            raise _unrecognised(address, root)
        return Mapped(MappedPlace(mapping.parent, mapping, databases))
    if not (folder := root / Path(address.source).expanduser()).is_dir():
        raise _unrecognised(address, root)
    return Mapped(MappedPlace(folder, mapping))


def _places(address: Address, root: Path) -> list[Place]:
    if is_url(address.source):
        from pipelines.sources.formats.database import schemas_at  # SQLAlchemy is slow to load.

        return list(schemas_at(address))
    if address.source == SYNTHETIC:
        return [Folder(write_synthetic(root / "sources" / SYNTHETIC))]
    return [Folder(root / Path(address.source).expanduser())]


def _unrecognised(address: Address, root: Path) -> UserError:
    path = root / Path(address.source).expanduser()
    if is_url(address.source):
        where = f"The schema {address.schema} at " * bool(address.schema) + address.source
    elif path.is_dir():
        where = str(path)
    else:
        return UserError(f"{path} is not a folder. Set `source` to the one that holds the tables.")
    known = "; ".join(dict.fromkeys(kind.known_by for kind in source_kinds()))
    return UserError(
        f"{where} holds no source that Earlyward knows. Set `source` to one of these: {known}. "
        f"A table's file may end in {', '.join(ENDINGS)}. For any other export, "
        "`earlyward inspect` drafts a mapping."
    )
