"""A researcher's own features and networks are served as ours are, unless they see the future."""

import sys

import numpy as np
import pandas as pd
import pytest
from hospital import earlyward
from onsets import ALARM, BRIEF, START, hours, onset_tables, write

from pipelines.api import UserError, load_model, run
from pipelines.features.own import OwnFeatures
from pipelines.features.time_series import TimeSeries
from pipelines.models.learners.own_network import checked_module

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
IDEAS = """
from torch import nn


def rise(hourly):
    rate = hourly["heart_rate"].groupby("stay_id").ffill()
    return (rate - rate.groupby("stay_id").cummin()).to_frame("rise")


class Gru(nn.Module):
    def __init__(self, n_features):
        super().__init__()
        self.gru, self.head = nn.GRU(n_features, 8, batch_first=True), nn.Linear(8, 1)

    def forward(self, x):
        return self.head(self.gru(nn.functional.dropout(x, 0.1, self.training))[0])[..., 0]
"""
OWN = {"features": ["ward_ideas:rise"], "models": ["ward_ideas:Gru"], "deploy": "Gru"}


@pytest.fixture(scope="module")
def ideas(tmp_path_factory):
    root = tmp_path_factory.mktemp("ideas")
    (root / "ward_ideas.py").write_text(IDEAS)
    training = BRIEF | OWN | {"tune": 1, "lstm": True}
    yield root, run("own", onset_tables(), workspace=root, repeats=1, training=training, **ALARM)
    sys.modules.pop("ward_ideas")


@pytest.mark.slow
def test_they_are_trained_reported_and_monitored(ideas):
    root, study = ideas
    auroc = study.summary.query("measure == 'auroc'").set_index("model")["value"]
    assert auroc["deployed"] == auroc["Gru"] > 0.75
    assert "ward_ideas:rise" in (root / "studies/own/report.html").read_text()

    sys.modules.pop("ward_ideas")
    model, new = load_model("own", workspace=root), onset_tables(3, seed=4)
    monitor, stays, events = model.monitor(), new["stays"], new["events"]
    rows = [
        monitor.update(stays, events[events["time"].between(now - hours(9), now, "left")], now)
        for now in START + hours(np.arange(9, 72, 9))
    ]
    expected = model.predict(new, explain=True)
    found = pd.concat(rows).sort_values(["stay_id", "hour"])
    np.testing.assert_allclose(found["risk"], expected["risk"], rtol=1e-4)
    assert "rise" in {*expected["variable_1"], *expected["variable_2"]}


@pytest.mark.slow
def test_a_trial_keeps_its_own_copy_of_their_code(ideas, tmp_path):
    root, source = ideas[0], write(onset_tables(2), tmp_path / "export")
    flags = "--model", "own", "--source", source, "--workspace", root
    assert earlyward("trial", "start", "shadow", *flags).exit_code == 0
    (root / "ward_ideas.py").write_text("raise NotImplementedError")
    sys.modules.pop("ward_ideas")
    result = earlyward("trial", "replay", "shadow", "--workspace", root)
    (root / "ward_ideas.py").write_text(IDEAS)
    assert result.exit_code == 0, result.output


@pytest.mark.slow
def test_the_search_is_reported(ideas):
    root, study = ideas
    searched = study.tables["tuning"]
    assert {"boosted_trees", "lstm", "logistic_regression"} <= {*searched["model"]}
    chosen = searched.dropna()
    assert len(chosen)
    assert chosen["value"].between(chosen["low"], chosen["high"]).all()
    assert "num_leaves from 4 to 64" in (root / "studies/own/report.html").read_text()


@pytest.mark.slow
def test_a_file_runs_them_only_if_trusted_and_unchanged(ideas, tmp_path, monkeypatch):
    root, file = ideas[0], tmp_path / "own.safetensors"
    assert earlyward("models", "own", "export", file, "--workspace", root).exit_code == 0
    trust = OWN["features"] + OWN["models"]
    for name in trust:
        with pytest.raises(UserError, match=name):
            load_model(file, trust=[each for each in trust if each != name])
    assert len(load_model(file, trust=trust).predict(onset_tables(1)))
    module = sys.modules["ward_ideas"]
    for owner, name in (module, "rise"), (module.Gru, "forward"):
        with monkeypatch.context() as patch:
            old = getattr(owner, name)
            patch.setattr(owner, name, lambda *given, old=old: 2 * old(*given))
            with pytest.raises(UserError, match="changed since"):
                load_model(file, trust=trust)


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["clinical", "thesis"])
def test_a_window_takes_them_too(ideas, protocol):
    root, tables = ideas[0], onset_tables(300, prevalence=0.5, effect=90)
    settings = {"task": "shock", "protocol": protocol, "hours": 4, "repeats": 1, "quick": True}
    study = run(protocol, tables, workspace=root, training=OWN | {"tune": 1}, **settings)
    found = load_model(protocol, workspace=root).predict(tables)
    both = study.predictions.query("model == 'deployed'").merge(found, on=["stay_id", "hour"])
    np.testing.assert_allclose(both["risk_x"], both["risk_y"], rtol=1e-4)
    assert len(both)


def by_stay(hourly):
    return hourly["x"].groupby("stay_id")


@pytest.mark.parametrize(
    ("function", "fault"),
    [
        (lambda it: by_stay(it).shift(-1), "future"),
        (lambda it: by_stay(it).transform("mean"), "future"),
        (lambda it: by_stay(it).transform("size"), "future"),
        (lambda it: by_stay(it).bfill(), "future"),
        (lambda it: it["x"] - it["x"].mean(), "other stays"),
        (lambda it: it["x"].cumsum(), "other stays"),
        (lambda it: it["x"].dropna(), "one row"),
        (lambda it: it["x"].to_numpy(), "data frame"),
        (lambda it: it["x"].astype(str) + " high", "numbers"),
        (lambda it: it, "names"),
        (lambda it: it.loc[987654], r"KeyError at line \d+\.$"),
    ],
)
def test_a_faulty_feature_is_refused(function, fault, monkeypatch):
    monkeypatch.setitem(sys.modules, "test_plug_ins", type(sys)("test_plug_ins"))
    sys.modules["test_plug_ins"].made = function
    values = np.random.default_rng(0).normal(size=(100, 1))
    series = TimeSeries(np.where(values < 0.5, values, np.nan), np.full(5, 20))
    with pytest.raises(UserError, match=fault):
        OwnFeatures(["test_plug_ins:made"], ["x"]).names(series, pd.Series(list("ebcad")))


def test_a_feature_gets_real_ids_and_may_reorder_its_rows(monkeypatch):
    def made(hourly):
        ids = hourly.index.get_level_values("stay_id")
        return (ids + hourly["x"]).rename("sum").sort_index()

    monkeypatch.setattr(pd, "made", made, raising=False)
    series, ids = (
        TimeSeries(np.arange(4.0)[:, None] * [1, 0], np.array([1, 3])),
        pd.Series([70, 20]),
    )
    own = OwnFeatures(["pandas:made"], ["x"])
    own.fill(series, ids, own.names(series, ids))
    assert series.values[:, 1].tolist() == [70, 21, 22, 23]


@pytest.mark.parametrize(
    ("old", "new", "fault"),
    [
        ("8, batch_first=True)", "4, batch_first=True, bidirectional=True)", "future"),
        ("dropout(x, 0.1, self.training)", "relu(x - x.mean(1, keepdim=True))", "future"),
        (", batch_first=True", "", "other stays"),
        ("[..., 0]", "", "shape"),
    ],
)
def test_a_faulty_network_is_refused(old, new, fault, monkeypatch):
    monkeypatch.setitem(sys.modules, "faulty", module := type(sys)("faulty"))
    exec(IDEAS.replace(old, new), vars(module))
    with pytest.raises(UserError, match=fault):
        checked_module("faulty:Gru", 5)
