import pytest
from hospital import Hospital

from pipelines.runtime.errors import UserError
from pipelines.storage.workspace import Workspace
from pipelines.studies.planning import plan_studies


def plan_and_save(workspace, name, flags):
    plans = plan_studies(workspace, name, flags)
    for each, changes in plans.items():
        workspace.save_study(each, changes)
    return list(plans)


def test_a_workspace_is_private_ignored_by_git_and_sends_no_telemetry(workspace):
    assert workspace.root.stat().st_mode & 0o777 == 0o700
    assert (workspace.root / ".gitignore").read_text() == "*\n"
    assert "telemetry:\n  enabled: false" in (workspace.dagster_home / "dagster.yaml").read_text()


def test_a_folder_with_other_work_keeps_its_own_permissions_and_git_rules(tmp_path):
    (tmp_path / "paper.tex").touch()
    tmp_path.chmod(0o755)
    workspace = Workspace.open(tmp_path)
    assert tmp_path.stat().st_mode & 0o777 == 0o755
    assert not (tmp_path / ".gitignore").exists()
    assert workspace.sources.stat().st_mode & 0o777 == 0o700
    assert (workspace.sources / ".gitignore").exists()


def test_flags_are_saved_and_a_persons_edits_survive(workspace):
    assert plan_and_save(workspace, None, {"hours": 6}) == [
        f"{task}-thesis" for task in ("mortality", "mrsa", "aki", "sepsis")
    ]
    text = workspace.studies_file.read_text()
    workspace.studies_file.write_text(text.replace("min_age = 16", "min_age = 18  # Adults."))
    assert plan_and_save(workspace, "mrsa-thesis", {"seed": 3}) == ["mrsa-thesis"]
    study = workspace.study("mrsa-thesis")
    assert (study.task, study.hours, study.min_age, study.seed) == ("mrsa", 6, 18, 3)
    assert "# Adults." in workspace.studies_file.read_text()


def test_a_name_covers_each_task_that_the_source_supports(workspace, tmp_path):
    source = Hospital().admit(1).write(tmp_path / "source")
    assert plan_and_save(workspace, "a", {"source": str(source)}) == ["a-mortality", "a-mrsa"]
    (source / "MICROBIOLOGYEVENTS.csv").unlink()
    assert plan_and_save(workspace, "b", {"source": str(source)}) == ["b"]


def test_a_study_keeps_its_source_and_gains_no_synthetic_sibling(workspace, small_source):
    plan_and_save(workspace, None, {"source": str(small_source), "task": "mrsa"})
    assert plan_and_save(workspace, None, {}) == ["mrsa-thesis"]
    assert workspace.study("mrsa-thesis").source == str(small_source)


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("../outside", {"task": "mrsa"}, "cannot name a study"),
        (None, {"hours": 0}, "hours: Input should be greater"),
        (None, {"hours": 169}, "hours: this protocol's limit is 168"),
        (None, {"protocol": "other"}, "protocol: choose .*clinical or thesis"),
        (None, {"source": "no/such/folder"}, "is not a folder"),
    ],
)
def test_a_wrong_flag_changes_nothing(workspace, name, flags, message):
    before = workspace.studies_file.read_text()
    with pytest.raises(UserError, match=message):
        plan_and_save(workspace, name, flags)
    assert workspace.studies_file.read_text() == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format = 99", "workspace of format 99"),
        ("format = ", "not valid TOML"),
        ("hours = 3", "outside any study"),
        ('[studies.a]\ntask = "mrsa"\nhour = 3', "hour: no such setting"),
        ('[studies.a]\ntask = "mrsa"\ntraining.lambdas = [0, 0]', "each only once"),
    ],
)
def test_a_wrong_studies_file_is_explained(workspace, text, message):
    workspace.studies_file.write_text(text)
    with pytest.raises(UserError, match=message):
        Workspace.open(workspace.root).studies().require_readable().study("a")


@pytest.mark.parametrize(
    ("mistake", "line"),
    [
        ('hours = "ten', 7),
        ("hour = 3", 7),
        ("[studies.b.training]\nepochs = 0", 8),
        ("[studies.b", 7),
    ],
)
def test_a_mistake_is_named_with_its_line_and_stops_no_other_study(workspace, mistake, line):
    study = '[studies.{}]\ntask = "mrsa"\n'.format
    workspace.studies_file.write_text(
        f"format = 1\n{study('a')}\n{study('b')}{mistake}\n{study('c')}"
    )
    file = workspace.studies()
    assert (sorted(file.names), list(file.mistakes())) == (["a", "b", "c"], ["b"])
    assert f"line {line}" in file.mistakes()["b"]
    assert file.study("a") == file.study("c")


def test_a_study_runs_once_at_a_time(workspace):
    with workspace.reserve("a"), pytest.raises(UserError, match="already running"):
        workspace.reserve("a").__enter__()
    with workspace.reserve("a"), workspace.reserve("b"):
        pass


@pytest.mark.parametrize("name", ["which?", "My%20Studies"])
def test_a_path_that_dagster_would_misread_is_refused(tmp_path, name):
    with pytest.raises(UserError, match="path cannot hold"):
        Workspace.open(tmp_path / name)
    assert not list(tmp_path.iterdir())
