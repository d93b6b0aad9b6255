"""Retraining: what is kept, what is promoted, and what is not done twice."""

import itertools
import json
import os
import re
import shutil
from contextlib import suppress
from unittest.mock import Mock

import pandas as pd
import pytest
from hospital import earlyward
from ward import BRIEF, double_heart_rates, write_ward

from pipelines.api import predict
from pipelines.cohort.hourly import Hourly
from pipelines.cohort.selection import Cohort
from pipelines.cohort.splits import Splits
from pipelines.runtime import code
from pipelines.runtime.errors import UserError
from pipelines.storage.model_file import read_model
from pipelines.storage.publication import PUBLIC_FILES
from pipelines.storage.versions import Registry
from pipelines.storage.workspace import Workspace
from pipelines.studies.run import Run
from pipelines.studies.steps import promotion
from pipelines.studies.steps.evaluate import Evaluation
from pipelines.studies.steps.record_findings import require_validated
from pipelines.studies.steps.release import release

pytestmark = pytest.mark.slow


class Ward:
    """A study with one version."""

    def __init__(self, root):
        self.source, self.workspace = root / "export", Workspace.open(root / "workspace")
        self.registry = Registry(self.workspace, "ward")

    def command(self, *arguments, exit_code=0):
        result = earlyward(*arguments, "--workspace", self.workspace.root)
        assert result.exit_code == exit_code, result.output
        return " ".join(result.output.split())

    def run(self, *flags, command="run", exit_code=0):
        return self.command(command, "--study", "ward", *flags, exit_code=exit_code)

    def numbers(self):
        versions = self.registry.read()
        return [each.number for each in versions.kept], versions.current.number

    def public(self, name):
        return (self.workspace.study_folder("ward") / name).read_text()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    ward = Ward(tmp_path_factory.mktemp("trained"))
    write_ward(ward.source)
    ward.workspace.save_study("ward", {"source": "../export", "task": "sepsis", **BRIEF})
    said = ward.run()
    assert ward.numbers() == ([1], 1)
    assert ward.registry.read().current.standing in said
    return ward.source.parent


@pytest.fixture
def ward(trained, tmp_path):
    return Ward(shutil.copytree(trained, tmp_path / "copy", symlinks=True))


def test_nothing_is_done_twice_unless_forced(ward, monkeypatch):
    metrics = ward.public("metrics.csv")
    with monkeypatch.context() as patch:
        patch.setattr("pipelines.runtime.workers.loky", None)  # Any training would now fail.
        assert "up to date" not in ward.run()  # The copy's files are new, and their rows are not.
        assert "up to date" in ward.run()
        (ward.workspace.study_folder("ward") / "assets/cohort.json").write_text("{}")
        (ward.workspace.study_folder("ward") / "report.html").unlink()
        assert "up to date" not in ward.run()
    assert "Version 1" in ward.public("report.html")
    assert ward.numbers() == ([1], 1)
    ward.run("--force")
    assert (ward.numbers(), ward.public("metrics.csv")) == (([1, 2], 2), metrics)
    shutil.rmtree(ward.workspace.study_folder("ward") / "models")
    said = ward.run()
    assert ward.numbers() == ([1], 1)
    assert ward.registry.read().current.standing in said


def test_more_stays_give_a_version_that_is_compared_on_unseen_patients(ward, monkeypatch):
    write_ward(ward.source, 260)
    judge = Mock(wraps=promotion.judge_by_costs)
    monkeypatch.setattr(promotion, "judge_by_costs", judge)
    assert re.search("about [23]0 stays", ward.run())
    assert 20 <= judge.call_args.args[2] <= 26
    assert ward.numbers() == ([1, 2], 2)
    assert re.search("resemble.*version 1", ward.public("validation.html"))
    for version in ward.registry.read().kept:
        names = {path.name for path in ward.registry.folder(version).iterdir()}
        assert {"model.safetensors", "metrics.csv", "report.html"} <= names
    assert len(list(ward.workspace.study_folder("ward").glob("assets/cohort/*"))) == 1

    assert "Version 1 · current" in ward.command("models", "ward", "rollback")
    assert "No earlier version" in ward.command("models", "ward", "rollback", exit_code=1)
    assert "up to date" in ward.run()
    assert "Choose from 1, 2" in ward.command("models", "ward", "promote", 7, exit_code=1)
    assert "Version 2 · current" in ward.command("models", "ward", "promote", 2)


def test_predict_uses_the_current_version_unless_told_otherwise(ward, tmp_path):
    def risks(*flags):
        output = tmp_path / "calls.csv"
        said = ward.command("predict", "ward", "--source", new, "--output", output, *flags)
        assert re.search(r"\b6 stays\D+2\D+positive\D+4 negative", said)
        return pd.read_csv(output)["risk"].tolist()

    new = write_ward(
        tmp_path / "new", 6, lambda stays, events: (stays.drop(columns="sepsis"), events)
    )
    first = risks()
    write_ward(ward.source, 260)
    ward.run()
    assert risks("--version", 1) == first != risks()
    table = predict("ward", new, workspace=ward.workspace.root)
    assert table["risk"].tolist() == pytest.approx(risks())


def test_a_kill_at_any_rename_of_a_release_loses_nothing_and_adds_one_version(ward, monkeypatch):
    write_ward(ward.source, 260)
    with monkeypatch.context() as patch:
        patch.setattr("pipelines.assets.release.release", Mock(side_effect=UserError("Stopped.")))
        ward.run(exit_code=1)
    run, replace = Run(ward.workspace, "ward"), os.replace
    kinds = {
        "evaluation": Evaluation,
        "cohort": Cohort,
        "hourly_vitals": Hourly,
        "balanced_splits": Splits,
    }
    inputs = [*(run.values.load(*each) for each in kinds.items()), require_validated(run)]

    for n_survived in itertools.count():
        renames = [replace] * n_survived + [Mock(side_effect=KeyboardInterrupt)]
        with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(os, "replace", lambda *paths, renames=renames: renames.pop(0)(*paths))
            release(run, *inputs)
            break
        read_model(ward.registry.model_file())
    assert n_survived > 3
    assert "Version 1 became" in ward.public("report.html")
    ward.run()
    assert (ward.numbers(), "Version 2 became" in ward.public("report.html")) == (([1, 2], 2), True)


def test_a_step_is_redone_only_for_the_settings_code_and_libraries_that_it_uses(ward, monkeypatch):
    def redone(training={}, changed=None):  # noqa: B006
        before = {path: path.read_text() for path in folder.glob("*.json")}
        ward.workspace.save_study("ward", {"training": BRIEF["training"] | training})
        if changed:
            altered.add(changed)
        ward.run()
        keys = [json.loads(text)["lineage"]["key"] for text in before.values()]
        now = {path.stem: json.loads(path.read_text())["lineage"]["key"] for path in before}
        changed = {name for (name, key), old in zip(now.items(), keys, strict=True) if key != old}
        return changed - {"external_validation"}  # It follows each new version.

    folder, altered, version = ward.workspace.study_folder("ward") / "assets", set(), code._version
    monkeypatch.setattr(code, "_version", lambda name: version(name) + "+" * (name in altered))
    ward.run()
    assert redone({"time_cost": 0.3, "max_loss": 0.1}) == {"evaluation"}
    assert redone({"lambdas": [0.03]}) == {"earliest", "evaluation"}
    assert redone({"lambdas": [0.03]}, "pipelines.reporting.thesis") == set()
    calchas = {"calchas", "calchas_variation", "evaluation"}
    assert redone({"lambdas": [0.03]}, "calchas_model._noise") == calchas
    assert redone({"lambdas": [0.03]}, "torch") & {"cohort", "calchas", "lstm_s"} == {"lstm_s"}


def test_a_worse_model_is_kept_and_not_promoted(ward):
    splits = ward.workspace.study_folder("ward") / "models/1/patients.parquet"

    def invert_the_signal_outside_the_test_split(stays, events):
        is_test = stays["stay_id"].isin(pd.read_parquet(splits).query("split == 'test'")["stay_id"])
        is_inverted = events["stay_id"].isin(stays.loc[~is_test, "stay_id"]) & (
            events["variable"] == "heart_rate"
        )
        return stays, events.assign(value=events["value"].mask(is_inverted, 180 - events["value"]))

    write_ward(ward.source, change=invert_the_signal_outside_the_test_split)
    assert re.search("(?<!no )worse.*margin", ward.run())
    assert ward.numbers() == ([1, 2], 1)


def test_a_damaged_model_is_replaced_by_the_next(ward):
    ward.registry.model_file().write_bytes(b"")
    assert re.search(r"version 1\b[^.]*\bread\b", ward.run("--force"))
    assert ward.numbers() == ([1, 2], 2)


def test_a_change_of_unit_blocks_promotion(ward):
    write_ward(ward.source, 240, lambda *tables: double_heart_rates(*tables, after=200))
    assert re.search("heart_rate[^.]*unit[^.]*new stays", ward.run())
    assert ward.numbers() == ([1, 2], 1)
    assert "This blocks promotion" in ward.public("validation.html")


def test_a_vanished_variable_shows_before_any_training(ward):
    write_ward(
        ward.source, change=lambda stays, events: (stays, events[events["variable"] != "spo2"])
    )
    ward.run(command="extract")
    assert "spo2 has vanished" in ward.public("validation.html")


def test_another_source_is_not_compared_in_silence(ward):
    other = write_ward(ward.source.with_name("other"), 210)
    assert re.search("source changed.*not compared.*version 1", ward.run("--source", other))
    assert "models are not compared" in ward.public("validation.html")


def test_pruning_spares_the_newest_the_current_and_the_one_before(ward):
    with ward.registry.editing() as versions:
        first = versions.kept[0]
        for number in range(2, 6):
            versions.kept.append(first.model_copy(update={"number": number}))
            shutil.copytree(ward.registry.folder(first), ward.registry.folder(versions.kept[-1]))
        versions.promoted += [2, 3]
    ward.command("models", "ward", "prune", "--keep", 1)
    assert ward.numbers() == ([2, 3, 5], 3)
    assert sorted(path.name for path in ward.workspace.root.glob("*/*/models/[0-9]")) == list("235")


def test_only_pruning_deletes_a_version_and_nothing_deletes_a_users_files(ward):
    models = ward.workspace.study_folder("ward") / "models"
    shutil.copytree(models / "1", models / "1-as-submitted")
    ward.command("models", "ward", "prune")
    assert (models / "1-as-submitted/report.html").exists()

    shutil.copytree(models / "1", models / "2")
    (models / "versions.json").unlink()
    assert "versions.json is missing" in ward.run(exit_code=1)
    assert (models / "2/report.html").exists()


def test_your_own_expectations_warn_or_block_and_data_docs_are_an_opt_in(ward):
    def add(text):
        with ward.workspace.studies_file.open("a") as file:
            file.write(
                f'[[studies.ward.expectations]]\ntable = "hourly"\ncolumn = "value"\n{text}\n'
            )

    docs = ward.workspace.study_folder("ward") / "data-docs"
    add(
        'type = "expect_column_max_to_be_between"\nvariable = "spo2"\n'
        "max_value = 90\nblocking = false"
    )
    ward.run(command="extract")
    assert "expect_column_max_to_be_between" in ward.public("validation.html")
    assert not docs.exists()

    ward.workspace.save_study("ward", {"data_docs": True})
    add('type = "expect_column_values_to_be_between"\nmin_value = 0\nmax_value = 100')
    assert "Validation failed" in ward.run(exit_code=1)
    assert "Hourly values" in (docs / "series/index.html").read_text()
    assert not any("7300000" in path.read_text() for path in docs.rglob("*.html"))

    add('type = "expect_wonders"')
    assert re.search("expect_wonders.*no expectation", ward.run(exit_code=1))


def test_a_copy_that_followed_the_links_still_publishes(trained, tmp_path):
    ward = Ward(shutil.copytree(trained, tmp_path / "copy"))
    ward.run()
    assert all((ward.workspace.study_folder("ward") / name).is_symlink() for name in PUBLIC_FILES)


@pytest.mark.parametrize("name", ["absent", "../ward"])
def test_only_a_trained_study_has_models(ward, name):
    assert "Choose ward" in ward.command("models", name, exit_code=1)
