"""Every library that the product imports is declared, and is tested at a stated version."""

import ast
import importlib
import pkgutil
import re
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from floors import PROJECT

CHECKOUT = Path(__file__).parents[1]
OURS = "pipelines", "earliest_model", "calchas_model"
PINNED_BY = {"pydantic_core": "pydantic", "py4j": "pyspark", "pyspark": "pyspark"}
"""Each comes with that package, at the one version that it allows."""


def names(requirements):
    return {re.match(r"[\w-]+", each)[0].lower().replace("_", "-") for each in requirements}


def imported():
    for path in (path for package in OURS for path in (CHECKOUT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (each.name.partition(".")[0] for each in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_import_is_declared():
    declared = names([*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["spark"]])
    providers = packages_distributions() | {name: [each] for name, each in PINNED_BY.items()}
    others = {*imported()} - {*OURS, *sys.stdlib_module_names}
    assert {name for name in others if not names(providers[name]) & declared} == set()


def test_every_dependency_has_a_tested_version():
    lines = (CHECKOUT / "constraints.txt").read_text().splitlines()
    assert names(PROJECT["dependencies"]) <= names(each for each in lines if "==" in each)


@pytest.mark.slow
def test_every_module_can_be_imported():
    """With `make test-lowest`, this finds a name that a library's oldest version lacks."""
    for module in pkgutil.walk_packages([str(CHECKOUT / "pipelines")], "pipelines."):
        if module.name != "pipelines.cohort.engines.spark":  # It needs an extra.
            importlib.import_module(module.name)
