"""Bring what an earlier release stored to today's format. No other module knows the old ones."""

import json
import shutil
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.storage.packing import Packed

Facts = dict[str, Any]
_KINDS_OF_FEATURE = {"ordering": "measurement_frequency"}


def migrated(packed: Packed, version: int) -> Packed:
    """A model of that format, which gives the same risks for the same hourly values."""
    facts, arrays = json.loads(packed.facts), dict(packed.arrays)
    for step in (_to_format_2, _to_format_3, _to_format_4, _to_format_5)[version - 1 :]:
        facts = step(facts, arrays)
    return Packed(json.dumps(facts), arrays)


def remove_old_caches(study_folder: Path) -> None:
    """Where the first release kept its steps' values. They hold patient data."""
    shutil.rmtree(study_folder / "builds", ignore_errors=True)


def _to_format_2(facts: Facts, arrays: dict[str, np.ndarray]) -> Facts:
    prepared = facts["preparation"]

    def references(group: str) -> Facts:
        own = [key for key in arrays if key.startswith(f"{group}/")]
        return {key.removeprefix(f"{group}/"): {"$array": key} for key in own}

    prepared["gaps"] = "carried forward" if prepared.pop("is_clinical") else "training mean"
    name, _, value = facts["setting"].partition("=")
    rule = {"halt_step": "fixed", "lam": "learnt", "time_cost": "optimal"}.get(name, "certified")
    setting = {"rule": rule, "name": name, "value": json.loads(value)}
    return {
        "family_name": facts["family"],
        "arguments": facts["model"],
        "state": references("model"),
        "preparation": prepared | references("preparation"),
        "setting": setting | {"confidence": facts["model"].get("confidence")},
        "threshold": prepared["prevalence"],
        "study": facts["study"],
        "is_synthetic": facts["is_synthetic"],
    }


def _to_format_3(facts: Facts, arrays: dict[str, np.ndarray]) -> Facts:
    prepared, arguments, state = facts["preparation"], facts["arguments"], facts["state"]
    prepared["static_features"] = prepared.pop("traits")
    if prepared.get("charted") is None:  # The first release did not record it.
        arrays["charted"] = np.full(len(arrays[prepared["means"]["$array"]]), np.nan)
        prepared["charted"] = {"$array": "charted"}
    _convert_trees(state, arrays, prepared)
    if arguments.pop("parts", None):
        kinds = arguments.pop("reads", ["hour", "ordering", "values"])
        arguments["features"] = [_KINDS_OF_FEATURE.get(each, each) for each in kinds]
    arrays["zero"] = np.array(0.0)  # A window's trees and own classifiers had no intercept.
    for fit in [key.partition("/")[0] for key in state if key.endswith(("/text", "/skops"))]:
        state.setdefault(f"{fit}/start", {"$array": "zero"})
    facts["study"].setdefault("training", {})["thesis_models"] = True
    facts.pop("input_rules", None)
    return facts


def _to_format_4(facts: Facts, arrays: dict[str, np.ndarray]) -> Facts:
    """An alarm that read both the hour and the measurement frequency also read running counts."""
    if {"hour", "measurement_frequency"} <= {*(kinds := facts["arguments"].get("features", []))}:
        kinds.append("count")
    return facts


def _to_format_5(facts: Facts, arrays: dict[str, np.ndarray]) -> Facts:
    """Every alarm study trained an LSTM."""
    if facts["study"].get("protocol") == "alarm":
        facts["study"].setdefault("training", {})["lstm"] = True
    return facts


def _convert_trees(state: Facts, arrays: dict[str, np.ndarray], prepared: Facts) -> None:
    """The first release grew its own boosted trees. They become LightGBM's, node for node."""
    n_features = 8 * len(prepared["variables"]) + len(prepared["static_features"]) + 1
    for fit in [key.removesuffix("/splits") for key in state if key.endswith("/splits")]:
        splits, values = (arrays[state.pop(f"{fit}/{n}")["$array"]] for n in ("splits", "values"))
        renamed = fit.replace("trees", "lightgbm")
        arrays[renamed] = _as_lightgbm(splits, values, n_features)
        state[f"{renamed}/text"] = {"$array": renamed}
        state[f"{renamed}/start"] = state.pop(f"{fit}/start")


def _as_lightgbm(splits: np.ndarray, values: np.ndarray, n_features: int) -> np.ndarray:
    """In LightGBM's text format, zipped. A node is its feature, threshold and right child."""
    header = {
        "version": ["v4"], "num_class": [1], "num_tree_per_iteration": [1], "label_index": [0],
        "max_feature_idx": [n_features - 1], "objective": ["binary sigmoid:1"],
        "feature_names": [f"Column_{n}" for n in range(n_features)],
        "feature_infos": ["none"] * n_features,
    }  # fmt: skip
    blocks = ["tree\n" + _lines(header)]
    for number, (nodes, leaf_values) in enumerate(zip(splits, values, strict=True)):
        blocks.append(f"Tree={number}\n" + _lines(_tree(nodes, leaf_values)))
    return np.frombuffer(zlib.compress("\n".join([*blocks, "end of trees\n"]).encode()), np.uint8)


def _tree(nodes: np.ndarray, values: np.ndarray) -> dict[str, list[Any]]:
    """The nodes are in depth-first order, so a left child follows its parent."""
    reached = [0]
    for at in reached:
        reached += [at + 1, int(nodes[at, 2])] * bool(nodes[at, 2] > 0)
    inner = [at for at in reached if nodes[at, 2] > 0]
    leaves = [at for at in reached if nodes[at, 2] <= 0]
    number = {at: n for n, at in enumerate(inner)} | {at: ~n for n, at in enumerate(leaves)}
    return {
        "num_leaves": [len(leaves)],
        "num_cat": [0],
        "split_feature": nodes[inner, 0].tolist(),
        "threshold": nodes[inner, 1].tolist(),
        "decision_type": [2] * len(inner),
        "left_child": [number[at + 1] for at in inner],
        "right_child": [number[int(nodes[at, 2])] for at in inner],
        "leaf_value": values[leaves].tolist(),
        "shrinkage": [1],
    }


def _lines(fields: dict[str, Any]) -> str:
    return "".join(f"{key}={' '.join(map(str, each))}\n" for key, each in fields.items())
