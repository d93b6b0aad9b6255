"""No command writes over a source, a workspace, or anything that it did not write itself."""

import errno
import itertools
import os
import shutil
from pathlib import Path

import pytest
from hospital import earlyward

from pipelines.api import UserError, evaluate
from pipelines.storage.output_folder import output_folder
from pipelines.storage.outputs import Inputs, check_download, check_folder
from pipelines.storage.workspace import Workspace

STORED = Path(__file__).parents[1] / "stored/format-2"
MAPPING = """
[stays]
table = "a/b/c/Patients.csv"
subject_id = "subject_id"
start_time = "start_time"

[[events]]
table = "readings"
stay_id = "stay_id"
time = "time"
variable = "variable"
value = "value"
"""
EVALUATION = {"cohort.parquet": "1", "report.html": "1", "tables/a.csv": "1", "figures/a.svg": "1"}
NEXT_EVALUATION = {"cohort.parquet": "2", "report.html": "2", "tables/a.csv": "2", "new/b.csv": "2"}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def publish(folder, files):
    with output_folder(folder) as draft:
        write(draft, files)


def visible(folder):
    paths = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    return {str(each): (folder / each).read_text() for each in paths if str(each)[0] != "."}


def everything(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A workspace, two sources, an evaluation, and links to some of them."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EARLYWARD_WORKSPACE", raising=False)
    workspace = Workspace.open(shutil.copytree(STORED, tmp_path / "earlyward-workspace"))
    workspace.save_study("mapped", {"task": "shock", "source": "../export"})
    shutil.copytree(STORED / "new-stays", "ward")
    predicted = "stay_id,hour,risk\n"
    write(tmp_path / "export", {"mapping.toml": MAPPING, "a/b/c/patients.csv": predicted})
    write(tmp_path, {"parts/0.parquet": "rows", "mine.csv": "a", "mine.html": "a", "mine.zip": "a"})
    Path("export/readings").symlink_to("../parts")
    with_results = dict.fromkeys(["cohort.parquet", "predictions.parquet", "report.html"], "a")
    write(workspace.study_folder("alarm"), with_results)
    publish(tmp_path / "evaluation", with_results)
    Path("study").symlink_to(workspace.study_folder("alarm"))
    Path("linked.csv").symlink_to("export/a/b/c/patients.csv")
    return tmp_path


PREDICT = "predict alarm --source ward --stay 1 --output"
OF_SOURCE, OF_WORKSPACE, OF_OTHERS = "source's tables", "of the workspace", "would be lost"
REFUSED = {
    "predict alarm --source export --output export/a/b/c/patients.csv": OF_SOURCE,
    "predict alarm --source export --output linked.csv": OF_SOURCE,
    "predict alarm --source export --output parts/1.parquet": OF_SOURCE,
    f"{PREDICT} ward/stays.csv": OF_SOURCE,
    f"{PREDICT} ward/Events.parquet": OF_SOURCE,
    f"{PREDICT} earlyward-workspace/studies/alarm/predictions.parquet": OF_WORKSPACE,
    f"{PREDICT} study/new.csv": OF_WORKSPACE,
    f"{PREDICT} evaluation/predictions.parquet": OF_OTHERS,
    f"{PREDICT} mine.csv": OF_OTHERS,
    f"{PREDICT} risks.xlsx": "ends in .parquet or .csv",
    f"{PREDICT} risks.csv --page study/report.html": OF_WORKSPACE,
    f"{PREDICT} risks.csv --page evaluation/report.html": OF_OTHERS,
    "evaluate alarm --source ward --output study": OF_WORKSPACE,
    "evaluate alarm --source export --output parts": OF_SOURCE,
    "compare alarm mapped --output evaluation": "earlyward evaluate",
    "compare alarm mapped --output earlyward-workspace/studies/new": OF_WORKSPACE,
    "meds alarm --output evaluation": "earlyward evaluate",
    "meds alarm --output parts": OF_SOURCE,
    "models alarm export study/models/1/model.safetensors": OF_WORKSPACE,
    "models alarm export export/mapping.toml": OF_SOURCE,
    "inspect ward --output ward/events.parquet": OF_SOURCE,
    "inspect ward --output study/mapping.toml": OF_WORKSPACE,
    "share alarm --output mine.zip": OF_OTHERS,
    "share alarm --output study/all.zip": OF_WORKSPACE,
}


@pytest.mark.parametrize(("command", "cause"), REFUSED.items(), ids=list(REFUSED))
def test_a_command_is_refused_and_changes_nothing(desk, command, cause):
    before = everything(desk)
    result = earlyward(*command.split())
    assert (result.exit_code, cause in result.output) == (1, True), result.output
    assert everything(desk) == before


def test_python_has_the_same_rule(desk):
    with pytest.raises(UserError, match=OF_WORKSPACE):
        evaluate("alarm", "ward", output="study/external")


@pytest.mark.parametrize(
    "command",
    [f"{PREDICT} ward/risks.csv --page stay.html", "models alarm export earlyward-workspace/mine"],
)
def test_a_command_replaces_what_it_wrote(desk, command):
    for _ in range(2):
        result = earlyward(*command.split())
        assert result.exit_code == 0, result.output


def test_a_download_joins_no_other_source_and_no_study(desk):
    names = ["PATIENTS.csv"]
    for folder, cause in ("ward", "another source"), ("study", OF_WORKSPACE):
        with pytest.raises(UserError, match=cause):
            check_download(desk / folder, names)
    write(own := desk / "earlyward-workspace/downloads/demo", {"PATIENTS.csv": "a"})
    check_download(own, names)


def test_a_users_file_among_the_results_is_never_replaced(tmp_path):
    publish(tmp_path, EVALUATION)
    write(tmp_path, {"new/b.csv": "mine"})
    with pytest.raises(UserError, match=OF_OTHERS):
        publish(tmp_path, NEXT_EVALUATION)
    assert visible(tmp_path) == EVALUATION | {"new/b.csv": "mine"}


class Killed(BaseException):
    pass


@pytest.mark.parametrize("earlier", [EVALUATION, {}], ids=["over an earlier one", "the first"])
def test_a_kill_at_any_point_leaves_the_old_results_or_the_new(tmp_path, monkeypatch, earlier):
    mine, outcomes = {"notes.txt": "mine"} | {"tables/mine.csv": "mine"} if earlier else {}, set()

    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # It only takes time here.

    def dying(action, n_calls, last):
        def call(*arguments, **options):
            if next(n_calls) >= last:
                raise Killed
            return action(*arguments, **options)

        return call

    for last in itertools.count():
        folder, n_calls = tmp_path / str(last), itertools.count()
        if earlier:
            publish(folder, earlier)
        write(folder, mine)
        with monkeypatch.context() as patched:
            for name in "replace", "rename", "link", "symlink", "unlink", "rmdir":
                patched.setattr(os, name, dying(getattr(os, name), n_calls, last))
            try:
                publish(folder, NEXT_EVALUATION)
                break
            except Killed:
                pass
        assert visible(folder) in (earlier | mine, NEXT_EVALUATION | mine)
        outcomes.add(visible(folder) == earlier | mine)
        check_folder(folder, "evaluate", Inputs(tmp_path))
        publish(folder, EVALUATION)
        assert visible(folder) == EVALUATION | mine
        assert not any(path.is_symlink() for path in folder.rglob("*"))
    assert outcomes == {True, False}


def test_a_disk_without_links_gets_its_results(tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EPERM, "no links")

    monkeypatch.setattr(os, "symlink", refuse)
    for files in EVALUATION, NEXT_EVALUATION:
        publish(tmp_path, files)
        assert visible(tmp_path) == files
