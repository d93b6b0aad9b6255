"""Whatever one patient alone has in their records is shown nowhere."""

import base64
import re

import pandas as pd
import pytest
from hospital import earlyward
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from ward import BRIEF, write_ward

from pipelines.assets.launch import open_instance
from pipelines.storage.workspace import Workspace

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("protocol", ["thesis", "clinical"])
@settings(max_examples=1, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(st.text("qxzjk", min_size=8, max_size=8), st.integers(13, 40), st.integers(1, 8))
def test_a_marker_in_one_patients_ids_names_and_values(
    tmp_path_factory, protocol, word, n_stays, digit
):
    number = 7737.37 + digit

    def plant(stays, events):
        stays, events = (t.astype({"stay_id": str}) for t in (stays, events))
        own = stays[:n_stays]
        ids = dict(zip(own["stay_id"], word + own["stay_id"], strict=True))
        stays = stays.assign(subject_id=stays["subject_id"].astype(str), care_unit="ICU", sex="f")
        stays.loc[own.index, ["subject_id", "care_unit", "sex"]] = word
        rows = own.assign(time=own["start_time"], value=number)
        planted = [rows.assign(variable=name) for name in (f"saw {word}", "alt") for _ in range(9)]
        events = pd.concat([events, *(each[events.columns] for each in planted)])
        return stays.replace({"stay_id": ids}), events.replace({"stay_id": ids})

    folder = tmp_path_factory.mktemp("example")
    workspace, source = (
        Workspace.open(folder / "workspace"),
        write_ward(folder / "export", 500, plant),
    )
    workspace.save_study(
        "a", {"source": str(source), "task": "sepsis", "protocol": protocol, **BRIEF}
    )
    shown = []
    for command in (
        ["run", "--study", "a"],
        ["run", "--study", "a", "--force"],
        ["models", "a"],
        ["predict", "a", "--source", source, "--output", folder / "risks.csv"],
    ):
        result = earlyward(*command, "--workspace", workspace.root)
        assert result.exit_code == 0, result.output
        shown.append(result.output)
    with open_instance(workspace, []) as instance:
        shown += [str(instance.all_logs(run.run_id)) for run in instance.get_runs()]
    shown += [path.read_text() for path in workspace.dagster_home.glob("checks/*/*.html")]
    study = workspace.study_folder("a")
    for pattern in (
        "*.html",
        "*.csv",
        "tables/*",
        "models/*.json",
        "models/*/*.html",
        "models/*/*.json",
    ):
        shown += [path.read_text() for path in study.glob(pattern)]
    text = re.sub(r"base64,[\w+/=]*", "", "\n".join(shown))
    drawn = b"".join(
        map(base64.b64decode, re.findall(r"svg\+xml;base64,([\w+/=]*)", "".join(shown)))
    )
    assert word in (folder / "risks.csv").read_text()
    assert word not in text + drawn.decode()
    assert not re.search(rf"(?<![\w.-])7,?7{37 + digit}\b|(?<![\w.-])7740\b", text)
