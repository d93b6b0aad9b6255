"""The manual's commands, settings and links are real. The libraries test their own guides."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest
import typer.main
from hospital import earlyward

from pipelines.cli import app
from pipelines.config.catalogue import VARIABLES
from pipelines.config.study import Study, parse_study

CHECKOUT = Path(__file__).parents[1]
PAGES = {
    path.name: path for path in [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text(encoding="utf-8"), re.S)


def commands(page, language="sh"):
    lines = "".join(blocks(page, language)).replace("\\\n", " ").splitlines()
    words = [shlex.split(line.removeprefix("$ "), comments=True) for line in lines]
    return [each[1:] for each in words if each[:1] == ["earlyward"]]


@pytest.mark.parametrize("page", PAGES)
def test_links_commands_and_settings_exist(page):
    text = PAGES[page].read_text(encoding="utf-8")
    assert text.startswith("# ")
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = PAGES[page].parent / (target or page)
        assert path.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
    known = typer.main.get_command(app).commands
    for name, *arguments in commands(page, "(?:sh|console)"):
        command = known[name].commands[arguments[0]] if name == "trial" else known[name]
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert {each for each in arguments if each.startswith("--")} <= flags
    for block in blocks(page, "toml"):
        for name, settings in tomllib.loads(block)["studies"].items():
            parse_study(name, settings)


def test_every_setting_is_documented():
    settings, text = (
        Study(task="mrsa").model_dump(),
        PAGES["studies.md"].read_text(encoding="utf-8"),
    )
    assert [name for name in {*settings, *settings["training"]} if f"`{name}`" not in text] == []


def test_the_table_of_variables_is_the_catalogue():
    text = PAGES["variables.md"].read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| `(\w+)` \|.*\| (.*) \| (\S+) to (\S+) \|$", text)
    assert rows == [(v.name, v.unit, f"{v.low:g}", f"{v.high:g}") for v in VARIABLES.values()]


@pytest.mark.slow
def test_the_commands_run_in_order(small_source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in "mimic-iii", "new-stays":
        shutil.copytree(small_source, tmp_path / "path/to" / folder)
    steps = [
        each for page in ("studies.md", "operation.md", "prediction.md") for each in commands(page)
    ]
    assert {step[0] for step in steps} == {"extract", "run", "models", "predict"}
    for step in steps:
        result = earlyward(*step)
        assert result.exit_code == 0, result.output
    [example] = blocks("prediction.md", "python")
    names = {}
    exec(example, names)
    assert any(isinstance(value, pd.DataFrame) for value in names.values())
