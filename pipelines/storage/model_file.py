"""A deployed model as one safetensors file, which loads without running any code."""

import hashlib
import json
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pipelines.config.study import Study
from pipelines.dataset.preparation import Preparation
from pipelines.runtime.errors import UserError
from pipelines.storage.packing import Packed, pack, unpack
from pipelines.training.deployed import DeployedModel
from pipelines.training.family import Setting, State, grouped

FORMAT = "3"


def model_bytes(model: DeployedModel, card: str = "") -> bytes:
    packed = pack(model)
    metadata = {"format": FORMAT, "facts": packed.facts, "checksum": _checksum(packed)}
    return save(packed.arrays, metadata | {"card": card})


def model_checksum(model: DeployedModel) -> str:
    return _checksum(pack(model))


def read_model(path: Path) -> DeployedModel:
    try:
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            if (found := metadata["format"]) not in ("1", "2", FORMAT):
                raise UserError(
                    f"{path} holds a model of format {found}, and this Earlyward reads formats up "
                    f"to {FORMAT}. Upgrade Earlyward."
                )
            packed = Packed(metadata["facts"], {n: file.get_tensor(n) for n in file.offset_keys()})
        if found != "1" and metadata["checksum"] != _checksum(packed):
            raise ValueError
        model = _from_format_1(packed) if found == "1" else unpack(packed, DeployedModel)
        model.model  # noqa: B018  Loading it finds what is missing.
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise UserError(
            f"{path} is damaged, or is no model of Earlyward's. Restore it, or train it again."
        ) from None
    return model


def read_card(path: Path) -> str:
    """Of a file that `read_model` has accepted."""
    with safe_open(path, framework="numpy") as file:
        return file.metadata().get("card", "")


def _checksum(packed: Packed) -> str:
    checksum = hashlib.sha256(packed.facts.encode())
    for name in sorted(packed.arrays):
        checksum.update(packed.arrays[name].tobytes())
    return checksum.hexdigest()


def _from_format_1(packed: Packed) -> DeployedModel:
    facts = json.loads(packed.facts)
    arrays: dict[str, State] = grouped(packed.arrays)
    prepared = facts["preparation"]
    prepared["gaps"] = "carried forward" if prepared.pop("is_clinical") else "training mean"
    name, _, value = facts["setting"].partition("=")
    rule = {"halt_step": "fixed", "lam": "learnt", "time_cost": "optimal"}.get(name, "certified")
    return DeployedModel(
        family_name=facts["family"],
        arguments=facts["model"],
        state=arrays["model"],
        preparation=Preparation(**prepared | arrays["preparation"]),
        setting=Setting(rule, name, json.loads(value), facts["model"].get("confidence")),
        threshold=prepared["prevalence"],
        study=Study.model_validate(facts["study"]),
        is_synthetic=facts["is_synthetic"],
        input_rules=1,
    )
