"""A model file is adapted with a small hospital's stays, and changes as far as they justify."""

import pandas as pd
import pytest
from hospital import earlyward
from live_ward import MODEL
from onsets import onset_tables, write
from ward import write_ward

from pipelines.api import predict, results
from pipelines.protocols.evaluator import UPDATES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def finetuned(model, source, root):
    result = earlyward("finetune", model, "--source", source, "--as", "here", "--workspace", root)
    assert result.exit_code == 0, result.output
    return results("here", workspace=root)


def test_where_the_illness_looks_different_the_model_learns_that(tmp_path):
    source = write(onset_tables(150, seed=7, effect=-30), tmp_path / "export")
    study = finetuned(MODEL, source, tmp_path / "w")
    rows = study.predictions.query("model in @UPDATES").groupby("model", observed=True)
    assert len({frozenset(zip(own["stay_id"], own["hour"], strict=True)) for _, own in rows}) == 1
    assert study.splits.query("split == 'test'")["stay_id"].is_unique
    auroc = study.summary.query("measure == 'auroc'").set_index("model")["value"]
    assert {*UPDATES} <= {*auroc.index}
    assert auroc["deployed"] > auroc["recalibrated"] + 0.15
    assert study.tables["learning_curve"]["n_patients"].nunique() > 1

    # The stored model, once exported, is as good on stays that it has never seen.
    file, new = tmp_path / "here.safetensors", onset_tables(80, seed=8, effect=-30)
    assert earlyward("models", "here", "export", file, "--workspace", tmp_path / "w").exit_code == 0
    risks = predict(file, new).merge(new["stays"])
    lead = (risks["shock_time"] - risks["start_time"]).dt.total_seconds() / 3600 - risks["hour"]
    assert risks["risk"][lead.between(1, 4)].median() > 2 * risks["risk"][lead.isna()].median()


def test_with_two_events_it_stays_near_the_old_model(tmp_path):
    tables = onset_tables(60, seed=7)
    stays = tables["stays"]
    stays = tables["stays"] = stays[stays["shock"].cumsum().le(2) | stays["shock"].eq(0)]
    tables["events"] = tables["events"].merge(stays[["stay_id"]])
    study = finetuned(MODEL, write(tables, tmp_path / "export"), tmp_path / "w")
    assert "learning_curve" not in study.tables
    old, new = predict(MODEL, tables), predict("here", tables, workspace=tmp_path / "w")
    assert old["risk"].corr(new["risk"], method="spearman") > 0.95


@pytest.mark.parametrize("protocol", ["clinical", pytest.param("thesis", marks=pytest.mark.slow)])
def test_a_model_of_a_window_is_adapted_too(protocol, tmp_path):
    model = MODEL.parents[1] / f"format-1/studies/{protocol}/models/1/model.safetensors"
    study = finetuned(model, write_ward(tmp_path / "export", 70), tmp_path / "w")
    assert study.tables["finetuning"]["is_chosen"].sum() == 1
    calls = predict("here", tmp_path / "export", workspace=tmp_path / "w").groupby("stay_id")
    truth = pd.read_csv(tmp_path / "export/stays.csv", index_col="stay_id")["sepsis"]
    assert (calls["label"].last() == truth).mean() > 0.9
