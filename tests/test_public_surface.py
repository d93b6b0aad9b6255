"""What a release offered keeps working. Add to public_surface.json, and take nothing from it."""

import inspect
import json
import pkgutil
from functools import reduce
from pathlib import Path

import pytest
from typer.main import get_command

from pipelines.cli import app
from pipelines.config.study import Study
from pipelines.definitions import defs

SURFACE = json.loads(Path(__file__).with_name("public_surface.json").read_text())


@pytest.mark.parametrize(("name", "released"), SURFACE["python"].items(), ids=SURFACE["python"])
def test_functions_and_classes_take_their_arguments_in_the_same_order(name, released):
    found = pkgutil.resolve_name(name)
    if released is None:
        assert issubclass(found, Exception)
        return
    parameters = inspect.signature(found).parameters.values()
    parameters = [each for each in parameters if each.name != "self"]
    assert [each.name for each in parameters if each.name in released] == released
    added = [each for each in parameters if each.name not in released]
    assert all(each.default is not each.empty or each.kind is each.VAR_KEYWORD for each in added)


@pytest.mark.parametrize(("name", "released"), SURFACE["commands"].items(), ids=SURFACE["commands"])
def test_commands_keep_their_flags_and_arguments(name, released):
    command = reduce(lambda group, word: group.commands[word], name.split(), get_command(app))
    offered = [flag for parameter in command.params for flag in parameter.opts]
    assert {each for each in released if each.startswith("--")} <= set(offered)
    assert sum(each[0] != "-" for each in released) <= sum(each[0] != "-" for each in offered)


def test_settings_keep_their_names():
    settings = Study(task="any").model_dump()
    offered = {*settings, *(f"training.{name}" for name in settings["training"])}
    assert set(SURFACE["settings"]) <= offered


def test_dagsters_names_stay_so_that_histories_and_switches_survive():
    graph = defs.resolve_asset_graph()
    offered = {
        "assets": [key.to_user_string() for key in graph.get_all_asset_keys()],
        "checks": [key.to_user_string() for key in graph.asset_check_keys],
        "jobs": [job.name for job in defs.jobs],
        "sensors": [sensor.name for sensor in defs.sensors],
    }
    for kind, names in offered.items():
        assert set(SURFACE[kind]) <= set(names)
