"""A step is done again when any shipped file that it runs has changed, and not otherwise."""

import builtins
import cProfile
import inspect
import io
from contextlib import contextmanager
from functools import wraps
from pathlib import Path

import dagster as dg
import pytest
from hospital import earlyward
from onsets import ALARM, onset_tables, write

from pipelines.assets.graph import definitions_for
from pipelines.assets.launch import open_instance
from pipelines.models import fitting
from pipelines.runtime import code
from pipelines.runtime.workers import run_in_turn
from pipelines.storage.workspace import Workspace
from pipelines.studies.caching import StepCache
from pipelines.studies.freshness import is_up_to_date, step_modules
from pipelines.studies.run import Run

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]
SHIPPED = tuple(f"{CHECKOUT / name}/" for name in (*code.PACKAGES, "sql"))
SHOWS_PROGRESS = tuple(f"{CHECKOUT}/pipelines/{name}" for name in ("console/", "runtime/progress"))
TRAINING = {"folds": 2, "trees": 5, "risk_epochs": 1, "epochs": 1, "lambdas": [0.02]}
WINDOW = {"task": "shock", "hours": 3, "training": TRAINING | {"calchas_stays": 20}}
WINDOW["training"]["thesis_models"] = True
TEMPLATE = "pipelines/reporting/templates/external.html"


@contextmanager
def watching(used):
    """Note each file whose functions are called, and each other file that is opened."""

    def opening(file, *arguments, **options):
        if not str(file).endswith(".py"):
            used.add(str(file))
        return real_open(file, *arguments, **options)

    real_open = io.open
    with (
        pytest.MonkeyPatch.context() as patch,
        cProfile.Profile(subcalls=False, builtins=False) as calls,
    ):
        patch.setattr(io, "open", opening)
        patch.setattr(builtins, "open", opening)
        yield
    called = (each.code for each in calls.getstats())
    # The body of a module or a class runs when it is imported, by whichever step comes first.
    used |= {each.co_filename for each in called if each.co_flags & inspect.CO_OPTIMIZED}


@contextmanager
def edited(file):
    """As if an upgrade had changed it."""
    read, path = Path.read_bytes, CHECKOUT / file
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "read_bytes", lambda self: read(self) + b"\n" * (self == path))
        patch.setattr(code, "_version", _uncached(path))
        yield


def _uncached(path):
    version, name = code._version, ".".join(path.relative_to(CHECKOUT).with_suffix("").parts)
    stale = name.removesuffix(".__init__")
    return lambda module: (version.__wrapped__ if module == stale else version)(module)


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    """Two studies that train every family and, for each step, its modules and the files it ran."""
    folder, steps, make = tmp_path_factory.mktemp("freshness"), {}, StepCache.make
    workspace = Workspace.open(folder / "workspace")
    here, there = (write(onset_tables(200, seed), folder / str(seed)) for seed in (0, 1))

    def make_and_watch(self, function, *used, **aids):
        modules, ran = step_modules(self.run, [function, used, aids]), set()
        steps[self.run.name, self.name] = modules, ran

        @wraps(function)
        def watched(*used, **aids):
            with watching(ran):
                return function(*used, **aids)

        return make(self, watched, *used, **aids)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(StepCache, "make", make_and_watch)
        patch.setattr(fitting, "run_jobs", run_in_turn)
        for name, settings in {
            "alarm": ALARM | {"training": TRAINING | {"lstm": True}, "validate_on": [str(there)]},
            "clinical": WINDOW | {"protocol": "clinical"},
        }.items():
            workspace.save_study(name, {"source": str(here), "repeats": 1, **settings})
            bring_up_to_date(workspace, name)
    return workspace, steps


def bring_up_to_date(workspace, name):
    result = earlyward("run", "--study", name, "--workspace", workspace.root)
    assert result.exit_code == 0, result.output


def test_any_shipped_file_that_a_step_runs_changes_its_version(studied):
    missed, seen = [], set()
    for step, (modules, ran) in studied[1].items():
        before = code.version_of(modules)
        for file in ran:
            if file.startswith(SHIPPED) and not file.startswith(SHOWS_PROGRESS):
                if Path(file).suffix not in (".py", ".sql", ".html", ".md"):
                    continue  # What Python or Numba compiled from them.
                seen.add(Path(file).name)
                with edited(file):
                    missed += [(step, file)] * (code.version_of(modules) == before)
    assert missed == []
    assert seen >= {"external.html", "screening.sql", "networks.py", "calls.py", "_lstm.py"}


@pytest.mark.parametrize(
    ("file", "study", "step"),
    [
        ("pipelines/config/protocols/alarm.py", "alarm", "evaluation"),  # Protocol.deployable
        ("pipelines/models/families/networks.py", "clinical", "evaluation"),  # Earliest
        ("pipelines/protocols/window_model.py", "clinical", "evaluation"),  # Protocol.model
        ("pipelines/reporting/alarm.py", "alarm", "external_validation"),
        (TEMPLATE, "alarm", "external_validation"),
    ],
)
def test_code_that_is_only_named_in_a_string_counts(studied, file, study, step):
    workspace, steps = studied
    modules, _ = steps[study, step]
    before = code.version_of(modules)
    with edited(file):
        assert code.version_of(modules) != before
        assert not is_up_to_date(Run(workspace, study))


def test_an_edit_to_a_template_trains_and_evaluates_nothing(studied):
    workspace, steps = studied
    run, names = Run(workspace, "alarm"), [name for study, name in steps if study == "alarm"]
    bring_up_to_date(workspace, "alarm")
    before = {name: run.values.record(name).lineage.key for name in names}
    with edited(TEMPLATE):
        bring_up_to_date(workspace, "alarm")
        assert is_up_to_date(run)
    redone = [name for name in names if run.values.record(name).lineage.key != before[name]]
    assert redone == ["external_validation"]


def test_a_report_launched_alone_after_an_upgrade_leaves_the_study_stale(studied):
    workspace, _ = studied
    with edited("pipelines/protocols/clinical.py"), open_instance(workspace, []) as instance:
        job = definitions_for(workspace.root).resolve_job_def("run_study")
        job.execute_in_process(
            instance=instance, partition_key="clinical", asset_selection=[dg.AssetKey("report")]
        )
        assert not is_up_to_date(Run(workspace, "clinical"))
