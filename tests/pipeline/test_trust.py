"""A model file runs no code that its reader has not named, and training stores only such files."""

import io
import json
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import skops.io
import torch
from hospital import earlyward
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.naive_bayes import GaussianNB
from ward import BRIEF, write_ward

from pipelines.api import UserError, evaluate, load_model, predict
from pipelines.config.study import parse_study
from pipelines.models.family import built_in_families
from pipelines.models.own import may_be_deployed
from pipelines.storage.model_file import model_bytes, read_model
from pipelines.storage.workspace import Workspace
from pipelines.studies.steps.own_models import require_storable

STORED = Path(__file__).parents[1] / "stored/format-2"
MAKEDIRS = "sklearn.datasets._base.makedirs"
SPLITTER = "sklearn.model_selection._split.ShuffleSplit"


class Network(ClassifierMixin, BaseEstimator):
    def fit(self, table, targets):
        self.layer_ = torch.nn.Linear(table.shape[1], 1)
        return self

    def decision_function(self, table):
        return table[:, 0]


def common():
    search = GridSearchCV(LogisticRegression(), {"C": [1]}, scoring="roc_auc", cv=2)
    parts = HistGradientBoostingClassifier(max_iter=2), CalibratedClassifierCV(cv=2), search
    return StackingClassifier([(str(n), each) for n, each in enumerate(parts)], GaussianNB(), cv=2)


def uncommon():
    return GridSearchCV(GaussianNB(), {}, cv=ShuffleSplit(2))


@pytest.fixture(autouse=True)
def homemade(monkeypatch):
    monkeypatch.setitem(sys.modules, "homemade", sys.modules[__name__])


@pytest.fixture(scope="module")
def model():
    return read_model(STORED / "studies/alarm/models/1/model.safetensors")


def holding(model, stored, path):
    """The stored alarm, with an own classifier in place of its learners."""
    state = {"own.0/skops": np.frombuffer(stored, np.uint8), "own.0/start": np.array(0.0)}
    state["risk/weights"] = model.state["risk/weights"][:, :2]
    training = model.study.training.model_copy(update={"models": ["mine:own"]})
    study = model.study.model_copy(update={"training": training})
    path.write_bytes(model_bytes(replace(model, state=state, family_name="own", study=study)))
    return path


def calling(name, argument, **changes):
    """A skops archive that calls the function when it is loaded."""
    schema = json.loads(
        zipfile.ZipFile(io.BytesIO(skops.io.dumps((argument,)))).read("schema.json")
    )
    module, _, function = name.rpartition(".")
    call = {"__module__": module, "__class__": function, "__loader__": "ConstructorFromReduceNode"}
    versions = {key: schema[key] for key in ("protocol", "_skops_version")}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("schema.json", json.dumps(call | {"content": schema} | versions | changes))
    return file.getvalue()


def test_a_function_under_sklearn_is_refused_everywhere_and_never_runs(model, tmp_path):
    stored = calling(MAKEDIRS, str(tmp_path / "made"))
    path, source = holding(model, stored, tmp_path / "m.safetensors"), STORED / "new-stays"
    for load in load_model, lambda p: predict(p, source), lambda p: evaluate(p, source):
        with pytest.raises(UserError, match=MAKEDIRS):
            load(path)
    for command, *more in (
        ("predict", "--output", tmp_path / "risks.csv"),
        ("evaluate", "--output", tmp_path / "out", "--trust", "sklearn."),
        ("recalibrate", "--as", "here", "--workspace", tmp_path / "workspace"),
    ):
        result = earlyward(command, path, "--source", source, *more)
        assert (result.exit_code, MAKEDIRS in result.output) == (1, True)
    assert [*tmp_path.iterdir()] == [path]
    skops.io.loads(stored, trusted=[MAKEDIRS])
    assert (tmp_path / "made").exists()


def test_the_reader_may_name_a_type_for_one_reading(model, tmp_path, monkeypatch):
    path = holding(model, skops.io.dumps(uncommon()), tmp_path / "m.safetensors")
    load_model(path, trust=[SPLITTER])
    flags = "--source", tmp_path / "none", "--output", tmp_path / "risks.csv", "--trust", SPLITTER
    assert "is not a folder" in earlyward("predict", path, *flags).output
    with pytest.raises(UserError, match=SPLITTER):
        load_model(path)
    monkeypatch.setenv("EARLYWARD_TRUST", f"other.Type, {SPLITTER}")
    load_model(path)


@pytest.mark.parametrize(
    "stored", [b"", b"PK", calling("builtins.str", "", protocol=0)], ids=range(3)
)
def test_a_damaged_classifier_is_refused(model, tmp_path, stored):
    with pytest.raises(UserError, match="damaged"):
        read_model(holding(model, stored, tmp_path / "m.safetensors"))


def test_no_other_name_in_a_file_is_imported(model, tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    path, name, study = tmp_path / "m.safetensors", "planted:run", model.study
    for changes in (
        {"family_name": name},
        {"study": study.model_copy(update={"protocol_name": name})},
        {"state": {f"{name}/text": np.zeros(1), "risk/weights": model.state["risk/weights"]}},
    ):
        path.write_bytes(model_bytes(replace(model, **changes)))
        with pytest.raises(UserError, match="damaged"):
            read_model(path)
    training = study.training.model_copy(update={"models": [name]})
    own = study.model_copy(update={"training": training})
    state = {"own.0/start": np.array(0.0)} | model.state
    path.write_bytes(model_bytes(replace(model, study=own, family_name="run", state=state)))
    assert read_model(path).family.name == "run"


def test_only_trusted_types_are_deployed(monkeypatch):
    assert may_be_deployed("homemade:common")
    assert not may_be_deployed("homemade:uncommon")
    monkeypatch.setenv("EARLYWARD_TRUST", SPLITTER)
    assert may_be_deployed("homemade:uncommon")


def test_neighbours_are_compared_and_a_network_is_refused(tmp_path):
    def require(**training):
        settings = {"task": "any", "protocol": "clinical", "training": training}
        require_storable(parse_study("own", settings), tmp_path)

    require(models=["sklearn.neighbors:KNeighborsClassifier"])
    with pytest.raises(UserError, match="cannot be deployed"):
        require(models=["sklearn.neighbors:KNeighborsClassifier"], deploy="KNeighborsClassifier")
    with pytest.raises(UserError, match="cannot be stored"):
        require(models=["homemade:Network"])


@pytest.mark.slow
def test_a_run_refuses_it_before_any_training(tmp_path, monkeypatch):
    workspace, source = Workspace.open(tmp_path / "workspace"), write_ward(tmp_path / "ward")
    training = BRIEF["training"] | {"models": ["homemade:Network"]}
    settings = {"source": str(source), "task": "sepsis", "training": training}
    workspace.save_study("own", BRIEF | settings)
    result = earlyward("run", "--study", "own", "--workspace", workspace.root)
    assert (result.exit_code, "cannot be stored" in result.output) == (1, True)
    done = {path.stem for path in (workspace.study_folder("own") / "assets").iterdir()}
    assert "imputed_series" in done
    assert not done & {*built_in_families(workspace.study("own").protocol)}
