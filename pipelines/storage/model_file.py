"""A deployed model as one safetensors file, which loads without running any code."""

import hashlib
import json
import zipfile
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pipelines.decisions.deployed import DeployedModel
from pipelines.models.model import State
from pipelines.models.own import stored_classifiers
from pipelines.models.trust import TRUST_VARIABLE, is_trusted, untrusted_types
from pipelines.runtime.errors import UserError
from pipelines.runtime.imports import importable
from pipelines.runtime.plug_ins import loaded
from pipelines.storage.migration import migrated
from pipelines.storage.packing import Packed, pack, unpack

FORMAT = "5"


def model_bytes(model: DeployedModel, card: str = "") -> bytes:
    packed = pack(model)
    metadata = {"format": FORMAT, "facts": packed.facts, "checksum": _checksum(packed)}
    return save(packed.arrays, metadata | {"card": card})


def model_checksum(model: DeployedModel) -> str:
    return _checksum(pack(model))


def read_model(path: Path, workspace: Path | None = None) -> DeployedModel:
    """A model that a `workspace` keeps may call the user's functions. A file needs their trust."""
    try:
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            if (found := metadata["format"]) not in ("1", "2", "3", "4", FORMAT):
                raise UserError(
                    f"{path} holds a model of format {found}, and this Earlyward reads formats up "
                    f"to {FORMAT}. Upgrade Earlyward."
                )
            packed = Packed(metadata["facts"], {n: file.get_tensor(n) for n in file.offset_keys()})
        if found != "1" and metadata["checksum"] != _checksum(packed):
            raise ValueError
        model = unpack(migrated(packed, int(found)), DeployedModel)
        _require_trust(path, model.state)
        _load_plug_ins(path, model.plug_ins, workspace)
        model.model  # noqa: B018  Loading it finds what is missing.
        model.require_same_code()
    except (SafetensorError, zipfile.BadZipFile, KeyError, TypeError, ValueError):
        raise _damaged(path) from None
    return model


def read_card(path: Path) -> str:
    """Of a file that `read_model` has accepted."""
    with safe_open(path, framework="numpy") as file:
        return file.metadata().get("card", "")


def read_facts(path: Path) -> tuple[int, dict[str, Any]]:
    """Its format, and its fields as JSON has them. It builds no model."""
    try:
        with safe_open(path, framework="numpy") as file:
            return int(file.metadata()["format"]), json.loads(file.metadata()["facts"])
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise _damaged(path) from None


def _damaged(path: Path) -> UserError:
    return UserError(
        f"{path} is damaged, or is not an Earlyward model. Restore it, or train it again."
    )


def _require_trust(path: Path, state: State) -> None:
    """Only a user's own classifier names types. The rest of the file is built as `unpack` says."""
    names = {name for each in stored_classifiers(state) for name in untrusted_types(each.tobytes())}
    if names:
        listed = ", ".join(map(ascii, sorted(names)))  # A name may hold a terminal's control codes.
        raise UserError(
            f"{path} holds types that Earlyward does not trust: {listed}. Loading would run their "
            "code. If you trust them, name each with --trust TYPE, with "
            f"trust=[...] in Python, or in {TRUST_VARIABLE}."
        )


def _load_plug_ins(path: Path, names: list[str], workspace: Path | None) -> None:
    if not workspace and (unknown := [name for name in names if not is_trusted(name)]):
        raise UserError(
            f"{path} needs these functions, and would run them: {', '.join(map(ascii, unknown))}. "
            "If you have their code and trust it, name each with --trust NAME, with trust=[...] "
            f"in Python, or in {TRUST_VARIABLE}."
        )
    if names:
        with importable(workspace or Path.cwd()):
            for name in names:
                loaded(name)


def _checksum(packed: Packed) -> str:
    checksum = hashlib.sha256(packed.facts.encode())
    for name in sorted(packed.arrays):
        checksum.update(packed.arrays[name].tobytes())
    return checksum.hexdigest()
