"""What the UI shows of a study agrees with its files."""

import dagster as dg
import pandas as pd
import pytest

from pipelines.assets.launch import open_instance
from pipelines.storage.workspace import Workspace


@pytest.mark.parametrize("asset", ["evaluation", "report"])
def test_the_table_of_models_has_the_summarys_aurocs(study, home, asset):
    name, workspace = study[0], Workspace.open(home)
    with open_instance(workspace, []) as instance:
        own = dg.AssetRecordsFilter(dg.AssetKey(asset), asset_partitions=[name])
        [record] = instance.fetch_materializations(own, limit=1).records
    lines = record.asset_materialization.metadata["models"].value.splitlines()
    headings, _, *rows = ([cell.strip() for cell in line.split("|")] for line in lines)
    column = headings.index("AUROC at end" if name == "window" else "AUROC")
    shown = [float(row[column].split()[0]) for row in rows if row[column][:1].isdigit()]
    summary = pd.read_csv(workspace.study_folder(name) / "summary.csv")
    aurocs = summary.loc[summary["measure"] == "auroc", "value"]
    assert len(shown) > 3
    assert all((aurocs - each).abs().min() < 0.0051 for each in shown)
