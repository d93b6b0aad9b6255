"""Whole runs through the command and Dagster, on small sources."""

import gzip
import re
import shutil
import subprocess
import sys

import dagster as dg
import pandas as pd
import pytest
from hospital import Hospital, earlyward

from pipelines.assets.launch import open_instance
from pipelines.assets.step import markdown
from pipelines.definitions import defs
from pipelines.storage.workspace import Workspace

MODELS = {"earliest", "lstm_fh", "lstm_s", "calchas", "calchas_variation", "optimal_stopping"}
CLINICAL_MODELS = {"boosted_trees", "blend"}


@pytest.fixture(scope="module")
def finished(small_source, tmp_path_factory):
    root = tmp_path_factory.mktemp("workspace")
    result = earlyward(
        "run",
        "--source",
        small_source,
        "--workspace",
        root,
        "--quick",
        "--repeats",
        2,
        "--hours",
        4,
    )
    assert result.exit_code == 0, result.output
    return root, result.output


@pytest.fixture
def copy(finished, tmp_path):
    """The finished workspace, moved elsewhere, for tests that change it."""
    return Workspace.open(shutil.copytree(finished[0], tmp_path / "copy"))


def public_files(workspace, study="mrsa-thesis"):
    return {path.name: path.read_bytes() for path in workspace.study_folder(study).glob("[!.]*.*")}


def launch_alone(workspace, asset, /, study="mrsa-thesis", **settings):
    """As the UI does when one asset is materialized. Returns the failure's message, if any."""
    settings = {"workspace": str(workspace.root), "quick": True} | settings
    with open_instance(workspace, []) as instance:
        result = defs.resolve_job_def("run_study").execute_in_process(
            instance=instance,
            partition_key=study,
            asset_selection=[dg.AssetKey(asset)],
            run_config={"resources": {"settings": {"config": settings}}},
            raise_on_error=False,
        )
    return "".join(
        each.step_failure_data.error.message for each in result.get_step_failure_events()
    )


def test_the_graph_is_the_designs():
    nodes = [
        node for node in defs.resolve_asset_graph().asset_nodes if "paper" not in node.group_name
    ]
    parents = {node.key.path[0]: {key.path[0] for key in node.parent_keys} for node in nodes}
    others = {
        "lstm",
        "logistic_regression",
        "hour_alone",
        "without_hour",
        "without_ordering",
        "own_models",
    }
    assert parents == {
        "source_tables": set(),
        "cohort": {"source_tables"},
        "hourly_vitals": {"source_tables", "cohort"},
        "first_hours": {"cohort", "hourly_vitals"},
        "balanced_splits": {"cohort", "first_hours"},
        "imputed_series": {"cohort", "first_hours", "balanced_splits"},
        **{model: {"imputed_series"} for model in MODELS},
        "boosted_trees": {"imputed_series"},
        "blend": {"imputed_series", "boosted_trees", "optimal_stopping", "lstm"},
        **{model: {"imputed_series"} for model in others},
        "ward_scores": {"source_tables", "cohort", "hourly_vitals"},
        "evaluation": {"cohort", "first_hours", "imputed_series", "ward_scores", "balanced_splits"}
        | MODELS
        | CLINICAL_MODELS
        | others,
        "external_validation": {"model_version"},
        "model_version": {"balanced_splits", "cohort", "hourly_vitals", "evaluation"},
        "report": {"cohort", "evaluation", "model_version", "external_validation"},
    }
    assert all(node.description and node.partitions_def for node in nodes)


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("cli", {"dagster", "torch", "pandas", "great_expectations"}),
        ("assets.launch", {"torch", "numba", "great_expectations"}),
    ],
)
def test_a_heavy_library_waits_until_it_is_used(module, heavy):
    code = f"import sys, pipelines.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not heavy & set(loaded)


@pytest.mark.parametrize("name", ["mortality-thesis", "mrsa-thesis"])
def test_a_run_leaves_the_public_files(finished, name):
    root, output = finished
    study = root / "studies" / name
    assert str(study / "report.html") in output
    assert list(pd.read_parquet(study / "cohort.parquet"))[:3] == ["stay_id", "subject_id", "label"]
    assert list(pd.read_parquet(study / "splits.parquet")) == ["repeat", "stay_id", "split"]
    hourly = pd.read_parquet(study / "hourly.parquet")
    assert list(hourly) == ["stay_id", "hour", "variable", "value"]
    assert (set(hourly["hour"]), hourly["variable"].nunique()) == ({0, 1, 2, 3}, 5)

    metrics = pd.read_csv(study / "metrics.csv")
    assert list(metrics)[:6] == ["model", "setting", "repeat", "accuracy", "earliness", "auroc"]
    assert not metrics.duplicated(["model", "setting", "repeat"]).any()
    assert set(metrics["model"]) == MODELS
    for model in MODELS - {"earliest", "optimal_stopping"}:
        assert metrics[metrics["model"] == model]["earliness"].tolist() == [0.25, 0.5, 0.75, 1] * 2


def test_every_output_says_that_it_is_synthetic(finished):
    root, output = finished
    study = root / "studies" / "mrsa-thesis"
    assert "synthetic" in output
    assert pd.read_csv(study / "metrics.csv")["synthetic"].all()
    assert pd.read_parquet(study / "hourly.parquet").attrs == {"synthetic": True}
    for page in "report.html", "validation.html":
        assert "Synthetic data." in (study / page).read_text()


def test_pages_are_self_contained_and_hold_no_id_or_date(finished):
    study = finished[0] / "studies" / "mrsa-thesis"
    ids = pd.read_parquet(study / "cohort.parquet")[["stay_id", "subject_id", "admission_id"]]
    for page in "report.html", "validation.html":
        text = re.sub(
            r'(src|href)="(data:[^"]*|#[\w-]+|\w+\.html)"', "", (study / page).read_text()
        )
        assert not re.search(r"src=|href=|url\(|<script|21\d\d-\d\d-\d\d", text)
        assert not set(re.findall(r"\b\d+\b", text)) & set(ids.astype(str).to_numpy().ravel())
    assert "too small" in (study / "report.html").read_text().partition('class="answer"')[0]


def test_runs_are_kept_on_the_workspaces_instance_with_counts_and_plots(copy):
    with open_instance(copy, []) as instance:
        assert [run.is_success for run in instance.get_runs()] == [True, True]
        event = instance.get_latest_materialization_event(dg.AssetKey("cohort"))
    metadata = event.asset_materialization.metadata
    cohort = pd.read_parquet(copy.study_folder("mrsa-thesis") / "cohort.parquet")
    assert metadata["dagster/row_count"].value == len(cohort)
    assert "Younger than 16" in metadata["attrition"].value


def test_failed_validation_stops_training_even_alone_and_spares_the_rest(
    copy, small_source, tmp_path
):
    assert launch_alone(copy, "calchas") == ""
    source = shutil.copytree(small_source, tmp_path / "source")
    with gzip.open(source / "MICROBIOLOGYEVENTS.csv.gz", "at") as file:
        file.write(("1,1,987654" + "," * 13 + "\n") * 9)
    before = public_files(copy)

    result = earlyward("extract", "--source", source, "--workspace", copy.root)
    assert result.exit_code == 1
    assert re.search("Error.*mrsa-thesis.*Validation", result.output)
    assert not re.search("Error.*mortality-thesis", result.output)
    after = public_files(copy)
    page = after.pop("validation.html").decode()
    assert "What to put right" in page
    assert "987654" not in page + result.output
    assert after.items() <= before.items()
    assert "report.html" in after
    for model in MODELS:
        assert "has no imputed_series" in launch_alone(copy, model)


def test_training_alone_refuses_series_made_under_other_settings(copy):
    copy.save_study("mrsa-thesis", {"seed": 5})
    assert re.search("no imputed_series.*settings", launch_alone(copy, "earliest"))


def test_training_alone_refuses_series_that_failed_your_own_check(copy):
    rule = {"type": "expect_table_row_count_to_equal", "table": "cohort", "value": 1}
    copy.save_study("mrsa-thesis", {"expectations": [rule]})
    assert earlyward("extract", "--study", "mrsa-thesis", "--workspace", copy.root).exit_code == 1
    assert "Validation failed" in launch_alone(copy, "earliest")


def latest_metadata(workspace, asset):
    with open_instance(workspace, []) as instance:
        event = instance.get_latest_materialization_event(dg.AssetKey(asset))
    return {key: each.value for key, each in event.asset_materialization.metadata.items()}


def test_a_table_in_the_ui_keeps_text_and_decimals():
    rows = pd.DataFrame({"a": ["0.55", "x|*y*"], "b": [0.55, None], "c": [12000, 3]})
    cells = [re.split(r" *(?<!\\)\| *", line)[1:-1] for line in markdown(rows).splitlines()[2:]]
    assert cells == [["0.55", "0.550", "12,000"], [r"x\|\*y\*", "–", "3"]]


def test_an_old_runs_link_opens_its_own_versions_report(copy):
    def linked():
        metadata = latest_metadata(copy, "report")
        return [
            copy.root / metadata[k].removeprefix("/pages/") for k in ("report", "validation report")
        ]

    first, before = linked(), public_files(copy)
    assert launch_alone(copy, "model_version", force=True) == ""
    assert launch_alone(copy, "external_validation") + launch_alone(copy, "report") == ""
    assert [path.read_bytes() for path in first] == [before[path.name] for path in first]
    assert linked()[0].read_bytes() == public_files(copy)["report.html"] != before["report.html"]


def test_a_run_that_is_executed_again_after_a_move_stays_in_its_workspace(copy, tmp_path):
    moved = Workspace.open(copy.root.rename(tmp_path / "moved"))
    assert launch_alone(moved, "calchas", workspace=str(copy.root)) == ""
    assert not copy.root.exists()


def test_force_is_run_config(copy):
    def was_reused(**settings):
        assert launch_alone(copy, "calchas", **settings) == ""
        return latest_metadata(copy, "calchas")["reused"]

    assert (was_reused(), was_reused(force=True)) == (True, False)


def test_a_report_never_stands_beside_another_cohort(copy):
    before = public_files(copy)
    extract = ["extract", "--study", "mrsa-thesis", "--workspace", copy.root]
    assert earlyward(*extract).exit_code == 0
    assert public_files(copy) == before
    assert "kept under" in " ".join(earlyward(*extract, "--hours", 3).output.split())
    assert public_files(copy).keys() == {
        "scores.parquet",
        "cohort.parquet",
        "hourly.parquet",
        "splits.parquet",
        "validation.html",
    }
    [kept] = copy.study_folder("mrsa-thesis").glob("models/*/report.html")
    assert kept.read_bytes() == before["report.html"]


def test_a_cohort_too_small_to_split_gets_its_files_and_a_refusal(workspace, tmp_path):
    source = Hospital().admit(1).admit(2, flag=1).write(tmp_path / "source")
    result = earlyward(
        "run", "--source", source, "--task", "mortality", "--workspace", workspace.root
    )
    assert result.exit_code == 1
    assert "too small to split" in result.output
    files = public_files(workspace, "mortality-thesis")
    assert files.keys() == {"cohort.parquet", "hourly.parquet", "validation.html"}


def test_a_damaged_row_reaches_neither_the_terminal_nor_dagsters_log(workspace, tmp_path):
    source = Hospital().admit(1).write(tmp_path / "source")
    with (source / "CHARTEVENTS.csv").open("a") as file:
        file.write("987654321,,211")
    result = earlyward("run", "--source", source, "--task", "mrsa", "--workspace", workspace.root)
    assert result.exit_code == 1
    assert "CHARTEVENTS.csv row 3 has 3 cells" in result.output
    with open_instance(workspace, []) as instance:
        log = str(instance.all_logs(instance.get_runs()[0].run_id))
    assert "row 3 has 3 cells" in log
    assert "987654321" not in log + result.output
